"""Who holds which processors until when, and where a job would fit. It knows no queue policy."""

from bisect import bisect_left, insort

from moabsim.sim.bookings import ENDLESS, Booking, housed_throughout, opening_times
from moabsim.sim.claims import Claim, Free
from moabsim.sim.crowding import lowest_offer
from moabsim.sim.demand import Offers, in_chunks
from moabsim.sim.machine import Machine
from moabsim.sim.masks import ALL_NODES, nodes_in
from moabsim.sim.shapes import Shape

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
        self.version = 0  # changes whenever a job that did not fit might, priority reservations aside

    def hold(self, claim: Claim) -> None:
        self.free.hold(claim)
        insort(self.running, (claim.end, claim.job, claim))
        if claim.touched:
            for node in claim.shared:
                self.sharers.setdefault(node, []).append(claim)
        self.version += 1

    def release(self, claim: Claim) -> None:
        self.free.release(claim)
        del self.running[bisect_left(self.running, (claim.end, claim.job))]
        if claim.touched:
            for node in claim.shared:
                self.sharers[node].remove(claim)
        self.version += 1

    def rebook(self, bookings: list[Booking]) -> None:
        self.bookings = bookings
        self.version += 1

    def expected_end(self, claim: Claim) -> int:
        """A job past its walltime is expected to end in one second."""
        return max(claim.end, self.now + 1)

    def fit(self, shape: Shape, at: int, free: Free, within: int = ALL_NODES) -> Offers | None:
        """The offers of the first partition that could start the job at `at`, when `free` is free."""
        until = at + shape.walltime
        contested = 0  # partly held by a reservation of either kind
        for claim in self.reservations:
            if claim.start < until and claim.end > at:
                within &= ~claim.whole
                contested |= claim.touched
        if shape.access:
            for booking in self.bookings:
                if booking.start < until and booking.end > at:
                    if not booking.admits(shape, at):
                        within &= ~booking.whole
                        contested |= booking.touched
                    elif shape.confined_to is not None:
                        contested |= booking.touched
        if shape.confined_to is not None:
            within &= housed_throughout(self.bookings, shape, at)
        for area in shape.demand.areas:
            offers, total = self.offers(shape, at, free, area & within, contested, shape.procs)
            if total >= shape.procs:
                return offers
        return None

    def offers(
        self, shape: Shape, at: int, free: Free, nodes: int, contested: int = 0, needed: int = 0
    ) -> tuple[Offers, int]:
        """What `nodes` offer, and the total. It may give up on a total that cannot reach `needed`."""
        demand = shape.demand
        idle = free.idle & nodes
        offers = []
        total = 0
        for mask, offer in demand.idle_offers:
            if mask := mask & idle & ~contested:
                offers.append((mask, offer))
                total += offer * mask.bit_count()
        if not demand.shares:
            return offers, total
        doubtful = idle & contested & ~demand.exclusive
        at_most = total + (self.machine.procs_of(doubtful) if doubtful else 0)
        if demand.particular:
            contested = ALL_NODES
        for spare, mask in free.by_spare.items():
            if (mask := mask & nodes) and (offer := in_chunks(spare, demand.request)):
                at_most += offer * mask.bit_count()
                doubtful |= mask & contested
                if mask := mask & ~contested:
                    offers.append((mask, offer))
                    total += offer * mask.bit_count()
        if doubtful and at_most >= needed:
            for node in nodes_in(doubtful):
                if offer := self._lowest_offer(node, shape, at):
                    offers.append((1 << node, offer))
                    total += offer
        return offers, total

    def earliest(self, shape: Shape) -> Opening | None:
        """The first time from now on at which the job fits, going by walltimes."""
        at, procs = self.now, shape.procs
        others = [claim.end for claim in self.reservations]
        if self.bookings:
            others += [time for time in opening_times(self.bookings, shape) if time > at]
        others.append(ENDLESS)
        others.sort(reverse=True)
        free = self.free.copy()
        ends = iter(self.running)
        end, _, claim = next(ends, _NO_MORE)
        overdue = at + 1
        while True:
            if free.procs >= procs and (offers := self.fit(shape, at, free)):
                return at, offers, free
            while others[-1] <= at:
                others.pop()
            at = end if end > overdue else overdue
            if others[-1] < at:
                at = others[-1]
            if at == ENDLESS:
                return None
            while end <= at:
                free.release(claim)
                end, _, claim = next(ends, _NO_MORE)

    def _lowest_offer(self, node: int, shape: Shape, at: int) -> int:
        until = at + shape.walltime
        claims = [claim for claim in self.sharers.get(node, ()) if claim.end > at or at == self.now]
        claims += [c for c in self.reservations if node in c.shared and c.start < until and c.end > at]
        bookings = [b for b in self.bookings if node in b.shared and b.start < until and b.end > at]
        return lowest_offer(self.machine, node, shape, at, claims, bookings)


_NO_MORE: tuple[int, int, Claim] = (ENDLESS, 0, Claim.__new__(Claim))
