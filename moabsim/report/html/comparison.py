"""The page of `compare --html`."""

from collections.abc import Iterator, Sequence
from datetime import UTC, date

from matplotlib.ticker import StrMethodFormatter

from moabsim.compare.comparison import Comparison
from moabsim.compare.groups import GROUPINGS, SIZE
from moabsim.compare.guards import GuardResult
from moabsim.compare.noise import Noise
from moabsim.report.caveats import opening_lines
from moabsim.report.compare import sentences, tables
from moabsim.report.compare.caveats import closing_lines, with_both_caveats
from moabsim.report.format.text import short_id
from moabsim.report.html import canvas
from moabsim.report.html.bars import Bar, bars_svg
from moabsim.report.html.nodes_chart import Colouring, nodes_chart
from moabsim.report.html.page import Accounts, Block, Chart, Folded, Key, render
from moabsim.report.html.run import ChartedRun, Timespan
from moabsim.report.html.run_charts import amount_of_waiting, causes_chart, load_chart, waits_chart

_EACH_WAY = 5
_EACH_WAY_IN_TABLES = 100
_MOST_BARS = 400


def comparison_page(
    comparison: Comparison, runs: Sequence[ChartedRun], checks: Sequence[GuardResult] = ()
) -> str:
    notes = [*sentences.notes(comparison), *sentences.check_sentences(checks), sentences.setup(comparison)]
    return render(
        "compare",
        sentences.finding(comparison),
        notes,
        comparison_blocks(comparison, runs),
        opening_lines(with_both_caveats(comparison), *comparison.schedules),
        closing_lines(comparison),
    )


def comparison_blocks(comparison: Comparison, runs: Sequence[ChartedRun]) -> Iterator[Block | None]:
    span, few = Timespan.of(runs), len(comparison.pairs) <= tables.FEW_JOBS
    nodes, parting = nodes_chart(runs, span, _by_change(comparison)), _parting(comparison)
    if few:
        yield from (nodes, parting, _jobs_chart(comparison), waits_chart(runs), causes_chart(runs))
        yield from (load_chart(runs, span), tables.overall_table(comparison))
    else:
        yield from _gains_charts(comparison)
        yield from (nodes, tables.overall_table(comparison), _periods_chart(comparison.overall.noise))
        yield from (load_chart(runs, span), waits_chart(runs), causes_chart(runs), parting)
    yield tables.jobs_table(comparison)
    for grouping in GROUPINGS:
        if len(groups := comparison.groups[grouping]) > 1:
            shown = tables.leading_groups(comparison, grouping, _EACH_WAY_IN_TABLES)
            if shown:
                yield Folded(
                    tables.full_table(comparison, grouping, shown if len(shown) < len(groups) else groups)
                )


def _parting(comparison: Comparison) -> Accounts | None:
    if not (parting := comparison.parting):
        return None
    accounts = list(sentences.parting_accounts(comparison, parting))
    return Accounts(sentences.parting_heading(comparison, parting), accounts)


def _by_change(comparison: Comparison) -> Colouring:
    second = comparison.labels[1]
    gain, loss = Key(f"starts earlier under {second}", canvas.GAIN), Key("starts later", canvas.LOSS)
    same = Key("starts at the same time", canvas.SILVER)
    keys = {
        one.job.id: gain
        if one.start is None or (other.start is not None and other.start < one.start)
        else loss
        for one, other in comparison.moved
    }
    return Colouring((gain, loss, same), lambda outcome: keys.get(outcome.job.id, same))


def _jobs_chart(comparison: Comparison) -> Chart | None:
    changes = sorted(
        (pair.change, f"job {short_id(pair.first.job.id)}") for pair in comparison.pairs if pair.change
    )
    rows = [(name, [_change_bar(change)]) for change, name in changes]
    return Chart("Winners and losers", bars_svg("jobs", rows, canvas.FULL_WIDTH)) if rows else None


def _gains_charts(comparison: Comparison) -> Iterator[Chart]:
    if not comparison.overall.earlier + comparison.overall.later:
        return
    for grouping in list(tables.telling_groupings(comparison)) or [SIZE]:
        groups = tables.leading_groups(comparison, grouping, _EACH_WAY)
        if rows := [(tables.group_name(group), [_change_bar(group.total_change)]) for group in groups]:
            count = len(comparison.groups[grouping])
            caption = f"The change in total wait under {comparison.labels[1]}"
            caption += f", for the {len(rows)} of {count:,} that change most." if len(rows) < count else "."
            caption += " Sizes are in processors." if grouping == SIZE else ""
            title = f"Winners and losers by {tables.grouping_name(comparison, grouping)}"
            yield Chart(title, bars_svg(grouping, rows), caption=caption, half=True)


def _change_bar(seconds: int) -> Bar:
    words = f"{amount_of_waiting(seconds)} {'less' if seconds < 0 else 'more'}" if seconds else "no change"
    return Bar(seconds, words, _colour(seconds))


def _colour(change: float) -> str:
    return canvas.GAIN if change < 0 else canvas.LOSS


def _periods_chart(noise: Noise) -> Chart | None:
    if len(noise.periods) < 2 or not noise.better + noise.worse:
        return None
    hours = [period.total_change / 3600 for period in noise.periods]
    with canvas.canvas(canvas.FULL_WIDTH, 2) as figure:
        axes = figure.subplots()
        begins = [(period.begins - date(1970, 1, 1)).days for period in noise.periods]
        width = 0.85 * (7 if noise.unit == "week" else 1)
        colours = list(map(_colour, hours))
        axes.bar(begins, hours, width, align="edge", color=colours, rasterized=len(hours) > _MOST_BARS)
        axes.axhline(0, color=canvas.SLATE, linewidth=0.8)
        canvas.date_ticks(axes, UTC)
        axes.yaxis.set_major_formatter(StrMethodFormatter("{x:+,.10g} h"))
        axes.grid(axis="y")
        svg = canvas.svg_of(figure, "periods")
    caption = (
        f"The change in all the waiting of the jobs submitted in each {noise.unit}. "
        "A real difference keeps to one side of the line; noise falls on both."
    )
    legend = Key("less waiting", canvas.GAIN), Key("more waiting", canvas.LOSS)
    return Chart(f"{noise.unit.capitalize()} by {noise.unit}", svg, legend, caption)
