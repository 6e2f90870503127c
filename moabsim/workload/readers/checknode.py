"""Nodes as Moab sees them, from `checknode`."""

import re
from collections.abc import Iterator, Sequence

import attrs

from moabsim.diagnostics import Span
from moabsim.workload import values
from moabsim.workload.event_list import EventList
from moabsim.workload.files import InputFile
from moabsim.workload.gathered import GatheredNodes
from moabsim.workload.model import EventKind, Node, SiteEvent
from moabsim.workload.readers.stanzas import stanzas
from moabsim.workload.states import is_down

_NOT_GENERIC = {"procs", "mem", "swap", "disk", "socket", "numanode", "core", "thread"}
_OPENING = r"(checking )?node \S+\s*$"
_RESERVATION = re.compile(
    r"^ +(?:(?P<name>\S+)x\d+ +User|User '(?P<quoted>[^']+)'\(x\d+\)) +(?P<start>\S+) -> +(?P<end>\S+).*"
    r"(?:\n +Blocked Resources@.*?Procs: (?P<taken>\d+)/(?P<all>\d+))?",
    re.MULTILINE,
)


def read_xml(source: InputFile, listing: GatheredNodes) -> None:
    from moabsim.workload.readers.xml_records import xml_records

    for line, fields in xml_records(source, listing.tally, "node"):
        _add(fields, source, line, listing)
        listing.reservations += [  # the XML gives no times; the reservation of a job has the job's number
            SiteEvent(
                EventKind.RESERVATION, 0, 0, (fields.get("NODEID", ""),), name, span=Span(source.name, line)
            )
            for name in fields.get("RSVLIST", "").split(",")
            if re.fullmatch(r"[A-Za-z_].*\.\d+", name) and not name.startswith("Moab.")
        ]


def read_text(source: InputFile, listing: GatheredNodes) -> None:
    for line, text in stanzas(source, _OPENING):
        configured = _resources("Configured", text)
        fields = {
            "NODEID": text.partition("\n")[0].split()[-1],
            "NODESTATE": _labelled("State", text),
            "RCPROC": configured.get("PROCS", ""),
            "RCMEM": configured.get("MEM", ""),
            "GRES": ";".join(f"{n.lower()}={c}" for n, c in configured.items() if c.isdecimal()),
            "FEATURES": _labelled("Features", text).replace("[NONE]", ""),
            "CFGCLASS": _labelled("Classes", text, ".*"),
            "PARTITION": _labelled("Partition", text),
            "SPEED": _labelled("Speed", text),
        }
        if dedicated := _resources("Dedicated", text):
            fields |= {"DEDPROC": dedicated.get("PROCS", "0"), "DEDMEM": dedicated.get("MEM", "0")}
        _add(fields, source, line, listing)
        with listing.tally.record(source, line):
            listing.reservations += _reservations(text, source, line)


def read_events(sources: Sequence[InputFile], found: EventList) -> None:
    for source in sources:
        for line, text in stanzas(source, _OPENING):
            with found.tally.record(source, line):
                for event in _reservations(text, source, line):
                    found.add_from_now(event)


def _reservations(text: str, source: InputFile, line: int) -> Iterator[SiteEvent]:
    """Those on one node, but for the reservations of jobs."""
    node = text.partition("\n")[0].split()[-1]
    for found in _RESERVATION.finditer(text):
        yield SiteEvent(
            EventKind.RESERVATION,
            values.offset("a reservation's start", found["start"]),
            values.offset("a reservation's end", found["end"]),
            (node,),
            found["name"] or found["quoted"],
            procs=0 if found["taken"] == found["all"] else values.count("Procs", found["taken"]),
            span=Span(source.name, line + text.count("\n", 0, found.start())),
        )


def _resources(kind: str, text: str) -> dict[str, str]:
    return dict(re.findall(r"([\w.-]+): (\S+)", _labelled(f"{kind} +Resources", text, ".*")))


def _labelled(label: str, text: str, value: str = r"\S*") -> str:
    match = re.search(rf"^{label}: *({value})", text, re.MULTILINE)
    return match[1] if match and match[1] != "---" else ""


def _add(fields: dict[str, str], source: InputFile, line: int, listing: GatheredNodes) -> None:
    with listing.tally.record(source, line):
        resources = values.counts("GRES", f"{fields.get('GRES', '')};gpus={fields.get('RCGPU', '')}")
        gres = tuple(pair for pair in resources if pair[0] not in _NOT_GENERIC)
        if fields.get("NODEID") == "GLOBAL":
            listing.gres.update(gres)
            listing.tally.merge("GLOBAL, which holds the resources of the whole cluster", source, line)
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
            tuple(
                name for name in re.findall(r"\[([^\s:\]]+)", fields.get("CFGCLASS", "")) if name != "NONE"
            ),
        )
        listing.add(_with_use(node, fields), source, line)


def _with_use(node: Node, fields: dict[str, str]) -> Node:
    """The text gives what is dedicated to jobs, and the XML the processors that are left."""
    if "DEDPROC" in fields:
        busy, held = values.count("PROCS", fields["DEDPROC"]), values.megabytes("MEM", fields["DEDMEM"])
        return attrs.evolve(node, busy=busy, busy_mem=held)
    if (left := fields.get("RAPROC", "")).isdecimal():
        return attrs.evolve(node, busy=max(0, node.procs - values.count("RAPROC", left)))
    return node
