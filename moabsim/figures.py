"""Figures and thresholds as users name them: `p95_wait`, `qos=special:max_wait>4h`, `mean_wait>+10%`."""

import operator
import re
from collections.abc import Sequence
from enum import Enum, auto
from fractions import Fraction

import attrs

from moabsim.diagnostics import InputError
from moabsim.metrics import Extent, summarise
from moabsim.policy.model import Credential, Kind
from moabsim.sim.results import Outcome
from moabsim.times import format_duration, parse_duration


class Unit(Enum):
    COUNT = auto()
    DURATION = auto()
    RATIO = auto()
    SHARE = auto()


UNITS = {
    "started": Unit.COUNT,
    "mean_wait": Unit.DURATION,
    "median_wait": Unit.DURATION,
    "p95_wait": Unit.DURATION,
    "max_wait": Unit.DURATION,
    "mean_slowdown": Unit.RATIO,
    "share": Unit.SHARE,
    "utilisation": Unit.SHARE,
}
"""The fields of `Summary` that may be named."""

_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_NUMBER = r"\d{1,15}(?:\.\d{1,15})?|\.\d{1,15}"


@attrs.frozen
class Figure:
    name: str
    of: Credential | None = None  # the credential whose jobs count; None for all jobs

    def __str__(self) -> str:
        return f"{'='.join(self.of)}:{self.name}" if self.of else self.name

    @property
    def unit(self) -> Unit:
        return UNITS.get(self.name, Unit.COUNT)

    @property
    def more_is_better(self) -> bool:
        return self.name in ("started", "share", "utilisation")

    def covers(self, outcome: Outcome) -> bool:
        return self.of is None or any(self.of == each for each in zip(Kind, outcome.credentials, strict=True))

    def value(self, outcomes: Sequence[Outcome], extent: Extent) -> float | None:
        """None for a wait or a slowdown where no job starts."""
        value: float | None = getattr(summarise(list(filter(self.covers, outcomes)), extent), self.name)
        return value

    def show(self, value: float | None) -> str:
        if value is None:
            return "-"
        if self.unit is Unit.DURATION:
            return format_duration(value)
        return format(value, {Unit.COUNT: ",.10g", Unit.RATIO: ",.2f", Unit.SHARE: ".1%"}[self.unit])


@attrs.frozen
class Threshold:
    """A statement about a figure. Its bound is `amount`, plus `factor` times the figure in a base run."""

    text: str  # as typed
    figure: Figure
    comparison: str
    amount: Fraction
    factor: Fraction

    @property
    def relative(self) -> bool:
        return bool(self.factor)

    def bound(self, base: float | None) -> float | None:
        if base is None and self.relative:
            return None
        return float(self.amount + self.factor * Fraction(base or 0))

    def is_true(self, value: float | None, base: float | None = None) -> bool | None:
        """None where a figure that it needs does not exist."""
        bound = self.bound(base)
        return None if value is None or bound is None else bool(_COMPARISONS[self.comparison](value, bound))


def parse_member(text: str) -> Credential:
    """`qos=special`."""
    kind, _, name = (part.strip() for part in text.partition("="))
    if kind.lower() not in list(Kind) or not name:
        raise InputError(
            f"{text!r} names no credential", help=f"write KIND=NAME, where KIND is one of {', '.join(Kind)}"
        )
    return Kind(kind.lower()), name


def parse_figure(text: str, counts: Sequence[str] = ()) -> Figure:
    """`[KIND=NAME:]FIGURE`. `counts` are further names that the caller knows how to work out."""
    member, colon, typed = text.rpartition(":")
    name = typed.strip().lower().replace("-", "_").replace("utilization", "utilisation")
    if name not in (*UNITS, *counts):
        raise InputError(
            f"there is no figure {typed.strip()!r}",
            help=f"choose from {', '.join((*UNITS, *counts))}; for one credential, write qos=NAME:FIGURE",
        )
    return Figure(name, parse_member(member) if colon else None)


def parse_threshold(text: str, counts: Sequence[str] = ()) -> Threshold:
    """A figure, a comparison and an amount. An amount with a sign is a change from the base run."""
    found = re.fullmatch(r"([^<>]+)([<>]=?)\s*([+-]?)([^<>]+)", text)
    if not found:
        raise InputError(
            f"{text!r} is not a threshold",
            help="write FIGURE>AMOUNT or FIGURE<AMOUNT, in quotes for the shell, as in 'p95_wait>4h'",
        )
    figure, comparison, sign, size = parse_figure(found[1], counts), found[2], found[3], found[4].strip()
    direction = -1 if sign == "-" else 1
    if sign and size.endswith("%"):
        amount, factor = Fraction(0), 1 + direction * _number(size[:-1]) / 100
    else:
        amount, factor = direction * _amount(size, figure), Fraction(bool(sign))
    return Threshold(text.strip(), figure, comparison, amount, factor)


def _amount(text: str, figure: Figure) -> Fraction:
    if figure.unit is Unit.SHARE:
        share = _number(text[:-1]) / 100 if text.endswith("%") else _number(text)
        if share > 1:
            raise InputError(f"{figure.name} cannot be {text}", help="write a share as 80% or 0.8")
        return share
    if text.endswith("%"):
        raise InputError(f"{figure.name} is no percentage", help=f"for a change, write +{text} or -{text}")
    if figure.unit is Unit.DURATION and not re.fullmatch(_NUMBER, text):
        return Fraction(parse_duration(text))
    return _number(text)


def _number(text: str) -> Fraction:
    if not re.fullmatch(_NUMBER, text.strip()):
        raise InputError(f"{text!r} is not a number")
    return Fraction(text)
