"""All the waiting in a run, split by the engine's reasons."""

from collections import Counter
from collections.abc import Callable, Mapping

import attrs

from moabsim.metrics import wait_of
from moabsim.scenario.source import Source
from moabsim.sim.reasons import Reason
from moabsim.sim.results import Schedule

JOBS_FOLLOWED = 400
"""Following a job costs a diagnosis at most polls of its wait, so a large run is sampled."""


@attrs.frozen
class Causes:
    """About the jobs that the simulation starts. The parts add up to the sum of their waits."""

    parts: tuple[tuple[Reason, float], ...]  # seconds of waiting
    waited: int  # jobs
    followed: int  # those of them that the parts rest on


def causes_of(source: Source, schedule: Schedule, progress: Callable[[int], None] | None = None) -> Causes:
    """Runs `source` again, to follow the jobs that waited in `schedule`."""
    waits = {
        each.job.id: wait for each in schedule.outcomes if (wait := wait_of(each)) and not each.job.running
    }
    weights = dict.fromkeys(waits, 1.0) if len(waits) <= JOBS_FOLLOWED else _sample(waits)
    periods = source.simulation(watch=weights).run(progress).periods if weights else {}
    parts = tuple(
        (period.reason, weight * (period.end - period.start))
        for id, weight in weights.items()
        for period in periods[id]
    )
    return Causes(parts, len(waits), len(weights))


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
