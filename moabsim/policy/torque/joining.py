"""What the scheduler makes of each queue: a class, with the settings of both files."""

from collections.abc import Mapping

import attrs

from moabsim.policy.model import Credential, Kind
from moabsim.policy.model.credentials import CredentialConfig, LimitRule
from moabsim.policy.model.queues import Queues


def with_queues(
    credentials: Mapping[Credential, CredentialConfig], inherited: CredentialConfig, queues: Queues
) -> dict[Credential, CredentialConfig]:
    """`inherited` is what CLASSCFG[DEFAULT] hands down."""
    joined = dict(credentials)
    for name, queue in queues.by_name.items():
        own = credentials.get((Kind.CLASS, name))
        if own or not queue.routes.value:
            config = own or attrs.evolve(inherited, span=queue.span)
            joined[Kind.CLASS, name] = _joined(config, inherited, queue.as_class)
    return joined


def _joined(
    config: CredentialConfig, inherited: CredentialConfig, queue: CredentialConfig
) -> CredentialConfig:
    """Torque fills in its defaults first. A priority or a host list written for the class itself wins."""
    limits = dict(config.limits)
    for key, rule in queue.limits.items():
        own = limits.get(key)
        limits[key] = _tighter(own, rule) if own and own is not inherited.limits.get(key) else rule
    return attrs.evolve(
        config,
        limits=limits,
        bounds={**queue.bounds, **config.bounds},
        priority=queue.priority or config.priority
        if config.priority is inherited.priority
        else config.priority,
        hosts=queue.hosts or config.hosts if config.hosts is inherited.hosts else config.hosts,
        default_walltime=queue.default_walltime or config.default_walltime,
        default_mem=queue.default_mem or config.default_mem,
        default_features=queue.default_features or config.default_features,
    )


def _tighter(own: LimitRule, queue: LimitRule) -> LimitRule:
    assert queue.hard is not None
    if own.hard is not None and own.hard <= queue.hard:
        return own
    return attrs.evolve(queue, soft=min(own.soft or queue.hard, queue.hard))
