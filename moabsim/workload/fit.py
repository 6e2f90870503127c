"""A real log set on a cluster that was described elsewhere, and perhaps in other words."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping

import attrs

from moabsim.diagnostics import Notice
from moabsim.phrases import counted, listed
from moabsim.workload.host_ranges import NodeNames
from moabsim.workload.inference import peak_use
from moabsim.workload.model import NO_NEEDS, Cluster, Job, Needs, Node, Workload
from moabsim.workload.named_hosts import with_named_hosts
from moabsim.workload.node_spec import parts_by_host


def fit_together(
    workload: Workload, cluster: Cluster, configured: Collection[str] = ()
) -> tuple[Workload, Cluster]:
    """Make sure that a job which really ran is not kept from running by a gap in the node list.

    `configured` names the features and generic resources that the policy gives to nodes. Jobs that
    name no hosts prove nothing, so their requests stand.
    """
    if any(job.hosts for job in workload.jobs):
        workload, cluster = _as_they_ran(workload, cluster, configured)
    return with_named_hosts(workload, cluster), cluster


def _as_they_ran(
    workload: Workload, cluster: Cluster, configured: Collection[str]
) -> tuple[Workload, Cluster]:
    notices: list[Notice] = []
    nodes = _nodes_by_host(workload.jobs, cluster)
    ran = [job for job in workload.jobs if job.hosts]
    offered = {name for node in cluster.nodes for name in (*node.features, *dict(node.gres))}
    offered |= {*configured, *dict(cluster.gres)}
    lacking = {name for job in ran for name in (*job.features, *dict(job.gres))}
    parts = {part for job in ran for part in job.needs.parts}
    lacking = lacking.union(*(part.features for part in parts)) - offered
    cluster = _serving(ran, nodes, cluster)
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
    kinds = Counter((node.procs, node.mem, node.features) for node in cluster.nodes if not node.down)
    jobs = [
        _on_what_is_left(fitted, kinds) if job.hosts and not fitted.hosts else fitted
        for job, fitted in zip(workload.jobs, jobs, strict=True)
    ]
    pairs = list(zip(workload.jobs, jobs, strict=True))
    if loosened := sum(
        job.needs.choices != fitted.needs.choices or job.needs.not_features != fitted.needs.not_features
        for job, fitted in pairs
    ):
        message = (
            f"{counted(loosened, 'job')} ran on nodes that are not known to suit the choice of features "
            "asked for. That choice is ignored."
        )
        notices.append(Notice("choices-ignored", message))
    if trimmed := sum(job.mem != fitted.mem for job, fitted in pairs):
        message = (
            f"{counted(trimmed, 'job')} ran, though the listed nodes have less memory than was asked for. "
            "The requests were cut to what they have."
        )
        notices.append(Notice("memory-trimmed", message))
    strays = [job for job, fitted in pairs if job.hosts and not fitted.hosts]
    if strays and not cluster.inferred:
        host = next(host for host, _ in strays[0].hosts if host not in nodes)
        message = (
            f"{counted(len(strays), 'job')} ran on hosts that are not in the node list, such as {host}. "
            "They are placed on the nodes that are, without any features that too few of those have."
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
        for host, part in parts_by_host(job) if job.needs.parts else ():
            if host in nodes:
                by_size[nodes[host].procs] |= lacking.intersection(part.features)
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
    mem = min([job.mem, *(node.mem * job.procs // procs for node, procs in placed if node.mem and procs)])
    if job.running and job.mem <= sum(node.mem for node, _ in placed):
        mem = job.mem  # it may hold as much on each node, however unevenly it is spread
    features = tuple(name for name in job.features if name not in ignored)
    gres = tuple(pair for pair in job.gres if pair[0] not in ignored)
    needs = job.needs if job.needs is NO_NEEDS else _fitted_needs(job, [node for node, _ in placed], ignored)
    if mem < job.mem:
        parts = tuple(part._replace(mem=0) for part in needs.parts)
        needs = needs._replace(parts=parts, mem_per_node=0, mem_per_proc=0) if needs != NO_NEEDS else needs
    if (hosts, mem, features, gres, needs) == (job.hosts, job.mem, job.features, job.gres, job.needs):
        return job
    return attrs.evolve(job, hosts=hosts, mem=mem, features=features, gres=gres, needs=needs)


def _on_what_is_left(job: Job, kinds: Counter[tuple[int, int, tuple[str, ...]]]) -> Job:
    """A job whose own nodes are gone from the list must make do with what the others have."""
    chunk = job.ppn or -(-job.procs // (job.nodes or job.procs))
    suitable = [
        (procs, mem, count)
        for (procs, mem, features), count in kinds.items()
        if procs >= chunk and set(job.features) <= set(features)
    ]
    if job.features and sum(count * (procs // chunk) * chunk for procs, _, count in suitable) < job.procs:
        return _on_what_is_left(attrs.evolve(job, features=()), kinds)
    if not job.mem:
        return job
    room = sum(
        count * (min(procs, mem * job.procs // job.mem if mem else procs) // chunk) * chunk
        for procs, mem, count in suitable
    )
    if room >= job.procs or not (limits := [mem // procs for procs, mem, _ in suitable if mem]):
        return job
    return attrs.evolve(job, mem=min(job.mem, min(limits) * job.procs))


def _fitted_needs(job: Job, ran_on: list[Node], ignored: set[str]) -> Needs:
    """Without what no node has, and without a choice that the job's own nodes would fail."""
    needs = job.needs
    parts = (
        part._replace(
            features=tuple(name for name in part.features if name not in ignored),
            gres=tuple(pair for pair in part.gres if pair[0] not in ignored),
        )
        for part in needs.parts
    )
    return needs._replace(
        parts=tuple(parts),
        gres_per_node=tuple(pair for pair in needs.gres_per_node if pair[0] not in ignored),
        choices=tuple(
            each for each in needs.choices if all(set(each) & set(node.features) for node in ran_on)
        ),
        not_features=tuple(
            name for name in needs.not_features if all(name not in node.features for node in ran_on)
        ),
    )


def _serving(ran: list[Job], nodes: Mapping[str, Node], cluster: Cluster) -> Cluster:
    """A listing tells which classes a node serves today. It also served those that a log shows on it."""
    served = {name for node in cluster.nodes for name in node.classes}
    further: dict[str, set[str]] = defaultdict(set)
    for job in ran if served else ():
        for host, _ in job.hosts:
            if job.job_class in served and (node := nodes.get(host)) and node.classes:
                further[node.name].add(job.job_class)
    wider = (
        attrs.evolve(node, classes=tuple(dict.fromkeys((*node.classes, *sorted(further[node.name])))))
        for node in cluster.nodes
    )
    return attrs.evolve(cluster, nodes=tuple(wider)) if further else cluster
