"""The Standard Workload Format of the Parallel Workloads Archive."""

import re
import sys
from collections.abc import Sequence
from contextlib import suppress

from moabsim.diagnostics import InputError
from moabsim.times import LAST_INSTANT
from moabsim.workload import limits, values
from moabsim.workload.files import InputFile
from moabsim.workload.gathered import Log, set_deletion
from moabsim.workload.model import After, Cluster, Conditions, Dependency, Job, Node
from moabsim.workload.tally import CUT_OFF, BadRecord
from moabsim.workload.values import Memo

_FIELDS = 18
_PARTS = {"2", "3", "4"}  # the statuses of a job that was swapped out and in
_CANCELLED = "5"
_FAILED = {"0", _CANCELLED}


def read_jobs(sources: Sequence[InputFile], log: Log) -> None:
    for source in sources:
        source.refuse_more_lines_than(limits.MAX_JOBS, "jobs")
        _read_records(source, log, epoch=_read_header(source, log))


def _read_header(source: InputFile, log: Log) -> int:
    """Take the machine and the time zone, and return the instant that submit times count from."""
    header = dict(re.findall(r"^ *; *(\w+):[ \t]*(\S+)", source.head(), re.MULTILINE)[::-1])
    try:
        epoch = _amount("UnixStartTime", LAST_INSTANT)[header.get("UnixStartTime", "0")]
        size = _amount("MaxProcs", limits.MAX_PROCS)[header.get("MaxProcs", header.get("MaxNodes", "0"))]
    except BadRecord as bad:
        raise source.error(f"in the header, {bad.reason}: {bad.value!r}") from None
    if 0 < size <= limits.MAX_NODES and log.cluster is None:
        log.cluster = Cluster(tuple(Node(f"n{number}", 1) for number in range(1, size + 1)), named=False)
    if name := header.get("TimeZoneString"):
        try:
            log.clock.claim(name)
        except InputError:
            if log.clock.name is None:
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


def _read_records(source: InputFile, log: Log, epoch: int) -> None:
    longest = limits.MAX_SECONDS
    walltimes, sizes = _amount("requested time", longest), _amount("processors", limits.MAX_PROCS)
    kilobytes = _amount("requested memory", limits.MAX_MEGABYTES)
    names = Memo[str, str](lambda text: "" if text == "-1" else sys.intern(text))
    add = log.jobs.add
    for number, line in enumerate(source.lines(), 1):
        if not (field := line.split()):
            continue
        try:
            try:
                (
                    name,
                    when,
                    waited,
                    ran,
                    given,
                    _,
                    _,
                    asked,
                    limit,
                    mem,
                    status,
                    user,
                    group,
                    _,
                    queue,
                    _,
                    after,
                    _,
                ) = field
                submit, wait, runtime = int(when), int(waited), int(ran)
                plain = 0 <= submit < longest and -1 <= wait < longest and 0 < runtime < longest
            except ValueError:
                plain = False
            if not plain or name[0] == ";":
                if field[0][0] == ";":
                    continue
                submit, wait, runtime = _checked_times(field, number == source.open_line)
            procs = sizes[asked] or sizes[given]
            deleted = not runtime and status == _CANCELLED and wait > 0
            if not ((runtime or deleted) and procs):
                log.tally.skip("no processors" if runtime else "no run time", source, number)
                continue
            submit += epoch
            job = Job(
                name,
                submit,
                procs,
                walltimes[limit],
                runtime,
                names[user],
                names[group],
                "",
                "",
                names[queue],
            )
            if mem != "-1":
                job.mem = kilobytes[mem] * procs >> 10
            job.failed = status in _FAILED
            if after[0] not in "-0":
                think = _whole("think time", field[17], longest)
                job.conditions = Conditions(depend=(Dependency(After.END, after, think),))
            if deleted:
                set_deletion(job, submit + wait)
            elif wait >= 0:
                job.recorded_start = submit + wait if wait else submit
            if status in _PARTS and name in log.jobs:
                log.tally.skip("a part of a job that is listed whole", source, number)
            else:
                add(job, source, number)
        except BadRecord as bad:
            log.tally.fault(bad, source, number)


def _checked_times(field: list[str], unterminated: bool) -> tuple[int, int, int]:
    """The submit, wait and run time of a line that is out of the ordinary."""
    if len(field) != _FIELDS:
        raise BadRecord(CUT_OFF if unterminated else f"the line does not have {_FIELDS} fields")
    _, submit, wait, runtime, *_ = field
    if submit.startswith("-"):
        raise BadRecord("submit time is unknown or negative", submit)
    return (
        _whole("submit time", submit, LAST_INSTANT),
        -1 if re.fullmatch(r"-1(\.0*)?", wait) else _whole("wait time", wait, limits.MAX_SECONDS),
        _whole("run time", runtime, limits.MAX_SECONDS),
    )
