"""The tables of a comparison, for the text and the HTML page alike."""

from collections.abc import Iterator, Sequence

from moabsim.compare.comparison import Comparison
from moabsim.compare.groups import SIZE, JobGroup, winners_and_losers
from moabsim.compare.sides import JobPair
from moabsim.figures import Figure, Unit
from moabsim.metrics import wait_of
from moabsim.policy.model import Kind
from moabsim.report.format.figures import figure_cell
from moabsim.report.format.text import TitledTable, duration_or_dash, short_id, spoken_duration
from moabsim.report.reasons import Wording
from moabsim.report.simulate import FIGURE_TITLES

FEW_JOBS = 12
"""Up to this many jobs say more one by one than in groups."""

_EACH_WAY = 3
_GROUP_FIGURES = {
    "started": ">STARTED",
    "mean_wait": ">MEAN WAIT",
    "median_wait": ">MEDIAN",
    "p95_wait": ">95TH PCT",
    "max_wait": ">LONGEST",
    "mean_slowdown": ">SLOWDOWN",
    "utilisation": ">UTILISED",
    "share": ">SHARE",
}


def overall_table(comparison: Comparison) -> TitledTable:
    rows = []
    for name, title in FIGURE_TITLES.items():
        figure = Figure(name)
        first, second = (getattr(summary, name) for summary in comparison.overall.summaries)
        rows.append(
            (title, figure_cell(figure, first), figure_cell(figure, second), _change(figure, first, second))
        )
    one, other = (summary.withdrawn for summary in comparison.overall.summaries)
    if one or other:
        rows.insert(
            1,
            ("Deleted while waiting", f"{one:,}", f"{other:,}", f"{other - one:+,}" if one != other else ""),
        )
    return TitledTable("All jobs", ("", *(f">{label}" for label in comparison.labels), ">CHANGE"), rows)


def _change(figure: Figure, first: float | None, second: float | None) -> str:
    if first is None or second is None or figure.show(first) == figure.show(second):
        return ""
    if figure.unit is Unit.SHARE:
        return f"{100 * (second - first):+.1f} points"
    if figure.unit is Unit.DURATION:
        return signed_duration(second - first)
    return f"{'+' if second > first else '-'}{figure.show(abs(second - first))}"


def details(comparison: Comparison, by: Sequence[str]) -> Iterator[TitledTable]:
    """The groupings that `by` names, in full; or else the winners and losers."""
    for grouping in by:
        groups = comparison.groups.get(grouping)
        yield periods_table(comparison) if groups is None else full_table(comparison, grouping, groups)
    if comparison.overall.moved and not by:
        if len(comparison.pairs) > FEW_JOBS:
            yield from (gains_table(comparison, grouping) for grouping in telling_groupings(comparison))
        yield jobs_table(comparison)


def signed_duration(seconds: float | None) -> str:
    return duration_or_dash(seconds, signed=True)


def jobs_table(comparison: Comparison) -> TitledTable:
    """The jobs that move, or the furthest moved of them."""
    shown = sorted((pair for pair in comparison.pairs if pair.change), key=lambda pair: pair.change or 0)
    title = "Waits that change"
    if len(shown) > FEW_JOBS:
        gains = [pair for pair in shown[:_EACH_WAY] if (pair.change or 0) < 0]
        losses = [pair for pair in shown[-_EACH_WAY:] if (pair.change or 0) > 0]
        shown, title = [*gains, *losses], "Waits that change most"
    columns = ("JOB", "USER", "QOS", ">PROCS", *(f">{label}" for label in comparison.labels), ">CHANGE")
    several_users = len(comparison.groups[Kind.USER]) > 1
    return TitledTable(title, columns, [_job_row(pair, several_users) for pair in shown])


def _job_row(pair: JobPair, with_user: bool) -> tuple[object, ...]:
    job, credentials = pair.first.job, pair.first.credentials
    waits = (duration_or_dash(wait_of(outcome)) for outcome in pair)
    user = credentials.user if with_user else ""
    return short_id(job.id), user, credentials.qos, job.procs, *waits, signed_duration(pair.change)


def telling_groupings(comparison: Comparison) -> Iterator[str]:
    """Those that split the jobs that move, and not just as an earlier one does."""
    seen, users = set(), {group.name for group in comparison.groups[Kind.USER]}
    for grouping in (Kind.USER, Kind.ACCOUNT, Kind.QOS, Kind.CLASS, Kind.GROUP, SIZE):
        groups = comparison.groups[grouping]
        split = frozenset((group.summaries, group.total_change) for group in groups)
        named_move = any(group.name and group.moved for group in groups)
        personal = grouping == Kind.GROUP and 10 * sum(group.name in users for group in groups) >= 9 * len(
            groups
        )
        if len(groups) > 1 and named_move and not personal and (grouping == SIZE or split not in seen):
            seen.add(split)
            yield grouping


def leading_groups(comparison: Comparison, grouping: str, each_way: int = _EACH_WAY) -> Sequence[JobGroup]:
    groups = comparison.groups[grouping]
    return groups if grouping == SIZE else winners_and_losers(groups, each_way)


def group_name(group: JobGroup) -> str:
    return group.name or "(none)"


def grouping_name(comparison: Comparison, grouping: str) -> str:
    return "job size" if grouping == SIZE else Wording(comparison.sides[0].source).name_of(grouping)


def gains_table(comparison: Comparison, grouping: str) -> TitledTable:
    """Who gains and who loses, by mean wait."""
    groups, shown = comparison.groups[grouping], leading_groups(comparison, grouping)
    title = f"Mean wait by {grouping_name(comparison, grouping)}"
    if comparison.overall.mean_waits != tuple(each.mean_wait for each in comparison.overall.summaries):
        title += " (jobs that start in both)"
    if len(shown) < len(groups):
        gain, lose = (sum(sign * group.total_change > 0 for group in groups) for sign in (-1, 1))
        title += f": of {len(groups):,}, it falls for {gain:,} and rises for {lose:,}"
    rows = [
        (
            group_name(group),
            f"{group.jobs:,}",
            *map(duration_or_dash, group.mean_waits),
            signed_duration(group.mean_change),
            _hours(group.total_change),
            {True: "yes", False: "no", None: ""}[group.noise.exceeded],
            _lopsided(group),
        )
        for group in shown
    ]
    waits = (f">{label}" for label in comparison.labels)
    columns = (
        _heading(comparison, grouping),
        ">JOBS",
        *waits,
        ">CHANGE",
        ">IN ALL",
        "BEYOND NOISE",
        "STARTS",
    )
    return TitledTable(title, columns, rows)


def full_table(comparison: Comparison, grouping: str, groups: Sequence[JobGroup]) -> TitledTable:
    """Every figure, in a row for each run."""
    rows = [
        (
            "" if run else group_name(group),
            label,
            *(figure_cell(Figure(name), getattr(group.summaries[run], name)) for name in _GROUP_FIGURES),
        )
        for group in groups
        for run, label in enumerate(comparison.labels)
    ]
    columns = (_heading(comparison, grouping), "RUN", *_GROUP_FIGURES.values())
    title, count = f"Every figure by {grouping_name(comparison, grouping)}", len(comparison.groups[grouping])
    if len(groups) < count:
        title += f", for the {len(groups):,} of {count:,} that change most"
    return TitledTable(title, columns, rows)


def periods_table(comparison: Comparison) -> TitledTable:
    noise = comparison.overall.noise
    rows = [
        (
            each.begins,
            f"{each.jobs:,}",
            signed_duration(each.total_change / each.jobs),
            _hours(each.total_change),
        )
        for each in noise.periods
    ]
    columns = (noise.unit.upper(), ">JOBS", ">CHANGE", ">IN ALL")
    return TitledTable(f"Mean wait by {noise.unit} of submission", columns, rows)


def _heading(comparison: Comparison, grouping: str) -> str:
    return "PROCS" if grouping == SIZE else grouping_name(comparison, grouping).upper()


def _hours(seconds: int) -> str:
    if abs(seconds) < 3600:
        return f"{'-' if seconds < 0 else '+'}{spoken_duration(seconds)}" if seconds else "0"
    return f"{seconds / 3600:+,.{0 if abs(seconds) >= 36_000 else 1}f} h"


def _lopsided(group: JobGroup) -> str:
    counts = {"lost": group.only_first, "gained": group.only_second}
    return ", ".join(f"{count:,} {how}" for how, count in counts.items() if count)
