"""The first time at which a job fits, going by walltimes."""

from bisect import bisect_left
from collections.abc import Callable
from itertools import islice
from typing import NamedTuple

from moabsim.sim.nodes.bookings import opening_times
from moabsim.sim.nodes.claims import Claim, Free
from moabsim.sim.nodes.fit import best_offers
from moabsim.sim.nodes.masks import ALL_NODES
from moabsim.sim.nodes.request import Footprint, Offers
from moabsim.sim.nodes.timeline import Timeline
from moabsim.sim.timer import NEVER

_NO_MORE: tuple[int, int, Claim] = (NEVER, 0, Claim.__new__(Claim))


class Opening(NamedTuple):
    time: int
    offers: Offers
    free: Free  # what the running jobs leave then


class Future:
    """What is free as the running jobs reach their walltimes, one after another. It only goes forward."""

    def __init__(self, timeline: Timeline) -> None:
        self.running = timeline.running
        self.free = timeline.free.copy()
        self.ended = 0

    def after(self, ends: int) -> Free:
        release = self.free.release
        for _, _, claim in self.running[self.ended : ends]:
            release(claim)
        self.ended = ends
        return self.free


Judge = Callable[[int, Free], tuple[Offers | None, int]]
"""Stands in for `best_offers`, given a time and what is free then."""


def earliest(
    timeline: Timeline, future: Future, footprint: Footprint, not_before: int = 0, judge: Judge | None = None
) -> Opening | None:
    """It is now, `not_before`, or the end of some claim or booking."""
    at, procs, suitable = timeline.now, footprint.procs, footprint.suitable
    uncountable = suitable.uncountable | suitable.exclusive | timeline.uncountable | timeline.partly_booked
    other_ends = [NEVER]
    if timeline.reservations or timeline.bookings:
        for claim in timeline.reservations:
            other_ends.append(claim.end)
            uncountable |= claim.touched & claim.footprint.suitable.uncountable
        other_ends += [time for time in opening_times(timeline.bookings, footprint) if time > at]
        other_ends.sort(reverse=True)
    overdue, ended, idle = at + 1, 0, timeline.free.procs
    if not_before > at:
        at, ended = not_before, bisect_left(timeline.running, (not_before + 1,))
        idle = future.after(ended).procs
    running = islice(timeline.running, ended, None)
    end, _, claim = next(running, _NO_MORE)
    nodes, chunk, largest = sum(suitable.areas), suitable.request.chunk, timeline.machine.largest_node
    missing = 0  # at least so many processors must come free before it is worth looking again
    while True:
        if missing <= 0 and idle >= procs:
            free = future.after(ended)
            offers, total = (
                judge(at, free) if judge else best_offers(timeline, footprint, at, free, ALL_NODES)
            )
            if offers is not None:
                return Opening(at, offers, free)
            missing = 0 if timeline.machine.pools else procs - total
        while other_ends[-1] <= at:
            other_ends.pop()
        at = end if end > overdue else overdue
        if other_ends[-1] <= at:
            at, missing = other_ends[-1], 0
            if at == NEVER:
                return None
        while end <= at:
            ended += 1
            idle += claim.procs
            if claim.touched & nodes:
                # On a shared node, an end can make more usable than the job's own processors.
                slack = largest if claim.touched & uncountable else chunk - 1
                missing -= claim.procs + slack * len(claim.shared)
            elif claim.whole & nodes:
                missing -= claim.procs
            end, _, claim = next(running, _NO_MORE)
