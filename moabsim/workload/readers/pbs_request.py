"""What a Torque or PBS Pro job asks for: its `Resource_List`, `-L`, and Moab's extensions in `-W x=`."""

import re
import sys
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

from moabsim.workload import values
from moabsim.workload.features import read_features
from moabsim.workload.host_ranges import host_list
from moabsim.workload.model import WHOLE_NODES, Job
from moabsim.workload.node_spec import NodeSpec, read_nodes, read_tasks
from moabsim.workload.states import node_access
from moabsim.workload.tally import BadRecord

Asked = tuple[tuple[str, str], ...]
"""Settings by their own names, without `Resource_List.`."""

# With the settings that are read below, these are all that is understood. Any other is counted.
_WITHOUT_EFFECT = {"nodect", "neednodes", "cput", "pcput", "nice", "prologue", "epilogue", "mpiprocs"}
_WITHOUT_EFFECT |= {"ompthreads", "sid", "sjid", "srmjid", "jgroup", "signal", "termsig", "stdout", "stderr"}
_NOTHING = {"", "0", "false", "0b", "0kb"}


class PbsRequest(NamedTuple):
    job: Job  # with only the fields that a request sets. All the jobs that make this request share it.
    spec: NodeSpec
    mem_per_proc: int
    depend: str
    unread: tuple[str, ...]


@lru_cache(maxsize=4096)
def read_request(asked: Asked) -> PbsRequest:
    settings = _settings(asked)

    def take(*names: str) -> str:
        return next(filter(None, [settings.pop(name, "") for name in names]), "")

    job, unread = Job("", 0, 0, 0, 0), []
    job.qos, job.reservation = sys.intern(take("qos")), take("advres")
    job.mem = values.megabytes("mem", take("mem", "total_memory"), bare_unit="")
    job.gres = values.counts("gres", f"{take('gres')} {take('software')} gpus={take('ngpus', 'gpus')}")
    for name, follow in _FOLLOWERS.items():
        if text := take(name):
            try:
                follow(job, text)
            except BadRecord:
                unread.append(name)
    nodes, tasks = take("select", "nodes"), take("-L")
    spec = read_nodes(nodes) if nodes else read_tasks(tasks)
    if spec.parts:
        spec.give_to(job)
    if settings.get("procs", "0") != "0" and any(part.ppn for part in spec.parts):
        unread.append("procs beside nodes")
    counted = max(values.count(name, take(name)) for name in ("procs", "ncpus", "mppwidth", "size"))
    if counted > job.procs and not any(part.ppn for part in spec.parts):
        job.procs, job.needs = counted, job.needs._replace(parts=())
    job.procs, job.ppn = job.procs or 1, job.ppn or values.count("tpn", take("tpn", "mppnppn"))
    if spec.whole_nodes or take("node_exclusive").lower() in ("true", "1"):
        job.needs = job.needs._replace(access=WHOLE_NODES)
    unread += _place(job, take("place"))
    pmem, depend = values.megabytes("pmem", take("pmem"), bare_unit=""), take("depend")
    unread += (name for name, text in settings.items() if text.lower() not in _NOTHING)
    return PbsRequest(job, spec, pmem, depend, tuple(dict.fromkeys((*spec.unread, *unread))))


def _settings(asked: Asked) -> dict[str, str]:
    settings = dict(asked)
    for extension in filter(None, settings.pop("x", "").strip("'\"").split(";")):
        name, *text = re.split("[:=]", extension, maxsplit=1)
        settings[name.strip().lower()] = "".join(text) or "true"
    flags = f"{settings.pop('flags', '')},{settings.pop('jobflags', '')}"
    if reserved := re.search(r"(?i)\badvres[:=]([\w.-]+)", flags):
        settings["advres"], flags = reserved[1], flags.replace(reserved[0], "")
    settings |= {f"the flag {flag.upper()}": "true" for flag in values.names(flags)}
    return {name: text for name, text in settings.items() if name not in _WITHOUT_EFFECT}


def _place(job: Job, text: str) -> list[str]:
    """PBS Pro's `place`. Returns what is not followed."""
    unread = []
    for word in filter(None, text.split(":")):
        if word in ("excl", "exclhost"):
            job.needs = job.needs._replace(access=WHOLE_NODES)
        elif word in ("scatter", "vscatter"):
            job.ppn = job.ppn or int(not job.needs.parts)
            job.needs = job.needs._replace(scatter=job.procs > job.ppn)
        elif word == "pack":
            features = (name for part in job.needs.parts for name in part.features)
            job.ppn, job.features = job.procs, tuple(dict.fromkeys((*job.features, *features)))
            hosts = tuple(part.host for part in job.needs.parts if part.host)[:1]
            job.needs = job.needs._replace(parts=(), hosts=hosts or job.needs.hosts)
        elif word not in ("free", "shared"):
            unread.append(f"place={word.partition('=')[0]}")
    return unread


def _follow_hosts(job: Job, text: str) -> None:
    """A list ending in `^` is one to choose from, and one ending in `*` may be added to."""
    hosts = tuple(host_list(re.sub(r":ppn=\d+|[*^]$", "", text)))
    only, each = not text.endswith("*"), not text.endswith("^") and (len(hosts) > 1 or text.endswith("*"))
    job.needs = job.needs._replace(hosts=hosts if only else (), with_hosts=hosts if each else ())


def _follow_partition(job: Job, text: str) -> None:
    """A user may run further settings on, as in `gpu:nodes=1`."""
    if text.startswith("^") or "!" in text:
        raise BadRecord("an excluded partition")
    names = values.names(re.sub(r"[^:|,]*=.*", "", text).replace("|", ":"))
    if len(names) == 1 and names != ("ALL",):
        job.partition = names[0]
    elif len(names) > 1 and "ALL" not in names:
        job.needs = job.needs._replace(partitions=names)


def _needs(field: str, read: Callable[[str], Any]) -> Callable[[Job, str], None]:
    def follow(job: Job, text: str) -> None:
        job.needs = job.needs._replace(**{field: read(text)})

    return follow


_FOLLOWERS: dict[str, Callable[[Job, str], None]] = {
    "feature": lambda job, text: read_features(text).give_to(job),
    "partition": _follow_partition,
    "host": _follow_hosts,
    "hostlist": _follow_hosts,
    "excludenodes": _needs("not_hosts", lambda text: tuple(host_list(text))),
    "naccesspolicy": _needs("access", node_access),
    "nodeset": _needs("node_set", str),
    "template": _needs("template", str),
}
