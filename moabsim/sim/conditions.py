"""Keeps a job out of the queue until what it waits for has come: other jobs, a time, or its array's turn."""

from collections.abc import Iterable, Sequence
from copy import copy
from itertools import islice
from typing import Self

import attrs

from moabsim.sim import reasons
from moabsim.sim.events import JOBS, Agenda, Event, end_of
from moabsim.sim.jobs.dependencies import cycles_among, verdict
from moabsim.sim.jobs.lanes import Lane
from moabsim.sim.jobs.shapes import Shape
from moabsim.sim.nodes.claims import Claim
from moabsim.sim.reasons import Fate
from moabsim.sim.rules.parts import Rules
from moabsim.sim.rules.seating import seat
from moabsim.sim.state import Observer, State
from moabsim.workload.model import After, Dependency, Job

JOBS_NAMED = 20


@attrs.define(eq=False)
class ConditionMet(Event):
    job: int
    since: int  # its queue time counts from then
    order = JOBS

    def apply(self, state: State, rules: Rules) -> None:
        state.release(self.job, self.since)


@attrs.define(eq=False)
class NewReason(Event):
    job: int
    reason: reasons.Awaits
    order = JOBS

    def apply(self, state: State, rules: Rules) -> None:
        state.keep_held(self.job, self.reason)


@attrs.define(eq=False)
class Deletion(Event):
    """Its owner gives up, unless the job has started."""

    job: int
    order = JOBS

    def apply(self, state: State, rules: Rules) -> None:
        if self.job not in state.running:
            state.withdraw(self.job)


@attrs.define(eq=False)
class Relaxation(Event):
    """The job has waited long enough for a node set."""

    job: int
    order = JOBS

    def apply(self, state: State, rules: Rules) -> None:
        if relaxed := state.tickets[self.job].shape.relaxed:
            state.reshape(self.job, relaxed)


@attrs.define(eq=False)
class Handover(Event):
    """A job that has started for several components gives up their nodes."""

    claim: Claim
    order = JOBS

    def apply(self, state: State, rules: Rules) -> None:
        if (lane := state.running.get(self.claim.job)) and lane.claim is self.claim:
            state.requeue(lane, Lane(lane.shape, lane.procs, [self.claim.job]))


@attrs.define(eq=False)
class ComponentStart(Event):
    job: str
    shape: Shape
    joint: Claim
    order = JOBS

    def apply(self, state: State, rules: Rules) -> Event | None:
        if (job := state.number_of(self.job)) is None or not state.take_waiting(job):
            return None
        lane = Lane(self.shape, self.shape.procs, [job])
        claim = seat(state, rules.placement, lane, (), self.joint.start, within=self.joint.nodes)
        return end_of(state, claim, state.now)


class Gate(Observer):
    """Watches the state, and puts on the agenda what follows for the jobs that have conditions."""

    def __init__(self, state: State, agenda: Agenda, history: Sequence[Job]) -> None:
        self.state = state
        self.agenda = agenda
        self.begin = state.now
        self.failed_earlier = {job.id for job in history if job.failed}
        self.cycles = cycles_among(state.jobs)
        self.unmet: dict[int, dict[Dependency, None]] = {}  # by the job that waits
        self.waiters: dict[str, list[tuple[int, Dependency]]] = {}  # by the id that they wait for
        self.obstacles: dict[int, dict[Dependency, Fate]] = {}  # those of `unmet` that are not to be met
        self.not_before: dict[int, int] = {}  # for the delays of the dependencies that are met
        # By array:
        self.let_in: dict[str, set[int]] = {}  # the members that run, or may
        self.in_line: dict[str, dict[int, None]] = {}

    def copy(self, state: State, agenda: Agenda) -> Self:
        twin = copy(self)
        twin.state, twin.agenda, twin.not_before = state, agenda, self.not_before.copy()
        for table in ("unmet", "waiters", "obstacles", "let_in", "in_line"):
            setattr(twin, table, {key: value.copy() for key, value in getattr(self, table).items()})
        return twin

    def submitted(self, job: int) -> None:
        state = self.state
        submitted, ticket = state.jobs[job], state.tickets[job]
        conditions = submitted.conditions
        if conditions.deleted is not None:
            self.agenda.add(Deletion(conditions.deleted, job))
        if isinstance(ticket.hold, reasons.NextPoll) and state.is_held(job):
            self.unmet[job] = dict.fromkeys(conditions.depend)
            for dependency in self.unmet[job]:
                self.waiters.setdefault(dependency.job, []).append((job, dependency))
            self._review(job, tuple(self.unmet[job]), submitted.submit)
        if state.outcomes[job]:
            self._spread(job)
        else:
            self._await_node_set(job, submitted.submit)

    def started(self, lane: Lane, claim: Claim) -> None:
        self._forget(claim.job)
        if lane.shape.components:
            self.agenda.add(Handover(self.state.now, claim))
            for name, shape in lane.shape.components:
                self.agenda.add(ComponentStart(self.state.now, name, shape, claim))
        if (conditions := self.state.jobs[claim.job].conditions).throttle:
            self.let_in.setdefault(conditions.array, set()).add(claim.job)
        self._spread(claim.job)

    def stopped(self, lane: Lane, claim: Claim) -> None:
        if self.state.outcomes[claim.job]:  # otherwise it is requeued
            self.withdrawn(claim.job)

    def withdrawn(self, job: int) -> None:
        self._forget(job)
        conditions = self.state.jobs[job].conditions
        if job in (let_in := self.let_in.get(conditions.array, ())):
            self.let_in[conditions.array].remove(job)
            if (line := self.in_line.get(conditions.array)) and len(let_in) < conditions.throttle:
                del line[following := next(iter(line))]
                self._admit(following, self.state.now)
            if not let_in:
                del self.let_in[conditions.array]
        self._spread(job)
        self.waiters.pop(self.state.jobs[job].id, None)

    def _forget(self, job: int) -> None:
        self.unmet.pop(job, None)
        self.obstacles.pop(job, None)
        self.in_line.get(self.state.jobs[job].conditions.array, {}).pop(job, None)

    def _spread(self, job: int) -> None:
        """Tell those that wait for the job, and then those that wait for any whose hope has changed."""
        changed = [job]
        while changed:
            for waiter, dependency in self.waiters.get(self.state.jobs[changed.pop()].id, ()):
                if dependency in self.unmet.get(waiter, ()):
                    was_stuck = self._is_stuck(waiter)
                    self._review(waiter, (dependency,), self.state.now)
                    if self._is_stuck(waiter) != was_stuck:
                        changed.append(waiter)

    def _review(self, job: int, dependencies: Iterable[Dependency], since: int) -> None:
        waiter, unmet = self.state.jobs[job], self.unmet[job]
        for dependency in dependencies:
            fate = self._fate(dependency)
            met = not dependency.failed and verdict(
                dependency.after, fate, really_ran=waiter.recorded_start is not None
            )
            if met and dependency.delay:
                self.not_before[job] = max(self.not_before.get(job, 0), self._met_at(dependency))
            self.obstacles.get(job, {}).pop(dependency, None)
            if met is False:
                self.obstacles.setdefault(job, {})[dependency] = fate
            elif met and waiter.conditions.any_one:
                unmet.clear()
                break
            elif met:
                del unmet[dependency]
        if unmet:
            self._tell(job, self._reason(job), self.state.now)
        else:
            self._forget(job)
            self._wait_for_turn(job, since)

    def _met_at(self, dependency: Dependency) -> int:
        """With its delay. For a job that the input lacks, that is over."""
        state = self.state
        if (job := state.number_of(dependency.job)) is None:
            return 0
        if job in state.running:
            return state.running[job].claim.start + dependency.delay
        outcome, moment = state.outcomes[job], None
        if outcome is not None:
            moment = outcome.start if dependency.after is After.START else outcome.end
        return (state.now if moment is None else moment) + dependency.delay

    def _fate(self, dependency: Dependency) -> Fate:
        state = self.state
        if dependency.failed:
            return Fate.DONE if dependency.after is After.FAILURE else Fate.FAILED
        if (job := state.number_of(dependency.job)) is None:
            return Fate.FAILED if dependency.job in self.failed_earlier else Fate.UNKNOWN
        if job in state.running:
            return Fate.RUNNING
        outcome = state.outcomes[job]
        if outcome is None:
            return Fate.WAITING
        if outcome.start is not None and outcome.end is not None:
            killed = outcome.end - outcome.start < outcome.job.runtime
            return Fate.FAILED if killed or outcome.job.failed else Fate.DONE
        if not state.is_set_aside(outcome):
            return Fate.REMOVED
        return Fate.STUCK if state.tickets[job].refusal or self._is_stuck(job) else Fate.WAITING

    def _is_stuck(self, job: int) -> bool:
        if job not in self.unmet:
            return False
        waiter = self.state.jobs[job]
        enough = len(self.unmet[job]) if waiter.conditions.any_one else 1
        return waiter.id in self.cycles or len(self.obstacles.get(job, ())) >= enough

    def _reason(self, job: int) -> reasons.Awaits:
        waiter, unmet = self.state.jobs[job], self.unmet[job]
        if waiter.id in self.cycles:
            return reasons.DependencyCycle(jobs=self.cycles[waiter.id][:JOBS_NAMED], slurm="Dependency")
        if self._is_stuck(job):
            unmeetable, fate = next(iter(self.obstacles[job].items()))
            slurm = "Dependency" if fate is Fate.STUCK else "DependencyNeverSatisfied"
            return reasons.DependencyNeverMet(
                jobs=(unmeetable.job,), after=unmeetable.after, fate=fate, slurm=slurm
            )
        first = list(islice(unmet, JOBS_NAMED))
        alike = tuple(each.job for each in first if each.after is first[0].after)
        return reasons.AwaitsJobs(
            jobs=alike,
            after=first[0].after,
            further=len(unmet) - len(alike),
            any_one=waiter.conditions.any_one,
            slurm="Dependency",
        )

    def _wait_for_turn(self, job: int, since: int) -> None:
        now, conditions = self.state.now, self.state.jobs[job].conditions
        if (time := self._earliest(job)) > now:
            kind = (
                reasons.Deferred
                if conditions.deferred and time != conditions.earliest
                else reasons.AwaitsTime
            )
            self._tell(job, kind(time=time, slurm="BeginTime"), now)
        if conditions.throttle and len(self.let_in.get(conditions.array, ())) >= conditions.throttle:
            self.in_line.setdefault(conditions.array, {})[job] = None
            full = reasons.ArrayThrottle(most=conditions.throttle, slurm="JobArrayTaskLimit")
            self._tell(job, full, max(now, time))
        else:
            self._admit(job, since)

    def _admit(self, job: int, since: int) -> None:
        if (conditions := self.state.jobs[job].conditions).throttle:
            self.let_in.setdefault(conditions.array, set()).add(job)
        since = max(since, self._earliest(job))
        self.agenda.add(ConditionMet(max(since, self.state.now), job, since))
        self._await_node_set(job, since)

    def _await_node_set(self, job: int, since: int) -> None:
        if self.state.tickets[job].shape.relaxed:
            time = max(since + self.state.policy.node_sets.delay.value, self.state.now)
            self.agenda.add(Relaxation(time, job))

    def _earliest(self, job: int) -> int:
        conditions = self.state.jobs[job].conditions
        retried = self.begin + self.state.policy.defer_time.value if conditions.deferred else 0
        return max(conditions.earliest or 0, retried, self.not_before.get(job, 0))

    def _tell(self, job: int, reason: reasons.Awaits, time: int) -> None:
        self.agenda.add(NewReason(time, job, reason))


def gate_for(state: State, agenda: Agenda, history: Sequence[Job] = ()) -> Gate | None:
    """None while no job has a condition."""
    return Gate(state, agenda, history) if state.intake.has_conditions else None
