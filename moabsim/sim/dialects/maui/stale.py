"""`stale-queue-time`: priority uses the queue time noted at an earlier poll."""

from collections.abc import Collection

from moabsim.sim.jobs.clocks import Clocks
from moabsim.sim.jobs.lanes import LONG_AGO, Lane


class StaleClocks(Clocks):
    """`Lane.noted` is the last poll that had the lane on a list, and its `blocked_at` then."""

    def queue_time(self, lane: Lane, job: int, now: int) -> int:
        submit = self.submits[job]
        noted_at, blocked_at = lane.noted
        waited = noted_at - (submit if submit > blocked_at else blocked_at)
        if waited > 0:
            return waited
        if lane.idle_blocker and self.restarts and not lane.accrues:
            return 0  # `ranked-again`: it has just missed the hard list, so its clock has restarted
        return now - (submit if submit > lane.blocked_at else lane.blocked_at)

    def wind(self, lanes: Collection[Lane], poll: int, until: int) -> None:
        usual = poll, LONG_AGO
        for lane in lanes:
            if lane.on_hard and lane.blocked_at == LONG_AGO:
                lane.noted = usual
                continue
            if self.restarts and not lane.accrues:
                lane.blocked_at = poll
            if lane.on_hard or lane.on_soft:
                lane.noted = poll, lane.blocked_at

    def stop(self, lane: Lane, start: int) -> None:
        self.wind((lane,), start, start)
        lane.started = start

    # A job whose noted figure is 0 is ranked by a fresh one, and may so overtake an older job.

    def take_in(self, lane: Lane, job: int, now: int) -> bool:
        first = lane.jobs[0]
        return first >= self.first_newcomer and (self.submits[job] < now or self.submits[first] == now)

    def take_over(self, lane: Lane, behind: Lane, now: int) -> bool:
        alike = (lane.blocked_at, lane.noted) == (behind.blocked_at, behind.noted)
        noted_at = lane.noted[0]
        return alike and (self.submits[lane.jobs[0]] < noted_at) == (self.submits[behind.jobs[-1]] < noted_at)
