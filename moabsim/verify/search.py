"""Looks for a small workload that breaks a promise. Finding none proves nothing."""

import time
from collections.abc import Callable
from itertools import islice

import attrs

from moabsim.diagnostics import InputError
from moabsim.sim.results import Schedule
from moabsim.source.model import Source
from moabsim.times import DAY
from moabsim.verify.checking import Promise, Verification, refuse_misspelt, verify
from moabsim.verify.generating import sketches
from moabsim.verify.results import PromiseCheck
from moabsim.verify.shrinking import shrunk
from moabsim.verify.sketch import Sketch

_RIVALS = 5  # shrinking can end in a local minimum, so the best of a few counterexamples is kept
_TRIES_FOR_RIVALS = 200
_WEEK_AND_A_DAY = 8 * DAY  # by then every standing reservation has come round


@attrs.frozen
class Effort:
    """`tries` ends a search at the same point on any machine. `seconds` only cuts a slow one short."""

    seed: int = 0
    tries: int = 2000
    seconds: int = 30


@attrs.frozen
class Search:
    source: Source
    promise: Promise
    effort: Effort
    tried: int  # workloads in which there was a job to check
    checked: int  # jobs, in all of those
    out_of_time: bool
    counterexample: Verification | None


def search(
    source: Source, promise: Promise, effort: Effort, progress: Callable[[int], None] = lambda _: None
) -> Search:
    refuse_misspelt(source, promise)
    judge = _Judge(source, promise, time.monotonic() + effort.seconds)
    tried, checked, last = 0, 0, effort.tries
    found: list[Sketch] = []
    for number, drawn in enumerate(islice(sketches(source, promise, effort.seed), effort.tries), 1):
        sketch, check = judge.without_misfits(drawn)
        if check and check.checked > len(check.unstartable_otherwise):
            tried, checked = tried + 1, checked + check.checked
            if check.violations:
                found.append(shrunk(sketch, judge.fails))
                last = min(last, number + _TRIES_FOR_RIVALS)
        progress(number)
        if len(found) == _RIVALS or number == last or judge.time_is_up():
            break
    if not tried:
        raise InputError(
            "there is nothing to search: no job that was made up could both start and be checked",
            help="if the policy names hosts, give the real cluster with --nodes",
        )
    smallest = min(found, key=_size, default=None)
    counterexample = verify(smallest.on(source), promise) if smallest else None
    return Search(source, promise, effort, tried, checked, judge.out_of_time, counterexample)


def _size(sketch: Sketch) -> tuple[int, ...]:
    return len(sketch.jobs), sketch.nodes or 0, sum(job.procs * job.walltime for job in sketch.jobs)


@attrs.define
class _Judge:
    """A workload fits the policy if all its jobs run. That an oversized job never starts is no discovery."""

    source: Source
    promise: Promise
    deadline: float
    out_of_time: bool = False

    def time_is_up(self) -> bool:
        self.out_of_time = time.monotonic() >= self.deadline
        return self.out_of_time

    def fails(self, sketch: Sketch) -> bool:
        if self.time_is_up():
            return False
        source, schedule, fitting = self._run(sketch)
        return len(fitting.jobs) == len(sketch.jobs) and bool(self.promise.check(source, schedule).violations)

    def without_misfits(self, sketch: Sketch) -> tuple[Sketch, PromiseCheck | None]:
        while sketch.jobs:
            source, schedule, fitting = self._run(sketch)
            if len(fitting.jobs) == len(sketch.jobs):
                return sketch, self.promise.check(source, schedule)
            sketch = fitting
        return sketch, None

    def _run(self, sketch: Sketch) -> tuple[Source, Schedule, Sketch]:
        """Also gives the sketch with only the jobs that ran."""
        source = sketch.on(self.source)
        simulation = source.simulation()
        simulation.run_until(sketch.begin + sum(job.runtime for job in sketch.jobs) + _WEEK_AND_A_DAY)
        schedule = simulation.schedule()
        ran = [
            job for job, each in zip(sketch.in_order, schedule.outcomes, strict=True) if each.end is not None
        ]
        return source, schedule, attrs.evolve(sketch, jobs=tuple(ran))
