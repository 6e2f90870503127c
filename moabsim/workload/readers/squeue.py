"""Slurm's live queue, from `squeue` with `|` between its fields."""

from collections.abc import Mapping, Sequence

import attrs

from moabsim.workload.files import Source
from moabsim.workload.gathered import OVER, Log
from moabsim.workload.model import Job
from moabsim.workload.readers import slurm_table
from moabsim.workload.readers.slurm_table import SlurmTable, amount, first
from moabsim.workload.tally import BadRecord

COMMAND = "SLURM_BITSTR_LEN=0 squeue -a -o '%i|%P|%q|%u|%a|%T|%r|%D|%C|%l|%V|%S|%M|%Q|%N'"
_NEEDED = ("JOBID", "PARTITION", "USER", "STATE or ST", "CPUS", "TIME_LIMIT", "SUBMIT_TIME", "START_TIME")
_RUNNING = {"RUNNING", "R", "CONFIGURING", "CF"}
_PENDING = {"PENDING", "PD", "REQUEUED", "RQ"}
_PAUSED = {"SUSPENDED", "S", "REQUEUE_HOLD", "RH", "SPECIAL_EXIT", "SE"}
_OVER = {"COMPLETING", "CG", "COMPLETED", "CD", "CANCELLED", "CA", "FAILED", "F", "TIMEOUT", "TO"}
_OVER |= {"NODE_FAIL", "NF", "PREEMPTED", "PR", "OUT_OF_MEMORY", "OOM", "DEADLINE", "DL", "BOOT_FAIL", "BF"}
_HOLDS = ("jobheld", "job requeued in held", "launch failed requeued held", "dependency", "begintime")


def read_jobs(sources: Sequence[Source], log: Log) -> None:
    log.clock.commands["squeue"] = None
    for source in sources:
        table = SlurmTable(source, log.tally, COMMAND)
        table.require(*_NEEDED)
        for line, row in table.named_rows():
            with log.tally.record(source, line):
                state, names = (
                    first(row, "state", "st").upper(),
                    slurm_table.task_ids(row["jobid"].removesuffix(".0")),
                )
                if state in _OVER:
                    log.tally.skip(OVER, source, line, len(names))
                    continue
                if state not in _RUNNING | _PENDING | _PAUSED:
                    raise BadRecord("the state is unknown", state)
                job = _job(row, state, log)
                for name in names:
                    with log.tally.record(source, line):
                        log.queue.add(attrs.evolve(job, id=name), source)


def _job(row: Mapping[str, str], state: str, log: Log) -> Job:
    started = [("START_TIME", row["starttime"])] if state in _RUNNING else []
    times = log.clock.instants(("SUBMIT_TIME", row["submittime"]), *started)
    job = Job(
        row["jobid"],
        times[0],
        amount("CPUS", row["cpus"]),
        slurm_table.time_limit(row["timelimit"]),
        runtime=0,
        user=first(row, "user"),
        group=first(row, "group"),
        account=first(row, "account"),
        qos=first(row, "qos"),
        job_class=first(row, "partition"),
        nodes=amount("NODES", first(row, "nodes").partition("-")[0]),
        running=state in _RUNNING,
    )
    if not (job.id and job.procs):
        raise BadRecord("the job has no id or no processors")
    if job.running:
        job.recorded_start = times[1]
        job.hosts = slurm_table.placement(first(row, "nodelist", "nodelistreason"), job.procs)
        log.saw(job.recorded_start + slurm_table.time_limit(first(row, "time")))
    else:
        job.recorded_reason = first(row, "reason", "nodelistreason").removeprefix("(").removesuffix(")")
        job.held = state in _PAUSED or job.recorded_reason.lower().replace("_", " ").startswith(_HOLDS)
    log.saw(job.submit)
    return job
