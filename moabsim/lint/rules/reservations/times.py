"""Standing reservations."""

import re
from collections.abc import Iterator

from moabsim.lint.context import Context
from moabsim.lint.registry import ERROR, NOTE, WARNING, DraftFinding, Example, replace, rule
from moabsim.lint.rules.access.flags import flagged
from moabsim.lint.rules.reservations.written import (
    DAY_NAMES,
    Reservation,
    admitted,
    in_force,
    is_permanent,
    written_reservations,
)
from moabsim.lint.wording import cited
from moabsim.phrases import counted, listed
from moabsim.policy.dialect import Behaviour
from moabsim.policy.model import JobLimit, Kind, Measure, config_of
from moabsim.policy.model.credentials import DEFAULT, SYSTEM, CredentialConfig
from moabsim.policy.model.standing import Recurrence, StandingReservation
from moabsim.policy.read.written import WrittenSetting
from moabsim.times import DAY, format_duration

_BIG = "TASKCOUNT=8 CLASSLIST=big "
_WORK = "SRCFG[work] TASKCOUNT=2 CLASSLIST=debug DAYS="
_TUESDAY = "DAYS=TUE STARTTIME=08:00:00 ENDTIME=12:00:00"
_LONG = "CLASSCFG[long] MAX.WCLIMIT=120:00:00\nSRCFG[pm] HOSTLIST=ALL STARTTIME=08:00:00 ENDTIME=12:00:00 "
_DAY = rf"({'|'.join(DAY_NAMES)})[A-Z]*"
_DAY_RANGE = re.compile(rf"(?<![A-Z-]){_DAY}(?:-|\.\.){_DAY}(?![A-Z-])", re.IGNORECASE)
_CLOCK = re.compile(r"[0-9]+(?:(?::[0-9]+){2,3})?")
_TIME_OF_DAY = re.compile(r"[0-9]{1,2}(?::[0-9]+){0,2}")
_DATE = re.compile(r"[0-9]/[0-9]|[0-9]{4}-[0-9]{2}-[0-9]{2}|^[0-9]{10}$")  # or epoch seconds
_DATES = "STARTTIME=08:00:00_03/12/27 ENDTIME=20:00:00_03/12/27"
_CHANGES_NOTHING = re.compile(r"\[?ALL\]?|[0:]+|24:00:00", re.IGNORECASE)


@rule(
    "window-ends-before-start",
    moab=ERROR,
    maui=ERROR,
    bad=[
        f"SRCFG[night] {_BIG}STARTTIME=20:00:00 ENDTIME=06:00:00",
        f"SRCFG[late] {_BIG}STARTTIME=20:00:00\nSRCFG[late] ENDTIME=00:00:00",
        f"SRCFG[weekend] {_BIG}PERIOD=WEEK WSTARTTIME=5:18:00:00 WENDTIME=1:06:00:00",
    ],
    good=[
        f"SRCFG[late] {_BIG}STARTTIME=20:00:00 ENDTIME=24:00:00\n"
        f"SRCFG[early] {_BIG}STARTTIME=00:00:00 ENDTIME=06:00:00",
        f"SRCFG[night] {_BIG}STARTTIME=20:00:00 ENDTIME=1:06:00:00",
        f"SRCFG[day] {_BIG}STARTTIME=08:00:00 ENDTIME=17:00",
        f"SRCFG[day] {_BIG}STARTTIME=08:00:00 ENDTIME=17",
        "<% if @late %>\nSRCFG[a] STARTTIME=20:00:00\n<% else %>\nSRCFG[a] ENDTIME=06:00:00\n<% end %>",
    ],
)
def window_ends_before_start(context: Context) -> Iterator[DraftFinding]:
    """A standing reservation's `ENDTIME` is not after its `STARTTIME`.

    A window does not wrap past midnight, so nothing is reserved. An `ENDTIME` of `00:00:00` is a warning.

    Fix: split it in two. Midnight at the end of the day is `24:00:00`.
    """
    for written in written_reservations(context).values():
        if not (reservation := written.effective):
            continue
        start, end = reservation.start, reservation.end
        if not (start.span and end.span and 0 <= end.value <= start.value):
            continue
        times = written.section.take("STARTTIME", "ENDTIME", "WSTARTTIME", "WENDTIME")
        if not context.has(Behaviour.HOURS_AND_MINUTES) and not all(
            _CLOCK.fullmatch(setting.text) for setting in times
        ):
            continue  # Moab's reading of two fields, or of a date, is unknown
        begins, ends = format_duration(start.value), format_duration(end.value)
        if reservation.period.value is Recurrence.WEEK:
            help = "split it in two, at the end of Saturday"
        elif end.value:
            help = f"split it in two: {begins} to 24:00:00, and 00:00:00 to {ends}"
        else:
            help = "for midnight, write ENDTIME=24:00:00"
        yield DraftFinding(
            end.span,
            f"{written.title} reserves nothing: it starts at {begins} and ends at {ends}, and does not wrap",
            help,
            related=cited([start.span], "the start"),
            severity=None if end.value else WARNING,
        )


@rule(
    "day-range",
    moab=WARNING,
    maui=ERROR,
    bad=[_WORK + "MON-FRI", _WORK + "Wed,Fri-Mon", Example(_WORK + "MON,tue", dialect="maui")],
    good=[
        _WORK + "MON,TUE,WED,THU,FRI",
        _WORK + "Sat-Sun",
        _WORK + "MON-WED-FRI",
        Example(_WORK + "mon,tue", dialect="moab"),
    ],
)
def day_range(context: Context) -> Iterator[DraftFinding]:
    """`DAYS` holds a range, or in Maui a day in lower case.

    There are no ranges: `MON-FRI` is Monday and Friday. Maui knows `MON` and `Mon`, but not `mon`.

    Fix: list every day (`--unsafe-fixes`).
    """
    for setting in context.written("DAYS", "SRDAYS"):
        if setting.templated:
            continue
        meant = _DAY_RANGE.sub(_spelt_out, setting.text).upper()
        seen = setting.text if context.has(Behaviour.EXACT_SPELLING) else setting.text.upper()
        lost = [
            d for d in (*DAY_NAMES, "ALL") if d in meant and d not in seen and not _in_title_case(d, seen)
        ]
        if not lost or "ALL" in seen:
            continue
        reader = context.scheduler_does(Behaviour.EXACT_SPELLING, "read")
        how = "no ranges" if _DAY_RANGE.search(setting.text) else "no day in lower case"
        yield DraftFinding(
            setting.span,
            f"{reader} {how}, so {setting.text} leaves out {listed(lost, 7)}",
            help=f"write {setting.spelt(meant)}",
            fix=replace(setting.words[0].span, meant) if _is_one_word(setting, context) else None,
        )


def _spelt_out(days: re.Match[str]) -> str:
    first, last = (DAY_NAMES.index(day.upper()) for day in days.groups())
    return ",".join(DAY_NAMES[(first + step) % 7] for step in range((last - first) % 7 + 1))


def _in_title_case(day: str, text: str) -> bool:
    return day != "ALL" and day.title() in text


def _is_one_word(setting: WrittenSetting, context: Context) -> bool:
    return "=" not in setting.text and context.source.under(setting.words[0].span) == setting.text


@rule(
    "period-ignores-times",
    moab=WARNING,
    maui=WARNING,
    bad=[
        f"SRCFG[pm] TASKCOUNT=8 PERIOD=WEEK {_TUESDAY}",
        f"SRCFG[a] {_BIG}PERIOD=INFINITY DAYS=SAT,SUN",
        Example(f"SRCFG[a] {_BIG}PERIOD=WEEK STARTTIME=2:08:00:00 ENDTIME=2:12:00:00", dialect="maui"),
    ],
    good=[
        f"SRCFG[pm] TASKCOUNT=8 PERIOD=DAY {_TUESDAY}",
        f"SRCFG[a] {_BIG}PERIOD=INFINITY DAYS=ALL STARTTIME=00:00:00 ENDTIME=24:00:00",
        f"SRCFG[a] {_BIG}PERIOD=WEEK WSTARTTIME=2:08:00:00 WENDTIME=2:12:00:00",
        Example(f"SRCFG[a] {_BIG}PERIOD=WEEK STARTTIME=08:00:00 ENDTIME=2:12:00:00", dialect="moab"),
        Example(f"SRCFG[a] {_BIG}PERIOD=INFINITY STARTTIME=08:00:00_03/01/27", dialect="moab"),
    ],
)
def period_ignores_times(context: Context) -> Iterator[DraftFinding]:
    """A standing reservation has days or hours, and a period other than `DAY`.

    Maui then ignores `DAYS`, `STARTTIME` and `ENDTIME`, and reserves round the clock. Moab takes
    `D:HH:MM:SS` under `WEEK` and dates under `INFINITY`, and those are not reported for it.

    Fix: use `PERIOD=DAY` with `DAYS`.
    """
    for written in written_reservations(context).values():
        reservation = written.effective
        if not reservation or not reservation.period.span or reservation.period.value is Recurrence.DAY:
            continue
        if ignored := _ignored_times(written, context):
            reader = context.scheduler_does(Behaviour.WEEK_TIMES_APART, "ignore")
            effect = f", and holds {written.title} round the clock" if is_permanent(reservation) else ""
            yield DraftFinding(
                reservation.period.span,
                f"under PERIOD={reservation.period.value} {reader} "
                f"{listed([f'{setting.name}={setting.text}' for setting in ignored])}{effect}",
                help="write PERIOD=DAY, and name the days in DAYS",
                related=cited((setting.span for setting in ignored), "ignored"),
            )


def _ignored_times(written: Reservation, context: Context) -> list[WrittenSetting]:
    times = [setting for name in ("STARTTIME", "ENDTIME") if (setting := written.last(name))]
    if not context.has(Behaviour.WEEK_TIMES_APART) and not all(
        _TIME_OF_DAY.fullmatch(setting.text) for setting in times
    ):
        return []
    days = written.last("DAYS")
    some_days = [days] if days and not all(day in days.text.upper() for day in DAY_NAMES) else []
    return [setting for setting in (*some_days, *times) if not _CHANGES_NOTHING.fullmatch(setting.text)]


@rule(
    "dated-reservation",
    moab=WARNING,
    maui=None,
    bad=[
        f"SRCFG[stop] HOSTLIST=ALL PERIOD=INFINITY {_DATES}",
        f"SRCFG[course] {_BIG}{_DATES}",
        "SRCFG[stop] HOSTLIST=ALL PERIOD=INFINITY STARTTIME=1804838400 ENDTIME=1804881600",
    ],
    good=[f"SRCFG[stop] HOSTLIST=ALL {_TUESDAY}", "SRCFG[lab] TASKCOUNT=2 PERIOD=INFINITY GROUPLIST=lab"],
)
def dated_reservation(context: Context) -> Iterator[DraftFinding]:
    """A standing reservation has a date in `STARTTIME` or `ENDTIME`.

    These are times within a day or a week. Under `PERIOD=INFINITY` Maui ignores them and holds the nodes
    for ever, and moabsim simulates that. Moab may take dates there, but we found no manual that says
    so. It is a note under `INFINITY` if some jobs are admitted. For Maui, see `period-ignores-times`.

    Fix: make a one-off reservation with `mrsvctl -c`.
    """
    for written in written_reservations(context).values():
        times = filter(None, map(written.last, ("STARTTIME", "ENDTIME")))
        dates = [setting for setting in times if _DATE.search(setting.text) and not setting.templated]
        if not (dates and (reservation := written.effective)):
            continue
        period, severity = reservation.period.value, None
        if_ignored = "if Moab ignores them under PERIOD=INFINITY, as Maui does"
        if period is not Recurrence.INFINITY:
            effect = f"it has PERIOD={period}, so it comes back every {period.lower()}"
        elif reservation.access_list or written.has_other_access:
            effect, severity = f"{if_ignored}, it begins now and never ends", NOTE
        else:
            effect = f"{if_ignored}, its nodes are shut to every job from now on, for ever"
        yield DraftFinding(
            dates[0].span,
            f"dates may not limit {written.title}: {effect}",
            help="for a one-off window use mrsvctl -c -s START -e END; or check this one with showres",
            related=cited((setting.span for setting in dates[1:]), "also a date"),
            severity=severity,
        )


@rule(
    "reservation-depth-too-short",
    moab=WARNING,
    maui=WARNING,
    bad=[_LONG + "DAYS=THU", _LONG + "DAYS=MON,TUE,WED,THU,FRI DEPTH=3 CLASSLIST=short", _LONG + "DEPTH=1"],
    good=[
        _LONG + "DAYS=THU DEPTH=7",
        _LONG + "DAYS=THU DEPTH=6",
        _LONG + "DAYS=THU CLASSLIST=long",
        _LONG + "DAYS=THU QOSLIST=long",
        _LONG + "DAYS=ALL",
        _LONG + "DAYS=THU\nSYSTEMMAXJOBWALLTIME 24:00:00",
    ],
    from_absence=True,
)
def reservation_depth_too_short(context: Context) -> Iterator[DraftFinding]:
    """A job that a standing reservation shuts out can start before the window is booked, and run through it.

    Only `DEPTH` periods are booked, the current one included; the default is 2. This is reported if a
    class that is shut out allows more than `DEPTH` - 1 periods, and there are times when no window is
    booked. A window on every day always has the next one booked.

    Fix: raise `DEPTH`.
    """
    classes = (
        _longest_jobs(context) if written_reservations(context) and not context.unsure_of("DEPTH") else []
    )
    for written, reservation in in_force(context):
        welcome = admitted(written, Kind.CLASS)
        if welcome is None or is_permanent(reservation):
            continue
        shut_out = next((each for each in classes if each[1] not in welcome), None)
        if not shut_out or (needed := depth_needed(reservation, shut_out[0])) <= reservation.depth.value:
            continue
        seconds, name, bound = shut_out
        unit = reservation.period.value.lower()
        yield DraftFinding(
            reservation.depth.span or written.span,
            f"{written.title} is booked only {counted(reservation.depth.value - 1, unit)} ahead, so a job of "
            f"{format_duration(seconds)} in {'any class' if name == DEFAULT else f'class {name}'} can start "
            "before the window exists and run through it",
            help=f"write DEPTH={needed}",
            related=cited([bound.span], "the longest job"),
        )


def _longest_jobs(context: Context) -> list[tuple[int, str, JobLimit]]:
    """The walltime that each class allows, longest first, but for classes that are kept to some nodes."""
    policy = context.policy_with_queues
    system = _walltimes(config_of(policy, SYSTEM))
    confined = {each.member for each in flagged(context, "ADVRES")}
    found = [
        (min([bound.most, *system]), member[1], bound)
        for member, config in policy.credentials.items()
        if member[0] == Kind.CLASS and member not in confined
        if not (config.hosts or config.features or config.partition_list)
        for bound in config.bounds.values()
        if bound.measure is Measure.WC and bound.most and bound.most == min(_walltimes(config))
    ]
    return sorted(found, key=lambda each: -each[0])


def _walltimes(config: CredentialConfig) -> list[int]:
    return [bound.most for bound in config.bounds.values() if bound.measure is Measure.WC and bound.most]


def depth_needed(reservation: StandingReservation, walltime: int) -> int:
    """Enough to see as far as the job runs, or else always to have the next window booked."""
    if reservation.period.value is Recurrence.WEEK:
        return 2
    days = sorted(reservation.days.value)
    longest_gap = max(later - day for day, later in zip(days, [*days[1:], days[0] + 7], strict=True))
    return 1 + min(-(-walltime // DAY), longest_gap)
