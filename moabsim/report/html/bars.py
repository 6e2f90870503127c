"""Horizontal bars, each with its figure written beside it."""

import textwrap
from collections.abc import Sequence
from typing import NamedTuple

from markupsafe import Markup

from moabsim.report.html import canvas


class Bar(NamedTuple):
    length: float
    figure: str
    colour: str


def bars_svg(
    name: str, rows: Sequence[tuple[str, Sequence[Bar]]], width: float = canvas.HALF_WIDTH
) -> Markup:
    """Each row has a label, and as many bars as every other."""
    each = len(rows[0][1])
    line = round(6 * width)  # characters
    labels = [textwrap.fill(canvas.shortened(label, 2 * line - 8), line) for label, _ in rows]
    lines = max(each, *(label.count("\n") + 1 for label in labels))
    with canvas.canvas(width, 0.15 + len(rows) * (0.09 + 0.15 * lines)) as figure:
        axes = figure.subplots()
        for row, (_, bars) in enumerate(rows):
            for number, bar in enumerate(bars):
                place = row + (number - (each - 1) / 2) * 0.8 / each
                axes.barh(place, bar.length, 0.76 / each, color=bar.colour)
                axes.annotate(
                    bar.figure,
                    (max(0, bar.length), place),
                    (4, 0),
                    textcoords="offset points",
                    va="center",
                    size=8,
                )
        axes.set_yticks(range(len(rows)), labels)
        axes.set_ylim(len(rows) - 0.5, -0.5)
        lengths = [0, *(bar.length for _, bars in rows for bar in bars)]
        axes.set_xlim(min(lengths), max(lengths) + (0.3 * (max(lengths) - min(lengths)) or 1))
        axes.axvline(0, color=canvas.SLATE, linewidth=0.8, clip_on=False)
        axes.xaxis.set_visible(False)
        axes.spines[:].set_visible(False)
        axes.tick_params(length=0)
        return canvas.svg_of(figure, name)
