"""Standing reservations: when they are in force, and whom they admit."""

import operator
from datetime import datetime, time, timedelta
from enum import StrEnum
from zoneinfo import ZoneInfo

import attrs

from moabsim.diagnostics import Span
from moabsim.policy.model.basics import Credential, Setting
from moabsim.policy.model.entitlements import Entitlements, JobSize
from moabsim.policy.model.hosts import HostList
from moabsim.policy.model.limits import Measure
from moabsim.times import DAY as DAY

WEEKDAYS = ("Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat")
COMPARISONS = {"<": operator.lt, "<=": operator.le, "=": operator.eq, ">=": operator.ge, ">": operator.gt}


class Recurrence(StrEnum):
    DAY = "DAY"
    WEEK = "WEEK"
    INFINITY = "INFINITY"


class Mark(StrEnum):
    ALTERNATIVE = ""
    REQUIRED = "*"
    DENIED = "!"
    ALL_BUT = "^"


@attrs.frozen
class IsMember:
    """The job has this credential, or with the kind "attribute" this flag. No name stands for any."""

    kind: str
    name: str


@attrs.frozen
class HasSize:
    measure: Measure
    comparison: str  # a key of COMPARISONS
    amount: int


@attrs.frozen
class OverlapsAtMost:
    seconds: int


@attrs.frozen
class AccessEntry:
    test: IsMember | HasSize | OverlapsAtMost
    mark: Mark
    affinity: int
    span: Span
    confines: bool = False  # the mark &: the jobs that match must run inside the reservation


@attrs.frozen
class StandingReservation:
    name: str
    span: Span
    hosts: Setting[HostList] | None = None
    task_count: Setting[int] | None = None
    task_procs: int = 0  # 0: a whole node
    task_mem: int = 0
    min_tasks_per_node: int = 0
    features: tuple[str, ...] = ()
    partition: str = ""
    dedicated: bool = False
    by_name: bool = False
    owner: Credential | None = None
    owner_preempts: bool = False
    period: Setting[Recurrence] = attrs.field(default=Setting(Recurrence.DAY))
    days: Setting[frozenset[int]] = attrs.field(default=Setting(frozenset(range(7))))  # Sunday is 0
    start: Setting[int] = attrs.field(
        default=Setting(0)
    )  # by the wall clock, from the beginning of the period
    end: Setting[int] = attrs.field(default=Setting(DAY))
    depth: Setting[int] = attrs.field(default=Setting(2))
    rollback: Setting[int] | None = None  # at any time, it covers only what lies this far ahead
    access_list: tuple[AccessEntry, ...] = ()
    admits_the_rest: bool = False  # the list has marked entries only, and passing them is enough


@attrs.frozen
class Access:
    max_overlap: int | None  # None: admitted; 0: refused; n: only if it overlaps the window by at most n
    affinity: int = 1


def booked(reservation: StandingReservation, now: int, zone: ZoneInfo) -> list[tuple[int, int | None]]:
    """The occurrences that the scheduler knows of at `now` and that have not ended, earliest first."""
    if reservation.period.value is Recurrence.INFINITY:
        return [(0, None)]
    current = datetime.combine(datetime.fromtimestamp(now, zone).date(), time(), zone)
    length = 1
    if reservation.period.value is Recurrence.WEEK:
        current, length = current - timedelta(days=current.isoweekday() % 7), 7
    start, end = timedelta(seconds=reservation.start.value), timedelta(seconds=reservation.end.value)
    occurrences: list[tuple[int, int | None]] = []
    for number in range(-(end.days // length), reservation.depth.value):  # earlier ones may still be running
        origin = current + timedelta(days=number * length)
        if origin.isoweekday() % 7 in reservation.days.value:
            # Sums of aware datetimes go by the wall clock, which is what a change of clocks calls for.
            begins, ends = int((origin + start).timestamp()), int((origin + end).timestamp())
            if ends > max(now, begins):
                occurrences.append((begins, ends))
    return occurrences


def tasks_on(reservation: StandingReservation, procs: int, mem: int) -> int:
    """How many of its tasks a node can hold. A memory of 0 is unknown, and limits nothing."""
    tasks = procs // (reservation.task_procs or procs)
    if reservation.task_mem and mem:
        tasks = min(tasks, mem // reservation.task_mem)
    return tasks if tasks >= reservation.min_tasks_per_node else 0


def access(reservation: StandingReservation, entitlements: Entitlements, size: JobSize) -> Access:
    """Whether the access list admits a job, and whether the job is then drawn to the reserved nodes."""
    overlaps = [e.test.seconds for e in reservation.access_list if isinstance(e.test, OverlapsAtMost)]
    for overlap in (None, *sorted(overlaps, reverse=True)):
        matched = [e for e in reservation.access_list if _matches(e, entitlements, size, overlap)]
        if _admits(reservation, matched):
            return Access(overlap, next((e.affinity for e in reversed(matched) if e.affinity != 1), 1))
    return Access(0)


def _admits(reservation: StandingReservation, matched: list[AccessEntry]) -> bool:
    if any(entry.mark is Mark.DENIED for entry in matched):
        return False
    if any(entry.mark is Mark.REQUIRED and entry not in matched for entry in reservation.access_list):
        return False
    return reservation.admits_the_rest or any(entry.mark is not Mark.REQUIRED for entry in matched)


def _matches(entry: AccessEntry, entitlements: Entitlements, size: JobSize, overlap: int | None) -> bool:
    match entry.test:
        case OverlapsAtMost(seconds):
            found = overlap is not None and overlap <= seconds
        case HasSize(measure, comparison, amount):
            found = COMPARISONS[comparison](size.amount(measure), amount)
        case IsMember("attribute", name):
            found = name in entitlements.flags or name in entitlements.attributes
        case IsMember(kind, name):
            found = not name or (kind, name) in entitlements.memberships
    return found != (entry.mark is Mark.ALL_BUT)
