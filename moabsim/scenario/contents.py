"""What a scenario's entries mean: its policy and queues, its cluster and its events."""

import re
import textwrap
from pathlib import Path

import attrs

from moabsim.diagnostics import InputError, Span
from moabsim.policy.model.queues import Queues
from moabsim.policy.torque.reading import parse_queues, read_queues
from moabsim.scenario.clock import Clock
from moabsim.scenario.jobs import counts_of
from moabsim.scenario.places import string_at
from moabsim.scenario.reading import ScenarioFile, suggestion
from moabsim.scenario.schema import EventEntry, NodeEntry
from moabsim.syntax.files import read_text
from moabsim.times import parse_instant, zone_named
from moabsim.workload import limits, values
from moabsim.workload.clusters import read_cluster
from moabsim.workload.host_ranges import host_names
from moabsim.workload.model import Cluster, EventKind, Events, Node, SiteEvent


def policy_text(file: ScenarioFile) -> tuple[str, str]:
    """The policy's file name and text."""
    pasted, named = file.scenario.policy, file.scenario.policy_file
    if named is not None and pasted is None:
        path = _existing(file, "policy_file", named)
        return path, read_text(path)
    if pasted is None or named is not None:
        raise file.error(["policy"], "a scenario needs either policy or policy_file")
    return file.path, _padded(file, "policy", pasted)


def queues_of(file: ScenarioFile) -> Queues | None:
    pasted, named = file.scenario.queues, file.scenario.queues_file
    if pasted is not None and named is not None:
        raise file.error(["queues"], "a scenario takes either queues or queues_file")
    if named is not None:
        return read_queues(_existing(file, "queues_file", named))
    return None if pasted is None else parse_queues({file.path: _padded(file, "queues", pasted)}, file.path)


def _existing(file: ScenarioFile, key: str, name: str) -> str:
    if not Path(path := _beside(file, name)).exists():
        raise file.error([key], f"{path} does not exist", "name it from the scenario's folder")
    return path


def _padded(file: ScenarioFile, key: str, pasted: str) -> str:
    """So that its lines keep their numbers."""
    line, written = string_at(file.text, key)
    if written.count("\n") != pasted.count("\n"):
        what = "this policy's lines" if key == "policy" else f"the lines of {key}"
        raise file.error([key], f"escapes change {what}", "paste it between ''' lines")
    return "\n" * (line - 1) + textwrap.dedent(pasted)


def clock_of(file: ScenarioFile, timezone: str | None) -> Clock:
    with file.blaming("timezone"):
        own = zone_named(file.scenario.timezone)
    zone = zone_named(timezone) if timezone else own
    with file.blaming("begin"):
        return Clock(parse_instant(str(file.scenario.begin), zone), zone)


def cluster_of(file: ScenarioFile) -> Cluster | None:
    written = file.scenario.nodes
    if not written:
        return None
    if isinstance(written, str):
        with file.blaming("nodes"):
            is_size = re.fullmatch(r"[-\d ]+[xX][-\d ]+", written)
            cluster = read_cluster(written if is_size else _beside(file, written))
    else:
        nodes: dict[str, Node] = {}
        for index, entry in enumerate(written):
            with file.blaming("nodes", index):
                for node in _nodes(entry):
                    if nodes.setdefault(node.name, node) is not node:
                        raise InputError(f"there are two nodes named {node.name}")
                if len(nodes) > limits.MAX_NODES:
                    raise InputError(f"this is more than the limit of {limits.MAX_NODES:,} nodes")
        cluster = Cluster(tuple(nodes.values()))
    with file.blaming("gres"):
        return attrs.evolve(cluster, gres=cluster.gres + counts_of("gres", file.scenario.gres))


def events_of(file: ScenarioFile, clock: Clock, cluster: Cluster) -> Events:
    known = {node.name for node in cluster.nodes}
    events = []
    for index, entry in enumerate(file.scenario.events):
        with file.blaming("events", index):
            events.append(_event(entry, clock, known, file.span(("events", index))))
    return Events(tuple(events))


def _event(entry: EventEntry, clock: Clock, known: set[str], span: Span) -> SiteEvent:
    start, end, announced = (
        None if written is None else clock.instant(written)
        for written in (entry.start, entry.end, entry.announced)
    )
    if start is not None and end is not None and end <= start:
        raise InputError("this event does not end after its start")
    nodes = None if entry.nodes.strip().upper() == "ALL" else tuple(host_names(entry.nodes))
    if nodes == ():
        raise InputError("this event names no node", help='write nodes = "ALL" for the whole cluster')
    if unknown := next((name for name in nodes or () if name not in known), None):
        raise InputError(f"there is no node {unknown}", help=suggestion(unknown, known) if known else None)
    admitted = (entry.users, entry.groups, entry.accounts, entry.classes, entry.qos)
    if entry.kind == "down" and (any(admitted) or announced is not None or entry.procs):
        raise InputError("an outage has only start, end, nodes and name", help='write kind = "reservation"')
    procs = values.count("procs", str(entry.procs))
    kind = EventKind(entry.kind)
    return SiteEvent(
        kind, start, end, nodes, entry.name, announced, *admitted, procs, by_name=entry.by_name, span=span
    )


def _beside(file: ScenarioFile, name: str) -> str:
    return str(Path(file.path).parent / name)


def _nodes(entry: NodeEntry) -> list[Node]:
    names = host_names(entry.name)
    if not names or not values.count("procs", str(entry.procs), limits.MAX_NODE_PROCS):
        raise InputError("a node needs a name and at least one processor")
    mem, gres = values.megabytes("mem", str(entry.mem)), counts_of("gres", entry.gres)
    return [
        Node(
            name,
            entry.procs,
            mem,
            entry.features,
            gres,
            entry.partition,
            entry.speed,
            entry.down,
            entry.classes,
        )
        for name in names
    ]
