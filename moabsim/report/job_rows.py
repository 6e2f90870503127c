"""A schedule as one row for each job, in CSV and JSON alike."""

from collections.abc import Iterator

from moabsim.sim.results import Outcome, Schedule
from moabsim.workload.values import counts_text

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


def job_rows_with_hosts(schedule: Schedule) -> Iterator[tuple[object, ...]]:
    """With a last cell that holds the job's processors by node, as jobs.csv spells them."""
    for row, outcome in zip(job_rows(schedule), schedule.outcomes, strict=True):
        yield *row, counts_text(tuple(hosts_of(schedule, outcome).items()))


def hosts_of(schedule: Schedule, outcome: Outcome) -> dict[str, int]:
    return dict(sorted(schedule.nodes_of(outcome).items()))
