"""Slurm's job history, from `sacct --parsable2`."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache

import attrs

from moabsim.workload import values
from moabsim.workload.files import InputFile
from moabsim.workload.gathered import NEVER_STARTED, Log, give_choices, set_deletion, set_run
from moabsim.workload.model import Job
from moabsim.workload.readers import slurm_resources, slurm_table
from moabsim.workload.readers.slurm_table import SlurmTable, amount, first
from moabsim.workload.tally import BadRecord

COMMAND = (
    "sacct -a -X -D --parsable2 -S 2024-01-01 -o JobID,User,Group,Account,Partition,QOS,Submit,Eligible,"
    "Start,End,Elapsed,Timelimit,NNodes,NCPUS,ReqCPUS,ReqMem,AllocTRES,ReqTRES,Constraints,NodeList,State"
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
_NOT_FAILED = ("COMPLET", "REQUEUED", "PREEMPTED", "RESIZING")

Row = Mapping[str, str]


def read_jobs(sources: Sequence[InputFile], log: Log) -> None:
    for source in sources:
        table = SlurmTable(source, log.tally, COMMAND)
        table.require(*_NEEDED, *(["User"] if table.missing(*_NEEDED) else []))
        if table.missing("User"):
            log.tally.note("no-users", "The sacct output has no User column, so no limit on users can act.")
        read_rows(table.named_rows(), source, log, table.number)


def read_xdmod(sources: Sequence[InputFile], log: Log) -> None:
    log.tally.note("no-header", "The sacct output has no header. It was read in XDMoD's order of columns.")
    for source in sources:
        read_rows(SlurmTable(source, log.tally, COMMAND, _XDMOD_ORDER).named_rows(), source, log)


def read_rows(
    rows: Iterable[tuple[int, Row]], source: InputFile, log: Log, plain: Callable[[str], str] = str
) -> None:
    """`plain` undoes what a spreadsheet does to a number."""
    previous = ""
    for line, row in rows:
        if ":" in row["start"]:
            log.clock.commands["sacct"] = None
        with log.tally.record(source, line):
            name = first(row, "jobid", "jobidraw")
            if not name:
                raise BadRecord("the job has no id")
            # A spreadsheet may write job 7 as 7.0, which is also its first step. Steps have no user.
            if first(row, "user") if "user" in row else name.partition(".")[0] != previous:
                name = previous = plain(name)
            state = row.get("state", "").upper()
            reason = _why_unused(name, state, row)
            if reason == NEVER_STARTED and (deleted := _deleted(name, state, row, log)):
                for task in slurm_table.task_ids(name):
                    log.jobs.add(attrs.evolve(deleted, id=task), source, line)
                continue
            if reason:
                tasks = len(slurm_table.task_ids(name)) if name.endswith("]") and "..." not in name else 1
                if state.startswith("PENDING") and first(row, "submit"):  # the dump is no older than this
                    log.jobs.end = max(log.jobs.end, values.instant("Submit", row["submit"], log.clock.zone))
                log.tally.skip(reason, source, line, tasks)
                continue
            unfinished = state.startswith(_UNFINISHED) or row.get("end") == "Unknown"
            submit, start, end = _run(row, log, unfinished)
            job = _job(name, submit, row, log)
            job.hosts = slurm_table.placement(first(row, "nodelist"), job.procs)
            job.failed = not unfinished and not state.startswith(_NOT_FAILED) and bool(state)
            set_run(job, start, end)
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


def _deleted(name: str, state: str, row: Row, log: Log) -> Job | None:
    """A job that was cancelled while it waited, if the row gives its size and it was free to start."""
    waited = first(row, "eligible" if "eligible" in row else "submit")
    if not (state.startswith("CANCELLED") and waited and first(row, "end") and _procs(row)):
        return None
    submit, end = log.clock.instants(("Submit", waited), ("End", row["end"]))
    if end <= submit:
        return None
    job = _job(name, submit, row, log)
    job.nodes = job.nodes if job.nodes > 1 else 0  # 1 is also what a job has that gave no number
    set_deletion(job, end)
    return job


def _job(name: str, submit: int, row: Row, log: Log) -> Job:
    procs, nodes = _procs(row), amount("NNodes", first(row, "nnodes", "allocnodes", "reqnodes"))
    minutes = first(row, "timelimitraw")
    limit = first(row, "timelimit") or (f"{minutes}m" if minutes.isdecimal() else minutes)
    tres = slurm_resources.read_tres(first(row, "alloctres", "reqtres"))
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
        mem=tres.mem or _memory(first(row, "reqmem"), procs, nodes),
        gres=tres.gres,
        reservation=first(row, "reservation"),
    )
    if tres.licences:
        job.needs = job.needs._replace(licences=tres.licences)
    give_choices(job)
    slurm_table.give_together(job)
    slurm_resources.give_features(job, first(row, "constraints"), log)
    return job


@lru_cache(maxsize=4096)
def _memory(text: str, procs: int, nodes: int) -> int:
    """Before Slurm 21.08, ReqMem ends in `c` for each processor or `n` for each node."""
    times = {"c": procs, "n": nodes or 1}.get(text[-1:], 1)
    return values.megabytes("ReqMem", text.rstrip("cn?")) * times
