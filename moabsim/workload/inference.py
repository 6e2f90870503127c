"""A cluster pieced together from the hosts that jobs ran on."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping

from moabsim.diagnostics import Notice
from moabsim.phrases import counted, listed
from moabsim.workload.host_ranges import short_name
from moabsim.workload.model import FOREVER, Cluster, Job, Node
from moabsim.workload.node_spec import parts_by_host
from moabsim.workload.partitions import classes_served

_Use = tuple[Job, int]


def infer_cluster(jobs: Iterable[Job], slots: Mapping[str, int]) -> Cluster | None:
    """Each node gets enough for the jobs that ran on it, so that every one of them can run again."""
    uses: dict[str, list[_Use]] = defaultdict(list)
    for job in jobs:
        for host, procs in job.hosts:
            uses[host].append((job, procs))
    if not uses:
        return None
    proven = Counter(slots)
    for host in list(uses):  # one file may give the domain where another leaves it out
        short = host.partition(".")[0]
        if short != host and short in uses:
            uses[short] += uses.pop(host)
            proven[short] = max(proven[short], proven[host])
    served = classes_served({host: [job for job, _ in its if not job.running] for host, its in uses.items()})
    nodes = tuple(
        _node(host, uses[host], proven[host], served.get(host, ()))
        for host in sorted(uses, key=_natural_order)
    )
    notice = Notice(
        "cluster-inferred",
        f"No node list was given, so the cluster was inferred from the hosts that jobs ran on: "
        f"{counted(len(nodes), 'node')}, {counted(sum(node.procs for node in nodes), 'processor')}. "
        "A node has the processors, features and GPUs that its jobs used, and unlimited memory; one that ran "
        "nothing is missing. Give --nodes with the output of pbsnodes for the real cluster.",
    )
    return Cluster(nodes, notices=(notice, *_division(served)), inferred=True)


def _division(served: Mapping[str, tuple[str, ...]]) -> Iterator[Notice]:
    if groups := sorted(Counter(served.values()).items(), key=lambda group: (-group[1], group[0])):
        sizes = "; ".join(f"{listed(classes)} on {counted(size, 'node')}" for classes, size in groups[:6])
        message = f"Classes that never shared a node in the log are kept to their own nodes: {sizes}."
        yield Notice("classes-inferred", message)


def _node(name: str, uses: list[_Use], slots: int, classes: tuple[str, ...]) -> Node:
    features: dict[str, None] = {}
    resources: dict[str, list[_Use]] = defaultdict(list)
    for job, _ in uses:
        its_features, its_gres = _parts_on(name, job) if job.needs.parts else (job.features, _share(job))
        features.update(dict.fromkeys(its_features))
        for resource, amount in its_gres.items():
            resources[resource].append((job, amount))
    # Slot numbers are the better witness: a job's recorded end can overlap the start of the next.
    procs = max(slots, *(procs for _, procs in uses)) if slots else peak_use(uses)
    gres = tuple((resource, peak_use(takers)) for resource, takers in resources.items())
    return Node(name, procs, features=tuple(features), gres=gres, classes=classes)


def _share(job: Job) -> dict[str, int]:
    return {resource: -(-amount // len(job.hosts)) for resource, amount in job.gres}


def _parts_on(name: str, job: Job) -> tuple[tuple[str, ...], dict[str, int]]:
    """The features and resources that a job in parts took on one of its hosts."""
    placed = list(parts_by_host(job))
    of_parts = {resource for _, part in placed for resource, _ in part.gres}
    features = job.features
    gres = Counter({resource: amount for resource, amount in _share(job).items() if resource not in of_parts})
    for part in (part for host, part in placed if short_name(host) == short_name(name)):
        hosts = sum(other is part for _, other in placed)
        features += part.features
        gres.update({resource: -(-amount // hosts) for resource, amount in part.gres})
    return features, gres


def peak_use(uses: list[_Use]) -> int:
    """The most that was in use at once."""
    changes = []
    for job, amount in uses:
        if (start := job.recorded_start) is not None:
            changes += [(start, amount), (FOREVER if job.running else start + job.runtime, -amount)]
    peak, in_use = max((amount for _, amount in uses), default=0), 0
    for _, change in sorted(changes):
        in_use += change
        peak = max(peak, in_use)
    return peak


def _natural_order(name: str) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), name)
