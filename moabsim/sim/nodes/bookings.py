"""The occurrences of standing reservations that the scheduler knows of, and whom they keep out."""

from collections.abc import Mapping, Sequence

import attrs

from moabsim.policy.standing import StandingReservation
from moabsim.sim.constant import Constant
from moabsim.sim.jobs.shapes import Shape

ENDLESS = 1 << 62


@attrs.define(eq=False)
class Booking(Constant):
    number: int  # the reservation's place in the policy, and so in `Shape.access`
    reservation: StandingReservation
    start: int
    end: int
    whole: int
    shared: Mapping[int, int]  # the processors held on nodes that are not reserved whole
    touched: int  # the mask of `shared`

    @property
    def nodes(self) -> int:
        return self.whole | self.touched

    def admits(self, shape: Shape, start: int) -> bool:
        allowed = shape.access[self.number].max_overlap
        if not allowed:
            return allowed is None
        return min(self.end, start + shape.walltime) - max(self.start, start) <= allowed

    def houses(self, shape: Shape, start: int) -> bool:
        """Whether a job confined to reservations may run in this one."""
        return shape.confined_to in ("", self.reservation.name) and self.admits(shape, start)


def housed_throughout(bookings: Sequence[Booking], shape: Shape, start: int) -> int:
    """The nodes on which a confined job is inside a reservation for all its walltime."""
    end = start + shape.walltime
    homes = [booking for booking in bookings if booking.houses(shape, start)]
    nodes = -1
    for moment in (start, *(booking.end for booking in homes if start < booking.end < end)):
        covered = 0
        for booking in homes:
            if booking.start <= moment < booking.end:
                covered |= booking.nodes
        nodes &= covered
    return nodes


def opening_times(bookings: Sequence[Booking], shape: Shape) -> list[int]:
    """The moments at which a standing reservation may stop keeping the job waiting."""
    times = []
    for booking in bookings:
        if shape.confined_to is not None:
            times.append(booking.start)
        allowed = shape.access[booking.number].max_overlap
        if allowed is not None and booking.end < ENDLESS:
            times.append(booking.end - allowed)
    return times
