"""`partial-usage`: for the hard list, only the running jobs that outrank a waiting one count against it."""

from bisect import bisect_left

from moabsim.sim.lanes import Lane
from moabsim.sim.options import HARD
from moabsim.sim.runner import Runner


class PartialUsage:
    def __init__(self, runner: Runner) -> None:
        self.runner = runner
        runner.ranks_running = True
        self.ranked: dict[int, list[tuple[int, int, int]]] = {}

    def __call__(self, over_hard: list[Lane]) -> None:
        """Such a job is struck off again, but it keeps its clock and takes up an idle slot."""
        self.ranked = {}
        for lane in over_hard.copy():
            count = bisect_left(lane.jobs, True, key=lambda job, lane=lane: self._blocked(lane, job))  # type: ignore[misc]
            lane.accrues = False
            if 0 < count < len(lane.jobs) and (rest := self.runner.queue.split(lane, count)):
                over_hard.append(rest)
            lane.accrues = count > 0

    def _blocked(self, lane: Lane, job: int) -> bool:
        usage, ranker = self.runner.usage, self.runner.queue.ranker
        rank = (-ranker.total(lane, job, ranker.now), job)
        for pool, room, _, _ in lane.shape.active[HARD]:
            if usage.in_use(pool) > room:
                above = sum(
                    [amount for priority, other, amount in self._running(pool) if (priority, other) < rank]
                )
                if above > room:
                    return True
        return False

    def _running(self, pool: int) -> list[tuple[int, int, int]]:
        if pool not in self.ranked:
            runner, ranker = self.runner, self.runner.queue.ranker
            self.ranked[pool] = [
                (-ranker.total(runner.running[c.job], c.job, ranker.now), c.job, runner.usage.amount(c, pool))
                for c in runner.usage.counted_in(pool)
            ]
        return self.ranked[pool]
