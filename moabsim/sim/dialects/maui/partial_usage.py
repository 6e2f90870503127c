"""`partial-usage`: for the hard list, only the running jobs that outrank a waiting one count against it."""

from bisect import bisect_left
from collections.abc import Callable
from functools import cache, partial
from itertools import accumulate

from moabsim.sim.jobs.lanes import Lane
from moabsim.sim.options import HARD
from moabsim.sim.rules.eligibility import Eligibility

RankedRunning = tuple[list[tuple[int, int, int]], list[int]]
"""Minus each job's priority, its number and its amount, best first; and the sum before each place."""


class PartialUsage(Eligibility):
    def test_active_limits(self, lanes: list[Lane]) -> None:
        """A job that is spared is struck off again, but it keeps its clock and takes up an idle slot."""
        super().test_active_limits(lanes)
        if over_hard := [lane for lane in lanes if not lane.on_hard]:
            ranked = cache(self._rank_running)
            for lane in over_hard:
                jobs, blocked = lane.jobs, partial(self._blocked, ranked, lane)
                spared = not blocked(jobs[0])
                if spared and len(jobs) > 1 and blocked(jobs[-1]):
                    count = bisect_left(jobs, True, 1, key=blocked)
                    lanes.extend(filter(None, [self.state.queue.split(lane, count)]))
                lane.accrues = spared

    def _blocked(self, ranked: Callable[[int], RankedRunning], lane: Lane, job: int) -> bool:
        state = self.state
        rank = (-self.ranker.total(lane, job, state.now), job)
        for test in lane.shape.limits.active[HARD]:
            if state.tallies.in_use(test.tally) > test.room:
                ranks, sums = ranked(test.tally)
                if sums[bisect_left(ranks, rank)] > test.room:
                    return True
        return False

    def _rank_running(self, tally: int) -> RankedRunning:
        state, total = self.state, self.ranker.total
        ranks = sorted(
            (-total(lane, job, state.now), job, state.tallies.amount(lane.shape, lane.claim, tally))
            for job, lane in state.running.items()
            if tally in lane.shape.limits.charges
        )
        return ranks, [0, *accumulate([amount for _, _, amount in ranks])]
