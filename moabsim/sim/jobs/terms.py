"""The terms of a priority, and which of them a set of credentials gets. What is always 0 is left out."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from itertools import pairwise
from math import inf
from operator import attrgetter
from typing import Protocol

import attrs

from moabsim.policy.dialect import Behaviour
from moabsim.policy.model import (
    Component,
    Credential,
    Kind,
    Measure,
    Policy,
    Setting,
    TargetKind,
    WeightedTerm,
)
from moabsim.policy.model.entitlements import ATTRIBUTE, RESOURCE, STATE, Entitlements
from moabsim.sim.jobs.fairshare import FairshareUsage
from moabsim.sim.jobs.formula import FormulaComponent, FormulaTerm, PriorityFormula
from moabsim.sim.jobs.lanes import Lane
from moabsim.sim.jobs.shapes import Tally
from moabsim.sim.timer import NEVER

Components = tuple[FormulaComponent, ...]

NEAREST_TO_TARGET = 0.0001
HIGHEST_MULTIPLIER = 10_000  # its power stays a finite number in the deepest tree
_PLAIN = Component(Setting(1), parts={"TEMPLATE": WeightedTerm(Setting(1))})
USER_TOTALS = {
    "FSJPU": Measure.JOB,
    "FSPPU": Measure.PROC,
    "FSPSPU": Measure.PS,
    "UJOB": Measure.JOB,
    "UPROC": Measure.PROC,
}
GAP_RANGES = {TargetKind.TARGET: (-inf, inf), TargetKind.FLOOR: (0, inf), TargetKind.CEILING: (-inf, 0)}


class HasTime(Protocol):
    @property
    def now(self) -> int: ...


class Figures(Protocol):
    """What a term may look at besides the job, as it stood when the poll began."""

    @property
    def fairshare(self) -> FairshareUsage: ...

    @property
    def totals(self) -> Mapping[int, int]: ...

    @property
    def state(self) -> HasTime: ...


def queue_minutes(figures: Figures, lane: Lane, waited: int, _: None) -> float:
    return waited / 60


def expansion(figures: Figures, lane: Lane, waited: int, shortest: int) -> float:
    walltime = lane.shape.walltime
    return (waited + walltime) / (walltime if walltime > shortest else shortest)


def bypasses(figures: Figures, lane: Lane, waited: int, _: None) -> float:
    return lane.bypassed


def violation(figures: Figures, lane: Lane, waited: int, _: None) -> float:
    return int(lane.violating)


def starts(figures: Figures, lane: Lane, waited: int, _: None) -> float:
    return lane.past.starts if lane.past else 0


def constant(figures: Figures, lane: Lane, waited: int, value: float) -> float:
    return value


def fairshare_gap(
    figures: Figures, lane: Lane, waited: int, goal: tuple[int, float, bool, float, float]
) -> float:
    fairshare = figures.fairshare
    if not fairshare.total:
        return 0
    member, target, relative, lowest, highest = goal
    share = fairshare.used(member) / fairshare.total * 100
    gap = 1 - share / target if relative else target - share
    return lowest if gap < lowest else highest if gap > highest else gap


def share_gap(figures: Figures, lane: Lane, waited: int, goal: tuple[int, int, float]) -> float:
    """In a share tree: a branch's percentage of its siblings' shares, less that of their usage."""
    member, parent, share = goal
    return 100 * (share - figures.fairshare.part(member, parent))


def by_state(figures: Figures, lane: Lane, waited: int, points: tuple[float, float]) -> float:
    return points[lane.started != NEVER]


def progress(figures: Figures, lane: Lane, waited: int, stem: str) -> float:
    """A part of the USAGE component, which is 0 until the job starts."""
    if lane.started == NEVER:
        return 0
    ran, walltime = figures.state.now - lane.started, lane.shape.walltime
    return {
        "USAGECONSUMED": lane.procs * ran,
        "USAGEREMAINING": lane.procs * max(0, walltime - ran),
        "USAGEEXECUTIONTIME": ran,
        "USAGEPERCENT": 100 * ran / walltime,
    }[stem]


def user_total(figures: Figures, lane: Lane, waited: int, tally: int) -> float:
    return figures.totals[tally]


def size(figures: Figures, lane: Lane, waited: int, field: str) -> float:
    value: float = getattr(lane.shape, field)
    return value


def processor_seconds(figures: Figures, lane: Lane, waited: int, _: None) -> float:
    return lane.procs * lane.shape.walltime


def near_expansion_target(figures: Figures, lane: Lane, waited: int, goal: tuple[float, int]) -> float:
    return max(NEAREST_TO_TARGET, goal[0] - expansion(figures, lane, waited, goal[1])) ** -2


def near_queue_time_target(figures: Figures, lane: Lane, waited: int, target: int) -> float:
    return max(NEAREST_TO_TARGET, target - waited) ** -2


GROWING = (queue_minutes, expansion, near_expansion_target, near_queue_time_target)
FIXED_WHILE_WAITING = (constant, size, processor_seconds, starts, by_state, progress)
SIZES = {"NODE": "nodes", "PROC": "procs", "MEM": "mem", "PE": "equivalents", "WALLTIME": "walltime"}


def formula_of(components: tuple[FormulaComponent, ...]) -> PriorityFormula:
    weights = [(term.read, term.weight * each.weight) for each in components for term in each.terms]
    reads = frozenset(read for read, _ in weights)
    growing = all(weight > 0 for read, weight in weights if read in GROWING)
    return PriorityFormula(components, reads, favours_age=growing and bypasses not in reads)


def components_for(
    policy: Policy, granted: Entitlements, member: Callable[[Credential], int], tally: Callable[[Tally], int]
) -> Components:
    return Composer(policy, member, tally).components(granted)


class Composer:
    """Many sets of credentials differ only in their fairshare, so the other components are made once."""

    def __init__(
        self, policy: Policy, member: Callable[[Credential], int], tally: Callable[[Tally], int]
    ) -> None:
        """`member` and `tally` give the numbers of the fairshare members and the tallies that terms read."""
        self.policy, self.member, self.tally = policy, member, tally
        rules = policy.priority
        self.totals = [
            (component, stem)
            for component in (rules.fairshare, rules.resource)
            for stem in USER_TOTALS
            if stem in component.parts and component.parts[stem].weight.value
        ]
        self.others: dict[Hashable, tuple[Components, Components]] = {}

    def components(self, granted: Entitlements) -> Components:
        policy, rules = self.policy, self.policy.priority
        key = (
            _besides_fairshare(granted),
            granted.credentials.user if self.totals else "",
            granted.memberships.intersection(rules.points),
        )
        shares = [*_tree_gaps(policy, granted, self.member)] if granted.branch else []
        shares += [*_gaps(policy, granted, self.member), *self._user_totals(rules.fairshare, granted)]
        fairshare = _component(rules.fairshare, "fscap", shares, granted.fairshare_weight_offset)
        before, after = self.others.get(key) or self.others.setdefault(key, self._others(granted))
        return before + _present(fairshare) + after

    def _others(self, granted: Entitlements) -> tuple[Components, Components]:
        """Those that come before fairshare, and those after."""
        policy, rules, added = self.policy, self.policy.priority, granted.added_priority
        shortest = rules.expansion_min_walltime.value
        service = [
            _term(rules.service, "QUEUETIME", queue_minutes, extra=granted.queue_time_weight),
            _term(rules.service, "XFACTOR", expansion, shortest, extra=granted.expansion_weight),
            _term(rules.service, "BYPASS", bypasses),
            _term(rules.service, "SPVIOLATION", violation),
            _term(rules.service, "STARTCOUNT", starts),
        ]
        credential = [
            _term(rules.credential, kind.name, constant, priority.value, source=priority)
            for kind, priority in zip(Kind, granted.priorities, strict=True)
            if priority.value
        ]
        resource = [_term(rules.resource, stem, size, SIZES[stem]) for stem in ("NODE", "PROC", "MEM")]
        resource.append(_term(rules.resource, "PS", processor_seconds))
        resource += [_term(rules.resource, stem, size, SIZES[stem]) for stem in ("PE", "WALLTIME")]
        usage = [_term(rules.usage, stem, progress, stem) for stem in rules.usage.parts]
        template = [_term(_PLAIN, "TEMPLATE", constant, added.value, source=added)] if added else []
        return _present(
            _component(rules.service, "servicecap", service),
            _component(rules.credential, "credcap", credential),
        ), _present(
            _component(rules.resource, "rescap", [*resource, *self._user_totals(rules.resource, granted)]),
            _component(rules.target, "targetcap", list(_targets(policy, granted))),
            _component(rules.attribute, "attrcap", list(_attributes(policy, granted))),
            _component(rules.usage, "usagecap", usage),
            _component(_PLAIN, "", template),
        )

    def _user_totals(self, component: Component, granted: Entitlements) -> list[FormulaTerm | None]:
        scope = ((Kind.USER, granted.credentials.user),)
        return [
            _term(component, stem, user_total, self.tally(Tally(scope, USER_TOTALS[stem])))
            for of, stem in self.totals
            if of is component
        ]


_besides_fairshare = attrgetter(
    *("priorities", "queue_time_weight", "expansion_weight", "queue_time_target", "expansion_target"),
    *("attributes", "added_priority"),
)


def _present(*components: FormulaComponent) -> Components:
    return tuple([component for component in components if component.terms and component.weight])


def _gaps(
    policy: Policy, granted: Entitlements, member: Callable[[Credential], int]
) -> Iterator[FormulaTerm | None]:
    for target in granted.fairshare:
        if granted.branch and target.owner[0] in (Kind.USER, Kind.ACCOUNT):
            continue  # the share tree takes their place
        if policy.fairshare.metric.value and target.kind in GAP_RANGES and target.value > 0:
            goal = (member(target.owner), target.value, policy.fairshare.relative, *GAP_RANGES[target.kind])
            stem = f"FS{target.owner[0].upper()}"
            yield _term(policy.priority.fairshare, stem, fairshare_gap, goal, source=Setting(0, target.span))


def _tree_gaps(
    policy: Policy, granted: Entitlements, member: Callable[[Credential], int]
) -> Iterator[FormulaTerm | None]:
    tree = policy.tree
    path = tree.path(granted.branch) if policy.fairshare.metric.value else []
    for depth, (parent, branch) in enumerate(pairwise(path)):
        stem = "FSUSER" if branch.kind is Kind.USER else "FSACCOUNT"
        goal = (member(branch.member), member(parent.member), tree.share(branch.key))
        source = Setting(0, branch.shares.span or branch.span)
        if term := _term(policy.priority.fairshare, stem, share_gap, goal, source=source):
            weight = term.weight * min(policy.tree_rules.multiplier.value, HIGHEST_MULTIPLIER) ** depth
            yield attrs.evolve(term, weight=weight, name=f"{term.name}[{branch.key}]")


def _attributes(policy: Policy, granted: Entitlements) -> Iterator[FormulaTerm | None]:
    component, points = policy.priority.attribute, policy.priority.points
    own = granted.memberships | {(ATTRIBUTE, name) for name in granted.attributes} if points else ()
    for stem, kind in (("ATTRATTR", ATTRIBUTE), ("ATTRGRES", RESOURCE)):
        if scored := [each for key, each in points.items() if key[0] == kind and key in own]:
            yield _term(component, stem, constant, sum(each.value for each in scored), source=scored[0])
    idle, running = (points.get((STATE, name), Setting(0)) for name in ("IDLE", "RUNNING"))
    if idle.value or running.value:
        yield _term(
            component,
            "ATTRSTATE",
            by_state,
            (idle.value, running.value),
            source=idle if idle.value else running,
        )


def _targets(policy: Policy, granted: Entitlements) -> Iterator[FormulaTerm | None]:
    component = policy.priority.target
    if factor := granted.expansion_target:
        goal = (factor.value, policy.priority.expansion_min_walltime.value)
        yield _term(component, "TARGETXFACTOR", near_expansion_target, goal, source=factor)
    if wait := granted.queue_time_target:
        # Maui subtracts a date from the target, so every job seems to be past it.
        target = 0 if policy.dialect.has(Behaviour.CONSTANT_QUEUE_TIME_TARGET) else wait.value
        yield _term(component, "TARGETQUEUETIME", near_queue_time_target, target, source=wait)


def _term(
    component: Component,
    stem: str,
    read: Callable[..., float],
    argument: object = None,
    *,
    extra: float = 0,
    source: Setting[float] | None = None,
) -> FormulaTerm | None:
    part = component.parts.get(stem)
    if part is None or not part.weight.value + extra:
        return None
    span = (source and source.span) or part.weight.span
    return FormulaTerm(read, argument, part.weight.value + extra, _cap(part.cap), stem.lower(), span)


def _component(
    component: Component, cap_name: str, terms: list[FormulaTerm | None], extra: float = 0
) -> FormulaComponent:
    cap = component.cap
    present = tuple(filter(None, terms))
    return FormulaComponent(
        present,
        component.weight.value + extra,
        _cap(cap),
        cap_name,
        cap.span if cap else None,
        is_fairshare=cap_name == "fscap",
        is_constant=cap_name == "credcap",
    )


def _cap(cap: Setting[float] | None) -> float:
    return cap.value if cap and cap.value else inf
