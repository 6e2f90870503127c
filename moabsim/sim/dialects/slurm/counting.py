"""`nodes-as-placed`: limits count the nodes and processors that jobs are really given."""

from copy import copy
from typing import cast

from moabsim.policy.model.accounting import Accounting
from moabsim.sim.jobs.counting import Counting
from moabsim.sim.jobs.shapes import Shape
from moabsim.sim.jobs.tallies import Tallies
from moabsim.sim.nodes.claims import Claim, Free
from moabsim.sim.nodes.fit import offers_now
from moabsim.sim.nodes.machine import EXCLUSIVE_ACCESS, Machine
from moabsim.sim.nodes.masks import refine
from moabsim.sim.nodes.request import Footprint
from moabsim.sim.nodes.timeline import Timeline
from moabsim.sim.options import HARD


class NodesAsPlaced(Counting):
    reuses_nodes = True

    def __init__(self, accounting: Accounting) -> None:
        self.counts_grains = accounting.counts_grains or not accounting.grains

    def nodes(self, shape: Shape) -> int:
        return max(shape.nodes, super().nodes(shape))

    def procs(self, machine: Machine, shape: Shape) -> int:
        """Every processor counts on the nodes that a job has to itself."""
        nodes = sum(shape.suitable.areas)
        if not (nodes and shape.suitable.request.access in EXCLUSIVE_ACCESS):
            return shape.procs
        smallest = min(procs for procs, mask in machine.by_procs.items() if mask & nodes)
        return max(shape.procs, self.nodes(shape) * smallest)

    def procs_held(self, claim: Claim) -> int:
        if self.counts_grains or claim.footprint.suitable.request.access in EXCLUSIVE_ACCESS:
            return claim.procs
        return min(claim.procs, claim.footprint.procs)

    def reusable_nodes(self, timeline: Timeline, shape: Shape, counted: int, wanted: int) -> int:
        if not sum(shape.suitable.areas) & ~counted:  # wherever it goes, it adds none
            return wanted
        (unreserved := copy(timeline)).reservations = []
        offers, total = offers_now(unreserved, shape, counted & sum(shape.suitable.areas))
        return wanted if total >= shape.procs else min(wanted - 1, sum(m.bit_count() for m, _ in offers))


def counted_nodes_first(tallies: Tallies, footprint: Footprint, at: int, free: Free, nodes: int) -> list[int]:
    """A job goes where it adds least to its node limits."""
    groups, limits = [nodes], cast("Shape", footprint).limits
    for test in limits.active[HARD]:
        if test.tally in limits.by_node:
            counted = tallies.shared_nodes(test.tally)
            groups = refine(groups, (counted, ~counted))
    return groups
