"""The page of `tune --html`."""

from collections.abc import Sequence
from operator import attrgetter
from pathlib import PurePath

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import FuncFormatter, MaxNLocator, MultipleLocator

from moabsim.compare.comparison import Comparison
from moabsim.figures import Figure, Unit
from moabsim.phrases import listed
from moabsim.report import tune as words
from moabsim.report.caveats import caveat_lines, opening_lines
from moabsim.report.compare.sentences import finding, notes
from moabsim.report.format.text import TitledTable, spoken_duration
from moabsim.report.html import canvas
from moabsim.report.html.comparison import comparison_blocks
from moabsim.report.html.page import Accounts, Block, Chart, Folded, Key, Page, Verbatim
from moabsim.report.html.run import ChartedRun
from moabsim.report.simulate import setup_line
from moabsim.times import HOUR
from moabsim.tune.choosing import cost
from moabsim.tune.results import MEAN_WAIT, Trial, Tuning

_POINTS_NAMED = 12
_ROWS_LISTED = 2_000
_MOST_VECTOR_POINTS = 2_000
_ROUND_DURATIONS = [
    *(unit * n for unit in (1, 60) for n in (1, 2, 5, 10, 15, 30)),
    *(HOUR * n for n in (1, 2, 3, 6, 12, 24, 48, 120, 240, 480, 1_200)),
]


def tuning_page(tuning: Tuning, best: Comparison | None, runs: Sequence[ChartedRun]) -> Page:
    """`best` sets the chosen setting against the policy as it is, and `runs` are its two runs."""
    opening, _, evidence = words.headline(tuning, spoken=True).removesuffix(".").partition(". ")
    doubt = ""
    if _fails_later(tuning):
        doubt = ", but on the jobs held out it does worse than the policy as it is"
    elif best and best.overall.noise.exceeded is False and tuning.goal.objectives[0] == MEAN_WAIT:
        doubt = ", but what it gains may be noise" if best.overall.total_change < 0 else ""
    setup = f"Policy {PurePath(tuning.source.origin.file).name}. {setup_line(tuning.source)}"
    blocks: list[Block | None] = [
        _trade_off_chart(tuning),
        _trials_table(tuning, "The trade-off front", [*tuning.front, None] if tuning.front else []),
        Folded(_trials_table(tuning, "Every trial", [*tuning.finished, None])),
        Verbatim("What to change", words.paste_lines(tuning)),
    ]
    if best:
        told = [(finding(best), *notes(best))]
        blocks += [Accounts("The best setting on all jobs, those chosen on too", told)]
        blocks += comparison_blocks(best, runs)
    closing = [*words.failure_lines(tuning), *caveat_lines(tuning.source, tuning.admission)]
    first = opening_lines(tuning.source, tuning.admission)
    lead = evidence and f"{evidence}."
    return Page("tune", f"{opening}{doubt}.", lead, [*words.remarks(tuning), setup], blocks, first, closing)


def _fails_later(tuning: Tuning) -> bool:
    best, now = tuning.best and tuning.best.readings.held_out, tuning.current.held_out
    figure = tuning.goal.objectives[0]
    if not best or not now or None in (best.of(figure), now.of(figure)):
        return False
    return cost(figure, best) > cost(figure, now)


def _trials_table(tuning: Tuning, title: str, trials: Sequence[Trial | None]) -> TitledTable:
    if len(trials) > _ROWS_LISTED:
        title += f" (the first {_ROWS_LISTED:,})"
    rows = [words.trial_row(tuning, trial) for trial in (*trials[:-1][:_ROWS_LISTED], *trials[-1:])]
    return TitledTable(title, words.trial_columns(tuning, spoken=True), rows)


def _trade_off_chart(tuning: Tuning) -> Chart:
    across, up = tuning.goal.figures[:2]
    on_front = set(map(id, tuning.front))
    rest = [trial for trial in tuning.finished if id(trial) not in on_front]
    series = [
        (Key("ruled out", canvas.SLATE, "x"), [each.readings for each in rest if not each.qualifies]),
        (Key("beaten by another", canvas.GREY, "s"), [each.readings for each in rest if each.qualifies]),
        (Key("on the front", canvas.BLUE, "o"), [each.readings for each in tuning.front[1:]]),
        (Key("best", canvas.ORANGE, "D"), [each.readings for each in tuning.front[:1]]),
        (Key("as it is now", canvas.INK, "+"), [tuning.current]),
    ]
    named = tuning.finished if len(tuning.finished) <= _POINTS_NAMED else tuning.front[:_POINTS_NAMED]
    parts = {"Jobs chosen on": "chosen_on"} | (
        {"Jobs held out": "held_out"} if tuning.current.held_out else {}
    )
    with canvas.canvas(canvas.FULL_WIDTH, 3.3) as figure:
        for axes, (title, part) in zip(
            figure.subplots(1, len(parts), squeeze=False)[0], parts.items(), strict=True
        ):
            for key, readings in series:
                points = [(each.of(across), each.of(up)) for each in map(attrgetter(part), readings)]
                if points := [point for point in points if None not in point]:
                    axes.plot(
                        *zip(*points, strict=True),
                        key.marker,
                        color=key.colour,
                        markersize=13 if key.marker == "+" else 7,
                        rasterized=len(points) > _MOST_VECTOR_POINTS,
                    )
            _name_points(axes, named, part, across, up)
            axes.set_title(title, loc="left", fontsize=10, fontweight="bold")
            axes.grid()
            _label(axes.xaxis, across)
            _label(axes.yaxis, up)
        svg = canvas.svg_of(figure, "trade-off")
    caption = "A setting that is good, and not just lucky, keeps its place among the jobs held out."
    caption = caption if len(parts) > 1 else ""
    caption = f"Points are labelled with {listed([axis.name for axis in tuning.axes])}. {caption}".strip()
    legend = [key for key, readings in reversed(series) if readings]
    return Chart("The trade-off", svg, legend, caption)


def _name_points(axes: Axes, trials: Sequence[Trial], part: str, across: Figure, up: Figure) -> None:
    """A label that would lie on an earlier one is left out; the table has them all."""
    axes.margins(0.15)
    (left, right), (low, high) = axes.get_xlim(), axes.get_ylim()
    taken: list[tuple[float, float]] = []
    for trial in trials:
        reading = getattr(trial.readings, part)
        if reading is None or (x := reading.of(across)) is None or (y := reading.of(up)) is None:
            continue
        place = (x - left) / (right - left), (y - low) / (high - low)
        if all(abs(place[0] - a) > 0.14 or abs(place[1] - b) > 0.06 for a, b in taken):
            taken.append(place)
            label = canvas.shortened(", ".join(trial.choice.settings.values()), 22)
            axes.annotate(
                label, (x, y), (0, 7), textcoords="offset points", ha="center", size=8, in_layout=False
            )


def _label(axis: Axis, figure: Figure) -> None:
    better = "more" if figure.more_is_better else "less"
    axis.set_label_text(f"{canvas.shortened(words.figure_words(figure), 30)} ({better} is better)")
    low, high = axis.get_view_interval()
    steps = [step for step in _ROUND_DURATIONS if 1 < (high - low) / step <= 4]
    by_clock = figure.unit is Unit.DURATION and steps
    axis.set_major_locator(MultipleLocator(steps[0]) if by_clock else MaxNLocator(4))
    show = spoken_duration if figure.unit is Unit.DURATION else figure.show
    axis.set_major_formatter(FuncFormatter(lambda value, _: show(value) if value >= 0 else ""))
