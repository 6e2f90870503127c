"""Slurm's job history, from `sacct --parsable2`."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache

import attrs

from moabsim.workload import values
from moabsim.workload.files import Source
from moabsim.workload.gathered import NEVER_STARTED, Log, set_run
from moabsim.workload.model import Job
from moabsim.workload.readers import slurm_table
from moabsim.workload.readers.slurm_table import SlurmTable, amount, first
from moabsim.workload.tally import BadRecord

COMMAND = (
    "sacct -a -X --parsable2 -S 2024-01-01 -o JobID,User,Group,Account,Partition,QOS,Submit,Eligible,"
    "Start,End,Timelimit,NNodes,NCPUS,ReqMem,AllocTRES,NodeList,State"
)
_NEEDED = (
    "JobID or JobIDRaw",
    "Submit or Eligible",
    "Start",
    "End or Elapsed or ElapsedRaw",
    "NCPUS or AllocCPUS or ReqCPUS",
)
_XDMOD_ORDER = (
    "JobID|JobIDRaw|Cluster|Partition|QOS|Account|Group|GID|User|UID|Submit|Eligible|Start|End|Elapsed|"
    "ExitCode|State|NNodes|NCPUS|ReqCPUS|ReqMem|ReqTRES|AllocTRES|Timelimit|NodeList|JobName"
)
_UNFINISHED = ("RUNNING", "PENDING", "SUSPENDED")

Row = Mapping[str, str]


def read_jobs(sources: Sequence[Source], log: Log) -> None:
    for source in sources:
        table = SlurmTable(source, log.tally)
        if table.missing(*_NEEDED):
            table.require(*_NEEDED, "User", command=COMMAND)
        if table.missing("User"):
            log.tally.note("no-users", "The sacct output has no User column, so no limit on users can act.")
        _read(table, source, log)


def read_xdmod(sources: Sequence[Source], log: Log) -> None:
    log.tally.note("no-header", "The sacct output has no header. It was read in XDMoD's order of columns.")
    for source in sources:
        _read(SlurmTable(source, log.tally, _XDMOD_ORDER.split("|")), source, log)


def _read(table: SlurmTable, source: Source, log: Log) -> None:
    local_times = False
    for line, row in table.rows():
        local_times |= ":" in row["start"]
        with log.tally.record(source, line):
            name = first(row, "jobid", "jobidraw")
            if not name:
                raise BadRecord("the job has no id")
            names = slurm_table.task_ids(name)
            if reason := _why_unused(name, row):
                log.tally.skip(reason, source, line, len(names))
                continue
            job = _job(name, row, log)
            for task in names:
                with log.tally.record(source, line):
                    log.jobs.add(job if task == name else attrs.evolve(job, id=task), source)
    if local_times:
        log.note_local_times("sacct")


def _why_unused(name: str, row: Row) -> str | None:
    if re.search(r"\.\w+$", name):
        return "a step of a job"
    if row.get("state", "").startswith(_UNFINISHED) or row.get("end") == "Unknown":
        return "the job had not finished"
    if not first(row, "start") or row.get("nodelist") == "None assigned":
        return NEVER_STARTED
    if row.get("state", "").startswith("CANCELLED") and row["start"] == row.get("end"):
        return NEVER_STARTED
    return None if _procs(row) else "no processors"


def _procs(row: Row) -> int:
    return next(
        filter(None, (amount("NCPUS", first(row, key)) for key in ("ncpus", "alloccpus", "reqcpus"))), 0
    )


def _job(name: str, row: Row, log: Log) -> Job:
    procs, nodes = _procs(row), amount("NNodes", first(row, "nnodes", "allocnodes", "reqnodes"))
    minutes = first(row, "timelimitraw")
    limit = first(row, "timelimit") or (f"{minutes}m" if minutes.isdecimal() else minutes)
    constraints = first(row, "constraints")
    job = Job(
        name,
        values.instant("Submit", first(row, "eligible", "submit"), log.zone),
        procs,
        slurm_table.time_limit(limit),
        runtime=0,
        user=first(row, "user"),
        group=first(row, "group"),
        account=first(row, "account"),
        qos=first(row, "qos"),
        job_class=first(row, "partition"),
        nodes=nodes,
        mem=_memory(first(row, "reqmem"), procs, nodes),
        gres=values.counts(
            "gres", " ".join(re.findall(r"gres/(\w+=\d+)\b", first(row, "alloctres", "reqtres")))
        ),
        reservation=first(row, "reservation"),
        hosts=slurm_table.placement(first(row, "nodelist"), procs),
    )
    if re.fullmatch(r"[\w.&,-]*", constraints):
        job.features = values.names(constraints.replace("&", ","))
    else:
        log.unread["a choice of features"] += 1
    start = values.instant("Start", row["start"], log.zone)
    if "end" in row:
        set_run(job, start, values.instant("End", row["end"], log.zone))
    else:
        set_run(job, start, start + values.duration("Elapsed", first(row, "elapsedraw", "elapsed")))
    return job


@lru_cache(maxsize=4096)
def _memory(text: str, procs: int, nodes: int) -> int:
    """Before Slurm 21.08, ReqMem ends in `c` for each processor or `n` for each node."""
    times = {"c": procs, "n": nodes or 1}.get(text[-1:], 1)
    return values.megabytes("ReqMem", text.rstrip("cn?")) * times
