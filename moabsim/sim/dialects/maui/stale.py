"""`stale-queue-time`: priority uses the queue time noted at an earlier poll."""

from collections.abc import Collection, Hashable

from moabsim.sim.jobs.clocks import Clocks
from moabsim.sim.jobs.lanes import Lane


class StaleClocks(Clocks):
    lag = True

    def queue_time(self, lane: Lane, job: int, now: int) -> int:
        submit = self.submits[job]
        noted = lane.noted_at - (submit if submit > lane.noted_blocked_at else lane.noted_blocked_at)
        if noted <= 0:
            noted = now - (submit if submit > lane.blocked_at else lane.blocked_at)
        return noted - lane.paused

    def arrears(self, lane: Lane, job: int, now: int) -> int:
        return now - (lane.noted_at if lane.noted_at > self.submits[job] else now)

    def may_go_back(self, lane: Lane) -> bool:
        return not lane.accrues or lane.noted_blocked_at != lane.blocked_at

    def wind(self, lanes: Collection[Lane], poll: int) -> None:
        super().wind(lanes, poll)
        for lane in lanes:
            if lane.on_hard or lane.on_soft:
                lane.noted_at = poll
                lane.noted_blocked_at = lane.blocked_at

    def reading(self, lane: Lane) -> Hashable:
        # A job whose noted figure is 0 is ranked by a fresh one, and may so overtake an older job.
        noted = self.submits[lane.jobs[0]] < lane.noted_at
        return lane.blocked_at, lane.noted_at, lane.noted_blocked_at, noted
