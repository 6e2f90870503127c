"""Slurm's nodes, from `scontrol show node` or `sinfo -N` with `|` between its fields."""

import re

from moabsim.workload import values
from moabsim.workload.files import Source
from moabsim.workload.gathered import Listing
from moabsim.workload.model import Node
from moabsim.workload.readers.slurm_table import SlurmTable, first, generic_resources
from moabsim.workload.readers.stanzas import stanzas


def read_scontrol(source: Source, listing: Listing) -> None:
    for line, text in stanzas(source, r"NodeName="):
        fields = dict(re.findall(r"(?<!\S)(\w+)=(\S*)", text)[::-1])  # a Reason, which is last, may hold `=`
        with listing.tally.record(source, line):
            node = Node(
                fields["NodeName"],
                values.count("CPUTot", first(fields, "CPUEfctv", "CPUTot")),
                values.megabytes("RealMemory", first(fields, "RealMemory")),
                values.names(first(fields, "AvailableFeatures", "Features")),
                generic_resources(first(fields, "Gres")),
                down=values.is_down(first(fields, "State").replace("POWERED_DOWN", "")),
            )
            listing.add(node, source)


def read_sinfo(source: Source, listing: Listing) -> None:
    table = SlurmTable(source, listing.tally)
    table.require("NODELIST", "CPUS", command="scontrol show node")
    for line, row in table.rows():
        with listing.tally.record(source, line):
            for name in values.host_names(row["nodelist"]):
                node = Node(
                    name,
                    values.count("CPUS", row["cpus"]),
                    values.megabytes("MEMORY", first(row, "memory")),
                    values.names(first(row, "availfeatures")),
                    generic_resources(first(row, "gres")),
                    down=values.is_down(first(row, "state")) or first(row, "state").endswith("*"),
                )
                if listing.nodes.get(name) == node:
                    listing.tally.skip("the same node, listed for another partition", source, line)
                else:
                    listing.add(node, source)
