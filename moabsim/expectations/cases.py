"""A case folder, checked against its expected.csv."""

from collections.abc import Iterator
from pathlib import Path

import attrs

from moabsim.diagnostics import InputError, Span
from moabsim.expectations.verdicts import Instant, Mismatch, Verdict, cause_of_wait
from moabsim.sim.results import JobState
from moabsim.source.loading import load_source
from moabsim.source.model import Source
from moabsim.source.request import SourceRequest
from moabsim.workload import files, values
from moabsim.workload.table import Table, cell_text
from moabsim.workload.tally import BadRecord, RecordCount

EXPECTED = "expected.csv"

_COLUMNS = dict.fromkeys(("id", "start", "end", "state", "reason"), "")
_SLURM_SETTLES = 120  # seconds after the last submission, when a Slurm case's states are read
_SLURM_STATES = {
    JobState.WAITING: "PENDING",
    JobState.RUNNING: "RUNNING",
    JobState.FINISHED: "COMPLETED",
    JobState.REJECTED: "REJECTED",
}

_Rows = dict[str, tuple[Span, dict[str, str]]]


def check_case(request: SourceRequest) -> Verdict:
    source = load_source(attrs.evolve(request, strict=True))
    help = "the columns are id,start,end, or for Slurm id,state,reason"
    expected = files.InputFile(str(Path(request.path) / EXPECTED))
    table = Table(expected, _COLUMNS, RecordCount(strict=True), help=help, dates=("start", "end"))
    table.require("id", "start or state")
    rows = _rows(table, source)
    mismatches = [
        Mismatch(table.span, f"job {job.id}", "a row for it", "none")
        for job in source.workload.jobs
        if job.id not in rows
    ]
    if "start" in table:
        mismatches += _with_first_cause(source, dict(_times(source, table, rows)))
    if "state" in table:
        mismatches += _states(source, rows)
    label = f"dialect {source.policy.dialect.name}"
    return Verdict(label, source, len(source.workload.jobs), tuple(mismatches))


def _rows(table: Table, source: Source) -> _Rows:
    ids = {job.id for job in source.workload.jobs}
    rows: _Rows = {}
    for line, row in table.rows():
        cells = {column: cell_text(row[table.position(column)]) for column in _COLUMNS if column in table}
        span, job = Span(table.source.name, line), cells["id"]
        if job not in ids or job in rows:
            raise InputError(f"job {job!r} is {'listed twice' if job in ids else 'not in jobs.csv'}", span)
        rows[job] = span, cells
    return rows


def _times(source: Source, table: Table, rows: _Rows) -> Iterator[tuple[str, Mismatch]]:
    for outcome in source.simulation().run().outcomes:
        job = outcome.job.id
        span, cells = rows.get(job, (table.span, {}))
        for key in (key for key in ("start", "end") if key in cells):
            try:
                wanted = values.instant(key, table.date(cells[key]), source.zone) if cells[key] else None
            except BadRecord:
                raise InputError(f"{key} is not a time: {cells[key]!r}", span) from None
            if wanted != (actual := getattr(outcome, key)):
                yield job, Mismatch(span, f"{key} of {job}", Instant(wanted), Instant(actual))
                break


def _with_first_cause(source: Source, mismatches: dict[str, Mismatch]) -> list[Mismatch]:
    """In order of time. Only the first gets a cause, since the rest tend to follow from it."""

    def parting(mismatch: Mismatch) -> int:
        sides = (mismatch.expected, mismatch.actual)
        return min(side.time for side in sides if isinstance(side, Instant) and side.time is not None)

    if not mismatches:
        return []
    (job, first), *rest = sorted(mismatches.items(), key=lambda item: parting(item[1]))
    if first.subject.startswith("start"):
        first = attrs.evolve(first, job=job, reason=cause_of_wait(source, job, parting(first)))
    return [first, *(mismatch for _, mismatch in rest)]


def _states(source: Source, rows: _Rows) -> Iterator[Mismatch]:
    simulation = source.simulation(watch=())
    simulation.run_until(max(job.submit for job in source.workload.jobs) + _SLURM_SETTLES)
    for status in simulation.statuses():
        if (job := status.job.id) in rows:
            span, cells = rows[job]
            wanted, actual = cells["state"].upper(), _SLURM_STATES[status.state]
            if "reason" in cells:
                wanted += f" {cells['reason']}"
                actual += f" {status.reason.slurm if status.reason else ''}"
            if wanted != actual:
                yield Mismatch(span, f"state of {job}", wanted.strip(), actual.strip(), job, status.reason)
