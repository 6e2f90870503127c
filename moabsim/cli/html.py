"""`--html FILE`: checked before a run begins. What draws the page is imported only if it is asked for."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from moabsim import extras
from moabsim.cli.files import refuse_unwritable, write_whole
from moabsim.cli.progress import progress
from moabsim.diagnostics import InputError, Span, printable
from moabsim.sim.results import Schedule
from moabsim.source.model import Source

if TYPE_CHECKING:
    from moabsim.compare.comparison import Comparison
    from moabsim.compare.guards import Check
    from moabsim.report.html.run import Run
    from moabsim.tune.results import Tuning

_DOCTYPE = b"<!DOCTYPE html>"


def _checked(_context: click.Context, _option: click.Parameter, name: str | None) -> Path | None:
    if name is None:
        return None
    extras.require("html", "--html")
    path = Path(name)
    refuse_unwritable(path)
    if path.exists() and not _is_html_or_empty(path):  # `compare a.cfg --html b.cfg` is an easy slip
        raise InputError("the report would replace this file, which is not HTML", Span(name))
    return path


def _is_html_or_empty(path: Path) -> bool:
    with path.open("rb") as stream:
        return path.suffix.lower() in (".html", ".htm") or stream.read(len(_DOCTYPE)) in (b"", _DOCTYPE)


html_option = click.option(
    "--html",
    metavar="FILE",
    callback=_checked,
    help="Also write a report with charts, as one self-contained file. Needs the html extra.",
)


def write_simulation_page(path: Path, source: Source, schedule: Schedule) -> None:
    from moabsim.report.html.simulation import simulation_page

    write_whole(path, simulation_page(_run(source.options.mode.value, source, schedule)))


def write_comparison_page(path: Path, comparison: "Comparison", checks: Sequence["Check"]) -> None:
    from moabsim.report.html.comparison import comparison_page

    write_whole(path, comparison_page(comparison, _both_runs(comparison), checks))


def write_tuning_page(path: Path, tuning: "Tuning") -> None:
    from moabsim.cli.both_runs import compare_with_progress
    from moabsim.compare.sides import Side
    from moabsim.report.html.tuning import tuning_page

    source, best = tuning.source, None
    if tuning.best:
        choice = tuning.best.choice
        tuned = source.with_settings(choice.lines).with_mode(choice.mode or source.options.mode)
        best = compare_with_progress((Side("old policy", source), Side("best setting", tuned)))
    write_whole(path, tuning_page(tuning, best, _both_runs(best) if best else ()))


def _both_runs(comparison: "Comparison") -> list["Run"]:
    runs = zip(comparison.sides, comparison.schedules, strict=True)
    return [_run(side.label, side.source, schedule) for side, schedule in runs]


def _run(label: str, source: Source, schedule: Schedule) -> "Run":
    from moabsim.causes import causes_of
    from moabsim.report.html.run import Run

    with progress(f"Following waits under {printable(label)}", len(schedule.outcomes)) as report:
        return Run(label, source, schedule, causes_of(source, schedule, report))
