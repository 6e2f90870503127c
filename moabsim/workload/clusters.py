"""Node listings, and sizes such as `256x16`, to a cluster."""

import re

from moabsim.diagnostics import InputError
from moabsim.workload import limits
from moabsim.workload.files import sources_at
from moabsim.workload.formats import node_format
from moabsim.workload.gathered import GatheredNodes
from moabsim.workload.model import Cluster, Node
from moabsim.workload.tally import RecordCount

_SIZE = re.compile(r"\s*(-?\d{1,30}) *[xX*\u00d7] *(-?\d{1,30})\s*")


def read_cluster(*specs: str, strict: bool = False) -> Cluster:
    """Several listings are joined by node name. A size adds that many nodes, after those listed."""
    sizes = [(int(size[1]), int(size[2])) for spec in specs if (size := _SIZE.fullmatch(spec))]
    paths = [spec for spec in specs if not _SIZE.fullmatch(spec)]
    listing = GatheredNodes(RecordCount(strict))
    for source in sources_at(paths):
        listing.begin_file()
        node_format(source, source.head()).read(source, listing)
        listing.tally.check_whole(source)
    if paths and not listing.nodes:
        raise listing.tally.nothing_usable("node", paths[0])
    return Cluster(
        (*listing.nodes.values(), *_uniform(sizes, listing)),
        tuple(listing.gres.items()),
        listing.tally.skipped(),
        (*listing.tally.losses(len(listing.nodes)), *listing.tally.notices),
        named=bool(paths),
        reservations=tuple(listing.reservations),
    )


def _uniform(sizes: list[tuple[int, int]], listing: GatheredNodes) -> list[Node]:
    total = len(listing.nodes)
    for nodes, procs in sizes:
        total += nodes
        if not (nodes > 0 and total <= limits.MAX_NODES and 0 < procs <= limits.MAX_NODE_PROCS):
            raise InputError(
                f"a cluster of {nodes}x{procs} is outside the limits",
                help=f"give 1 to {limits.MAX_NODES:,} nodes, "
                f"of 1 to {limits.MAX_NODE_PROCS:,} processors each",
            )
    prefix, digits = "added" if listing.nodes else "n", len(str(total))
    names = (f"{prefix}{number:0{digits}}" for number in range(1, total + 1))
    unused = (name for name in names if name not in listing.nodes)
    return [Node(next(unused), procs) for nodes, procs in sizes for _ in range(nodes)]
