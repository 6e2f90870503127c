"""Maui's view of a node: its free count from some time on, cut into steps."""

from collections.abc import Iterator
from typing import NamedTuple

from moabsim.sim.nodes.masks import nodes_in, refine
from moabsim.sim.nodes.request import Footprint
from moabsim.sim.nodes.timeline import Timeline
from moabsim.sim.timer import NEVER

Step = tuple[int, int, int]
"""Its beginning, its end and its level."""


class Outlook(NamedTuple):
    """What lies ahead for some nodes that are all in the same position."""

    nodes: int
    procs: int
    claims: list[tuple[int, int, int]]  # start, end and processors
    welcomes: list[tuple[int, int]]  # the standing reservations that admit the job

    def steps(self, at: int, chunk: int, wanted: int) -> list[Step]:
        count = self.procs
        changes: dict[int, int] = {}
        begins = set()
        for start, end, procs in self.claims:
            if end <= at:
                continue
            if start <= at:
                count -= procs
            else:
                changes[start] = changes.get(start, 0) - procs
                begins.add(start)
            if end < NEVER:
                changes[end] = changes.get(end, 0) + procs
        steps = []
        begin, level = at, count
        for moment in sorted(changes):
            count += changes[moment]
            if level >= chunk:
                if count == level or (count > level >= wanted and self._overlooks(moment, begins)):
                    continue
                steps.append((begin, moment, level))
            begin, level = moment, count
        if level >= chunk:
            steps.append((begin, NEVER, level))
        return steps

    def _overlooks(self, moment: int, begins: set[int]) -> bool:
        return moment in begins or any(start < moment <= end for start, end in self.welcomes)


def outlooks(timeline: Timeline, nodes: int, footprint: Footprint | None) -> Iterator[Outlook]:
    """With no footprint, as seen by a job that every standing reservation admits."""
    now, nodes = timeline.now, nodes & ~timeline.down
    holds = [(c.start, c.end, c.whole, c.shared, c.touched) for c in timeline.reservations]
    welcomes = []
    for b in timeline.bookings:
        if footprint is None or b.admits(footprint, max(now, b.start)):
            welcomes.append((b.start, b.end, b.nodes))
        else:
            holds.append((b.start, b.end, b.whole, b.shared, b.touched))

    def outlook(group: int, claims: list[tuple[int, int, int]]) -> Outlook:
        node = group.bit_length() - 1
        procs = timeline.machine.procs[node]
        for start, end, whole, shared, touched in holds:
            if whole & group:
                claims.append((start, end, procs))
            elif touched & group:
                claims.append((start, end, shared[node]))
        return Outlook(group, procs, claims, [(start, end) for start, end, mask in welcomes if mask & group])

    def alike(group: int) -> Iterator[int]:
        groups = refine([group], timeline.machine.by_procs.values())
        partly_held = 0
        for _, _, whole, _, touched in holds:
            if whole & group:
                groups = refine(groups, (whole, ~whole))
            partly_held |= touched
        for _, _, mask in welcomes:
            groups = refine(groups, (mask, ~mask))
        yield from refine(groups, (~partly_held,))
        yield from (1 << node for node in nodes_in(group & partly_held))

    if idle := nodes & timeline.free.idle:
        yield from (outlook(group, []) for group in alike(idle))
    busy = nodes ^ idle
    if busy & ~timeline.free.with_room():
        for _, _, claim in timeline.running:
            if held := claim.whole & busy:
                busy ^= held
                for group in alike(held):
                    size = timeline.machine.procs[group.bit_length() - 1]
                    yield outlook(group, [(now, timeline.expected_end(claim), size)])
    for node in nodes_in(busy):
        yield outlook(
            1 << node, [(now, timeline.expected_end(c), c.shared[node]) for c in timeline.sharers[node]]
        )
