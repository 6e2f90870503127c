"""Instants and durations, as people type them and as we print them."""

import re
from datetime import UTC, datetime, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from moabsim.diagnostics import InputError

LAST_INSTANT = 10_000_000_000
"""In the year 2286. Epoch milliseconds lie beyond it, so they are never taken for seconds."""

_DATE_HELP = "write epoch seconds or an ISO date, such as 2024-03-18T14:30:00"
_UNIT_SECONDS = {"w": 604_800, "d": 86_400, "h": 3_600, "m": 60, "s": 1}
_AMOUNT = r"(\d{1,15}(?:\.\d{1,9})?) *(weeks?|days?|hours?|hrs?|minutes?|mins?|seconds?|secs?|[wdhms]) *"
_CLOCK = r"\d{1,15}(?::\d{1,15}){0,3}|\d{1,15}-\d\d?:\d\d:\d\d"


class AmbiguousError(InputError):
    """Text that can be read in two ways."""


def zone_named(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise InputError(
            f"unknown time zone {name!r}", help="use a name such as UTC, Europe/Brussels or America/Chicago"
        ) from None


def parse_duration(text: str) -> int:
    """Read `[[[DD:]HH:]MM:]SS`, Slurm's `D-HH:MM:SS`, or amounts such as `10m` and `1d 12h`."""
    plain = text.strip().lower()
    if re.fullmatch(_CLOCK, plain):
        parts = reversed(plain.replace("-", ":").split(":"))
        return sum(int(part) * unit for part, unit in zip(parts, (1, 60, 3_600, 86_400), strict=False))
    if re.fullmatch(f"(?:{_AMOUNT})+", plain):
        return round(sum(float(size) * _UNIT_SECONDS[unit[0]] for size, unit in re.findall(_AMOUNT, plain)))
    raise InputError(f"{text!r} is not a duration", help="write [[[DD:]HH:]MM:]SS, or 90s, 10m, 2h or 1d")


def parse_instant(text: str, zone: tzinfo) -> int:
    """Read epoch seconds or a date. A date with no offset of its own is on the clock of `zone`."""
    plain = text.strip()
    if len(plain) < 30 and plain.removeprefix("-").isdecimal():
        instant = int(plain)
    else:
        try:
            moment = datetime.fromisoformat(plain)
        except ValueError:
            moment = _spelled_date(plain)
        instant = int(moment.timestamp()) if moment.tzinfo else local_instant(moment, zone)
    if not 0 <= instant <= LAST_INSTANT:
        raise InputError(f"{text!r} is not between the years 1970 and 2286", help=_DATE_HELP)
    return instant


def local_instant(moment: datetime, zone: tzinfo) -> int:
    """The instant at which the clocks of `zone` showed `moment`, if they did so exactly once."""
    first = moment.replace(tzinfo=zone).timestamp()
    second = moment.replace(tzinfo=zone, fold=1).timestamp()
    if first != second:
        what = "came twice" if first < second else "was skipped"
        raise AmbiguousError(
            f"{moment} is ambiguous: that time {what} in {zone}, when the clocks changed",
            help=f"add the offset from UTC, as in {moment.replace(tzinfo=zone).isoformat()}",
        )
    return int(first)


def _spelled_date(text: str) -> datetime:
    from dateutil import parser

    def only_utc(name: str | None, offset: int | None) -> int | None:
        if name and offset is None:
            raise AmbiguousError(f"the zone {name} in {text!r} is ambiguous", help=_DATE_HELP)
        return offset

    def reading(day_first: bool, default: datetime) -> datetime:
        return parser.parse(text[:100], default=default, dayfirst=day_first, tzinfos=only_utc)

    year_first, dotted = re.match(r"\d{4}", text), re.match(r"\d\d?\.\d\d?\.", text)
    orders = [False] if year_first else [True] if dotted else [False, True]
    try:
        readings = {reading(day_first, datetime(2000, 1, 1)) for day_first in orders}
        # A year, month or day that the text leaves out shows as a change with the default.
        complete = reading(orders[0], datetime(2004, 3, 3)) in readings
    except (ValueError, ArithmeticError):
        complete = False
    if not complete:
        raise InputError(f"{text!r} is not a date", help=_DATE_HELP)
    if len(readings) > 1:
        either = " or ".join(f"{moment:%Y-%m-%d}" for moment in sorted(readings))
        raise AmbiguousError(f"the date {text!r} is ambiguous: it could be {either}", help=_DATE_HELP)
    return readings.pop()


def format_duration(seconds: float) -> str:
    """`[D:]HH:MM:SS`, as Moab writes it."""
    minutes, second = divmod(abs(round(seconds)), 60)
    hours, minute = divmod(minutes, 60)
    days, hour = divmod(hours, 24)
    sign = "-" if round(seconds) < 0 else ""
    return f"{sign}{f'{days}:' if days else ''}{hour:02}:{minute:02}:{second:02}"


def format_instant(instant: int, zone: tzinfo = UTC) -> str:
    """`2024-03-18 14:30:00`, on the clock of `zone`."""
    if instant > LAST_INSTANT * 20:  # only a job that never ends leads past the calendar's last year
        return "never"
    return f"{datetime.fromtimestamp(instant, zone):%Y-%m-%d %H:%M:%S}"
