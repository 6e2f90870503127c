"""`--html FILE`: checked before a run begins. What draws the page is imported only if it is asked for."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from moabsim import extras
from moabsim.cli.options import Callback
from moabsim.cli.progress import progress
from moabsim.sim.results import Schedule
from moabsim.source.model import Source
from moabsim.syntax.rewrite import check_output, rewrite

if TYPE_CHECKING:
    from moabsim.compare.comparison import Comparison
    from moabsim.compare.guards import GuardResult
    from moabsim.compare.sides import Sides
    from moabsim.report.html.page import Page
    from moabsim.report.html.run import ChartedRun
    from moabsim.tune.results import Tuning

_OUR_HEADER = re.compile(r"<body>\n<header>\n<p>moabsim \w+</p>\n")
_BLANK_PAGE = re.compile(r"(?i)(?:\s|<!DOCTYPE html>|</?(?:html|head|body)>)*+")


def _checked(_context: click.Context, _option: click.Parameter, name: str | None) -> Path | None:
    if name is None:
        return None
    extras.require("html", "--html")
    check_output(name, _may_be_replaced, "a report")  # `compare a.cfg --html b.cfg` is an easy slip
    return Path(name)


def _may_be_replaced(text: str) -> bool:
    return bool(_OUR_HEADER.search(text) or _BLANK_PAGE.fullmatch(text))


def _noted(context: click.Context, option: click.Parameter, value: object) -> None:
    """`write_page` takes these from the context, so that no command has to hand them on."""
    if value and not context.params.get("html"):
        raise click.UsageError(f"{option.opts[0]} goes with --html.")
    context.meta[f"html.{option.name}"] = value


def html_option(command: Callback) -> Callback:
    """`--html`, passed as `html`, and the options for its page."""
    for option in (
        click.option(
            "--hide-users",
            is_flag=True,
            expose_value=False,
            callback=_noted,
            help="In the report, call the users U1, U2 and so on.",
        ),
        click.option(
            "--title", metavar="TEXT", expose_value=False, callback=_noted, help="The report's heading."
        ),
        click.option(
            "--html",
            metavar="FILE",
            callback=_checked,
            is_eager=True,
            help="Also write a report with charts, as one self-contained file. Needs the html extra.",
        ),
    ):
        command = option(command)
    return command


def write_page(path: Path, page: "Page", *sources: Source) -> None:
    """`sources` are those whose users the page may name."""
    from moabsim.report.html.names import without_user_names
    from moabsim.report.html.page import render

    given = click.get_current_context().meta
    text = render(page, given.get("html.title"))
    rewrite(path, without_user_names(text, *sources) if given.get("html.hide_users") else text)


def write_simulation_page(path: Path, source: Source, schedule: Schedule) -> None:
    from moabsim.causes import run_with_causes
    from moabsim.report.html.run import ChartedRun
    from moabsim.report.html.simulation import simulation_page

    with progress("Finding the causes of waits", len(schedule.outcomes)) as report:
        _, causes = run_with_causes(source, report)
    write_page(path, simulation_page(ChartedRun(source.options.mode.value, source, schedule, causes)), source)


def compare_with_causes(sides: "Sides") -> tuple["Comparison", list["ChartedRun"]]:
    from moabsim.causes import run_with_causes
    from moabsim.cli.both_runs import run_both
    from moabsim.compare.comparison import comparison_of
    from moabsim.report.html.run import ChartedRun

    results = run_both(sides, run_with_causes)
    runs = [ChartedRun(side.label, side.source, *each) for side, each in zip(sides, results, strict=True)]
    return comparison_of(sides, runs[0].schedule, runs[1].schedule), runs


def write_comparison_page(
    path: Path, comparison: "Comparison", runs: Sequence["ChartedRun"], checks: Sequence["GuardResult"]
) -> None:
    from moabsim.report.html.comparison import comparison_page

    write_page(path, comparison_page(comparison, runs, checks), *(run.source for run in runs))


def write_tuning_page(path: Path, tuning: "Tuning") -> None:
    from moabsim.compare.sides import Side
    from moabsim.report.html.tuning import tuning_page

    source = tuning.source
    if tuning.best is None:
        write_page(path, tuning_page(tuning, None, ()), source)
        return
    tuned = tuning.best.choice.applied(source)
    best, runs = compare_with_causes((Side("old policy", source), Side("best setting", tuned)))
    write_page(path, tuning_page(tuning, best, runs), source, tuned)
