"""Where and when a priority reservation goes."""

from moabsim.sim.jobs.lanes import Lane
from moabsim.sim.jobs.shapes import Shape
from moabsim.sim.nodes.claims import Claim
from moabsim.sim.nodes.earliest import Future, earliest
from moabsim.sim.nodes.placement import Placement
from moabsim.sim.nodes.timeline import Timeline


class Reserver:
    def __init__(self, timeline: Timeline, placement: Placement) -> None:
        self.timeline = timeline
        self.placement = placement

    def find(self, lane: Lane, future: Future, not_before: int = 0) -> Claim | None:
        """For the lane's first job, around the reservations already made. Limits play no part."""
        opening = earliest(self.timeline, future, lane.shape, not_before)
        return opening and self.placement.choose(lane.jobs[0], lane.shape, *opening)

    def finds_earliest(self, shape: Shape) -> bool:
        """Whether `find` gives the plain time, whatever jobs may start or end."""
        return True

    def rounds(self, shape: Shape) -> bool:
        """Whether a node counts only for the whole chunks that it has room for."""
        return True
