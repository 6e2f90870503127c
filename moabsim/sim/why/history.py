"""Keeps what `explain` needs: the priorities that jobs started with, and the causes of some jobs' waits."""

from collections.abc import Hashable
from itertools import pairwise

import attrs

from moabsim.sim import reasons
from moabsim.sim.jobs.lanes import Lane
from moabsim.sim.reasons import Reason
from moabsim.sim.results import Period, Priority
from moabsim.sim.scheduler import Scheduler
from moabsim.sim.why.reason import diagnose


class Witness:
    def __init__(self, scheduler: Scheduler, watch: frozenset[str], begin: int) -> None:
        self.scheduler = scheduler
        self.watch = watch
        self.begin = begin
        self.starting_priorities: dict[int, Priority] = {}
        self.started_now: list[int] = []
        self.turns: dict[
            int, list[tuple[int, Reason | None]]
        ] = {}  # when each cause took over; None: it runs
        self.waiting: dict[int, Hashable] = {}  # the watched jobs in the queue, and what they last faced
        self.preemptions_seen = 0
        scheduler.runner.on_start = self.note_start

    def note_submission(self, job: int, refusal: Reason | None) -> None:
        submitted, now = self.scheduler.runner.jobs[job], self.scheduler.timeline.now
        if submitted.id not in self.watch:
            return
        early = submitted.submit < self.begin
        self.turns[job] = [
            (submitted.submit, reasons.Unrecorded() if early else reasons.NextPoll(slurm="None"))
        ]
        if refusal:
            self.turns[job].append((now, refusal))
        else:
            self.waiting[job] = None

    def note_start(self, lane: Lane, start: int) -> None:
        job = lane.jobs[0]
        if lane.past and lane.past.first_start is not None:
            return
        self.starting_priorities[job] = self.scheduler.ranker.explain(lane, job, start)
        if start == self._now:
            self.started_now.append(job)
        if job in self.turns:
            self.waiting.pop(job, None)
            self.turns[job].append((start, None))

    def note_poll(self) -> None:
        self._note_preemptions()
        if not self.waiting:
            return
        scheduler = self.scheduler
        shapes = {scheduler.runner.tickets[job].shape for job in self.waiting}
        situation = (scheduler.timeline.version, *scheduler.timeline.reservations)
        for lane in scheduler.queue.lanes:
            if lane.shape not in shapes:
                continue
            faced = (situation, lane.on_soft, lane.on_hard, lane.idle_blocker and lane.idle_blocker[0])
            if jobs := [job for job in self.waiting.keys() & lane.jobs if self.waiting[job] != faced]:
                reason, _ = self.reasons_of(lane)
                for job in jobs:
                    self.waiting[job] = faced
                    if _cause(self.turns[job][-1][1]) != _cause(reason):
                        self.turns[job].append((self._now, reason))

    def reasons_of(self, lane: Lane) -> tuple[Reason, Reason | None]:
        reason, also = diagnose(self.scheduler, lane)
        if isinstance(reason, reasons.OverSoftLimit):
            job = lane.jobs[0]
            rank = (-self.scheduler.ranker.explain(lane, job, self._now).total, job)
            lower = [
                other for other in self.started_now if (-self.starting_priorities[other].total, other) > rank
            ]
            reason = attrs.evolve(
                reason, passed_by=tuple(self.scheduler.runner.jobs[other].id for other in lower)
            )
        return reason, also

    def periods(self) -> dict[str, tuple[Period, ...]]:
        return {
            self.scheduler.runner.jobs[job].id: tuple(
                Period(start, end, reason)
                for (start, reason), (end, _) in pairwise([*turns, (self._now, None)])
                if reason and end > start
            )
            for job, turns in self.turns.items()
        }

    @property
    def _now(self) -> int:
        return self.scheduler.timeline.now

    def _note_preemptions(self) -> None:
        """A run that is thrown away becomes part of the wait for the one that counts."""
        preemptor, jobs = self.scheduler.preemptor, self.scheduler.runner.jobs
        if preemptor is None or len(preemptor.log) == self.preemptions_seen:
            return
        preemptors = {entry.victim: entry.preemptor for entry in preemptor.log[self.preemptions_seen :]}
        self.preemptions_seen = len(preemptor.log)
        for lane in self.scheduler.queue.lanes:
            job = lane.jobs[0]
            if (
                lane.past
                and lane.past.first_start is None
                and job in self.turns
                and jobs[job].id in preemptors
            ):
                started, _ = self.turns[job].pop()
                self.turns[job].append(
                    (started, reasons.Preempted(jobs=(preemptors[jobs[job].id],), slurm="Preempted"))
                )
                self.waiting[job] = None


def _cause(reason: Reason | None) -> Hashable:
    if isinstance(reason, reasons.OverLimit):
        return reason.code, reason.limit
    if isinstance(reason, reasons.Busy):
        return reason.code, reason.lack, reason.reserved_for
    if isinstance(reason, reasons.ReservedForOthers):
        return reason.code, reason.jobs
    return reason and (reason.code, reason.span)
