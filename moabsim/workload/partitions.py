"""Which partition a node is in, and which classes it serves, as far as the jobs that ran on it show."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence

import attrs

from moabsim.diagnostics import Notice
from moabsim.phrases import counted, listed
from moabsim.workload.host_ranges import NodeNames
from moabsim.workload.model import Cluster, Job, Node, Workload


def with_partitions(
    workload: Workload, cluster: Cluster, configured: Collection[str] = ()
) -> tuple[Workload, Cluster]:
    """pbsnodes names no partitions, so learn them, and drop each request for one that stays unknown.

    `configured` names the partitions that the policy gives to nodes.
    """
    asked = {job.partition for job in workload.jobs}
    asked.update(name for job in workload.jobs if job.needs.partitions for name in job.needs.partitions)
    if not (unknown := asked - {"", *configured, *(node.partition for node in cluster.nodes)}):
        return workload, cluster
    notices = []
    if not configured and not any(node.partition for node in cluster.nodes):
        learned = _partitions((*workload.history, *workload.jobs), cluster)
        if sizes := Counter(learned.values()):
            nodes = tuple(attrs.evolve(node, partition=learned.get(node.name, "")) for node in cluster.nodes)
            cluster, unknown = attrs.evolve(cluster, nodes=nodes), unknown - set(sizes)
            notices.append(Notice("partitions-inferred", _learned_message(sizes, cluster)))
    jobs = [_without(job, unknown) for job in workload.jobs] if unknown else workload.jobs
    if askers := sum(job is not before for job, before in zip(jobs, workload.jobs, strict=True)):
        message = (
            f"No node is known to be in the partition asked for by {counted(askers, 'job')} "
            f"({', '.join(sorted(unknown))}), so any node will do, and they may start too soon. "
            "'checknode --xml ALL' gives a node list with partitions."
        )
        notices.append(Notice("partitions-unknown", message))
    return attrs.evolve(workload, jobs=jobs, notices=(*workload.notices, *notices)), cluster


def _without(job: Job, unknown: set[str]) -> Job:
    if job.partition in unknown:
        return attrs.evolve(job, partition="")
    if job.needs.partitions and unknown.issuperset(job.needs.partitions):
        return attrs.evolve(job, needs=job.needs._replace(partitions=()))
    return job


def _learned_message(sizes: Counter[str], cluster: Cluster) -> str:
    counts = [f"{name} ({counted(size, 'node')})" for name, size in sizes.most_common()]
    alike = "" if cluster.inferred else ", or ran on a node with the same processors, memory and GPUs"
    rest = len(cluster.nodes) - sizes.total()
    return (
        f"A node is taken to be in the partition whose jobs ran on it{alike}: {listed(counts)}. "
        + (f"Jobs that ask for a partition cannot use the other {counted(rest, 'node')}. " if rest else "")
        + "'checknode --xml ALL' gives a node list with partitions."
    )


def _partitions(jobs: Sequence[Job], cluster: Cluster) -> dict[str, str]:
    """By node. A node is in one partition, and a job's nodes are all in the same."""
    ran = [job for job in jobs if job.recorded_start is not None]
    if 2 * sum(not job.hosts for job in ran) > len(ran):  # the node list is of another time
        return {}
    names, uses = NodeNames(node.name for node in cluster.nodes), []
    for partition, hosts in {(job.partition, job.hosts) for job in ran if job.hosts}:
        if nodes := [name for host, _ in hosts if (name := names.get(host))]:
            uses.append((partition, nodes))
    groups = _connected(uses)
    learned = {node: next(iter(named)) for named, nodes in groups if len(named) == 1 for node in nodes}
    if cluster.inferred:
        return learned
    by_name = {node.name: node for node in cluster.nodes}
    seen: dict[Hashable, set[str]] = defaultdict(set)
    for named, members in groups:
        for name in members:
            seen[_hardware(by_name[name])] |= named
    alone = set(by_name).difference(*(members for _, members in groups))
    settled = set(learned.values())
    for members in [*(members for named, members in groups if not named), *({name} for name in alone)]:
        likely = {frozenset(seen[_hardware(by_name[name])]) for name in members}
        if len(likely) == 1 and len(named := set(likely.pop())) == 1 and named <= settled:
            learned |= dict.fromkeys(members, named.pop())
    return learned


def _hardware(node: Node) -> Hashable:
    """Equal nodes report slightly different memory."""
    return node.procs, round(4 * math.log2(node.mem or 1)), node.gres


def classes_served(uses: Mapping[str, Sequence[Job]]) -> dict[str, tuple[str, ...]]:
    """By node, from its finished jobs. It takes classes that never met on a node to show a division."""
    runs = Counter((job.job_class, node) for node, jobs in uses.items() for job in jobs if job.job_class)
    apart, rest = [], (set[str](), set[str]())
    for classes, nodes in _connected((name, [node]) for name, node in runs):
        if sum(runs[name, node] for name in classes for node in nodes) > len(nodes):
            apart.append((classes, nodes))
        else:  # each ran once, so they may have been kept apart by chance
            rest = rest[0] | classes, rest[1] | nodes
    groups = [*apart, rest] if rest[0] else apart
    return {node: tuple(sorted(classes)) for classes, nodes in groups for node in nodes} if groups[1:] else {}


def _connected(uses: Iterable[tuple[str, Sequence[str]]]) -> list[tuple[set[str], set[str]]]:
    """Join uses that share a name or a node: the names and the nodes of each group. A name may be empty."""
    parents: dict[tuple[bool, str], tuple[bool, str]] = {}

    def root(key: tuple[bool, str]) -> tuple[bool, str]:
        while (parent := parents.setdefault(key, key)) != key:
            parents[key] = parents[parent]
            key = parents[key]
        return key

    for name, nodes in uses:
        first = root((True, nodes[0]))
        for key in [*((True, node) for node in nodes[1:]), *([(False, name)] if name else [])]:
            parents[root(key)] = first
    groups: dict[tuple[bool, str], tuple[set[str], set[str]]] = defaultdict(lambda: (set(), set()))
    for is_node, name in list(parents):
        groups[root((is_node, name))][is_node].add(name)
    return list(groups.values())
