"""A workload as the rows of jobs.csv."""

from collections.abc import Iterator, Sequence
from itertools import chain

from moabsim.workload import values
from moabsim.workload.features import features_text
from moabsim.workload.model import FOREVER, NO_CONDITIONS, NO_NEEDS, Job, Workload
from moabsim.workload.readers import job_columns
from moabsim.workload.readers.job_table import USUAL_COLUMNS


def as_table(workload: Workload) -> tuple[tuple[str, ...], Iterator[tuple[object, ...]]]:
    """The header, with the rare columns that any job fills, and the rows. History has no `as_of`."""
    past, as_of = (workload.history, workload.begin) if workload.snapshot else ((), None)
    rare = {
        id(job): job_columns.cells_of(job)
        for job in chain(past, workload.jobs)
        if job.needs is not NO_NEEDS
        or job.conditions is not NO_CONDITIONS
        or job.recorded_plan is not None
        or job.uncounted
    }
    filled = set[str]().union(*rare.values())
    columns = [name for name in job_columns.COLUMNS if name in filled]

    def rows(jobs: Sequence[Job], moment: int | None) -> Iterator[tuple[object, ...]]:
        for job in jobs:
            row = _row(job, moment, workload.timezone)
            yield (*row, *map(rare.get(id(job), {}).get, columns)) if columns else row

    return (*USUAL_COLUMNS, *columns), chain(rows(past, None), rows(workload.jobs, as_of))


def _state(job: Job) -> str | None:
    if job.running:
        return "running"
    if job.held:
        return "held"
    if job.unfinished:
        return "unfinished"
    if job.conditions.deferred:
        return "deferred"
    return "failed" if job.failed else None


def _row(job: Job, as_of: int | None, timezone: str | None) -> tuple[object, ...]:
    return (
        job.id,
        job.submit,
        None if job.unsized else job.procs,
        job.ppn or None,
        "forever" if job.walltime == FOREVER else job.walltime or None,
        "forever" if job.runtime == FOREVER else job.runtime,
        job.user,
        job.group,
        job.account,
        ",".join(job.needs.qoses) or job.qos,
        ",".join(job.needs.classes) or job.job_class,
        features_text(job),
        job.nodes or None,
        job.mem or None,
        values.counts_text(job.gres),
        job.reservation,
        job.recorded_start,
        job.recorded_priority,
        values.counts_text(job.hosts),
        _state(job),
        as_of,
        job.recorded_reason,
        ",".join(job.needs.partitions) or job.partition,
        timezone,
    )
