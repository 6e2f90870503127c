"""Words for a job that finds too few processors, or the wrong ones."""

from collections.abc import Iterator

from moabsim.phrases import counted, listed
from moabsim.policy.listing import units
from moabsim.policy.model import NodeAccess
from moabsim.report.format.text import agreeing
from moabsim.sim.reasons import Busy, Lack, NeverFits, Shortage
from moabsim.source.model import Source
from moabsim.times import format_instant
from moabsim.workload.model import FOREVER, Cluster, Node

LACKING = {
    Lack.PROCESSORS: "processors",
    Lack.FEATURES: "processors with the right features",
    Lack.HOSTS: "processors on its own hosts",
    Lack.PARTITION: "processors in its partition",
    Lack.SHAPE: "enough processors on each node",
    Lack.MEMORY: "memory",
    Lack.GRES: "generic resources",
    Lack.NODE_RULES: "nodes that it may share",
    Lack.PARTS: "nodes for all parts of its request",
    Lack.NODE_SET: "processors within one node set",
}


def shortage_sentences(reason: Shortage, source: Source, word_for_class: str, holders: str) -> Iterator[str]:
    """`holders` names the reason's jobs."""
    kind = _kind_wanted(reason, word_for_class)
    if isinstance(reason, NeverFits):
        yield from _never_fits(reason, kind, source.cluster)
        return
    yield _too_few_idle(reason, kind)
    if reason.jobs:
        yield f"what it needs is held by {holders}."
    if isinstance(reason, Busy) and (time := reason.reserved_for) is not None:
        if time >= FOREVER:
            yield "it is next in line."
        else:
            yield f"going by walltimes, it has a reservation for {format_instant(time, source.zone)}."


def _never_fits(reason: Shortage, kind: str, cluster: Cluster) -> Iterator[str]:
    whole = "the inferred cluster" if cluster.inferred else "the whole cluster"
    usable = f"{reason.usable:,}" if reason.usable else "none"
    # Each lack is judged among the nodes that pass the earlier ones, features first.
    among = " that it may use" if reason.lack in (Lack.SHAPE, Lack.MEMORY, Lack.GRES) else ""
    yield f"it needs {counted(reason.wanted, 'processor')}{kind}, and {whole} has {usable}{among}."
    down = [node for node in cluster.nodes if node.down]
    if not down:
        return
    are = agreeing(len(down), "is", "are")
    yield f"that leaves out {counted(len(down), 'node')} that {are} down, and {are} taken to stay so."
    if names := [node.name for node in down if _has_what_lacks(node, reason)]:
        has = agreeing(len(names), "has", "have")
        yield f"{'of those, ' if len(down) > 1 else 'node '}{listed(names)} {has} {reason.detail}."


def _has_what_lacks(node: Node, reason: Shortage) -> bool:
    offered = {Lack.FEATURES: node.features, Lack.GRES: tuple(dict(node.gres))}.get(reason.lack, ())
    return set(reason.detail.split(", ")) <= set(offered)


def _too_few_idle(reason: Shortage, kind: str) -> str:
    are = agreeing(reason.present, "is", "are")
    if reason.lack is Lack.PROCESSORS:
        few = f"only {reason.present:,} {are}" if reason.present else "none is"
        return f"it needs {counted(reason.wanted, 'processor')}, and {few} idle."
    idle = f"{counted(reason.present, 'processor')} {are} idle"
    if reason.usable:
        return f"{idle}, but it needs {reason.wanted:,}{kind}, and only {reason.usable:,} of them will do."
    if reason.lack is Lack.PARTS:
        return f"{idle}, but not so that each part of its request has nodes of its own."
    if reason.lack is Lack.MEMORY:
        return (
            f"{idle}, but no node where it could run has {units.memory(reason.mem_per_proc)} of memory left."
        )
    if reason.lack is Lack.NODE_RULES:
        return f"{idle}, but {_node_rule(reason)} keeps it off their nodes."
    if reason.lack is Lack.SHAPE and reason.ppn:
        layout = (
            "one node" if reason.wanted <= reason.ppn else f"each of {reason.wanted // reason.ppn:,} nodes"
        )
        return (
            f"{idle}, but it needs {reason.ppn:,} on {layout}, and none where it could run has as many free."
        )
    return f"{idle}, but it needs {reason.wanted:,}{kind}, and none of them will do."


def _kind_wanted(reason: Shortage, word_for_class: str) -> str:
    layout = f" in sets of {reason.ppn:,} on a node" if reason.ppn else " on as many nodes as it asks for"
    memory = f"{units.memory(reason.mem_per_proc)} of memory{' each' if reason.wanted > 1 else ''}"
    # A node may have the resource and be ruled out by its memory.
    resources = f"{reason.detail} and {memory}" if reason.mem_per_proc else reason.detail
    return {
        Lack.PROCESSORS: "",
        Lack.FEATURES: f" with feature {reason.detail}",
        Lack.HOSTS: f" on {reason.detail}" if reason.detail else f" on the nodes of its {word_for_class}",
        Lack.PARTITION: f" within one partition that it may use ({reason.detail or 'there is none'})",
        Lack.SHAPE: layout,
        Lack.MEMORY: f" with {memory}",
        Lack.GRES: f" with {resources}",
        Lack.NODE_RULES: f" on nodes that {_node_rule(reason)} would let it share",
        Lack.PARTS: " with separate nodes for each part of its request",
        Lack.NODE_SET: f" within one node set ({reason.detail or 'nodes with a feature in common'})",
    }[reason.lack]


def _node_rule(reason: Shortage) -> str:
    return "a limit on nodes" if reason.detail == NodeAccess.SHARED else f"NODEACCESSPOLICY {reason.detail}"
