"""For how long a job keeps a place on the lists that depends on the order of priorities."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import accumulate
from math import inf
from typing import NamedTuple

from moabsim.sim.jobs import terms
from moabsim.sim.jobs.lanes import Lane
from moabsim.sim.jobs.shapes import LimitTest
from moabsim.sim.options import HARD
from moabsim.sim.shortcuts.overtaking import Overtaking, Prospect
from moabsim.sim.timer import NEVER


class Fillers(NamedTuple):
    """The lanes that are let in under an idle limit."""

    lasts: list[Prospect]  # of the last job of each, the lowest first
    amount: int


class Places:
    """Of some lanes that have just been listed, with all that share a crowded idle limit with them."""

    def __init__(self, overtaking: Overtaking, lanes: Sequence[Lane], *, exempts_holders: bool) -> None:
        self.state = overtaking.state
        self.overtaking = overtaking
        self.ahead_until = overtaking.ahead_until
        self.first_tier = overtaking.ranker.mode.first_tier
        self.lanes = lanes
        self.exempts_holders = exempts_holders
        self.prospect = cache(overtaking.prospect)
        self.kept = cache(self._kept)
        self.fillers = cache(self._fillers)
        self.amounts = cache(self._amounts)
        self.soonest: dict[int, int] = {}  # by tally; all its lanes are listed again when one of them is
        self.running_in = cache(self._running_in)

    def refused_until(self, refused: Lane) -> int:
        """On each list, the jobs that fill its idle limit would all be kept in any order, and stay ahead."""
        until = NEVER
        for hard_list in (True, False):
            tier = HARD if hard_list else self.first_tier
            if not (self._is_kept(refused, hard_list) or self.state.tallies.blocker(refused.shape, tier)):
                until = min(until, self._filled_until(refused, hard_list, tier))
        return until

    def partly_counted_until(self, lane: Lane) -> int:
        """Under `partial-usage`: whether a job over a hard limit keeps its clock, until a tally changes."""
        state = self.state
        if lane.idle_blocker or not state.in_use.reads.isdisjoint((terms.progress, terms.by_state)):
            return state.now
        over = [
            test for test in lane.shape.limits.active[HARD] if state.tallies.in_use(test.tally) > test.room
        ]
        if not lane.accrues:
            return max(self._blocked_until(lane, test) for test in over)
        own, until = self.prospect(lane, lane.jobs[-1]), NEVER
        never_falls = own.course.least == own.course.most and _ages_only(own)
        for test in over:
            running = self.running_in(test.tally, moving_only=never_falls)
            for other in running[bisect_left(running, _rank(own), key=_rank) :]:
                until = min(until, self.ahead_until(own, other))
        return until

    def _blocked_until(self, lane: Lane, test: LimitTest) -> int:
        now, own = self.state.now, self.prospect(lane, lane.jobs[0])
        running = self.running_in(test.tally, moving_only=False)
        ahead = bisect_left(running, _rank(own), key=_rank)
        if (counted := self.amounts(test.tally)[ahead]) <= test.room:
            return now
        decay = self.state.tallies.decay[test.tally]
        until = now - (test.room - counted) // decay if decay else NEVER
        return self._all_ahead_until(reversed(running[:ahead]), own, until)

    def _all_ahead_until(self, leaders: Iterable[Prospect], behind: Prospect, until: int) -> int:
        """The lowest of them comes first."""
        safe, per_share, last = inf, -1.0, None
        for each in leaders:
            if (
                last
                and each.floor == last.floor
                and each.course == last.course
                and each.lane.shape is last.lane.shape
            ):
                continue  # as in an array: it is ahead of the last for good
            last = each
            if each.gains.per_share > per_share:
                per_share = each.gains.per_share
                safe = self.overtaking.floor_to_stay_ahead(behind, per_share, until)
            if (each.floor <= safe or each.slope == inf) and (
                sooner := self.ahead_until(each, behind)
            ) < until:
                until = sooner
                safe = self.overtaking.floor_to_stay_ahead(behind, per_share, until)
        return until

    def _amounts(self, tally: int) -> list[int]:
        """What so many of its running jobs count for, from the first."""
        amount, running = self.state.tallies.amount, self.running_in(tally, moving_only=False)
        return [0, *accumulate([amount(each.lane.shape, each.lane.claim, tally) for each in running])]

    def _running_in(self, tally: int, *, moving_only: bool) -> list[Prospect]:
        """Highest priority first."""
        if moving_only:
            every = self.running_in(tally, moving_only=False)
            return [each for each in every if each.course.runs or not _ages_only(each)]
        running = self.state.running.items()
        counted = [self.prospect(lane, job) for job, lane in running if tally in lane.shape.limits.charges]
        return sorted(counted, key=_rank)

    def _is_kept(self, lane: Lane, hard_list: bool) -> bool:
        return (
            lane.accrues if hard_list else lane.on_soft or (self.exempts_holders and bool(lane.reservation))
        )

    def _kept(self, hard_list: bool) -> list[Lane] | None:
        """None if another order might turn one of them away."""
        kept = [lane for lane in self.lanes if self._is_kept(lane, hard_list)]
        tier, listed = HARD if hard_list else self.first_tier, dict[int, int]()
        for lane in kept:
            for tally, amount in lane.shape.limits.charges.items():
                listed[tally] = listed.get(tally, 0) + amount * len(lane.jobs)
        over = any(
            listed[test.tally] > test.allowed for lane in kept for test in lane.shape.limits.idle[tier]
        )
        return None if over else kept

    def _fillers(self, hard_list: bool, tally: int) -> Fillers:
        lanes = [lane for lane in self.kept(hard_list) or () if tally in lane.shape.limits.charges]
        return self._together(lanes, tally)

    def _together(self, lanes: list[Lane], tally: int) -> Fillers:
        lasts = sorted([self.prospect(lane, lane.jobs[-1]) for lane in lanes], key=_rank, reverse=True)
        return Fillers(
            lasts,
            sum([lane.shape.limits.charges[tally] * len(lane.jobs) for lane in lanes]),
        )

    def _filled_until(self, refused: Lane, hard_list: bool, tier: int) -> int:
        behind = self.prospect(refused, refused.jobs[0])
        own = _rank(behind)
        for test in refused.shape.limits.idle[tier] if self.kept(hard_list) is not None else ():
            fillers = self.fillers(hard_list, test.tally)
            if fillers.lasts and _rank(fillers.lasts[0]) > own:
                ahead = [each.lane for each in fillers.lasts if _rank(each) < own]
                fillers = self._together(ahead, test.tally)
            if fillers.amount > test.room:
                until = self._all_ahead_until(fillers.lasts, behind, self.soonest.get(test.tally, NEVER))
                self.soonest[test.tally] = until
                return until
        return self.state.now


def _rank(prospect: Prospect) -> tuple[float, int]:
    return -prospect.priority, prospect.job


def _ages_only(prospect: Prospect) -> bool:
    """Whether nothing but more queue time can change the priority."""
    return prospect.slope < inf and not prospect.gains.per_share
