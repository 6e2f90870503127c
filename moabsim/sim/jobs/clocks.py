"""How long a job counts as having queued."""

from collections.abc import Collection, Hashable, Sequence

from moabsim.policy.model import Accrual
from moabsim.sim.jobs.lanes import LONG_AGO, Lane


class Clocks:
    lag = False

    def __init__(self, accrual: Accrual, submits: Sequence[int]) -> None:
        self.submits = submits
        self.pauses = accrual is Accrual.ACCRUE
        self.restarts = accrual in (Accrual.QUEUEPOLICY, Accrual.FULLPOLICY)
        self.wound_to = LONG_AGO

    def queue_time(self, lane: Lane, job: int, now: int) -> int:
        submit = self.submits[job]
        clock = submit if submit > lane.blocked_at else lane.blocked_at
        return (now if now < lane.started else lane.started) - clock - lane.paused

    def arrears(self, lane: Lane, job: int, now: int) -> int:
        """The most by which the queue time may yet outgrow the time that passes."""
        return 0

    def may_go_back(self, lane: Lane) -> bool:
        return not lane.accrues

    def wind(self, lanes: Collection[Lane], poll: int) -> None:
        """Take the outcome of a poll into account. This waits for the next, so that its ranking holds."""
        for lane in lanes:
            if lane.accrues:
                continue
            if self.restarts:
                lane.blocked_at = poll
            elif self.pauses:
                lane.paused += poll - max(self.wound_to, self.submits[lane.jobs[0]], lane.blocked_at)

    def reading(self, lane: Lane) -> Hashable:
        """Lanes of one shape with the same reading may be merged."""
        return lane.blocked_at
