"""The page of `simulate --html`."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from pathlib import PurePath

from moabsim.figures import Figure
from moabsim.metrics import fidelity_of, summary_of, waits_of
from moabsim.phrases import counted, listed
from moabsim.policy.model import Kind
from moabsim.report import simulate as simulation
from moabsim.report.baseline import baseline_sentences, stuck_sentences
from moabsim.report.caveats import opening_lines
from moabsim.report.format.figures import figure_cell
from moabsim.report.format.text import TitledTable, agreeing, capitalised, spoken_duration
from moabsim.report.html import canvas
from moabsim.report.html.bars import Bar, Bars
from moabsim.report.html.comparison import for_a_page
from moabsim.report.html.nodes_chart import Colouring, nodes_chart
from moabsim.report.html.page import Chart, Key, Page
from moabsim.report.html.run import ChartedRun, Timespan
from moabsim.report.html.run_charts import causes_chart, load_chart, seconds_by_cause, waits_chart
from moabsim.report.reasons import Wording
from moabsim.sim.results import Outcome

_COLOURS = (canvas.SKY, canvas.ORANGE, canvas.GREEN, canvas.PURPLE, canvas.YELLOW)
_USERS_SHOWN = 12


def simulation_page(run: ChartedRun) -> Page:
    source, schedule, runs = run.source, run.schedule, [run]
    summary, span = summary_of(schedule, source.workload.begin, source.workload.covers), Timespan.of(runs)
    finding = simulation.headline(schedule, summary)
    if summary.mean_wait is not None:
        finding += f", after a mean wait of {spoken_duration(summary.mean_wait)}"
    cause = ""
    if totals := seconds_by_cause(runs):
        cause = "within the simulation, " if run.causes.earlier else ""
        cause += _largest_causes({name: each[0] for name, each in totals.items()}, run.causes.margin)
    setup = f"Policy {PurePath(source.origin.file).name}. {simulation.setup_line(source)}"
    figures = [
        (title, figure_cell(Figure(n), getattr(summary, n))) for n, title in simulation.FIGURE_TITLES.items()
    ]
    blocks = (
        nodes_chart(runs, span, _by_credential(run)),
        load_chart(runs, span),
        waits_chart(runs),
        causes_chart(runs),
        _users_chart(run),
        for_a_page(TitledTable("All jobs", ("", ">"), figures)),
        simulation.jobs_table(source, schedule),
    )
    return Page(
        "simulate",
        f"{finding}.",
        cause and f"{capitalised(cause)}.",
        [*baseline_sentences(fidelity_of(schedule)), *stuck_sentences(source), setup],
        blocks,
        opening_lines(source, schedule),
        simulation.closing_lines(source, schedule),
    )


def _largest_causes(totals: Mapping[str, float], margin: float) -> str:
    """A sample cannot rank causes that lie within its margin of each other."""
    ranked = sorted(totals, key=lambda cause: -totals[cause])
    leading = [f"“{cause}”" for cause in ranked if totals[cause] >= totals[ranked[0]] - margin]
    causes = agreeing(len(leading), "cause of waiting is", "causes of waiting are")
    return f"the largest {causes} {listed(leading, 3)}"


def _by_credential(run: ChartedRun) -> Colouring:
    """By the first kind of credential that tells the jobs apart."""
    for kind in (Kind.QOS, Kind.CLASS, Kind.ACCOUNT, Kind.USER):
        index = list(Kind).index(kind)
        names = Counter(outcome.credentials[index] for outcome in run.schedule.outcomes)
        if len(names) > 1:
            break
    else:
        return Colouring((), lambda _: Key("", canvas.SKY))
    word, other = Wording(run.source).name_of(kind), Key("others", canvas.SILVER)
    keys = {
        name: Key(f"{word} {name or '(none)'}", colour)
        for (name, _), colour in zip(names.most_common(), _COLOURS, strict=False)
    }
    legend = [*keys.values(), *([other] if len(names) > len(keys) else [])]
    return Colouring(legend, lambda outcome: keys.get(outcome.credentials[index], other))


def _users_chart(run: ChartedRun) -> Chart | None:
    by_user: dict[str, list[Outcome]] = defaultdict(list)
    for outcome in run.schedule.outcomes:
        by_user[outcome.credentials.user or "(none)"].append(outcome)
    waits = {user: some for user, outcomes in by_user.items() if (some := waits_of(outcomes))}
    if len(waits) < 2:
        return None
    most = sorted(waits, key=lambda user: -sum(waits[user]))[:_USERS_SHOWN]
    means = sorted(((sum(waits[user]) / len(waits[user]), user) for user in most), reverse=True)
    rows = [
        (user, [Bar(mean, f"{spoken_duration(mean)} ({counted(len(waits[user]), 'job')})", canvas.BLUE)])
        for mean, user in means
    ]
    caption = (
        f"The {len(most)} of {len(waits):,} users who wait most in all." if len(most) < len(waits) else ""
    )
    return Chart("Mean wait by user", Bars(rows), caption=caption)
