"""Runs a policy on a workload: which polls happen, and what comes of them."""

from collections.abc import Callable, Iterable, Sequence
from copy import deepcopy
from operator import attrgetter
from typing import Self
from zoneinfo import ZoneInfo

from moabsim.policy.model import Policy
from moabsim.sim.jobs.fairshare import Fairshare
from moabsim.sim.jobs.intake import Intake
from moabsim.sim.jobs.shapes import Ticket
from moabsim.sim.nodes.bookings import ENDLESS
from moabsim.sim.nodes.calendar import Calendar
from moabsim.sim.nodes.machine import Machine
from moabsim.sim.nodes.timeline import Timeline
from moabsim.sim.options import HARD, Options
from moabsim.sim.patience import patience
from moabsim.sim.reasons import rank_of
from moabsim.sim.results import Outcome, Schedule, Status
from moabsim.sim.rules.seating import seat_running_jobs
from moabsim.sim.scheduler import Scheduler
from moabsim.sim.why.history import Witness
from moabsim.sim.why.readout import outcomes, statuses
from moabsim.workload.model import Cluster, Job, Workload

JOBS_BETWEEN_REPORTS = 50
IDLE_STEP = 60  # with no poll interval: how often to look again when nothing else will happen


class Simulation:
    def __init__(
        self,
        policy: Policy,
        cluster: Cluster,
        workload: Workload,
        options: Options,
        variants: Sequence[Job] = (),
    ) -> None:
        """`variants` are other forms of some jobs, each of which a fork may put in its namesake's place."""
        self.policy = policy
        self.interval = policy.poll_interval.value if options.poll is None else options.poll
        self.jobs = jobs = sorted(workload.jobs, key=attrgetter("submit"))
        machine = Machine(policy, cluster)
        intake = Intake(policy, cluster, machine, [*jobs, *workload.history, *variants])
        self.tickets, others = intake.tickets[: len(jobs)], intake.tickets[len(jobs) :]
        self.variants = {
            v.id: (v, ticket) for v, ticket in zip(variants, others[len(workload.history) :], strict=True)
        }
        self.notices = intake.notices()

        self.submits = (*(ENDLESS if job.running else job.submit for job in jobs), ENDLESS)
        self.submitted = 0
        self.next_submit = min(self.submits)
        begin = workload.begin if workload.begin is not None else self._on_grid(jobs[0].submit if jobs else 0)
        self.now, self.next_poll, self.last_activity = begin - 1, begin, begin

        self.timeline = Timeline(machine)
        self.timeline.now = begin
        self.fairshare = Fairshare(
            policy.fairshare, len(intake.profiles.account_numbers), self.interval, begin
        )
        self.charges_fairshare = len(intake.profiles.account_numbers) > 1
        overlaps = {entry.max_overlap or 0 for shape in intake.shapes.values() for entry in shape.access}
        self.calendar = Calendar(policy, machine, ZoneInfo(options.timezone), overlaps)
        self.scheduler = Scheduler(
            policy, options.mode, intake.profiles, jobs, self.tickets, self.timeline, self.fairshare
        )
        self.witness = None if options.watch is None else Witness(self.scheduler, options.watch, begin)
        self._recall(workload, others, begin)

    def run(self, progress: Callable[[int], None] | None = None) -> Schedule:
        """Run to the end. `progress` is told now and then how many jobs have been submitted."""
        report_at = JOBS_BETWEEN_REPORTS if progress else ENDLESS
        while self.next_poll < ENDLESS:
            self._poll(self.next_poll)
            if self.submitted >= report_at and progress:
                progress(self.submitted)
                report_at = self.submitted + JOBS_BETWEEN_REPORTS
        return self.schedule()

    def run_until(self, time: int) -> None:
        """Hold every poll at or before `time`."""
        while self.next_poll <= time:
            self._poll(self.next_poll)
        if self.interval and self.timeline.now == self.now < time - time % self.interval:
            self._poll(time - time % self.interval)

    def run_until_started(self, ids: Iterable[str], latest: int = ENDLESS - 1) -> None:
        """Stop once these jobs have all started or are known never to, or after the last poll by `latest`."""
        wanted = set(ids)
        runner = self.scheduler.runner
        pending = {number for number, job in enumerate(self.jobs) if job.id in wanted}
        seen = None
        while self.next_poll <= latest:
            if seen != (runner.starts, self.submitted):
                seen = (runner.starts, self.submitted)
                pending -= {job for _, job, _ in self.timeline.running}
                pending = {job for job in pending if runner.outcomes[job] is None}
                if not pending:
                    return
            self._poll(self.next_poll)

    def fork(self, with_variant_of: str | None = None) -> Self:
        """An independent copy. The job to be replaced by its variant must not have been submitted yet."""
        runner = self.scheduler.runner
        shared = [self.policy, self.variants, self.submits, self.scheduler.clocks.submits]
        copied: list[list[object]] = [self.jobs, self.tickets, runner.outcomes, self.calendar.made]  # type: ignore[list-item]
        twin = deepcopy(
            self, {id(part): part for part in shared} | {id(part): part.copy() for part in copied}
        )
        if with_variant_of is not None:
            number = next(
                n for n in range(self.submitted, len(self.jobs)) if self.jobs[n].id == with_variant_of
            )
            twin.jobs[number], twin.tickets[number] = self.variants[with_variant_of]
        return twin

    def start_of(self, job_id: str) -> int | None:
        """When the job started, as far as the simulation has run."""
        for _, job, claim in self.timeline.running:
            if self.jobs[job].id == job_id:
                return self.scheduler.runner.outcome(claim, None).start
        done = reversed(self.scheduler.runner.outcomes[: self.submitted])
        return next((outcome.start for outcome in done if outcome and outcome.job.id == job_id), None)

    def statuses(self) -> list[Status]:
        """The jobs submitted so far, just after the last poll."""
        if self.witness is None:
            raise ValueError("statuses need Options.watch to be set")
        return statuses(self.scheduler, self.witness)

    def schedule(self) -> Schedule:
        """The result, as far as the simulation has run."""
        preemptor = self.scheduler.preemptor
        return Schedule(
            outcomes(self.scheduler, over=self.next_poll >= ENDLESS),
            self.timeline.machine.nodes,
            self.interval,
            tuple(preemptor.log) if preemptor else (),
            self.calendar.windows(),
            self.witness.periods() if self.witness else {},
            tuple(self.notices),
        )

    def _recall(self, workload: Workload, tickets: list[Ticket], begin: int) -> None:
        """Take in what happened before the first poll."""
        for job, ticket in zip(workload.history, tickets, strict=False):
            if job.recorded_start is not None and ticket.shape.profile.accounts:
                end = min(begin, job.recorded_start + job.runtime)
                self.fairshare.charge_earlier(ticket.shape, min(end, job.recorded_start), end)
        running = [number for number, job in enumerate(self.jobs) if job.running]
        if self.witness:
            for number in running:
                self.witness.note_submission(number, None)
        if running:
            self.scheduler.ranker.begin_poll(begin, ())
            self.notices += seat_running_jobs(self.scheduler.runner, running, snapshot=workload.snapshot)
        self.fairshare.add_up_past()

    def _poll(self, now: int) -> None:
        scheduler, timeline, witness = self.scheduler, self.timeline, self.witness
        queue, runner = scheduler.queue, scheduler.runner
        if queue.lanes and not queue.in_arrival_order:
            # Skipped polls were all like the last one held, so the latest stands for them.
            previous = now - self.interval if now - self.interval > self.now and self.interval else self.now
            scheduler.clocks.wind(queue.lanes, previous)
            scheduler.clocks.wound_to = previous
        self.now = timeline.now = now

        if self.charges_fairshare:
            self.fairshare.advance(now)
        if runner.ends[0][0] <= now:
            planned = scheduler.planner.planned_at == timeline.version
            due_by = runner.end_due(now)
            if planned:
                scheduler.planner.outlast_ends(due_by)
            self.last_activity = now
        if self.charges_fairshare:
            self.fairshare.settle()
        if scheduler.usage.expiries:
            scheduler.usage.advance(now)
        if self.calendar.next_edge <= now:
            self.calendar.advance(timeline, now)
        arrivals = self.next_submit <= now
        if arrivals:
            self._admit(now)

        starts = runner.starts
        if witness:
            witness.started_now = []
        if queue.lanes:
            scheduler.poll(arrivals=arrivals, thorough=witness is not None)
        if witness:
            witness.note_poll()
        self.next_poll = self._following_poll(started=runner.starts != starts)
        if self.next_poll >= ENDLESS and queue.lanes and not witness:
            scheduler.poll(arrivals=False, thorough=True)  # so that those left waiting can be told why

    def _admit(self, now: int) -> None:
        scheduler, submits, number = self.scheduler, self.submits, self.submitted
        while True:
            submit = submits[number]
            if submit > now:
                if submit < ENDLESS or number == len(self.jobs):
                    break
            elif (ticket := self.tickets[number]).refusal or ticket.shape.charges or self.witness:
                self._admit_with_care(number, ticket)
            else:
                scheduler.queue.submit(number, ticket.shape)
            number += 1
        self.submitted, self.next_submit, self.last_activity = number, submit, now

    def _admit_with_care(self, number: int, ticket: Ticket) -> None:
        usage, shape = self.scheduler.usage, ticket.shape
        refusal, rejected = ticket.refusal, ticket.rejected
        for check in shape.submitted:
            if rejected and check.limit.rank >= rank_of(refusal):
                break
            if (in_use := usage.in_use(check.pool) + usage.waiting[check.pool]) > check.room:
                refusal, rejected = check.refusal(HARD, in_use), True
                break
        if not rejected:
            usage.count_waiting(shape, 1)
        if refusal:
            outcome = Outcome(
                self.jobs[number], ticket.credentials, shape.walltime, reason=refusal, rejected=rejected
            )
            self.scheduler.runner.outcomes[number] = outcome
        else:
            self.scheduler.queue.submit(number, shape)
        if self.witness:
            self.witness.note_submission(number, refusal)

    def _following_poll(self, *, started: bool) -> int:
        """The next poll at which anything could happen."""
        scheduler, now, interval = self.scheduler, self.now, self.interval
        event = scheduler.runner.ends[0][0]
        if self.next_submit < event:
            event = self.next_submit
        waiting = bool(scheduler.queue.lanes)
        if event == ENDLESS:
            if started:
                self.last_activity = now
            elif not waiting or now >= self.last_activity + patience(self.policy, scheduler):
                return ENDLESS
            if not interval and not scheduler.settled:
                event = now + IDLE_STEP
        if self.calendar.next_edge < event:
            event = self.calendar.next_edge
        if not interval:
            # A start may have freed a place under an idle limit.
            return now if started and waiting and scheduler.eligibility.has_idle_limits else event
        if waiting:
            running = self.timeline.running
            if not scheduler.settled and now + interval < event:
                event = min(event, now + scheduler.lull() + 1)
            if running and now < running[0][0] < event:
                event = running[0][0]
        return self._on_grid(event) if event < ENDLESS else ENDLESS

    def _on_grid(self, time: int) -> int:
        return -(-time // self.interval) * self.interval if self.interval else time
