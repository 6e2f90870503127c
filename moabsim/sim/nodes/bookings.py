"""The occurrences of standing reservations that the scheduler knows of, and whom they keep out."""

from collections.abc import Mapping, Sequence

import attrs

from moabsim.policy.model.standing import StandingReservation
from moabsim.sim.nodes.request import Footprint
from moabsim.sim.timer import NEVER


@attrs.define(eq=False)
class Booking:
    number: int  # the reservation's place in the policy, and so in `Footprint.access`
    reservation: StandingReservation
    start: int
    end: int
    whole: int
    shared: Mapping[int, int]  # the processors held on nodes that are not reserved whole
    touched: int  # the mask of `shared`

    @property
    def nodes(self) -> int:
        return self.whole | self.touched

    def admits(self, footprint: Footprint, start: int) -> bool:
        allowed = footprint.access[self.number].max_overlap
        if not allowed:
            return allowed is None
        # One that rolls back lets in a job that ends within the offset, counted from the job's own start.
        rolls = self.reservation.rollback is not None and self.reservation.rollback.value == allowed
        return (
            min(self.end, start + footprint.walltime) - (start if rolls else max(self.start, start))
            <= allowed
        )

    def houses(self, footprint: Footprint, start: int) -> bool:
        """Whether a job confined to reservations may run in this one."""
        return footprint.confined_to in ("", self.reservation.name) and self.admits(footprint, start)


def housed_throughout(bookings: Sequence[Booking], footprint: Footprint, start: int) -> int:
    """The nodes on which a confined job is inside a reservation for all its walltime."""
    end = start + footprint.walltime
    homes = [booking for booking in bookings if booking.houses(footprint, start)]
    nodes = -1
    for moment in (start, *(booking.end for booking in homes if start < booking.end < end)):
        covered = 0
        for booking in homes:
            if booking.start <= moment < booking.end:
                covered |= booking.nodes
        nodes &= covered
    return nodes


def opening_times(bookings: Sequence[Booking], footprint: Footprint) -> list[int]:
    """The moments at which a standing reservation may stop keeping the job waiting."""
    times = []
    for booking in bookings:
        if footprint.confined_to is not None:
            times.append(booking.start)
        allowed = footprint.access[booking.number].max_overlap
        if allowed is not None and booking.end < NEVER:
            times.append(booking.end - allowed)
    return times
