"""One job, typed with the column names of jobs.csv."""

import re

from moabsim.diagnostics import InputError
from moabsim.times import parse_duration
from moabsim.workload.clock import LogClock
from moabsim.workload.dependencies import link
from moabsim.workload.gathered import Log
from moabsim.workload.model import Job, Workload
from moabsim.workload.readers import job_table
from moabsim.workload.tally import RecordCount
from moabsim.workload.typed import as_file, citing, typed_cells

_OF_THE_PAST = ("id", "recorded_start", "recorded_priority", "recorded_reason", "recorded_plan", "as_of")
_MOAB_COLUMNS = job_table.COLUMNS | {"class": "queue", "node_partition": "partition"}


def typed_job(
    text: str,
    *,
    submit: int,
    timezone: str | None = None,
    id: str = "try",
    workload: Workload | None = None,
    slurm: bool = False,
) -> Job:
    """A job not yet submitted, from text such as `user=bob procs=8 walltime=48h`.

    `hosts` are those that it asks for, and a time such as `earliest=+2h` counts from `submit`. `workload`
    has the jobs that it may depend on. `partition` is a class only for Slurm.
    """
    with citing(text):
        cells = typed_cells(text, job_table.COLUMNS if slurm else _MOAB_COLUMNS)
        if past := [name for name in _OF_THE_PAST if name in cells]:
            raise InputError(f"{past[0]} cannot be given for a job that is not yet submitted")
        if "hosts" in cells:
            cells["only_hosts"] = cells.pop("hosts")
        for name in ("submit", "earliest", "deleted"):
            if relative := re.fullmatch(r"\+(.+)", cells.get(name, "")):
                cells[name] = str(submit + parse_duration(relative[1]))
        runtime = "" if cells.get("walltime") else "forever"  # so that the class's default walltime ends it
        log = Log(RecordCount(strict=True), LogClock(timezone))
        job_table.read_jobs([as_file({"id": id, "submit": str(submit), "runtime": runtime} | cells)], log)
        job = log.jobs[id]
        link([job], log, [*workload.history, *workload.jobs] if workload else ())
        if workload and any(each.code == "dependencies-missing" for each in log.tally.notices):
            raise InputError("a job that it depends on is neither in the queue nor in the log")
    return job
