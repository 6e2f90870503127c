"""Slurm's reservations, from `scontrol show reservation`."""

import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta

import attrs

from moabsim.diagnostics import Span
from moabsim.times import DAY
from moabsim.workload import limits, values
from moabsim.workload.event_list import EventList
from moabsim.workload.files import InputFile
from moabsim.workload.host_ranges import host_names
from moabsim.workload.model import EventKind, SiteEvent
from moabsim.workload.readers.slurm_table import first
from moabsim.workload.readers.stanzas import refuse_cut_off, stanzas

_EVERY_DAY = range(7)
_REPEATS = {  # the hours between occurrences, and the weekdays on which they fall
    "HOURLY": (1, _EVERY_DAY),
    "DAILY": (24, _EVERY_DAY),
    "WEEKDAY": (24, range(5)),
    "WEEKEND": (24, range(5, 7)),
    "WEEKLY": (168, _EVERY_DAY),
}
_AHEAD = 60 * DAY  # a reservation repeats until this long after the last submission
_NOT_SIMULATED = ("FLEX", "TIME_FLOAT", "REPLACE", "REPLACE_DOWN", "PURGE_COMP")


def read_text(sources: Sequence[InputFile], found: EventList) -> None:
    for source in sources:
        for line, text in stanzas(source, r"ReservationName="):
            fields = dict(re.findall(r"(?<!\S)(\w+)=(\S*)", text)[::-1])
            if "CoreIDs=" not in text:  # it takes whole nodes
                fields["TRES"] = ""
            with found.tally.record(source, line):
                refuse_cut_off(source, line, text)
                add_reservation(fields, Span(source.name, line), found)


def add_reservation(fields: Mapping[str, str], span: Span, found: EventList) -> None:
    """`fields` are as scontrol's text names them."""
    name, flags = fields["ReservationName"], re.findall(r"[A-Z_]+", first(fields, "Flags"))
    if licences := first(fields, "Licenses"):
        message = f"Reservation {name} holds the licences {licences}, which is not simulated."
        found.tally.note("reservation-not-simulated", message, span)
    for flag in filter(flags.__contains__, _NOT_SIMULATED):
        message = f"Reservation {name} has the flag {flag}, which is not simulated."
        found.tally.note("reservation-not-simulated", message, span)
    start, end = found.clock.instants(*((key, fields.get(key, "")) for key in ("StartTime", "EndTime")))
    users, groups, accounts = (values.names(first(fields, key)) for key in ("Users", "Groups", "Accounts"))
    cpus = re.search(r"\bcpu=(\d+)", fields.get("TRES", ""))
    # Slurm checks the lists when a job asks for the reservation. They matter here only if it draws jobs in.
    magnetic = "MAGNETIC" in flags and not any(each.startswith("-") for each in (*users, *groups, *accounts))
    event = SiteEvent(
        EventKind.RESERVATION,
        start,
        end,
        None if first(fields, "Nodes") == "ALL" else found.nodes(host_names(first(fields, "Nodes"))),
        name,
        procs=values.count("TRES", cpus[1] if cpus else ""),
        by_name=not magnetic,
        span=span,
    )
    if magnetic:
        event = attrs.evolve(event, users=users, groups=groups, accounts=() if users or groups else accounts)
    found.add(event)
    for flag in filter(flags.__contains__, _REPEATS):
        for later in _repeats(start, *_REPEATS[flag], found):
            found.add(attrs.evolve(event, start=later, end=later + end - start))


def _repeats(start: int, hours: int, weekdays: range, found: EventList) -> Iterator[int]:
    last = max((job.submit for job in found.workload.jobs), default=start) + _AHEAD
    moment = datetime.fromtimestamp(start, found.clock.zone)
    for _ in range(limits.MAX_EVENTS):
        moment += timedelta(hours=hours)
        if moment.timestamp() > last:
            return
        if moment.weekday() in weekdays:
            yield int(moment.timestamp())
