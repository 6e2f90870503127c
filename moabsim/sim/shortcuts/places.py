"""For how long a job keeps a place on the lists that depends on the order of priorities."""

from collections.abc import Sequence
from functools import cache
from math import inf

from moabsim.sim.jobs import terms
from moabsim.sim.jobs.lanes import Lane
from moabsim.sim.jobs.shapes import LimitTest
from moabsim.sim.options import HARD
from moabsim.sim.shortcuts.overtaking import Overtaking, Prospect
from moabsim.sim.timer import NEVER


class Places:
    """Of some lanes that have just been listed, with all that share a crowded idle limit with them."""

    def __init__(self, overtaking: Overtaking, lanes: Sequence[Lane], *, exempts_holders: bool) -> None:
        self.state = overtaking.state
        self.ahead_until = overtaking.ahead_until
        self.rank = overtaking.ranker.rank
        self.first_tier = overtaking.ranker.mode.first_tier
        self.lanes = lanes
        self.exempts_holders = exempts_holders
        self.prospect = cache(overtaking.prospect)
        self.kept = cache(self._kept)
        self.running_in = cache(self._running_in)

    def refused_until(self, refused: Lane) -> int:
        """On each list, the jobs that fill its idle limit would all be kept in any order, and stay ahead."""
        until = NEVER
        for hard_list in (True, False):
            tier = HARD if hard_list else self.first_tier
            if not (self._is_kept(refused, hard_list) or self.state.tallies.blocker(refused.shape, tier)):
                until = min(until, self._filled_until(refused, self.kept(hard_list), tier))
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
            for other in self.running_in(test.tally, moving_only=never_falls):
                if (-other.priority, other.job) > (-own.priority, own.job):
                    until = min(until, self.ahead_until(own, other))
        return until

    def _blocked_until(self, lane: Lane, test: LimitTest) -> int:
        tallies, now, own = self.state.tallies, self.state.now, self.prospect(lane, lane.jobs[0])
        until, counted = NEVER, 0
        for other in self.running_in(test.tally, moving_only=False):
            if (-other.priority, other.job) > (-own.priority, own.job):
                break
            until = min(until, self.ahead_until(other, own))
            counted += tallies.amount(other.lane.shape, other.lane.claim, test.tally)
        if counted <= test.room:
            return now
        decay = tallies.decay[test.tally]
        return min(until, now - (test.room - counted) // decay) if decay else until

    def _running_in(self, tally: int, *, moving_only: bool) -> list[Prospect]:
        """Highest priority first."""
        if moving_only:
            every = self.running_in(tally, moving_only=False)
            return [each for each in every if each.course.runs or not _ages_only(each)]
        running = self.state.running.items()
        counted = [self.prospect(lane, job) for job, lane in running if tally in lane.shape.limits.charges]
        return sorted(counted, key=lambda each: (-each.priority, each.job))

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

    def _filled_until(self, refused: Lane, kept: list[Lane] | None, tier: int) -> int:
        rank = self.rank
        own = rank(refused)[:2]
        for test in refused.shape.limits.idle[tier] if kept is not None else ():
            ahead = [
                lane
                for lane in kept or ()
                if test.tally in lane.shape.limits.charges and rank(lane, -1)[:2] < own
            ]
            if sum(lane.shape.limits.charges[test.tally] * len(lane.jobs) for lane in ahead) > test.room:
                behind = self.prospect(refused, refused.jobs[0])
                return min(
                    (self.ahead_until(self.prospect(lane, lane.jobs[-1]), behind) for lane in ahead),
                    default=NEVER,
                )
        return self.state.now


def _ages_only(prospect: Prospect) -> bool:
    """Whether nothing but more queue time can change the priority."""
    return prospect.slope < inf and not prospect.gains.per_share
