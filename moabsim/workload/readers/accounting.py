"""Torque and PBS Pro accounting logs. The record of a job's end holds all that a replay needs."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta, timezone

from moabsim.phrases import counted
from moabsim.workload import values
from moabsim.workload.files import Source
from moabsim.workload.gathered import NEVER_STARTED, Log, set_run
from moabsim.workload.readers.pbs_job import Fields, pbs_job
from moabsim.workload.tally import CUT_OFF, BadRecord

_FRAME = re.compile(r"(\d\d/\d\d/\d{4} \d\d:\d\d:\d\d);(\w);([^;]+);")
_PAIR = re.compile(r"""(?<!\S)([^\s=]+)=(?:"([^"]*)"|(\S*))""")
_WHOLE_ENDING = re.compile(
    r" (resources_used\.walltime=\d+(:\d\d:\d\d)?|(run_count|Exit_status|account)=\S+) ?$"
)


def read_jobs(sources: Sequence[Source], log: Log) -> None:
    reader = _Reader(log)
    for source in sources:
        reader.read(source)
    if unfinished := len(reader.started - reader.ended) if log.moment is None else 0:
        log.tally.note(
            "unfinished-jobs",
            f"{counted(unfinished, 'job')} started and had not ended when the log stops. With no runtime "
            "they are left out, so the last days of a replay are emptier than they really were.",
        )


class _Reader:
    def __init__(self, log: Log) -> None:
        self._log, self._zone = log, log.zone
        self.started: set[str] = set()
        self.ended: set[str] = set()
        self._clock_checked = log.timezone is not None

    def read(self, source: Source) -> None:
        tally = self._log.tally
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
                if kind == "E":
                    self.ended.add(name)
                    unused = self._take(name, _fields(line[frame.end() :]), stamp, source)
                else:
                    unused = "an event other than a job's end (queued, started, deleted and so on)"
                    if kind == "S":
                        self.started.add(name)
                if unused:
                    tally.skip(unused, source, number)
            except BadRecord as bad:
                tally.fault(bad, source, number)

    def _take(self, name: str, fields: Fields, stamp: str, source: Source) -> str | None:
        """Add the job, or return why this record gives none."""

        def when(key: str) -> int:
            return values.instant(key, fields.get(key, ""), self._zone)

        end = when("end")
        start = when("start") if "start" in fields else 0
        if not fields.get("exec_host"):
            return "the job has a start time but no exec_host" if start else NEVER_STARTED
        if not start:
            return "the job failed to launch (start=0)"
        submit = when(next((key for key in ("etime", "qtime") if fields.get(key, "0") != "0"), "ctime"))
        earlier = self._log.jobs.get(name)
        if earlier and earlier.submit == min(submit, start):
            return "a duplicate end record; the first is kept"
        job = pbs_job(name, fields, submit, True, self._log)
        set_run(job, start, end)
        self._log.jobs.add(job, source)
        if not self._clock_checked:
            self._check_clock(stamp, end)
        return None

    def _check_clock(self, stamp: str, end: int) -> None:
        """The stamp is the server's local time, so it shows whether UTC is the wrong default."""
        try:
            local = datetime.strptime(stamp, "%m/%d/%Y %H:%M:%S").replace(tzinfo=UTC).timestamp()
            offset = timezone(timedelta(minutes=15 * round((local - end) / 900)))
        except ValueError:
            return
        self._clock_checked = True
        if offset != UTC:
            self._log.tally.note(
                "time-zone-unknown",
                f"The log begins on a clock at {offset}, but names no zone, so UTC is used. Give --tz if "
                "the time of day matters, as it does to standing reservations.",
            )


def _fields(message: str) -> Fields:
    return {key: quoted or bare for key, quoted, bare in _PAIR.findall(message)}
