"""Figures for a schedule, or for any subset of its jobs."""

import math
from collections.abc import Iterable, Sequence

import attrs

from moabsim.sim.results import Outcome, Schedule

SLOWDOWN_BOUND = 10  # seconds; the usual floor, which keeps the shortest jobs from swamping the mean
_DEFAULT_POLL = 60


@attrs.frozen
class Extent:
    """What utilisation and shares are measured against: the whole run on the whole cluster."""

    begin: int
    end: int
    procs: int
    delivered: int  # processor-seconds


@attrs.frozen
class Summary:
    """Waits are those of the jobs that the policy started, so not of any that were running already."""

    jobs: int
    started: int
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


@attrs.frozen
class Fidelity:
    tolerance: int  # two polls
    all: Agreement
    queued: Agreement  # the jobs whose recorded wait is longer than the tolerance


def extent_of(schedule: Schedule, begin: int | None = None) -> Extent:
    """`begin` is the workload's, if it has one; otherwise the run begins with the first submission."""
    outcomes = schedule.outcomes
    if begin is None:
        begin = outcomes[0].job.submit if outcomes else 0
    end = max(begin, max((outcome.end or outcome.start or 0 for outcome in outcomes), default=0))
    procs = sum(node.procs for node in schedule.nodes)
    return Extent(begin, end, procs, _delivered(outcomes, begin, end))


def summarise(outcomes: Sequence[Outcome], extent: Extent) -> Summary:
    waits = sorted(waits_of(outcomes))
    slowdowns = [
        max(1, (outcome.end - outcome.job.submit) / max(SLOWDOWN_BOUND, outcome.end - outcome.start))
        for outcome in outcomes
        if outcome.start is not None and outcome.end is not None and not outcome.job.running
    ]
    delivered = _delivered(outcomes, extent.begin, extent.end)
    return Summary(
        jobs=len(outcomes),
        started=sum(outcome.start is not None for outcome in outcomes),
        mean_wait=sum(waits) / len(waits) if waits else None,
        median_wait=median(waits),
        p95_wait=percentile(waits, 95),
        max_wait=waits[-1] if waits else None,
        mean_slowdown=math.fsum(slowdowns) / len(slowdowns) if slowdowns else None,
        delivered=delivered,
        share=delivered / (extent.delivered or 1),
        utilisation=delivered / (extent.procs * (extent.end - extent.begin) or 1),
    )


def summary_of(schedule: Schedule, begin: int | None = None) -> Summary:
    return summarise(schedule.outcomes, extent_of(schedule, begin))


def wait_of(outcome: Outcome) -> int | None:
    return None if outcome.start is None else outcome.start - outcome.job.submit


def waits_of(outcomes: Iterable[Outcome]) -> list[int]:
    return [
        outcome.start - outcome.job.submit
        for outcome in outcomes
        if outcome.start is not None and not outcome.job.running
    ]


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
    queued = [pair for pair in pairs if pair[0] > tolerance]
    return Fidelity(tolerance, _agreement(pairs, tolerance), _agreement(queued, tolerance))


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
    )


def _delivered(outcomes: Iterable[Outcome], begin: int, end: int) -> int:
    """The runtime caps each job's part, so that a suspension or the wait for a poll is not work."""
    return sum(
        outcome.job.procs * max(0, min((outcome.end or end) - max(outcome.start, begin), outcome.job.runtime))
        for outcome in outcomes
        if outcome.start is not None
    )
