"""The two runs of a comparison, at once where there is a second core."""

import multiprocessing
import os
import signal
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from moabsim.cli.progress import progress
from moabsim.compare.sides import Sides
from moabsim.diagnostics import InputError
from moabsim.process import usable_cores
from moabsim.sim.simulation import Progress
from moabsim.source.model import Source

Result = TypeVar("Result")
Replay = Callable[[Source, Progress], Result]

FEWEST_JOBS_APART = 1_000
"""Fewer are replayed in less time than another process would save."""

_SECONDS_BETWEEN_LOOKS = 0.2


def run_both(sides: Sides, replay: Replay[Result]) -> tuple[Result, Result]:
    first, second = (side.source for side in sides)
    jobs = len(first.workload.jobs)
    with progress("Simulating jobs in both runs", jobs + len(second.workload.jobs)) as report:
        if jobs < FEWEST_JOBS_APART or usable_cores() < 2:
            return replay(first, report), replay(second, lambda done: report(jobs + done))
        context = multiprocessing.get_context("fork")  # the child has the source without a copy being sent
        theirs, (inbox, outbox) = context.RawValue("q"), context.Pipe(duplex=False)
        child = context.Process(
            target=_replay_apart, args=(replay, second, theirs, inbox, outbox), daemon=True
        )
        child.start()
        outbox.close()
        try:
            ours = replay(first, lambda done: report(done + theirs.value))
            while not inbox.poll(_SECONDS_BETWEEN_LOOKS):
                report(jobs + theirs.value)
            return ours, _received(inbox)
        finally:
            child.kill()
            child.join()
            inbox.close()


def _replay_apart(
    replay: Replay[object], source: Source, done: Any, inbox: Connection, outbox: Connection
) -> None:
    """Ctrl-C is for the parent, which then ends this process."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    inbox.close()
    parent = os.getppid()

    def note(count: int) -> None:
        done.value = count
        if os.getppid() != parent:
            os._exit(0)

    try:
        result = replay(source, note)
    except Exception as error:
        result = error
    with suppress(BrokenPipeError):
        outbox.send(result)


def _received(inbox: Connection) -> Any:
    try:
        result = inbox.recv()
    except (EOFError, OSError):
        raise InputError(
            "the process of the second run was lost, perhaps for want of memory",
            help="--since and --until choose a part of the log",
        ) from None
    if isinstance(result, Exception):
        raise result
    return result
