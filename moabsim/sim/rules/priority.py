"""Works out priorities, for the scheduler and for `explain` alike."""

from collections import defaultdict

from moabsim.policy.model import HIGHEST_PRIORITY
from moabsim.sim.jobs import terms
from moabsim.sim.jobs.formula import PriorityFormula
from moabsim.sim.jobs.lanes import Lane, Rank
from moabsim.sim.options import SOFT, Mode
from moabsim.sim.results import Priority, Term
from moabsim.sim.state import State


class Ranker:
    """A job's priority is worked out when a poll first needs it, and then holds until the next poll."""

    is_foreseeable = True  # the order follows from the formulas, in ways that the shortcuts can bound

    def __init__(self, state: State, mode: Mode, *, penalises_waiting: bool) -> None:
        self.state = state
        self.mode = mode
        self.clocks = state.clocks
        self.fairshare = state.fairshare
        self.lowest = -HIGHEST_PRIORITY if state.policy.priority.allow_negative.value else 1
        reads = state.in_use.reads
        self.penalises = penalises_waiting and terms.violation in reads
        # In priority-only, a job takes the penalty as soon as a start puts it over a soft limit.
        self.follows_starts = self.penalises and mode is Mode.PRIORITY_ONLY
        self.reads_totals = terms.user_total in reads
        self.counts_bypasses = terms.bypasses in reads
        self.constant_points: dict[PriorityFormula, float] = {}
        # For this poll:
        self.totals: defaultdict[int, int] = defaultdict(int)
        self.priorities: dict[int, int] = {}  # by job
        self.fairshare_points: dict[PriorityFormula, float] = {}

    def begin_poll(self) -> None:
        """Fix what the poll's own starts would change."""
        if self.priorities or self.fairshare_points:
            self.priorities, self.fairshare_points = {}, {}
        if self.reads_totals:
            self.totals = self.state.tallies.all_in_use()
        if self.penalises:
            self.mark_violations()

    def mark_violations(self) -> bool:
        """Returns whether any job's priority has changed."""
        changed, blocker = False, self.state.tallies.blocker
        for lane in self.state.queue.lanes:
            if lane.violating != (blocker(lane.shape, SOFT) is not None):
                lane.violating, changed = not lane.violating, True
                self.forget(lane)
        return changed

    def forget(self, lane: Lane) -> None:
        """Its jobs' priorities are worked out afresh."""
        for job in self.priorities.keys() & lane.jobs:
            del self.priorities[job]

    def rank(self, lane: Lane, place: int = 0) -> Rank:
        """Of the lane's first job, or the one at another place in it."""
        job = lane.jobs[place]
        priority = self.priorities.get(job)
        if priority is None:
            priority = self.priorities[job] = self.total(lane, job, self.state.now)
        return -priority, job, lane

    def explain(self, lane: Lane, job: int, now: int) -> Priority:
        listed: list[Term] = []
        return Priority(self.total(lane, job, now, listed), tuple(listed))

    def total(self, lane: Lane, job: int, now: int, listed: list[Term] | None = None) -> int:
        return self.whole(self.points(lane, job, now, listed))

    def whole(self, points: float) -> int:
        if points < self.lowest:
            return self.lowest
        return int(points) if points < HIGHEST_PRIORITY else HIGHEST_PRIORITY

    def points(self, lane: Lane, job: int, now: int, listed: list[Term] | None = None) -> float:
        """The priority before it is bounded and cut to a whole number."""
        waited = self.clocks.queue_time(lane, job, now)
        total = 0.0
        formula = lane.shape.profile.formula
        for component in formula.components:
            if listed is None:
                if component.is_constant and formula in self.constant_points:
                    total += self.constant_points[formula]
                    continue
                if component.is_fairshare and formula in self.fairshare_points:
                    total += self.fairshare_points[formula]
                    continue
            points = 0.0
            for term in component.terms:
                value = term.read(self, lane, waited, term.argument)
                if value > term.cap:
                    value = term.cap
                points += term.weight * value
                if listed is not None:
                    weight = component.weight * term.weight
                    listed.append(Term(term.name, value, weight, weight * value + 0, term.span))
            if points > component.cap:
                if listed is not None:
                    cut, weight = component.cap - points, component.weight
                    listed.append(Term(component.cap_name, cut, weight, weight * cut, component.cap_span))
                points = component.cap
            points *= component.weight
            total += points
            if component.is_fairshare:
                self.fairshare_points[formula] = points
            elif component.is_constant:
                self.constant_points[formula] = points
        return total
