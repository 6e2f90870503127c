"""`partial-usage`: for the hard list, only the running jobs that outrank a waiting one count against it."""

from bisect import bisect_left
from functools import partial
from itertools import accumulate

from moabsim.sim.jobs.lanes import Lane
from moabsim.sim.options import HARD
from moabsim.sim.runner import Runner

Rank = tuple[int, int, int]
"""Minus a running job's priority, its place in submission order, and what it counts for."""


class PartialUsage:
    def __init__(self, runner: Runner) -> None:
        self.runner = runner
        runner.ranks_running = True
        # By pool: the ranks of its running jobs, best first, and what those before each place add up to.
        self.ranked: dict[int, tuple[list[Rank], list[int]]] = {}
        self.members: dict[int, list[tuple[Lane, int, int]]] = {}
        self.changed = runner.usage.follow_changes()

    def __call__(self, over_hard: list[Lane]) -> None:
        """Such a job is struck off again, but it keeps its clock and takes up an idle slot."""
        self.ranked = {}
        for pool in self.changed:
            self.members.pop(pool, None)
        self.changed.clear()
        for lane in over_hard.copy():
            jobs = lane.jobs
            spared = not self._blocked(lane, jobs[0])
            if spared and len(jobs) > 1 and self._blocked(lane, jobs[-1]):
                count = bisect_left(jobs, True, 1, key=partial(self._blocked, lane))
                lane.accrues = False
                if rest := self.runner.queue.split(lane, count):
                    over_hard.append(rest)
            lane.accrues = spared

    def _blocked(self, lane: Lane, job: int) -> bool:
        usage, ranker = self.runner.usage, self.runner.queue.ranker
        rank = (-ranker.total(lane, job, ranker.now), job)
        for check in lane.shape.active[HARD]:
            if usage.in_use(check.pool) > check.room:
                ranks, sums = self.ranked.get(check.pool) or self._rank_running(check.pool)
                if sums[bisect_left(ranks, rank)] > check.room:
                    return True
        return False

    def _rank_running(self, pool: int) -> tuple[list[Rank], list[int]]:
        runner, ranker = self.runner, self.runner.queue.ranker
        if pool not in self.members or pool in runner.usage.dwindling:
            self.members[pool] = [
                (runner.running[claim.job], claim.job, runner.usage.amount(claim, pool))
                for claim in runner.usage.counted_in(pool)
            ]
        total, now = ranker.total, ranker.now
        ranked = sorted([(-total(lane, job, now), job, amount) for lane, job, amount in self.members[pool]])
        self.ranked[pool] = ranked, [0, *accumulate([amount for _, _, amount in ranked])]
        return self.ranked[pool]
