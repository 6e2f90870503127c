"""Keeps what `explain` needs: the priorities that jobs started with, and the reasons of some jobs' waits."""

from collections.abc import Hashable
from copy import copy
from itertools import pairwise
from typing import Self

import attrs

from moabsim.sim import reasons
from moabsim.sim.jobs.lanes import Lane
from moabsim.sim.nodes.claims import Claim
from moabsim.sim.reasons import Reason
from moabsim.sim.results import Period, Priority
from moabsim.sim.rules.parts import Rules
from moabsim.sim.state import Observer, State
from moabsim.sim.why.reason import reasons_for


class History(Observer):
    rules: Rules

    def __init__(self, state: State, watch: frozenset[str]) -> None:
        self.state = state
        self.watch = watch
        self.begin = state.now
        self.starting_priorities: dict[int, Priority] = {}
        self.turns: dict[
            int, list[tuple[int, Reason | None]]
        ] = {}  # when each reason took over; None: it runs
        self.waiting: dict[int, Hashable] = {}  # the watched jobs in the queue, and what they last faced
        self.changes = 0  # to the nodes and the running jobs
        for number, job in enumerate(state.jobs):
            if job.running:
                self.submitted(number)

    def copy(self, state: State) -> Self:
        twin = copy(self)
        twin.state, twin.waiting = state, self.waiting.copy()
        twin.starting_priorities = self.starting_priorities.copy()
        twin.turns = {job: turns.copy() for job, turns in self.turns.items()}
        return twin

    def follow(self, rules: Rules) -> None:
        self.rules = rules
        rules.shortcuts.make_every_reservation()
        self.state.observers.append(self)

    def submitted(self, job: int) -> None:
        submitted = self.state.jobs[job]
        if submitted.id in self.watch:
            early = submitted.submit < self.begin
            self.turns[job] = [
                (submitted.submit, reasons.Unrecorded() if early else reasons.NextPoll(slurm="None"))
            ]
            self.waiting[job] = None

    def queue_changed(self, lane: Lane) -> None:
        """A run that is thrown away becomes part of the wait for the one that counts."""
        job = lane.jobs[0]
        if job in self.turns and lane.past and lane.past.first_start is None and job not in self.waiting:
            started, _ = self.turns[job].pop()
            preemptor = self.state.preemptions[-1].preemptor
            self.turns[job].append((started, reasons.Preempted(jobs=(preemptor,), slurm="Preempted")))
            self.waiting[job] = None
        elif job in self.turns and not lane.past:
            self.waiting[job] = None

    def started(self, lane: Lane, claim: Claim) -> None:
        self.changes += 1
        if lane.past and lane.past.first_start is not None:
            return
        self.starting_priorities[claim.job] = self.rules.ranker.explain(lane, claim.job, claim.start)
        if claim.job in self.turns:
            self.waiting.pop(claim.job, None)
            self.turns[claim.job].append((claim.start, None))

    def stopped(self, lane: Lane, claim: Claim) -> None:
        self.changes += 1

    def nodes_changed(self) -> None:
        self.changes += 1

    def note_poll(self) -> None:
        if not self.waiting:
            return
        state = self.state
        for job in list(self.waiting):
            if outcome := state.outcomes[job]:  # set aside, and so in no lane
                del self.waiting[job]
                self._turn_to(job, outcome.reason)
        profiles = {state.tickets[job].shape.profile for job in self.waiting}  # a shape may be relaxed
        situation = (self.changes, *state.timeline.reservations)
        for lane in state.queue.lanes:
            if lane.shape.profile not in profiles:
                continue
            faced = (situation, lane.on_soft, lane.on_hard, lane.idle_blocker and lane.idle_blocker[0])
            if jobs := [job for job in self.waiting.keys() & lane.jobs if self.waiting[job] != faced]:
                reason, _ = self.reasons_of(lane)
                for job in jobs:
                    self.waiting[job] = faced
                    self._turn_to(job, reason)

    def reasons_of(self, lane: Lane) -> tuple[Reason, Reason | None]:
        state = self.state
        reason, also = reasons_for(state, self.rules, lane)
        if isinstance(reason, reasons.OverSoftLimit):
            job, priorities = lane.jobs[0], self.starting_priorities
            rank = (-self.rules.ranker.total(lane, job, state.now), job)
            lower = [claim.job for claim in state.started if (-priorities[claim.job].total, claim.job) > rank]
            reason = attrs.evolve(reason, passed_by=tuple(state.jobs[other].id for other in lower))
        return reason, also

    def periods(self) -> dict[str, tuple[Period, ...]]:
        return {
            self.state.jobs[job].id: tuple(
                Period(start, end, reason)
                for (start, reason), (end, _) in pairwise([*turns, (self.state.now, None)])
                if reason and end > start and not isinstance(reason, reasons.Withdrawn)
            )
            for job, turns in self.turns.items()
        }

    def _turn_to(self, job: int, reason: Reason | None) -> None:
        last = self.turns[job][-1][1]
        # Behind a job that is past its walltime, a reservation is always one second ahead.
        slipping = isinstance(reason, reasons.Busy) and reason.reserved_for == self.state.now + 1
        if slipping and isinstance(last, reasons.Busy) and last.reserved_for:
            last = attrs.evolve(last, reserved_for=self.state.now + 1)
        if gist(last) != gist(reason):
            self.turns[job].append((self.state.now, reason))


def gist(reason: Reason | None) -> Hashable:
    """Two reasons with the same gist make one period."""
    if isinstance(reason, reasons.OverLimit):
        return reason.code, reason.limit
    if isinstance(reason, reasons.Busy):
        return reason.code, reason.lack, reason.reserved_for
    if isinstance(reason, reasons.ReservedForOthers):
        return reason.code, reason.jobs
    return reason and (reason.code, reason.span)
