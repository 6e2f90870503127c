"""Hours of the week, as in `Mon,Wed-Fri 09:00-21:00`."""

import re
from datetime import datetime, tzinfo

import attrs

from moabsim.diagnostics import InputError
from moabsim.times import DAY, HOUR, MINUTE, WEEK

_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_CLOCK = r"([0-9]{1,2})(?::([0-5][0-9]))?(?::00)?"
_HOURS = re.compile(rf"([a-z, -]*?) *(?:{_CLOCK} *- *{_CLOCK})?")


@attrs.frozen
class WeekHours:
    text: str  # as typed
    stretches: tuple[tuple[int, int], ...]  # each begins so long after Monday's midnight, and lasts so long

    def include(self, instant: int, zone: tzinfo) -> bool:
        """By the wall clock."""
        local = datetime.fromtimestamp(instant, zone)
        time = local.weekday() * DAY + local.hour * HOUR + local.minute * MINUTE + local.second
        return any((time - begin) % WEEK < length for begin, length in self.stretches)


def parse_week_hours(text: str) -> WeekHours:
    """Days, hours or both. Hours that end before they begin run on into the next day."""
    text = " ".join(text.split())
    found = _HOURS.fullmatch(text.lower().replace("\N{EN DASH}", "-")) if 0 < len(text) < 200 else None
    if not found:
        raise _unreadable(text)
    begin, end = 0, DAY
    if found[2]:
        begin, end = (int(found[n]) * HOUR + int(found[n + 1] or 0) * MINUTE for n in (2, 4))
    if begin >= DAY or end > DAY or begin == end:
        raise _unreadable(text)
    days = set() if found[1] else set(range(7))
    for item in re.sub(" *- *", "-", found[1]).replace(",", " ").split():
        ends = [_day(name, text) for name in item.split("-", 1)]
        days |= {(ends[0] + step) % 7 for step in range((ends[-1] - ends[0]) % 7 + 1)}
    return WeekHours(text, tuple((day * DAY + begin, (end - begin) % DAY or DAY) for day in sorted(days)))


def _day(name: str, text: str) -> int:
    for number, day in enumerate(_DAYS):
        if len(name) >= 2 and day.startswith(name):
            return number
    raise _unreadable(text)


def _unreadable(text: str) -> InputError:
    help = "write days, hours or both, as in 'Mon-Fri 09:00-17:00', 'Sat,Sun' or '22:00-06:00'"
    return InputError(f"{text!r} names no hours of the week", help=help)
