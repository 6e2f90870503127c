"""All that the scheduler knows at one moment, and every way in which it changes. It is cheap to copy."""

from bisect import bisect_right
from copy import copy
from operator import attrgetter
from typing import Self

from moabsim.policy.admission import reported_before
from moabsim.sim import reasons
from moabsim.sim.jobs.clocks import Clocks
from moabsim.sim.jobs.fairshare import FairshareUsage
from moabsim.sim.jobs.intake import Intake
from moabsim.sim.jobs.lanes import Lane
from moabsim.sim.jobs.queue import Queue
from moabsim.sim.jobs.shapes import Shape, Ticket
from moabsim.sim.jobs.tallies import Tallies
from moabsim.sim.nodes.calendar import Calendar
from moabsim.sim.nodes.claims import Claim
from moabsim.sim.nodes.timeline import Timeline
from moabsim.sim.options import HARD
from moabsim.sim.results import Outcome, Preemption
from moabsim.sim.timer import NEVER, Timer
from moabsim.workload.model import Job

POLLS_BETWEEN_MERGES = 32


class Observer:
    """Is told of each change to a state, and changes nothing itself."""

    def submitted(self, job: int) -> None:
        """The job has been queued, set aside or refused."""

    def queue_changed(self, lane: Lane) -> None:
        """A job has joined the lane, or left it without starting."""

    def started(self, lane: Lane, claim: Claim) -> None: ...

    def stopped(self, lane: Lane, claim: Claim) -> None:
        """The job has ended or been preempted."""

    def withdrawn(self, job: int) -> None:
        """The job has been deleted while it waited."""

    def nodes_changed(self) -> None:
        """Some have gone or returned, or a booking has reached an edge."""


class State:
    """Jobs are known by their places in `jobs`, which is in order of submission."""

    def __init__(
        self,
        intake: Intake,
        jobs: list[Job],
        tickets: list[Ticket],
        timer: Timer,
        clocks: Clocks,
        calendar: Calendar,
        begin: int,
    ) -> None:
        self.policy = intake.policy
        self.intake = intake
        self.in_use = intake.profiles.in_use
        self.timer = timer
        self.now = begin
        self.polls = 0
        self.observers: list[Observer] = []

        self.jobs = jobs
        self.tickets = tickets
        self.shares_tickets = False  # with a copy
        self.submitted = 0  # the first job yet to come
        self.outcomes: list[Outcome | None] = [None] * len(jobs)  # of jobs that ended, or are set aside
        self.clocks = clocks
        self.queue = Queue(clocks)
        self.holders: list[Lane] = []  # of the priority reservations, in the timeline's order
        self.running: dict[int, Lane] = {}
        self.started: list[Claim] = []  # by this poll
        self.preemptions: list[Preemption] = []
        self.runs_cut_short = 0
        self.chunk_until = -NEVER  # until then, backfill keeps free processors for a large job

        self.timeline = Timeline.empty(intake.machine, begin)
        self.calendar = calendar
        self.outages: tuple[int, ...] = ()  # the nodes of each
        self.tallies = Tallies(intake.counting, self.timeline, counts_waiting=self.in_use.counts_waiting)
        self.tallies_known = len(intake.profiles.tallies)
        self.charges_fairshare = self.policy.fairshare.metric.value is not None
        members = len(intake.profiles.member_numbers)
        self.fairshare = FairshareUsage(self.policy.fairshare, members, timer.step, begin)
        self._numbers: dict[str, int] = {}

    def copy(self) -> Self:
        """It has no observers."""
        self.shares_tickets = True
        twin = copy(self)
        twin.observers, twin.started = [], self.started.copy()
        twin.outcomes, twin.running = self.outcomes.copy(), self.running.copy()
        twin.preemptions = self.preemptions.copy()
        twin.clocks = self.clocks.copy()
        twin.queue, twins = self.queue.copy(twin.clocks)
        twin.holders = [twins[lane] for lane in self.holders]
        twin.timeline, twin.calendar = self.timeline.copy(), self.calendar.copy()
        twin.tallies, twin.fairshare = self.tallies.copy(twin.timeline), self.fairshare.copy()
        return twin

    def number_of(self, job_id: str) -> int | None:
        if not self._numbers:
            self._numbers.update((job.id, number) for number, job in enumerate(self.jobs))
        return self._numbers.get(job_id)

    def is_to_start(self, job: int) -> bool:
        """Whether the job has yet to start, and still might."""
        outcome = self.outcomes[job]
        if outcome is None:
            return job not in self.running
        return self.is_held(job)

    def is_held(self, job: int) -> bool:
        """Whether the job is set aside until it is released."""
        if (outcome := self.outcomes[job]) is None or outcome.reason is None:
            return False
        return outcome.reason is self.tickets[job].hold or isinstance(outcome.reason, reasons.Awaits)

    @property
    def has_preempted(self) -> bool:
        """In this poll."""
        return bool(self.preemptions) and self.preemptions[-1].time == self.now

    @property
    def has_reservation_for_now(self) -> bool:
        return any(claim.start <= self.now for claim in self.timeline.reservations)

    def advance(self, now: int, previous: int) -> None:
        """Move on to a poll. `previous` is the one before it, which may have been skipped."""
        clocks, until = self.clocks, previous if self.timer.step else now
        if clocks.need_winding:
            clocks.wind(self.queue.lanes, previous, until)
        clocks.wound_to, clocks.first_newcomer = until, self.submitted
        self.now = self.timeline.now = now
        self.started = []
        self.polls += 1
        if not self.polls % POLLS_BETWEEN_MERGES and len(self.queue.lanes) > 1:
            self.queue.merge(now)
        if self.charges_fairshare:
            self.fairshare.advance(now)
        if self.tallies.walltime_ends:
            self.tallies.advance()

    # Jobs come and go.

    def add(self, job: Job) -> None:
        """Expect one more job, or another form of one that is yet to come."""
        (ticket,) = self.intake.admit([job])
        jobs, tickets, outcomes = self.jobs.copy(), self.tickets.copy(), self.outcomes
        submits = list(self.clocks.submits)
        fixed = max(self.submitted, max(self.running, default=-1) + 1)
        place = self.number_of(job.id)
        if place is not None and (place < self.submitted or jobs[place].running):
            raise ValueError(f"job {job.id} has been submitted already")
        if place is not None and jobs[place].submit == job.submit:
            jobs[place], tickets[place] = job, ticket
        else:
            if place is not None:
                del jobs[place], tickets[place], outcomes[place], submits[place]
            place = bisect_right(jobs, job.submit, fixed, key=attrgetter("submit"))
            jobs[place:place], tickets[place:place] = [job], [ticket]
            outcomes[place:place], submits[place:place] = [None], [job.submit]
            self._numbers = {}
        self.jobs, self.tickets, self.clocks.submits = jobs, tickets, submits
        self.fairshare.make_room(len(self.intake.profiles.member_numbers))
        self._count_again()

    def submit(self, job: int) -> None:
        ticket = self.tickets[job]
        if ticket.overflow:
            ticket = next(filter(self._finds_a_place, (ticket, *ticket.overflow)), ticket)
            self._own_tickets()[job] = ticket
        limits = ticket.shape.limits
        refusal, rejected = ticket.hold or ticket.refusal, ticket.rejected
        for test in limits.submitted:
            if rejected and not reported_before(test.limit, reasons.limit_behind(refusal)):
                break
            if (in_use := self.tallies.in_use(test.tally) + self.tallies.waiting[test.tally]) > test.room:
                refusal, rejected = test.reason(HARD, in_use), True
                break
        if self.tallies.counts_waiting and not rejected:
            self.tallies.count_waiting(limits, 1)
        if refusal:
            self._set_aside(job, refusal, rejected=rejected)
        elif self.jobs[job].uncounted:
            self.queue.add(lane := Lane(ticket.shape, ticket.shape.procs, [job], self._accrues_from(job)))
        else:
            lane = self.queue.submit(job, ticket.shape, self.now)
        for observer in self.observers:
            if not refusal:
                observer.queue_changed(lane)
            observer.submitted(job)

    def release(self, job: int, since: int | None = None) -> None:
        """Let a held job into the queue. Its queue time begins now, or `since`."""
        ticket = self.tickets[job]
        if ticket.refusal:
            self.keep_held(job, ticket.refusal)
        elif self.is_held(job):
            self.outcomes[job] = None
            since = self.now if since is None else max(since, self._accrues_from(job))
            self._enqueue(Lane(ticket.shape, ticket.shape.procs, [job], blocked_at=since))

    def keep_held(self, job: int, reason: reasons.Reason) -> None:
        """If the job is held, it stays out of the queue, now for this reason."""
        if self.is_held(job):
            self._set_aside(job, reason)
            shape = self.tickets[job].shape
            for observer in self.observers:
                observer.queue_changed(Lane(shape, shape.procs, [job]))

    def reshape(self, job: int, shape: Shape) -> None:
        """If the job is in the queue, it goes on waiting in another shape, which counts for as much."""
        if lane := self.queue.lane_alone(job):
            self.take_waiting(job)
            lane.shape = shape
            self.tallies.count_waiting(shape.limits, 1)
            self._enqueue(lane)

    def reroute(self, lane: Lane, shape: Shape) -> None:
        """The jobs of a lane go on waiting under other credentials."""
        self.queue.split(lane, len(lane.jobs))  # so no newcomer joins it
        self.queue.remove(lane)
        self.tallies.count_waiting(lane.shape.limits, -len(lane.jobs))
        self.tallies.count_waiting(shape.limits, len(lane.jobs))
        for job in lane.jobs:
            self._own_tickets()[job] = Ticket(shape)
        lane.shape, lane.procs = shape, shape.procs
        self._enqueue(lane)

    def withdraw(self, job: int) -> None:
        """A job that runs ends now, and one that waits never starts."""
        if lane := self.running.get(job):
            self.cancel(lane)
        elif self.take_waiting(job):
            self._set_aside(job, reasons.Withdrawn())
            for observer in self.observers:
                observer.withdrawn(job)

    def take_waiting(self, job: int) -> Lane | None:
        """Take a job that waits, in the queue or set aside, from where it is."""
        if lane := self.queue.lane_alone(job):
            self.drop_reservation(lane)
            self.queue.remove(lane)
        elif self.is_set_aside(self.outcomes[job]):
            shape, self.outcomes[job] = self.tickets[job].shape, None
            lane = Lane(shape, shape.procs, [job])
        else:
            return None
        self.tallies.count_waiting(lane.shape.limits, -1)
        for observer in self.observers:
            observer.queue_changed(lane)
        return lane

    # Jobs start and stop.

    def start(self, lane: Lane, claim: Claim) -> None:
        """Start the first job of a lane. The others wait on in a lane of their own."""
        self.queue.split(lane)
        self.queue.remove(lane)
        if self.tallies.counts_waiting:
            self.tallies.count_waiting(lane.shape.limits, -1)
        self.started.append(claim)
        self.run(lane, claim)

    def run(self, lane: Lane, claim: Claim) -> None:
        """`lane` holds the one job, and is not in the queue."""
        shape = lane.shape
        self.timeline.hold(claim)
        if shape.limits.charges:
            self.tallies.count_running(shape.limits, claim, 1)
        if shape.profile.charged:
            self.fairshare.begin_charging(shape, self.fairshare.speed_on(self.timeline.machine, claim))
        self.running[claim.job], lane.claim = lane, claim
        for observer in self.observers:
            observer.started(lane, claim)
        self.clocks.stop(lane, claim.start)
        lane.violating = False

    def finish(self, lane: Lane, end: int) -> None:
        self.outcomes[lane.jobs[0]] = self.outcome(lane, end)
        self._stop(lane, ended=True)
        if self.clocks.origins:
            self.clocks.origins.pop(lane.jobs[0], None)

    def cancel(self, lane: Lane) -> None:
        self.outcomes[lane.jobs[0]] = self.outcome(lane, self.now)
        self._stop(lane, ended=False)

    def requeue(self, lane: Lane, waiting: Lane) -> None:
        """Stop a running job, and put it back in the queue as `waiting`."""
        self._stop(lane, ended=False)
        self.tallies.count_waiting(waiting.shape.limits, 1)
        self._enqueue(waiting)

    def outcome(self, lane: Lane, end: int | None) -> Outcome:
        """Of a job that runs."""
        claim = lane.claim
        shape, start = self.tickets[claim.job].shape, claim.start
        if lane.past and lane.past.first_start is not None:
            start = lane.past.first_start
        shared = dict(claim.shared) if claim.touched else None
        return Outcome(
            self.jobs[claim.job],
            shape.credentials,
            shape.walltime,
            start,
            end,
            None,
            False,
            claim.whole,
            shared,
        )

    # Priority reservations are made and dropped.

    def reserve(self, lane: Lane, claim: Claim) -> None:
        """For the first job of the lane."""
        self.queue.split(lane)
        self.timeline.reservations.append(claim)
        self.holders.append(lane)
        lane.reservation = claim

    def drop_reservation(self, lane: Lane) -> None:
        if lane.reservation:
            self.timeline.reservations.remove(lane.reservation)
            self.holders.remove(lane)
            lane.reservation = None

    def drop_reservations(self, but_first: int = 0) -> None:
        for lane in self.holders[but_first:]:
            lane.reservation = None
        self.holders = self.holders[:but_first]
        self.timeline.reservations = self.timeline.reservations[:but_first]

    # Nodes go and return, and bookings begin and end.

    def set_outages(self, outages: tuple[int, ...]) -> None:
        self.outages, self.timeline.down = outages, 0
        for nodes in outages:
            self.timeline.down |= nodes
        for observer in self.observers:
            observer.nodes_changed()

    def update_bookings(self) -> int:
        """Returns the time of the next edge."""
        edge = self.calendar.advance(self.timeline)
        for observer in self.observers:
            observer.nodes_changed()
        return edge

    def _accrues_from(self, job: int) -> int:
        """Where every wait counts, so does the part that the real scheduler has left out."""
        submitted, clocks = self.jobs[job], self.clocks
        uncounted = submitted.uncounted if clocks.pauses or clocks.restarts else 0
        return min(self.now, submitted.submit + uncounted)

    def _own_tickets(self) -> list[Ticket]:
        if self.shares_tickets:
            self.tickets, self.shares_tickets = self.tickets.copy(), False
        return self.tickets

    def _finds_a_place(self, ticket: Ticket) -> bool:
        tallies, places = self.tallies, ticket.shape.profile.entitlements.places
        tests = (test for test in ticket.shape.limits.active[HARD] if test.limit in places)
        return all(tallies.in_use(test.tally) + tallies.waiting[test.tally] <= test.room for test in tests)

    def _enqueue(self, lane: Lane) -> None:
        self.queue.add(lane)
        for observer in self.observers:
            observer.queue_changed(lane)

    def _set_aside(self, job: int, reason: reasons.Reason, *, rejected: bool = False) -> None:
        shape = self.tickets[job].shape
        self.outcomes[job] = Outcome(
            self.jobs[job], shape.credentials, shape.walltime, reason=reason, rejected=rejected
        )

    def is_set_aside(self, outcome: Outcome | None) -> bool:
        """Whether the job still counts as waiting, though it is in no lane."""
        if outcome is None or outcome.start is not None:
            return False
        return not (outcome.rejected or isinstance(outcome.reason, reasons.Withdrawn))

    def _stop(self, lane: Lane, *, ended: bool) -> None:
        shape, claim = lane.shape, lane.claim
        self.timeline.release(claim)
        if shape.limits.charges:
            self.tallies.count_running(shape.limits, claim, -1)
        if shape.profile.charged:
            speed = self.fairshare.speed_on(self.timeline.machine, claim)
            self.fairshare.stop_charging(shape, claim.start, speed, ended=ended)
        del self.running[claim.job]
        self.runs_cut_short += not ended
        if (chunking := self.policy.chunking) and ended:
            large = (waiting.procs >= chunking.size.value for waiting in self.queue.lanes)
            if self.chunk_until <= self.now and any(large):
                self.chunk_until = self.now + chunking.duration.value
        for observer in self.observers:
            observer.stopped(lane, claim)

    def _count_again(self) -> None:
        """A new job may bring a limit that counts the jobs already here."""
        counts_waiting = self.in_use.counts_waiting
        if (self.tallies_known, self.tallies.counts_waiting) == (
            len(self.intake.profiles.tallies),
            counts_waiting,
        ):
            return
        self.tallies_known = len(self.intake.profiles.tallies)
        self.tallies = tallies = Tallies(self.intake.counting, self.timeline, counts_waiting=counts_waiting)
        for lane in self.running.values():
            tallies.count_running(lane.shape.limits, lane.claim, 1)
        tallies.advance()
        for lane in self.queue.lanes:
            tallies.count_waiting(lane.shape.limits, len(lane.jobs))
        for job, outcome in enumerate(self.outcomes[: self.submitted]):
            if self.is_set_aside(outcome):
                tallies.count_waiting(self.tickets[job].shape.limits, 1)
