"""jobs.csv, in both directions."""

import re
import sys
from collections.abc import Callable, Iterator, Sequence
from datetime import tzinfo
from operator import itemgetter

from moabsim.phrases import counted
from moabsim.times import AmbiguousError
from moabsim.workload import limits, values
from moabsim.workload.files import Source
from moabsim.workload.gathered import Log
from moabsim.workload.model import FOREVER, Counts, Job, Workload
from moabsim.workload.table import Table, cell_text, find_header
from moabsim.workload.tally import BadRecord
from moabsim.workload.values import Memo

COLUMNS = {
    "id": "job job_id job_number",
    "submit": "submit_time submitted submission_time",
    "procs": "processors cores cpus ncpus nprocs",
    "ppn": "",
    "walltime": "time_limit wclimit requested_time",
    "runtime": "elapsed duration",
    "user": "user_name",
    "group": "",
    "account": "",
    "qos": "",
    "class": "queue partition",
    "features": "feature",
    "nodes": "nnodes node_count",
    "mem": "memory mem_mb",
    "gres": "",
    "reservation": "",
    "recorded_start": "start start_time",
    "recorded_priority": "",
    "hosts": "",
    "state": "",
    "as_of": "",
    "recorded_reason": "",
    "node_partition": "",
}
_PLAIN = tuple(COLUMNS)[:13]
_FURTHER = tuple(COLUMNS)[13:]
_ONLY_OF_JOBS = {"id", "submit", "walltime", "runtime", "user"}


def is_table(head: str) -> bool:
    header = find_header(iter(head.split("\n")), COLUMNS)
    return header is not None and not _ONLY_OF_JOBS.isdisjoint(header.columns)


def read_jobs(sources: Sequence[Source], log: Log) -> None:
    for source in sources:
        source.refuse_more_lines_than(limits.MAX_JOBS, "jobs")
        table = Table(source, COLUMNS, log.tally)
        table.require(
            ("submit",),
            ("runtime", "walltime"),
            help=f"a job table has {','.join(_PLAIN[:12])}; 'moabsim convert jobs LOG' writes one",
        )
        _read_rows(table, log)


def _read_rows(table: Table, log: Log) -> None:
    def numbers(field: str, read: Callable[[str, str], int]) -> Memo[str, int]:
        return Memo(lambda cell: read(field, table.number(cell)))

    sizes, widths, node_counts = (numbers(field, values.count) for field in ("procs", "ppn", "nodes"))
    walltimes, runtimes = numbers("walltime", values.duration), numbers("runtime", values.duration)
    names = Memo[str, str](lambda cell: sys.intern(cell_text(cell)))
    feature_lists = Memo[str, tuple[str, ...]](lambda cell: values.names(cell_text(cell)))
    plain = itemgetter(*map(table.position, _PLAIN))
    further = _Further(table, log) if any(column in table for column in _FURTHER) else None
    source, zone, unsized, untimed = table.source, log.zone, 0, 0
    for number, row in table.rows():
        name, when, size, ppn, limit, length, user, group, account, qos, queue, features, nodes = plain(row)
        try:
            job = Job(
                name if name.isalnum() else cell_text(name) or str(len(log.jobs) + 1),
                int(when) if len(when) < 11 and when.isdecimal() else _instant(table, "submit", when, zone),
                sizes[size],
                walltimes[limit],
                runtimes[length],
                names[user],
                names[group],
                names[account],
                names[qos],
                names[queue],
                widths[ppn],
                node_counts[nodes],
                0,
                feature_lists[features],
            )
            if not job.runtime and not length.strip():
                if not job.walltime:
                    raise BadRecord("the job has neither runtime nor walltime")
                job.runtime = job.walltime
                untimed += 1
            if not job.procs:
                if size.strip():
                    raise BadRecord("procs is 0")
                job.procs = values.count("procs", str((job.nodes or 1) * (job.ppn or 1)))
                unsized += not (job.nodes and job.ppn)
            if further:
                further.add(job, row)
            else:
                log.jobs.add(job, source)
        except (BadRecord, AmbiguousError) as error:
            table.refuse(error, number)
    if unsized:
        message = f"No procs given for {counted(unsized, 'job')}: a missing nodes or ppn counts as 1."
        log.tally.note("no-procs", message, table.span)
    if untimed:
        message = f"No runtime given for {counted(untimed, 'job')}: each runs for its whole walltime."
        log.tally.note("no-runtime", message, table.span)


def _instant(table: Table, field: str, cell: str, zone: tzinfo) -> int:
    text = table.number(cell)
    if fraction := re.fullmatch(r"(\d+)[.,]\d+", text):
        if len(fraction[1]) < 9:
            raise BadRecord(f"{field} has decimals, like a spreadsheet's day number", text)
        text = fraction[1]
    return values.instant(field, text, zone)


class _Further:
    """The columns that most tables lack."""

    def __init__(self, table: Table, log: Log) -> None:
        self._table, self._log, self._zone = table, log, log.zone
        self._cells = itemgetter(*map(table.position, _FURTHER))
        self._sizes = Memo[str, int](lambda cell: values.megabytes("mem", table.number(cell)))
        self._gres = Memo[str, Counts](lambda cell: values.counts("gres", cell_text(cell)))
        self._hosts = Memo[str, Counts](lambda cell: values.counts("hosts", cell_text(cell)))

    def add(self, job: Job, row: list[str]) -> None:
        mem, gres, reservation, start, priority, hosts, state, as_of, reason, partition = self._cells(row)
        job.mem, job.gres, job.hosts = self._sizes[mem], self._gres[gres], self._hosts[hosts]
        if reservation:
            job.reservation = cell_text(reservation)
        if partition:
            job.partition = cell_text(partition)
        if reason:
            job.recorded_reason = cell_text(reason)
        if len(start) < 11 and start.isdecimal():
            job.recorded_start = int(start)
        elif start.strip():
            job.recorded_start = _instant(self._table, "recorded_start", start, self._zone)
        if priority:
            job.recorded_priority = values.signed("recorded_priority", self._table.number(priority))
        if state := state.strip().lower():
            job.running, job.held = state == "running", state == "held"
            if job.running and job.recorded_start is None:
                raise BadRecord("the job is running but has no recorded_start")
        if as_of.strip():
            self._log.saw(_instant(self._table, "as_of", as_of, self._zone))
            self._log.queue.add(job, self._table.source)
        else:
            self._log.jobs.add(job, self._table.source)


def job_rows(workload: Workload) -> Iterator[tuple[object, ...]]:
    """The rows under `COLUMNS`. A snapshot's history comes too, as rows with no `as_of`."""
    if workload.snapshot:
        yield from (_row(job, None) for job in workload.history)
    as_of = workload.begin if workload.snapshot else None
    yield from (_row(job, as_of) for job in workload.jobs)


def _row(job: Job, as_of: int | None) -> tuple[object, ...]:
    return (
        job.id,
        job.submit,
        job.procs,
        job.ppn or None,
        "forever" if job.walltime == FOREVER else job.walltime or None,
        "forever" if job.runtime == FOREVER else job.runtime,
        job.user,
        job.group,
        job.account,
        job.qos,
        job.job_class,
        ":".join(job.features),
        job.nodes or None,
        job.mem or None,
        values.counts_text(job.gres),
        job.reservation,
        job.recorded_start,
        job.recorded_priority,
        values.counts_text(job.hosts),
        "running" if job.running else "held" if job.held else None,
        as_of,
        job.recorded_reason,
        job.partition,
    )
