"""The `--json` output of squeue, sacct and scontrol. A record becomes the row that their text gives."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Any, TypeVar

from moabsim.diagnostics import Span
from moabsim.workload import limits
from moabsim.workload.event_list import EventList
from moabsim.workload.files import InputFile
from moabsim.workload.gathered import GatheredNodes, Log
from moabsim.workload.readers import sacct, slurm_nodes, slurm_reservations, squeue
from moabsim.workload.tally import BadFile, BadRecord, RecordCount

T = TypeVar("T")

_NO_VALUE, _INFINITE = (0xFFFE, 0xFFFF_FFFE), 0xFFFF_FFFF  # before 23.02, numbers stood for these
_BETWEEN = re.compile(r"[\s,]*")
_QUEUE_KEYS = {
    "partition": "partition",
    "qos": "qos",
    "user": "user_name",
    "group": "group_name",
    "account": "account",
    "priority": "priority",
    "submittime": "submit_time",
    "cpus": "cpus",
    "nodes": "node_count",
    "maxnodes": "max_nodes",
    "tasks": "tasks",
    "cpuspertask": "cpus_per_task",
    "ntaskspernode": "tasks_per_node",
    "trespernode": "tres_per_node",
    "tresperjob": "tres_per_job",
    "trespertask": "tres_per_task",
    "licenses": "licenses",
    "features": "features",
    "dependency": "dependency",
    "reservation": "resv_name",
    "reqnodes": "required_nodes",
    "excnodes": "excluded_nodes",
    "nodelist": "nodes",
    "name": "name",
}
_NOT_FOLLOWED = {"contiguous": "--contiguous", "deadline": "--deadline", "required_switches": "--switches"}
_NOT_FOLLOWED |= {"tres_per_socket": "--gpus-per-socket", "minimum_tmp_disk_per_node": "--tmp"}
_LOG_KEYS = {
    "user": "user",
    "group": "group",
    "account": "account",
    "partition": "partition",
    "qos": "qos",
    "submit": "time.submission",
    "elapsedraw": "time.elapsed",
    "suspended": "time.suspended",
    "timelimitraw": "time.limit",
    "reqcpus": "required.CPUs",
    "nnodes": "allocation_nodes",
    "constraints": "constraints",
    "reservation": "reservation.name",
    "nodelist": "nodes",
}
_NODE_KEYS = {"NodeName": "name", "CPUTot": "cpus", "CPUEfctv": "effective_cpus", "RealMemory": "real_memory"}
_NODE_KEYS |= {"Features": "features", "Gres": "gres", "CPUAlloc": "alloc_cpus", "AllocMem": "alloc_memory"}
_RESERVATION_KEYS = {"ReservationName": "name", "StartTime": "start_time", "EndTime": "end_time"}
_RESERVATION_KEYS |= {"Nodes": "node_list", "Flags": "flags", "Users": "users", "Groups": "groups"}
_RESERVATION_KEYS |= {"Accounts": "accounts", "Licenses": "licenses"}


def read_jobs(sources: Sequence[InputFile], log: Log) -> None:
    for source in sources:
        text = _whole(source)
        if re.search(r'"submit_time"\s*:', text):
            squeue.read_rows(
                _records(text, "jobs", partial(_queue_row, log=log), source, log.tally), source, log
            )
            if made := re.search(r'"last_update"\s*:\s*(?:\{[^}]*"number"\s*:\s*)?(\d{1,10})\b', text):
                log.saw(int(made[1]))
        else:
            sacct.read_rows(_records(text, "jobs", _log_row, source, log.tally), source, log)


def read_nodes(source: InputFile, listing: GatheredNodes) -> None:
    for line, fields in _records(_whole(source), "nodes", _node_fields, source, listing.tally):
        slurm_nodes.add_node(fields, source, line, listing)


def read_events(sources: Sequence[InputFile], found: EventList) -> None:
    for source in sources:
        for line, fields in _records(
            _whole(source), "reservations", _reservation_fields, source, found.tally
        ):
            with found.tally.record(source, line):
                slurm_reservations.add_reservation(fields, Span(source.name, line), found)


def _whole(source: InputFile) -> str:
    blocks, size = [], 0
    for block in source.blocks():
        blocks.append(block)
        if (size := size + len(block)) > limits.MAX_JSON:
            message = f"this JSON is larger than the limit of {limits.MAX_JSON >> 20} MB"
            raise source.error(message, "give the command's text, which is far shorter")
    return "".join(blocks)


def _records(
    text: str, key: str, read: Callable[[Any], T], source: InputFile, tally: RecordCount
) -> Iterator[tuple[int, T]]:
    """The list under `key`, one record at a time: all at once they would take many times the file's size."""
    opening = re.search(rf'"{key}"\s*:\s*\[', text)
    at, counted_to, line, decode = opening.end() if opening else 0, 0, 1, json.JSONDecoder().raw_decode
    while True:
        at = _BETWEEN.match(text, at).end()  # type: ignore[union-attr]
        if text.startswith("]", at):
            return
        line, counted_to = line + text.count("\n", counted_to, at), at
        try:
            record, at = decode(text, at)
        except (ValueError, RecursionError):
            lost = BadFile(
                "the JSON is malformed or breaks off, and the rest is lost", help="make the file again"
            )
            tally.fault(lost, source, line)
            return
        try:
            row = read(record)
        except (AttributeError, KeyError, TypeError, ValueError):
            tally.fault(BadRecord("the record is not as Slurm writes it"), source, line)
        else:
            yield line, row


def _at(record: Any, path: str) -> Any:
    for key in path.split("."):
        record = record.get(key) if isinstance(record, dict) else None
    return record


def _text(record: Any, path: str) -> str:
    value = _at(record, path)
    if isinstance(value, dict):
        value = _INFINITE if value.get("infinite") else value.get("number") if value.get("set") else None
    if isinstance(value, list):
        return ",".join(value)
    if value is None or value is False or (value in _NO_VALUE and "id" not in path and "prio" not in path):
        return ""
    return "UNLIMITED" if value == _INFINITE and "limit" in path else str(value)


def _filled(record: Any, path: str) -> str:
    """For a number of which 0 means none."""
    return "" if (text := _text(record, path)) == "0" else text


def _fields(record: Any, keys: dict[str, str]) -> dict[str, str]:
    return {name: _text(record, path) for name, path in keys.items()}


def _id(record: Any, array: str, task: str, tasks: str, group: str, offset: str) -> str:
    """The id as the text commands print it. The arguments are the paths of its parts."""
    if leader := _filled(record, group):
        return f"{leader}+{_text(record, offset) or 0}"
    if not (leader := _filled(record, array)):
        return _text(record, "job_id")
    if (many := _text(record, tasks)).startswith("0x"):
        many = ",".join(str(at) for at, bit in enumerate(f"{int(many, 16):b}"[::-1]) if bit == "1")
    return f"{leader}_[{many}]" if many else f"{leader}_{_text(record, task)}"


def _queue_row(job: Any, log: Log) -> squeue.Row:
    row = _fields(job, _QUEUE_KEYS)
    states, minutes = _text(job, "job_state").split(","), _text(job, "time_limit")
    per_cpu, per_node = _text(job, "memory_per_cpu"), _text(job, "memory_per_node")
    held = [state for state in states if state.endswith("_HOLD") or state == "SPECIAL_EXIT"]
    if throttle := _filled(job, "array_max_tasks"):
        log.throttles[_text(job, "array_job_id")] = int(throttle)
    if states[0] == "PENDING":
        log.unread.update(option for key, option in _NOT_FOLLOWED.items() if _filled(job, key))
    shares = _at(job, "job_resources.nodes.allocation") or _at(job, "job_resources.allocated_nodes") or ()
    hosts = [
        (
            _text(each, "name") or _text(each, "nodename"),
            _text(each, "cpus.count") or _text(each, "cpus_used"),
        )
        for each in shares
    ]
    whole = str(sum(int(procs or 0) for _, procs in hosts)) == row["cpus"]
    return row | {
        "jobid": _id(
            job, "array_job_id", "array_task_id", "array_task_string", "het_job_id", "het_job_offset"
        ),
        "user": row["user"] or _text(job, "user_id"),
        "state": (held or states)[0],
        "reason": _text(job, "state_description") or _text(job, "state_reason"),
        "starttime": _filled(job, "start_time"),
        "eligibletime": _filled(job, "eligible_time"),
        "timelimit": f"{minutes}m" if minutes.isdecimal() else minutes,
        "minmemory": f"{per_cpu}c" if per_cpu else f"{per_node}n" if per_node else "",
        "tresalloc": _text(job, "tres_alloc_str") or _text(job, "tres_req_str"),
        "oversubscribe": _text(job, "shared"),
        "hosts": " ".join(map("=".join, hosts)) if whole else "",
    }


def _log_row(job: Any) -> sacct.Row:
    def tres(path: str) -> str:
        terms = ((each["type"], each.get("name"), each["count"]) for each in _at(job, path) or ())
        return ",".join(
            f"{kind}{f'/{name}' if name else ''}={count}" for kind, name, count in terms if count > 0
        )

    given, states = tres("tres.allocated"), _text(job, "state.current").split(",")
    cpus = re.search(r"\bcpu=(\d+)", given)
    return _fields(job, _LOG_KEYS) | {
        "jobid": _id(job, "array.job_id", "array.task_id", "array.task", "het.job_id", "het.job_offset"),
        "state": "REQUEUED" if "REQUEUED" in states and _filled(job, "time.end") else states[0],
        **{key: _filled(job, f"time.{key}") or "Unknown" for key in ("eligible", "start", "end")},
        "ncpus": cpus[1] if cpus else "",
        "alloctres": given,
        "reqtres": tres("tres.requested"),
    }


def _node_fields(node: Any) -> dict[str, str]:
    states = chain(_text(node, "state").split(","), _text(node, "state_flags").split(","))
    return _fields(node, _NODE_KEYS) | {"State": "+".join(filter(None, states))}


def _reservation_fields(reservation: Any) -> dict[str, str]:
    in_part = _at(reservation, "core_specializations")
    return _fields(reservation, _RESERVATION_KEYS) | {"TRES": _text(reservation, "tres") if in_part else ""}
