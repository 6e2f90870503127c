"""Reservations as Moab and Maui list them: `mdiag -r` or `diagnose -r`, `showres` and `showres -n`."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime

from moabsim.diagnostics import Span
from moabsim.workload import values
from moabsim.workload.event_list import EventList
from moabsim.workload.files import InputFile
from moabsim.workload.host_ranges import host_list
from moabsim.workload.model import FOREVER, EventKind, SiteEvent
from moabsim.workload.readers.stanzas import stanzas
from moabsim.workload.tally import BadRecord

_OF_A_JOB = "the reservation of a job, which is for the simulation to make"
_DATE = r"(?P<date>[A-Z][a-z]{2} [A-Z][a-z]{2} +\d+ +\d+:\d\d:\d\d|\S+)(?: +\d{4})?\s*"
_BY_NODE = re.compile(
    rf"\s*(?:(?P<node>\S+) +)?User +(?P<name>\S+) +\S+ +\d+ +(?P<start>\S+) +(?P<length>\S+) +{_DATE}"
)
_IN_ALL = re.compile(
    rf"\s*(?P<name>\S+) +User +\S +(?P<start>\S+) +\S+ +(?P<length>\S+) +\d+ */ *(?P<procs>\d+) +{_DATE}"
)
_HEADING = re.compile(r"(\S+) +\w+ +\S+ +(\S+) +(\S+) +\S+ +(\d+) +\d+ +(\d+)\s*")
_ACCESS = {"USER": "users", "GROUP": "groups", "ACCT": "accounts", "ACCOUNT": "accounts", "CLASS": "classes"}
_ACCESS |= {"QOS": "qos"}


def read_showres(sources: Sequence[InputFile], found: EventList) -> None:
    for source in sources:
        node = ""
        for line, text in enumerate(source.lines(), 1):
            if not (row := re.match(r"\s*(?:(\S+) +)??(User|Job) ", text)):
                continue
            node = row[1] or node  # a node is named only in the first of its rows
            if row[2] == "Job":
                found.tally.skip(_OF_A_JOB, source, line)
                continue
            with found.tally.record(source, line):
                if not (cells := _IN_ALL.fullmatch(text) or _BY_NODE.fullmatch(text)):
                    raise BadRecord("the row is not one of showres", text.strip())
                _add_row(cells.groupdict(), node, Span(source.name, line), found)


def _add_row(cells: dict[str, str], node: str, span: Span, found: EventList) -> None:
    offset, length = values.offset("Start", cells["start"]), values.duration("Duration", cells["length"])
    start = _instant(cells["date"], offset or 0, found)
    if found.now is None and offset is not None and ":" in cells["start"]:
        found.now = start - offset
    nodes, procs = (None, values.count("N/P", cells["procs"])) if "procs" in cells else ((node,), 0)
    end = None if length == FOREVER else start + length
    start_known = None if offset is None else start
    found.add_dated(
        SiteEvent(EventKind.RESERVATION, start_known, end, nodes, cells["name"], procs=procs, span=span)
    )


def _instant(date: str, offset: int, found: EventList) -> int:
    """showres prints no year. It is the one nearest to the jobs in which that date falls on that weekday."""
    if found.begin is None:
        raise BadRecord("showres prints no year, and there are no jobs to tell it", date, "give --jobs too")
    expected = found.begin + offset
    year = datetime.fromtimestamp(max(expected, 0), UTC).year
    readings = []
    for each in range(max(year - 5, 1971), year + 6):
        with suppress(ValueError):
            moment = datetime.strptime(f"{date} {each}", "%a %b %d %H:%M:%S %Y")
            if f"{moment:%a}" == date[:3]:
                readings.append(int(moment.replace(tzinfo=found.clock.zone).timestamp()))
    if not readings:
        raise BadRecord("StartTime is not a date near the jobs", date)
    return min(readings, key=lambda instant: abs(instant - expected))


def read_mdiag(sources: Sequence[InputFile], found: EventList) -> None:
    for source in sources:
        for line, text in stanzas(source, r"\S+ +(User|Job) +\S+ "):
            if text.split(maxsplit=2)[1] == "Job":
                found.tally.skip(_OF_A_JOB, source, line)
                continue
            with found.tally.record(source, line):
                found.add_from_now(_diagnosed(text, Span(source.name, line), found), shows_access=True)


def _diagnosed(text: str, span: Span, found: EventList) -> SiteEvent:
    first = text.partition("\n")[0]
    if not (heading := _HEADING.fullmatch(first)):
        raise BadRecord("the row is not one of mdiag -r", first)
    name, start, end, count, procs = heading.groups()
    expression = re.search(r"Host(?:Exp|List)='([^']*)'", text)
    hosts = _hosts(expression[1], found) if expression else []
    access = _access(name, text, span, found)
    return SiteEvent(
        EventKind.RESERVATION,
        values.offset("StartTime", start),
        values.offset("EndTime", end),
        tuple(hosts) if hosts and len(hosts) <= (int(count) or len(hosts)) else None,
        name,
        users=tuple(access["users"]),
        groups=tuple(access["groups"]),
        accounts=tuple(access["accounts"]),
        classes=tuple(access["classes"]),
        qos=tuple(access["qos"]),
        procs=values.count("Proc", procs),
        by_name="BYNAME" in text.split(),
        span=span,
    )


def _hosts(expression: str, found: EventList) -> list[str]:
    """The nodes of a host expression that is names or ranges. For a pattern, `showres -n` must name them."""
    plain = re.sub(r"[\^$]|\\(?=\.)", "", expression).replace("|", " ")
    if plain.upper() == "ALL":
        return [node.name for node in found.cluster.nodes]
    with suppress(BadRecord):
        return [] if re.search(r"[*?(\\]|class:", plain) else host_list(re.sub(r"\b[rR]:", "", plain))
    return []


def _access(name: str, text: str, span: Span, found: EventList) -> dict[str, list[str]]:
    """From a line such as `ACL: RSV==a.1= CLASS==batch+:==long+ QOS==low-`."""
    access: dict[str, list[str]] = {kind: [] for kind in _ACCESS.values()}
    line = re.search(r"^\s*ACL:(.*)", text, re.MULTILINE)
    for term in re.findall(r"[^\s,]+", line[1] if line else ""):
        kind = re.split(r"\W", term)[0]
        names = re.findall(r"==([\w.@-]+?)[-+=]?(?=:|$)", term)
        if kind in _ACCESS and len(names) == term.count(":") + 1:
            access[_ACCESS[kind]] += names
        elif kind not in ("RSV", "RES", ""):
            message = f"Reservation {name} has {term} in its access list, which is not simulated."
            found.tally.note("reservation-access-not-simulated", message, span)
    return access
