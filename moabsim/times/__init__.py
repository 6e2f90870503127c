"""Instants and durations, as people type them and as we print them."""

import re
from datetime import UTC, datetime, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from moabsim.diagnostics import InputError
from moabsim.times.dates import DATE_HELP, NUMERIC_DATE, AmbiguousError, date_order, year_first

MINUTE, HOUR, DAY, WEEK = 60, 3_600, 86_400, 604_800
LAST_INSTANT = 10_000_000_000
"""In the year 2286. Epoch milliseconds lie beyond it, so they are never taken for seconds."""

UNIT_SECONDS = {"w": WEEK, "d": DAY, "h": HOUR, "m": MINUTE, "s": 1}
_AMOUNT = r"(\d{1,15}(?:\.\d{1,9})?) *(weeks?|days?|hours?|hrs?|minutes?|mins?|seconds?|secs?|[wdhms]) *"
_CLOCK = r"\d{1,15}(?::\d{1,15}){0,3}|\d{1,15}-\d\d?:\d\d:\d\d"
_PART_HOUR_ZONES = {  # by their minutes from UTC, which they keep all year
    270: "Asia/Kabul",
    330: "Asia/Kolkata",
    345: "Asia/Kathmandu",
    390: "Asia/Yangon",
    570: "Australia/Darwin",
}


def zone_named(name: str) -> ZoneInfo:
    """A zone by its name, or by an offset such as `+01:00` or `UTC-6`."""
    key = name
    if offset := re.fullmatch(r"(?:UTC)?([+-])(\d\d?)(?::?([0-5]\d))?", name):
        key = zone_at(int(f"{offset[1]}60") * (int(offset[2]) * 60 + int(offset[3] or 0))) or name
    try:
        return ZoneInfo(key)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise InputError(
            f"unknown time zone {name!r}", help="use a name such as UTC, Europe/Brussels or America/Chicago"
        ) from None


def zone_at(offset: int) -> str | None:
    """The name of a zone that is always this many seconds ahead of UTC."""
    hours, rest = divmod(offset, HOUR)
    if rest or not -12 <= hours <= 14:
        return _PART_HOUR_ZONES.get(offset // 60)
    return f"Etc/GMT{-hours:+}" if hours else "UTC"


def format_offset(offset: int) -> str:
    return f"UTC{'-' if offset < 0 else '+'}{abs(offset) // HOUR:02}:{abs(offset) // 60 % 60:02}"


def zone_label(name: str) -> str:
    """A zone as people know it. The names of the fixed ones have their sign the wrong way round."""
    fixed = re.fullmatch(r"Etc/GMT([+-]\d+)", name)
    return format_offset(-HOUR * int(fixed[1])) if fixed else name


def parse_duration(text: str) -> int:
    """Read `[[[DD:]HH:]MM:]SS`, Slurm's `D-HH:MM:SS`, or amounts such as `10m` and `1d 12h`."""
    plain = text.strip().lower()
    if re.fullmatch(_CLOCK, plain):
        parts = reversed(plain.replace("-", ":").split(":"))
        return sum(int(part) * unit for part, unit in zip(parts, (1, MINUTE, HOUR, DAY), strict=False))
    if re.fullmatch(f"(?:{_AMOUNT})+", plain):
        return round(sum(float(size) * UNIT_SECONDS[unit[0]] for size, unit in re.findall(_AMOUNT, plain)))
    raise InputError(f"{text!r} is not a duration", help="write [[[DD:]HH:]MM:]SS, or 90s, 10m, 2h or 1d")


def parse_instant(text: str, zone: tzinfo) -> int:
    """Read epoch seconds or a date. A date with no offset of its own is on the clock of `zone`."""
    return _only(possible_instants(text, zone), zone)


def possible_instants(text: str, zone: tzinfo) -> tuple[int, ...]:
    """As `parse_instant`, but with both readings of a time in the hour that came twice."""
    plain = text.strip()
    if len(plain) < 30 and plain.removeprefix("-").isdecimal():
        instants: tuple[int, ...] = (int(plain),)
    else:
        try:
            moment = datetime.fromisoformat(plain)
        except ValueError:
            moment = _spelled_date(plain)
        instants = (int(moment.timestamp()),) if moment.tzinfo else _local_instants(moment, zone)
    if not 0 <= instants[0] <= LAST_INSTANT:
        raise InputError(f"{text!r} is not between the years 1970 and 2286", help=DATE_HELP)
    return instants


def local_instant(moment: datetime, zone: tzinfo) -> int:
    """The instant at which the clocks of `zone` showed `moment`, if they did so exactly once."""
    return _only(_local_instants(moment, zone), zone)


def _local_instants(moment: datetime, zone: tzinfo) -> tuple[int, ...]:
    first = int(moment.replace(tzinfo=zone).timestamp())
    second = first if zone is UTC else int(moment.replace(tzinfo=zone, fold=1).timestamp())
    if first > second:
        raise _changed_clocks(moment.replace(tzinfo=zone), "was skipped")
    return (first,) if first == second else (first, second)


def _only(instants: tuple[int, ...], zone: tzinfo) -> int:
    if len(instants) > 1:
        raise _changed_clocks(datetime.fromtimestamp(instants[0], zone), "came twice")
    return instants[0]


def _changed_clocks(moment: datetime, what: str) -> AmbiguousError:
    return AmbiguousError(
        f"{moment:%Y-%m-%d %H:%M:%S} is ambiguous: that time {what} in {moment.tzinfo}, "
        "when the clocks changed",
        help=f"add the offset from UTC, as in {moment.isoformat()}",
    )


def _spelled_date(text: str) -> datetime:
    from dateutil import parser

    def only_utc(name: str | None, offset: int | None) -> int | None:
        if name and offset is None:
            raise AmbiguousError(f"the zone {name} in {text!r} is ambiguous", help=DATE_HELP)
        return offset

    spelled = year_first(text, date_order([text])) if NUMERIC_DATE.match(text) else text

    def reading(day_first: bool, default: datetime) -> datetime:
        return parser.parse(spelled[:100], default=default, dayfirst=day_first, tzinfos=only_utc)

    orders = [False] if re.match(r"\d{4}", spelled) else [False, True]
    try:
        readings = {reading(day_first, datetime(2000, 1, 1)) for day_first in orders}
        # A year, month or day that the text leaves out shows as a change with the default.
        complete = reading(orders[0], datetime(2004, 3, 3)) in readings
    except (ValueError, ArithmeticError):
        complete = False
    if not complete:
        raise InputError(f"{text!r} is not a date", help=DATE_HELP)
    if len(readings) > 1:
        either = " or ".join(f"{moment:%Y-%m-%d}" for moment in sorted(readings))
        raise AmbiguousError(f"the date {text!r} is ambiguous: it could be {either}", help=DATE_HELP)
    return readings.pop()


def format_duration(seconds: float) -> str:
    """`[D:]HH:MM:SS`, as Moab writes it."""
    minutes, second = divmod(abs(round(seconds)), 60)
    hours, minute = divmod(minutes, 60)
    days, hour = divmod(hours, 24)
    sign = "-" if round(seconds) < 0 else ""
    return f"{sign}{f'{days}:' if days else ''}{hour:02}:{minute:02}:{second:02}"


def format_hours(seconds: int) -> str:
    """`HH:MM:SS`, with as many hours as it takes, as Torque writes it."""
    return f"{seconds // HOUR:02}:{seconds // MINUTE % 60:02}:{seconds % MINUTE:02}"


def format_instant(instant: int, zone: tzinfo = UTC) -> str:
    """`2024-03-18 14:30:00`, on the clock of `zone`."""
    if instant > LAST_INSTANT * 20:  # only a job that never ends leads past the calendar's last year
        return "never"
    return f"{datetime.fromtimestamp(instant, zone):%Y-%m-%d %H:%M:%S}"
