"""Times that count from the beginning of a run."""

import re
from datetime import datetime, time, timedelta, tzinfo

import attrs

from moabsim.diagnostics import InputError
from moabsim.times import DAY, local_instant, parse_duration, parse_instant
from moabsim.times.dates import AmbiguousError

_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_LONGEST_OFFSET = 10 * 365 * DAY  # beyond it, epoch seconds were surely meant
_HELP = 'write a time since the beginning ("90m"), a weekday ("Tue 13:00") or a date ("2024-01-09 13:00")'


@attrs.frozen
class Clock:
    begin: int
    zone: tzinfo

    def instant(self, written: int | str) -> int:
        text = str(written).strip()
        if weekday := re.fullmatch(r"([a-z]{3,}) +([01]?\d|2[0-3]):([0-5]\d)", text.lower()):
            for day, name in enumerate(_DAYS):
                if name.startswith(weekday[1]):
                    return self._next(day, time(int(weekday[2]), int(weekday[3])))
        try:
            offset = parse_duration(text)
        except InputError:
            return self._date(text)
        if offset > _LONGEST_OFFSET:
            raise InputError(f"{written!r} is more than ten years after the beginning", help=_HELP)
        return self.begin + offset

    def _date(self, text: str) -> int:
        try:
            return parse_instant(text, self.zone)
        except AmbiguousError:
            raise
        except InputError:
            raise InputError(f"{text!r} is not a time", help=_HELP) from None

    def _next(self, day: int, of_day: time) -> int:
        first = datetime.fromtimestamp(self.begin, self.zone).replace(tzinfo=None)
        moment = datetime.combine(first + timedelta(days=(day - first.weekday()) % 7), of_day)
        return local_instant(moment if moment >= first else moment + timedelta(weeks=1), self.zone)
