"""Where trials run: in this process, in a pool of processes, or on a Dask cluster."""

import logging
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

from moabsim.diagnostics import InputError
from moabsim.extras import require
from moabsim.process import usable_cores
from moabsim.tune.results import Readings
from moabsim.tune.task import Task, perform

MAX_WORKERS = 256
_MOST_UNASKED = 8
CONNECT_SECONDS = 10
_SPARE_TASKS = 8  # queued on Dask beyond its threads, so that an adaptive cluster sees a reason to grow


class Workers(NamedTuple):
    submit: Callable[[Task], Future[Readings]]
    capacity: Callable[[], int]  # how many tasks may be out at once


def local_workers(count: int | None = None) -> AbstractContextManager[Workers]:
    """A single worker is this process itself."""
    count = count or _polite_count()
    return nullcontext(Workers(_perform_here, lambda: 1)) if count == 1 else _pool(count)


def _polite_count() -> int:
    """A login node is shared. A batch job that is bound to some processors has those to itself."""
    present, usable = os.cpu_count() or 1, usable_cores()
    if usable < present and ("PBS_JOBID" in os.environ or "SLURM_JOB_ID" in os.environ):
        return min(usable, MAX_WORKERS)
    return max(1, min(usable // 2, _MOST_UNASKED))


def _perform_here(task: Task) -> Future[Readings]:
    future: Future[Readings] = Future()
    try:
        future.set_result(perform(task))
    except Exception as error:
        future.set_exception(error)
    return future


@contextmanager
def _pool(count: int) -> Iterator[Workers]:
    """Each process has an executor of its own, since a death breaks an executor and all its other tasks."""
    context = multiprocessing.get_context("spawn")
    their_end, lifeline = context.Pipe(duplex=False)
    latest: dict[ProcessPoolExecutor, Future[Readings]] = {}

    def submit(task: Task) -> Future[Readings]:
        idle = next((executor for executor, future in latest.items() if future.done()), None)
        executor = idle or ProcessPoolExecutor(1, context, _end_with, (their_end,))
        try:
            with _interrupts_blocked():
                latest[executor] = executor.submit(perform, task)
        except BrokenExecutor:
            del latest[executor]
            return submit(task)
        return latest[executor]

    try:
        yield Workers(submit, lambda: count)
    finally:
        lifeline.close()
        for executor in latest:
            executor.shutdown()
        their_end.close()


@contextmanager
def _interrupts_blocked() -> Iterator[None]:
    """A process started meanwhile inherits the block, so Ctrl-C reaches only us."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _end_with(lifeline: Connection) -> None:
    """Have this worker end, even in mid-trial, once the sweep closes the pipe or is killed."""

    def watch() -> None:
        lifeline.poll(None)
        os._exit(0)

    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def dask_workers(address: str, tell: Callable[[str], None]) -> Iterator[Workers]:
    """The scheduler is left running afterwards."""
    require("dask", "--scheduler")
    import dask
    from distributed import Client
    from distributed.comm.addressing import get_address_host_port

    with ExitStack() as stack:
        stack.enter_context(dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}))
        log = logging.getLogger("distributed.client")
        stack.callback(log.setLevel, log.level)
        log.setLevel(logging.CRITICAL)  # it tells of a lost connection in tracebacks, and we in a sentence
        try:
            get_address_host_port(address)  # a client given a malformed address hangs as it closes
            client: Any = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
        except (OSError, ValueError) as error:
            help = "give the address that the scheduler printed, as tcp://HOST:PORT"
            raise InputError(f"cannot reach a Dask scheduler at {address}: {error}", help=help) from None
        stack.enter_context(client)

        def capacity() -> int:
            if client.status != "running":
                raise InputError(f"the connection to the Dask scheduler at {address} was lost")
            return sum(client.nthreads().values()) + _SPARE_TASKS

        if not client.nthreads():
            tell("The Dask scheduler has no workers yet; the trials wait for them.")
        executor = client.get_executor(pure=False)
        yield Workers(lambda task: executor.submit(perform, task), capacity)
