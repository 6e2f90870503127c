"""When a run is over although jobs still wait."""

from moabsim.policy.model.standing import DAY, Recurrence
from moabsim.sim.jobs.lanes import Lane
from moabsim.sim.rules.parts import Rules
from moabsim.sim.rules.priority import Ranker
from moabsim.sim.state import State

WEEK_AND_A_DAY = 8 * DAY
YEAR = 365 * DAY


def time_to_wait(state: State, rules: Rules) -> int:
    """How long to go on, with nothing to arrive or end, in case time alone lets a waiting job start."""
    policy, lanes, ranker, now = state.policy, state.queue.lanes, rules.ranker, state.now
    remembered = policy.fairshare.interval.value * (policy.fairshare.depth.value + 1)
    waits = [0]
    if any(reservation.period.value is not Recurrence.INFINITY for reservation in policy.standing):
        waits.append(WEEK_AND_A_DAY)
    if rules.priority_pass.keeps_reservations and state.holders:
        # They may keep one another out until each has been placed again.
        waits.append(sum(lane.shape.walltime + state.timer.longest_gap for lane in state.holders))
    if any(lane.shape.profile.caps for lane in lanes):
        waits.append(remembered)
    if policy.priority.reject_negative.value:
        for lane in lanes:
            if ranker.total(lane, lane.jobs[0], now) < 0:
                waits.append(
                    _time_to_age_in(state, ranker, lane) + remembered * bool(lane.shape.profile.charged)
                )
    return max(waits)


def _time_to_age_in(state: State, ranker: Ranker, lane: Lane) -> int:
    """At least the queue time at which a negative priority reaches 0, if that is within a year."""
    job, now = lane.jobs[0], state.now
    for more in (DAY, 30 * DAY, YEAR) if lane.accrues else ():
        if ranker.total(lane, job, now + more) >= 0:
            return state.clocks.queue_time(lane, job, now) + more
    return 0
