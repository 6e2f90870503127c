"""Priority reservations: making them, dropping them, and not working out the same one twice."""

from collections.abc import Callable

from moabsim.sim.jobs.lanes import Lane
from moabsim.sim.jobs.shapes import Shape
from moabsim.sim.nodes.claims import Claim
from moabsim.sim.nodes.placement import Placement
from moabsim.sim.nodes.timeline import Opening, Timeline


class Planner:
    def __init__(self, timeline: Timeline, placement: Placement, *, preempting: bool) -> None:
        self.timeline = timeline
        self.placement = placement
        self.preempting = preempting  # then a start or an end may let a reserved job make room
        self.find_opening: Callable[[Shape], Opening | None] = timeline.earliest
        self.holders: list[Lane] = []
        self.last_plan: list[Claim] = []
        self.planned_at: int | None = None  # the version of the timeline for which the reservations hold
        self.hopeless: dict[Shape, int] = {}

    def drop_all(self) -> None:
        timeline = self.timeline
        self.last_plan = timeline.reservations if self.planned_at == timeline.version else []
        if self.holders:
            timeline.reservations = []
            for lane in self.holders:
                lane.reservation = None
            self.holders = []

    def drop(self, lane: Lane) -> None:
        if lane.reservation:
            self.timeline.reservations.remove(lane.reservation)
            self.holders.remove(lane)
            lane.reservation = self.planned_at = None

    def carry_over(self) -> None:
        """Jobs that have started around the reservations leave each where it would be made again."""
        timeline = self.timeline
        holds = self.placement.ignores_running_jobs and not (self.preempting or timeline.partly_booked)
        if holds and self.holders and self.planned_at is not None:
            self.planned_at = timeline.version

    def outlast_ends(self, due_by: int) -> None:
        """Jobs have ended that were to be gone before a lone reservation anyway, so it cannot move."""
        timeline = self.timeline
        made = timeline.reservations
        if len(made) == 1 and due_by + 1 < made[0].start and not timeline.bookings:
            self.carry_over()

    def as_before(self, lane: Lane) -> Claim | None:
        """The job's last reservation, if all is as it was when that was made. Then it does not fit now."""
        plan, made = self.last_plan, self.timeline.reservations
        count = len(made)
        if count < len(plan) and plan[count].job == lane.jobs[0] and self.planned_at == self.timeline.version:
            return plan[count] if not count or plan[count - 1] is made[-1] else None
        return None

    def work_out(self, lane: Lane) -> Claim | None:
        shape, version = lane.shape, self.timeline.version
        if self.hopeless.get(shape) == version:
            return None
        opening = self.find_opening(shape)
        if opening is None:
            self.hopeless[shape] = version
            return None
        at, offers, free = opening
        claim = self.placement.choose(self.placement.for_reservations, lane.jobs[0], shape, at, offers, free)
        if claim.touched:
            claim.leaves, claim.loosened = free.left_by(claim), self.timeline.loosened
        return claim

    def reserve(self, lane: Lane, claim: Claim) -> None:
        """`lane` holds one job."""
        if not self.holders:
            self.planned_at = self.timeline.version
        self.timeline.reservations.append(claim)
        self.holders.append(lane)
        lane.reservation = claim
