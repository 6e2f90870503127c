"""Who holds which processors until when."""

from bisect import bisect_left, insort
from functools import reduce
from operator import or_
from typing import Self

import attrs

from moabsim.policy.model import NodeAccess
from moabsim.sim.nodes.bookings import Booking
from moabsim.sim.nodes.claims import Claim, Free
from moabsim.sim.nodes.machine import MEMORY, Machine
from moabsim.sim.nodes.request import SHARED_WITHIN, NodeRequest, consumed


@attrs.define(eq=False)
class Timeline:
    machine: Machine
    now: int
    free: Free
    running: list[tuple[int, int, Claim]] = attrs.Factory(list)  # by planned end, then by job
    sharers: dict[int, tuple[Claim, ...]] = attrs.Factory(dict)  # the running jobs of each shared node
    memory_left: dict[int, int] = attrs.Factory(dict)  # of the shared nodes whose memory is known and in use
    reservations: list[Claim] = attrs.Factory(list)  # the priority reservations, oldest first
    bookings: list[Booking] = attrs.Factory(list)
    partly_booked: int = 0  # the nodes of which a booking holds some processors
    choosy: int = 0  # how many running jobs share nodes, but not with just anybody
    down: int = 0  # the nodes that take no new job
    uncountable: int = 0  # see `SuitableNodes.uncountable`; for all the running jobs together
    # The shared nodes that are kept for one user, group and so on: by its place in `Credentials` and its
    # name, and with no name for all of that kind.
    kept_for: dict[tuple[int, str | None], int] = attrs.Factory(dict)

    @classmethod
    def empty(cls, machine: Machine, now: int = 0) -> Self:
        return cls(machine, now, Free.all_of(machine))

    def copy(self) -> Self:
        return attrs.evolve(
            self,
            free=self.free.copy(),
            running=self.running.copy(),
            sharers=self.sharers.copy(),
            memory_left=self.memory_left.copy(),
            reservations=self.reservations.copy(),
            kept_for=self.kept_for.copy(),
        )

    def hold(self, claim: Claim) -> None:
        self.free.hold(claim)
        insort(self.running, (claim.end, claim.job, claim))
        if claim.touched:
            sharers = self.sharers
            for node in claim.shared:
                sharers[node] = (*sharers[node], claim) if node in sharers else (claim,)
            self._mark(claim, claim.touched)
            self._count_shared(claim, -1)

    def release(self, claim: Claim) -> None:
        self.free.release(claim)
        del self.running[bisect_left(self.running, (claim.end, claim.job))]
        if not claim.touched:
            return
        sharers = self.sharers
        for node in claim.shared:
            place = (tenants := sharers[node]).index(claim)
            sharers[node] = tenants[:place] + tenants[place + 1 :]
        self._count_shared(claim, 1)
        if marked := claim.touched & claim.footprint.suitable.uncountable:
            self.uncountable &= ~marked
            for key in _keys(claim):
                self.kept_for[key] &= ~marked
            for node in claim.shared:
                for other in sharers[node]:
                    self._mark(other, 1 << node)

    def rebook(self, bookings: list[Booking]) -> None:
        self.bookings = bookings
        self.partly_booked = reduce(or_, (booking.touched for booking in bookings), 0)

    def idle_procs(self) -> int:
        """Those that no running job claims, on the nodes that are up."""
        return self.free.procs_outside(self.down) if self.down else self.free.procs

    def ruled_by_memory(self, request: NodeRequest) -> int:
        """The nodes on which running jobs can keep this request out only by their processors and memory."""
        needs = request.needs
        if self.choosy or request.access is not NodeAccess.SHARED or request.class_procs:
            return 0
        return 0 if len(needs) > 1 or (needs and needs[0][0] != MEMORY) else ~self.machine.ruled

    def _count_shared(self, claim: Claim, sign: int) -> None:
        request, left, nodes = claim.footprint.suitable.request, self.memory_left, self.machine.nodes
        if request.access is not NodeAccess.SHARED:
            self.choosy -= sign
        for node, procs in claim.shared.items() if request.needs or request.arrangement else ():
            if stock := nodes[node].mem:
                left[node] = left.get(node, stock) + sign * consumed(request, MEMORY, procs)
                if left[node] == stock:
                    del left[node]

    def _mark(self, claim: Claim, nodes: int) -> None:
        if marked := nodes & claim.footprint.suitable.uncountable:
            self.uncountable |= marked
            for key in _keys(claim):
                self.kept_for[key] = self.kept_for.get(key, 0) | marked


def _keys(claim: Claim) -> tuple[tuple[int, str | None], ...]:
    kind = SHARED_WITHIN.get(claim.footprint.suitable.request.access)
    return () if kind is None else ((kind, None), (kind, claim.footprint.credentials[kind]))
