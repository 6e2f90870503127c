"""The live queue, from `qstat -f` or `qstat -x`."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime

from moabsim.phrases import counted
from moabsim.workload import values
from moabsim.workload.dependencies import array_of
from moabsim.workload.files import InputFile
from moabsim.workload.gathered import NEVER_STARTED, OVER, Log, set_run
from moabsim.workload.model import Job
from moabsim.workload.readers.pbs_job import Fields, follow_conditions, follow_throttle, pbs_job
from moabsim.workload.tally import BadRecord

_RUNNING, _HELD, _OVER, _WAITING = "RE", "HWSU", "CFXM", "QTB"
_QUEUED, _STARTED = ("etime", "qtime", "ctime"), ("start_time", "stime")
_PARENT = "an array, whose tasks are listed too"
_ATTRIBUTE = re.compile(r"[^\S\t]+([\w.]+)\s=(.*)")


def read_text(sources: Sequence[InputFile], log: Log) -> None:
    log.clock.commands["qstat -f"] = None
    for source in sources:
        _read(source, _text_records(source), log)


def read_xml(sources: Sequence[InputFile], log: Log) -> None:
    from moabsim.workload.readers.xml_records import xml_records

    for source in sources:
        _read(source, xml_records(source, log.tally, "Job"), log)


def _text_records(source: InputFile) -> Iterator[tuple[int, Fields]]:
    first_line, key = 0, ""
    pieces: dict[str, list[str]] = {}
    for number, line in enumerate(source.lines(), 1):
        if line.startswith("Job Id:"):
            if first_line:
                yield first_line, _joined(pieces)
            first_line, key, pieces = number, "Job_Id", {"Job_Id": [line[7:]]}
        elif attribute := _ATTRIBUTE.match(line):
            key = attribute[1]
            pieces[key] = [attribute[2]]
        elif key and line[:1].isspace():  # a long value wraps in mid-word
            pieces[key].append(line)
    if first_line:
        yield first_line, _joined(pieces)


def _joined(pieces: dict[str, list[str]]) -> Fields:
    return {key: "".join(map(str.strip, parts)) for key, parts in pieces.items()}


def _read(source: InputFile, records: Iterator[tuple[int, Fields]], log: Log) -> None:
    completed, parents, expanded = [], [], set()
    for line, fields in records:
        with log.tally.record(source, line):
            state = fields.get("job_state", "")
            if not fields.get("Job_Id") or not state or "queue" not in fields:
                raise BadRecord("the job lacks its id, job_state or queue, and may be cut off")
            if len(state) != 1 or state not in _RUNNING + _HELD + _OVER + _WAITING:
                raise BadRecord("job_state is unknown", state)
            if task := re.match(r"(.*)\[\d+\]", fields["Job_Id"]):
                expanded.add(task[1])
            if state in _OVER:
                completed.append((line, fields))
            elif "[]" in fields["Job_Id"]:
                parents.append((line, fields))
                follow_throttle(fields["Job_Id"], fields, log)
            else:
                log.queue.add(_present_job(fields, state, log), source)
    arrays = 0
    for line, fields in parents:
        with log.tally.record(source, line):
            if fields["Job_Id"].partition("[")[0] in expanded:
                log.tally.skip(_PARENT, source, line)
            else:
                log.queue.add(_present_job(fields, fields["job_state"], log), source)
                arrays += 1
    for line, fields in completed:
        if log.queue:
            log.tally.skip(OVER, source, line)
            if fields.get("exit_status", fields.get("Exit_status", "0")) != "0":
                log.failures.add(fields["Job_Id"])
        elif "[]" in fields["Job_Id"] and fields["Job_Id"].partition("[")[0] in expanded:
            log.tally.skip(_PARENT, source, line)
        elif "exec_host" not in fields:
            log.tally.skip(NEVER_STARTED, source, line)
        else:  # with nothing running or waiting, the listing is a log
            with log.tally.record(source, line):
                log.jobs.add(_completed_job(fields, log), source, line)
    if arrays:
        log.tally.note(
            "job-arrays",
            f"qstat lists {counted(arrays, 'array')} without the tasks. Each counts as one job, which if "
            "running is taken to have just started. Add -t to qstat to see every task.",
        )


def _present_job(fields: Fields, state: str, log: Log) -> Job:
    began = ("mtime",) if "[]" in fields["Job_Id"] else _STARTED
    submit, start, changed = _times(
        fields, log, _QUEUED, began if state in _RUNNING else _QUEUED, ("mtime", *_QUEUED)
    )
    job = pbs_job(fields["Job_Id"], fields, submit, state in _RUNNING, log)
    latest, job.running = max(submit, changed), state in _RUNNING
    followed = follow_conditions(job, fields, log)
    if job.running:
        job.recorded_start, job.submit = start, min(job.submit, start)
        # The server works out Walltime.Remaining on request, which dates the listing to the second.
        remaining = values.signed("Walltime.Remaining", fields.get("Walltime.Remaining", "")) or 0
        latest = max(latest, start + _used(fields), start + job.walltime - remaining if remaining > 0 else 0)
    else:
        if fields.get("Execution_Time"):
            job.conditions = job.conditions._replace(earliest=_times(fields, log, ("Execution_Time",))[0])
        job.held = not followed or _is_held(job, fields, state, log)
        job.recorded_reason = fields.get("comment") or (_hold(fields, state) if state in _HELD else "")
    log.saw(latest)
    return job


def _is_held(job: Job, fields: Fields, state: str, log: Log) -> bool:
    """Torque also holds a job to make it wait for a dependency or a throttle, and lifts such holds."""
    holds = set(fields.get("Hold_Types", "")) - {"n"}
    lifted = {"s", "a"} if job.conditions.depend or log.awaited.get(job.id) else set()
    if array_of(job.id) in log.throttles:
        lifted |= {"a", "l"}
    if state == "W":
        return job.conditions.earliest is None or bool(holds - lifted)
    return state in "SU" or bool(holds - lifted) or (state == "H" and not lifted)


def _hold(fields: Fields, state: str) -> str:
    """The attribute that tells what a held job waits for, unless it is a plain hold."""
    key = {"W": "Execution_Time", "S": "job_state", "U": "job_state"}.get(state, "depend")
    # A job that others wait for has a `depend` too, which says before.
    telling = fields.get(key) and (key != "depend" or "after" in fields[key])
    return f"{key} = {fields[key]}" if telling else ""


def _completed_job(fields: Fields, log: Log) -> Job:
    ended = ("comp_time", *_STARTED)
    submit, start, end = _times(fields, log, _QUEUED, _STARTED, ended, length=_used(fields))
    job = pbs_job(fields["Job_Id"], fields, submit, True, log)
    set_run(job, start, end if "comp_time" in fields else start + _used(fields))
    return job


def _used(fields: Fields) -> int:
    return values.duration("resources_used.walltime", fields.get("resources_used.walltime", ""))


def _times(fields: Fields, log: Log, *events: tuple[str, ...], length: int | None = None) -> tuple[int, ...]:
    """For each event, the first of its times that the job has."""
    keys = [next((key for key in keys if fields.get(key, "0") != "0"), keys[0]) for keys in events]
    return log.clock.instants(*((key, _iso(fields.get(key, ""))) for key in keys), length=length)


def _iso(text: str) -> str:
    """qstat's own spelling is read here, at a tenth of the cost of reading any date."""
    try:
        return datetime.strptime(text, "%a %b %d %H:%M:%S %Y").isoformat()
    except ValueError:
        return text
