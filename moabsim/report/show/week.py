"""Standing reservations as they fall in any one week."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple
from zoneinfo import ZoneInfo

import attrs

from moabsim.phrases import counted
from moabsim.policy.dialect import Dialect
from moabsim.policy.listing import units
from moabsim.policy.listing.entries import Entry
from moabsim.policy.listing.values import value_of
from moabsim.policy.model import Setting
from moabsim.policy.model.entitlements import Entitlements, JobSize
from moabsim.policy.model.standing import (
    DAY,
    WEEKDAYS,
    AccessEntry,
    HasSize,
    Mark,
    OverlapsAtMost,
    Recurrence,
    StandingReservation,
    access,
    booked,
)
from moabsim.syntax.secrets import mask_value

WEEK = 7 * DAY
_TOLD = (
    "LIST",
    "LIMIT",
    "TIME",
    "PERIOD",
    "DAYS",
    "TASKCOUNT",
    "PROCS",
    "MEM",
    "FEATURES",
    "PARTITION",
    "BYNAME",
)
_A_SUNDAY = 3 * DAY + 2800 * WEEK  # any would do: in UTC no week has a change of clocks


class WeeklyBooking(NamedTuple):
    """Seconds from the start of Sunday. It may end in the next week."""

    start: int
    end: int


def windows(reservation: StandingReservation) -> list[WeeklyBooking]:
    if reservation.period.value is Recurrence.INFINITY:
        return [WeeklyBooking(0, WEEK)]
    whole_week = attrs.evolve(reservation, depth=Setting(7))
    return [
        WeeklyBooking(start - _A_SUNDAY, end - _A_SUNDAY)
        for start, end in booked(whole_week, _A_SUNDAY, ZoneInfo("UTC"))
        if end is not None and 0 <= start - _A_SUNDAY < WEEK
    ]


def when(reservation: StandingReservation) -> str:
    bookings = windows(reservation)
    starts = [booking.start for booking in bookings]
    following = [*starts[1:], *(start + WEEK for start in starts[:1])]
    if bookings and all(each.end >= start for each, start in zip(bookings, following, strict=True)):
        return "always"
    days: dict[tuple[int, int], list[str]] = defaultdict(list)
    for start, end in bookings:
        days[start % DAY, end - start].append(WEEKDAYS[start // DAY])
    phrases = []
    for (start, length), names in days.items():
        later, last = divmod(start + length - 1, DAY)
        until = units.clock(last + 1) + {0: "", 1: " the next day"}.get(later, f", {later} days later")
        on = "every day" if len(names) == len(WEEKDAYS) else " ".join(names)
        phrases.append(f"{on}, {units.clock(start)} to {until}")
    return "; ".join(phrases) or "never"


def summary(reservation: StandingReservation) -> str:
    return f"{when(reservation)}; {holdings(reservation)}; admits {audience(reservation)}"


def further(entries: Mapping[str, Entry], dialect: Dialect) -> str:
    """The settings that the other phrases leave out."""
    usual = {"ACCESS": "DEDICATED" if dialect.defaults.dedicated_reservations else "SHARED", "DEPTH": 2}
    rest = (
        f"{name} {entry.value.words}"
        for name, entry in entries.items()
        if not entry.unset and not name.endswith(_TOLD) and entry.effect != usual.get(name)
    )
    return mask_value("; ".join(rest))


def holdings(reservation: StandingReservation) -> str:
    """What it sets aside, in words."""
    words = []
    size = counted(reservation.task_procs, "processor") if reservation.task_procs else "a whole node"
    size += f" and {units.memory(reservation.task_mem)}" if reservation.task_mem else ""
    if count := reservation.task_count:
        words.append(f"{counted(count.value, 'task')} of {size}")
    elif reservation.task_procs:
        words.append(f"tasks of {size}")
    if reservation.hosts:
        hosts = reservation.hosts.value
        words.append("all nodes" if hosts.everything else f"hosts {value_of(hosts).words}")
    if reservation.features:
        words.append(f"features {','.join(reservation.features)}")
    if reservation.partition:
        words.append(f"partition {reservation.partition}")
    return mask_value("; ".join(words))


def audience(reservation: StandingReservation) -> str:
    """Whom its access list admits, in words."""
    by_mark = {mark: [_test(e) for e in reservation.access_list if e.mark is mark] for mark in Mark}
    choices = [*by_mark[Mark.ALTERNATIVE], *(f"all but {test}" for test in by_mark[Mark.ALL_BUT])]
    if not (choices or reservation.admits_the_rest):
        return "nobody"
    words = ["any job" if reservation.admits_the_rest else " or ".join(choices)]
    words += [f"only with {test}" for test in by_mark[Mark.REQUIRED]]
    words += [f"never {test}" for test in by_mark[Mark.DENIED]]
    words += ["only if the job names the reservation"] if reservation.by_name else []
    return "; ".join(words)


def _test(entry: AccessEntry) -> str:
    test = entry.test
    if isinstance(test, OverlapsAtMost):
        return f"an overlap of at most {units.duration(test.seconds)}"
    if isinstance(test, HasSize):
        return f"{test.measure} {test.comparison} {test.amount:,}"
    return f"{test.kind} {mask_value(test.name)}" if test.name else f"any {test.kind}"


def verdict(reservation: StandingReservation, rights: Entitlements) -> str:
    """`yes`, `no`, or `depends` on what else a job asks for."""
    if any(isinstance(entry.test, HasSize) for entry in reservation.access_list):
        return "depends"
    overlap = access(reservation, rights, JobSize(0, 0, 0)).max_overlap
    if overlap == 0:
        return "no"
    return "yes" if overlap is None and not reservation.by_name else "depends"
