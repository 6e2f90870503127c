"""Keeps what will be free at a few future moments, and tells from it how soon a job could fit at best."""

from bisect import bisect_left

import attrs

from moabsim.sim.jobs.shapes import Shape
from moabsim.sim.nodes.bookings import opening_times
from moabsim.sim.nodes.claims import Claim, Free
from moabsim.sim.nodes.earliest import Future
from moabsim.sim.nodes.fit import rooms_beside
from moabsim.sim.nodes.timeline import Timeline
from moabsim.sim.timer import NEVER

MOST_MARKS = 12
NEAR = 16  # ends; a mark that is further off than this stays where it is


@attrs.define(eq=False)
class FreeThen:
    ended: int  # so many of the running jobs
    free: Free


class KeptFuture(Future):
    """Searches come back to much the same moments poll after poll, so each finds a mark nearby."""

    def __init__(self, timeline: Timeline) -> None:
        self.timeline = timeline
        self.running = timeline.running
        self.marks: list[FreeThen] = []  # the last used is last

    def started(self, claim: Claim) -> None:
        place = bisect_left(self.running, (claim.end, claim.job))
        for mark in self.marks:
            if place < mark.ended:
                mark.ended += 1
            else:
                mark.free.hold(claim)

    def stopped(self, claim: Claim) -> None:
        place = bisect_left(self.running, (claim.end, claim.job))
        for mark in self.marks:
            if place < mark.ended:
                mark.ended -= 1
            else:
                mark.free.release(claim)

    def after(self, ends: int) -> Free:
        if not ends:
            return self.timeline.free
        marks, nearest, distance = self.marks, None, ends
        for mark in marks:
            if -distance <= mark.ended - ends <= distance:
                nearest, distance = mark, abs(mark.ended - ends)
        if nearest is None:
            nearest = FreeThen(0, self.timeline.free.copy())
        elif distance > NEAR:
            nearest = FreeThen(nearest.ended, nearest.free.copy())
        else:
            marks.remove(nearest)
        marks.append(nearest)
        del marks[:-MOST_MARKS]
        for _, _, claim in self.running[nearest.ended : ends]:
            nearest.free.release(claim)
        for _, _, claim in self.running[ends : nearest.ended]:
            nearest.free.hold(claim)
        nearest.ended = ends
        return nearest.free

    def first_chance(self, shape: Shape, until: int, *, rounded: bool) -> int:
        """The job fits at no time before the one returned, which is at most `until`.

        From one end of a reservation to the next, it can do no better than with the reservations that are in
        its way at the first, and the processors that are free just before the second.
        """
        timeline, begin = self.timeline, self.timeline.now
        edges = {claim.end for claim in timeline.reservations}
        edges.update(opening_times(timeline.bookings, shape))
        for end in (*sorted([edge for edge in edges if begin < edge < until]), until):
            if end == NEVER or self._most(shape, begin, end, rounded) >= shape.procs:
                return begin
            begin = end
        return until

    def _most(self, shape: Shape, begin: int, end: int, rounded: bool) -> int:
        timeline, until = self.timeline, begin + shape.walltime
        nodes, begun = sum(shape.suitable.areas), []
        for claim in timeline.reservations:
            if claim.start < until and claim.end > begin:
                nodes &= ~claim.whole
                if claim.touched and claim.start <= begin and claim.end >= end:
                    begun.append(claim)
        for booking in timeline.bookings:
            if booking.start < until and booking.end > begin and not booking.admits(shape, begin):
                nodes &= ~booking.whole
        free, chunk, most = self.after(bisect_left(self.running, (end,))), shape.suitable.request.chunk, 0
        if free.procs >= shape.procs:
            for room, mask in rooms_beside(free, free.idle & nodes, begun).items():
                if room >= chunk:
                    most += (room - room % chunk if rounded else room) * (mask & nodes).bit_count()
        return most
