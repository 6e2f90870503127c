"""Keeps Python's cycle collector out of work that only builds things up."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    """Imports and replays make a great many objects and free hardly a cycle, so searching them is wasted."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()  # or the next collection, and the one at exit, would search them after all
        if enabled:
            gc.enable()


def abandon(*results: object) -> None:
    """Leave these to the end of the process, which frees a million jobs at once rather than one by one."""
    cycle: list[object] = [*results]
    cycle.append(cycle)
