"""A real log set on a cluster that was described elsewhere, and perhaps in other words."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

import attrs

from moabsim.diagnostics import Notice
from moabsim.phrases import counted, listed
from moabsim.workload.host_ranges import NodeNames
from moabsim.workload.inference import peak_use
from moabsim.workload.model import Cluster, Job, Node, Workload


def fit_together(
    workload: Workload, cluster: Cluster, configured: Collection[str] = ()
) -> tuple[Workload, Cluster]:
    """Make sure that a job which really ran is not kept from running by a gap in the node list.

    `configured` names the features and generic resources that the policy gives to nodes. Jobs that
    name no hosts prove nothing, so a workload of such jobs comes back as it is.
    """
    if not any(job.hosts for job in workload.jobs):
        return workload, cluster
    notices: list[Notice] = []
    nodes = _nodes_by_host(workload.jobs, cluster)
    ran = [job for job in workload.jobs if job.hosts]
    offered = {name for node in cluster.nodes for name in (*node.features, *dict(node.gres))}
    offered |= {*configured, *dict(cluster.gres)}
    lacking = {name for job in ran for name in (*job.features, *dict(job.gres))} - offered
    cluster, lent = _lend_features(ran, lacking, nodes, cluster)
    if lent:
        message = (
            f"Jobs ran with features that no node has: {', '.join(sorted(lent))}. Each was given to all "
            "nodes with as many processors as those that the jobs ran on."
        )
        notices.append(Notice("features-inferred", message))
    if ignored := lacking - lent:
        message = f"No node has {', '.join(sorted(ignored))}, yet jobs ran that asked. This is ignored."
        notices.append(Notice("requests-ignored", message))
    jobs = [_fitted(job, nodes, ignored) for job in workload.jobs]
    pairs = list(zip(workload.jobs, jobs, strict=True))
    if trimmed := sum(job.mem != fitted.mem for job, fitted in pairs):
        message = (
            f"{counted(trimmed, 'job')} ran on nodes with less memory than was asked for. "
            "The requests were cut to what those nodes have."
        )
        notices.append(Notice("memory-trimmed", message))
    strays = [job for job, fitted in pairs if job.hosts and not fitted.hosts]
    if strays and not cluster.inferred:
        host = next(host for host, _ in strays[0].hosts if host not in nodes)
        message = (
            f"{counted(len(strays), 'job')} ran on hosts that are not in the node list, such as {host}. "
            "They are placed on the nodes that are."
        )
        notices.append(Notice("unknown-hosts", message))
    return attrs.evolve(workload, jobs=jobs, notices=(*workload.notices, *notices)), cluster


def up_as_logged(workload: Workload, cluster: Cluster) -> Cluster:
    """A listing tells which nodes are down today. Those that a log shows working were not down then."""
    down = [node.name for node in cluster.nodes if node.down]
    if not down or workload.snapshot or not workload.jobs:
        return cluster
    # A job that is merely running at the start may be the last on a node that is being drained.
    ran = [job for job in workload.jobs if workload.history or not job.running]
    if any(job.hosts for job in ran):
        working = {node.name for node in _nodes_by_host([*workload.history, *ran], cluster).values()}
        proof = "the log shows jobs running there"
    else:
        most = peak_use([(job, job.procs) for job in ran if job.recorded_start is not None])
        working = set(down) if most > sum(node.procs for node in cluster.nodes if not node.down) else set()
        proof = "the log shows more processors in use than the others have"
    notices = []
    if up := [name for name in down if name in working]:
        message = (
            f"Listed as down, but up in this replay, since {proof}: {counted(len(up), 'node')} "
            f"({listed(up)}). To replay without a node, take it out of the list."
        )
        notices.append(Notice("nodes-up-in-log", message))
    if idle := [name for name in down if name not in working]:
        message = f"Listed as down, and so given no job: {counted(len(idle), 'node')} ({listed(idle)})."
        notices.append(Notice("nodes-down", message))
    nodes = (
        attrs.evolve(node, down=False) if node.down and node.name in working else node
        for node in cluster.nodes
    )
    return attrs.evolve(cluster, nodes=tuple(nodes), notices=(*cluster.notices, *notices))


def within_partitions(workload: Workload, cluster: Cluster, configured: Collection[str] = ()) -> Workload:
    """Drop each request for a partition that no node is known to be in: pbsnodes names none at all."""
    unknown = {job.partition for job in workload.jobs} - {"", *configured}
    if not (unknown := unknown.difference(node.partition for node in cluster.nodes)):
        return workload
    jobs = [attrs.evolve(job, partition="") if job.partition in unknown else job for job in workload.jobs]
    askers = sum(job.partition in unknown for job in workload.jobs)
    notice = Notice(
        "partitions-unknown",
        f"No node is known to be in the partition asked for by {counted(askers, 'job')} "
        f"({', '.join(sorted(unknown))}), so any node will do, and they may start too soon. "
        "'checknode --xml ALL' gives a node list with partitions.",
    )
    return attrs.evolve(workload, jobs=jobs, notices=(*workload.notices, notice))


def _nodes_by_host(jobs: Iterable[Job], cluster: Cluster) -> dict[str, Node]:
    """The node for each host that jobs name, with or without its domain."""
    nodes = {node.name: node for node in cluster.nodes}
    names, hosts = NodeNames(nodes), {host for job in jobs for host, _ in job.hosts}
    return {host: nodes[name] for host in hosts if (name := names.get(host))}


def _lend_features(
    ran: list[Job], lacking: set[str], nodes: Mapping[str, Node], cluster: Cluster
) -> tuple[Cluster, set[str]]:
    """Sites often set features in moab.cfg or a second resource manager, where pbsnodes cannot see them."""
    by_size: dict[int, set[str]] = defaultdict(set)
    for job in ran:
        if features := lacking.intersection(job.features):
            for host, _ in job.hosts:
                if host in nodes:
                    by_size[nodes[host].procs] |= features
    richer = tuple(
        attrs.evolve(node, features=(*node.features, *sorted(by_size[node.procs])))
        if node.procs in by_size
        else node
        for node in cluster.nodes
    )
    return attrs.evolve(cluster, nodes=richer), set().union(*by_size.values())


def _fitted(job: Job, nodes: Mapping[str, Node], ignored: set[str]) -> Job:
    known = all(host in nodes for host, _ in job.hosts)
    placed = [(nodes[host], procs) for host, procs in job.hosts] if known else []
    hosts = tuple((node.name, procs) for node, procs in placed)
    mem = min([job.mem, *(node.mem // procs * job.procs for node, procs in placed if node.mem and procs)])
    features = tuple(name for name in job.features if name not in ignored)
    gres = tuple(pair for pair in job.gres if pair[0] not in ignored)
    if (hosts, mem, features, gres) == (job.hosts, job.mem, job.features, job.gres):
        return job
    return attrs.evolve(job, hosts=hosts, mem=mem, features=features, gres=gres)
