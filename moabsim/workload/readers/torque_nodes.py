"""Torque's `nodes` file, and the output of `pbsnodes`."""

import re
from collections.abc import Mapping

from moabsim.workload import limits, values
from moabsim.workload.files import InputFile
from moabsim.workload.gathered import GatheredNodes
from moabsim.workload.host_ranges import host_names
from moabsim.workload.model import Counts, Node
from moabsim.workload.readers.stanzas import refuse_cut_off, stanzas
from moabsim.workload.states import is_down
from moabsim.workload.tally import BadRecord


def read_file(source: InputFile, listing: GatheredNodes) -> None:
    source.refuse_more_lines_than(limits.MAX_NODES, "nodes")
    source.typed = True
    for line, text in enumerate(source.lines(), 1):
        words = re.sub(r"\s*=\s*", "=", " ".join(text.partition("#")[0].split())).split()
        if not words:
            continue
        with listing.tally.record(source, line):
            settings = dict(word.lower().split("=", 1) for word in words[1:] if "=" in word)
            procs = values.count("np", settings.get("np", "1"))
            features = values.names(" ".join(word for word in words[1:] if "=" not in word))
            for name in host_names(words[0].removesuffix(":ts")):
                listing.add(Node(name, procs, 0, features, _gpus(settings.get("gpus", ""))), source, line)


def read_text(source: InputFile, listing: GatheredNodes) -> None:
    as_printed = False  # a listing that somebody has trimmed may have no ntype at all
    for line, text in stanzas(source, r"[^\s=]+\s*$"):
        fields = dict(re.findall(r"^[ \t]+([\w.]+) = ?(.*)", text, re.MULTILINE))
        as_printed = as_printed or "ntype" in fields
        with listing.tally.record(source, line):
            if as_printed:
                refuse_cut_off(source, line, text, r"\sntype =")
            listing.add(_node(text.split(maxsplit=1)[0], fields), source, line)


def read_xml(source: InputFile, listing: GatheredNodes) -> None:
    from moabsim.workload.readers.xml_records import xml_records

    for line, fields in xml_records(source, listing.tally, "Node"):
        with listing.tally.record(source, line):
            listing.add(_node(fields.get("name", ""), fields), source, line)


def _node(name: str, fields: Mapping[str, str]) -> Node:
    def either(torque_key: str, pbs_pro_key: str) -> str:
        return (fields.get(torque_key) or fields.get(f"resources_available.{pbs_pro_key}", "")).strip()

    if not either("np", "ncpus"):
        raise BadRecord("the node has no np, and may be cut off", name)
    physical = re.search(r"(?:^|,)physmem=(\d+[a-zA-Z]*b)", fields.get("status", ""))
    procs = values.count("np", either("np", "ncpus"))
    return Node(
        name,
        procs,
        values.megabytes("physmem", physical[1] if physical else either("mem", "mem"), bare_unit=""),
        values.names(fields.get("properties", "")),
        _gpus(either("gpus", "ngpus")),
        down=is_down(fields.get("state", "")),
        classes=values.names(fields.get("queue", "")),
        busy=procs if re.search(r"job-(exclusive|busy)", fields.get("state", "")) else _busy(fields),
    )


def _busy(fields: Mapping[str, str]) -> int:
    """Torque lists the slots of each job, as in `0-3,8/17.head, 4/18.head`. PBS Pro gives their number."""
    if assigned := fields.get("resources_assigned.ncpus", "").strip():
        return values.count("resources_assigned.ncpus", assigned)
    slots = re.findall(r"(?:^|[,\s])(\d{1,9})(?:-(\d{1,9}))?(?=[,/])", fields.get("jobs", ""))
    return sum(max(0, int(last or first) - int(first) + 1) for first, last in slots)


def _gpus(text: str) -> Counts:
    return values.counts("gpus", f"gpus={text}")
