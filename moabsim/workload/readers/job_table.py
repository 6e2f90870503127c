"""Reading jobs.csv."""

import re
import sys
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from operator import itemgetter

from moabsim.diagnostics import InputError, Loss, Notice
from moabsim.phrases import counted, listed
from moabsim.times.dates import DATE_HELP
from moabsim.workload import limits, values
from moabsim.workload.dependencies import without_befores
from moabsim.workload.features import read_features
from moabsim.workload.files import InputFile
from moabsim.workload.gathered import Log, give_choices
from moabsim.workload.headings import find_header
from moabsim.workload.model import NO_NEEDS, Counts, Job
from moabsim.workload.readers import job_columns
from moabsim.workload.states import job_state
from moabsim.workload.table import Table, cell_text
from moabsim.workload.tally import BadRecord
from moabsim.workload.values import Memo

USUAL_COLUMNS = {
    "id": "job job_id job_number",
    "submit": "submit_time submitted submission_time | submit_date submitted_at",
    "procs": "processors cores cpus ncpus nprocs | proc cpu core ncores np slots",
    "ppn": "| procs_per_node cores_per_node cpus_per_node",
    "walltime": "time_limit wclimit requested_time | requested_walltime walltime_requested",
    "runtime": "elapsed duration | walltime_used used_walltime elapsed_time",
    "user": "user_name | owner",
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
    "timezone": "",
}
COLUMNS = USUAL_COLUMNS | job_columns.COLUMNS
_PLAIN = tuple(USUAL_COLUMNS)[:13]
_FURTHER = tuple(USUAL_COLUMNS)[13:]
_ONLY_OF_JOBS = {"id", "submit", "walltime", "runtime", "user"}
_DATES = ("submit", "recorded_start", "as_of", *job_columns.DATES)
_HELP = f"a job table has {','.join(_PLAIN[:12])}; 'moabsim convert jobs LOG' writes one"
_DAY_NUMBERS = range(40_179, 49_310)  # 2010 to 2034, as a spreadsheet counts


def is_table(head: str) -> bool:
    header = find_header(head.split("\n"), COLUMNS)
    return header is not None and not _ONLY_OF_JOBS.isdisjoint(header.columns)


def read_jobs(sources: Sequence[InputFile], log: Log) -> None:
    for source in sources:
        source.refuse_more_lines_than(limits.MAX_JOBS, "jobs")
        table = Table(source, COLUMNS, log.tally, help=_HELP, dates=_DATES)
        table.require("submit", "runtime or walltime")
        table.note_unknown_columns()
        log.tally.notices += _doubts(table)
        _read_rows(table, log)


def _doubts(table: Table) -> Iterator[Notice]:
    """What would make every row wrong, though each can be read."""
    if table.missing("procs or parts") and table.missing("nodes", "ppn"):
        numeric = [
            repr(heading)
            for at, heading in table.header.unknown.items()
            if any(re.search(r"^\d+\b(?![-/:]\d)|=\d", cell) for cell in islice(table.cells(at), 100))
        ]
        if numeric:
            message = f"no column gives the jobs' processors, and these are not understood: {listed(numeric)}"
            yield Notice("size-unknown", message, table.span, Loss.STOPS, "name the column of sizes procs")
    submits = table.position("submit")
    if all(
        len(cell) == 5 and cell.isdecimal() and int(cell) in _DAY_NUMBERS for cell in table.cells(submits)
    ):
        first = min(map(int, table.cells(submits)), default=0)
        if first % 100:  # a round number is a time of day, such as 43200
            message = f"submit times such as {first} may be seconds, or a spreadsheet's day numbers"
            yield Notice("day-numbers", message, table.span, Loss.STOPS, DATE_HELP)


def _read_rows(table: Table, log: Log) -> None:
    def numbers(field: str, read: Callable[[str, str], int]) -> Memo[str, int]:
        return Memo(lambda cell: read(field, table.amount(field, cell)))

    sizes, widths = numbers("procs", values.count), numbers("ppn", values.count)
    node_counts = numbers("nodes", lambda field, text: 0 if _is_spec(text) else values.count(field, text))
    walltimes, runtimes = numbers("walltime", values.duration), numbers("runtime", values.duration)
    names = Memo[str, str](lambda cell: sys.intern(cell_text(cell)))
    feature_lists = Memo[str, tuple[str, ...]](lambda cell: read_features(cell_text(cell)).needed)
    # Whether these cells say more than the plain fields of a job can hold.
    involved = Memo[tuple[str, ...], bool](
        lambda cells: any(re.search("[,|!=+]", cell) for cell in cells) or _is_spec(cells[-1])
    )
    plain = itemgetter(*map(table.position, _PLAIN))
    further = (
        _Further(table, log) if any(column in table for column in (*_FURTHER, *job_columns.COLUMNS)) else None
    )
    source, unsized, untimed = table.source, 0, 0
    digits = 0 if table.has_compact_dates else 11  # a time with fewer is plain seconds
    for number, row in table.rows():
        name, when, size, ppn, limit, length, user, group, account, qos, queue, features, nodes = plain(row)
        try:
            job = Job(
                name if name.isalnum() else cell_text(name) or str(len(log.jobs) + 1),
                int(when)
                if len(when) < digits and when.isdecimal()
                else _instant(table, log, "submit", when),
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
            if involved[qos, queue, features, nodes]:
                _give_choices(job, cell_text(features), cell_text(nodes))
            if further:
                further.give(job, row)
            if not job.procs:
                if size.strip():
                    raise BadRecord("procs is 0")
                job.procs = values.count("procs", str((job.nodes or 1) * (job.ppn or 1)))
                job.unsized = not (job.nodes or job.ppn)
                unsized += not (job.nodes and job.ppn)
            if further:
                further.add(job, row, number)
            else:
                log.jobs.add(job, source, number)
        except BadRecord as bad:
            log.tally.fault(bad, source, number)
    if unsized:
        message = f"No procs given for {counted(unsized, 'job')}: a missing nodes or ppn counts as 1."
        log.tally.note("no-procs", message, table.span)
    if untimed:
        message = f"No runtime given for {counted(untimed, 'job')}: each runs for its whole walltime."
        log.tally.note("no-runtime", message, table.span)


def _is_spec(nodes: str) -> bool:
    return bool(re.search(r":|(?<!\d[eE])\+|=", nodes))


def _give_choices(job: Job, features: str, nodes: str) -> None:
    read_features(features).give_to(job)
    give_choices(job)
    if _is_spec(nodes):
        job_columns.give_nodes(job, nodes)


def _instant(table: Table, log: Log, field: str, cell: str) -> int:
    return log.clock.instants((field, table.date(cell)))[0]


class _Further:
    """The columns that most tables lack."""

    def __init__(self, table: Table, log: Log) -> None:
        self._table, self._log, self._zone = table, log, ""
        self._cells = itemgetter(*map(table.position, _FURTHER))
        self._sizes = Memo[str, int](lambda cell: values.megabytes("mem", table.amount("mem", cell)))
        self._gres = Memo[str, Counts](
            lambda cell: values.with_untyped(values.counts("gres", cell_text(cell)))
        )
        self._hosts = Memo[str, Counts](lambda cell: values.counts("hosts", cell_text(cell)))
        self._rare = [(name, table.position(name)) for name in job_columns.COLUMNS if name in table]
        self._as_of = table.position("as_of")

    def give(self, job: Job, row: list[str]) -> None:
        mem, gres, reservation, start, priority, hosts, state, _, reason, partition, zone = self._cells(row)
        if zone != self._zone:
            self._claim(zone)
        job.mem, job.gres, job.hosts = (
            self._sizes[mem] or job.mem,
            self._gres[gres] or job.gres,
            self._hosts[hosts],
        )
        if reservation:
            job.reservation = cell_text(reservation)
        if partition:
            job.partition = cell_text(partition)
            give_choices(job)
        if reason:
            job.recorded_reason = cell_text(reason)
        if len(start) < 11 and start.isdecimal() and not self._table.has_compact_dates:
            job.recorded_start = int(start)
        elif start.strip():
            submit = self._table.date(row[self._table.position("submit")])
            both = ("submit", submit), ("recorded_start", self._table.date(start))
            job.submit, job.recorded_start = self._log.clock.instants(*both)
        if priority:
            job.recorded_priority = values.signed("recorded_priority", self._table.number(priority))
        if state and (state := job_state(state)):
            job.running, job.held, job.unfinished = state == "running", state == "held", state == "unfinished"
            job.failed = state == "failed"
            if state == "deferred":
                job.conditions = job.conditions._replace(deferred=True)
            if job.running and job.recorded_start is None:
                raise BadRecord("the job is running but has no recorded_start")
        if self._rare and (
            cells := {name: text for name, at in self._rare if row[at] and (text := cell_text(row[at]))}
        ):
            cells |= {name: self._table.number(cells[name]) for name in job_columns.NUMBERS if name in cells}
            times = {
                name: _instant(self._table, self._log, name, cells[name])
                for name in job_columns.DATES
                if name in cells
            }
            if rest := without_befores(job, cells.pop("depend", ""), self._log):
                cells["depend"] = rest
            job_columns.give_cells(job, cells, times)

    def add(self, job: Job, row: list[str], line: int) -> None:
        if job.needs is not NO_NEEDS:
            job_columns.add_up(job)
        if (as_of := row[self._as_of]).strip():
            self._log.saw(_instant(self._table, self._log, "as_of", as_of))
            self._log.queue.add(job, self._table.source)
        else:
            self._log.jobs.add(job, self._table.source, line)

    def _claim(self, zone: str) -> None:
        try:
            if zone.strip():
                self._log.clock.claim(cell_text(zone))
        except InputError as error:
            raise BadRecord("the time zone is unknown", zone, error.help) from None
        self._zone = zone
