"""matplotlib, set up to give the same inline SVG every time, in colours that all readers can tell apart."""

import io
import math
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, time, timedelta

import matplotlib
import matplotlib.style
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from moabsim.diagnostics import printable
from moabsim.report.html.page import Key
from moabsim.report.html.run import ChartedRun, Timespan
from moabsim.times import DAY, HOUR, MINUTE

# Okabe and Ito's palette for colour-blind readers.
BLUE, SKY, GREEN, YELLOW = "#0072B2", "#56B4E9", "#009E73", "#F0E442"
ORANGE, PURPLE, VERMILION = "#E69F00", "#CC79A7", "#D55E00"
INK, SLATE, GREY, SILVER = "#1c1c1c", "#595959", "#9a9a9a", "#c8c8c8"
GAIN, LOSS = SKY, ORANGE

FULL_WIDTH = 9.8  # inches, at about 100 pixels each
_MOST_TICKS = 9
_STEPS = [
    *(MINUTE * n for n in (1, 2, 5, 10, 15, 30)),
    *(HOUR * n for n in (1, 2, 3, 6, 12, 24, 48, 168, 336)),
]
_STYLE = {
    "svg.fonttype": "none",  # text stays text, which the browser sets
    "text.parse_math": False,  # or a $ in a name would begin a formula
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": SLATE,
    "axes.axisbelow": True,
    "grid.color": "#e6e6e6",
    "hatch.linewidth": 0.6,
    "savefig.dpi": 150,
}


@contextmanager
def canvas(width: float, height: float) -> Iterator[Figure]:
    """Draw and call `svg_of` within this. A user's own matplotlibrc has no say."""
    with matplotlib.style.context(_STYLE, after_reset=True), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield Figure(figsize=(width, height), layout="constrained")


def svg_of(figure: Figure, name: str) -> Markup:
    """`name` keeps the ids of this chart apart from those of others on the page."""
    text = io.StringIO()
    with matplotlib.rc_context({"svg.hashsalt": name}):
        figure.savefig(text, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    svg = text.getvalue()
    return Markup(
        re.sub(r'<g id="[^"]*"', "<g", svg[svg.index("<svg") :])
    )  # groups are numbered from 1 in each


def shortened(name: str, most: int) -> str:
    text = printable(name)
    return text if len(text) <= most else f"{text[: most // 2]}…{text[len(text) - (most - 1) // 2 :]}"


def run_keys(runs: Sequence[ChartedRun]) -> list[Key]:
    """The last run is the one in question, and gets the colour."""
    return [Key(run.label, colour) for run, colour in zip(runs, (GREY, BLUE)[-len(runs) :], strict=True)]


def days(instant: float) -> float:
    """matplotlib's unit of time, counted from 1970."""
    return instant / DAY


def time_axis(axes: Axes, span: Timespan) -> None:
    """Every axis names its days."""
    ticks = [(tick, label) for tick, label in _ticks(span) if span.begin <= tick <= span.end]
    axes.set_xticks([days(tick) for tick, _ in ticks], [label for _, label in ticks])
    axes.set_xlim(days(span.begin), days(span.end))


def _ticks(span: Timespan) -> Iterator[tuple[float, str]]:
    """By the wall clock, from a Monday's midnight or from the first of January."""
    first, last = (datetime.fromtimestamp(each, span.zone) for each in (span.begin, span.end))
    length = span.end - span.begin
    step = next((step for step in _STEPS if length <= step * _MOST_TICKS), None)
    if step is None:
        needed = length / (30 * DAY * _MOST_TICKS)
        months = next((n for n in (1, 2, 3, 6) if n >= needed), 12 * math.ceil(needed / 12))
        for month in range(12 * first.year, 12 * (last.year + 1), months):
            tick = datetime(month // 12, month % 12 + 1, 1, tzinfo=span.zone)
            yield tick.timestamp(), f"{tick:%b %Y}"
        return
    tick = datetime.combine(first.date(), time(), span.zone) - timedelta(
        days=first.weekday() if step > 2 * DAY else 0
    )
    named = None
    while tick <= last:
        if tick >= first:
            day = f"{tick:%a} {tick.day} {tick:%b}"
            yield (
                tick.timestamp(),
                day if step >= DAY else f"{tick:%H:%M}" + (f"\n{day}" if day != named else ""),
            )
            named = day
        tick += timedelta(seconds=step)


def time_label(span: Timespan) -> str:
    first, last = (f"{datetime.fromtimestamp(each, span.zone):%Y-%m-%d}" for each in (span.begin, span.end))
    return f"{first if first == last else f'{first} to {last}'} ({span.clock})"
