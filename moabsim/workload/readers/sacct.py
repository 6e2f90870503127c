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
    "sacct -a -X -D --parsable2 -S 2024-01-01 -o JobID,User,Group,Account,Partition,QOS,Submit,Eligible,"
    "Start,End,Elapsed,Timelimit,NNodes,NCPUS,ReqMem,AllocTRES,NodeList,State"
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
_UNFINISHED = ("RUNNING", "SUSPENDED")

Row = Mapping[str, str]


def read_jobs(sources: Sequence[Source], log: Log) -> None:
    for source in sources:
        table = SlurmTable(source, log.tally, COMMAND)
        table.require(*_NEEDED, *(["User"] if table.missing(*_NEEDED) else []))
        if table.missing("User"):
            log.tally.note("no-users", "The sacct output has no User column, so no limit on users can act.")
        _read(table, source, log)


def read_xdmod(sources: Sequence[Source], log: Log) -> None:
    log.tally.note("no-header", "The sacct output has no header. It was read in XDMoD's order of columns.")
    for source in sources:
        _read(SlurmTable(source, log.tally, COMMAND, _XDMOD_ORDER), source, log)


def _read(table: SlurmTable, source: Source, log: Log) -> None:
    previous = ""
    for line, row in table.named_rows():
        if ":" in row["start"]:
            log.clock.commands["sacct"] = None
        with log.tally.record(source, line):
            name = first(row, "jobid", "jobidraw")
            if not name:
                raise BadRecord("the job has no id")
            # A spreadsheet may write job 7 as 7.0, which is also its first step. Steps have no user.
            if first(row, "user") if "user" in row else name.partition(".")[0] != previous:
                name = previous = table.number(name)
            state = row.get("state", "").upper()
            if reason := _why_unused(name, state, row):
                tasks = len(slurm_table.task_ids(name)) if name.endswith("]") and "..." not in name else 1
                if state.startswith("PENDING") and first(row, "submit"):  # the dump is no older than this
                    log.jobs.end = max(log.jobs.end, values.instant("Submit", row["submit"], log.clock.zone))
                log.tally.skip(reason, source, line, tasks)
                continue
            unfinished = state.startswith(_UNFINISHED) or row.get("end") == "Unknown"
            job = _job(name, row, log, unfinished)
            add = log.jobs.add_unfinished if unfinished and state != "SUSPENDED" else log.jobs.add
            for task in slurm_table.task_ids(name):
                add(job if task == name else attrs.evolve(job, id=task), source, line)


def _why_unused(name: str, state: str, row: Row) -> str | None:
    if re.search(r"\.\w+$", name):
        return "a step of a job"
    if state.startswith("PENDING"):
        return "the job was still waiting"
    if not first(row, "start") or row.get("nodelist") == "None assigned":
        return NEVER_STARTED
    if state.startswith("CANCELLED") and row["start"] == row.get("end"):
        return NEVER_STARTED
    if state == "SUSPENDED" and _elapsed(row) is None:
        return "the job is suspended, and no Elapsed tells how long it ran"
    return None if _procs(row) else "no processors"


def _elapsed(row: Row) -> int | None:
    """The time that the job ran. With fewer than three parts, a spreadsheet may have cut its seconds off."""
    raw, clock = first(row, "elapsedraw"), first(row, "elapsed")
    text = raw or (clock if clock.count(":") > 1 or "end" not in row else "")
    return values.duration("Elapsed", text) if text else None


def _run(row: Row, log: Log, unfinished: bool) -> tuple[int, int, int]:
    """The submission, the start, and the end that the job would have had if never suspended."""
    times = [("Submit", first(row, "eligible", "submit")), ("Start", row["start"])]
    elapsed = _elapsed(row)
    if unfinished or "end" not in row:
        submit, start = log.clock.instants(*times)
        return submit, start, start + (elapsed or 0)
    suspended = values.duration("Suspended", first(row, "suspended"))
    length = None if elapsed is None else elapsed + suspended
    submit, start, end = log.clock.instants(*times, ("End", row["end"]), length=length)
    log.jobs.end = max(log.jobs.end, end)
    return submit, start, start + elapsed if elapsed else end - min(suspended, max(end - start, 0))


def _procs(row: Row) -> int:
    return next(
        filter(None, (amount("NCPUS", first(row, key)) for key in ("ncpus", "alloccpus", "reqcpus"))), 0
    )


def _job(name: str, row: Row, log: Log, unfinished: bool) -> Job:
    submit, start, end = _run(row, log, unfinished)
    procs, nodes = _procs(row), amount("NNodes", first(row, "nnodes", "allocnodes", "reqnodes"))
    minutes = first(row, "timelimitraw")
    limit = first(row, "timelimit") or (f"{minutes}m" if minutes.isdecimal() else minutes)
    constraints = first(row, "constraints")
    job = Job(
        name,
        submit,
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
    set_run(job, start, end)
    return job


@lru_cache(maxsize=4096)
def _memory(text: str, procs: int, nodes: int) -> int:
    """Before Slurm 21.08, ReqMem ends in `c` for each processor or `n` for each node."""
    times = {"c": procs, "n": nodes or 1}.get(text[-1:], 1)
    return values.megabytes("ReqMem", text.rstrip("cn?")) * times
