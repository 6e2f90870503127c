"""How far ahead Maui thinks a node is free, and `last-by-horizon`."""

from moabsim.sim.dialects.maui.steps import Counts, Hold, Outlooks, Step
from moabsim.sim.nodes.claims import Free
from moabsim.sim.nodes.masks import nodes_in
from moabsim.sim.nodes.request import Footprint
from moabsim.sim.nodes.timeline import Timeline
from moabsim.sim.timer import NEVER


def horizon(steps: list[Step], now: int, walltime: int) -> int:
    """The moment to which a node's horizon reaches, for a job of this walltime."""
    if not steps or steps[0][0] > now:
        return now
    _, reach, first_level = steps[0]
    for number, (begin, end, level) in enumerate(steps[1:]):
        if begin != reach or (reach - now >= walltime and (number or level < first_level)):
            break
        reach = end
    return reach


class Probe(Outlooks):
    """A job of one processor and one second, which every standing reservation admits."""

    def __init__(self, timeline: Timeline) -> None:
        super().__init__(timeline, None)

    def horizons(self, nodes: int) -> list[tuple[int, int, int]]:
        """Each horizon, its nodes and their free processors."""
        timeline = self.timeline
        now, free = timeline.now, timeline.free
        involved = free.idle
        for claim in timeline.reservations:
            involved |= claim.whole | claim.touched
        for booking in timeline.bookings:
            involved |= booking.nodes
        found = []
        # Where only running jobs are ahead, each end begins a step, and the horizon takes in two steps.
        for node in nodes_in(nodes & ~involved):
            first = second = NEVER
            for claim in timeline.sharers[node]:
                end = claim.end if claim.end > now else now + 1
                if end < first:
                    first, second = end, first
                elif first < end < second:
                    second = end
            found.append((second, 1 << node, free.spare[node]))
        for outlook in self.of(nodes & involved):
            if steps := outlook.steps(1, 1):
                found.append((horizon(steps, now, 1), outlook.nodes, steps[0][2] * outlook.nodes.bit_count()))
        return found


class RefundingProbe(Probe):
    """`probe-refund`: under SINGLEUSER, the end of a claim gives back a whole node for each processor."""

    def counts(self, node: int, holds: list[Hold]) -> Counts:
        size, now = self.machine.procs[node], self.timeline.now
        refunds = [(end, NEVER, procs - procs * size, 0) for _, end, procs, _ in holds if end > now]
        return super().counts(node, holds + refunds)


class LongestHorizonFirst:
    def __init__(self, timeline: Timeline) -> None:
        self.timeline = timeline

    def __call__(self, footprint: Footprint, at: int, free: Free, nodes: int) -> list[int]:
        by_horizon: dict[int, int] = {}
        for outlook in Outlooks(self.timeline, footprint).of(nodes):
            steps = outlook.steps(footprint.suitable.request.chunk, footprint.procs)
            reach = horizon(steps, at, footprint.walltime)
            by_horizon[reach] = by_horizon.get(reach, 0) | outlook.nodes
        return [by_horizon[reach] for reach in sorted(by_horizon, reverse=True)]
