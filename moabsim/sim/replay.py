"""The replay that follows a log: jobs start and end as recorded, and the policy is only asked.

A free replay goes wrong for good after its first miss. Here the state is the true one at every moment. Each
poll is a *trial*, held on a copy and thrown away, which tells the jobs that are *due*: those that the policy
would start now.
"""

from collections import Counter
from collections.abc import Iterator
from copy import copy
from itertools import takewhile
from typing import NamedTuple, Self

from moabsim.sim import reasons
from moabsim.sim.dialects.choice import rules_for
from moabsim.sim.events import End
from moabsim.sim.jobs.lanes import Lane
from moabsim.sim.nodes.claims import Claim, claim_on
from moabsim.sim.nodes.masks import nodes_in
from moabsim.sim.poll import poll
from moabsim.sim.reasons import Reason
from moabsim.sim.rules.parts import Rules
from moabsim.sim.rules.plain import Shortcuts
from moabsim.sim.rules.seating import seat
from moabsim.sim.shortcuts.all_on import AllShortcuts
from moabsim.sim.simulation import Simulation
from moabsim.sim.state import State
from moabsim.sim.timer import NEVER
from moabsim.sim.why.history import History
from moabsim.workload.model import FOREVER, Counts

LATE_RECORD = 300  # a job's end may be written this long after its processors went to the next job
CROWD, CROWD_LASTS = 16, 1800  # a trial that starts so many is slow, and the next would tell little more
FIRST_LOOK = 60  # with no timer: how soon to ask again whether a job is still due


class TrialPoll(NamedTuple):
    state: State
    rules: Rules


class Moment(NamedTuple):
    """One poll. Jobs are known by their places in `State.jobs`."""

    time: int
    started: dict[int, bool]  # by the log; and whether the policy would have started it too
    due: dict[int, Claim]  # still waiting, though the policy would start it there; until the next moment
    asked: bool  # False: `due` is what is left of the last trial, and more jobs may be due by now


class Replay:
    """Takes over a new simulation, whose `statuses` and `schedule` then tell the truth."""

    def __init__(self, simulation: Simulation) -> None:
        self.simulation = simulation
        self.state = state = simulation.state
        self.due: dict[int, Claim] = {}
        self.trials_from = -NEVER  # before this the log is only followed, which is quicker
        self._looked_at = NEVER  # the moment that the caller will look at, which must have its own trial
        self._changed_at = self._tried_at = state.now  # when anything last happened, and the last trial
        self._squeezed: list[int] = []  # running jobs whose hosts the log gave to others as well
        recorded = [
            (max(job.recorded_start, job.submit, state.now), number)
            for number, job in enumerate(state.jobs)
            if job.recorded_start is not None and not job.running
        ]
        self._starts = sorted(recorded, reverse=True)
        self.last_start = self._starts[0][0] if recorded else state.now
        simulation.next_poll = min(simulation.next_poll, self._next_start)
        simulation.agenda.cancel(lambda event: isinstance(event, End))
        for lane in state.running.values():
            self._expect_end(lane.claim)
        if history := simulation.history:
            state.observers.remove(history)
            simulation.history = _TrueHistory(state, history.watch)
            simulation.history.starting_priorities = history.starting_priorities
            simulation.history.turns, simulation.history.waiting = history.turns, history.waiting
            simulation.history.follow(simulation.rules)

    def run_until(self, time: int) -> None:
        """Follow the log up to and including `time`."""
        self._looked_at = time
        for _ in self.moments(time):
            pass
        if self.state.polls and self.state.queue.lanes and self.simulation.now < time < NEVER:
            self._hold_poll(time)  # so that priorities and periods are those of that very moment

    def moments(self, until: int | None = None) -> Iterator[Moment]:
        """Each poll, by default up to the last recorded start. At each, `state` is the true state."""
        until = self.last_start if until is None else min(until, NEVER - 1)
        while self.simulation.next_poll <= until:
            yield self._hold_poll(self.simulation.next_poll)

    def fork(self) -> Simulation:
        """A free simulation from the true state: from now on, the policy starts the jobs."""
        twin = self.simulation.fork()
        if self.state.polls:
            twin.next_poll = twin.timer.next_poll(twin.now, twin.agenda.next_time, twin.now)
            if not twin.timer.interval:
                twin.next_poll = twin.now
        return twin

    @property
    def _next_start(self) -> int:
        return self._starts[-1][0] if self._starts else NEVER

    def _hold_poll(self, now: int) -> Moment:
        simulation, state = self.simulation, self.state
        agenda, timer, rules, last = simulation.agenda, simulation.timer, simulation.rules, simulation.now
        state.advance(now, timer.last_by(last, agenda.next_time, now - 1) if timer.interval else last)
        simulation.now = now
        starting = [job for _, job in takewhile(lambda start: start[0] <= now, reversed(self._starts))]
        del self._starts[len(self._starts) - len(starting) :]
        if agenda.next_time <= now or starting:
            agenda.apply_due(state, rules)
            simulation.last_activity = self._changed_at = now
        if starting:
            self._vacate(starting)
        if self._squeezed:
            self._squeezed = [job for job in self._squeezed if not self._spread_out(job)]

        asked = not self._last_trial_stands(starting)
        trial = self._trial() if asked else None
        rules.ranker.begin_poll()
        rules.eligibility.make_lists()
        self._adopt_plan(trial)
        on_time = dict.fromkeys(starting, False)
        while starting:
            # Those that are due go first: the scheduler may have polled again in that second for the rest.
            due = [job for job in starting if job in self.due]
            for job in sorted(due or starting, key=lambda job: not state.jobs[job].hosts):
                on_time[job] = bool(due)
                self._start(job, trial)
            starting = [job for job in starting if job not in state.running]
            self.due = {job: claim for job, claim in self.due.items() if job not in state.running}
            if starting and agenda.next_time <= now:  # a job may have waited for one of these to start
                agenda.apply_due(state, rules)
            if starting or not due or (simulation.history and asked) or 0 < len(self.due) < CROWD:
                self._adopt_plan(trial := self._trial())
        if isinstance(history := simulation.history, _TrueHistory):
            history.set_due(frozenset(self.due))
            history.note_poll()
        simulation.next_poll = min(self._following_poll(trial, bool(on_time)), self._next_start)
        return Moment(now, on_time, self.due, asked)

    def _last_trial_stands(self, starting: list[int]) -> bool:
        if len(self.due) < CROWD or self.state.now == self._looked_at:
            return False
        if isinstance(history := self.simulation.history, _TrueHistory) and not history.all_unexplained():
            return False
        return self.state.now < self._tried_at + CROWD_LASTS and all(job in self.due for job in starting)

    def _trial(self) -> TrialPoll | None:
        """It sets `due`."""
        options, self.due = self.simulation.options, {}
        if not self.state.queue.lanes or self.state.now < self.trials_from:
            return None
        state, self._tried_at = self.state.copy(), self.state.now
        rules = rules_for(state, options.mode, AllShortcuts if options.shortcuts else Shortcuts)
        if self.simulation.history:
            rules.shortcuts.make_every_reservation()
        self.due = {claim.job: claim for claim in poll(state, rules)}
        return TrialPoll(state, rules)

    def _adopt_plan(self, trial: TrialPoll | None) -> None:
        """The priority reservations are the only part of a trial that lasts."""
        if trial is None:
            return
        state, stopped_at = self.state, trial.rules.priority_pass.stopped_at
        state.drop_reservations()
        for claim in trial.state.timeline.reservations:
            if lane := state.queue.lane_alone(claim.job):
                state.reserve(lane, claim)
        if self.simulation.history:
            stopper = stopped_at and state.queue.lane_alone(stopped_at.jobs[0])
            self.simulation.rules.priority_pass.stopped_at = stopper

    def _start(self, job: int, trial: TrialPoll | None) -> None:
        """Even a job that the policy rejects has run, if the log says so."""
        state = self.state
        shape, hosts = state.tickets[job].shape, state.jobs[job].hosts
        lane = state.take_waiting(job) or Lane(shape, shape.procs, [job])
        state.outcomes[job] = None
        if trial and job in self.due and job in trial.state.running:
            lane.backfilled = trial.state.running[job].backfilled
            hosts = hosts or self._hosts_of(self.due[job])
        self._expect_end(claim := seat(state, self.simulation.rules.placement, lane, hosts, state.now))
        if claim.procs < sum(self._wanted(job).values()):
            self._squeezed.append(job)

    def _hosts_of(self, claim: Claim) -> Counts:
        nodes = self.state.timeline.machine.nodes
        return tuple(
            (nodes[node].name, claim.shared.get(node, nodes[node].procs)) for node in nodes_in(claim.nodes)
        )

    def _end_of(self, claim: Claim) -> int:
        return claim.start + self.state.jobs[claim.job].runtime

    def _expect_end(self, claim: Claim) -> None:
        if (end := self._end_of(claim)) < FOREVER:
            self.simulation.agenda.add(End(max(end, self.state.now), claim))

    def _wanted(self, job: int) -> Counter[int]:
        """The processors that the log gives the job, by node."""
        numbers, wanted = self.state.timeline.machine.numbers, Counter[int]()
        for name, procs in self.state.jobs[job].hosts:
            if name in numbers:
                wanted[numbers[name]] += procs
        return wanted

    def _vacate(self, starting: list[int]) -> None:
        """A job whose processors the log gives to another has ended, if it was about to or was overdue."""
        state, free = self.state, self.state.timeline.free
        wanted = sum(map(self._wanted, starting), Counter[int]())
        anywhere = 0 if wanted else sum(state.jobs[job].procs for job in starting)

        def in_way(claim: Claim) -> bool:
            short = (node for node, procs in wanted.items() if free.on(node) < procs)
            return free.procs < anywhere or any(claim.nodes >> node & 1 for node in short)

        if free.procs < anywhere or any(free.on(node) < procs for node, procs in wanted.items()):
            for claim in sorted((claim for _, _, claim in state.timeline.running), key=self._end_of):
                if (self._end_of(claim) <= state.now + LATE_RECORD or claim.end <= state.now) and in_way(
                    claim
                ):
                    state.finish(state.running[claim.job], state.now)

    def _spread_out(self, job: int) -> bool:
        """Give a squeezed job what has come free on its hosts. Returns whether it needs no more."""
        state, timeline, wanted = self.state, self.state.timeline, self._wanted(job)
        if (lane := state.running.get(job)) is None:
            return True
        old, machine, free = lane.claim, timeline.machine, timeline.free
        held = dict(old.shared) | {node: machine.procs[node] for node in nodes_in(old.whole)}
        room = {node: min(procs, held.get(node, 0) + free.on(node)) for node, procs in wanted.items()}
        if any(procs > held.get(node, 0) for node, procs in room.items()):
            taken = [(1 << node, procs) for node, procs in room.items() if procs]
            new = claim_on(machine, taken, job, lane.shape, old.start, old.whole)
            # Fairshare takes off a job's charge, as it ends, at the speed of the nodes that it has then.
            if state.fairshare.speed_on(machine, new) != state.fairshare.speed_on(machine, old):
                return True
            timeline.release(old)
            state.tallies.count_running(lane.shape.limits, old, -1)
            timeline.hold(new)
            state.tallies.count_running(lane.shape.limits, new, 1)
            state.running[job] = lane = copy(lane)  # forks share the old one
            lane.claim = new
            self._expect_end(new)
            for observer in state.observers:
                observer.nodes_changed()
        return room == wanted

    def _following_poll(self, trial: TrialPoll | None, started: bool) -> int:
        simulation, now = self.simulation, self.state.now
        timer, event = simulation.timer, simulation.agenda.next_time
        if not self._starts and simulation.agenda.only_edges_left():
            return NEVER
        if started and not timer.interval and self.state.in_use.idle_tallies:
            return now  # the start may have freed a place under an idle limit
        if not (self.state.queue.lanes and (timer.interval or self.due)):
            return timer.next_poll(now, event, NEVER)
        # Time alone seldom changes which jobs are due, so ask ever more rarely.
        later = now + 8 * (now - self._changed_at)
        if not timer.interval:
            return min(event, max(later, now + FIRST_LOOK))
        if self.due or started:
            quiet_until = later
        elif trial is None:
            quiet_until = max(now, self.trials_from)
        else:
            quiet_until = trial.rules.shortcuts.quiet_until(min(event, self._next_start))
            if not self._polls_leave_marks():
                quiet_until = max(quiet_until, later)
        return timer.next_poll(now, event, quiet_until)

    def _polls_leave_marks(self) -> bool:
        """Whether one that starts nothing may still change a clock, a reservation or a story."""
        simulation, state = self.simulation, self.state
        lasting = simulation.history or simulation.rules.priority_pass.keeps_reservations
        return bool(lasting or state.in_use.idle_tallies or state.tallies.walltime_ends)


class _TrueHistory(History):
    """A wait is unexplained while the job is due, or is held up only by jobs that are."""

    due: frozenset[int] = frozenset()

    def set_due(self, due: frozenset[int]) -> None:
        self.changes += due != self.due
        self.due = due
        for job in due & self.waiting.keys():  # a lane has one reason, which may not be that of them all
            self.state.queue.lane_alone(job)

    def all_unexplained(self) -> bool:
        """Of the watched jobs that wait."""
        return all(isinstance(self.turns[job][-1][1], reasons.Unexplained) for job in self.waiting)

    def copy(self, state: State) -> Self:
        twin = super().copy(state)
        twin.due = frozenset()
        return twin

    def reasons_of(self, lane: Lane) -> tuple[Reason, Reason | None]:
        if lane.jobs[0] in self.due:
            return reasons.Unexplained(), None
        reason, also = super().reasons_of(lane)
        if self.due and isinstance(also or reason, reasons.NotReached):
            return reasons.Unexplained(jobs=tuple(self.state.jobs[job].id for job in sorted(self.due))), None
        return reason, also
