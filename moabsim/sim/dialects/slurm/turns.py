"""The queue as Slurm's schedulers go through it: a job has a turn in each partition and QOS that it names."""

from collections import deque
from collections.abc import Callable, Hashable
from functools import cached_property
from operator import itemgetter
from typing import NamedTuple, TypeVar

import attrs

from moabsim.policy.model import Kind, Measure
from moabsim.policy.slurm.names import NODES_UNAVAILABLE
from moabsim.sim import reasons
from moabsim.sim.dialects.slurm.intake import SlurmIntake
from moabsim.sim.dialects.slurm.ranking import TieredRanker
from moabsim.sim.jobs.lanes import Lane
from moabsim.sim.jobs.shapes import Shape
from moabsim.sim.reasons import Reason
from moabsim.sim.state import State

T = TypeVar("T")


class Turn(NamedTuple):
    job: int
    shape: Shape
    refusal: Reason | None  # why it can never start in this form


class Turns:
    def __init__(self, state: State, intake: SlurmIntake, ranker: TieredRanker) -> None:
        self.state = state
        self.intake = intake
        self.ranker = ranker

    def of(self, job: int) -> list[Turn]:
        """In the order of its list of partitions, and whether or not it is tried in them."""
        state = self.state
        own, forms = state.tickets[job], self.intake.forms.get(state.jobs[job].id)
        if not forms:
            return [Turn(job, own.shape, own.refusal)]
        shapes = {shape.credentials: shape for shape in self.intake.choices.get(own.shape, [own.shape])}
        return [Turn(job, shapes.get(form.shape.credentials, form.shape), form.refusal) for form in forms]

    def in_order(self, *, whole_lanes: bool) -> list[Turn]:
        """Without `whole_lanes`, only the first job of each lane has its turns."""
        state, ranker, most = self.state, self.ranker, None if whole_lanes else 1
        waiting = [(lane, job) for lane in state.queue.lanes for job in lane.jobs[:most]]
        for job in self._never_to_start:
            ticket, outcome = state.tickets[job], state.outcomes[job]
            if outcome and outcome.reason is ticket.refusal:
                waiting.append((Lane(ticket.shape, ticket.shape.procs, [job]), job))
        standings: dict[Turn, int] = {}
        for lane, job in sorted(waiting, key=itemgetter(1)):
            for turn in self.of(job):
                if turn.refusal is None or is_tried(turn.refusal):
                    form = lane if turn.shape is lane.shape else attrs.evolve(lane, shape=turn.shape)
                    standings[turn] = ranker.standing(turn.shape, ranker.total(form, job, state.now))
        if not ranker.by_qos:
            return sorted(standings, key=standings.__getitem__)
        return self._preemptors_first(standings)

    def _preemptors_first(self, standings: dict[Turn, int]) -> list[Turn]:
        """This gives no consistent order, so only Slurm's way of sorting gives Slurm's result."""
        levels, records = self.intake.accounting.qos, dict[Hashable, list[Turn]]()
        for turn in standings:  # the waiting tasks of an array are sorted as one
            array = self.state.jobs[turn.job].conditions.array
            records.setdefault((array or turn.job, turn.shape.credentials), []).append(turn)

        def preempts(one: Turn, other: Turn) -> bool:
            own, theirs = levels.get(one.shape.credentials.qos), other.shape.credentials.qos
            return own is not None and own.name != theirs and theirs in own.preempts

        def goes_first(first: list[Turn], second: list[Turn]) -> bool:
            one, other = first[0], second[0]
            return preempts(one, other) or not (preempts(other, one) or standings[one] > standings[other])

        return [turn for record in _merge_sorted(list(records.values()), goes_first) for turn in record]

    @cached_property
    def _never_to_start(self) -> list[int]:
        return [
            job for job, ticket in enumerate(self.state.tickets) if ticket.refusal and not ticket.rejected
        ]


def _merge_sorted(items: list[T], goes_first: Callable[[T, T], bool]) -> list[T]:
    if len(items) < 2:
        return items
    half, merged = len(items) // 2, []
    left, right = (deque(_merge_sorted(part, goes_first)) for part in (items[:half], items[half:]))
    while left and right:
        merged.append((left if goes_first(left[0], right[0]) else right).popleft())
    return [*merged, *left, *right]


def is_tried(refusal: Reason) -> bool:
    """Slurm sets a job aside for its partition's limits and for MaxWall, but not for a limit on an amount."""
    if isinstance(refusal, reasons.OutOfBounds):
        bound = refusal.bound
        if bound.owner and bound.owner[0] is Kind.CLASS:
            return refusal.slurm == NODES_UNAVAILABLE
        return bound.measure is not Measure.WC
    if isinstance(refusal, reasons.NotPermitted):
        return refusal.slurm == "PartitionConfig"
    return isinstance(refusal, reasons.OverLimit | reasons.NeverFits)
