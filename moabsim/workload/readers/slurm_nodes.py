"""Slurm's nodes, from `scontrol show node` or `sinfo -N` with `|` between its fields."""

import re
from collections.abc import Mapping

from moabsim.workload import values
from moabsim.workload.files import InputFile
from moabsim.workload.gathered import GatheredNodes
from moabsim.workload.host_ranges import host_names
from moabsim.workload.model import Node
from moabsim.workload.readers.slurm_resources import generic_resources
from moabsim.workload.readers.slurm_table import SlurmTable, first
from moabsim.workload.readers.stanzas import refuse_cut_off, stanzas
from moabsim.workload.states import is_down


def read_scontrol(source: InputFile, listing: GatheredNodes) -> None:
    for line, text in stanzas(source, r"NodeName="):
        fields = dict(re.findall(r"(?<!\S)(\w+)=(\S*)", text)[::-1])  # a Reason, which is last, may hold `=`
        with listing.tally.record(source, line):
            refuse_cut_off(source, line, text)
            add_node(fields, source, line, listing)


def add_node(fields: Mapping[str, str], source: InputFile, line: int, listing: GatheredNodes) -> None:
    """`fields` are as scontrol's text names them."""
    with listing.tally.record(source, line):
        node = Node(
            fields["NodeName"],
            values.count("CPUTot", first(fields, "CPUEfctv", "CPUTot")),
            values.megabytes("RealMemory", first(fields, "RealMemory")),
            values.names(first(fields, "AvailableFeatures", "Features")),
            generic_resources(first(fields, "Gres")),
            down=is_down(first(fields, "State")),
            busy=values.count("CPUAlloc", busy) if (busy := first(fields, "CPUAlloc")) else None,
            busy_mem=values.megabytes("AllocMem", held) if (held := first(fields, "AllocMem")) else None,
        )
        listing.add(node, source, line)


def read_sinfo(source: InputFile, listing: GatheredNodes) -> None:
    table = SlurmTable(source, listing.tally, "scontrol show node")
    table.require("NODELIST", "CPUS")
    for line, row in table.named_rows():
        with listing.tally.record(source, line):
            for name in host_names(row["nodelist"]):
                node = Node(
                    name,
                    values.count("CPUS", row["cpus"]),
                    values.megabytes("MEMORY", first(row, "memory")),
                    values.names(first(row, "availfeatures")),
                    generic_resources(first(row, "gres")),
                    down=is_down(first(row, "state")),
                )
                listing.add(node, source, line)
