"""nodes.csv, in both directions."""

import re
from collections import Counter
from collections.abc import Iterator

from moabsim.workload import limits, values
from moabsim.workload.files import InputFile
from moabsim.workload.gathered import GatheredNodes
from moabsim.workload.headings import find_header
from moabsim.workload.host_ranges import typed_host_names
from moabsim.workload.model import Cluster, Node
from moabsim.workload.states import is_down
from moabsim.workload.table import Table, cell_text
from moabsim.workload.tally import BadRecord

COLUMNS = {
    "name": "node node_name node_list host hosts host_name",
    "procs": "processors cores cpus ncpus nprocs np | procs_per_node cores_per_node cpus_per_node",
    "mem": "memory mem_mb | ram memory_per_node",
    "features": "feature properties",
    "gres": "",
    "partition": "",
    "speed": "",
    "state": "| status",
    "classes": "queues",
}
# A table of hardware has a row for each kind of node, and there `nodes` is a count. Elsewhere it is names.
_READ = {**COLUMNS, "nodes": "| count quantity qty nnodes", "type": "| node_type kind model"}
_HELP = "a node table has the columns name,procs,mem,features; the output of 'pbsnodes -a' serves too"
_LARGEST_USUAL_NODE = 512


def is_table(head: str) -> bool:
    return find_header(head.split("\n"), _READ) is not None


def read_nodes(source: InputFile, listing: GatheredNodes) -> None:
    source.refuse_more_lines_than(limits.MAX_NODES, "nodes")
    table = Table(source, _READ, listing.tally, help=_HELP)
    table.require("name or nodes", "procs")
    table.note_unknown_columns()
    has_counts = _has_counts(table)
    if "name" in table and "nodes" in table and not has_counts:
        raise source.error("two columns give the nodes' names", "keep one of them", table.span.line)
    if "type" in table and ("name" in table or not has_counts):
        heading = table.header.headings[table.position("type")]
        listing.tally.note("unknown-columns", f"These columns are not read: {heading}.", table.span)
    positions = [table.position(column) for column in _READ]
    made: Counter[str] = Counter()
    for line, row in table.rows():
        name, procs, mem, features, gres, partition, speed, state, classes, nodes, kind = (
            cell_text(row[at]) for at in positions
        )
        if row[0].startswith("#"):
            listing.tally.skip("a row that is commented out", source, line)
            continue
        with listing.tally.record(source, line):
            size = values.count("procs", table.number(procs), limits.MAX_NODE_PROCS)
            details = (
                values.megabytes("mem", table.amount("mem", mem)),
                values.names(features),
                values.with_untyped(values.counts("gres", gres)),
                partition,
                values.speed(speed),
                is_down(state, typed=True),
                values.names(classes),
            )
            hosts = typed_host_names(name or ("" if has_counts else nodes))
            if has_counts and nodes:
                count = values.count("nodes", table.number(nodes), limits.MAX_NODES)
                if count > 1 and size > _LARGEST_USUAL_NODE and size % count == 0:
                    raise BadRecord(
                        "procs may be the total of the row", procs, "give the processors of one node"
                    )
                if not count:
                    listing.tally.skip("a row of no nodes", source, line)
                    continue
                hosts = _counted_names(hosts, count, kind, made)
            for host in hosts or [""]:
                with listing.tally.record(source, line):
                    listing.add(Node(host, size, *details), source, line)


def _has_counts(table: Table) -> bool:
    if "nodes" not in table:
        return False
    cells = list(table.cells(table.position("nodes")))
    if not all(cell[0].isdecimal() for cell in cells) or not any(
        table.number(cell).isdecimal() for cell in cells
    ):
        return False
    if "name" in table or "type" in table:
        return True
    numbered = cells == [str(number) for number in range(1, len(cells) + 1)]
    return not numbered and not any(cell.startswith("0") for cell in cells)


def _counted_names(hosts: list[str], count: int, kind: str, made: Counter[str]) -> list[str]:
    if len(hosts) == count:
        return hosts
    if len(hosts) > 1:
        raise BadRecord("the row's count of nodes differs from the names that it gives", str(count))
    stem = re.sub(r"\W+", "-", "".join(hosts) or kind or "n")
    made[stem] += count
    return [f"{stem}-{number:03}" for number in range(made[stem] - count + 1, made[stem] + 1)]


def as_table(cluster: Cluster) -> tuple[tuple[str, ...], Iterator[tuple[object, ...]]]:
    """The header and the rows. `classes` is left out if every node serves them all."""
    width = len(COLUMNS) - (not any(node.classes for node in cluster.nodes))
    return tuple(COLUMNS)[:width], (_row(node)[:width] for node in cluster.nodes)


def _row(node: Node) -> tuple[object, ...]:
    return (
        node.name,
        node.procs,
        node.mem or None,
        ":".join(node.features),
        values.counts_text(node.gres),
        node.partition,
        None if node.speed == 1 else node.speed,
        "down" if node.down else None,
        ":".join(node.classes),
    )
