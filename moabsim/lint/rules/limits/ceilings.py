"""The hard limits that no job of a class can pass."""

from collections.abc import Iterator
from typing import NamedTuple

from moabsim.diagnostics import Span
from moabsim.policy.model import Credentials, Kind, Measure, Policy, Stage, config_of
from moabsim.policy.model.credentials import DEFAULT, CredentialConfig


class TotalLimit(NamedTuple):
    measure: Measure
    most: int
    span: Span | None


def _only_qos(config: CredentialConfig) -> str:
    """The one QOS to which a class confines its jobs, if it does."""
    names: set[str] = set()
    if config.qos_list and config.qos_list.mark:
        names = {*config.qos_list.names, *([config.default_qos.value] if config.default_qos else [])}
    elif required := config.required.get(Kind.QOS):
        names = set(required.value)
    return names.pop() if len(names) == 1 else ""


def liftable(policy: Policy) -> set[tuple[Measure, bool]]:
    """What some QOS overrides or lifts: each measure, and whether it is the system's bound on one job."""
    found: set[tuple[Measure, bool]] = set()
    for config in policy.credentials.values():
        found.update((key.measure, False) for key in config.overrides if key.stage is Stage.ACTIVE)
        found.update((measure, True) for measure in config.bound_overrides)
        found.update((each.measure, each.stage is None) for each in config.exemptions or ())
    return found


def ceilings(policy: Policy, job_class: str, may_lift: set[tuple[Measure, bool]]) -> Iterator[TotalLimit]:
    """The hard limits that every job of a class is under, and that leave a larger one waiting."""
    from moabsim.policy.admission import entitlements  # few configs need it, and lint must start quickly

    config = config_of(policy, (Kind.CLASS, job_class))
    qos = _only_qos(config)
    applies = entitlements(policy, Credentials(DEFAULT, qos=qos, job_class=job_class))
    shared = {(Kind.CLASS, job_class), (Kind.QOS, qos)}
    has_exceptions = {key.measure for key in config.limits if key.per_name}
    for limit in applies.limits:
        for_all = not limit.scope or limit.scope[0] in shared
        excepted = len(limit.scope) > 1 and limit.measure in has_exceptions
        lifted = not qos and (limit.measure, False) in may_lift
        if limit.stage is Stage.ACTIVE and limit.hard and for_all and not excepted and not lifted:
            yield TotalLimit(limit.measure, limit.hard, limit.span)
    for bound in applies.bounds:
        if bound.owner is None and bound.most and (qos or (bound.measure, True) not in may_lift):
            yield TotalLimit(bound.measure, bound.most, bound.span)
