"""Puts aside the jobs that a mere count of free processors keeps out, until that count has grown."""

from bisect import insort
from operator import itemgetter

import attrs

from moabsim.sim.jobs.lanes import Lane
from moabsim.sim.jobs.shapes import Shape
from moabsim.sim.nodes.claims import Claim
from moabsim.sim.nodes.masks import ALL_NODES
from moabsim.sim.nodes.timeline import Timeline
from moabsim.sim.timer import NEVER

_procs = itemgetter(0)


@attrs.define(eq=False)
class Shelf:
    """For the jobs that want chunks of one size on the same nodes."""

    nodes: int
    size: int
    closed: frozenset[int]  # the reservations whose nodes do not count while they are in force
    lanes: list[tuple[int, int, Lane]] = attrs.Factory(list)  # with processors and walltime; smallest first
    free: int = 0  # the processors in such chunks; between counts, a bound while there are lanes
    beside: int = 0  # those of them that are not on the `barred` nodes
    barred: int = 0
    changes: int = -1  # to the running jobs, when they were counted

    def count(self, timeline: Timeline, changes: int, barred: int) -> None:
        free, nodes, size, total, taken = timeline.free, self.nodes, self.size, 0, 0
        if timeline.down:
            nodes &= ~timeline.down
        if self.closed:
            for booking in timeline.bookings:
                if booking.number in self.closed and booking.start <= timeline.now < booking.end:
                    nodes &= ~booking.whole
        if idle := free.idle & nodes:
            for room, mask in free.machine.by_procs.items():
                if mask := mask & idle:
                    room -= room % size
                    total += room * mask.bit_count()
                    taken += room * (mask & barred).bit_count()
        for room, mask in free.by_spare.items():
            if room >= size and (mask := mask & nodes):
                room -= room % size
                total += room * mask.bit_count()
                if mask := mask & barred:
                    taken += room * mask.bit_count()
        self.free, self.beside, self.barred, self.changes = total, total - taken, barred, changes


class Shelves:
    """A lane is on its shelf if its nodes have too little free; or too little beside the first reservation,
    before which it cannot end."""

    def __init__(self, timeline: Timeline) -> None:
        self.timeline = timeline
        self.changes = 0  # to the running jobs
        self.by_shape: dict[Shape, Shelf] = {}
        self.by_request: dict[tuple[int, int, frozenset[int]], Shelf] = {}
        self.holding: dict[Lane, Shelf] = {}
        self.in_use: dict[Shelf, None] = {}
        self.grown: dict[Shelf, None] = {}  # some of their lanes may fit by now
        self.held_back: dict[Shelf, None] = {}  # some might, but for the first reservation

    def clear(self) -> None:
        for shelf in self.in_use:
            shelf.lanes = []
        self.holding, self.in_use, self.grown, self.held_back = {}, {}, {}, {}
        self.changes += 1

    def stopped(self, claim: Claim) -> None:
        self.changes += 1
        if not self.in_use:
            return
        nodes, procs, shared = claim.whole | claim.touched, claim.procs, len(claim.shared)
        room = NEVER if claim.whole or shared != 1 else self.timeline.free.on(nodes.bit_length() - 1)
        for shelf in self.in_use:
            if room >= shelf.size and nodes & shelf.nodes:
                shelf.free += procs + (shelf.size - 1) * shared
                if shelf.free >= shelf.lanes[0][0]:
                    self.grown[shelf] = None

    def first_reservation_gone(self) -> None:
        self.grown |= self.held_back
        self.held_back = {}

    def put_aside(self, lane: Lane, idle: int, gap: int, barred: int) -> bool:
        """If the count keeps it out. After the `gap`, the first reservation takes the `barred` nodes."""
        shape, procs = lane.shape, lane.procs
        shelf = self.by_shape.get(shape) or self._shelf_for(shape)
        if procs > idle:
            if not shelf.lanes and shelf.changes != self.changes:
                shelf.free = idle
        else:
            if shelf.changes != self.changes or shelf.barred != barred:
                shelf.count(self.timeline, self.changes, barred)
            if procs <= shelf.free:
                if procs <= shelf.beside or shape.walltime <= gap:
                    return False
                self.held_back[shelf] = None
        insort(shelf.lanes, (procs, shape.walltime, lane), key=_procs)
        self.holding[lane], self.in_use[shelf] = shelf, None
        return True

    def take_down(self, idle: int, gap: int, barred: int) -> dict[Lane, None]:
        """Those that the count no longer keeps out."""
        lanes: dict[Lane, None] = {}
        grown, self.grown = self.grown, {}
        for shelf in grown:
            self.held_back.pop(shelf, None)
            if shelf.lanes[0][0] > idle:
                continue
            if shelf.changes != self.changes or shelf.barred != barred:
                shelf.count(self.timeline, self.changes, barred)
            free, beside, staying, seen = shelf.free, shelf.beside, [], 0
            for entry in shelf.lanes:
                procs, walltime, lane = entry
                if procs > free:
                    break
                seen += 1
                if procs > beside and walltime > gap:
                    staying.append(entry)
                elif self.holding.pop(lane, None):
                    lanes[lane] = None
            if staying:
                self.held_back[shelf] = None
            if seen > len(staying):
                shelf.lanes[:seen] = staying
                if not shelf.lanes:
                    del self.in_use[shelf]
        return lanes

    def any_might_fit(self, idle: int) -> bool:
        """With no reservation in the way."""
        for shelf in list(self.grown):
            if shelf.lanes[0][0] <= idle:
                if shelf.changes != self.changes:
                    shelf.count(self.timeline, self.changes, shelf.barred)
                if shelf.lanes[0][0] <= shelf.free:
                    return True
            del self.grown[shelf]
            self.held_back.pop(shelf, None)
        return bool(self.held_back)

    def _shelf_for(self, shape: Shape) -> Shelf:
        suitable = shape.suitable
        nodes, size = (ALL_NODES, 1) if suitable.arranged else (sum(suitable.areas), suitable.request.chunk)
        key = (nodes, size, frozenset(n for n, access in enumerate(shape.access) if access.max_overlap == 0))
        shelf = self.by_shape[shape] = self.by_request.get(key) or self.by_request.setdefault(
            key, Shelf(*key)
        )
        return shelf
