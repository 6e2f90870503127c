"""A schedule as one row for each job, in CSV and JSON alike."""

from collections.abc import Iterator

from moabsim.sim.results import Schedule

COLUMNS = (
    *("id", "submit", "start", "end", "wait", "procs"),
    *("user", "group", "account", "qos", "class", "reason"),
)


def job_rows(schedule: Schedule) -> Iterator[tuple[object, ...]]:
    """`reason` is the code of why a job never starts."""
    for outcome in schedule.outcomes:
        job, start = outcome.job, outcome.start
        yield (
            job.id,
            job.submit,
            start,
            outcome.end,
            None if start is None else start - job.submit,
            job.procs,
            *outcome.credentials,
            outcome.reason.code if start is None and outcome.reason else None,
        )
