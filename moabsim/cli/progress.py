"""Progress on standard error, for runs that turn out to be long."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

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
        if sys.stderr.isatty():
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
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(escape(label), total=total)
        yield lambda done: bar.update(task, completed=done)
