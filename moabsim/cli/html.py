"""`--html FILE`: checked before a run begins, and written all at once or not at all."""

import os
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

import click

from moabsim import extras
from moabsim.cli.progress import progress
from moabsim.diagnostics import InputError, Span
from moabsim.scenario.source import Source
from moabsim.sim.results import Schedule

if TYPE_CHECKING:
    from moabsim.report.html.run import Run

_DOCTYPE = b"<!DOCTYPE html>"


def _checked(_context: click.Context, _option: click.Parameter, name: str | None) -> Path | None:
    if name is None:
        return None
    extras.require("html", "--html")
    path = Path(name)
    try:
        if path.exists() and (objection := _objection(path)):
            raise InputError(f"cannot write the report here: {objection}", Span(name))
        tempfile.TemporaryFile(dir=path.resolve().parent).close()
    except OSError as error:
        raise _unwritable(path, error) from error
    return path


def _objection(existing: Path) -> str | None:
    if not existing.is_file():
        return "this is a folder or a device, not a file"
    if not os.access(existing, os.W_OK):
        return "the file is read-only"
    # `compare a.cfg --html b.cfg` is an easy slip.
    with existing.open("rb") as stream:
        replaceable = existing.suffix.lower() in (".html", ".htm") or stream.read(len(_DOCTYPE)) in (
            b"",
            _DOCTYPE,
        )
    return None if replaceable else "it would replace a file that is not HTML"


def _unwritable(path: Path, error: OSError) -> InputError:
    return InputError(f"cannot write the report here: {error.strerror}", Span(str(path)))


html_option = click.option(
    "--html",
    metavar="FILE",
    callback=_checked,
    help="Also write a report with charts, as one self-contained file. Needs the html extra.",
)


def run_to_plot(label: str, source: Source, schedule: Schedule) -> "Run":
    from moabsim.causes import causes_of
    from moabsim.report.html.run import Run

    with progress("Finding the causes of waits", len(schedule.outcomes)) as report:
        return Run(label, source, schedule, causes_of(source, schedule, report))


def write_page(path: Path, page: str) -> None:
    target = path.resolve()
    try:
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".moabsim-") as folder:
            draft = Path(folder, target.name)
            draft.write_text(page, encoding="utf-8")
            draft.replace(target)
    except OSError as error:
        raise _unwritable(path, error) from error
