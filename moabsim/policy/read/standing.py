"""Reading SRCFG."""

import attrs

from moabsim.diagnostics import Notice
from moabsim.policy.dialect import Behaviour, Dialect
from moabsim.policy.model import Credential, Kind, Setting
from moabsim.policy.model.hosts import HostList
from moabsim.policy.model.standing import WEEKDAYS, Recurrence, StandingReservation
from moabsim.policy.read import values
from moabsim.policy.read.access import read_access_list
from moabsim.policy.read.credentials import read_flags
from moabsim.policy.read.nodes import read_counts, read_host_list
from moabsim.policy.read.sections import Section, members
from moabsim.policy.read.sheet import Sheet
from moabsim.times import DAY

_FURTHEST = 400 * DAY  # how far ahead we book, whatever DEPTH and ENDTIME say
_FLAGS = frozenset({"BYNAME", "OWNERPREEMPT", "DEDICATEDRESOURCE", "NOCHARGE", "IGNSTATE"})


def read_standing(sheet: Sheet) -> tuple[StandingReservation, ...]:
    """Those that reserve something."""
    found = []
    for name, section in sheet.objects("SRCFG").items():
        reservation = read_reservation(sheet, name, section)
        if reservation and (why := why_empty(reservation)):
            sheet.notices.warn("empty-reservation", f"SRCFG[{name}] reserves nothing: {why}", section.span)
        elif reservation:
            found.append(reservation)
    return tuple(found)


def read_reservation(sheet: Sheet, name: str, section: Section) -> StandingReservation | None:
    """None if it is disabled, or of a kind that is not simulated."""
    if (disabled := section.boolean("DISABLE")) and disabled.value:
        section.take_all(*section.entries)
        return None
    if not _can_be_simulated(section):
        return None
    flags = read_flags(section, _FLAGS, "FLAGS") or Setting(())
    dedicated = section.choice({"DEDICATED": True, "SHARED": False}, "ACCESS")
    features, partition = section.items("NODEFEATURES"), section.word("PARTITION")
    hosts, count, per_node = (
        read_host_list(sheet, section),
        section.integer("TASKCOUNT"),
        section.integer("TPN"),
    )
    count = count if count and count.value > 0 else None
    if not hosts and not count and features and not sheet.dialect.has(Behaviour.MAUI_VOCABULARY):
        message = f"SRCFG[{name}] is taken to reserve every node that has its NODEFEATURES"
        sheet.notices.assume("reservation-by-features", message, features.span)
        hosts = Setting(HostList(everything=True), features.span)
    task = _read_task(section)
    access_list, admits_the_rest = read_access_list(section)
    reservation = StandingReservation(
        name=name,
        span=section.span,
        hosts=hosts,
        task_count=count,
        task_procs=task.get("PROCS", 0),
        task_mem=task.get("MEM", 0),
        min_tasks_per_node=max(per_node.value, 0) if per_node else 0,
        features=features.value if features else (),
        partition=partition.value if partition and partition.value not in ("ALL", "[ALL]") else "",
        dedicated=dedicated.value if dedicated else sheet.dialect.defaults.dedicated_reservations,
        by_name="BYNAME" in flags.value,
        owner=owner.value if (owner := section.get(_read_owner, "OWNER")) else None,
        owner_preempts="OWNERPREEMPT" in flags.value,
        rollback=offset if (offset := section.duration("ROLLBACKOFFSET")) and offset.value > 0 else None,
        access_list=access_list,
        admits_the_rest=admits_the_rest,
    )
    return _with_calendar(reservation, section)


def _can_be_simulated(section: Section) -> bool:
    """To hold a monthly reservation as a daily one would be worse than leaving it out."""
    obstacles = [
        entry
        for entry in section.take("PERIOD")[-1:]
        if entry.text.upper() in section.keywords(entry) - set(Recurrence)
    ]
    for entry in obstacles:
        section.take_all(*section.entries)
        message = f"this {entry.label} is not simulated, so the whole reservation is left out"
        section.notices.not_simulated.append(Notice(entry.name, message, entry.span))
    return not obstacles


def _read_task(section: Section) -> dict[str, int]:
    task: dict[str, int] = {}
    for entry in section.take("RESOURCES")[-1:]:
        task = (
            section.read(
                entry, lambda text, dialect: read_counts(values.read_list(text.upper(), ",;+"), dialect)
            )
            or {}
        )
        if set(task) - {"PROCS", "MEM"} or (task and "PROCS" not in task):
            section.notices.leave_out(entry, "a task other than processors with or without memory")
    return task


def _read_owner(text: str, dialect: Dialect) -> Credential | None:
    word, _, name = text.partition(":")
    kind = Kind.__members__.get(values.read_keyword(word, dialect).replace("ACCT", "ACCOUNT"))
    return (kind, name) if kind and name else None


def _with_calendar(reservation: StandingReservation, section: Section) -> StandingReservation:
    period = (
        section.choice(members(Recurrence) | {"INFINITE": Recurrence.INFINITY}, "PERIOD")
        or reservation.period
    )
    reservation = attrs.evolve(reservation, period=period)
    if period.value is Recurrence.DAY:
        reservation = attrs.evolve(reservation, days=_read_days(section) or reservation.days)
    else:
        section.ignore("DAYS", why="it needs PERIOD=DAY")
    times_apart = section.dialect.has(Behaviour.WEEK_TIMES_APART)
    if period.value is not Recurrence.DAY and times_apart:
        section.ignore("STARTTIME", "ENDTIME", why="in Maui it needs PERIOD=DAY")
    if period.value is not Recurrence.WEEK:
        section.ignore("WSTARTTIME", "WENDTIME", why="it needs PERIOD=WEEK")
    if period.value is Recurrence.INFINITY:
        section.take("DEPTH")
        return reservation
    length, prefixes = (
        (DAY, [""]) if period.value is Recurrence.DAY else (7 * DAY, ["W"] if times_apart else ["W", ""])
    )
    start = section.duration(*(prefix + "STARTTIME" for prefix in prefixes)) or Setting(0)
    end = section.duration(*(prefix + "ENDTIME" for prefix in prefixes))
    if end is None or start.value == end.value == 0:
        end = Setting(length)
    depth = section.integer("DEPTH") or reservation.depth
    if depth.value * length > _FURTHEST or end.value > _FURTHEST:
        message = f"SRCFG[{reservation.name}] is booked no more than {_FURTHEST // DAY} days ahead"
        section.notices.assume("booking-horizon", message, section.span)
    return attrs.evolve(
        reservation,
        start=Setting(max(start.value, 0), start.span),
        end=Setting(min(end.value, _FURTHEST), end.span),
        depth=Setting(min(depth.value, _FURTHEST // length), depth.span),
    )


def _read_days(section: Section) -> Setting[frozenset[int]] | None:
    """Days are found by substring, so any separator works and MON-FRI is two days."""
    items = section.items("DAYS")
    if items is None:
        return None
    text = values.read_keyword(" ".join(items.value), section.dialect)
    if "-" in text:
        message = "DAYS may not mean what it says: there are no ranges, so only the days named count"
        section.notices.warn("misread-value", message, items.span)
    days = (
        number for number, day in enumerate(WEEKDAYS) if day in text or day.upper() in text or "ALL" in text
    )
    return Setting(frozenset(days), items.span)


def why_empty(reservation: StandingReservation) -> str:
    if not reservation.hosts and not reservation.task_count:
        return "it has neither HOSTLIST nor TASKCOUNT"
    if reservation.end.value <= reservation.start.value:
        return "its window ends before it starts"
    if not reservation.days.value:
        return "DAYS names no day"
    return "its DEPTH is below 1" if reservation.depth.value < 1 else ""
