"""A cluster with more nodes or fewer."""

import re
from collections import Counter
from itertools import count, islice

import attrs

from moabsim.diagnostics import InputError, Notice
from moabsim.phrases import counted, listed
from moabsim.policy.listing.units import host_ranges
from moabsim.source.model import Source
from moabsim.workload import limits
from moabsim.workload.model import Cluster, Node

_COUNT = re.compile(r"\s*([+-]?)([0-9]{1,9})\s*")


def on_nodes(source: Source, *specs: str) -> Source:
    """As for `--nodes`; or one count of the nodes that are up, such as `100`, `+20` or `-20`."""
    if len(specs) != 1 or not (found := _COUNT.fullmatch(specs[0])):
        return source.with_nodes(specs)
    present = sum(not node.down for node in source.cluster.nodes)
    wanted = present + int(found[1] + found[2]) if found[1] else int(found[2])
    if not 0 < wanted <= limits.MAX_NODES:
        raise InputError(f"a cluster of {wanted:,} nodes is outside the limits of 1 to {limits.MAX_NODES:,}")
    return source.with_cluster(_resized(source.cluster, wanted - present)) if wanted != present else source


def _resized(cluster: Cluster, more: int) -> Cluster:
    """Nodes of the commonest kind come or go, so that the rare ones, which few jobs can do without, stay."""
    up = [node for node in cluster.nodes if not node.down]
    kinds = Counter(map(_kind, up))
    by_kind = sorted(up, key=lambda node: kinds[_kind(node)])[::-1]
    if more < 0:
        changed = by_kind[:-more]
        gone = {node.name for node in changed}
        nodes = [node for node in cluster.nodes if node.name not in gone]
    else:
        changed = [
            attrs.evolve(by_kind[0], name=name) for name in _further_names(by_kind[0].name, cluster, more)
        ]
        nodes = [*cluster.nodes, *changed]
    how = "taken away" if more < 0 else f"added, each like {by_kind[0].name}"
    names = listed(host_ranges(node.name for node in changed))
    notice = Notice("cluster-resized", f"The other cluster has {counted(abs(more), 'node')} {how}: {names}.")
    notices = (*cluster.notices, notice) if cluster.named else cluster.notices
    return attrs.evolve(cluster, nodes=tuple(nodes), notices=notices)


def _kind(node: Node) -> Node:
    """Listings give like nodes slightly different amounts of memory."""
    return attrs.evolve(node, name="", mem=round(node.mem, -3))


def _further_names(last: str, cluster: Cluster, wanted: int) -> list[str]:
    taken = {node.name for node in cluster.nodes}
    found = re.fullmatch(r"([^.]*?)([0-9]{1,9})([^.0-9]*(?:\..*)?)", last)
    before, number, after = found.groups() if found else (f"{last}-", "0", "")
    names = (f"{before}{each:0{len(number)}}{after}" for each in count(int(number) + 1))
    return list(islice((name for name in names if name not in taken), wanted))
