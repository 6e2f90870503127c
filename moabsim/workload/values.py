"""The fields of a record: counts, times, sizes and lists. Each names its field when it is wrong."""

import math
import re
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from datetime import tzinfo
from typing import TypeVar

from moabsim.diagnostics import InputError
from moabsim.times import parse_duration, possible_instants
from moabsim.times.dates import DATE_HELP, AmbiguousError
from moabsim.workload import limits
from moabsim.workload.model import FOREVER, Counts
from moabsim.workload.tally import BadFile, BadRecord

K = TypeVar("K")
V = TypeVar("V")

_ENDLESS = {"forever", "unlimited", "infinity", "infinite", str(FOREVER)}
_YES, _NO = ("yes", "y", "true", "1"), ("no", "n", "false", "0", "")
_MEGABYTES = {"": 2**-20, "k": 2**-10, "m": 1, "g": 2**10, "t": 2**20, "p": 2**30}


class Memo(dict[K, V]):
    """Logs repeat a few values endlessly: read each once, and let all records share the result."""

    def __init__(self, read: Callable[[K], V]) -> None:
        self._read = read

    def __missing__(self, key: K) -> V:
        value = self[key] = self._read(key)
        return value


def count(field: str, text: str, limit: int = limits.MAX_PROCS) -> int:
    """A whole number; 0 if the field is empty."""
    if not text.isdecimal() and text:
        _refuse_negative(field, text)
        raise BadRecord(f"{field} is not a whole number", text)
    if len(text) > 30 or int(text or 0) > limit:
        raise BadRecord(f"{field} is above the limit of {limit:,}", text)
    return int(text or 0)


def signed(field: str, text: str) -> int | None:
    if text and not re.fullmatch(r"-?\d{1,30}", text):
        raise BadRecord(f"{field} is not a whole number", text)
    return int(text) if text else None


def duration(field: str, text: str) -> int:
    """Seconds; 0 if the field is empty."""
    if text.lower() in _ENDLESS:
        return FOREVER
    try:
        seconds = int(text) if text.isdecimal() and len(text) < 30 else parse_duration(text or "0")
    except InputError:
        _refuse_negative(field, text)
        raise BadRecord(f"{field} is not a duration", text) from None
    if seconds > limits.MAX_SECONDS:
        raise BadRecord(f"{field} is above the limit of 100 years", text)
    return seconds


def offset(field: str, text: str) -> int | None:
    """A time as Moab's listings give it: from now, and in whole days if far off. None if it is endless."""
    seconds = duration(field, text.removeprefix("-"))
    return None if seconds == FOREVER else -seconds if text.startswith("-") else seconds


def instant(field: str, text: str, zone: tzinfo) -> int:
    return instants(field, text, zone)[0]


def instants(field: str, text: str, zone: tzinfo) -> tuple[int, ...]:
    """One instant, or two for a local time in the hour that came twice."""
    try:
        return possible_instants(text, zone)
    except AmbiguousError as error:
        if "skipped" in error.message:
            reason = f"{field} is a time that the clocks of {zone} skipped"
            raise BadFile(reason, text, "give the zone that the log is on with --tz") from None
        raise BadFile(f"{field} is an ambiguous date or time", text, DATE_HELP) from None
    except InputError:
        _refuse_negative(field, text)
        if not text:
            raise BadRecord(f"{field} is missing") from None
        if re.fullmatch(r"\d+[.,]\d+", text):
            raise BadRecord(
                f"{field} has decimals, like a spreadsheet's day number", text, DATE_HELP
            ) from None
        raise BadRecord(f"{field} is not a time between the years 1970 and 2286", text, DATE_HELP) from None


def megabytes(field: str, text: str, bare_unit: str = "m") -> int:
    """A size such as `4gb` or `12.5M`. A bare number is in `bare_unit`; a word (`w`) is 8 bytes."""
    match = re.fullmatch(r"(\d{1,30}(?:\.\d+)?) ?([kmgtp]?)i?([bw]?)", text.lower() or "0")
    if not match:
        _refuse_negative(field, text)
        raise BadRecord(f"{field} is not a size", text)
    number, prefix, unit = match.groups()
    size = float(number) * _MEGABYTES[prefix if prefix or unit else bare_unit] * (8 if unit == "w" else 1)
    if size > limits.MAX_MEGABYTES:
        raise BadRecord(f"{field} is absurdly large", text)
    return int(size) or math.ceil(size)


def flag(field: str, text: str) -> bool:
    if text.lower() not in (*_YES, *_NO):
        raise BadRecord(f"{field} is neither yes nor no", text)
    return text.lower() in _YES


def speed(text: str) -> float:
    if not re.fullmatch(r"\d{0,6}([.,]\d+)?|\d[.,]?\d*[eE][+-]?0\d", text):
        raise BadRecord("speed is not a number", text)
    return float(text.replace(",", ".") or 1) or 1.0


def names(text: str) -> tuple[str, ...]:
    """The distinct names in a list such as `a:b`, `a,b` or `[a][b]`."""
    return tuple(dict.fromkeys(map(sys.intern, re.findall(r"[^\s:,;\[\]]+", text))))


def counts(field: str, text: str) -> Counts:
    """Amounts by name, from a list such as `gpus=2;matlab:4`. A bare name counts once."""
    found: dict[str, int] = {}
    for term in re.findall(r"[^\s,;%]+", text):
        name, *amount = re.split(r"[=:+](?=[^=:+]*$)", term)
        found[sys.intern(name)] = found.get(name, 0) + (count(field, amount[0]) if amount else 1)
    return tuple((name, amount) for name, amount in found.items() if amount)


def with_untyped(amounts: Counts) -> Counts:
    """A resource of one type, such as `gpu:a100`, is also a `gpu`."""
    totals: Counter[str] = Counter()
    for name, amount in amounts:
        if ":" in name:
            totals[name.partition(":")[0]] += amount
    return tuple((totals | Counter(dict(amounts))).items())


def counts_text(amounts: Counts) -> str:
    return " ".join([f"{name}={amount}" for name, amount in amounts]) if amounts else ""


def spread(procs: int, hosts: Sequence[str]) -> Counts:
    """Share processors among hosts as evenly as can be."""
    each, left = divmod(procs, len(hosts) or 1)
    return tuple((host, each + (place < left)) for place, host in enumerate(hosts[:procs]))


def _refuse_negative(field: str, text: str) -> None:
    if re.match(r"-\d", text):
        raise BadRecord(f"{field} is negative", text)
