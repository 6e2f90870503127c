"""Torque and PBS Pro accounting logs. The record of a job's end tells all of its last run."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

from moabsim.diagnostics import Span
from moabsim.phrases import counted
from moabsim.workload import values
from moabsim.workload.files import InputFile
from moabsim.workload.gathered import NEVER_STARTED, Log, set_deletion, set_run
from moabsim.workload.model import Job
from moabsim.workload.readers.pbs_job import Fields, pbs_job
from moabsim.workload.tally import CUT_OFF, BadRecord

_FRAME = re.compile(r"(\d\d/\d\d/\d{4} \d\d:\d\d:\d\d);(\w);([^;]+);")
_PAIR = re.compile(r"""(?<!\S)([^\s=]+)=(?:"([^"]*)"|(\S*))""")
_WHOLE_ENDING = re.compile(
    r" (resources_used\.walltime=\d+(:\d\d:\d\d)?|(run_count|Exit_status|account)=\S+) ?$"
)
_START, _CREATED = re.compile(r" start=(\d{1,10})\b"), re.compile(r" ctime=(\d{1,10})\b")
_EVENT = "an event other than a job's end (queued, started, deleted and so on)"
_LONGEST_LAUNCH = 600  # a job that starts again sooner, with no record of a rerun, had failed to launch


class _Start(NamedTuple):
    """The record of a start, or of queueing, kept until it is known what came of it."""

    time: int
    message: str
    source: InputFile
    line: int


def read_jobs(sources: Sequence[InputFile], log: Log) -> None:
    reader = _Reader(log)
    for source in sources:
        reader.read(source)
    log.clock.settle()
    reader.finish()


class _Reader:
    def __init__(self, log: Log) -> None:
        self._log, self._zone = log, log.clock.zone
        # By id and time of creation, since files may come in any order and ids may be used again.
        self._starts: dict[tuple[str, str], list[_Start]] = {}
        self._ended: dict[tuple[str, str], tuple[int, int]] = {}  # the end and the start of the last run
        self._stops: dict[str, list[tuple[str, str]]] = {}  # the stamp and type of a rerun, deletion or abort
        self._queued: dict[str, _Start] = {}  # by id, while no start or end is known
        self._restarted: list[tuple[tuple[str, str], Job]] = []
        self._hours: set[str] = set()  # those in which the clock has been read
        self._last_stamps: list[str] = []

    def read(self, source: InputFile) -> None:
        tally, stamp = self._log.tally, ""
        for number, line in enumerate(source.lines(), 1):
            if not line.strip():
                continue
            try:
                frame = _FRAME.match(line)
                if number == source.open_line and not (
                    frame and (frame[2] != "E" or _WHOLE_ENDING.search(line))
                ):
                    raise BadRecord(CUT_OFF)
                if not frame:
                    raise BadRecord("the line is not an accounting record", line)
                stamp, kind, name = frame.groups()
                message, unused = line[frame.end() :], _EVENT
                if self._queued and kind in "SE" and (queued := self._queued.pop(name, None)):
                    tally.merge(_EVENT, queued.source, queued.line)
                if kind == "E":
                    unused = self._take_end(name, _fields(message), stamp, source, number)
                elif kind == "S" and " exec_host=" in message and (start := _START.search(message)):
                    created = _CREATED.search(message)
                    begun = _Start(int(start[1]), message, source, number)
                    self._starts.setdefault((name, created[1] if created else ""), []).append(begun)
                    self._read_clock(stamp, begun.time, source, number)
                    continue
                elif kind == "Q" and " Resource_List." in message:  # only PBS Pro's give the request
                    if earlier := self._queued.get(name):
                        tally.merge(_EVENT, earlier.source, earlier.line)
                    self._queued[name] = _Start(0, message, source, number)
                    continue
                elif kind in "RDA":
                    self._stops.setdefault(name, []).append((stamp, kind))
                if unused:
                    (tally.merge if unused is _EVENT else tally.skip)(unused, source, number)
            except BadRecord as bad:
                tally.fault(bad, source, number)
        self._last_stamps.append(stamp)

    def _take_end(self, name: str, fields: Fields, stamp: str, source: InputFile, line: int) -> str:
        """Add the job, or return why this record gives none."""
        end = _when(fields, "end")
        start = _when(fields, "start") if "start" in fields else 0
        key = name, fields.get("ctime", "")
        self._ended[key] = max(self._ended.get(key, (0, 0)), (end, start))
        self._read_clock(stamp, end, source, line)
        starts = self._starts.get(key, ())
        if len(starts) == 1 and starts[0].time == start:  # nearly every job, so its text need not be kept
            self._log.tally.merge(_EVENT, starts[0].source, starts[0].line)
            del self._starts[key]
        if (
            not start
            and not fields.get("exec_host")
            and not starts
            and self._take_deleted(name, fields, end, source, line)
        ):
            return ""
        if not fields.get("exec_host"):
            return "the job has a start time but no exec_host" if start else NEVER_STARTED
        if not start:
            return "the job failed to launch (start=0)"
        job = self._job(name, fields, start, end)
        self._log.jobs.add(job, source, line)
        if fields.get("start_count", fields.get("run_count")) not in (None, "0", "1"):
            self._restarted.append((key, job))
        return ""

    def _take_deleted(self, name: str, fields: Fields, deleted: int, source: InputFile, line: int) -> bool:
        """False unless the record gives the size of a job that was free to start until it was deleted."""
        sized = any(f"Resource_List.{key}" in fields for key in ("nodes", "select", "procs", "ncpus"))
        if not sized or not 0 < (eligible := _when(fields, "etime") if "etime" in fields else 0) < deleted:
            return False
        job = pbs_job(name, fields, eligible, False, self._log)
        set_deletion(job, deleted)
        self._log.jobs.add(job, source, line)
        return True

    def _job(self, name: str, fields: Fields, start: int, end: int) -> Job:
        queued = next((key for key in ("etime", "qtime") if fields.get(key, "0") != "0"), "ctime")
        job = pbs_job(name, fields, _when(fields, queued), True, self._log)
        set_run(job, start, end)
        return job

    def _read_clock(self, stamp: str, instant: int, source: InputFile, line: int) -> None:
        """A stamp is the server's local time, so beside the epoch time of its event it shows the zone."""
        if (hour := stamp[:13]) not in self._hours:
            with suppress(ValueError):
                shown = int(_moment(stamp).replace(tzinfo=UTC).timestamp())
                if self._log.clock.saw(instant, shown, Span(source.name, line)):
                    self._hours.add(hour)

    def _instant(self, stamp: str) -> int:
        try:
            return int(_moment(stamp).replace(tzinfo=self._zone).timestamp())
        except ValueError:
            return 0

    def finish(self) -> None:
        """Add the runs that no end record tells of: those before a rerun, and those that were still going."""
        log = self._log
        self._zone = log.clock.own_zone()
        log.jobs.end = max(log.jobs.end, *map(self._instant, self._last_stamps))
        for key, starts in self._starts.items():
            starts.sort(key=lambda start: start.time)
            end, last = self._ended.get(key, (None, None))
            for start, following in zip(starts, [*(each.time for each in starts[1:]), None], strict=True):
                if following is None and last and last > start.time + _LONGEST_LAUNCH:
                    following = last  # the record of its last start is missing
                told = following is None and end is not None and end >= start.time
                try:
                    if told or not self._take_run(key[0], start, following):
                        log.tally.merge(_EVENT, start.source, start.line)
                except BadRecord as bad:
                    log.tally.fault(bad, start.source, start.line)
        self._take_queued()
        unseen = [job for key, job in self._restarted if not self._started_before(key, job)]
        for job in unseen:
            job.submit = job.recorded_start or job.submit
        if unseen:
            log.tally.note(
                "earlier-runs-unknown",
                f"{counted(len(unseen), 'job')} started more than once, and the log lacks the earlier runs. "
                "Each is taken as submitted at its last start, lest an earlier run count as a wait.",
            )

    def _take_queued(self) -> None:
        """PBS Pro writes no record of the end of a job that is deleted while it waits."""
        known = {name for name, _ in (*self._starts, *self._ended)} if self._queued else set()
        for name, (_, message, source, line) in self._queued.items():
            deletions = [self._instant(stamp) for stamp, kind in self._stops.get(name, ()) if kind != "R"]
            with self._log.tally.record(source, line):
                if name in known or not self._take_deleted(
                    name, _fields(message), max(deletions, default=0), source, line
                ):
                    self._log.tally.merge(_EVENT, source, line)

    def _started_before(self, key: tuple[str, str], job: Job) -> bool:
        return any(start.time < (job.recorded_start or 0) for start in self._starts.get(key, ()))

    def _take_run(self, name: str, start: _Start, following: int | None) -> bool:
        """False if the start came to nothing. `following` is the job's next start."""
        stops = [
            time
            for stamp, kind in self._stops.get(name, ())
            if (kind == "R" or following is None)
            and start.time <= (time := self._instant(stamp)) <= (following or time)
        ]
        if following == start.time or (following and not stops and following - start.time <= _LONGEST_LAUNCH):
            return False
        fields = _fields(start.message)
        end = min(stops, default=following)
        walltime = values.duration("walltime", fields.get("Resource_List.walltime", ""))
        if following and not stops and 0 < walltime < following - start.time:
            return False
        if end is None:
            self._log.jobs.add_unfinished(
                self._job(name, fields, start.time, start.time), start.source, start.line
            )
        else:
            end = min(end, start.time + walltime) if walltime else end
            self._log.jobs.add(self._job(name, fields, start.time, end), start.source, start.line)
        return True


def _when(fields: Fields, key: str) -> int:
    text = fields.get(key, "")
    return int(text) if len(text) <= 10 and text.isdecimal() else values.instant(key, text, UTC)


def _moment(stamp: str) -> datetime:
    return datetime.fromisoformat(f"{stamp[6:10]}-{stamp[:2]}-{stamp[3:5]}{stamp[10:]}")


def _fields(message: str) -> Fields:
    if '"' not in message:
        return dict([word.split("=", 1) for word in message.split() if "=" in word])
    return {key: quoted or bare for key, quoted, bare in _PAIR.findall(message)}
