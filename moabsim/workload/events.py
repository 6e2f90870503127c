"""Any lists of outages and reservations, and any typed on the command line, to events."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence

import attrs

from moabsim.diagnostics import Notice, Span
from moabsim.times import format_instant, zone_named
from moabsim.workload.clock import LogClock
from moabsim.workload.event_list import EventList
from moabsim.workload.files import InputFile, sources_at
from moabsim.workload.formats import EVENT_FORMATS, Format, event_format
from moabsim.workload.model import Cluster, Events, SiteEvent, Workload
from moabsim.workload.readers import event_table
from moabsim.workload.tally import RecordCount
from moabsim.workload.typed import as_file, citing, typed_cells

_NO_JOBS = Workload(())


def read_events(
    items: Sequence[str],
    cluster: Cluster,
    *,
    workload: Workload = _NO_JOBS,
    standing: Collection[str] = (),
    timezone: str | None = None,
    instant: Callable[[str], int] | None = None,
    strict: bool = False,
) -> Events:
    """An item is a file, a folder, or one event such as `reservation start=2026-03-02T08:00 duration=8h`.

    The workload dates what a listing does not, and a snapshot also gets the reservations of the cluster's own
    listing. `standing` names the policy's standing reservations, so that none is made twice. `instant`
    reads the times of typed events, if they may be more than dates.
    """
    zone = timezone or workload.timezone
    found = EventList(
        RecordCount(strict), LogClock(zone and zone_named(zone).key), cluster, workload, standing
    )
    typed = [item for item in items if re.search(r"=|^\w+,", item) and not os.path.lexists(item)]
    for format, sources in _by_format(sources_at([item for item in items if item not in typed])).items():
        format.read(sources, found)
        for source in sources:
            found.tally.check_whole(source)
    for text in typed:
        _read_typed(text, found, instant)
    for event in cluster.reservations if workload.snapshot else ():
        found.add_from_now(event)
    found.finish()
    events = tuple(dict.fromkeys(found.events))
    notices = *found.tally.losses(len(events)), *found.tally.notices, *_out_of_reach(events, found)
    return Events(events, found.tally.skipped(), notices)


def _by_format(sources: list[InputFile]) -> dict[Format, list[InputFile]]:
    files: dict[Format, list[InputFile]] = defaultdict(list)
    for source in sources:
        if head := source.head():  # an empty day is normal
            files[event_format(source, head)].append(source)
    if sources and not files:
        raise sources[0].error(
            "this is empty, so there are no events", "make the file again, or leave it out"
        )
    return {format: files[format] for format in EVENT_FORMATS if format in files}


def _read_typed(text: str, found: EventList, instant: Callable[[str], int] | None) -> None:
    """Its kind may stand first as a bare word. It may also be a row of events.csv as it stands."""
    cells = {"kind": "", "start": "", "end": "", "nodes": "ALL"}
    if "=" in text:
        with citing(text):
            cells |= typed_cells(re.sub(r"^\s*(\w+)[\s,:]+(?=\w)", r"kind=\1 ", text), event_table.READ)
    else:
        cells |= zip(cells, text.split(",", 3), strict=False)
    count, strict = len(found.events), found.tally.strict
    found.tally.strict = True
    with citing(text):
        for column in ("start", "end", "announced"):
            if instant and re.match(r"(?i)(?!\+|now|never|forever|infinity).", cells.get(column, "")):
                cells[column] = str(instant(cells[column]))
        event_table.read_events([as_file(cells)], found)
    found.tally.strict = strict
    found.events[count:] = [attrs.evolve(event, span=Span("--events")) for event in found.events[count:]]


def _out_of_reach(events: Sequence[SiteEvent], found: EventList) -> Iterator[Notice]:
    """A wrong year or unit would otherwise pass for an event that costs nothing."""
    if not events or found.begin is None or not (jobs := found.workload.jobs):
        return
    last = max((job.recorded_start or job.submit) + max(job.walltime, job.runtime) for job in jobs)
    last = max(last, found.begin) + sum(job.runtime for job in jobs if job.submit <= found.begin)
    if all(
        (event.start or 0) > last or (event.end is not None and event.end <= found.begin) for event in events
    ):
        begin = format_instant(found.begin, found.clock.zone)
        message = f"No event falls within the days of these jobs, which begin at {begin}. Check the dates."
        yield Notice("events-out-of-reach", message, events[0].span)
