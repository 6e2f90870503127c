"""The Standard Workload Format of the Parallel Workloads Archive."""

import re
import sys
from collections.abc import Sequence
from contextlib import suppress

from moabsim.diagnostics import InputError
from moabsim.times import LAST_INSTANT, zone_named
from moabsim.workload import limits, values
from moabsim.workload.files import Source
from moabsim.workload.gathered import Log
from moabsim.workload.model import Cluster, Job, Node
from moabsim.workload.tally import CUT_OFF, BadRecord
from moabsim.workload.values import Memo

_FIELDS = 18


def read_jobs(sources: Sequence[Source], log: Log) -> None:
    for source in sources:
        source.refuse_more_lines_than(limits.MAX_JOBS, "jobs")
        _read_records(source, log, epoch=_read_header(source, log))


def _read_header(source: Source, log: Log) -> int:
    """Take the machine and the time zone, and return the instant that submit times count from."""
    header = dict(re.findall(r"^\s*;\s*(\w+):[ \t]*(\S+)", source.head(), re.MULTILINE)[::-1])
    try:
        epoch = _amount("UnixStartTime", LAST_INSTANT)[header.get("UnixStartTime", "0")]
        size = _amount("MaxProcs", limits.MAX_PROCS)[header.get("MaxProcs", header.get("MaxNodes", "0"))]
    except BadRecord as bad:
        raise source.error(f"in the header, {bad.reason}: {bad.value!r}") from None
    if 0 < size <= limits.MAX_NODES and log.cluster is None:
        log.cluster = Cluster(tuple(Node(f"n{number}", 1) for number in range(1, size + 1)))
    if log.timezone is None and (name := header.get("TimeZoneString")):
        try:
            log.timezone = zone_named(name).key
        except InputError:
            log.tally.note("unknown-time-zone", f"The log's time zone, {name}, is unknown: give --tz.")
    return epoch


def _amount(field: str, limit: int) -> Memo[str, int]:
    return Memo(lambda text: _whole(field, text, limit))


def _whole(field: str, text: str, limit: int) -> int:
    """0 where the log has -1, its word for unknown. Some logs give fractions of a second."""
    if not text.isdecimal():
        with suppress(ValueError, OverflowError):
            text = "0" if float(text) == -1 else str(round(float(text)))
    return values.count(field, text, limit)


def _read_records(source: Source, log: Log, epoch: int) -> None:
    seconds = limits.MAX_SECONDS
    waits, runtimes = _amount("wait time", seconds), _amount("run time", seconds)
    walltimes, sizes = _amount("requested time", seconds), _amount("processors", limits.MAX_PROCS)
    kilobytes = _amount("requested memory", limits.MAX_MEGABYTES)
    names = Memo[str, str](lambda text: "" if text == "-1" else sys.intern(text))
    for number, line in enumerate(source.lines(), 1):
        field = line.split()
        if not field or field[0][0] == ";":
            continue
        try:
            if len(field) != _FIELDS:
                cut = number == source.open_line
                raise BadRecord(CUT_OFF if cut else f"the line does not have {_FIELDS} fields")
            runtime = runtimes[field[3]]
            procs = sizes[field[7]] or sizes[field[4]]
            if not (runtime and procs):
                log.tally.skip("no processors" if runtime else "no run time", source, number)
                continue
            text = field[1]
            submit = epoch + (int(text) if len(text) < 10 and text.isdecimal() else _submit(text))
            job = Job(
                field[0], submit, procs, walltimes[field[8]], runtime, names[field[11]], names[field[12]]
            )
            job.job_class = names[field[14]]
            if field[9] != "-1":
                job.mem = kilobytes[field[9]] * procs >> 10
            if field[2] != "-1":
                job.recorded_start = submit + waits[field[2]]
            log.jobs.add(job, source)
        except BadRecord as bad:
            log.tally.fault(bad, source, number)


def _submit(text: str) -> int:
    if text.startswith("-"):
        raise BadRecord("submit time is unknown or negative", text)
    return _whole("submit time", text, LAST_INSTANT)
