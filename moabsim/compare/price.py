"""What the outages and reservations that only the second run has cost, in processor time."""

from collections.abc import Iterator, Sequence

import attrs

from moabsim.compare.sides import JobPair, Sides
from moabsim.metrics import Extent, work_between
from moabsim.sim.results import Schedule
from moabsim.workload.model import FOREVER, EventKind, SiteEvent


@attrs.frozen
class Price:
    """Amounts of work are in processor-seconds."""

    event: SiteEvent
    start: int
    end: int  # that of the runs, for an event that never ends
    procs: int
    within_runs: bool
    still_running: tuple[str, ...]  # the jobs that have some of its nodes as it begins, if it admits nobody
    # The rest is None if more than the calendar differs, since the cause of a difference is then unknown.
    drain: int | None  # work that the first run does before the start, and the second does not
    displaced: int | None  # likewise, between the start and the end
    would_fit: int | None  # jobs that wait until the end, though their real run time fitted before the start

    @property
    def set_aside(self) -> int:
        return self.procs * (self.end - self.start)


def added_events(sides: Sides) -> list[SiteEvent]:
    first, second = (side.source for side in sides)
    known = set(first.events)
    return sorted((each for each in second.events if each not in known), key=lambda each: each.start or 0)


def prices_of(
    sides: Sides, schedules: Sequence[Schedule], extents: Sequence[Extent], pairs: Sequence[JobPair]
) -> Iterator[Price]:
    first, second = (side.source for side in sides)
    alone = (first.origin, first.load, first.cluster.nodes) == (
        second.origin,
        second.load,
        second.cluster.nodes,
    )
    sizes = {node.name: node.procs for node in schedules[1].nodes}
    begin, last = extents[0].begin, max(extent.end for extent in extents)
    longest = max((min(each.walltime, FOREVER) for each in schedules[1].outcomes), default=0)

    def work_lost(since: int, until: int) -> int:
        one, other = (work_between(each.outcomes, since, until) for each in schedules)
        return max(0, one - other) if since < until else 0

    counted_to = begin  # no work is put down to two events
    for event in added_events(sides):
        start = begin if event.start is None else event.start
        end = max(start, last) if event.end is None else event.end
        procs = event.procs or sum(sizes.get(name, 0) for name in event.nodes or sizes)
        running = _still_running(event, start, schedules[1])
        costs: tuple[int, int, int] | tuple[None, None, None] = None, None, None
        if alone:
            foreseen = event.kind is EventKind.RESERVATION
            drain = work_lost(max(counted_to, start - longest), start) if foreseen else 0
            would_fit = sum(_would_fit(pair, start, end) for pair in pairs) if foreseen else 0
            costs = drain, work_lost(max(counted_to, start), end), would_fit
        yield Price(event, start, end, procs, start < last and end > begin, running, *costs)
        counted_to = max(counted_to, end)


def _still_running(event: SiteEvent, start: int, schedule: Schedule) -> tuple[str, ...]:
    if (
        event.procs
        or event.by_name
        or any((event.users, event.groups, event.accounts, event.classes, event.qos))
    ):
        return ()
    nodes = set(event.nodes or ())
    return tuple(
        each.job.id
        for each in schedule.outcomes
        if each.start is not None and each.start < start < (each.end or FOREVER)
        if event.nodes is None or not nodes.isdisjoint(schedule.nodes_of(each))
    )


def _would_fit(pair: JobPair, start: int, end: int) -> bool:
    first, second = pair
    if first.start is None or first.end is None or second.start is None:
        return False
    return first.end <= start < first.start + first.walltime and second.start >= end
