"""Dates written in numbers alone, whose order of day, month and year differs from place to place."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date

from moabsim.diagnostics import InputError

DATE_HELP = "write epoch seconds or an ISO date, such as 2024-03-18T14:30:00"
NUMERIC_DATE = re.compile(r"([0-9]{4}|[0-9]{1,2})([-/.]) ?([0-9]{1,2})\2 ?([0-9]{4}|[0-9]{1,2})(?![0-9])")


class AmbiguousError(InputError):
    """Text that can be read in two ways."""


def date_order(texts: Iterable[str]) -> str:
    """`ymd`, `dmy` or `mdy`: the one order that suits all these dates, or else most of them."""
    written = {match[0]: match for text in texts if (match := NUMERIC_DATE.match(text))}
    marks = {match[2] for match in written.values()}
    readings = {
        order: {text: day for text, match in written.items() if (day := _day(match, order))}
        for order in (("dmy", "ymd") if marks == {"."} else ("dmy", "mdy", "ymd"))
    }
    most = max(map(len, readings.values()))
    readings = {order: days for order, days in readings.items() if len(days) == most}
    if most and "ymd" in readings and len(readings) > 1:
        # Taking the day for a two-digit year scatters the days of a log over years.
        spans = {order: (max(days.values()) - min(days.values())).days for order, days in readings.items()}
        first, last = spans.pop("ymd"), min(spans.values())
        if last > max(360, 10 * first):
            return "ymd"
        if first > max(360, 10 * last) or "-" not in marks:
            del readings["ymd"]
    for text in written:
        days = {each.get(text) for each in readings.values()}
        if len(days) > 1:
            either = " or ".join(sorted(str(day) for day in days if day))
            why = "the other dates are in another order" if None in days else f"it could be {either}"
            raise AmbiguousError(f"the date {text!r} is ambiguous: {why}", help=DATE_HELP)
    return next(iter(readings))


def year_first(text: str, order: str) -> str:
    """The text with its date as in ISO. One that does not suit the order is marked, to be refused."""
    match = NUMERIC_DATE.match(text)
    if not match or not (day := _day(match, order)):
        return f"{text} (not {order.upper()})"
    clock = text[match.end() :].lstrip(".,T ")
    return f"{day} {'0' * (clock[1:2] == ':')}{clock}".strip()


def _day(match: re.Match[str], order: str) -> date | None:
    parts = dict(zip(order, match.group(1, 3, 4), strict=True))
    year = int(parts["y"])
    if len(parts["y"]) == 2:
        year += 2000 if year < 70 else 1900
    with suppress(ValueError):
        return date(year, int(parts["m"]), int(parts["d"])) if len(parts["y"]) > 1 else None
    return None
