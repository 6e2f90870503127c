"""Readers of single values. Each gives what the dialect makes of the text, or None if it makes nothing."""

import re
from typing import NamedTuple

from moabsim.policy.dialect import Behaviour, Dialect
from moabsim.policy.model import INFINITY as INFINITY
from moabsim.times import DAY

_DECIMAL = re.compile(r"([+-]?)0*([0-9]{1,30})")
_C_INTEGER = re.compile(r"([+-]?)(?:0[xX]([0-9a-fA-F]{1,30})|(0[0-7]{0,30})|([0-9]{1,30}))")
_FLOAT = re.compile(r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")
_DURATION = re.compile(r"[0-9]{1,30}(?::[0-9]{1,30}){0,3}")
_TRUE = frozenset({"TRUE", "True", "true", "YES", "Yes", "yes", "ON", "1"})
_FALSE = frozenset({"FALSE", "False", "false", "NO", "No", "no", "OFF", "Off", "off", "0"})


class LimitPair(NamedTuple):
    """None is unlimited. `0` and `24,0` give `UNSET`: it is as if the limit had not been written."""

    soft: int | None
    hard: int | None


UNSET = LimitPair(0, 0)


def read_keyword(text: str, dialect: Dialect) -> str:
    """The text as it is compared with keywords, which are in capitals."""
    return text if dialect.has(Behaviour.EXACT_SPELLING) else text.upper()


def read_integer(text: str, dialect: Dialect) -> int | None:
    """Reading stops at the first odd character, so `0.9` is 0 and `1,000` is 1."""
    if dialect.has(Behaviour.C_INTEGERS):
        if not (match := _C_INTEGER.match(text)):
            return None
        sign, hexadecimal, octal, decimal = match.groups()
        size = int(hexadecimal, 16) if hexadecimal else int(octal, 8) if octal else int(decimal)
    else:
        if not (match := _DECIMAL.match(text)):
            return None
        sign, size = match[1], int(match[2])
    return min(size, INFINITY) * (-1 if sign == "-" else 1)


def read_float(text: str, dialect: Dialect) -> float | None:
    """The number that the text begins with."""
    match = _FLOAT.match(text)
    return max(-INFINITY, min(float(match[0]), INFINITY)) if match else None


def read_duration(text: str, dialect: Dialect) -> int | None:
    """Seconds. `-1` stays -1, and reading stops at a unit, so `48h` is 48 seconds."""
    if read_keyword(text, dialect) == "INFINITY":
        return INFINITY
    if text == "-1":
        return -1
    if not (match := _DURATION.match(text)):
        return None
    fields = [int(field) for field in match[0].split(":")]
    if len(fields) == 2 and dialect.has(Behaviour.HOURS_AND_MINUTES):
        fields.append(0)
    units = (1, 60, 3600, DAY)
    return min(sum(field * unit for field, unit in zip(reversed(fields), units, strict=False)), INFINITY)


def read_boolean(text: str, dialect: Dialect) -> bool | None:
    word = read_keyword(text, dialect)
    return True if word in _TRUE else False if word in _FALSE else None


def read_walltime_total(text: str, dialect: Dialect) -> int | None:
    """One value of MAXWC, its relatives or QTTARGET, which Maui takes for plain integers."""
    read = read_integer if dialect.has(Behaviour.WALLTIME_LIMITS_AS_INTEGERS) else read_duration
    return read(text, dialect)


def read_limit(text: str, dialect: Dialect, *, walltime: bool = False) -> LimitPair | None:
    """`HARD` or `SOFT,HARD`, as the scheduler enforces it."""
    read = read_walltime_total if walltime else read_integer
    first, comma, second = text.partition(",")
    soft = read(first, dialect)
    if soft is None:
        return None
    return limit_pair(soft, (read(second, dialect) or 0) if comma else soft, dialect)


def limit_pair(soft: int, hard: int, dialect: Dialect) -> LimitPair:
    """The limit that two written numbers amount to."""
    if hard == 0:
        return UNSET
    pair = LimitPair(soft if 0 < soft < INFINITY else None, hard if 0 < hard < INFINITY else None)
    if pair.hard is None or dialect.has(Behaviour.LIMIT_PAIRS_AS_WRITTEN):
        return pair
    return LimitPair(min(pair.soft or pair.hard, pair.hard), pair.hard)


def read_list(text: str, separators: str = ",:") -> tuple[str, ...]:
    """The items between separators or blanks. `[NONE]` is the empty list."""
    items = re.split(rf"[\s{re.escape(separators)}]+", text)
    return tuple(item for item in items if item and item != "[NONE]")
