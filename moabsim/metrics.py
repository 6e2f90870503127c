"""Figures for a schedule, or for any subset of its jobs."""

import math
from collections.abc import Iterable, Sequence

import attrs

from moabsim.sim.reasons import Withdrawn
from moabsim.sim.results import Outcome, Schedule

SLOWDOWN_BOUND = 10  # seconds; the usual floor, which keeps the shortest jobs from swamping the mean
_DEFAULT_POLL = 60
_NEAR = 0.25  # of the longer of two mean waits
_MOST_UNSTARTED = 0.01


@attrs.frozen
class Extent:
    """What utilisation and shares are measured against: the whole run on the whole cluster."""

    begin: int
    end: int
    procs: int
    delivered: int  # processor-seconds
    covered: tuple[int, int]  # the part of it that the log covers, over which utilisation is taken


@attrs.frozen
class Summary:
    """Waits are those of the jobs that the policy started, so not of any that were running already."""

    jobs: int
    started: int
    withdrawn: int  # deleted by their owners while they waited
    mean_wait: float | None
    median_wait: float | None
    p95_wait: int | None
    max_wait: int | None
    mean_slowdown: float | None
    delivered: int  # processor-seconds
    share: float  # of all that was delivered, from 0 to 1
    utilisation: float  # of the whole cluster, from 0 to 1


@attrs.frozen
class Agreement:
    """Simulated waits beside recorded ones, for one set of jobs."""

    jobs: int
    within_tolerance: int
    recorded_median: float | None
    recorded_p95: int | None
    simulated_median: float | None
    simulated_p95: int | None
    recorded_mean: float | None
    simulated_mean: float | None
    unstarted: int  # the simulation never starts them


@attrs.frozen
class Fidelity:
    tolerance: int  # two polls
    all: Agreement
    queued: Agreement  # the jobs whose recorded wait is longer than `queueing`
    queueing: int  # twice the tolerance: a shorter wait would be matched by a replay that has no queue

    @property
    def poor(self) -> bool:
        """The mean wait is far from the record, or the jobs that really queued do not, or never start."""
        every, queued = self.all, self.queued
        if every.simulated_mean is None or every.recorded_mean is None:
            return True
        gap = abs(every.simulated_mean - every.recorded_mean)
        far = gap > max(self.tolerance, _NEAR * max(every.simulated_mean, every.recorded_mean))
        lost = every.unstarted > _MOST_UNSTARTED * every.jobs
        return far or lost or (queued.jobs > 0 and (queued.simulated_mean or 0) <= self.tolerance)


def extent_of(schedule: Schedule, begin: int | None = None, covers: tuple[int, int] | None = None) -> Extent:
    """`begin` and `covers` are the workload's. With no `begin`, the run begins with the first submission."""
    outcomes = schedule.outcomes
    if begin is None:
        begin = outcomes[0].job.submit if outcomes else 0
    end = max(begin, max((outcome.end or outcome.start or 0 for outcome in outcomes), default=0))
    procs = sum(node.procs for node in schedule.nodes)
    since, until = (max(begin, covers[0]), min(end, covers[1])) if covers else (begin, end)
    covered = (since, until) if since < until else (begin, end)
    return Extent(begin, end, procs, work_between(outcomes, begin, end), covered)


def summarise(outcomes: Sequence[Outcome], extent: Extent) -> Summary:
    waits = sorted(waits_of(outcomes))
    slowdowns = [
        max(1, (outcome.end - outcome.job.submit) / max(SLOWDOWN_BOUND, outcome.end - outcome.start))
        for outcome in outcomes
        if outcome.start is not None and outcome.end is not None and not outcome.job.running
    ]
    delivered = work_between(outcomes, extent.begin, extent.end)
    since, until = extent.covered
    used = delivered if extent.covered == (extent.begin, extent.end) else work_between(outcomes, since, until)
    return Summary(
        jobs=len(outcomes),
        started=sum(outcome.start is not None for outcome in outcomes),
        withdrawn=sum(map(is_withdrawn, outcomes)),
        mean_wait=mean(waits),
        median_wait=median(waits),
        p95_wait=percentile(waits, 95),
        max_wait=waits[-1] if waits else None,
        mean_slowdown=math.fsum(slowdowns) / len(slowdowns) if slowdowns else None,
        delivered=delivered,
        share=delivered / (extent.delivered or 1),
        utilisation=used / (extent.procs * (until - since) or 1),
    )


def summary_of(
    schedule: Schedule, begin: int | None = None, covers: tuple[int, int] | None = None
) -> Summary:
    return summarise(schedule.outcomes, extent_of(schedule, begin, covers))


def is_withdrawn(outcome: Outcome) -> bool:
    """It never starts, but no policy has shut it out."""
    return isinstance(outcome.reason, Withdrawn) and outcome.start is None


def wait_of(outcome: Outcome) -> int | None:
    return None if outcome.start is None else outcome.start - outcome.job.submit


def waits_of(outcomes: Iterable[Outcome]) -> list[int]:
    return [
        outcome.start - outcome.job.submit
        for outcome in outcomes
        if outcome.start is not None and not outcome.job.running
    ]


def mean(values: Sequence[int]) -> float | None:
    return sum(values) / len(values) if values else None


def median(ordered: Sequence[int]) -> float | None:
    return (ordered[(len(ordered) - 1) // 2] + ordered[len(ordered) // 2]) / 2 if ordered else None


def percentile(ordered: Sequence[int], rank: int) -> int | None:
    """The least value that `rank` per cent of the values do not exceed."""
    return ordered[max(0, -(-len(ordered) * rank // 100) - 1)] if ordered else None


def fidelity_of(schedule: Schedule) -> Fidelity | None:
    """None where no job has a recorded start. With no poll interval, a poll counts as a minute."""
    pairs = [
        (job.recorded_start - job.submit, None if outcome.start is None else outcome.start - job.submit)
        for outcome in schedule.outcomes
        if (job := outcome.job).recorded_start is not None and not job.running
    ]
    if not pairs:
        return None
    tolerance = 2 * (schedule.poll_interval or _DEFAULT_POLL)
    queued = [pair for pair in pairs if pair[0] > 2 * tolerance]
    return Fidelity(tolerance, _agreement(pairs, tolerance), _agreement(queued, tolerance), 2 * tolerance)


def _agreement(pairs: Sequence[tuple[int, int | None]], tolerance: int) -> Agreement:
    recorded = sorted(real for real, _ in pairs)
    simulated = sorted(ours for _, ours in pairs if ours is not None)
    close = sum(ours is not None and abs(ours - real) <= tolerance for real, ours in pairs)
    return Agreement(
        len(pairs),
        close,
        median(recorded),
        percentile(recorded, 95),
        median(simulated),
        percentile(simulated, 95),
        mean(recorded),
        mean(simulated),
        len(recorded) - len(simulated),
    )


def work_between(outcomes: Iterable[Outcome], begin: int, end: int) -> int:
    """In processor-seconds. The runtime caps each job's part, so a suspension is not work."""
    work = 0
    for outcome in outcomes:
        if (start := outcome.start) is not None:
            job, until = outcome.job, outcome.end or end
            if start + job.runtime < until:
                until = start + job.runtime
            if (seconds := (until if until < end else end) - (start if start > begin else begin)) > 0:
                work += job.procs * seconds
    return work
