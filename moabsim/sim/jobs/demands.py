"""Works out which nodes suit a job, from what it asks for and what the policy demands of it."""

from collections.abc import Collection, Hashable, Iterator, Sequence
from math import gcd, lcm

import attrs

from moabsim.diagnostics import Notice
from moabsim.phrases import listed
from moabsim.policy.model import NodeAccess, NodeMatch, Policy
from moabsim.policy.model.basics import INFINITY
from moabsim.policy.model.entitlements import Entitlements
from moabsim.policy.model.node_sets import NodeSet, parse_node_set
from moabsim.policy.model.nodes import class_hosts
from moabsim.sim.nodes.machine import EXCLUSIVE_ACCESS, MEMORY, Machine
from moabsim.sim.nodes.masks import ALL_NODES, mask_of
from moabsim.sim.nodes.parts import in_parts
from moabsim.sim.nodes.request import NodeRequest, SuitableNodes, suitable_nodes
from moabsim.sim.nodes.sets import WithinSet, sets_on
from moabsim.workload.model import NO_NEEDS, Counts, Job, Part


class Demands:
    def __init__(self, policy: Policy, machine: Machine, global_resources: Collection[str]) -> None:
        self.policy = policy
        self.machine = machine
        self.global_resources = global_resources
        self.unknown_resources: set[str] = set()
        self.empty_sets: dict[NodeSet, None] = {}
        self.known: dict[Hashable, SuitableNodes] = {}
        self.class_nodes: dict[str, int] = {}

    def suitable(self, job: Job, granted: Entitlements, mem: int) -> SuitableNodes:
        needs = None if job.needs is NO_NEEDS else job.needs
        sized = job.procs if mem or job.gres or job.nodes or job.ppn > job.procs or needs else 0
        key = (
            granted.memberships,
            job.features,
            job.ppn,
            job.nodes,
            mem,
            job.gres,
            job.partition,
            sized,
            needs,
        )
        if not (suitable := self.known.get(key)):
            request = self._request(job, granted, mem)
            if needs and (parts := needs.parts or self._around_hosts(job)):
                request = self._in_parts(request, job, parts, mem)
            if node_set := (needs and parse_node_set(needs.node_set)) or granted.node_set:
                request = self._in_set(request, node_set)
            suitable = self.known[key] = self._set_against_machine(request)
        return suitable

    def relaxed(self, suitable: SuitableNodes) -> SuitableNodes | None:
        """What a job that demands a node set settles for after NODESETDELAY, if it ever does."""
        within = suitable.request.arrangement
        if not isinstance(within, WithinSet) or not 0 < self.policy.node_sets.delay.value < INFINITY:
            return None
        wish = attrs.evolve(within, is_demand=False)
        return self._set_against_machine(suitable.request._replace(arrangement=wish))

    def notices(self) -> Iterator[Notice]:
        if self.unknown_resources:
            message = (
                f"Jobs ask for {', '.join(sorted(self.unknown_resources))}, which neither the nodes nor the "
                "policy declare. Those requests hold no job back."
            )
            yield Notice("undeclared-resource", message)
        for node_set in self.empty_sets:
            message = (
                f"No node has a feature of the node set ({listed(node_set.features) or 'any feature'}), "
                "so it holds no job back. Give a node list with features."
            )
            yield Notice("empty-node-set", message, node_set.span)

    def _in_set(self, request: NodeRequest, node_set: NodeSet) -> NodeRequest:
        if not sets_on(self.machine, node_set):
            self.empty_sets[node_set] = None
            return request
        rules = self.policy.node_sets
        within = WithinSet(node_set, rules.order.value, rules.delay.value > 0, request.arrangement)
        return request._replace(arrangement=within)

    def _set_against_machine(self, request: NodeRequest) -> SuitableNodes:
        if request not in self.known:
            self.known[request] = suitable_nodes(self.machine, request)
        return self.known[request]

    def _request(self, job: Job, granted: Entitlements, mem: int) -> NodeRequest:
        needs, named = job.needs, self.machine.named
        hosts = self._nodes_of_class(granted.credentials.job_class)
        if needs.hosts:
            hosts &= named(needs.hosts)
        if needs.not_hosts:
            hosts &= ~named(needs.not_hosts)
        self.unknown_resources.update(name for name, _ in needs.licences if name not in self.global_resources)
        asks_features = job.features or needs.choices or any(part.features for part in needs.parts)
        request = NodeRequest(
            features=tuple(
                sorted({*(job.features if asks_features else granted.default_features), *granted.features})
            ),
            choices=needs.choices,
            not_features=needs.not_features,
            hosts=hosts,
            named_hosts=needs.hosts,
            partitions=self._partitions(granted, (job.partition,) if job.partition else needs.partitions),
            one_chunk_each=needs.scatter,
            access=_access(needs.access, granted.node_access.value),
            class_procs=granted.procs_per_node.value if granted.procs_per_node else 0,
        )
        chunk = min(job.ppn, job.procs) or (-(-job.procs // job.nodes) if job.nodes else 0)
        request = self._sized(request, job.procs, chunk, bool(job.ppn), mem, job.gres)
        if needs.task_procs and not chunk:
            return request._replace(chunk=min(job.procs, lcm(request.chunk, needs.task_procs)))
        return request

    def _sized(
        self, request: NodeRequest, procs: int, chunk: int, has_ppn: bool, mem: int, gres: Counts
    ) -> NodeRequest:
        match = self.policy.node_match.value
        needs = [(MEMORY, mem)] if mem and self.machine.total_mem else []
        tasks = procs
        for name, count in gres:
            if count and name in self.machine.gres_names:
                needs.append((name, count))
                tasks = gcd(tasks, count)  # a unit is not split between nodes
            elif count and name not in self.global_resources:
                self.unknown_resources.add(name)
        return request._replace(
            chunk=chunk or procs // tasks,
            one_chunk_each=bool(chunk) and (request.one_chunk_each or NodeMatch.EXACTNODE in match),
            exact_size=has_ppn and NodeMatch.EXACTPROC in match,
            needs=tuple((name, n // gcd(n, procs), procs // gcd(n, procs)) for name, n in needs),
        )

    def _in_parts(self, whole: NodeRequest, job: Job, parts: Sequence[Part], mem: int) -> NodeRequest:
        """Each part has nodes of its own; unless the cluster could hold the job only if they share."""
        own_gres = any(part.gres for part in parts)
        requests = []
        for part in parts:
            request = whole._replace(
                features=tuple(sorted({*whole.features, *part.features})),
                one_chunk_each=job.needs.scatter,
                hosts=whole.hosts & self.machine.named([part.host]) if part.host else whole.hosts,
                named_hosts=(part.host,) if part.host else whole.named_hosts,
            )
            part_mem = part.mem or mem * part.procs // job.procs
            gres = (
                part.gres if own_gres else tuple((name, n * part.procs // job.procs) for name, n in job.gres)
            )
            chunk = min(part.ppn, part.procs)
            requests.append(
                (self._sized(request, part.procs, chunk, bool(chunk), part_mem, gres), part.procs)
            )
        named = tuple(dict.fromkeys(part.host for part in parts if part.host))
        apart = in_parts(whole, requests)
        together = whole._replace(
            features=tuple(sorted({name for request, _ in requests for name in request.features})),
            hosts=whole.hosts & self.machine.named(named) if named else whole.hosts,
            chunk=job.procs,
        )
        fits = [each for each in (apart, together) if self._set_against_machine(each).capacity >= job.procs]
        return together if fits == [together] and len(named) < 2 else apart

    def _around_hosts(self, job: Job) -> list[Part]:
        """A job that must have some hosts takes what it can of each, and the rest anywhere."""
        hosts, machine = job.needs.with_hosts, self.machine
        parts, left = [], job.procs
        for place, host in enumerate(hosts):
            size = machine.procs[machine.numbers[host]] if host in machine.numbers else 1
            if procs := min(left, job.ppn or min(size, -(-left // (len(hosts) - place)))):
                parts.append(Part(procs, procs, host=host))
                left -= procs
        return [*parts, Part(left, job.ppn)] if parts and left else parts

    def _nodes_of_class(self, job_class: str) -> int:
        """The policy's host list; or else the nodes that are known to serve the class, if any is."""
        if job_class not in self.class_nodes:
            machine, nodes = self.machine, ALL_NODES
            if hosts := class_hosts(self.policy, job_class):
                nodes = machine.named(hosts.value.select(list(machine.numbers)))
            elif any(job_class in node.classes for node in machine.nodes):
                numbered = enumerate(machine.nodes)
                nodes = mask_of(n for n, node in numbered if job_class in node.classes or not node.classes)
            self.class_nodes[job_class] = nodes
        return self.class_nodes[job_class]

    def _partitions(self, granted: Entitlements, asked: tuple[str, ...]) -> tuple[str, ...]:
        allowed = [
            name
            for name in asked or self.machine.by_partition
            if name in self.machine.by_partition
            and (not granted.partitions or name in granted.partitions.value)
        ]
        return tuple(sorted(allowed, key=lambda name: name != granted.default_partition))


def _access(asked: str, granted: NodeAccess) -> NodeAccess:
    """A job may ask to share its nodes less than the policy would have it, but not more."""
    if granted in EXCLUSIVE_ACCESS or asked == NodeAccess.SHARED or asked not in NodeAccess.__members__:
        return granted
    return NodeAccess[asked]
