"""A log as it happened: every job starts and ends as recorded, and the policy only gives the reasons."""

from collections.abc import Iterator, Sequence

import attrs

from moabsim.explain.course import Course, Periods, scene_of
from moabsim.explain.model import Scene, Sooner
from moabsim.explain.sooner import sooner
from moabsim.sim.reasons import NextPoll, Unexplained
from moabsim.sim.replay import Replay
from moabsim.sim.results import Outcome, Period
from moabsim.sim.simulation import Progress
from moabsim.sim.timer import NEVER
from moabsim.sim.why.history import gist
from moabsim.source.model import Source
from moabsim.times import MINUTE

_LAUNCH = NextPoll(slurm="None")


def has_record(source: Source) -> bool:
    jobs = [job for job in source.workload.jobs if not job.running and job.conditions.deleted is None]
    return not source.workload.snapshot and 2 * sum(job.recorded_start is not None for job in jobs) > len(
        jobs
    )


def as_it_stood(source: Source, time: int) -> Source:
    """The true state at `time`, and the jobs that came later. From then on, the policy decides."""
    jobs, history = [], list(source.workload.history)
    for job in source.workload.jobs:
        start, deleted = job.recorded_start, job.conditions.deleted
        if start is not None and start < time and start + job.runtime <= time:
            history.append(attrs.evolve(job, running=False))
        elif start is not None and (start < time or job.running):
            jobs.append(attrs.evolve(job, running=True))
        elif deleted is None or deleted >= time:
            jobs.append(job)
    workload = attrs.evolve(source.workload, jobs=jobs, history=history, begin=time)
    return attrs.evolve(source, workload=workload)


class RecordCourse(Course):
    def __init__(self, source: Source, progress: Progress | None = None) -> None:
        self.source = source
        self.grace = max(2 * MINUTE, 2 * source.timer.longest_gap)  # for a job to be launched
        replay = Replay(source.simulation())
        replay.trials_from = NEVER
        for number, _ in enumerate(replay.moments(NEVER)):
            if progress and not number % 64:
                progress(replay.state.submitted)
        self.schedule = replay.simulation.schedule()

    def follow(self, time: int, told: Sequence[Outcome]) -> tuple[Scene, Periods]:
        ids = [outcome.job.id for outcome in told]
        replay = Replay(self.source.simulation(watch=ids))
        replay.trials_from = min([time, *(outcome.job.submit for outcome in told)])
        replay.run_until(time)
        scene = scene_of(replay.simulation, ids)
        launching = {
            id: attrs.evolve(status, reason=_LAUNCH)
            for id, status in scene.statuses.items()
            if isinstance(status.reason, Unexplained)
            and (status.job.recorded_start or NEVER) <= time + self.grace
        }
        replay.run_until(max([time, *(each.start or each.job.conditions.deleted or time for each in told)]))
        periods = replay.simulation.schedule().periods
        return (
            attrs.evolve(scene, statuses={**scene.statuses, **launching}),
            {id: tuple(self._without_launches(some)) for id, some in periods.items()},
        )

    def sooner(self, outcome: Outcome) -> tuple[Sooner, ...] | None:
        """Only if the policy, left to itself from the job's submission, starts it when the log does."""
        job, start = outcome.job, outcome.start
        if start is None or start - job.submit <= self.grace or job.running:
            return None
        source = as_it_stood(self.source, max(job.submit, self.source.begin))
        margin = self.grace + (start - job.submit) // 20
        simulation = source.simulation()
        simulation.run_until_started([job.id], start + margin)
        if (free := simulation.start_of(job.id)) is None or free < start - margin:
            return None
        return sooner(source, attrs.evolve(outcome, start=min(start, free)))

    def _without_launches(self, periods: Sequence[Period]) -> Iterator[Period]:
        """A job that is due for only a moment is being launched, or waits for another that is."""
        last: Period | None = None
        for period in periods:
            brief = (
                isinstance(period.reason, Unexplained | NextPoll) and period.end - period.start <= self.grace
            )
            if last and (brief or gist(last.reason) == gist(period.reason)):
                last = attrs.evolve(last, end=period.end)
                continue
            yield from [last] if last else ()
            last = attrs.evolve(period, reason=_LAUNCH) if brief else period
        yield from [last] if last else ()
