"""The same workload with more work or less, over the same days."""

import random
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence

import attrs

from moabsim.diagnostics import InputError, Notice
from moabsim.phrases import counted
from moabsim.times import HOUR
from moabsim.workload import limits
from moabsim.workload.model import FOREVER, NO_CONDITIONS, Job, Workload

_GOLDEN = 0.6180339887498949  # its multiples spread evenly, however many are taken
_NEAR = 12 * HOUR
_MOST = 100


def with_load(workload: Workload, factor: float) -> Workload:
    """Leave out or copy jobs of every size until their processor time is `factor` times what it was.

    A higher load holds all the jobs of a lower one, so that results change smoothly with it.
    """
    if not 0 < factor <= _MOST:
        raise InputError(
            f"a load of {factor:g} is outside the limits",
            help=f"give a factor above 0 and up to {_MOST}: 1.2 is a fifth more work",
        )
    if factor == 1:
        return workload
    scaled = [job for job in workload.jobs if _is_work(job)]
    if not scaled:
        raise InputError("there is no work to scale: every job is already running, is held or never ends")
    if len(scaled) * factor > limits.MAX_JOBS:
        raise InputError(f"a load of {factor:g} gives more than the limit of {limits.MAX_JOBS:,} jobs")
    rounds, fraction = divmod(factor, 1)
    runtimes = dict(_sample(scaled, fraction))
    if rounds:
        copies = list(_copies(scaled, int(rounds), runtimes))
        jobs = [*(job if job.running else _unrecorded(job, job.runtime) for job in workload.jobs), *copies]
        change = f"it has {counted(len(copies), 'copy', 'copies')} of its jobs, each with a ~ in its id"
    else:
        kept = (job for job in workload.jobs if job.id in runtimes or not _is_work(job))
        jobs = [job if job.running else _unrecorded(job, runtimes.get(job.id, job.runtime)) for job in kept]
        change = f"it lacks {counted(len(scaled) - len(runtimes), 'job')}"
    notice = Notice(
        "load-scaled",
        f"The workload has {factor:g} times its processor time, over the same days: {change}. "
        "One job may be cut short, to make the total exact.",
    )
    return attrs.evolve(workload, jobs=jobs, notices=(*workload.notices, notice))


def _is_work(job: Job) -> bool:
    return not (job.running or job.held) and job.runtime < FOREVER and job.conditions.deleted is None


def _sample(jobs: Sequence[Job], fraction: float) -> Iterator[tuple[str, int]]:
    """The ids and runtimes of jobs that make up this fraction of the work."""
    wanted = fraction * sum(job.procs * job.runtime for job in jobs)
    by_size = sorted(jobs, key=lambda job: job.procs * job.runtime)
    for place in sorted(range(len(jobs)), key=lambda place: place * _GOLDEN % 1):
        job = by_size[place]
        if wanted < job.procs / 2:
            return
        yield job.id, min(job.runtime, max(round(wanted / job.procs), 1))
        wanted -= job.procs * job.runtime


def _copies(jobs: Sequence[Job], rounds: int, last_round: dict[str, int]) -> Iterator[Job]:
    """A copy arrives with some job of about its time, since it would always queue behind its own original."""
    arrivals = sorted(job.submit for job in jobs)
    for number in range(1, rounds + 1):
        chance = random.Random(number)
        for job in jobs:
            near = bisect_left(arrivals, job.submit - _NEAR), bisect_right(arrivals, job.submit + _NEAR)
            submit = arrivals[chance.randrange(*near)]
            if number < rounds or job.id in last_round:
                copy = _unrecorded(job, job.runtime if number < rounds else last_round[job.id])
                copy.id = f"{job.id}~{number}"
                if job.conditions == NO_CONDITIONS:
                    copy.submit = submit
                else:
                    array, together = (
                        name and f"{name}~{number}"
                        for name in (job.conditions.array, job.conditions.together)
                    )
                    copy.conditions = job.conditions._replace(array=array, together=together)
                yield copy


def _unrecorded(job: Job, runtime: int) -> Job:
    """What the real scheduler did under another load is no measure of this one."""
    return attrs.evolve(
        job, runtime=runtime, recorded_start=None, recorded_plan=None, recorded_reason="", hosts=()
    )
