"""The hosts that jobs ask for by name, set against the cluster."""

from functools import cache

import attrs

from moabsim.diagnostics import Notice
from moabsim.phrases import counted, listed
from moabsim.workload.host_ranges import NodeNames
from moabsim.workload.model import NO_NEEDS, Cluster, Job, Needs, Workload


def with_named_hosts(workload: Workload, cluster: Cluster) -> Workload:
    """Spell each host as the cluster does. In Torque's `nodes=fast`, the word may turn out to be a feature.

    A scheduler takes no job for a host that it lacks, so there such a request shows a gap in the node list,
    and is dropped. In a table it stands, and the job never fits.
    """
    askers = [job for job in workload.jobs if job.needs is not NO_NEEDS and _hosts_of(job.needs)]
    if not askers:
        return workload
    names = NodeNames(node.name for node in cluster.nodes)
    features = {name for node in cluster.nodes for name in node.features}
    unknown = {host for job in askers for host in _hosts_of(job.needs) if not names.get(host)}
    dropped = unknown - features if workload.from_scheduler or cluster.inferred else set()

    def known(*hosts: str) -> tuple[str, ...]:
        return tuple(names.get(host) or host for host in hosts if host not in dropped)

    @cache
    def fitted(needs: Needs) -> tuple[Needs, tuple[str, ...]]:
        meant = tuple(host for host in needs.hosts if host in unknown & features and len(needs.hosts) == 1)
        parts = tuple(
            part._replace(host="", features=(*part.features, part.host))
            if part.host in unknown and part.host in features
            else part._replace(host="".join(known(part.host)))
            for part in needs.parts
        )
        hosts = () if meant or dropped.intersection(needs.hosts) else known(*needs.hosts)
        each, none = known(*needs.with_hosts), known(*needs.not_hosts)
        return needs._replace(hosts=hosts, parts=parts, with_hosts=each, not_hosts=none), meant

    def refitted(job: Job) -> Job:
        needs, meant = fitted(job.needs)
        return attrs.evolve(job, needs=needs, features=tuple(dict.fromkeys((*job.features, *meant))))

    changed = {id(job): refitted(job) for job in askers}
    notices = []
    if lost := [job for job in askers if dropped.intersection(_hosts_of(job.needs._replace(not_hosts=())))]:
        message = (
            f"{counted(len(lost), 'job')} asked for a host or feature that is not in the node list "
            f"({listed(sorted(dropped))}). Any node will do for them, so they may start too soon."
        )
        notices.append(Notice("named-hosts-unknown", message))
    jobs = [changed.get(id(job), job) for job in workload.jobs]
    return attrs.evolve(workload, jobs=jobs, notices=(*workload.notices, *notices))


def _hosts_of(needs: Needs) -> tuple[str, ...]:
    return (
        *needs.hosts,
        *needs.with_hosts,
        *needs.not_hosts,
        *(part.host for part in needs.parts if part.host),
    )
