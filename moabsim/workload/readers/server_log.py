"""When nodes were down or offline, from Torque's `server_logs`."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import attrs

from moabsim.diagnostics import Span
from moabsim.times import MINUTE
from moabsim.workload.event_list import EventList
from moabsim.workload.files import InputFile
from moabsim.workload.host_ranges import short_name
from moabsim.workload.model import EventKind, SiteEvent

_TELLING = re.compile(
    r"node (?P<silent>\S+) not detected in (?P<seconds>\d{1,12}) seconds"
    r"|node (?P<changed>\S+) state changed from (?P<before>\S+) to (?P<after>\S+)"
    r"|;(?i:node);(?P<set>[^;]+);attributes set: state (?P<how>[-+=]) (?P<states>\S+)"
    r"|;Server (?P<server>Ready|shutdown completed)"
)
_STAMP = re.compile(r"(\d\d)/(\d\d)/(\d{4}) (\d\d:\d\d:\d\d)")
_DOWN, _OFFLINE = "down", "offline"


class _Sign(NamedTuple):
    """What one line tells of one state of one node."""

    time: int
    holds: bool  # from now on
    held: bool  # until now, as far as the line tells
    span: Span


def read_events(sources: Sequence[InputFile], found: EventList) -> None:
    signs: dict[tuple[str, str], list[_Sign]] = defaultdict(list)
    server: list[_Sign] = []
    for time, line, span in sorted(_telling_lines(sources, found), key=lambda each: each[0]):
        if line["server"]:
            server.append(_Sign(time, line["server"] != "Ready", False, span))
        elif line["silent"]:
            # After a restart, the silence of a node that has never answered is counted from 1970.
            signs[line["silent"], _DOWN].append(_Sign(time, True, int(line["seconds"]) > time // 2, span))
        for state in (_DOWN, _OFFLINE):
            if line["changed"]:
                before, after = (state in line[key].split(",") for key in ("before", "after"))
                signs[line["changed"], state].append(_Sign(time, after, before, span))
            elif line["set"] and ((named := state in line["states"].split(",")) or line["how"] == "="):
                signs[line["set"], state].append(_Sign(time, named and line["how"] != "-", False, span))
    restarts = [sign.time for sign in server if not sign.holds]
    outages: dict[str, list[SiteEvent]] = defaultdict(list)
    for (host, state), told in signs.items():
        starts = found.starts_by_host.get(short_name(host), [])
        outages[host] += _outages(told, starts, restarts if state == _DOWN else [], state)
    for host, events in outages.items():
        for event in _merged(events):
            found.add(attrs.evolve(event, nodes=found.nodes([host])))
    for event in _outages(server, [], [], "pbs_server stopped"):
        if event.end is not None and event.end - (event.start or 0) > MINUTE:
            found.add(event)
    if any(event.name == _DOWN for events in outages.values() for event in events):
        found.tally.note(
            "outage-ends-inferred",
            "The server log shows when a node stopped answering, but not when it came back. Each is down "
            "until a job starts there, its state changes, or the server restarts.",
        )


def _telling_lines(
    sources: Sequence[InputFile], found: EventList
) -> Iterator[tuple[int, re.Match[str], Span]]:
    for source in sources:
        others = 0
        for number, line in enumerate(source.lines(), 1):
            hint = (
                " state " in line or " detected " in line or ";Server " in line
            )  # far quicker than a search
            if hint and (telling := _TELLING.search(line)):
                with found.tally.record(source, number):
                    stamp = _STAMP.sub(r"\3-\1-\2T\4", line[:19])
                    yield (
                        found.clock.instants(("the line's time", stamp))[0],
                        telling,
                        Span(source.name, number),
                    )
            else:
                others += bool(line.strip())
        if others:
            found.tally.skip("a line that tells no state of a node", count=others)


def _outages(signs: list[_Sign], starts: list[int], restarts: list[int], name: str) -> Iterator[SiteEvent]:
    """The stretches in one state. `starts` prove the node to be up, and `restarts` only suggest it."""
    for at, sign in enumerate(signs):
        earlier, later = signs[at - 1] if at else None, signs[at + 1] if at + 1 < len(signs) else None
        if sign.held and not (earlier and earlier.holds):  # it began unlogged, after the last sign of health
            last_start = bisect_left(starts, sign.time)
            since = [*([earlier.time] if earlier else []), *(time + 1 for time in starts[:last_start][-1:])]
            since += restarts[: bisect_right(restarts, sign.time)][-1:]
            yield SiteEvent(EventKind.DOWN, max(since, default=None), sign.time, name=name, span=sign.span)
        if sign.holds:
            ends = [later.time] if later else []
            for times in (starts, [] if later and later.held else restarts):
                following = bisect_right(times, sign.time)
                ends += times[following : following + 1]
            yield SiteEvent(EventKind.DOWN, sign.time, min(ends, default=None), name=name, span=sign.span)


def _merged(events: list[SiteEvent]) -> Iterator[SiteEvent]:
    """One event for each unbroken stretch, named for the state that it began with."""
    current = None
    for event in sorted(events, key=lambda event: event.start or 0):
        if current is None or (current.end is not None and (event.start or 0) > current.end):
            yield from [current] if current else []
            current = event
        elif current.end is not None and (event.end is None or event.end > current.end):
            current = attrs.evolve(current, end=event.end)
    yield from [current] if current else []
