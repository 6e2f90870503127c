"""All the waiting in a run, split by the engine's reasons."""

import math
from collections import Counter
from collections.abc import Callable, Mapping

import attrs

from moabsim.sim.reasons import Reason, Unrecorded
from moabsim.sim.results import Schedule
from moabsim.source.model import Source

JOBS_FOLLOWED = 400
"""Following a job costs a diagnosis at most polls of its wait, so a large run is sampled."""


@attrs.frozen
class Causes:
    """About the jobs that the simulation starts. The parts and `earlier` add up to their waits."""

    parts: tuple[tuple[Reason, float], ...]  # seconds of waiting
    earlier: int  # the waiting before the run begins, whose causes are unknown
    margin: float  # how far a sum of parts may be off, 19 times in 20; 0 if every job was followed


def causes_of(source: Source, schedule: Schedule, progress: Callable[[int], None] | None = None) -> Causes:
    """Runs `source` again, to follow the jobs that waited in `schedule`."""
    begin = source.begin
    started = [
        (each.job, each.start)
        for each in schedule.outcomes
        if each.start is not None and not each.job.running
    ]
    waits = {job.id: wait for job, start in started if (wait := start - max(job.submit, begin))}
    sampled = len(waits) > JOBS_FOLLOWED
    weights = _sample(waits) if sampled else dict.fromkeys(waits, 1.0)
    periods = source.simulation(watch=weights).run(progress).periods if weights else {}
    parts = tuple(
        (period.reason, weight * (period.end - period.start))
        for id, weight in weights.items()
        for period in periods[id]
        if not isinstance(period.reason, Unrecorded)
    )
    earlier = sum(max(0, begin - job.submit) for job, _ in started)
    return Causes(parts, earlier, sum(waits.values()) / math.sqrt(JOBS_FOLLOWED) if sampled else 0)


def _sample(waits: Mapping[str, int]) -> dict[str, float]:
    """Lay the waits end to end and pick at even steps, so that each second is as likely as any other.

    A job's weight is the waiting that its picks stand for, over its own.
    """
    step = sum(waits.values()) / JOBS_FOLLOWED
    picks: Counter[str] = Counter()
    reached, mark = 0, step / 2
    for id, wait in waits.items():
        reached += wait
        while mark < reached:
            picks[id] += 1
            mark += step
    return {id: count * step / waits[id] for id, count in picks.items()}
