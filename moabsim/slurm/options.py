"""Slurm's settings as written, and the readers of their values."""

import re
from collections.abc import Iterator
from difflib import get_close_matches

import attrs

from moabsim.diagnostics import InputError, Notice, Span
from moabsim.policy.slurm.resources import MEMORY, resource_name
from moabsim.times import DAY, HOUR
from moabsim.workload import values
from moabsim.workload.host_ranges import host_names
from moabsim.workload.tally import BadRecord

_TIME = re.compile(r"(?:([0-9]{1,9})-)?([0-9]{1,12})(?::([0-9]{1,9}))?(?::([0-9]{1,9}))?")
_COUNT = re.compile(r"([0-9]{1,18}(?:\.[0-9]+)?)([KMGTP]?)", re.IGNORECASE)
_YES, _NO = ("YES", "TRUE", "UP", "1"), ("NO", "FALSE", "DOWN", "0")
UNKNOWN = "unknown-setting"
_ENDLESS = ("UNLIMITED", "INFINITE", "-1")


def lines_of(text: str) -> list[str]:
    return re.split(r"\r\n?|\n", text.removeprefix("\ufeff"))


@attrs.frozen
class Option:
    """One `Key=value` of slurm.conf, or one cell of a sacctmgr table."""

    key: str
    text: str
    span: Span

    def error(self, expected: str, help: str | None = None) -> InputError:
        return InputError(f"{self.key} must be {expected}, not {self.text[:60]!r}", self.span, help)

    def left_out(self, part: str = "") -> Notice:
        return Notice(self.key, f"{f'{part} in ' if part else ''}{self.key} is not simulated", self.span)

    def count(self) -> int | None:
        """None is unlimited. K stands for 1024, M for 1024 K, and so on."""
        if self.text.upper() in _ENDLESS:
            return None
        match = _COUNT.fullmatch(self.text)
        if not match or ("." in match[1] and not match[2]):
            raise self.error("a whole number")
        return round(float(match[1]) * (1 << 10 * " KMGTP".index(match[2].upper() or " ")))

    def number(self) -> float:
        if not re.fullmatch(r"-?(?:[0-9]{1,18}\.?[0-9]*|\.[0-9]+)", self.text):
            raise self.error("a number")
        return float(self.text)

    def megabytes(self) -> int | None:
        try:
            return None if self.text.upper() in _ENDLESS else values.megabytes(self.key, self.text)
        except BadRecord:
            raise self.error("a size, such as 8000M or 8G") from None

    def seconds(self) -> int | None:
        """None is unlimited. A bare number is minutes, and seconds round up to a minute."""
        if self.text.upper() in _ENDLESS:
            return None
        if not (match := _TIME.fullmatch(self.text)):
            raise self.error("a time", "write minutes, HH:MM:SS or D-HH:MM:SS")
        days, *rest = match.groups()
        fields = [int(field) for field in rest if field]
        units = (HOUR, 60, 1) if days or len(fields) == 3 else (60, 1)
        total = int(days or 0) * DAY + sum(field * unit for field, unit in zip(fields, units, strict=False))
        return -(-total // 60) * 60

    def keyword(self, *allowed: str) -> str:
        if self.text.upper() not in allowed:
            raise self.error(f"one of {', '.join(allowed)}")
        return self.text.upper()

    def is_yes(self) -> bool:
        return self.keyword(*_YES, *_NO) in _YES

    def words(self) -> tuple[str, ...]:
        """A comma-separated list, in lower case."""
        return tuple(word.strip().lower() for word in self.text.split(",") if word.strip())

    def parts(self) -> Iterator[tuple[str, "Option"]]:
        """The members of a list such as `cpu=8,node=2`, each with its name in lower case."""
        for word in self.words():
            name, _, text = word.partition("=")
            yield name, Option(f"{self.key}={name}", text, self.span)

    def weights(self, left_out: list[Notice]) -> dict[str, float]:
        """By resource. `Mem=250G` is a weight of 250 for each GB, where memory is counted in MB."""
        found = {}
        for tres, part in self.parts():
            name, unit = resource_name(tres), part.text[-1:].upper()
            if not name:
                left_out.append(self.left_out(tres))
            elif unit in tuple("KMGTP"):
                size = 1024.0 ** ("KMGTP".index(unit) + (-1 if name == MEMORY else 1))
                found[name] = attrs.evolve(part, text=part.text[:-1]).number() / size
            else:
                found[name] = part.number()
        return found

    def hosts(self) -> list[str]:
        try:
            return host_names(self.text if "[" in self.text else ",".join(self.text.split()))
        except BadRecord as bad:
            raise InputError(f"{self.key} cannot be read: {bad.reason}", self.span) from None


@attrs.define
class ConfOptions:
    """The options of one line or row, or of the cluster. What is never taken is reported at the end."""

    span: Span
    untaken: dict[str, Option] = attrs.field(factory=dict)  # by key in lower case
    asked: set[str] = attrs.field(factory=set)

    def take(self, *keys: str) -> Option | None:
        self.asked.update(keys)
        found = [self.untaken.pop(key.lower()) for key in keys if key.lower() in self.untaken]
        return found[0] if found else None

    def text(self, key: str) -> str:
        return option.text if (option := self.take(key)) else ""

    def count(self, *keys: str) -> int | None:
        return option.count() if (option := self.take(*keys)) else None

    def left_out(self, harmless: re.Pattern[str], known: frozenset[str] | None = None) -> Iterator[Notice]:
        """`harmless` matches the `key=value` that needs no mention. A key that is not `known` is doubted."""
        for key, option in self.untaken.items():
            if harmless.fullmatch(f"{key}={option.text.lower()}"):
                continue
            if known is None or key in known:
                yield option.left_out()
                continue
            near = get_close_matches(option.key, sorted(self.asked), 1, 0.8)
            message = f"Slurm 24.11 has no setting {option.key} here, and it is not simulated"
            yield Notice(UNKNOWN, message, option.span, help=f"did you mean {near[0]}?" if near else None)
