"""Where a replay begins and ends: at `--since` and `--until`, or at the moment of a snapshot."""

from moabsim.diagnostics import InputError
from moabsim.phrases import counted
from moabsim.times import DAY, format_instant
from moabsim.workload.dependencies import in_index_order
from moabsim.workload.gathered import Log
from moabsim.workload.model import FOREVER, Job, Workload, without_server


def replay(log: Log, since: int | None, until: int | None) -> Workload:
    """The jobs of the period. Those that were running or waiting as it began are there at its start."""
    if since is not None and until is not None and until <= since:
        raise InputError("--until must be later than --since")
    jobs = in_index_order(list(log.jobs.values()))
    if until is not None:
        jobs = [job for job in jobs if job.submit < until]
        if later := len(log.jobs) - len(jobs):
            log.tally.skip("submitted at or after --until", count=later)
    if since is None:
        return Workload(jobs, max((job.recorded_start or 0 for job in jobs if job.running), default=None))
    present, history, unknown = [], [], 0
    for job in jobs:
        if job.submit >= since:
            present.append(job)
            continue
        if (deleted := job.conditions.deleted) is not None and job.recorded_start is None:
            if deleted > since:
                present.append(job)
            else:
                log.tally.skip("deleted before --since, without having started")
            continue
        start = job.recorded_start
        unknown += start is None
        if (job.submit if start is None else start) + job.runtime <= since and not job.held:
            job.recorded_start, job.running = job.submit if start is None else start, False
            history.append(job)
        else:
            job.running = start is not None and start < since
            present.append(job)
    if unknown:
        log.tally.note(
            "starts-unknown",
            f"No start is recorded for {counted(unknown, 'job')} submitted before --since. Those that could "
            "have finished by then are taken to have run at once; the others are waiting at the start.",
        )
    return Workload(present, since, history=history)


def snapshot(log: Log, moment: int, since: int | None, until: int | None) -> Workload:
    """The queue as it stood. Logs that came with it only supply the usage that led up to it."""
    if until is not None and until <= moment:
        raise InputError(
            "--until is before the snapshot of the queue, "
            f"which is from {format_instant(moment, log.clock.zone)}",
            help="--since and --until pick a period of a log; leave out either them or the snapshot",
        )
    queue = in_index_order(list(log.queue.values()))
    for job in queue:
        so_far = moment - (job.recorded_start or 0) if job.running else 0
        job.runtime = max(job.runtime or job.walltime or FOREVER, so_far + 1)
    history: list[Job] = []
    # By number, since showq leaves out the server.
    numbers = {without_server(name) for name in log.queue}
    for job in log.jobs.values():
        start = job.recorded_start
        over = start is not None and start + job.runtime <= moment
        if without_server(job.id) in numbers and (job.unfinished or not over):
            log.tally.skip("the job is both in the log and in the snapshot")
        elif start is None or not over:
            log.tally.skip("not known to have finished before the snapshot")
        elif since is not None and start + job.runtime <= since:
            log.tally.skip("finished before --since")
        else:
            history.append(job)
    return Workload(queue, moment, snapshot=True, history=history)


def covered(workload: Workload, until: int | None) -> tuple[int, int] | None:
    """A log holds the jobs that ended on its days. Of the time before those, it has only a few long ones."""
    jobs = [job for job in workload.jobs if not job.running]
    ends = [job.recorded_start + job.runtime for job in jobs if job.recorded_start is not None]
    if workload.snapshot or not jobs:
        return None
    if 2 * len(ends) <= len(jobs):  # a table with no record covers the days on which its jobs could have run
        first, last = min(job.submit for job in jobs), max(job.submit for job in jobs)
        end = min(max(job.submit + job.runtime for job in jobs), until or FOREVER)
        return (workload.begin or first, end) if last - first > DAY else None
    begin, first_end, end = min(job.submit for job in jobs), min(ends), min(max(ends), until or FOREVER)
    if workload.begin is not None:
        begin = workload.begin
    elif 0 < 2 * sum(job.submit < first_end - DAY for job in jobs) < len(jobs):
        return first_end, end
    return (begin, end) if end - begin > DAY else None
