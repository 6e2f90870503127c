"""A cluster pieced together from the hosts that jobs ran on."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

from moabsim.diagnostics import Notice
from moabsim.phrases import counted
from moabsim.workload.model import FOREVER, Cluster, Job, Node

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
    nodes = tuple(_node(host, uses[host], proven[host]) for host in sorted(uses, key=_natural_order))
    notice = Notice(
        "cluster-inferred",
        f"No node list was given, so the cluster was inferred from the hosts that jobs ran on: "
        f"{counted(len(nodes), 'node')}, {counted(sum(node.procs for node in nodes), 'processor')}. "
        "A node has the processors, features and GPUs that its jobs used, and unlimited memory; one that ran "
        "nothing is missing. Give --nodes with the output of pbsnodes for the real cluster.",
    )
    return Cluster(nodes, notices=(notice,), inferred=True)


def _node(name: str, uses: list[_Use], slots: int) -> Node:
    features: dict[str, None] = {}
    resources: dict[str, list[_Use]] = defaultdict(list)
    for job, _ in uses:
        features.update(dict.fromkeys(job.features))
        for resource, amount in job.gres:
            resources[resource].append((job, -(-amount // len(job.hosts))))
    # Slot numbers are the better witness: a job's recorded end can overlap the start of the next.
    procs = max(slots, *(procs for _, procs in uses)) if slots else peak_use(uses)
    gres = tuple((resource, peak_use(takers)) for resource, takers in resources.items())
    return Node(name, procs, features=tuple(features), gres=gres)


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
