"""Makes jobs, nodes and events that come from different files agree."""

import attrs

from moabsim.diagnostics import Notice
from moabsim.phrases import counted, listed
from moabsim.policy.model import Policy
from moabsim.sim.nodes.one_offs import reservation_meant
from moabsim.source.default_sizes import with_default_sizes
from moabsim.workload.fit import fit_together
from moabsim.workload.model import Cluster, EventKind, Events, Workload
from moabsim.workload.partitions import with_partitions


def fitted(policy: Policy, workload: Workload, cluster: Cluster) -> tuple[Workload, Cluster]:
    """No gap in the user's files keeps a job from running that really ran."""
    configs = policy.node_configs
    names = {name for config in configs if config.features for name in config.features.value}
    names |= {name for config in configs if config.gres for name, _ in config.gres.value}
    names |= {name for name, _ in policy.global_gres.value}
    workload, cluster = fit_together(with_default_sizes(workload, policy.queues), cluster, names)
    partitions = {config.partition.value for config in configs if config.partition}
    workload, cluster = with_partitions(workload, cluster, partitions)
    return _without_unknown_reservations(policy, workload, cluster), cluster


def with_events(cluster: Cluster, further: Events, begin: int) -> Cluster:
    """A node that is listed as down comes back when an outage that names it, and is under way, ends."""
    returning = {
        name
        for event in further.events
        if event.kind is EventKind.DOWN and (event.start or 0) <= begin < (event.end or 0)
        for name in event.nodes or ()
    }
    return attrs.evolve(
        cluster,
        nodes=tuple(attrs.evolve(n, down=False) if n.name in returning else n for n in cluster.nodes),
        events=tuple(dict.fromkeys((*cluster.events, *further.events))),
        skipped=(*cluster.skipped, *further.skipped),
        notices=(*cluster.notices, *further.notices),
    )


def with_events_of(cluster: Cluster, former: Cluster) -> Cluster:
    """Another cluster keeps the calendar, as far as it has the nodes that the events name."""
    events = tuple(dict.fromkeys((*cluster.events, *former.events)))
    named = dict.fromkeys(name for event in events for name in event.nodes or ())
    known = {node.name for node in cluster.nodes}
    notices = cluster.notices
    if lacking := [name for name in named if name not in known]:
        message = (
            f"Outages or reservations name {counted(len(lacking), 'node')} that the other cluster lacks "
            f"({listed(lacking)}). No other node takes their place."
        )
        notices += (Notice("events-off-the-cluster", message),)
    return attrs.evolve(cluster, events=events, notices=notices)


def _without_unknown_reservations(policy: Policy, workload: Workload, cluster: Cluster) -> Workload:
    """A reservation in which jobs really ran existed, though no file tells of it."""
    used = {job.reservation for job in workload.jobs if job.reservation and job.recorded_start is not None}
    names = dict.fromkeys([*(each.name for each in policy.standing), *(each.name for each in cluster.events)])
    if not (unknown := {name for name in used if reservation_meant(name, names) not in names}):
        return workload
    jobs = [attrs.evolve(job, reservation="") if job.reservation in unknown else job for job in workload.jobs]
    askers = sum(job.reservation in unknown for job in workload.jobs)
    message = (
        f"No file describes the reservation that {counted(askers, 'job')} asked for "
        f"({listed(sorted(unknown))}), so any node will do. Give it with --events."
    )
    notice = Notice("reservations-unknown", message)
    return attrs.evolve(workload, jobs=jobs, notices=(*workload.notices, notice))
