"""A job as Torque and PBS Pro describe it, in accounting logs and in qstat alike."""

import re
import sys
from collections import Counter
from collections.abc import Mapping
from functools import lru_cache

from moabsim.workload import limits, values
from moabsim.workload.dependencies import read_depend, whole_id, without_befores
from moabsim.workload.gathered import Log
from moabsim.workload.host_ranges import short_name
from moabsim.workload.model import NO_NEEDS, After, Counts, Job
from moabsim.workload.readers.pbs_request import PbsRequest, read_request
from moabsim.workload.tally import BadRecord

Fields = Mapping[str, str]

_RESOURCE = "Resource_List."
_WALLTIME = f"{_RESOURCE}walltime"
_FURTHER = {  # the attributes outside `Resource_List` that are part of a request
    "x": "x",
    "L_Request": "-L",
    "Resource_Request_2.0": "-L",
    "node_exclusive": "node_exclusive",
    "req_information.total_memory.0": "total_memory",
    "Priority": "a user's own priority",
}
_SETTING = values.Memo[str, str](
    lambda key: (
        key.removeprefix(_RESOURCE)
        if key.startswith(_RESOURCE) and key != _WALLTIME
        else _FURTHER.get(key, "")
    )
)


def pbs_job(name: str, fields: Fields, submit: int, placed: bool, log: Log) -> Job:
    """The job, but for its runtime and start. If `placed`, `exec_host` has the last word on its size."""
    request = _request(fields)
    asked = request.job
    hosts, slots = _placement(fields.get("exec_host", "")) if placed else ((), ())
    procs = sum(taken for _, taken in hosts) or asked.procs
    if procs > limits.MAX_PROCS:
        raise BadRecord(f"procs is above the limit of {limits.MAX_PROCS:,}", str(procs))
    if not all(taken for _, taken in hosts):  # PBS Pro writes host/0*0 for a chunk that spans vnodes
        hosts = values.spread(procs, [host for host, _ in hosts])
    job = Job(
        name,
        submit,
        procs,
        _walltime(fields.get(_WALLTIME, "")),
        runtime=0,
        user=_name(fields, "user", "euser") or sys.intern(fields.get("Job_Owner", "").partition("@")[0]),
        group=_name(fields, "group", "egroup"),
        account=_name(fields, "account", "Account_Name"),
        qos=asked.qos,
        job_class=_name(fields, "queue"),
        # Moab may pack the chunks of a request together. Such a job was plainly free to spread.
        ppn=asked.ppn if all(taken == asked.ppn for _, taken in hosts) else 0,
        mem=max(asked.mem, request.mem_per_proc * procs),
        features=asked.features,
        gres=asked.gres,
        reservation=asked.reservation,
        hosts=hosts,
        partition=asked.partition,
        failed=(fields.get("Exit_status") or fields.get("exit_status", "0")) != "0",
        needs=asked.needs,
    )
    if hosts and asked.needs is not NO_NEEDS:
        _keep_what_held(job, asked.procs)
    for host, proven in slots:
        if proven > log.slots.get(host, 0):
            log.slots[host] = proven
    for setting in request.unread:
        log.unread[setting] += 1
    return job


def _request(fields: Fields) -> PbsRequest:
    return read_request(tuple([(name, text) for key, text in fields.items() if (name := _SETTING[key])]))


@lru_cache(maxsize=4096)
def _walltime(text: str) -> int:
    return values.duration("walltime", text)


def _name(fields: Fields, key: str, other_key: str = "") -> str:
    return sys.intern(fields.get(key) or fields.get(other_key, ""))


def _keep_what_held(job: Job, procs_asked: int) -> None:
    """Where a job ran shows what its request meant: in `nodes=fast`, the word may be a host or a feature."""
    needs, ran_on = job.needs, {short_name(host) for host, _ in job.hosts}
    if len(needs.hosts) == 1 and short_name(needs.hosts[0]) not in ran_on:
        job.features, needs = (*job.features, needs.hosts[0]), needs._replace(hosts=())
    parts = tuple(
        part._replace(features=(*part.features, part.host), host="")
        if part.host and short_name(part.host) not in ran_on
        else part
        for part in needs.parts
    )
    job.needs = needs._replace(
        parts=parts if job.procs == procs_asked else (), scatter=needs.scatter and job.ppn > 0
    )


def follow_throttle(name: str, fields: Fields, log: Log) -> None:
    indices = fields.get("job_array_request") or fields.get("array_indices_submitted", "")
    if throttle := values.count("the throttle", fields.get("max_run_subjobs") or indices.partition("%")[2]):
        log.throttles[name.partition("[")[0]] = throttle


def follow_conditions(job: Job, fields: Fields, log: Log) -> bool:
    """Take in what a listed job waits for. False if that is something which is not followed."""
    follow_throttle(job.id, fields, log)
    log.job_names.setdefault(fields.get("Job_Name", ""), {}).setdefault(whole_id(job), job)
    text = fields.get("depend") or _request(fields).depend
    try:
        if (text := without_befores(job, text, log)) and not job.running:
            depend, _ = read_depend(text if ":" in text else f"{After.END}:{text}")
            job.conditions = job.conditions._replace(depend=depend)
    except BadRecord:
        if job.running:
            return True
        log.unread["a dependency that is not understood"] += 1
        return False
    return True


@lru_cache(maxsize=4096)
def _placement(exec_host: str) -> tuple[Counts, Counts]:
    """By host: the processors taken, and the least that the slot numbers show it to have."""
    taken: Counter[str] = Counter()
    proven: dict[str, int] = {}
    for term in filter(None, exec_host.split("+")):
        match = re.fullmatch(r"([^/]+)(?:/([\d,-]+))?(?:\*(\d+))?", term)
        if not match:
            raise BadRecord("exec_host is malformed", term)
        host = sys.intern(match[1])
        if match[3]:  # PBS Pro, whose slot number counts jobs and not processors
            taken[host] += values.count("exec_host", match[3], limits.MAX_NODE_PROCS)
            continue
        for span in (match[2] or "0").split(","):
            ends = [values.count("exec_host", end, limits.MAX_NODE_PROCS) for end in span.split("-")]
            taken[host] += abs(ends[-1] - ends[0]) + 1
            proven[host] = max(proven.get(host, 0), max(ends) + 1)
    return tuple(taken.items()), tuple(proven.items())
