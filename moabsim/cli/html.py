"""`--html FILE`: checked before a run begins. What draws the page is imported only if it is asked for."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from moabsim import extras
from moabsim.cli.progress import compare_with_progress, progress
from moabsim.diagnostics import printable
from moabsim.sim.results import Schedule
from moabsim.source.model import Source
from moabsim.syntax.rewrite import check_output, rewrite

if TYPE_CHECKING:
    from moabsim.compare.comparison import Comparison
    from moabsim.compare.guards import GuardResult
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


html_option = click.option(
    "--html",
    metavar="FILE",
    callback=_checked,
    help="Also write a report with charts, as one self-contained file. Needs the html extra.",
)


def write_simulation_page(path: Path, source: Source, schedule: Schedule) -> None:
    from moabsim.report.html.simulation import simulation_page

    rewrite(path, simulation_page(_run(source.options.mode.value, source, schedule)))


def write_comparison_page(path: Path, comparison: "Comparison", checks: Sequence["GuardResult"]) -> None:
    from moabsim.report.html.comparison import comparison_page

    rewrite(path, comparison_page(comparison, _both_runs(comparison), checks))


def write_tuning_page(path: Path, tuning: "Tuning") -> None:
    from moabsim.compare.sides import Side
    from moabsim.report.html.tuning import tuning_page

    source, best = tuning.source, None
    if tuning.best:
        choice = tuning.best.choice
        tuned = source.with_settings(choice.lines).with_mode(choice.mode or source.options.mode)
        best = compare_with_progress((Side("old policy", source), Side("best setting", tuned)))
    rewrite(path, tuning_page(tuning, best, _both_runs(best) if best else ()))


def _both_runs(comparison: "Comparison") -> list["ChartedRun"]:
    runs = zip(comparison.sides, comparison.schedules, strict=True)
    return [_run(side.label, side.source, schedule) for side, schedule in runs]


def _run(label: str, source: Source, schedule: Schedule) -> "ChartedRun":
    from moabsim.causes import causes_of
    from moabsim.report.html.run import ChartedRun

    with progress(f"Following waits under {printable(label)}", len(schedule.outcomes)) as report:
        return ChartedRun(label, source, schedule, causes_of(source, schedule, report))
