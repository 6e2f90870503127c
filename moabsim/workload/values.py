"""The fields of a record: counts, times, sizes and lists. Each names its field when it is wrong."""

import math
import re
import sys
from collections.abc import Callable, Sequence
from datetime import tzinfo
from typing import TypeVar

from moabsim.diagnostics import InputError
from moabsim.times import AmbiguousError, parse_duration, parse_instant
from moabsim.workload import limits
from moabsim.workload.model import FOREVER, Counts
from moabsim.workload.tally import BadRecord, OverLimit

K = TypeVar("K")
V = TypeVar("V")

_ENDLESS = {"forever", "unlimited", "infinity", "infinite", str(FOREVER)}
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


def instant(field: str, text: str, zone: tzinfo) -> int:
    try:
        return parse_instant(text, zone)
    except AmbiguousError as error:
        raise BadRecord(f"{field} is an ambiguous date or time", text) from error
    except InputError:
        _refuse_negative(field, text)
        if not text:
            raise BadRecord(f"{field} is missing") from None
        raise BadRecord(f"{field} is not a time between the years 1970 and 2286", text) from None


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


def speed(text: str) -> float:
    if not re.fullmatch(r"\d{0,6}([.,]\d+)?", text):
        raise BadRecord("speed is not a number", text)
    return float(text.replace(",", ".") or 1) or 1.0


def is_down(state: str) -> bool:
    """Whether a node in this state takes no new jobs, in the words of Torque, Moab or Slurm."""
    return bool(re.search(r"down|offline|drain|drng|unknown|fail|maint|future|not_responding", state.lower()))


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


def counts_text(amounts: Counts) -> str:
    return " ".join([f"{name}={amount}" for name, amount in amounts]) if amounts else ""


def spread(procs: int, hosts: Sequence[str]) -> Counts:
    """Share processors among hosts as evenly as can be."""
    each, left = divmod(procs, len(hosts) or 1)
    return tuple((host, each + (place < left)) for place, host in enumerate(hosts[:procs]))


def host_names(text: str) -> list[str]:
    """The hosts in a range such as `n[01-64],gpu1`."""
    if "[" not in text and "]" not in text:
        return [sys.intern(name.strip()) for name in text.split(",") if name.strip()]
    from ClusterShell.NodeSet import RESOLVER_NOGROUP, NodeSet, NodeSetException

    # Sized first, since NodeSet would build a range of a billion hosts before it could be asked.
    terms = re.findall(r"(?:[^,\[]|\[[^\]]*\]?)+", text)
    if sum(math.prod(map(_range_size, re.findall(r"\[([^\]]*)", term))) for term in terms) > limits.MAX_NODES:
        raise OverLimit(f"a range is above the limit of {limits.MAX_NODES:,} names", text)
    try:
        return [sys.intern(name) for term in terms for name in NodeSet(term, resolver=RESOLVER_NOGROUP)]
    except (NodeSetException, ValueError):
        raise BadRecord("a host range is malformed", text) from None


def _range_size(text: str) -> int:
    spans = re.findall(r"(\d{1,30})(?:\s*-\s*(\d{1,30}))?", text)
    return sum(abs(int(last or first) - int(first)) + 1 for first, last in spans)


def _refuse_negative(field: str, text: str) -> None:
    if re.match(r"-\d", text):
        raise BadRecord(f"{field} is negative", text)
