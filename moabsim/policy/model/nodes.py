"""What a policy says of nodes."""

import attrs

from moabsim.policy.model.basics import Kind, Setting
from moabsim.policy.model.credentials import DEFAULT, filled_in
from moabsim.policy.model.hosts import HostList
from moabsim.policy.model.policy import Policy, config_of
from moabsim.policy.model.scheduling import Allocation, NodeConfig, NodeTerm
from moabsim.workload.model import Node

Formula = tuple[NodeTerm, ...]

DEFAULT_FORMULAS: dict[Allocation, Formula] = {
    Allocation.PRIORITY: (NodeTerm(1, "PRIORITY"),),
    Allocation.CPULOAD: (NodeTerm(1, "APROCS"),),
}
_UNCONFIGURED = NodeConfig()


def node_config(policy: Policy, name: str) -> NodeConfig:
    """A node's own lines come first, then those of the ranges that cover it, last first, then DEFAULT's."""
    layers = [
        policy.nodes[key] for key in dict.fromkeys((name, name.partition(".")[0])) if key in policy.nodes
    ]
    layers += [config for hosts, config in reversed(policy.node_ranges) if hosts.select([name])]
    config = policy.nodes.get(DEFAULT, _UNCONFIGURED)
    for layer in reversed(layers):
        config = filled_in(layer, config)
    return config


def configured_node(policy: Policy, node: Node) -> tuple[Node, NodeConfig]:
    """The node of a listing with what NODECFG adds, and its NODECFG."""
    config = node_config(policy, node.name)
    if not (config.partition or config.features or config.gres or config.speed):
        return node, config
    merged = attrs.evolve(
        node,
        partition=config.partition.value if config.partition else node.partition,
        features=node.features + (config.features.value if config.features else ()),
        gres=tuple((dict(node.gres) | dict(config.gres.value if config.gres else ())).items()),
        speed=config.speed.value if config.speed else node.speed,
    )
    return merged, config


def node_score(
    formula: Formula, node: Node, config: NodeConfig, *, jobs: int = 0, procs: int = 0, mem: float = 0
) -> float:
    """While so many jobs use so many of its processors and so much of its memory."""
    values = {
        "APROCS": node.procs - procs,
        "CPROCS": node.procs,
        "AMEM": node.mem - mem,
        "CMEM": node.mem,
        "JOBCOUNT": jobs,
        "LOAD": procs,
        "SPEED": node.speed,
        "PRIORITY": config.priority.value if config.priority else 0,
    }
    return sum(
        term.coefficient * (term.feature in node.features if term.feature else values[term.variable])
        for term in formula
    )


def class_hosts(policy: Policy, job_class: str) -> Setting[HostList] | None:
    """The nodes to which a class is confined; None if it may use all."""
    return config_of(policy, (Kind.CLASS, job_class)).hosts if job_class else None
