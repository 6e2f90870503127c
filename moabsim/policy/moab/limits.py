"""Which limits and per-job bounds apply to a job, after DEFAULT, overrides and exemptions."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import attrs

from moabsim.policy.model import Credential, Credentials, JobLimit, Limit, Measure, Stage
from moabsim.policy.model.credentials import SYSTEM, CredentialConfig, Exemption, LimitKey, LimitRule
from moabsim.policy.model.entitlements import ARRAY_MEMBER, WAITS_FOR_PLACE, Traits
from moabsim.policy.model.queues import Queues

Holders = Sequence[tuple[Credential, CredentialConfig]]


def applicable_limits(holders: Holders, system: CredentialConfig, qos: CredentialConfig) -> Iterator[Limit]:
    """In the order user, group, account, QOS, class, system."""
    names = dict(member for member, _ in holders)
    exemptions = qos.exemptions or frozenset()
    for member, config in [*holders, (SYSTEM, system)]:
        overrides = {} if member is SYSTEM else qos.overrides
        if not (overrides or config.limits):
            continue
        for key, rule in overrides.items():
            yield from _limit(key, rule, (member,))
        keys = [
            key
            for key in config.limits
            if not (overrides and LimitKey(key.stage, key.measure) in overrides)
            and not (exemptions and Exemption(key.per or member[0], key.stage, key.measure) in exemptions)
        ]
        yield from limits_of(member, config, keys, names)


def limits_of(
    holder: Credential, config: CredentialConfig, keys: Iterable[LimitKey], names: Mapping[str, str]
) -> Iterator[Limit]:
    """Some of one holder's limits, for a job whose credentials have these names."""
    scope = () if holder is SYSTEM else (holder,)
    for key in keys:
        if key.per is None:
            yield from _limit(key, config.limits[key], scope)
        elif (name := names.get(key.per)) and _covers(key, name, config):
            yield from _limit(key, config.limits[key], (*scope, (key.per, name)))


def array_limits(holders: Holders, system: CredentialConfig) -> Iterator[Limit]:
    for member, config in [*holders, (SYSTEM, system)]:
        if config.array_limit:
            scope = (ARRAY_MEMBER,) if member is SYSTEM else (member, ARRAY_MEMBER)
            yield from _limit(LimitKey(Stage.ACTIVE, Measure.JOB), config.array_limit, scope)


def places(queues: Queues | None, credentials: Credentials, traits: Traits) -> Iterator[Limit]:
    """A job that waits for a place in its queue can at least not run while all the places are in use."""
    if queues is None:
        return
    queue = queues.by_name.get(credentials.job_class)
    stage = Stage.ACTIVE if WAITS_FOR_PLACE in traits else Stage.SUBMITTED
    for limit in (*(queue.places if queue else ()), *queues.places):
        scope = tuple((kind, name or credentials.user) for kind, name in limit.scope)
        yield attrs.evolve(limit, stage=stage, scope=scope)


def _covers(key: LimitKey, name: str, config: CredentialConfig) -> bool:
    """An entry for one named credential replaces the general one."""
    return key.per_name == name if key.per_name else key._replace(per_name=name) not in config.limits


def _limit(key: LimitKey, rule: LimitRule, scope: tuple[Credential, ...]) -> Iterator[Limit]:
    if rule.soft is not None or rule.hard is not None:
        yield Limit(rule.name, key.stage, key.measure, scope, rule.soft, rule.hard, rule.span, key.resource)


def applicable_bounds(holders: Holders, system: CredentialConfig, qos: CredentialConfig) -> list[JobLimit]:
    """Those that refuse a submission come before those that leave the job waiting."""
    if not (system.bounds or qos.bound_overrides or any(config.bounds for _, config in holders)):
        return []
    exemptions = qos.exemptions or frozenset()
    system_bounds = {
        bound.measure: bound
        for bound in system.bounds.values()
        if Exemption(SYSTEM[0], None, bound.measure) not in exemptions
    }
    owned: list[tuple[Credential | None, JobLimit]] = [
        (member, bound) for member, config in holders for bound in config.bounds.values()
    ]
    owned += [(None, bound) for bound in (system_bounds | dict(qos.bound_overrides)).values()]
    bounds = [
        attrs.evolve(bound, owner=owner)
        for owner, bound in owned
        if bound.least is not None or bound.most is not None
    ]
    return sorted(bounds, key=lambda bound: not bound.rejects)
