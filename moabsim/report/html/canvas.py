"""matplotlib, set up to give the same inline SVG every time, in colours that all readers can tell apart."""

import io
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, tzinfo

import matplotlib
import matplotlib.style
from dateutil.rrule import DAILY
from markupsafe import Markup
from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from moabsim.diagnostics import printable
from moabsim.report.html.page import Key
from moabsim.report.html.run import ChartedRun, Timespan
from moabsim.times import DAY, zone_label

# Okabe and Ito's palette for colour-blind readers.
BLUE, SKY, GREEN, YELLOW = "#0072B2", "#56B4E9", "#009E73", "#F0E442"
ORANGE, PURPLE = "#E69F00", "#CC79A7"
INK, SLATE, GREY, SILVER = "#1c1c1c", "#595959", "#9a9a9a", "#c8c8c8"
GAIN, LOSS = SKY, ORANGE

FULL_WIDTH, HALF_WIDTH = 9.8, 4.8  # inches, at about 100 pixels each
# For ticks that are years, months, days, hours, minutes or seconds apart; and for the first of a larger unit.
_TICKS = ["%Y", "%b", "%a %d %b", "%H:%M", "%H:%M", "%H:%M:%S"]
_FIRST_TICKS = ["", "%Y", "%a %d %b", "%a %d %b", "%H:%M", "%H:%M"]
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


def date_ticks(axes: Axes, zone: tzinfo) -> None:
    locator = dates.AutoDateLocator(tz=zone, minticks=4, maxticks=10)  # type: ignore[no-untyped-call]
    locator.intervald[DAILY] = [1, 7, 14]  # other steps put the 31st against the 1st
    axes.xaxis.set_major_locator(locator)
    formatter = dates.ConciseDateFormatter(  # type: ignore[no-untyped-call]
        locator, tz=zone, formats=_TICKS, zero_formats=_FIRST_TICKS, show_offset=False
    )
    axes.xaxis.set_major_formatter(formatter)


def time_axis(axes: Axes, span: Timespan) -> None:
    date_ticks(axes, span.zone)
    axes.set_xlim(days(span.begin), days(span.end))


def time_label(span: Timespan) -> str:
    first, last = (f"{datetime.fromtimestamp(each, span.zone):%Y-%m-%d}" for each in (span.begin, span.end))
    return f"{first if first == last else f'{first} to {last}'} ({zone_label(span.zone.key)})"
