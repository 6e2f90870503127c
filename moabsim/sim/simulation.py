"""The loop: take in the events that are due, hold a poll, and find the time of the next."""

from collections.abc import Callable, Iterable, Sequence
from copy import copy
from operator import attrgetter
from typing import Self

import attrs

from moabsim.diagnostics import Notice
from moabsim.policy.model import Policy
from moabsim.sim.conditions import gate_for
from moabsim.sim.dialects.choice import rules_for, state_for
from moabsim.sim.ending import time_to_wait
from moabsim.sim.events import Agenda, End, Event, Submission, calendar_events, end_of
from moabsim.sim.jobs.reported_usage import take_reported_usage
from moabsim.sim.jobs.shapes import Ticket
from moabsim.sim.nodes.one_offs import with_one_offs
from moabsim.sim.options import Options
from moabsim.sim.poll import poll
from moabsim.sim.reasons import Stuck
from moabsim.sim.results import Schedule, Status
from moabsim.sim.rules.parts import Rules
from moabsim.sim.rules.plain import Shortcuts
from moabsim.sim.rules.seating import seat_running_jobs
from moabsim.sim.shortcuts.all_on import AllShortcuts
from moabsim.sim.timer import NEVER, timer_for
from moabsim.sim.why.history import History
from moabsim.sim.why.readout import outcomes, statuses
from moabsim.workload.model import Cluster, Job, Workload

IDLE_STEP = 60  # with no timer: how often to look again when nothing else will happen

Progress = Callable[[int], None]


class Simulation:
    def __init__(self, policy: Policy, cluster: Cluster, workload: Workload, options: Options) -> None:
        policy = with_one_offs(policy, cluster.events)
        self.options = options
        self.timer = timer = timer_for(policy, workload, options)
        jobs = sorted(workload.jobs, key=attrgetter("submit"))
        if options.stuck:
            jobs = [attrs.evolve(job, held=True) if job.id in options.stuck else job for job in jobs]
        begin = workload.begin
        if begin is None:
            begin = timer.soonest(jobs[0].submit if jobs else 0) + timer.aggregation
        self.state = state = state_for(
            policy,
            cluster,
            jobs,
            workload.history,
            timer,
            options.timezone,
            begin,
            accepted=workload.from_scheduler,
        )
        for id, refused in options.stuck.items():
            if (job := state.number_of(id)) is not None and state.tickets[job].hold:
                state.tickets[job] = attrs.evolve(state.tickets[job], hold=Stuck(refused=refused))
        self.now, self.next_poll, self.last_activity = begin - 1, begin, begin
        self.history = None if options.watch is None else History(state, options.watch)
        self.agenda = Agenda()
        self.gate = gate_for(state, self.agenda, workload.history)
        self.rules = self._rules()
        self.agenda.add(Submission(begin))
        for event in calendar_events(state):
            self.agenda.add(event)
        self.notices: list[Notice] = []
        claims = seat_running_jobs(state, self.rules, self.notices)
        for claim in claims:  # a snapshot shows them running at the first poll
            self.agenda.add(end_of(state, claim, begin + workload.snapshot))
        if workload.usage and state.charges_fairshare and not policy.accounting:
            take_reported_usage(state.fairshare, state.intake.profiles, workload.usage)
        state.fairshare.add_up_past()

    def run(self, progress: Progress | None = None) -> Schedule:
        """Run to the end. `progress` is told now and then how many jobs have left the queue."""
        while self.next_poll < NEVER:
            self._hold_poll(self.next_poll)
            if progress and not self.state.polls % 64:
                progress(self.state.submitted - sum([len(lane.jobs) for lane in self.state.queue.lanes]))
        return self.schedule()

    def run_until(self, time: int) -> None:
        """Hold every poll at or before `time`."""
        while self.next_poll <= time:
            self._hold_poll(self.next_poll)
        if (
            self.state.polls
            and (skipped := self.timer.last_by(self.now, self.agenda.next_time, time)) > self.now
        ):
            self._hold_poll(skipped)

    def run_until_started(self, ids: Iterable[str], latest: int = NEVER - 1) -> None:
        """Stop once these jobs have all started or are known never to, or after the last poll by `latest`."""
        state = self.state
        pending = [number for number in map(state.number_of, ids) if number is not None]
        while self.next_poll <= latest:
            if not (pending := [job for job in pending if state.is_to_start(job)]):
                return
            self._hold_poll(self.next_poll)

    def tell(self, event: Event) -> None:
        """Add something that happens from outside. If its time has passed, the next poll takes it in."""
        self.agenda.add(event)
        self._wake_for(event.time)

    def add(self, job: Job) -> None:
        """Expect one more job. It takes the place of one with the same id, which must be yet to come."""
        state = self.state
        state.add(job)
        self.gate = self.gate or gate_for(state, self.agenda)
        self.rules = self._rules()
        self.agenda.cancel(lambda event: isinstance(event, Submission))
        first = next(each for each in state.jobs[state.submitted :] if not each.running)
        self.tell(Submission(first.submit))

    def tickets_for(self, jobs: Sequence[Job]) -> list[Ticket]:
        """What the scheduler would make of these submissions. It does not take them."""
        return self.state.intake.admit(jobs)

    def fork(self) -> Self:
        """An independent copy."""
        twin = copy(self)
        twin.state, twin.agenda = self.state.copy(), self.agenda.copy()
        twin.history = self.history and self.history.copy(twin.state)
        twin.gate = self.gate and self.gate.copy(twin.state, twin.agenda)
        twin.rules = twin._rules()
        return twin

    def start_of(self, job_id: str) -> int | None:
        """When the job started, as far as the simulation has run."""
        state = self.state
        if (job := state.number_of(job_id)) is None:
            return None
        outcome = state.outcome(state.running[job], None) if job in state.running else state.outcomes[job]
        return outcome.start if outcome else None

    def statuses(self) -> list[Status]:
        """The jobs submitted so far, just after the last poll."""
        if self.history is None:
            raise ValueError("statuses need Options.watch to be set")
        return statuses(self.state, self.rules, self.history)

    def schedule(self) -> Schedule:
        """The result, as far as the simulation has run."""
        state, rules, over = self.state, self.rules, self.next_poll >= NEVER
        if over and state.queue.lanes and not self.history:
            # Those left waiting are told why from a poll that makes all its reservations.
            state = state.copy()
            poll(state, rules := rules_for(state, self.options.mode, Shortcuts))
        return Schedule(
            outcomes(state, rules, over=over),
            state.timeline.machine.nodes,
            self.timer.interval,
            tuple(state.preemptions),
            state.calendar.windows(),
            self.history.periods() if self.history else {},
            (*state.intake.notices(), *self.notices),
        )

    def _rules(self) -> Rules:
        """Rules hold nothing that matters, so they are made afresh whenever their state is."""
        self.state.observers.clear()
        rules = rules_for(
            self.state, self.options.mode, AllShortcuts if self.options.shortcuts else Shortcuts
        )
        if self.history:
            self.history.follow(rules)
        if self.gate:
            self.state.observers.append(self.gate)
        return rules

    def _hold_poll(self, now: int) -> None:
        state, rules, agenda, timer = self.state, self.rules, self.agenda, self.timer
        cut_short = state.runs_cut_short
        state.advance(now, timer.last_by(self.now, agenda.next_time, now - 1) if timer.interval else self.now)
        self.now = now
        if agenda.next_time <= now and agenda.apply_due(state, rules):
            self.last_activity = now
        if state.queue.lanes:
            for claim in poll(state, rules):
                agenda.add(end_of(state, claim, now + 1 if timer.step else now))
                self.last_activity = now
        if state.runs_cut_short != cut_short:
            self.last_activity = now
            agenda.cancel(lambda event: isinstance(event, End) and not event.is_due(state))
        if self.history:
            self.history.note_poll()
        self.next_poll = self._following_poll()

    def _following_poll(self) -> int:
        state, timer, now, event = self.state, self.timer, self.now, self.agenda.next_time
        last_event = len(self.agenda.heap) < 3 and self.agenda.only_edges_left()
        if not state.queue.lanes:
            over = last_event or (not state.running and self._only_calendar_left())
            return NEVER if over else timer.next_poll(now, event, NEVER)
        if now < state.chunk_until:  # time alone ends it, and it goes by rank
            return timer.next_poll(now, event if timer.interval else min(event, state.chunk_until), now)
        if timer.interval:
            following = timer.next_poll(now, event, self.rules.shortcuts.quiet_until(event))
        elif state.started and state.in_use.idle_tallies:
            return now  # the start may have freed a place under an idle limit
        elif last_event and self.rules.shortcuts.quiet_until(NEVER) < NEVER:
            following = min(event, now + IDLE_STEP)
        else:
            following = timer.next_poll(now, event, NEVER)
        if (
            last_event
            and not (state.started or state.has_preempted)
            and following > self.last_activity + time_to_wait(state, self.rules)
        ):
            return NEVER
        return following

    def _only_calendar_left(self) -> bool:
        """Standing reservations would otherwise be booked day by day, up to an event years from now."""
        state = self.state
        return state.calendar.recurs and state.submitted == len(state.jobs) and self.agenda.only_nodes_left()

    def _wake_for(self, time: int) -> None:
        if self.state.polls:
            # With the run over, timer polls were left out that the plain rules would now hold.
            resumed = self.next_poll if self.next_poll < NEVER else self.now
            self.next_poll = self.timer.next_poll(self.now, min(time, self.agenda.next_time), resumed)
