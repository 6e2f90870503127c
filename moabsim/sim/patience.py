"""When a run is over although jobs still wait."""

from moabsim.policy.model import Policy
from moabsim.policy.standing import DAY, Period
from moabsim.sim.jobs.lanes import Lane
from moabsim.sim.scheduler import Scheduler

WEEK_AND_A_DAY = 8 * DAY
YEAR = 365 * DAY


def patience(policy: Policy, scheduler: Scheduler) -> int:
    """How long to go on, with nothing to arrive or end, in case time alone lets a waiting job start."""
    lanes, ranker = scheduler.queue.lanes, scheduler.ranker
    memory = policy.fairshare.interval.value * (policy.fairshare.depth.value + 1)
    waits = [0]
    if any(reservation.period.value is not Period.INFINITY for reservation in policy.standing):
        waits.append(WEEK_AND_A_DAY)
    if any(lane.shape.profile.caps for lane in lanes):
        waits.append(memory)
    if scheduler.eligibility.rejects_negative:
        now = scheduler.timeline.now
        for lane in lanes:
            if ranker.total(lane, lane.jobs[0], now) < 0:
                aged = Lane(lane.shape, lane.procs, lane.jobs)
                waits.append(YEAR if ranker.total(aged, lane.jobs[0], now + YEAR) >= 0 else 0)
                waits.append(memory if lane.shape.profile.accounts else 0)
    return max(waits)
