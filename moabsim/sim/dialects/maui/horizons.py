"""How far ahead Maui thinks a node is free, and `last-by-horizon`."""

from operator import attrgetter

from moabsim.sim.dialects.maui.steps import Counts, Hold, Outlooks, Step
from moabsim.sim.nodes.claims import Free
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
        timeline = self.timeline
        now, free = timeline.now, timeline.free
        partly_held = reserved = 0
        for claim in timeline.reservations:
            partly_held |= claim.touched
            reserved |= claim.whole
        for booking in timeline.bookings:
            partly_held |= booking.nodes
        involved = nodes & (partly_held | reserved & ~free.idle)
        found = []
        # An idle node is free until a reservation takes it whole.
        if idle := nodes & free.idle & ~involved:
            for claim in sorted(timeline.reservations, key=attrgetter("start")) if idle & reserved else ():
                if claim.end > now and (taken := idle & claim.whole):
                    idle ^= taken
                    if claim.start > beyond:
                        found.append((claim.start, taken, self.machine.procs_of(taken)))
            if idle and beyond < NEVER:
                found.append((NEVER, idle, self.machine.procs_of(idle)))
        # Where only running jobs are ahead, each end begins a step, and the horizon takes in two steps.
        shared, sharers, spare, soonest = (
            nodes & ~(involved | free.idle),
            timeline.sharers,
            free.spare,
            now + 1,
        )
        while shared:
            shared ^= (bit := 1 << (node := shared.bit_length() - 1))
            first = second = NEVER
            for claim in sharers[node]:
                if (end := claim.end) < second:
                    if end < soonest:
                        end = soonest
                    if end < first:
                        first, second = end, first
                    elif end > first:
                        second = end
            if second > beyond:
                found.append((second, bit, spare[node]))
        for outlook in self.of(involved) if involved else ():
            if (steps := outlook.steps(1, 1)) and (reach := horizon(steps, now, 1)) > beyond:
                found.append((reach, outlook.nodes, steps[0][2] * outlook.nodes.bit_count()))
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
