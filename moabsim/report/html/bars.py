"""Horizontal bars, each with its figure written beside it. They are HTML, where long names wrap."""

from collections.abc import Sequence
from typing import NamedTuple

import attrs

_ROOM_FOR_FIGURES = 0.36  # of the width


class Bar(NamedTuple):
    length: float
    figure: str
    colour: str


@attrs.frozen
class Bars:
    rows: Sequence[tuple[str, Sequence[Bar]]]  # a label and its bars

    def place(self, bar: Bar) -> tuple[str, str]:
        """Where it begins and how long it is, as CSS. One of negative length ends where the others begin."""
        lengths = [0, *(each.length for _, bars in self.rows for each in bars)]
        scale = (1 - _ROOM_FOR_FIGURES) / (max(lengths) - min(lengths) or 1)
        return f"{(min(0, bar.length) - min(lengths)) * scale:.2%}", f"{abs(bar.length) * scale:.2%}"
