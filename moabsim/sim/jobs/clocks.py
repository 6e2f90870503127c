"""How long a job counts as having queued."""

from bisect import bisect_left
from collections.abc import Collection, Sequence
from copy import copy
from typing import Self

from moabsim.policy.model import Accrual
from moabsim.sim.jobs.lanes import LONG_AGO, Lane


class Clocks:
    def __init__(self, accrual: Accrual, submits: Sequence[int]) -> None:
        self.pauses = accrual is Accrual.ACCRUE
        self.restarts = accrual in (Accrual.QUEUEPOLICY, Accrual.FULLPOLICY)
        self.submits = submits
        self.origins: dict[int, int] = {}  # in place of the submit time, for a job that changed lanes
        self.wound_to = LONG_AGO
        self.need_winding = True  # False only while every clock runs
        self.first_newcomer = 0  # the jobs from this one on have seen one poll at most

    def copy(self) -> Self:
        twin = copy(self)
        twin.origins = self.origins.copy()
        return twin

    def queue_time(self, lane: Lane, job: int, now: int) -> int:
        origin = self.origins[job] if job in self.origins else self.submits[job]
        if origin < lane.blocked_at:
            origin = lane.blocked_at
        return (now if now < lane.started else lane.started) - origin - lane.paused

    def wind(self, lanes: Collection[Lane], poll: int, until: int) -> None:
        """Restart or pause the clocks of the jobs that the poll at `poll` left blocked.

        This waits for the next poll, so that a poll's ranking holds. Pauses are counted up to `until`.
        """
        stopped = [lane for lane in lanes if not lane.accrues] if self.restarts or self.pauses else []
        self.need_winding = bool(stopped)
        if self.restarts:
            for lane in stopped:
                lane.blocked_at = poll
            return
        passed, newcomer = max(0, until - self.wound_to), self.first_newcomer
        for lane in stopped:
            if lane.blocked_at != LONG_AGO:
                lane.paused += max(0, until - max(self.wound_to, lane.blocked_at))
                continue
            lane.paused += passed
            if lane.jobs[-1] >= newcomer:
                for job in lane.jobs[bisect_left(lane.jobs, newcomer) :]:
                    self.origins[job] = until - lane.paused  # blocked from the first, it has accrued nothing

    def stop(self, lane: Lane, start: int) -> None:
        """A running job keeps the queue time with which it started."""
        if not lane.accrues:
            self.wind((lane,), start, start)
            self.need_winding = True
        lane.started = start

    def take_in(self, lane: Lane, job: int, now: int) -> bool:
        """Whether a job that is just submitted can go last in the lane. If so, its clock is set for that."""
        if not self.pauses or not (lane.paused or self.origins):
            return True
        if self.queue_time(lane, lane.jobs[-1], now) < now - self.submits[job]:
            return False
        self.origins[job] = self.submits[job] - lane.paused
        return True

    def take_over(self, lane: Lane, behind: Lane, now: int) -> bool:
        """Likewise, for the younger jobs of another lane."""
        for each in (lane, behind) if self.pauses else ():
            if each.blocked_at > self.wound_to:
                return False
            if each.blocked_at > LONG_AGO:  # released from a hold: from now on, as if submitted then
                for job in each.jobs:
                    self.origins[job] = now - self.queue_time(each, job, now) - each.paused
                each.blocked_at = LONG_AGO
        if (lane.blocked_at, lane.paused) == (behind.blocked_at, behind.paused) and not self.origins:
            return True
        if self.queue_time(lane, lane.jobs[-1], now) < self.queue_time(behind, behind.jobs[0], now):
            return False
        for job in behind.jobs:
            self.origins[job] = now - self.queue_time(behind, job, now) - lane.paused
        return True
