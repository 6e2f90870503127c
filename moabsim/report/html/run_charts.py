"""Charts of one run, or of two side by side: load over time, the spread of waits, and their causes."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from itertools import pairwise

import attrs
from matplotlib.ticker import MaxNLocator, PercentFormatter

from moabsim.metrics import is_withdrawn, waits_of
from moabsim.policy.model import Credential
from moabsim.report.format.text import spoken_duration
from moabsim.report.html import canvas
from moabsim.report.html.bars import Bar, Bars
from moabsim.report.html.nodes_chart import MOST_JOBS_DRAWN
from moabsim.report.html.page import Chart, Key
from moabsim.report.html.run import ChartedRun, Timespan
from moabsim.report.reasons import Wording
from moabsim.sim.reasons import OverLimit, Reason
from moabsim.sim.results import Outcome, WindowKind
from moabsim.times import DAY, HOUR

_WAIT_BANDS = (60, 600, HOUR, 6 * HOUR, DAY, 7 * DAY)
_CAUSES_SHOWN = 8


def load_chart(runs: Sequence[ChartedRun], span: Timespan) -> Chart:
    bins = 800 if len(runs[-1].schedule.outcomes) <= MOST_JOBS_DRAWN else 200
    step = (span.end - span.begin) / bins
    edges = [canvas.days(span.begin + step * n) for n in range(bins + 1)]
    one_offs = _one_off_times(runs[-1], span)
    with canvas.canvas(canvas.FULL_WIDTH, 3.2) as figure:
        busy, queue = figure.subplots(2, sharex=True)
        for run, key in zip(runs, canvas.run_keys(runs), strict=True):
            started = [outcome for outcome in run.schedule.outcomes if outcome.start is not None]
            procs = sum(node.procs for node in run.schedule.nodes)
            working = ((*span.held(each), _procs_used(run, each) / procs) for each in started)
            waiting = ((span.clip(each.job.submit), span.clip(each.start), 1) for each in started)
            for axes, loads in ((busy, working), (queue, waiting)):
                # The first run is an area and the last a line, so neither hides the other.
                shape = (
                    {"baseline": None, "linewidth": 1.2} if run is runs[-1] else {"fill": True, "alpha": 0.55}
                )
                axes.stairs(span.averages(loads, bins), edges, color=key.colour, **shape)
        busy.set(ylabel="Utilisation", ylim=(0, 1.05))
        busy.yaxis.set_major_formatter(PercentFormatter(1))
        queue.set(
            ylabel="Jobs waiting", ylim=(0, max(1.05, queue.get_ylim()[1])), xlabel=canvas.time_label(span)
        )
        queue.yaxis.set_major_locator(MaxNLocator(4, integer=True))
        for axes in (busy, queue):
            axes.grid(axis="y")
            for start, end in one_offs:
                axes.axvspan(
                    canvas.days(start), canvas.days(end), color=canvas.VERMILION, alpha=0.15, linewidth=0
                )
        canvas.time_axis(queue, span)
        svg = canvas.svg_of(figure, "load")
    caption = (
        f"Each step is the mean over {spoken_duration(max(1, step))}. Jobs that never start are left out."
    )
    shaded = [Key("an outage or one-off reservation of most nodes", "#f9e7d9")] if one_offs else []
    return Chart("Utilisation and queue depth", svg, [*_legend(runs), *shaded], caption)


def _one_off_times(run: ChartedRun, span: Timespan) -> list[tuple[int, int]]:
    schedule = run.schedule
    wide = (
        e
        for e in schedule.windows
        if e.kind is not WindowKind.STANDING and 2 * len(e.nodes) > len(schedule.nodes)
    )
    return [times for each in wide if (times := (span.clip(each.start), span.clip(each.end)))[0] < times[1]]


def _procs_used(run: ChartedRun, outcome: Outcome) -> int:
    """A job that was running already may be partly on nodes that are down."""
    procs = outcome.job.procs
    return min(procs, sum(run.schedule.nodes_of(outcome).values())) if outcome.job.running else procs


def waits_chart(runs: Sequence[ChartedRun]) -> Chart:
    limits = list(map(spoken_duration, _WAIT_BANDS))
    labels = [f"up to {limits[0]}", *map(" to ".join, pairwise(limits)), f"over {limits[-1]}", "never start"]
    counts = []
    for run in runs:
        outcomes = run.schedule.outcomes
        counts.append(Counter(bisect_left(_WAIT_BANDS, wait) for wait in waits_of(outcomes)))
        counts[-1][len(labels) - 1] = sum(each.start is None and not is_withdrawn(each) for each in outcomes)
    longest = max((band for count in counts for band in count if band < len(labels) - 1), default=0)
    keys = canvas.run_keys(runs)
    rows = [
        (
            label,
            [
                Bar(count[band], f"{count[band]:,}", key.colour)
                for count, key in zip(counts, keys, strict=True)
            ],
        )
        for band, label in enumerate(labels)
        if band <= longest or any(count[band] for count in counts)
    ]
    return Chart("Jobs by length of wait", Bars(rows), _legend(runs), half=True)


def causes_chart(runs: Sequence[ChartedRun]) -> Chart | None:
    totals = seconds_by_cause(runs)
    causes = sorted(totals, key=lambda cause: -sum(totals[cause]))
    if not causes:
        return None
    if len(causes) > _CAUSES_SHOWN:
        rest = [totals[cause] for cause in causes[_CAUSES_SHOWN - 1 :]]
        totals["other causes"] = [sum(seconds) for seconds in zip(*rest, strict=True)]
        causes[_CAUSES_SHOWN - 1 :] = ["other causes"]
    keys = canvas.run_keys(runs)
    rows = [(cause, list(map(_cause_bar, totals[cause], runs, keys))) for cause in causes]
    caption = "The waits of all jobs that start, added up."
    if margin := max(run.causes.margin for run in runs):
        caption += f" Estimated from a sample, so a bar may be off by {_roughly(margin)}."
    if earlier := max(run.causes.earlier for run in runs):
        caption += f" This leaves out {amount_of_waiting(earlier)} waited before the simulation begins."
    return Chart("Wait by cause", Bars(rows), _legend(runs), caption, half=True)


def _cause_bar(seconds: float, run: ChartedRun, key: Key) -> Bar:
    if not seconds:
        return Bar(0, "none seen" if run.causes.margin else "none", key.colour)
    return Bar(seconds, (_roughly if run.causes.margin else amount_of_waiting)(seconds), key.colour)


def _roughly(seconds: float) -> str:
    """To two significant figures."""
    unit = 3600 if seconds >= 3600 else 60
    return amount_of_waiting(unit * float(f"{seconds / unit:.2g}"))


def seconds_by_cause(runs: Sequence[ChartedRun]) -> dict[str, list[float]]:
    """For each cause, the waiting in each run. A limit that holds back several credentials is one cause."""
    scopes: dict[Hashable, set[tuple[Credential, ...]]] = defaultdict(set)
    for reason, _ in (part for run in runs for part in run.causes.parts):
        if isinstance(reason, OverLimit):
            scopes[_kind_of_limit(reason)].add(reason.limit.scope)

    def in_general(reason: Reason) -> Reason:
        if isinstance(reason, OverLimit) and len(scopes[_kind_of_limit(reason)]) > 1:
            scope = tuple((kind, "(any)") for kind, _ in reason.limit.scope)
            return attrs.evolve(reason, limit=attrs.evolve(reason.limit, scope=scope))
        return attrs.evolve(reason, jobs=())

    totals: dict[str, list[float]] = defaultdict(lambda: [0.0] * len(runs))
    for number, run in enumerate(runs):
        wording = Wording(run.source)
        for reason, seconds in run.causes.parts:
            totals[wording.brief(in_general(reason))][number] += seconds
    return dict(totals)


def _kind_of_limit(reason: OverLimit) -> Hashable:
    return reason.code, reason.limit.name, tuple(kind for kind, _ in reason.limit.scope)


def amount_of_waiting(seconds: float) -> str:
    """A sum of many waits is told in hours: days would read as one job's wait."""
    return f"{abs(seconds) / 3600:,.0f} h" if abs(seconds) >= 36_000 else spoken_duration(seconds)


def _legend(runs: Sequence[ChartedRun]) -> list[Key]:
    return canvas.run_keys(runs) if len(runs) > 1 else []
