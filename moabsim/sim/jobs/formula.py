"""Turns the priority rules into the formula for one set of credentials, leaving out what is always 0."""

from collections.abc import Callable, Iterator
from math import inf
from typing import TYPE_CHECKING

import attrs

from moabsim.policy.dialect import Behaviour
from moabsim.policy.entitlements import Entitlements
from moabsim.policy.model import Component, Kind, Measure, Member, Policy, Setting, TargetKind
from moabsim.sim.jobs.lanes import Lane
from moabsim.sim.jobs.shapes import Part, Sum
from moabsim.sim.jobs.tallies import Pool

if TYPE_CHECKING:
    from moabsim.sim.rules.priority import Ranker

NEAREST_TO_TARGET = 0.0001
USER_TOTALS = {
    "FSJPU": Measure.JOB,
    "FSPPU": Measure.PROC,
    "FSPSPU": Measure.PS,
    "UJOB": Measure.JOB,
    "UPROC": Measure.PROC,
}
GAP_RANGES = {TargetKind.TARGET: (-inf, inf), TargetKind.FLOOR: (0, inf), TargetKind.CEILING: (-inf, 0)}


def queue_minutes(ranker: "Ranker", lane: Lane, waited: int, _: None) -> float:
    return waited / 60


def expansion(ranker: "Ranker", lane: Lane, waited: int, shortest: int) -> float:
    return (waited + lane.shape.walltime) / max(lane.shape.walltime, shortest)


def bypasses(ranker: "Ranker", lane: Lane, waited: int, _: None) -> float:
    return lane.bypassed


def violation(ranker: "Ranker", lane: Lane, waited: int, _: None) -> float:
    return int(lane.violating)


def starts(ranker: "Ranker", lane: Lane, waited: int, _: None) -> float:
    return lane.past.starts if lane.past else 0


def constant(ranker: "Ranker", lane: Lane, waited: int, value: float) -> float:
    return value


def fairshare_gap(
    ranker: "Ranker", lane: Lane, waited: int, goal: tuple[int, float, bool, float, float]
) -> float:
    fairshare = ranker.fairshare
    if not fairshare.total:
        return 0
    account, target, relative, lowest, highest = goal
    share = fairshare.used(account) / fairshare.total * 100
    gap = 1 - share / target if relative else target - share
    return lowest if gap < lowest else highest if gap > highest else gap


def user_total(ranker: "Ranker", lane: Lane, waited: int, pool: int) -> float:
    return ranker.pool_totals[pool]


def size(ranker: "Ranker", lane: Lane, waited: int, field: str) -> float:
    value: float = getattr(lane.shape, field)
    return value


def processor_seconds(ranker: "Ranker", lane: Lane, waited: int, _: None) -> float:
    return lane.procs * lane.shape.walltime


def near_expansion_target(ranker: "Ranker", lane: Lane, waited: int, goal: tuple[float, int]) -> float:
    return max(NEAREST_TO_TARGET, goal[0] - expansion(ranker, lane, waited, goal[1])) ** -2


def near_queue_time_target(ranker: "Ranker", lane: Lane, waited: int, target: int) -> float:
    return max(NEAREST_TO_TARGET, target - waited) ** -2


GROWING = (queue_minutes, expansion, near_expansion_target, near_queue_time_target)
SIZES = {"NODE": "nodes", "PROC": "procs", "MEM": "mem", "PE": "equivalents", "WALLTIME": "walltime"}


def formula_for(
    policy: Policy, rights: Entitlements, account: Callable[[Member], int], pool: Callable[[Pool], int]
) -> tuple[Sum, ...]:
    """`account` and `pool` give the numbers of the fairshare accounts and totals that it reads."""
    rules = policy.priority

    def user_totals(component: Component) -> Iterator[Part | None]:
        for stem, measure in USER_TOTALS.items():
            if stem in component.parts and component.parts[stem].weight.value:
                scope = ((Kind.USER, rights.credentials.user),)
                yield _part(component, stem, user_total, pool(Pool(scope, measure)))

    shortest = rules.expansion_min_walltime.value
    service = [
        _part(rules.service, "QUEUETIME", queue_minutes, extra=rights.queue_time_weight),
        _part(rules.service, "XFACTOR", expansion, shortest, extra=rights.expansion_weight),
        _part(rules.service, "BYPASS", bypasses),
        _part(rules.service, "SPVIOLATION", violation),
        _part(rules.service, "STARTCOUNT", starts),
    ]
    credential = [
        _part(rules.credential, kind.name, constant, priority.value, source=priority)
        for kind, priority in zip(Kind, rights.priorities, strict=True)
        if priority.value
    ]
    resource = [_part(rules.resource, stem, size, SIZES[stem]) for stem in ("NODE", "PROC", "MEM")]
    resource.append(_part(rules.resource, "PS", processor_seconds))
    resource += [_part(rules.resource, stem, size, SIZES[stem]) for stem in ("PE", "WALLTIME")]
    shares = [*_gaps(policy, rights, account), *user_totals(rules.fairshare)]
    sums = (
        _sum(rules.service, "servicecap", service),
        _sum(rules.credential, "credcap", credential),
        attrs.evolve(
            _sum(rules.fairshare, "fscap", shares, rights.fairshare_weight_offset), is_fairshare=True
        ),
        _sum(rules.resource, "rescap", [*resource, *user_totals(rules.resource)]),
        _sum(rules.target, "targetcap", list(_targets(policy, rights))),
    )
    return tuple(component for component in sums if component.parts and component.weight)


def _gaps(policy: Policy, rights: Entitlements, account: Callable[[Member], int]) -> Iterator[Part | None]:
    for target in rights.fairshare:
        if policy.fairshare.metric.value and target.kind in GAP_RANGES and target.value > 0:
            goal = (account(target.owner), target.value, policy.fairshare.relative, *GAP_RANGES[target.kind])
            stem = f"FS{target.owner[0].upper()}"
            yield _part(policy.priority.fairshare, stem, fairshare_gap, goal, source=Setting(0, target.span))


def _targets(policy: Policy, rights: Entitlements) -> Iterator[Part | None]:
    component = policy.priority.target
    if factor := rights.expansion_target:
        goal = (factor.value, policy.priority.expansion_min_walltime.value)
        yield _part(component, "TARGETXFACTOR", near_expansion_target, goal, source=factor)
    if wait := rights.queue_time_target:
        # Maui subtracts a date from the target, so every job seems to be past it.
        target = 0 if policy.dialect.has(Behaviour.CONSTANT_QUEUE_TIME_TARGET) else wait.value
        yield _part(component, "TARGETQUEUETIME", near_queue_time_target, target, source=wait)


def _part(
    component: Component,
    stem: str,
    read: Callable[..., float],
    argument: object = None,
    *,
    extra: float = 0,
    source: Setting[float] | None = None,
) -> Part | None:
    part = component.parts.get(stem)
    if part is None or not part.weight.value + extra:
        return None
    span = (source and source.span) or part.weight.span
    return Part(read, argument, part.weight.value + extra, _cap(part.cap), stem.lower(), span)


def _sum(component: Component, cap_name: str, parts: list[Part | None], extra: float = 0) -> Sum:
    cap = component.cap
    present = tuple(part for part in parts if part)
    return Sum(present, component.weight.value + extra, _cap(cap), cap_name, cap.span if cap else None)


def _cap(cap: Setting[float] | None) -> float:
    return cap.value if cap and cap.value else inf
