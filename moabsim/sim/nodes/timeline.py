"""Who holds which processors until when, and where a job would fit. It knows no queue policy."""

from bisect import bisect_left, insort
from functools import reduce
from operator import or_

from moabsim.sim.jobs.shapes import Shape
from moabsim.sim.nodes.bookings import ENDLESS, Booking, opening_times
from moabsim.sim.nodes.claims import Claim, Free
from moabsim.sim.nodes.fit import best_offers, offers_of
from moabsim.sim.nodes.machine import Machine
from moabsim.sim.nodes.masks import ALL_NODES
from moabsim.sim.nodes.request import Offers

Opening = tuple[int, Offers, Free]
"""When a job fits, the offers then, and what running jobs leave free then."""


class Timeline:
    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self.now = 0
        self.free = Free.all_of(machine)
        self.running: list[tuple[int, int, Claim]] = []  # by planned end; short, so `insort` is quickest
        self.sharers: dict[int, list[Claim]] = {}  # the running jobs of each shared node
        self.reservations: list[Claim] = []
        self.bookings: list[Booking] = []
        self.version = 0  # changes with anything but the priority reservations
        self.loosened = 0  # the last version at which a job that did not fit might have begun to
        self.partly_booked = 0  # the nodes of which a standing reservation holds some processors

    def hold(self, claim: Claim) -> None:
        self.free.hold(claim)
        insort(self.running, (claim.end, claim.job, claim))
        if claim.touched:
            for node in claim.shared:
                self.sharers.setdefault(node, []).append(claim)
        self.version += 1
        if claim.touched & self.partly_booked:
            self.loosened = self.version  # it may use up the reservation's processors in place of others

    def release(self, claim: Claim) -> None:
        self.free.release(claim)
        del self.running[bisect_left(self.running, (claim.end, claim.job))]
        if claim.touched:
            for node in claim.shared:
                self.sharers[node].remove(claim)
        self.loosened = self.version = self.version + 1

    def rebook(self, bookings: list[Booking]) -> None:
        self.bookings = bookings
        self.partly_booked = reduce(or_, (booking.touched for booking in bookings), 0)
        self.loosen()

    def loosen(self) -> None:
        self.loosened = self.version = self.version + 1

    def expected_end(self, claim: Claim) -> int:
        """A job past its walltime is expected to end in one second."""
        return max(claim.end, self.now + 1)

    def fit(self, shape: Shape, within: int = ALL_NODES) -> Offers | None:
        """The offers of the first partition that could start the job now."""
        offers, total = best_offers(self, shape, self.now, self.free, within, self.reservations)
        return offers if total >= shape.procs else None

    def fits_unreserved(self, shape: Shape) -> bool:
        if shape.demand.takes_any and not shape.access and shape.confined_to is None:
            return self.free.procs >= shape.procs
        return best_offers(self, shape, self.now, self.free, ALL_NODES, ())[1] >= shape.procs

    def offers(self, shape: Shape, nodes: int) -> tuple[Offers, int]:
        """What `nodes` offer now, and the total, leaving out no node for being reserved."""
        return offers_of(self, shape, self.now, self.free, nodes, 0, (), self.reservations, 0)

    def earliest(self, shape: Shape) -> Opening | None:
        """The first time from now on at which the job fits, going by walltimes."""
        at, procs, reservations = self.now, shape.procs, self.reservations
        others = [ENDLESS]
        if reservations or self.bookings:
            others += [claim.end for claim in reservations]
            others += [time for time in opening_times(self.bookings, shape) if time > at]
            others.sort(reverse=True)
        free = self.free.copy()
        ends = iter(self.running)
        end, _, claim = next(ends, _NO_MORE)
        overdue = at + 1
        missing = 0  # at least so many processors must come free before it is worth looking again
        # How much more than a job's own processors its end can make usable on a shared node.
        demand = shape.demand
        counts_only = not (demand.particular or demand.exclusive or self.partly_booked)
        slack = demand.request.chunk - 1 if counts_only else self.machine.largest_node
        while True:
            if free.procs >= procs and missing <= 0:
                offers, total = best_offers(self, shape, at, free, ALL_NODES, reservations)
                if total >= procs:
                    return at, offers, free
                missing = procs - total
            while others[-1] <= at:
                others.pop()
            at = end if end > overdue else overdue
            if others[-1] <= at:
                at, missing = others[-1], 0
                if at == ENDLESS:
                    return None
            while end <= at:
                free.release(claim)
                missing -= claim.procs + slack * len(claim.shared) if claim.touched else claim.procs
                end, _, claim = next(ends, _NO_MORE)


_NO_MORE: tuple[int, int, Claim] = (ENDLESS, 0, Claim.__new__(Claim))
