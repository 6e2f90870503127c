"""Amounts in the units that people use. Nothing is rounded, so two amounts never read alike."""

import re
from collections.abc import Iterable
from itertools import groupby

from moabsim.policy.model import INFINITY, Measure
from moabsim.times import DAY, HOUR, MINUTE

_TIME_UNITS = (("d", DAY), ("h", HOUR), ("min", MINUTE), ("s", 1))
_LAST_NUMBER = re.compile(r"(\D*|.*?\D)(\d{1,18})(\D*|\..*)")


def number(value: float) -> str:
    return "unlimited" if value >= INFINITY else f"{value + 0:,.15g}"


def duration(seconds: int) -> str:
    """`1 d 12 h`, `1 min 30 s`."""
    if not 0 <= seconds < INFINITY:
        return "unlimited"
    parts = []
    for unit, size in _TIME_UNITS:
        whole, seconds = divmod(seconds, size)
        parts += [f"{whole:,} {unit}"] if whole else []
    return " ".join(parts) or "0 s"


def memory(megabytes: int) -> str:
    return (
        f"{number(megabytes / 1024)} GB" if megabytes >= 1024 and not megabytes % 256 else f"{megabytes:,} MB"
    )


def work(processor_seconds: int) -> str:
    if processor_seconds % (HOUR // 100):
        return f"{processor_seconds:,} processor-seconds"
    return f"{number(processor_seconds / HOUR)} processor-hour{'' if processor_seconds == HOUR else 's'}"


def amount(value: int, measure: Measure) -> str:
    """Counts go without a unit."""
    return {Measure.WC: duration, Measure.MEM: memory, Measure.PS: work}.get(measure, number)(value)


def clock(seconds: int) -> str:
    """A time of day, and how many days on it is."""
    days, rest = (0, DAY) if seconds == DAY else divmod(seconds, DAY)
    time = f"{rest // HOUR:02}:{rest % HOUR // MINUTE:02}" + (f":{rest % MINUTE:02}" if rest % MINUTE else "")
    return f"{days} d + {time}" if days else time


def host_ranges(names: Iterable[str]) -> list[str]:
    """Each once and in order, with those that differ only in a number as one: `n[01-04,07]`."""
    families: dict[tuple[str, str, int], list[int]] = {}
    terms = []
    for name in set(names):
        if found := _LAST_NUMBER.fullmatch(name):
            families.setdefault((found[1], found[3], len(found[2])), []).append(int(found[2]))
        else:
            terms.append(name)
    for (before, after, width), numbers in families.items():
        runs = [[n for _, n in run] for _, run in groupby(enumerate(sorted(numbers)), lambda e: e[1] - e[0])]
        inside = ",".join("-".join(f"{n:0{width}}" for n in sorted({run[0], run[-1]})) for run in runs)
        terms.append(f"{before}[{inside}]{after}" if len(numbers) > 1 else f"{before}{inside}{after}")
    return sorted(terms)
