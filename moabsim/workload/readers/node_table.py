"""nodes.csv, in both directions."""

from collections.abc import Iterator

from moabsim.times import AmbiguousError
from moabsim.workload import limits, values
from moabsim.workload.files import Source
from moabsim.workload.gathered import Listing
from moabsim.workload.model import Cluster, Node
from moabsim.workload.table import Table, cell_text, find_header
from moabsim.workload.tally import BadRecord

COLUMNS = {
    "name": "node nodes node_name node_list host hosts host_name",
    "procs": "processors cores cpus ncpus nprocs np",
    "mem": "memory mem_mb",
    "features": "feature properties",
    "gres": "",
    "partition": "",
    "speed": "",
    "state": "",
}


def is_table(head: str) -> bool:
    return find_header(iter(head.split("\n")), COLUMNS) is not None


def read_nodes(source: Source, listing: Listing) -> None:
    source.refuse_more_lines_than(limits.MAX_NODES, "nodes")
    table = Table(source, COLUMNS, listing.tally)
    table.require(
        ("name",),
        ("procs",),
        help="a node table has the columns name,procs,mem,features; the output of 'pbsnodes -a' serves too",
    )
    positions = [table.position(column) for column in COLUMNS]
    for number, row in table.rows():
        name, procs, mem, features, gres, partition, speed, state = (cell_text(row[at]) for at in positions)
        try:
            details = (
                values.count("procs", table.number(procs), limits.MAX_NODE_PROCS),
                values.megabytes("mem", table.number(mem)),
                values.names(features),
                values.counts("gres", gres),
                partition,
                values.speed(speed),
                values.is_down(state),
            )
            hosts = values.host_names(name) or [""]
        except (BadRecord, AmbiguousError) as error:
            table.refuse(error, number)
            continue
        for host in hosts:
            with listing.tally.record(source, number):
                listing.add(Node(host, *details), source)


def node_rows(cluster: Cluster) -> Iterator[tuple[object, ...]]:
    """The rows under `COLUMNS`."""
    for node in cluster.nodes:
        yield (
            node.name,
            node.procs,
            node.mem or None,
            ":".join(node.features),
            values.counts_text(node.gres),
            node.partition,
            None if node.speed == 1 else node.speed,
            "down" if node.down else None,
        )
