"""Where and when a priority reservation goes."""

from moabsim.sim.jobs.lanes import Lane
from moabsim.sim.jobs.shapes import Shape
from moabsim.sim.nodes.claims import Claim
from moabsim.sim.nodes.earliest import Opening, earliest
from moabsim.sim.nodes.placement import Placement
from moabsim.sim.nodes.timeline import Timeline


class Reserver:
    def __init__(self, timeline: Timeline, placement: Placement) -> None:
        self.timeline = timeline
        self.placement = placement

    def find(self, lane: Lane) -> Claim | None:
        """For the lane's first job, around the reservations already made. Limits play no part."""
        opening = self.opening(lane.shape)
        return opening and self.placement.choose(lane.jobs[0], lane.shape, *opening)

    def opening(self, shape: Shape) -> Opening | None:
        return earliest(self.timeline, shape)

    def finds_earliest(self, shape: Shape) -> bool:
        """Whether `opening` is the plain one, whatever jobs may start or end."""
        return True
