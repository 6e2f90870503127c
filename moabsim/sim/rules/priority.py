"""Works out priorities, for the scheduler and for `explain` alike."""

from collections.abc import Collection, Iterable, Sequence
from math import inf

from moabsim.policy.dialect import Behaviour
from moabsim.policy.model import HIGHEST_PRIORITY, Policy
from moabsim.sim.jobs import formula
from moabsim.sim.jobs.clocks import Clocks
from moabsim.sim.jobs.fairshare import Fairshare
from moabsim.sim.jobs.lanes import Entry, Lane
from moabsim.sim.jobs.shapes import Profile
from moabsim.sim.jobs.tallies import Usage
from moabsim.sim.options import SOFT, Mode
from moabsim.sim.results import Priority, Term
from moabsim.sim.shortcuts.ranking import Ceilings


class Ranker:
    def __init__(
        self,
        policy: Policy,
        mode: Mode,
        profiles: Collection[Profile],
        clocks: Clocks,
        usage: Usage,
        fairshare: Fairshare,
    ) -> None:
        self.clocks = clocks
        self.usage = usage
        self.fairshare = fairshare
        self.lowest = -HIGHEST_PRIORITY if policy.priority.allow_negative.value else 1
        self.pool_totals: Sequence[int] = ()
        self.now = 0
        self.fairshare_points: dict[Profile, float] = {}  # in this poll
        self.ceilings = Ceilings(profiles, policy.priority.expansion_min_walltime.value, fairshare)

        weighted = [(p.read, p.weight * s.weight) for each in profiles for s in each.formula for p in s.parts]
        reads = {read for read, _ in weighted}
        spares_waiting = mode is Mode.SOFT_FIRST and policy.dialect.has(Behaviour.PENALTY_SPARES_WAITING)
        self.penalises = formula.violation in reads and not spares_waiting
        self.follows_starts = self.penalises and mode is Mode.PRIORITY_ONLY
        self.reads_totals = formula.user_total in reads
        self.counts_bypasses = formula.bypasses in reads
        # Of two jobs that differ only in age, does the older always rank first?
        self.favours_age = not self.counts_bypasses and all(
            weight > 0 for read, weight in weighted if read in formula.GROWING
        )
        # Does that go for any two jobs?
        self.by_age_alone = (
            self.favours_age
            and reads <= {formula.queue_minutes, formula.constant}
            and len({profile.formula for profile in profiles}) <= 1
        )

    def begin_poll(self, now: int, lanes: Collection[Lane]) -> None:
        """Fix what the poll's starts would change, since the ranking holds for the whole poll."""
        self.now = now
        self.fairshare_points = {}
        for lane in lanes:
            lane.entry = None
        if self.ceilings.bounded:
            self.ceilings.advance(now, lanes)
        if self.reads_totals:
            self.pool_totals = [self.usage.in_use(pool) for pool in range(len(self.usage.base))]
        if self.penalises:
            self.mark_violations(lanes)

    def mark_violations(self, lanes: Iterable[Lane]) -> bool:
        """Returns whether any job's priority has changed."""
        changed = False
        for lane in lanes:
            if lane.violating != (self.usage.blocker(lane.shape, SOFT) is not None):
                lane.violating = not lane.violating
                lane.entry, lane.headroom = None, inf
                changed = True
        return changed

    def entry(self, lane: Lane) -> Entry:
        job = lane.jobs[0]
        total = self.total(lane, job, self.now)
        if self.ceilings.bounded:
            self.ceilings.note(lane, total, self.clocks.arrears(lane, job, self.now))
        lane.entry = entry = (-total, job, lane)
        return entry

    def explain(self, lane: Lane, job: int, now: int) -> Priority:
        terms: list[Term] = []
        return Priority(self.total(lane, job, now, terms), tuple(terms))

    def total(self, lane: Lane, job: int, now: int, terms: list[Term] | None = None) -> int:
        waited = self.clocks.queue_time(lane, job, now)
        total = 0.0
        profile = lane.shape.profile
        for component in profile.formula:
            if component.is_fairshare and terms is None and profile in self.fairshare_points:
                total += self.fairshare_points[profile]
                continue
            points = 0.0
            for part in component.parts:
                value = part.read(self, lane, waited, part.argument)
                if value > part.cap:
                    value = part.cap
                points += part.weight * value
                if terms is not None:
                    weight = component.weight * part.weight
                    terms.append(Term(part.name, value, weight, weight * value + 0, part.span))
            if points > component.cap:
                if terms is not None:
                    cut, weight = component.cap - points, component.weight
                    terms.append(Term(component.cap_name, cut, weight, weight * cut, component.cap_span))
                points = component.cap
            points *= component.weight
            total += points
            if component.is_fairshare:
                self.fairshare_points[profile] = points
        if total < self.lowest:
            return self.lowest
        return int(total) if total < HIGHEST_PRIORITY else HIGHEST_PRIORITY
