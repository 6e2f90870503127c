"""Progress on standard error, for runs that turn out to be long."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from moabsim.compare.comparison import Comparison
    from moabsim.compare.sides import Sides

QUIET_SECONDS = 2.0
_SECONDS_BETWEEN_LINES = 10.0


@contextmanager
def progress(label: str, total: int) -> Iterator[Callable[[int], None]]:
    """Gives a function to call with the count done. A terminal gets a bar, and a log an occasional line."""
    due = time.monotonic() + QUIET_SECONDS
    show: Callable[[int], None] | None = None

    def report(done: int) -> None:
        nonlocal due, show
        if (now := time.monotonic()) < due:
            return
        if sys.stderr.isatty() and os.environ.get("TERM") != "dumb":
            show = show or stack.enter_context(_bar(label, total))
            show(done)
            due = now + 0.1
        else:
            print(f"{label}: {done:,} of {total:,}", file=sys.stderr, flush=True)
            due = now + _SECONDS_BETWEEN_LINES

    with ExitStack() as stack:
        yield report


@contextmanager
def _bar(label: str, total: int) -> Iterator[Callable[[int], None]]:
    with click.progressbar(length=total, label=label, file=sys.stderr, width=0) as bar:
        yield lambda done: bar.update(done - bar.pos)


def compare_with_progress(sides: "Sides") -> "Comparison":
    from moabsim.cli.both_runs import run_both
    from moabsim.compare.comparison import comparison_of

    return comparison_of(sides, *run_both(sides, lambda source, report: source.simulation().run(report)))
