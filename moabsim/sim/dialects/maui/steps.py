"""Maui's view of a node: how much of a job it could hold from now on, cut into steps.

That count allows for memory (`task-steps`), and another user's job leaves none (`single-user-steps`).
"""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from moabsim.sim.nodes.bookings import Booking
from moabsim.sim.nodes.claims import Claim
from moabsim.sim.nodes.machine import MEMORY
from moabsim.sim.nodes.masks import nodes_in, refine
from moabsim.sim.nodes.request import SHARED_WITHIN, Footprint, consumed
from moabsim.sim.nodes.timeline import Timeline
from moabsim.sim.timer import NEVER

Step = tuple[int, int, int]
"""Its beginning, its end and its level."""

Hold = tuple[int, int, int, int]
"""What a claim or a booking takes of a node: from when, until when, the processors and the memory."""

Counts = list[tuple[int, int]]
"""Each moment at which a hold begins or ends, from now on, with the count from then."""


class Outlook(NamedTuple):
    """What lies ahead for some nodes that are all in the same position."""

    nodes: int
    holds: list[Hold]
    welcomes: Sequence[tuple[int, int]]  # the standing reservations that admit the job
    counts: Counts

    def steps(self, chunk: int, wanted: int) -> list[Step]:
        steps = []
        begin, level = self.counts[0]
        for moment, count in self.counts:
            if count == level:
                continue
            if level >= chunk:
                if count > level >= wanted and self._overlooks(moment):
                    continue
                steps.append((begin, moment, level))
            begin, level = moment, count
        if level >= chunk:
            steps.append((begin, NEVER, level))
        return steps

    def level(self, at: int, until: int, chunk: int) -> int:
        """The count at `at`; or 0 if there is a gap before `until`."""
        level = 0
        for moment, count in self.counts:
            if moment <= at:
                level = count
            elif moment >= until:
                break
            elif count < chunk:
                return 0
        return level if level >= chunk else 0

    def _overlooks(self, moment: int) -> bool:
        for hold in self.holds:
            if hold[0] == moment:
                return True
        return bool(self.welcomes) and any(start < moment <= end for start, end in self.welcomes)


class Outlooks:
    """The nodes as one job sees them; or, with no footprint, as the probe does, which all admit."""

    def __init__(self, timeline: Timeline, footprint: Footprint | None) -> None:
        self.timeline = timeline
        self.machine = timeline.machine
        self.memory = self.owner = None
        if footprint:
            request = footprint.suitable.request
            self.memory = next((need[1:] for need in request.needs if need[0] == MEMORY), None)
            if (kind := SHARED_WITHIN.get(request.access)) is not None:
                self.owner = kind, footprint.credentials[kind]
        self.barriers: list[Booking] = []
        self.welcomes: list[Booking] = []
        for booking in timeline.bookings:
            admits = footprint is None or booking.admits(footprint, max(timeline.now, booking.start))
            (self.welcomes if admits else self.barriers).append(booking)

    def of(self, nodes: int) -> Iterator[Outlook]:
        timeline = self.timeline
        if idle := nodes & timeline.free.idle:
            yield from (self._outlook(group, ()) for group in self._alike(idle))
        busy = nodes ^ idle
        for node in nodes_in(busy):
            if tenants := timeline.sharers.get(node):
                busy ^= 1 << node
                yield self._outlook(1 << node, tenants)
        for _, _, claim in timeline.running:
            if not busy:
                break
            if held := claim.whole & busy:
                busy ^= held
                yield from (self._outlook(group, (claim,)) for group in self._alike(held))

    def holds(self, node: int, running: Sequence[Claim]) -> list[Hold]:
        timeline, bit, size = self.timeline, 1 << node, self.machine.procs[node]
        now = timeline.now
        holds = [self.hold(claim, node, now, claim.end if claim.end > now else now + 1) for claim in running]
        for claim in timeline.reservations:
            if claim.whole & bit or node in claim.shared:
                holds.append(self.hold(claim, node, claim.start, claim.end))
        for booking in self.barriers:
            if booking.nodes & bit:
                holds.append((booking.start, booking.end, booking.shared.get(node, size), 0))
        return holds

    def hold(self, claim: Claim, node: int, start: int, end: int) -> Hold:
        procs, owner = claim.shared.get(node), self.owner
        if procs is None or (owner and claim.footprint.credentials[owner[0]] != owner[1]):
            return start, end, self.machine.procs[node], 0
        memory = consumed(claim.footprint.suitable.request, MEMORY, procs) if self.memory else 0
        return start, end, procs, memory

    def counts(self, node: int, holds: list[Hold]) -> Counts:
        now = self.timeline.now
        procs, memory = self.machine.procs[node], self.machine.nodes[node].mem
        if not (self.memory and memory):
            return _counts_of_procs(procs, holds, now)
        changes = [(now, 0, 0)]
        for start, end, taken, used in holds:
            if end > now:
                changes += (start if start > now else now, -taken, -used), (end, taken, used)
        changes.sort()
        (amount, per), counts = self.memory, {}
        for moment, more_procs, more_memory in changes:
            procs += more_procs
            memory += more_memory
            counts[moment] = procs if procs * amount <= memory * per else min(procs, memory * per // amount)
        counts.pop(NEVER, None)
        return list(counts.items())

    def _outlook(self, group: int, running: Sequence[Claim]) -> Outlook:
        node = group.bit_length() - 1
        holds = self.holds(node, running)
        welcomes = [(b.start, b.end) for b in self.welcomes if b.nodes & group] if self.welcomes else []
        return Outlook(group, holds, welcomes, self.counts(node, holds))

    def _alike(self, nodes: int) -> list[int]:
        groups = refine([nodes], self.machine.alike)
        for claim in self.timeline.reservations:
            for mask in (claim.whole, *claim.portions.values()):
                if mask & nodes:
                    groups = refine(groups, (mask, ~mask))
        for booking in self.timeline.bookings:
            for mask in (booking.whole, *(1 << node for node in booking.shared)):
                if mask & nodes:
                    groups = refine(groups, (mask, ~mask))
        return groups


def _counts_of_procs(procs: int, holds: list[Hold], now: int) -> Counts:
    changes = {now: procs}
    for start, end, taken, _ in holds:
        if end > now:
            if start > now:
                changes[start] = changes.get(start, 0) - taken
            else:
                changes[now] -= taken
            changes[end] = changes.get(end, 0) + taken
    changes.pop(NEVER, None)
    moments = sorted(changes)
    return list(zip(moments, accumulate(map(changes.__getitem__, moments)), strict=True))
