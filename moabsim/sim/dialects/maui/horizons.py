"""How far ahead Maui thinks a node is free, and `last-by-horizon`."""

from moabsim.sim.dialects.maui.steps import Counts, Hold, Outlooks, Step
from moabsim.sim.nodes.claims import Free
from moabsim.sim.nodes.masks import ALL_NODES, nodes_in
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

    def horizons(self, nodes: int, beyond: int) -> list[tuple[int, int, int]]:
        """Each horizon past some time, its nodes and their free processors."""
        timeline, found = self.timeline, []
        involved = nodes & self.involved()
        plain = nodes ^ involved
        taken_whole = [
            (claim.start, claim.whole) for claim in timeline.reservations if claim.end > timeline.now
        ]
        for until, mask in (*sorted(taken_whole), (NEVER, ALL_NODES)):
            if (mask := mask & plain) and until > beyond:
                found += self._plain_horizons(mask, beyond, until)
            plain ^= mask
        for outlook in self.of(involved) if involved else ():
            if (steps := outlook.steps(1, 1)) and (reach := horizon(steps, timeline.now, 1)) > beyond:
                found.append((reach, outlook.nodes, steps[0][2] * outlook.nodes.bit_count()))
        return found

    def involved(self) -> int:
        """The nodes whose steps must be worked out."""
        nodes = 0
        for claim in self.timeline.reservations:
            nodes |= claim.touched
        for booking in self.timeline.bookings:
            nodes |= booking.nodes
        return nodes

    def _plain_horizons(self, nodes: int, beyond: int, until: int) -> list[tuple[int, int, int]]:
        """With only running jobs ahead `until` then, each end begins a step, and a horizon takes in two."""
        timeline, soonest = self.timeline, self.timeline.now + 1
        sharers, spare, idle = timeline.sharers, timeline.free.spare, nodes & timeline.free.idle
        found = [(until, idle, self.machine.procs_of(idle))] if idle else []
        for node in nodes_in(nodes ^ idle):
            first = second = until
            for claim in sharers[node]:
                if (end := claim.end) < second:
                    if end < soonest:
                        end = soonest
                    if end < first:
                        first, second = end, first
                    elif end > first:
                        second = end
            if second > beyond:
                found.append((second, 1 << node, spare[node]))
        return found


class RefundingProbe(Probe):
    """`probe-refund`: under SINGLEUSER, the end of a claim gives back a whole node for each processor."""

    def involved(self) -> int:
        nodes = super().involved()
        for claim in self.timeline.reservations:
            nodes |= claim.whole & ~self.timeline.free.idle
        return nodes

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
