"""Keeps the workers supplied with tasks, and outlasts the failure of any one."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, CancelledError, Future, wait

from moabsim.tune.results import Readings
from moabsim.tune.task import Task
from moabsim.tune.workers import Workers

_SECONDS_BETWEEN_LOOKS = 5  # at the capacity, which grows as workers join


def dispatch(
    tasks: Iterable[tuple[int, Task]], workers: Workers, tell: Callable[[str], None]
) -> Iterator[tuple[int, Readings | str]]:
    """Each task's number with its readings or its error, as they come. Tasks are drawn only as needed."""
    waiting = iter(tasks)
    out: dict[Future[Readings], tuple[int, Task]] = {}
    retried: set[int] = set()
    while True:
        capacity = workers.capacity()
        while len(out) < capacity and (numbered := next(waiting, None)):
            out[workers.submit(numbered[1])] = numbered
        if not out:
            return
        for future in wait(out, _SECONDS_BETWEEN_LOOKS, FIRST_COMPLETED).done:
            number, task = out.pop(future)
            try:
                result: Readings | str = future.result()
            except (BrokenExecutor, CancelledError):
                if number not in retried:
                    retried.add(number)
                    workers.capacity()  # raises if it is the whole cluster that has gone
                    tell("A worker was lost in mid-trial, so that trial is run again.")
                    out[workers.submit(task)] = (number, task)
                    continue
                result = "its worker was lost twice, perhaps for want of memory"
            except Exception as error:
                result = f"{type(error).__name__}: {error}"
            yield number, result
