"""Reads each job's outcome, or its present status, off the scheduler."""

from moabsim.sim.jobs.lanes import Lane
from moabsim.sim.options import SOFT
from moabsim.sim.results import Outcome, State, Status
from moabsim.sim.scheduler import Scheduler
from moabsim.sim.why.history import Witness
from moabsim.sim.why.reason import diagnose, named_first


def outcomes(scheduler: Scheduler, *, over: bool) -> list[Outcome]:
    runner = scheduler.runner
    known = runner.outcomes.copy()
    for _, job, claim in scheduler.timeline.running:
        known[job] = runner.outcome(claim, None)

    def unstarted(job: int) -> Outcome:
        return Outcome(runner.jobs[job], runner.tickets[job].credentials, runner.tickets[job].shape.walltime)

    for lane in scheduler.queue.lanes:
        reason = diagnose(scheduler, lane)[0] if over else None
        for job in lane.jobs:
            known[job] = outcome = unstarted(job)
            outcome.reason = reason
            outcome.start = lane.past.first_start if lane.past else None
    return [outcome or unstarted(job) for job, outcome in enumerate(known)]


def statuses(scheduler: Scheduler, witness: Witness) -> list[Status]:
    runner, ranker, now = scheduler.runner, scheduler.ranker, scheduler.timeline.now
    found = {}

    def settled(job: int, state: State) -> Status:
        priority = witness.starting_priorities[job]
        return Status(runner.jobs[job], runner.tickets[job].credentials, state, priority, None, None)

    for _, job, _ in scheduler.timeline.running:
        found[job] = settled(job, State.RUNNING)
    for job, outcome in enumerate(runner.outcomes):
        if outcome and outcome.start is not None:
            found[job] = settled(job, State.FINISHED)
        elif outcome:
            found[job] = _turned_away(scheduler, job, outcome)

    waiting = []
    for lane in scheduler.queue.lanes:
        reason, also = witness.reasons_of(lane)
        reserved_for = lane.reservation.start if lane.reservation else None
        waiting += [(ranker.explain(lane, job, now), job, reason, also, reserved_for) for job in lane.jobs]
    waiting.sort(key=lambda entry: (-entry[0].total, entry[1]))
    for rank, (priority, job, reason, also, reserved_for) in enumerate(waiting, 1):
        credentials = runner.tickets[job].credentials
        found[job] = Status(
            runner.jobs[job], credentials, State.WAITING, priority, rank, reason, also, reserved_for
        )
    return [found[job] for job in sorted(found)]


def _turned_away(scheduler: Scheduler, job: int, outcome: Outcome) -> Status:
    """A job that can never start is on neither list, so it gains queue time only if every job does."""
    if outcome.rejected:
        return Status(outcome.job, outcome.credentials, State.REJECTED, None, None, outcome.reason)
    shape, ranker, now = scheduler.runner.tickets[job].shape, scheduler.ranker, scheduler.timeline.now
    lane = Lane(
        shape, shape.procs, [job], violating=ranker.penalises and bool(scheduler.usage.blocker(shape, SOFT))
    )
    if scheduler.clocks.restarts or scheduler.clocks.pauses:
        lane.blocked_at = now - scheduler.runner.poll_interval
    if ranker.reads_totals:
        ranker.begin_poll(now, ())
    passing = named_first(scheduler, shape, outcome.reason)
    told = (passing, outcome.reason) if passing else (outcome.reason, None)
    return Status(
        outcome.job, outcome.credentials, State.WAITING, ranker.explain(lane, job, now), None, *told
    )
