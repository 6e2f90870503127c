"""Makes a counterexample smaller and plainer, one step at a time, for as long as it stays one."""

from collections.abc import Callable, Iterator

import attrs

from moabsim.verify.sketch import Sketch, SketchedJob

_PLAIN_DURATIONS = (600, 1800, 3600)
_PLAIN_SUBMISSIONS = (0, 60, 120)


def shrunk(sketch: Sketch, still_fails: Callable[[Sketch], bool]) -> Sketch:
    """Every step takes something away, so this ends."""
    while simpler := next(filter(still_fails, _steps(sketch)), None):
        sketch = simpler
    return sketch


def _steps(sketch: Sketch) -> Iterator[Sketch]:
    """The boldest first."""
    jobs = sketch.jobs
    size = len(jobs) // 2
    while size:
        rests = dict.fromkeys(jobs[:at] + jobs[at + size :] for at in range(0, len(jobs), size))
        yield from (attrs.evolve(sketch, jobs=rest) for rest in rests)
        size //= 2
    for nodes in _fewer(sketch.nodes) if sketch.nodes else ():
        narrowed = tuple(attrs.evolve(job, procs=min(job.procs, nodes)) for job in jobs)
        yield attrs.evolve(sketch, nodes=nodes, jobs=narrowed)
    for job in dict.fromkeys(jobs):  # copies of a job change together
        for plainer in _plainer(job):
            yield attrs.evolve(sketch, jobs=tuple(plainer if each == job else each for each in jobs))


def _fewer(count: int) -> Iterator[int]:
    """1, and then ever closer to the count."""
    step = count - 1
    while step:
        yield count - step
        step //= 2


def _plainer(job: SketchedJob) -> Iterator[SketchedJob]:
    if job.credentials.account:
        yield attrs.evolve(job, credentials=job.credentials._replace(account=""))
    yield from (attrs.evolve(job, procs=procs) for procs in _fewer(job.procs))
    yield from (attrs.evolve(job, after=after) for after in _PLAIN_SUBMISSIONS if after < job.after)
    for length in sorted({*_PLAIN_DURATIONS, job.runtime}):
        if length < job.walltime:
            yield attrs.evolve(job, walltime=length, runtime=length)
