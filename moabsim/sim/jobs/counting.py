"""How processors and nodes count against limits."""

from moabsim.sim.jobs.shapes import Shape
from moabsim.sim.nodes.claims import Claim
from moabsim.sim.nodes.machine import Machine
from moabsim.sim.nodes.timeline import Timeline


class Counting:
    """A node limit counts the distinct nodes that running jobs hold, plus the fewest that the job needs."""

    distinct_nodes = True  # a node that two running jobs share counts once
    reuses_nodes = False  # see `reusable_nodes`

    def nodes(self, shape: Shape) -> int:
        return -(-shape.procs // max((offer for _, offer in shape.suitable.idle_offers), default=shape.procs))

    def procs(self, machine: Machine, shape: Shape) -> int:
        return shape.procs

    def procs_held(self, claim: Claim) -> int:
        return claim.footprint.procs

    def reusable_nodes(self, timeline: Timeline, shape: Shape, counted: int, wanted: int) -> int:
        """How many of the job's nodes would add nothing, being among the shared ones `counted` already."""
        return 0
