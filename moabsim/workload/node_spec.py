"""Requests for nodes as PBS users write them: `2:ppn=8:fast+n07:ppn=4`, `2:ncpus=8:mem=4gb` or `tasks=2`."""

import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from moabsim.workload import values
from moabsim.workload.model import Counts, Job, Part
from moabsim.workload.tally import BadRecord

_GPU_MODES = {
    "default",
    "shared",
    "exclusive",
    "exclusive_process",
    "exclusive_thread",
    "reseterr",
    "prohibited",
}
_WITHOUT_EFFECT = {
    "mpiprocs",
    "ompthreads",
    "usecores",
    "usethreads",
    "allowthreads",
    "cpt",
    "cgroup_per_task",
}
_WITHOUT_EFFECT |= {"cgroup_per_host", "cph"}
_NOTHING = {"", "0", "false"}


class NodeSpec(NamedTuple):
    parts: tuple[Part, ...] = ()  # no two are alike
    whole_nodes: bool = False
    unread: tuple[str, ...] = ()  # the names of the settings that are not followed

    @property
    def procs(self) -> int:
        return sum(part.procs for part in self.parts)

    def give_to(self, job: Job) -> None:
        """Set the job's size and shape, and add to its features and resources."""
        first, *others = self.parts
        shared = [name for name in first.features if all(name in part.features for part in others)]
        job.procs, job.ppn = self.procs, first.ppn if all(part.ppn == first.ppn for part in others) else 0
        job.features = tuple(dict.fromkeys((*shared, *job.features)))
        job.mem = max(job.mem, sum(part.mem for part in self.parts))
        job.gres = tuple((dict(job.gres) | dict(_added(part.gres for part in self.parts))).items())
        if others:
            parts = tuple(
                part._replace(features=tuple(name for name in part.features if name not in job.features))
                for part in self.parts
            )
            job.needs = job.needs._replace(parts=parts)
        elif first.host:
            job.needs = job.needs._replace(hosts=(first.host,))


@lru_cache(maxsize=4096)
def read_nodes(text: str) -> NodeSpec:
    """Torque's `nodes=`, or PBS Pro's `select=`. What follows a `#` holds for every part."""
    chunks, *for_all = text.split("#")
    words = [word for word in for_all if word != "excl"]
    return _spec(((*chunk.split(":"), *words) for chunk in chunks.split("+")), "excl" in for_all)


@lru_cache(maxsize=4096)
def read_tasks(text: str) -> NodeSpec:
    """Torque's `-L tasks=2:lprocs=4:gpus=1`, which may be repeated."""
    chunks = [
        f"{count}:lprocs=1{rest}".split(":") for count, rest in re.findall(r"tasks=([^\s:]+)(\S*)", text)
    ]
    whole = any(term in ("place=node", "lprocs=all") for chunk in chunks for term in chunk)
    return _spec(([term for term in chunk if term != "place=node"] for chunk in chunks), whole)


def _spec(chunks: Iterable[Sequence[str]], whole_nodes: bool) -> NodeSpec:
    unread: dict[str, None] = {}
    counts: Counter[Part] = Counter()
    for terms in chunks:
        count, each = _chunk(list(filter(None, terms)), unread)
        counts[each] += count
    parts = tuple(
        each._replace(
            procs=each.procs * count,
            mem=each.mem * count,
            gres=tuple((name, amount * count) for name, amount in each.gres),
        )
        for each, count in counts.items()
        if count
    )
    return NodeSpec(parts, whole_nodes, tuple(unread))


def _chunk(terms: list[str], unread: dict[str, None]) -> tuple[int, Part]:
    """How many times a chunk is asked for, and what one takes."""
    count, host = 1, ""
    if terms and "=" not in terms[0]:
        first = terms.pop(0)
        count, host = (values.count("nodes", first), "") if re.fullmatch(r"-?\d+", first) else (1, first)
    ppn, mem, features, gres = 0, 0, [], []
    for term in terms:
        name, is_set, value = term.partition("=")
        if name in _WITHOUT_EFFECT or term in _GPU_MODES:
            continue
        if not is_set:
            features.append(name)
        elif name in ("ppn", "ncpus", "lprocs") and value != "all":
            ppn = values.count("ppn", value)
        elif name in ("gpus", "ngpus"):
            gres.append(values.counts("gpus", f"gpus={value}"))
        elif name == "gres":
            gres.append(values.counts("gres", value))
        elif name in ("mem", "memory"):
            mem = values.megabytes(name, value, bare_unit="")
        elif name in ("host", "vnode"):
            host = value.partition("[")[0]
        elif name == "feature" and not re.search("[|!]", value):
            features += value.split("&")
        elif value.lower() not in _NOTHING:
            unread[term if value == "all" or name == "place" else name] = None
    return count, Part(ppn or 1, ppn, values.names(":".join(features)), mem, _added(gres), sys.intern(host))


def _added(amounts: Iterable[Counts]) -> Counts:
    total: Counter[str] = Counter()
    for each in amounts:
        total.update(dict(each))
    return tuple(total.items())


def typed_nodes(text: str) -> NodeSpec:
    """In a table there is no counting of what is not followed: it is a mistake."""
    spec = read_nodes(text)
    if spec.unread or not spec.parts:
        raise BadRecord("the request for nodes is not understood", text, "write it as 1:ppn=2:bigmem+4:ppn=8")
    return spec


def parts_text(parts: Iterable[Part]) -> str:
    return "+".join(":".join(_terms(part)) for part in parts)


def _terms(part: Part) -> Iterator[str]:
    count = part.procs // (part.ppn or 1)
    yield part.host if part.host and count == 1 and not part.host.isdecimal() else str(count)
    if part.host and (count > 1 or part.host.isdecimal()):
        yield f"host={part.host}"
    if part.ppn:
        yield f"ppn={part.ppn}"
    yield from part.features
    if part.mem:
        yield f"mem={part.mem // count}mb"
    for name, amount in part.gres:
        yield f"gpus={amount // count}" if name == "gpus" else f"gres={name}={amount // count}"


def parts_by_host(job: Job) -> Iterator[tuple[str, Part]]:
    """The hosts that each part really ran on. `exec_host` lists them in the order of the request."""
    hosts = iter(job.hosts)
    host, left = "", 0
    for part in job.needs.parts:
        wanted = part.procs
        while wanted > 0:
            if not left:
                host, left = next(hosts, ("", wanted))
            if host:
                yield host, part
            taken = min(left, wanted)
            left, wanted = left - taken, wanted - taken
