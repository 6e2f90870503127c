"""The first poll at which two runs start different jobs, with the engine's own account of each."""

from collections.abc import Sequence

import attrs

from moabsim.compare.pairs import Pair
from moabsim.compare.sides import Side, Sides
from moabsim.policy.model import PreemptPolicy
from moabsim.sim.results import Outcome, Schedule, Status


@attrs.frozen
class Decision:
    """What one run did at that moment."""

    started: tuple[Status, ...]  # the jobs that only this run started then
    passed_over: tuple[Status, ...]  # those that only the other run started, as they stand in this one
    polled: bool  # False if this run, with its own poll interval, held no poll then


@attrs.frozen
class Parting:
    time: int
    decisions: tuple[Decision, Decision]
    placed_apart: Outcome | None  # the first job before then that the runs gave different nodes
    ended_apart: Outcome | None  # the first job that by then had ended in only one of them


def parting_of(sides: Sides, schedules: Sequence[Schedule], pairs: Sequence[Pair]) -> Parting | None:
    first, second = map(_starts, schedules)
    if first == second:
        return None
    time = min(first ^ second)[0]
    ours, theirs = ({id for start, id in only if start == time} for only in (first - second, second - first))
    decisions = _decision(sides[0], time, ours, theirs), _decision(sides[1], time, theirs, ours)

    before = [pair for pair in pairs if not pair.moved and (pair.first.start or time) < time]
    before.sort(key=lambda pair: pair.first.start or 0)
    placed = (one for one, other in before if _placement(one) != _placement(other))
    ended = (
        one
        for one, other in before
        if one.end != other.end and any(end is not None and end <= time for end in (one.end, other.end))
    )
    return Parting(time, decisions, next(placed, None), next(ended, None))


def _starts(schedule: Schedule) -> set[tuple[int, str]]:
    """Those of runs that a preemption threw away count too."""
    kept = {(outcome.start, outcome.job.id) for outcome in schedule.outcomes if outcome.start is not None}
    requeued = (event for event in schedule.preemptions if event.policy is PreemptPolicy.REQUEUE)
    return kept | {(event.started, event.victim) for event in requeued}


def _decision(side: Side, time: int, started: set[str], passed_over: set[str]) -> Decision:
    simulation = side.source.simulation(watch=())
    simulation.run_until(time)
    statuses = simulation.statuses()
    statuses.sort(key=lambda status: -status.priority.total if status.priority else 0)
    return Decision(
        tuple(status for status in statuses if status.job.id in started),
        tuple(status for status in statuses if status.job.id in passed_over),
        polled=simulation.now == time or not simulation.interval,
    )


def _placement(outcome: Outcome) -> tuple[int, dict[int, int]]:
    return outcome.whole_nodes, dict(outcome.shared_nodes or {})
