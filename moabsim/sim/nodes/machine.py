"""The cluster as the policy describes it, numbered so that the node to use first has the highest bit."""

from collections.abc import Callable, Iterable

from moabsim.policy.model import Allocation, NodeAccess, NodeConfig, Policy
from moabsim.policy.model.nodes import configured_node
from moabsim.sim.nodes.masks import mask_of, masks_by_key
from moabsim.workload.model import Cluster, EventKind, Node, reservation_stem

MEMORY = ""
"""Memory's name among a node's consumables; no generic resource can be called this."""

EXCLUSIVE_ACCESS = (NodeAccess.SINGLEJOB, NodeAccess.SINGLETASK)
DEFAULT_PARTITION = "DEFAULT"


class Machine:
    def __init__(self, policy: Policy, cluster: Cluster, memory_rank: Callable[[int], int] = int) -> None:
        """`memory_rank` is how MINRESOURCE compares amounts of memory."""
        listed = [configured_node(policy, node) for node in cluster.nodes]
        configured = [(node, config) for node, config in listed if not node.down and node.procs > 0]
        partitions = dict.fromkeys(node.partition or DEFAULT_PARTITION for node, _ in configured)
        if policy.allocation.value is Allocation.FIRSTAVAILABLE:
            configured.reverse()
        merit = _merit(policy, memory_rank)
        configured.sort(key=lambda pair: merit(pair[0]))

        self.nodes = tuple(node for node, _ in configured)
        self.configs = tuple(config for _, config in configured)
        self.procs = [node.procs for node in self.nodes]
        self.total_procs = sum(self.procs)
        self.largest_node = max(self.procs, default=1)
        self.total_mem = sum(node.mem for node in self.nodes)
        self.everything = (1 << len(self.nodes)) - 1
        self.known_names = {node.name for node in cluster.nodes}
        self.numbers = {node.name: number for number, node in enumerate(self.nodes)}

        rows = {node.name: row for row, node in enumerate(cluster.nodes)}
        self.rows = [rows[node.name] for node in self.nodes]  # each node's place in the node list

        numbered = list(enumerate(self.nodes))
        self.by_procs = masks_by_key((node.procs, number) for number, node in numbered)
        self.by_feature = masks_by_key((name, number) for number, node in numbered for name in node.features)
        by_partition = masks_by_key((node.partition or DEFAULT_PARTITION, n) for n, node in numbered)
        self.by_partition = {name: by_partition[name] for name in partitions}
        self.gres_names = {name for node, _ in listed for name, _ in node.gres}  # of nodes that are down too
        rules = [_rules(config) for config in self.configs]
        self.alike = list(
            masks_by_key(((node.procs, node.mem, node.gres, rules[n]), n) for n, node in numbered).values()
        )
        self.ruled = mask_of(
            number for number, each in enumerate(rules) if any(each)
        )  # with rules of their own
        pools = masks_by_key(
            ((config.pool.value, config.max_jobs.value), number)
            for number, config in enumerate(self.configs)
            if config.pool and config.max_jobs
        )
        members = masks_by_key((c.pool.value, number) for number, c in enumerate(self.configs) if c.pool)
        # Some nodes, the pool whose jobs they count, and how many of those they allow.
        self.pools = [(nodes, members[pool], most) for (pool, most), nodes in pools.items()]
        self.exclusive = mask_of(number for number, _ in numbered if self.access(number) in EXCLUSIVE_ACCESS)
        self.seen_reserved = masks_by_key(  # where the node listing shows each reservation
            (reservation_stem(event.name), self.numbers[name])
            for event in cluster.reservations
            for name in event.nodes or ()
            if name in self.numbers
        )
        self.outages = [
            (event, nodes)
            for event in cluster.events
            if event.kind is EventKind.DOWN
            and (nodes := self.everything if event.nodes is None else self.named(event.nodes))
        ]

    def access(self, node: int) -> NodeAccess:
        setting = self.configs[node].access
        return setting.value if setting else NodeAccess.SHARED

    def stock(self, node: int, resource: str) -> int | None:
        """How much of a consumable the node has; None where that is unknown."""
        if resource == MEMORY:
            return self.nodes[node].mem or None
        return dict(self.nodes[node].gres).get(resource, 0)

    def with_features(self, features: tuple[str, ...]) -> int:
        mask = self.everything
        for name in features:
            mask &= self.by_feature.get(name, 0)
        return mask

    def with_any_of(self, features: Iterable[str]) -> int:
        mask = 0
        for name in features:
            mask |= self.by_feature.get(name, 0)
        return mask

    def named(self, names: Iterable[str]) -> int:
        """Those of them that are up."""
        numbers = self.numbers
        return mask_of(numbers[name] for name in names if name in numbers)

    def procs_of(self, mask: int) -> int:
        total = 0
        for procs, nodes in self.by_procs.items():
            total += procs * (mask & nodes).bit_count()
        return total


def _rules(config: NodeConfig) -> tuple[object, ...]:
    access = config.access if config.access and config.access.value is not NodeAccess.SHARED else None
    limits = (config.max_jobs, config.max_procs, config.max_jobs_per_user, config.max_procs_per_user)
    rarer = (config.max_jobs_per_group, config.max_equivalents)
    return tuple(setting and setting.value for setting in (access, *limits, *rarer))


def _merit(policy: Policy, memory_rank: Callable[[int], int]) -> Callable[[Node], float]:
    """The part of the allocation policy that does not change during a run. Higher goes first."""
    if policy.allocation.value is Allocation.FASTEST:
        return lambda node: node.speed
    if policy.allocation.value is not Allocation.MINRESOURCE:
        return lambda node: 0
    return lambda node: -memory_rank(node.mem)
