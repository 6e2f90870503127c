"""Reads each job's outcome, or its present status, off the state."""

from typing import TYPE_CHECKING, cast

from moabsim.sim.jobs.lanes import Lane
from moabsim.sim.options import SOFT
from moabsim.sim.results import JobState, Outcome, Status
from moabsim.sim.rules.parts import Rules
from moabsim.sim.state import State
from moabsim.sim.why.history import History
from moabsim.sim.why.reason import named_first, reasons_for
from moabsim.sim.why.slurm import name_as_slurm_does

if TYPE_CHECKING:
    from moabsim.sim.dialects.slurm.passes import WindowedPass


def outcomes(state: State, rules: Rules, *, over: bool) -> list[Outcome]:
    known = state.outcomes.copy()
    for job, lane in state.running.items():
        known[job] = state.outcome(lane, None)

    def unstarted(job: int) -> Outcome:
        shape = state.tickets[job].shape
        return Outcome(state.jobs[job], shape.credentials, shape.walltime)

    for lane in state.queue.lanes:
        reason = reasons_for(state, rules, lane)[0] if over else None
        for job in lane.jobs:
            known[job] = outcome = unstarted(job)
            outcome.reason = reason
            outcome.start = lane.past.first_start if lane.past else None
    return [outcome or unstarted(job) for job, outcome in enumerate(known)]


def statuses(state: State, rules: Rules, history: History) -> list[Status]:
    found = {}

    def has_started(job: int, job_state: JobState) -> Status:
        priority = history.starting_priorities[job]
        return Status(state.jobs[job], state.tickets[job].shape.credentials, job_state, priority, None, None)

    for job in state.running:
        found[job] = has_started(job, JobState.RUNNING)
    for job, outcome in enumerate(state.outcomes):
        if outcome and outcome.start is not None:
            found[job] = has_started(job, JobState.FINISHED)
        elif outcome:
            found[job] = _set_aside(state, rules, job, outcome)

    waiting, ranker = [], rules.ranker
    for lane in state.queue.lanes:
        reason, also = history.reasons_of(lane)
        reserved_for = lane.reservation.start if lane.reservation else None
        waiting += [
            (ranker.rank(lane, place)[:2], ranker.explain(lane, job, state.now), reason, also, reserved_for)
            for place, job in enumerate(lane.jobs)
        ]
    waiting.sort(key=lambda entry: entry[0])
    for rank, ((_, job), priority, reason, also, reserved_for) in enumerate(waiting, 1):
        credentials = state.tickets[job].shape.credentials
        found[job] = Status(
            state.jobs[job], credentials, JobState.WAITING, priority, rank, reason, also, reserved_for
        )
    if state.policy.accounting:
        name_as_slurm_does(state, cast("WindowedPass", rules.priority_pass).naming, found)
    return [found[job] for job in sorted(found)]


def _set_aside(state: State, rules: Rules, job: int, outcome: Outcome) -> Status:
    """Such a job is on neither list, so it gains queue time only if every job does."""
    if outcome.rejected or not state.is_set_aside(outcome):
        gone = JobState.REJECTED if outcome.rejected else JobState.FINISHED
        return Status(outcome.job, outcome.credentials, gone, None, None, outcome.reason)
    shape, ranker, now = state.tickets[job].shape, rules.ranker, state.now
    lane = Lane(
        shape, shape.procs, [job], violating=ranker.penalises and bool(state.tallies.blocker(shape, SOFT))
    )
    if state.clocks.restarts or state.clocks.pauses:
        lane.blocked_at = now - state.timer.step
    if ranker.reads_totals:
        ranker.begin_poll()
    passing = named_first(state, shape, outcome.reason)
    told = (passing, outcome.reason) if passing else (outcome.reason, None)
    return Status(
        outcome.job, outcome.credentials, JobState.WAITING, ranker.explain(lane, job, now), None, *told
    )
