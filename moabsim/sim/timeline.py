"""Who holds which processors until when, and where a job would fit. It knows no queue policy."""

from bisect import bisect_left, insort
from collections.abc import Sequence
from functools import reduce
from operator import or_

from moabsim.sim.bookings import ENDLESS, Booking, housed_throughout, opening_times
from moabsim.sim.claims import Claim, Free, held_together
from moabsim.sim.crowding import lowest_offer, most_held
from moabsim.sim.demand import Offers, in_chunks
from moabsim.sim.machine import Machine
from moabsim.sim.masks import ALL_NODES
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
        offers, total = self._best(shape, self.now, self.free, within, self.reservations)
        return offers if total >= shape.procs else None

    def fits_unreserved(self, shape: Shape) -> bool:
        if shape.demand.takes_any and not shape.access and shape.confined_to is None:
            return self.free.procs >= shape.procs
        return self._best(shape, self.now, self.free, ALL_NODES, ())[1] >= shape.procs

    def offers(self, shape: Shape, nodes: int) -> tuple[Offers, int]:
        """What `nodes` offer now, and the total, leaving out no node for being reserved."""
        return self._offers(shape, self.now, self.free, nodes, 0, (), self.reservations, 0)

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
                offers, total = self._best(shape, at, free, ALL_NODES, reservations)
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

    def _best(
        self, shape: Shape, at: int, free: Free, within: int, reservations: Sequence[Claim]
    ) -> tuple[Offers, int]:
        """The offers of the first partition that would do; or none, and the most that any might offer."""
        until = at + shape.walltime
        barred = 0
        contested = 0  # partly held by a reservation of either kind
        begun = []
        for claim in reservations:
            if claim.start < until and claim.end > at:
                barred |= claim.whole
                if not claim.touched:
                    continue
                if claim.start <= at:
                    begun.append(claim)
                    continue
                contested |= claim.touched
                if claim.loosened == self.loosened:
                    for left, mask in claim.leaves.items():
                        if left < shape.demand.request.chunk:
                            barred |= mask
        if shape.access:
            for booking in self.bookings:
                if booking.start < until and booking.end > at:
                    if not booking.admits(shape, at):
                        barred |= booking.whole
                        contested |= booking.touched
                    elif shape.confined_to is not None:
                        contested |= booking.touched
        if barred:
            within &= ~barred
        if shape.confined_to is not None:
            within &= housed_throughout(self.bookings, shape, at)
        most = 0
        for area in shape.demand.areas:
            found = self._offers(shape, at, free, area & within, contested, begun, reservations, shape.procs)
            if found[1] >= shape.procs:
                return found
            if found[1] > most:
                most = found[1]
        return [], most

    def _offers(
        self,
        shape: Shape,
        at: int,
        free: Free,
        nodes: int,
        contested: int,
        begun: Sequence[Claim],
        reservations: Sequence[Claim],
        needed: int,
    ) -> tuple[Offers, int]:
        """It gives up once the total cannot reach `needed`; the total is then an upper bound."""
        demand = shape.demand
        reserved = 0
        for claim in begun:
            reserved |= claim.touched
        idle = free.idle & nodes
        if doubtful := idle & (contested | reserved):
            idle ^= doubtful
        offers = []
        total = 0
        for mask, offer in demand.idle_offers:
            if mask := mask & idle:
                offers.append((mask, offer))
                total += offer * mask.bit_count()
        if not demand.shares:
            return offers, total
        request = demand.request
        chunk = request.chunk
        rooms = [(mask & nodes, spare) for spare, mask in free.by_spare.items() if spare >= chunk]
        if doubtful := doubtful & ~demand.exclusive:
            rooms += [(mask & doubtful, size) for size, mask in self.machine.by_procs.items()]
        if reserved:
            held = [(0, ~reserved), *held_together(begun).items()]
            rooms = [
                (m & mask, room - n) for mask, room in rooms if mask for n, m in held if room - n >= chunk
            ]
        contested = ALL_NODES if demand.particular else contested | reserved & self.partly_booked
        hoped = []  # nodes that offer so much at most
        for mask, room in rooms:
            if mask and room >= chunk:
                offer = chunk if request.one_chunk_each else room - room % chunk
                if unsure := mask & contested:
                    hoped.append((unsure, offer))
                    mask ^= unsure
                if mask:
                    offers.append((mask, offer))
                    total += offer * mask.bit_count()
        for mask, hope in hoped:
            total += hope * mask.bit_count()
        for mask, hope in hoped:
            while mask and total >= needed:
                node = mask.bit_length() - 1
                mask ^= 1 << node
                if offer := self._lowest_offer(node, shape, at, reservations):
                    offers.append((1 << node, offer))
                total -= hope - offer
        return offers, total

    def _lowest_offer(self, node: int, shape: Shape, at: int, reservations: Sequence[Claim]) -> int:
        until = at + shape.walltime
        running = self.sharers.get(node, [])
        claims = running.copy() if at == self.now else [claim for claim in running if claim.end > at]
        for claim in reservations:
            if claim.start < until and claim.end > at and node in claim.shared:
                claims.append(claim)
        if not (shape.demand.particular or self.partly_booked):
            return in_chunks(self.machine.procs[node] - most_held(node, at, claims), shape.demand.request)
        bookings = [b for b in self.bookings if node in b.shared and b.start < until and b.end > at]
        return lowest_offer(self.machine, node, shape, at, claims, bookings)


_NO_MORE: tuple[int, int, Claim] = (ENDLESS, 0, Claim.__new__(Claim))
