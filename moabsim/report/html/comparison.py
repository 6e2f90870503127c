"""The page of `compare --html`."""

from collections.abc import Iterator, Sequence
from datetime import date
from zoneinfo import ZoneInfo

import attrs
from matplotlib.ticker import StrMethodFormatter

from moabsim.compare.comparison import Comparison
from moabsim.compare.groups import GROUPINGS, SIZE
from moabsim.compare.guards import GuardResult
from moabsim.compare.noise import Noise
from moabsim.compare.sides import JobPair
from moabsim.phrases import counted
from moabsim.report.caveats import opening_lines
from moabsim.report.compare import sentences, tables
from moabsim.report.compare.caveats import closing_lines, with_both_caveats
from moabsim.report.compare.changes import finding_lines, remark, sentence
from moabsim.report.compare.circumstances import circumstances
from moabsim.report.format.text import TitledTable, agreeing, capitalised, short_id
from moabsim.report.html import canvas
from moabsim.report.html.bars import Bar, Bars
from moabsim.report.html.nodes_chart import Colouring, nodes_chart
from moabsim.report.html.page import Accounts, Block, Chart, Folded, Key, Page
from moabsim.report.html.run import ChartedRun, Timespan
from moabsim.report.html.run_charts import amount_of_waiting, causes_chart, load_chart, waits_chart
from moabsim.report.simulate import FIGURE_TITLES
from moabsim.times import DAY

_EACH_WAY = 5
_EACH_WAY_IN_TABLES = 100
_MOST_BARS = 400
_LONGEST_HEADING = 100


def comparison_page(
    comparison: Comparison, runs: Sequence[ChartedRun], checks: Sequence[GuardResult] = ()
) -> Page:
    notes = [*sentences.notes(comparison), *sentences.check_sentences(checks), sentences.setup(comparison)]
    found, (first, second) = comparison.policy_changes, comparison.labels
    changes = [(each, "") for each in circumstances(comparison, with_modes=True)]
    changes += [
        (capitalised(sentence(change)), remark(change, reach))
        for change, reach in zip(found.changes, comparison.reaches, strict=True)
    ]
    heading = f"From {first} to {second}"
    if len(changes) == 1 and len(changes[0][0]) <= _LONGEST_HEADING and _one_mode(comparison):
        heading, aside = changes.pop()
        aside = aside.replace("It applies", "The change applies")  # the finding now stands between
        notes = [aside, *notes] if aside else notes
    return Page(
        "compare",
        heading,
        f"{capitalised(sentences.effect(comparison))}.",
        notes,
        comparison_blocks(comparison, runs),
        opening_lines(with_both_caveats(comparison), *comparison.schedules),
        [*finding_lines(found), *closing_lines(comparison)],
        changes,
    )


def _one_mode(comparison: Comparison) -> bool:
    """The charts call the runs by their modes, so the heading must too."""
    return len({side.source.options.mode for side in comparison.sides}) == 1


def for_a_page(figures: TitledTable) -> TitledTable:
    """Slowdown means nothing to most readers of a page."""
    return attrs.evolve(
        figures, rows=[row for row in figures.rows if row[0] != FIGURE_TITLES["mean_slowdown"]]
    )


def comparison_blocks(comparison: Comparison, runs: Sequence[ChartedRun]) -> Iterator[Block | None]:
    span, few = Timespan.of(runs), len(comparison.pairs) <= tables.FEW_JOBS
    nodes, parting = nodes_chart(runs, span, _by_change(comparison)), _parting(comparison)
    figures = for_a_page(tables.overall_table(comparison))
    if few:
        yield from (_jobs_chart(comparison), nodes, waits_chart(runs), causes_chart(runs))
        yield from (load_chart(runs, span), figures)
    else:
        yield figures
        yield from _gains_charts(comparison)
        yield from (nodes, _periods_chart(comparison.overall.noise))
        yield from (load_chart(runs, span), waits_chart(runs), causes_chart(runs))
    yield tables.jobs_table(comparison)
    yield parting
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
    return Accounts(sentences.parting_heading(comparison, parting), accounts, folded=True)


def _by_change(comparison: Comparison) -> Colouring:
    second = comparison.labels[1]
    gain, loss = Key(f"starts earlier under {second}", canvas.GAIN), Key("starts later", canvas.LOSS)
    same = Key("starts at the same time", canvas.SILVER)
    lost, alone = Key("no longer starts", canvas.VERMILION), Key("is in only one run", canvas.YELLOW)

    def key_of(pair: JobPair) -> Key:
        return same if not pair.moved else lost if pair.lost else loss if pair.later else gain

    keys = {pair.first.job.id: key_of(pair) for pair in comparison.pairs}
    legend = [gain, loss, same, *([lost] if comparison.overall.only_first else [])]
    legend += [alone] if any(len(each.outcomes) > len(keys) for each in comparison.schedules) else []
    return Colouring(legend, lambda outcome: keys.get(outcome.job.id, alone))


def _jobs_chart(comparison: Comparison) -> Chart | None:
    changes = [
        (
            f"job {short_id(pair.first.job.id)}",
            pair.change or 0,
            pair.lost,
            pair.gained,
        )
        for pair in comparison.moved
        if pair.change or pair.lost or pair.gained
    ]
    changes.sort(key=lambda each: (each[2] - each[3], each[1]))
    return Chart("Winners and losers", _change_bars(changes, counts=False)) if changes else None


def _gains_charts(comparison: Comparison) -> Iterator[Chart]:
    if not comparison.overall.moved:
        return
    for grouping in list(tables.telling_groupings(comparison)) or [SIZE]:
        groups = tables.leading_groups(comparison, grouping, _EACH_WAY)
        rows = [
            (tables.group_name(g), g.total_change, g.only_first, g.only_second) for g in groups if g.moved
        ]
        if rows:
            count = len(comparison.groups[grouping])
            caption = f"The change in total wait under {comparison.labels[1]}"
            caption += (
                f": the greatest gains and losses, {len(rows)} of {count:,}." if len(rows) < count else "."
            )
            caption += " Sizes are in processors." if grouping == SIZE else ""
            title = f"Winners and losers by {tables.grouping_name(comparison, grouping)}"
            yield Chart(title, _change_bars(rows, counts=True), caption=caption, half=True)


def _change_bars(rows: Sequence[tuple[str, int, int, int]], *, counts: bool) -> Bars:
    """Each row has a label, a change in wait, and the jobs lost and gained. Those get the longest bars."""
    longest = max(abs(seconds) for _, seconds, _, _ in rows) or 1

    def jobs(count: int, *verbs: str) -> str:
        return f"{counted(count, 'job')} {agreeing(count, *verbs)}" if counts else verbs[0]

    def bars(seconds: int, lost: int, gained: int) -> Iterator[Bar]:
        if lost:
            yield Bar(longest, jobs(lost, "no longer starts", "no longer start"), canvas.VERMILION)
        if gained:
            yield Bar(-longest, jobs(gained, "starts at last", "start at last"), canvas.BLUE)
        if seconds:
            yield Bar(
                seconds, f"{amount_of_waiting(seconds)} {'less' if seconds < 0 else 'more'}", _colour(seconds)
            )
        elif not (lost or gained):
            yield Bar(0, "the same in all", canvas.GREY)

    return Bars([(label, list(bars(*amounts))) for label, *amounts in rows])


def _colour(change: float) -> str:
    return canvas.GAIN if change < 0 else canvas.LOSS


def _periods_chart(noise: Noise) -> Chart | None:
    if len(noise.periods) < 2 or not noise.better + noise.worse:
        return None
    hours = [period.total_change / 3600 for period in noise.periods]
    with canvas.canvas(canvas.FULL_WIDTH, 2) as figure:
        axes = figure.subplots()
        begins = [(period.begins - date(1970, 1, 1)).days for period in noise.periods]
        length = 7 if noise.unit == "week" else 1
        colours = list(map(_colour, hours))
        axes.bar(
            begins, hours, 0.85 * length, align="edge", color=colours, rasterized=len(hours) > _MOST_BARS
        )
        axes.axhline(0, color=canvas.SLATE, linewidth=0.8)
        canvas.time_axis(axes, Timespan(begins[0] * DAY, (begins[-1] + length) * DAY, ZoneInfo("UTC")))
        axes.yaxis.set_major_formatter(StrMethodFormatter("{x:+,.10g} h"))
        axes.grid(axis="y")
        svg = canvas.svg_of(figure, "periods")
    caption = (
        f"The change in all the waiting of the jobs submitted in each {noise.unit}. "
        "A real difference keeps to one side of the line; noise falls on both."
    )
    legend = Key("less waiting", canvas.GAIN), Key("more waiting", canvas.LOSS)
    return Chart(f"{noise.unit.capitalize()} by {noise.unit}", svg, legend, caption)
