"""Remembers which jobs do not fit. Time, starts and further reservations only keep them out the more."""

import attrs

from moabsim.policy.model import NodeAccess
from moabsim.sim.jobs.lanes import Lane
from moabsim.sim.jobs.shapes import Shape
from moabsim.sim.nodes.claims import Claim
from moabsim.sim.nodes.fit import best_offers, rooms_beside
from moabsim.sim.nodes.masks import ALL_NODES
from moabsim.sim.nodes.request import Offers, SuitableNodes
from moabsim.sim.nodes.timeline import Timeline
from moabsim.sim.rules.preemption import Preemptor
from moabsim.sim.state import State
from moabsim.sim.timer import NEVER

FEW_LANES = 3  # too few to share a size

Size = tuple[SuitableNodes, int, int]
"""With processors and walltime: all that decides where a job fits, unless its credentials matter too."""


@attrs.define(eq=False)
class Chunks:
    """The processors that some nodes have free in chunks of one size."""

    nodes: int
    size: int
    closed: frozenset[int]  # the reservations whose nodes do not count while they are in force
    free: int = 0
    beside: int = 0  # those of them that are not on the `barred` nodes
    barred: int = 0
    changes: int = -1  # to the running jobs, when they were counted

    def count(self, timeline: Timeline, changes: int, barred: int) -> None:
        free, nodes, size, total, beside = timeline.free, self.nodes & ~timeline.down, self.size, 0, 0
        for booking in timeline.bookings if self.closed else ():
            if booking.number in self.closed and booking.start <= timeline.now < booking.end:
                nodes &= ~booking.whole
        rooms = free.by_spare
        if free.idle & nodes:
            rooms = rooms_beside(free, free.idle, ())
        for room, mask in rooms.items():
            if room >= size and (mask := mask & nodes):
                room -= room % size
                total += room * mask.bit_count()
                beside += room * (mask & ~barred).bit_count()
        self.free, self.beside, self.barred, self.changes = total, beside, barred, changes


class Misfits:
    """Each listed lane is `untried`, is `kept_out` by some reservations, or does not fit even with none."""

    def __init__(self, state: State, preemptor: Preemptor | None) -> None:
        self.state = state
        self.timeline = state.timeline
        self.lanes = state.queue.lanes
        self.preemptor = preemptor
        self.plan: list[Claim] = []  # priority reservations, in the order in which they were made
        self.refused: dict[Shape | Size, int] = {}  # with how many of them are enough to keep it out
        self.untried: dict[Lane, None] | None = None  # None: all
        self.kept_out: dict[int, list[Lane]] = {}  # by that number
        self.fits: dict[Shape | Size, tuple[int, Offers]] = {}  # in this poll, with so many reservations
        self.might_preempt: dict[Shape, bool] = {}
        self.changes = 0  # to the running jobs
        self.has_greedy = any(_is_greedy(lane.shape) for lane in self.lanes)  # has been in the queue
        self.kinds: dict[Shape, Chunks] = {}
        self.chunks: dict[tuple[int, int, frozenset[int]], Chunks] = {}

    def forget(self) -> None:
        self.refused, self.untried, self.kept_out, self.fits, self.might_preempt = {}, None, {}, {}, {}
        self.changes += 1

    def forget_fits(self) -> None:
        self.fits, self.might_preempt = {}, {}
        self.changes += 1

    def try_again(self, lane: Lane) -> None:
        if lane.shape.suitable.arranged and _is_greedy(lane.shape):
            self.has_greedy = True
        if self.untried is not None:
            self.untried[lane] = None

    def forget_expired(self) -> None:
        """Reservations that outlast a poll may be over by the next."""
        if any(claim.end <= self.timeline.now for claim in self.plan):
            self.plan = []
            self.forget()

    def fit(self, lane: Lane, within: int = ALL_NODES) -> Offers | None:
        timeline, shape = self.timeline, lane.shape
        if lane.procs > timeline.free.procs:
            return None
        count = self._follow_plan() if timeline.reservations else 0
        if self.refused.get(shape, NEVER) <= count:
            return None
        if within != ALL_NODES:
            return best_offers(timeline, shape, timeline.now, timeline.free, within)[0]
        return self._test(shape, count)

    def any_might_start(self) -> bool:
        if not self.lanes:
            return False
        count = self._follow_plan() if self.timeline.reservations else 0
        if self.kept_out and max(self.kept_out) > count:
            return True
        if (self.untried or self.untried is None) and self._sort_out(count, first_only=True):
            return True
        return self.preemptor is not None and self.any_might_preempt(holders=False)

    def fitting(self) -> list[Lane]:
        """The listed lanes with no reservation that fit, or might after another start."""
        count = self._follow_plan() if self.timeline.reservations else 0
        if self.kept_out and max(self.kept_out) > count:
            self._let_back(count)
        return self._sort_out(count, first_only=False) if self.untried or self.untried is None else []

    def any_might_fit_later(self) -> bool:
        """Though nothing has come free."""
        return self.has_greedy and any(_is_greedy(lane.shape) for lane in self.fitting())

    def any_might_preempt(self, *, holders: bool = True) -> bool:
        preemptor, known = self.preemptor, self.might_preempt
        for lane in self.lanes if preemptor else ():
            if preemptor and preemptor.may_preempt(lane) and (lane.on_soft or lane.on_hard):
                if lane.reservation and lane.reservation.start > self.timeline.now and not holders:
                    continue
                if (might := known.get(lane.shape)) is None:
                    might = known[lane.shape] = preemptor.might_act(lane)
                if might:
                    return True
        return False

    def _test(self, shape: Shape, count: int) -> Offers | None:
        timeline, size = self.timeline, (shape.suitable, shape.procs, shape.walltime)
        if (known := self.fits.get(shape) or self.fits.get(size)) and known[0] == count:
            return known[1]
        if (needed := self.refused.get(size, NEVER)) <= count:
            self.refused[shape] = needed
            return None
        offers = best_offers(timeline, shape, timeline.now, timeline.free, ALL_NODES)[0]
        key = size if len(self.lanes) > FEW_LANES and self._fits_anybody_alike(shape) else shape
        if offers is not None:
            self.fits[key] = count, offers
        elif not _is_greedy(shape):
            self.refused[shape] = self.refused[key] = count
        return offers

    def _fits_anybody_alike(self, shape: Shape) -> bool:
        timeline, request = self.timeline, shape.suitable.request
        if shape.access or shape.confined_to is not None or request.arrangement:
            return False
        return timeline.ruled_by_memory(request) == ALL_NODES and all(
            claim.footprint.suitable.request.access is NodeAccess.SHARED
            for claim in timeline.reservations
            if claim.touched
        )

    def _sort_out(self, count: int, *, first_only: bool) -> list[Lane]:
        """Take from `untried` the lanes that do not fit, and return those that do."""
        timeline, untried, waiting = self.timeline, self.untried, self.lanes
        idle = timeline.idle_procs()
        if untried is None:
            untried = self.untried = {lane: None for lane in waiting if lane.procs <= idle}
        gap, barred = NEVER, 0
        if count and (first := timeline.reservations[0]).end > timeline.now:
            gap, barred = first.start - timeline.now, first.whole
        refused, kept_out, kinds = self.refused, self.kept_out, self.kinds
        found, settled = [], []
        for lane in untried:
            shape = lane.shape
            if lane.procs > idle or lane not in waiting or not (lane.on_hard or lane.on_soft):
                needed = 0
            elif (needed := refused.get(shape, NEVER)) > count:
                # Most refusals need no search: its nodes have too little free, or too little beside the first
                # reservation, before which it cannot end.
                kind = kinds.get(shape) or self._kind_of(shape)
                if kind.changes != self.changes or (count and kind.barred != barred):
                    kind.count(timeline, self.changes, barred if count else kind.barred)
                if lane.procs > kind.free:
                    needed = 0
                elif lane.procs > kind.beside and shape.walltime > gap:
                    needed = 1
                elif lane.reservation:
                    continue
                elif self._test(shape, count) or _is_greedy(shape):
                    found.append(lane)
                    if first_only:
                        break
                    continue
                else:
                    needed = count
            settled.append(lane)
            if needed:
                kept_out.setdefault(needed, []).append(lane)
        for lane in settled:
            del untried[lane]
        return found

    def _kind_of(self, shape: Shape) -> Chunks:
        suitable = shape.suitable
        nodes, size = (ALL_NODES, 1) if suitable.arranged else (sum(suitable.areas), suitable.request.chunk)
        key = (nodes, size, frozenset(n for n, access in enumerate(shape.access) if access.max_overlap == 0))
        kind = self.kinds[shape] = self.chunks.get(key) or self.chunks.setdefault(key, Chunks(*key))
        return kind

    def _let_back(self, count: int) -> None:
        """Those that only further reservations kept out."""
        for needed in [needed for needed in self.kept_out if needed > count]:
            lanes = self.kept_out.pop(needed)
            if self.untried is not None:
                self.untried.update(dict.fromkeys(lanes))

    def _follow_plan(self) -> int:
        """Returns how many reservations there are now, having made them the first of `plan`."""
        made, plan = self.timeline.reservations, self.plan
        count = len(made)
        if made != plan and made != plan[:count]:
            same = 0
            while same < len(plan) and made[same] is plan[same]:
                same += 1
            if same < len(plan):
                self.refused = {shape: needed for shape, needed in self.refused.items() if needed <= same}
                self.fits = {}
                self._let_back(same)
            self.plan = made.copy()
        return count


def _is_greedy(shape: Shape) -> bool:
    arrangement = shape.suitable.request.arrangement
    return arrangement is not None and arrangement.is_greedy
