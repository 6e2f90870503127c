"""This process: the cores that it may use, and Python's cycle collector."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def collector_paused(*, for_good: bool = True) -> Iterator[None]:
    """Imports and replays make a great many objects and free hardly a cycle, so searching them is wasted.

    `for_good`: nor are they searched afterwards, so only a process that is soon to end should ask for it.
    """
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if for_good:
            gc.freeze()
        if enabled:
            gc.enable()


def abandon(*results: object) -> None:
    """Leave these to the end of the process, which frees a million jobs at once rather than one by one."""
    cycle: list[object] = [*results]
    cycle.append(cycle)
