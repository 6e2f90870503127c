"""Starts and ends jobs, and keeps every tally in step with them."""

from collections.abc import Callable
from heapq import heapify, heappop, heappush

from moabsim.sim.jobs.fairshare import Fairshare
from moabsim.sim.jobs.lanes import Lane
from moabsim.sim.jobs.queue import Queue
from moabsim.sim.jobs.shapes import Ticket
from moabsim.sim.jobs.tallies import Usage
from moabsim.sim.nodes.bookings import ENDLESS
from moabsim.sim.nodes.claims import Claim
from moabsim.sim.nodes.placement import Placement
from moabsim.sim.nodes.request import Offers
from moabsim.sim.results import Outcome
from moabsim.workload.model import FOREVER, Job


class Runner:
    def __init__(
        self,
        jobs: list[Job],
        tickets: list[Ticket],
        queue: Queue,
        placement: Placement,
        usage: Usage,
        fairshare: Fairshare,
    ) -> None:
        self.jobs = jobs
        self.tickets = tickets
        self.queue = queue
        self.placement = placement
        self.timeline = placement.timeline
        self.usage = usage
        self.fairshare = fairshare
        self.poll_interval = fairshare.poll_interval
        self.ends: list[tuple[int, int, Claim]] = [(ENDLESS, 0, Claim.__new__(Claim))]  # a heap, never empty
        self.outcomes: list[Outcome | None] = [None] * len(jobs)
        self.starts = 0
        self.ranks_running = False
        self.running: dict[int, Lane] = {}  # as they were when they started; only if `ranks_running`
        self.on_start: Callable[[Lane, int], None] | None = None

    def start(self, lane: Lane, offers: Offers) -> Lane | None:
        """Start the first job of a lane, and return the lane of the others."""
        rest = self.queue.split(lane)
        self.queue.remove(lane)
        timeline, placement = self.timeline, self.placement
        claim = placement.choose(
            placement.for_starts, lane.jobs[0], lane.shape, timeline.now, offers, timeline.free
        )
        if lane.shape.charges:
            self.usage.count_waiting(lane.shape, -1)
        self.starts += 1
        self.run(lane, claim, timeline.now + 1 if self.poll_interval else timeline.now)
        return rest

    def run(self, lane: Lane, claim: Claim, earliest_end: int) -> None:
        shape, job, start = claim.shape, claim.job, claim.start
        if self.on_start:
            self.on_start(lane, start)
        self.timeline.hold(claim)
        if shape.charges:
            self.usage.count_running(claim, 1)
        if shape.profile.accounts:
            self.fairshare.begin_charging(shape)
        if self.ranks_running:
            self.queue.ranker.clocks.wind((lane,), start)
            lane.started, lane.violating = start, False
            self.running[job] = lane

        end = start + self.jobs[job].runtime - (lane.past.work_kept if lane.past else 0)
        killed = claim.end + shape.profile.overrun
        if step := self.poll_interval:
            # The first poll past the limit cancels the job, and the next one finds it ended.
            killed = (killed // step + 2) * step
        if killed < end:
            end = killed
        if end < FOREVER:
            heappush(self.ends, (end if end > earliest_end else earliest_end, job, claim))

    def end_due(self, now: int) -> int:
        """Returns the time by which all these jobs were planned to have ended."""
        ends, planned = self.ends, now
        while ends[0][0] <= now:
            _, job, claim = heappop(ends)
            self.outcomes[job] = self.outcome(claim, now)
            self._release(claim, ended=True)
            if claim.end > planned:
                planned = claim.end
        return planned

    def interrupt(self, claim: Claim) -> None:
        self.ends = [end for end in self.ends if end[2] is not claim]
        heapify(self.ends)
        self._release(claim, ended=False)

    def outcome(self, claim: Claim, end: int | None) -> Outcome:
        job, start = claim.job, claim.start
        ticket = self.tickets[job]
        if self.ranks_running and (past := self.running[job].past) and past.first_start is not None:
            start = past.first_start
        return Outcome(
            self.jobs[job],
            ticket.credentials,
            ticket.shape.walltime,
            start,
            end,
            None,
            False,
            claim.whole,
            dict(claim.shared) if claim.touched else None,
        )

    def _release(self, claim: Claim, *, ended: bool) -> None:
        shape = claim.shape
        self.timeline.release(claim)
        if shape.charges:
            self.usage.count_running(claim, -1)
        if shape.profile.accounts:
            self.fairshare.stop_charging(shape, claim.start, ended=ended)
        if self.ranks_running:
            del self.running[claim.job]
