"""The page of `tune --html`."""

from collections.abc import Sequence
from operator import attrgetter

from matplotlib.axis import Axis
from matplotlib.ticker import FuncFormatter, MaxNLocator, MultipleLocator

from moabsim.compare.comparison import Comparison
from moabsim.figures import Figure, Unit
from moabsim.report import tune as words
from moabsim.report.caveats import caveat_lines, opening_lines
from moabsim.report.compare.sentences import finding, notes
from moabsim.report.format.text import Table
from moabsim.report.html import canvas
from moabsim.report.html.comparison import comparison_blocks
from moabsim.report.html.page import Accounts, Block, Chart, Folded, Key, Verbatim, render
from moabsim.report.html.run import ChartedRun
from moabsim.report.simulate import setup_line
from moabsim.times import HOUR
from moabsim.tune.choosing import cost
from moabsim.tune.results import Trial, Tuning

_ROWS_LISTED = 2_000
_MOST_VECTOR_POINTS = 2_000
_ROUND_DURATIONS = [
    *(unit * n for unit in (1, 60) for n in (1, 2, 5, 10, 15, 30)),
    *(HOUR * n for n in (1, 2, 3, 6, 12, 24, 48, 120, 240, 480, 1_200)),
]


def tuning_page(tuning: Tuning, best: Comparison | None, runs: Sequence[ChartedRun]) -> str:
    """`best` sets the chosen setting against the policy as it is, and `runs` are its two runs."""
    opening, _, evidence = words.headline(tuning).removesuffix(".").partition(". ")
    doubt = (
        ", but on the jobs held out it does worse than the policy as it is" if _fails_later(tuning) else ""
    )
    setup = f"Policy {tuning.source.origin.file}. {setup_line(tuning.source)}"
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
    remarks = filter(None, [evidence and f"{evidence}.", *words.remarks(tuning), setup])
    return render(
        "tune", f"{opening}{doubt}.", remarks, blocks, opening_lines(tuning.source, tuning.admission), closing
    )


def _fails_later(tuning: Tuning) -> bool:
    best, now = tuning.best and tuning.best.readings.held_out, tuning.current.held_out
    figure = tuning.goal.objectives[0]
    if not best or not now or None in (best.of(figure), now.of(figure)):
        return False
    return cost(figure, best) > cost(figure, now)


def _trials_table(tuning: Tuning, title: str, trials: Sequence[Trial | None]) -> Table:
    if len(trials) > _ROWS_LISTED:
        title += f" (the first {_ROWS_LISTED:,})"
    rows = [words.trial_row(tuning, trial) for trial in (*trials[:-1][:_ROWS_LISTED], *trials[-1:])]
    return Table(title, words.trial_columns(tuning), rows)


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
            axes.set_title(title, loc="left", fontsize=10, fontweight="bold")
            axes.grid()
            _label(axes.xaxis, across)
            _label(axes.yaxis, up)
        svg = canvas.svg_of(figure, "trade-off")
    caption = "A setting that is good, and not just lucky, keeps its place among the jobs held out."
    legend = [key for key, readings in reversed(series) if readings]
    return Chart("The trade-off", svg, legend, caption if len(parts) > 1 else "")


def _label(axis: Axis, figure: Figure) -> None:
    better = "more" if figure.more_is_better else "less"
    axis.set_label_text(f"{canvas.shortened(str(figure), 30)} ({better} is better)")
    low, high = axis.get_view_interval()
    steps = [step for step in _ROUND_DURATIONS if 1 < (high - low) / step <= 4]
    by_clock = figure.unit is Unit.DURATION and steps
    axis.set_major_locator(MultipleLocator(steps[0]) if by_clock else MaxNLocator(4))
    axis.set_major_formatter(FuncFormatter(lambda value, _: figure.show(value)))
