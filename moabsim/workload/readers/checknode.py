"""Nodes as Moab sees them, from `checknode`."""

import re

from moabsim.workload import values
from moabsim.workload.files import Source
from moabsim.workload.gathered import Listing
from moabsim.workload.model import Node
from moabsim.workload.readers.stanzas import stanzas
from moabsim.workload.states import is_down

_NOT_GENERIC = {"procs", "mem", "swap", "disk", "socket", "numanode", "core", "thread"}


def read_xml(source: Source, listing: Listing) -> None:
    from moabsim.workload.readers.xml_records import xml_records

    for line, fields in xml_records(source, listing.tally, "node"):
        _add(fields, source, line, listing)


def read_text(source: Source, listing: Listing) -> None:
    for line, text in stanzas(source, r"(checking )?node \S+\s*$"):
        configured = dict(re.findall(r"([\w.-]+): (\S+)", _labelled("Configured Resources", text, ".*")))
        fields = {
            "NODEID": text.partition("\n")[0].split()[-1],
            "NODESTATE": _labelled("State", text),
            "RCPROC": configured.get("PROCS", ""),
            "RCMEM": configured.get("MEM", ""),
            "GRES": ";".join(f"{n.lower()}={c}" for n, c in configured.items() if c.isdecimal()),
            "FEATURES": _labelled("Features", text).replace("[NONE]", ""),
            "PARTITION": _labelled("Partition", text),
            "SPEED": _labelled("Speed", text),
        }
        _add(fields, source, line, listing)


def _labelled(label: str, text: str, value: str = r"\S*") -> str:
    match = re.search(rf"^{label}: *({value})", text, re.MULTILINE)
    return match[1] if match and match[1] != "---" else ""


def _add(fields: dict[str, str], source: Source, line: int, listing: Listing) -> None:
    with listing.tally.record(source, line):
        resources = values.counts("GRES", f"{fields.get('GRES', '')};gpus={fields.get('RCGPU', '')}")
        gres = tuple(pair for pair in resources if pair[0] not in _NOT_GENERIC)
        if fields.get("NODEID") == "GLOBAL":
            listing.gres.update(gres)
            listing.tally.skip("GLOBAL, which holds the resources of the whole cluster", source, line)
            return
        node = Node(
            fields.get("NODEID", ""),
            values.count("RCPROC", fields.get("RCPROC", "")),
            values.megabytes("RCMEM", fields.get("RCMEM", "")),
            values.names(fields.get("FEATURES", "")),
            gres,
            fields.get("PARTITION", ""),
            values.speed(fields.get("SPEED", "")),
            is_down(fields.get("NODESTATE", "")),
        )
        listing.add(node, source, line)
