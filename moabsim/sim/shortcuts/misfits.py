"""Remembers which jobs do not fit. Time, starts and further reservations only keep them out the more."""

from collections.abc import Sequence
from operator import attrgetter

from moabsim.policy.model import NodeAccess
from moabsim.sim.jobs.lanes import Lane
from moabsim.sim.jobs.shapes import Shape
from moabsim.sim.nodes.claims import Claim
from moabsim.sim.nodes.fit import best_offers
from moabsim.sim.nodes.masks import ALL_NODES
from moabsim.sim.nodes.placement import Placement
from moabsim.sim.nodes.request import Offers, SuitableNodes
from moabsim.sim.shortcuts.shelves import Shelves
from moabsim.sim.state import State
from moabsim.sim.timer import NEVER

FEW_LANES = 3  # too few to share a size

Size = tuple[SuitableNodes, int]
"""With processors: all but the walltime that decides where a job fits, unless its credentials matter too."""

_walltime = attrgetter("shape.walltime")


class Misfits:
    """Each listed lane is `untried`, is on one of the `shelves`, or is `kept_out` after a search."""

    def __init__(self, state: State, *, by_number: bool) -> None:
        """`by_number`: as a rule, the numbering of the nodes alone decides where a job goes."""
        self.by_number = by_number
        self.state = state
        self.timeline = state.timeline
        self.lanes = state.queue.lanes
        self.plan: list[Claim] = []  # priority reservations, in the order in which they were made
        self.refused: dict[Shape, int] = {}  # with how many of them are enough to keep it out
        self.refused_on: dict[Shape, tuple[int, int]] = {}  # that number, and the only nodes that were tried
        self.too_long: dict[Size, tuple[int, int]] = {}  # a walltime that is refused, and that number
        self.suspects: set[Shape] = set()  # they have passed the count, and failed the search
        self.is_tight = False  # a search has failed since the last end, so a count should come first
        self.untried = self.lanes.copy()
        self.shelves = Shelves(state.timeline)
        self.kept_out: dict[int, list[Lane]] = {}  # by that number
        self.fitted: tuple[Shape, int, Offers] | None = None  # the last, in this poll; with that number
        self.found: tuple[int, list[Lane]] | None = None  # likewise, what `fitting` gave
        self.has_greedy = any(_is_greedy(lane.shape) for lane in self.lanes)  # has been in the queue

    def forget(self) -> None:
        self.refused, self.refused_on, self.too_long = {}, {}, {}
        self.kept_out, self.untried = {}, self.lanes.copy()
        self.fitted = self.found = None
        self.shelves.clear()

    def started(self, lane: Lane) -> None:
        self.fitted = self.found = None
        self.shelves.changes += 1
        self.untried.pop(lane, None)

    def stopped(self, claim: Claim) -> None:
        self.fitted = self.found = None
        self.is_tight = False
        self.shelves.stopped(claim)
        if self.refused or self.refused_on or self.kept_out:
            self.refused, self.refused_on, self.too_long = {}, {}, {}
            self._let_back(-1)

    def added(self, lane: Lane) -> None:
        if lane.shape.suitable.arranged and _is_greedy(lane.shape):
            self.has_greedy = True
        self.shelves.holding.pop(lane, None)  # it may be back in another shape
        self.untried[lane] = self.found = None

    def listed(self, lanes: Sequence[Lane]) -> None:
        shelved = self.shelves.holding
        for lane in lanes:
            if lane not in shelved and (lane.on_hard or lane.on_soft):
                self.untried[lane] = self.found = None

    def forget_expired(self) -> None:
        """Reservations that outlast a poll may be over by the next."""
        if any(claim.end <= self.timeline.now for claim in self.plan):
            self.plan = []
            self.forget()

    def place(self, lane: Lane, placement: Placement, within: int = ALL_NODES) -> Claim | None:
        timeline, shape = self.timeline, lane.shape
        if lane.procs > timeline.free.procs:
            return None
        count = len(timeline.reservations)
        if count and timeline.reservations != self.plan:
            self._follow_plan()
        shelf = self.shelves.holding.get(lane)
        if shelf and shelf not in self.shelves.grown and (count or shelf not in self.shelves.held_back):
            return None
        if self.is_tight and lane in self.untried and self.shelves.put_aside(lane, *self._outlook()):
            del self.untried[lane]
            return None
        now, free = timeline.now, timeline.free
        if within == ALL_NODES and (self.by_number is not bool(placement.preferences)):
            offers = self._test(shape, count)
        elif self.refused.get(shape, NEVER) <= count:
            return None
        else:
            needed, nodes = self.refused_on.get(shape, (NEVER, 0))
            if needed <= count and within & nodes == within:
                return None
            offers = best_offers(timeline, shape, now, free, within, not placement.preferences)[0]
            if offers is None and not _is_greedy(shape):
                self.refused_on[shape] = count, within
        return placement.choose(lane.jobs[0], shape, now, offers, free) if offers else None

    def any_might_start(self, *, thorough: bool = False) -> bool:
        """`thorough`: the reservations will most likely stay, so it pays to find all that fit."""
        timeline, shelves = self.timeline, self.shelves
        if count := len(timeline.reservations):
            if timeline.reservations != self.plan:
                self._follow_plan()
        elif len(self.lanes) == 1 and self.lanes == self.untried:  # it will most likely start
            return next(iter(self.lanes)).procs <= timeline.free.procs
        elif (shelves.grown or shelves.held_back) and shelves.any_might_fit(timeline.idle_procs()):
            return True
        if (self.fitted and self.fitted[1] == count) or (self.kept_out and max(self.kept_out) > count):
            return True
        return bool((self.untried or shelves.grown) and self._sort_out(count, thorough))

    def fitting(self) -> list[Lane]:
        """At least the listed lanes with no reservation that fit; and none, unless one does."""
        timeline, shelves = self.timeline, self.shelves
        count = len(timeline.reservations)
        if count and timeline.reservations != self.plan:
            self._follow_plan()
        if self.found and self.found[0] == count:
            return self.found[1]
        if self.kept_out or (shelves.held_back and not count):
            self._let_back(count)
        return self._sort_out(count, True) if self.untried or shelves.grown else []

    def none_could_fit(self) -> bool:
        """Even with no reservation in the way, as far as is known."""
        shelves = self.shelves
        return not (self.untried or shelves.grown or shelves.held_back or any(self.kept_out))

    def any_might_fit_later(self) -> bool:
        """Though nothing has come free."""
        return self.has_greedy and any(_is_greedy(lane.shape) for lane in self.fitting())

    def _test(self, shape: Shape, count: int) -> Offers | None:
        timeline, refused = self.timeline, self.refused
        if (fitted := self.fitted) and fitted[0] is shape and fitted[1] == count:
            return fitted[2]
        if refused:
            if refused.get(shape, NEVER) <= count:
                return None
            walltime, needed = self.too_long.get((shape.suitable, shape.procs), (0, NEVER))
            if needed <= count and shape.walltime >= walltime and shape.confined_to is None:
                refused[shape] = needed
                return None
        offers = best_offers(timeline, shape, timeline.now, timeline.free, ALL_NODES, self.by_number)[0]
        if offers is not None:
            self.fitted = shape, count, offers
            self.suspects.discard(shape)
        elif not _is_greedy(shape):
            refused[shape], self.is_tight = count, True
            if len(self.lanes) > FEW_LANES and self._fits_anybody_alike(shape):
                self.too_long[shape.suitable, shape.procs] = shape.walltime, count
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

    def _sort_out(self, count: int, thorough: bool) -> list[Lane]:
        """Take from `untried` the lanes that do not fit. Once one does, a count is enough for the others."""
        untried, waiting, shelves, suspects = self.untried, self.lanes, self.shelves, self.suspects
        idle, gap, barred = self._outlook()
        passed = shelves.take_down(idle, gap, barred) if shelves.grown else ()
        if passed:
            untried |= passed
        found: list[Lane] = []
        settled = []
        for lane in untried:
            if lane in waiting and (lane.on_hard or lane.on_soft):
                shape = lane.shape
                # For a job that is likely to fit, a count would be wasted.
                counts_later = lane in passed or (
                    lane.procs <= idle
                    and lane.procs == shape.suitable.request.chunk
                    and not (lane.reservation or shape in suspects)
                )
                if counts_later or not shelves.put_aside(lane, idle, gap, barred):
                    if lane.reservation:
                        continue
                    if (found and shape not in suspects) or self._test(shape, count) or _is_greedy(shape):
                        found.append(lane)
                        if thorough:
                            continue
                        break
                    if not (counts_later and shelves.put_aside(lane, idle, gap, barred)):
                        self.kept_out.setdefault(self.refused[shape], []).append(lane)
                        suspects.add(shape)
            settled.append(lane)
        for lane in settled:
            del untried[lane]
        if thorough and found:
            self.found = count, found
        return found

    def _outlook(self) -> tuple[int, int, int]:
        """The idle processors, the time until the first reservation, and the nodes that it takes whole."""
        timeline = self.timeline
        if timeline.reservations and (first := timeline.reservations[0]).end > timeline.now:
            return timeline.idle_procs(), first.start - timeline.now, first.whole
        return timeline.idle_procs(), NEVER, 0

    def _let_back(self, count: int) -> None:
        """Those that only further reservations kept out."""
        for needed in [needed for needed in self.kept_out if needed > count]:
            self.listed(sorted(self.kept_out.pop(needed), key=_walltime))  # one refusal may settle the longer
        if not count and self.shelves.held_back:
            self.shelves.first_reservation_gone()

    def _follow_plan(self) -> None:
        """Make the reservations that there are now the first of `plan`."""
        made, plan = self.timeline.reservations, self.plan
        if made == plan[: len(made)]:
            return
        same = 0
        while same < len(plan) and made[same] is plan[same]:
            same += 1
        if same < len(plan):
            self.refused = {shape: needed for shape, needed in self.refused.items() if needed <= same}
            self.fitted, self.found, self.refused_on, self.too_long = None, None, {}, {}
            self._let_back(same)
        self.plan = made.copy()


def _is_greedy(shape: Shape) -> bool:
    arrangement = shape.suitable.request.arrangement
    return arrangement is not None and arrangement.is_greedy
