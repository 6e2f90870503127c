"""events.csv, in both directions."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from moabsim.diagnostics import Span
from moabsim.workload import limits, values
from moabsim.workload.event_list import EventList
from moabsim.workload.files import InputFile
from moabsim.workload.headings import find_header, key_of
from moabsim.workload.host_ranges import host_list
from moabsim.workload.model import FOREVER, EventKind, SiteEvent
from moabsim.workload.table import Table, cell_text
from moabsim.workload.tally import BadRecord

COLUMNS = {
    "kind": "| type event",
    "start": "start_time begin from | start_date",
    "end": "end_time until to | end_date",
    "nodes": "node hosts host node_list host_list",
    "name": "| reason",
    "announced": "",
    "users": "user",
    "groups": "group",
    "accounts": "account",
    "classes": "class queues queue",
    "qos": "",
    "procs": "| processors cores cpus",
    "by_name": "",
}
READ = {**COLUMNS, "duration": ""}
KINDS = {
    **dict.fromkeys(("down", "outage", "offline"), EventKind.DOWN),
    **dict.fromkeys(("reservation", "reserved", "maintenance"), EventKind.RESERVATION),
}
_ACCESS = ("users", "groups", "accounts", "classes", "qos")
_HELP = "an event table has the columns kind,start,end,nodes"


def is_table(head: str) -> bool:
    header = find_header(head.split("\n"), READ)
    return header is not None and ("kind" in header.columns or {"start", "nodes"} <= set(header.columns))


def read_events(sources: Sequence[InputFile], found: EventList) -> None:
    for source in sources:
        _read(source, found)


def _read(source: InputFile, found: EventList) -> None:
    source.refuse_more_lines_than(limits.MAX_EVENTS, "events")
    table = Table(source, READ, found.tally, help=_HELP, dates=("start", "end", "announced"))
    table.require("kind", "start", "end or duration", "nodes")
    table.note_unknown_columns()
    for line, row in table.rows():
        if row[0].startswith("#"):
            found.tally.skip("a row that is commented out", source, line)
            continue
        with found.tally.record(source, line):
            cells = {column: cell_text(row[table.position(column)]) for column in READ}
            found.add(_event(cells, table, found, Span(source.name, line)))


def _event(cells: Mapping[str, str], table: Table, found: EventList, span: Span) -> SiteEvent:
    def instant(column: str) -> int | None:
        if (text := cells[column]).lower() in ("", "never", "forever", "infinity"):
            if text and column != "end":
                raise BadRecord(f"{column} is not a time", text)
            return None
        if text.startswith("+") or text.lower() == "now":
            if found.begin is None:
                raise BadRecord(f"{column} counts from the first job, and there is none", text)
            return found.begin + (values.duration(column, text[1:]) if text.startswith("+") else 0)
        return found.clock.instants((column, table.date(text)))[0]

    if (kind := KINDS.get(key_of(cells["kind"]))) is None:
        raise BadRecord("the kind of event is unknown", cells["kind"], "write down or reservation")
    start, end = instant("start"), instant("end")
    if cells["duration"]:
        length = values.duration("duration", table.number(cells["duration"]))
        if start is None or end not in (None, start + length):
            raise BadRecord("a duration needs a start, and no other end", cells["duration"])
        end = None if length == FOREVER else start + length
    users, groups, accounts, classes, qos = (values.names(cells[column]) for column in _ACCESS)
    procs, by_name = (
        values.count("procs", table.number(cells["procs"])),
        values.flag("by_name", cells["by_name"]),
    )
    if kind is EventKind.DOWN and (
        by_name or procs or any(cells[column] for column in ("announced", *_ACCESS))
    ):
        raise BadRecord(
            "an outage takes whole nodes from everybody, unannounced", help="make its kind reservation"
        )
    if not (cells["nodes"] or procs):
        raise BadRecord("the event names no nodes", help="write names, ranges or ALL")
    everywhere = cells["nodes"].upper() in ("", "ALL")
    nodes = None if everywhere else found.nodes(host_list(cells["nodes"]), typed=True)
    access = users, groups, accounts, classes, qos
    return SiteEvent(
        kind, start, end, nodes, cells["name"], instant("announced"), *access, procs, by_name, span
    )


def event_rows(events: Iterable[SiteEvent]) -> Iterator[tuple[object, ...]]:
    """The rows under `COLUMNS`."""
    for event in events:
        yield (
            event.kind.value,
            event.start,
            event.end,
            "ALL" if event.nodes is None else " ".join(event.nodes),
            event.name,
            event.announced,
            *(" ".join(getattr(event, column)) for column in _ACCESS),
            event.procs or None,
            "yes" if event.by_name else None,
        )
