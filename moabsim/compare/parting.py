"""The first poll at which two runs start different jobs, with the engine's own account of each."""

from collections.abc import Container, Sequence

import attrs

from moabsim.compare.sides import JobPair, Side, Sides
from moabsim.policy.model import PreemptPolicy
from moabsim.sim.reasons import ReservedForOthers
from moabsim.sim.results import Outcome, Schedule, Status


@attrs.frozen
class Decision:
    """What one run did at that moment."""

    started: tuple[Status, ...]  # the jobs that only this run started then
    passed_over: tuple[Status, ...]  # those that only the other run started, as they stand in this one
    unreserved: tuple[Status, ...]  # jobs with no reservation here, whose reservation is in the other's way
    polled: bool  # False if this run, with its own poll interval, held no poll then


@attrs.frozen
class Parting:
    time: int
    decisions: tuple[Decision, Decision]
    placed_apart: Outcome | None  # the first job before then that the runs gave different nodes
    ended_apart: Outcome | None  # the first job that by then had ended, but not at the same time in both


@attrs.frozen
class _Queue:
    statuses: Sequence[Status]  # highest priority first
    polled: bool

    def among(self, ids: Container[str]) -> tuple[Status, ...]:
        return tuple(status for status in self.statuses if status.job.id in ids)


def parting_of(sides: Sides, schedules: Sequence[Schedule], pairs: Sequence[JobPair]) -> Parting | None:
    first, second = map(_starts, schedules)
    if first == second:
        return None
    time = min(first ^ second)[0]
    ours, theirs = ({id for start, id in only if start == time} for only in (first - second, second - first))
    one, other = (_queue_at(side, time) for side in sides)
    decisions = _decision(one, other, ours, theirs), _decision(other, one, theirs, ours)

    before = [pair for pair in pairs if not pair.moved and (pair.first.start or time) < time]
    same_nodes = schedules[0].nodes == schedules[1].nodes
    before.sort(key=lambda pair: pair.first.start or 0)
    placed = (
        pair.first for pair in before if same_nodes and _placement(pair.first) != _placement(pair.second)
    )
    ended = (pair.first for pair in before if _end_by(pair.first, time) != _end_by(pair.second, time))
    return Parting(time, decisions, next(placed, None), next(ended, None))


def _starts(schedule: Schedule) -> set[tuple[int, str]]:
    """Those of runs that a preemption threw away count too."""
    kept = {(outcome.start, outcome.job.id) for outcome in schedule.outcomes if outcome.start is not None}
    requeued = (event for event in schedule.preemptions if event.policy is PreemptPolicy.REQUEUE)
    return kept | {(event.started, event.victim) for event in requeued}


def _queue_at(side: Side, time: int) -> _Queue:
    simulation = side.source.simulation(watch=())
    simulation.run_until(time)
    statuses = simulation.statuses()
    statuses.sort(key=lambda status: -status.priority.total if status.priority else 0)
    return _Queue(statuses, polled=simulation.now == time or not simulation.timer.step)


def _decision(here: _Queue, there: _Queue, started: set[str], passed_over: set[str]) -> Decision:
    obstacles = (reason for status in there.among(started) for reason in (status.reason, status.also))
    holders = {id for reason in obstacles if isinstance(reason, ReservedForOthers) for id in reason.jobs}
    unreserved = (each for each in here.among(holders - passed_over) if each.reason and not each.reserved_for)
    return Decision(here.among(started), here.among(passed_over), tuple(unreserved), here.polled)


def _end_by(outcome: Outcome, time: int) -> int | None:
    return outcome.end if outcome.end is not None and outcome.end <= time else None


def _placement(outcome: Outcome) -> tuple[int, dict[int, int]]:
    return outcome.whole_nodes, dict(outcome.shared_nodes or {})
