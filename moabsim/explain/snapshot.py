"""A snapshot as it is listed: only the jobs that run hold anything, and stuck jobs stay where they are."""

from bisect import insort_left
from collections.abc import Collection, Sequence

import attrs

from moabsim.explain.course import Course, Periods, scene_of
from moabsim.explain.model import Scene
from moabsim.explain.placing import placed_by_log, unplaced_jobs
from moabsim.explain.stuck import (
    FORGOTTEN_AFTER,
    closing,
    grace_of,
    holding,
    rounds_of_starts,
    stuck_jobs,
    trial_of,
    unseen_in,
)
from moabsim.sim.reasons import MayFit, NextPoll, NotReached, Reason
from moabsim.sim.results import JobState, Outcome, Period, Status
from moabsim.sim.simulation import Progress
from moabsim.source.model import Source


class SnapshotCourse(Course):
    def __init__(self, source: Source, unchanged: Source | None, progress: Progress | None = None) -> None:
        """In a what-if, a job that only the change would start is not stuck."""
        self.unplaced = unplaced_jobs(source)
        listed = placed_by_log(unchanged or source, self.unplaced)
        source = attrs.evolve(source, workload=listed.workload)
        self.stuck, closed = unseen_in(listed, self.unplaced)
        source = closing(source, closed)
        if self.stuck and unchanged:  # the change may be the very limit that holds some of them
            changed = stuck_jobs(source, self.unplaced)
            old = {
                id: each
                for id, each in self.stuck.items()
                if each.job.submit < source.begin - FORGOTTEN_AFTER
            }
            self.stuck = (old if closed else {}) | {
                id: each for id, each in changed.items() if id in self.stuck
            }
        super().__init__(holding(source, self.stuck), progress)
        for outcome in self.schedule.outcomes:
            if status := self.stuck.get(outcome.job.id):
                outcome.job, outcome.reason = status.job, status.reason

    def follow(self, time: int, told: Sequence[Outcome]) -> tuple[Scene, Periods]:
        scene, periods = super().follow(time, told)
        if time == self.source.begin and not all(outcome.job.running for outcome in scene.running.values()):
            scene = self._before_any_start(scene, [outcome.job.id for outcome in told])
        stuck = {
            id: (
                *(period for period in periods[id] if period.end <= self.source.begin),
                Period(time, time, why),
            )
            for id in periods.keys() & self.stuck.keys()
            if (why := self.stuck[id].reason)
        }
        return attrs.evolve(scene, statuses={**scene.statuses, **self.stuck}), {**periods, **stuck}

    def _before_any_start(self, polled: Scene, told: Collection[str]) -> Scene:
        """The jobs that the next poll will start, and those that would in their place, are waiting still."""
        due = tuple(id for id, outcome in polled.running.items() if not outcome.job.running)
        could_start: dict[str, Reason] = dict.fromkeys(due, NextPoll(slurm="None"))
        behind = NotReached(jobs=due, starting=True, slurm="Priority")
        while True:
            trial = trial_of(holding(self.source, could_start))
            if not (more := [id for started in rounds_of_starts(trial) for id in started]):
                break
            could_start |= dict.fromkeys(more, behind)
        if self.unplaced:
            settled = self.source.begin - grace_of(self.source)
            could_start |= {id: MayFit() for id in could_start if polled.statuses[id].job.submit <= settled}
        scene = scene_of(trial, told)
        statuses = dict(scene.statuses)
        for id, reason in could_start.items():
            own = polled.statuses[id]
            statuses[id] = Status(own.job, own.credentials, JobState.WAITING, own.priority, 1, reason)
        in_line = [
            status for status in statuses.values() if status.rank and status.job.id not in polled.running
        ]
        in_line.sort(key=lambda status: polled.statuses[status.job.id].rank or 0)
        for id in reversed(due):
            insort_left(in_line, statuses[id], key=lambda each: -each.priority.total if each.priority else 0)
        statuses |= {status.job.id: attrs.evolve(status, rank=rank) for rank, status in enumerate(in_line, 1)}
        return attrs.evolve(scene, statuses=statuses)
