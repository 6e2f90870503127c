"""A node listing, or a size such as `256x16`, to a cluster."""

import re

from moabsim.diagnostics import InputError
from moabsim.workload import limits
from moabsim.workload.files import sources_at
from moabsim.workload.formats import node_format
from moabsim.workload.gathered import Listing
from moabsim.workload.model import Cluster, Node
from moabsim.workload.tally import Tally


def read_cluster(spec: str, *, strict: bool = False) -> Cluster:
    if size := re.fullmatch(r"\s*(-?\d{1,30}) *[xX*\u00d7] *(-?\d{1,30})\s*", spec):
        return _uniform(int(size[1]), int(size[2]))
    listing = Listing(Tally(strict))
    for source in sources_at([spec]):
        node_format(source, source.head()).read(source, listing)
        listing.tally.check_whole(source)
    if not listing.nodes:
        raise listing.tally.nothing_usable("node", spec)
    return Cluster(
        tuple(listing.nodes.values()),
        tuple(listing.gres.items()),
        listing.tally.skipped(),
        tuple(listing.tally.notices),
    )


def _uniform(nodes: int, procs: int) -> Cluster:
    if not (0 < nodes <= limits.MAX_NODES and 0 < procs <= limits.MAX_NODE_PROCS):
        raise InputError(
            f"a cluster of {nodes}x{procs} is outside the limits",
            help=f"give 1 to {limits.MAX_NODES:,} nodes, of 1 to {limits.MAX_NODE_PROCS:,} processors each",
        )
    names = (f"n{number:0{len(str(nodes))}}" for number in range(1, nodes + 1))
    return Cluster(tuple(Node(name, procs) for name in names), named=False)
