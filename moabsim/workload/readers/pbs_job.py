"""A job as Torque and PBS Pro describe it, in accounting logs and in qstat alike."""

import re
import sys
from collections import Counter
from collections.abc import Mapping
from functools import lru_cache

import attrs

from moabsim.workload import limits, values
from moabsim.workload.gathered import Log
from moabsim.workload.model import Counts, Job
from moabsim.workload.tally import BadRecord

Fields = Mapping[str, str]

_GPU_MODES = {"default", "shared", "exclusive", "exclusive_process", "exclusive_thread", "reseterr"}
_UNREAD = {
    "Resource_List.naccesspolicy": "a node access policy",
    "Resource_List.nodeset": "a node set",
    "Resource_List.flags": "job flags",
    "Resource_List.hostlist": "named hosts",
    "x": "a Moab extension (-W x=)",
}


@attrs.frozen
class _Shape:
    procs: int = 0
    ppn: int = 0
    gpus: int = 0
    features: tuple[str, ...] = ()
    names_hosts: bool = False


def pbs_job(name: str, fields: Fields, submit: int, placed: bool, log: Log) -> Job:
    """The job, but for its runtime and start. If `placed`, `exec_host` has the last word on its size."""

    def asked(resource: str) -> str:
        return fields.get(f"Resource_List.{resource}", "")

    shape = _shape(asked("nodes") or asked("select")) if asked("nodes") or asked("select") else _tasks(fields)
    hosts, slots = _placement(fields.get("exec_host", "")) if placed else ((), ())
    counted = max(values.count("procs", asked("procs")), values.count("ncpus", asked("ncpus")))
    procs = sum(taken for _, taken in hosts) or (shape.procs if shape.ppn else max(shape.procs, counted)) or 1
    if procs > limits.MAX_PROCS:
        raise BadRecord(f"procs is above the limit of {limits.MAX_PROCS:,}", str(procs))
    if not all(taken for _, taken in hosts):  # PBS Pro writes host/0*0 for a chunk that spans vnodes
        hosts = values.spread(procs, [host for host, _ in hosts])
    gres = dict(values.counts("gres", asked("gres")))
    if gpus := shape.gpus or values.count("gpus", asked("ngpus") or asked("gpus")):
        gres["gpus"] = gpus
    job = Job(
        name,
        submit,
        procs,
        values.duration("walltime", asked("walltime")),
        runtime=0,
        user=_name(fields, "user", "euser") or sys.intern(fields.get("Job_Owner", "").partition("@")[0]),
        group=_name(fields, "group", "egroup"),
        account=_name(fields, "account", "Account_Name"),
        qos=_name(fields, "Resource_List.qos"),
        job_class=_name(fields, "queue"),
        # Moab may pack the chunks of a request together. Such a job was plainly free to spread.
        ppn=shape.ppn if all(taken == shape.ppn for _, taken in hosts) else 0,
        mem=max(
            _size("mem", asked("mem") or fields.get("req_information.total_memory.0", "")),
            _size("pmem", asked("pmem")) * procs,
        ),
        features=_features(shape.features, asked("feature")),
        gres=tuple(gres.items()),
        reservation=re.sub(r"(\.\d+)+$", "", asked("advres")),
        hosts=hosts,
    )
    if re.fullmatch(r"[\w.-]*", partition := asked("partition")):
        job.partition = "" if partition == "ALL" else sys.intern(partition)
    else:
        log.unread["a choice of partitions"] += 1
    for host, proven in slots:
        log.slots[host] = max(log.slots.get(host, 0), proven)
    log.unread.update(what for key, what in _UNREAD.items() if key in fields)
    if shape.names_hosts:
        log.unread["named hosts"] += 1
    return job


def _name(fields: Fields, key: str, other_key: str = "") -> str:
    return sys.intern(fields.get(key) or fields.get(other_key, ""))


@lru_cache(maxsize=4096)
def _size(field: str, text: str) -> int:
    return values.megabytes(field, text, bare_unit="")


@lru_cache(maxsize=4096)
def _features(of_nodes: tuple[str, ...], asked: str) -> tuple[str, ...]:
    # An expression such as a|b or !a cannot be held as a list of features that are all needed.
    return values.names(":".join((*of_nodes, "" if re.search("[|!]", asked) else asked.replace("&", ":"))))


@lru_cache(maxsize=4096)
def _shape(spec: str) -> _Shape:
    """Read `nodes=2:ppn=8:fast+n07:ppn=4`, or PBS Pro's `select=2:ncpus=8`."""
    procs, gpus, names_hosts = 0, 0, False
    widths: set[int] = set()
    features: list[str] = []
    for chunk in spec.partition("#")[0].split("+"):
        terms = chunk.split(":")
        first = "1" if "=" in terms[0] else terms.pop(0)
        named = not re.fullmatch(r"-?\d+", first)
        nodes = 1 if named else values.count("nodes", first)
        settings = dict(term.split("=", 1) for term in terms if "=" in term)
        width = values.count("ppn", settings.get("ppn") or settings.get("ncpus", ""))
        procs += nodes * (width or 1)
        gpus += nodes * values.count("gpus", settings.get("gpus") or settings.get("ngpus", ""))
        widths.add(width)
        features += [term for term in terms if "=" not in term and term not in _GPU_MODES]
        names_hosts |= named
    return _Shape(procs, widths.pop() if len(widths) == 1 else 0, gpus, tuple(features), names_hosts)


def _tasks(fields: Fields) -> _Shape:
    """Read a request made with `-L tasks=N:lprocs=M`, if there is one."""
    procs = 0
    for tasks in re.findall(
        r"tasks=(\S+)", fields.get("L_Request") or fields.get("Resource_Request_2.0", "")
    ):
        width = re.search(r"lprocs=(\d+)", tasks)
        procs += values.count("tasks", tasks.partition(":")[0]) * values.count(
            "lprocs", width[1] if width else "1"
        )
    return _Shape(procs)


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
