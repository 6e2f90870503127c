"""`moabsim test`."""

import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from moabsim.cli.main import UNUSABLE_INPUT
from moabsim.cli.options import (
    dialect_option,
    lenient_option,
    poll_option,
    queues_option,
    settings_option,
    timezone_option,
)
from moabsim.diagnostics import InputError, Notice, Span
from moabsim.expectations.cases import EXPECTED
from moabsim.expectations.scenarios import verdicts_of
from moabsim.report.format.text import lines_to_text
from moabsim.report.verdicts import mismatch_lines, note_lines, notes_on
from moabsim.scenario.marker import MARKER, is_scenario
from moabsim.source.request import SourceRequest


@click.command("test")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@dialect_option
@settings_option
@queues_option
@timezone_option
@poll_option
@lenient_option
def command(paths: tuple[str, ...], **options: Any) -> None:
    """Check scenario files, and case folders against their expected.csv. Folders are searched for both.

    \b
    Examples:
      moabsim test tests/
      moabsim test tests/ --set 'USERCFG[DEFAULT] MAXIJOB=4'
      moabsim test cases/ --dialect maui
    """
    results: Counter[str] = Counter()
    told: set[Notice] = set()
    for path in (found for given in paths for found in _tests_at(Path(given))):
        try:
            if isinstance(path, InputError):
                raise path
            for verdict in verdicts_of(SourceRequest(str(path), **options)):
                results["failed" if verdict.mismatches else "passed"] += 1
                heading = f"{'FAIL' if verdict.mismatches else 'ok  '}  {path} ({verdict.label})"
                news = [notice for notice in notes_on(verdict) if notice not in told]
                told.update(news)
                details = mismatch_lines(verdict) if verdict.mismatches else note_lines(news)
                sys.stdout.write(lines_to_text([heading, *details]))
        except InputError as error:
            results["unusable"] += 1
            sys.stdout.flush()
            click.echo(error.describe(), err=True)
    if not results:
        help = f"a scenario begins with {MARKER} = 1, and a case folder holds {EXPECTED}"
        raise InputError("there is nothing to test here", Span(paths[0]), help)
    click.echo(
        ", ".join(f"{results[kind]:,} {kind}" for kind in ("passed", "failed", "unusable") if results[kind])
    )
    sys.exit(UNUSABLE_INPUT if results["unusable"] else int(results["failed"] > 0))


def _tests_at(path: Path, *, named: bool = True) -> Iterator[Path | InputError]:
    """What cannot be opened may hold a test, so it is reported, and the search goes on."""
    try:
        if named or path.is_dir():
            yield from _tests_in(path)
        elif is_scenario(path):
            yield path
        elif path.suffix == ".toml" and path.name not in ("pyproject.toml", ".moabsim.toml"):
            sys.stderr.write(lines_to_text([f"skipped {path}: it has no {MARKER} key"]))
    except OSError as error:
        yield InputError(f"cannot read this: {error.strerror}", Span(str(path)))


def _tests_in(path: Path) -> Iterator[Path | InputError]:
    if not path.is_dir() or (path / EXPECTED).exists():
        yield path
        return
    if (path / "jobs.csv").exists():
        sys.stderr.write(lines_to_text([f"skipped {path}: it has no {EXPECTED}"]))
    for inside in sorted(path.iterdir()):
        if not (inside.is_dir() and (inside.is_symlink() or inside.name.startswith("."))):
            yield from _tests_at(inside, named=False)
