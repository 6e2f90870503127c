"""`coarse-ranges`: a reservation's time comes from a gloomy summary, its nodes from a hopeful one."""

from bisect import bisect_left

from moabsim.policy.model import NodeAccess
from moabsim.sim.dialects.maui.moments import Span, SpanSum
from moabsim.sim.dialects.maui.steps import Outlook, Outlooks, Step
from moabsim.sim.jobs.lanes import Lane
from moabsim.sim.jobs.shapes import Shape
from moabsim.sim.nodes.bookings import Booking
from moabsim.sim.nodes.claims import Claim, Free, claim_on
from moabsim.sim.nodes.earliest import Future, earliest
from moabsim.sim.nodes.fit import spreads_enough
from moabsim.sim.nodes.machine import MEMORY
from moabsim.sim.nodes.masks import nodes_in
from moabsim.sim.nodes.placement import Placement
from moabsim.sim.nodes.request import Footprint, Offers, in_chunks
from moabsim.sim.nodes.timeline import Timeline
from moabsim.sim.rules.reservations import Reserver
from moabsim.sim.timer import NEVER


class CoarseRanges(Reserver):
    def __init__(self, timeline: Timeline, placement: Placement, *, rounds_offers: bool) -> None:
        super().__init__(timeline, placement)
        self.rounds_offers = rounds_offers

    def find(self, lane: Lane, future: Future, not_before: int = 0) -> Claim | None:
        shape, timeline = lane.shape, self.timeline
        if self.finds_earliest(shape) or (shape.suitable.exclusive and self._any_node_is_shared()):
            return super().find(lane, future, not_before)
        rounds = self.rounds(shape)
        opening = earliest(
            timeline, future, shape, not_before, CoarseSearch(timeline, shape, rounds=rounds).offers
        )
        if opening is None or rounds:
            return opening and self.placement.choose(lane.jobs[0], shape, *opening)
        taken = _rounded_afterwards(shape, self.placement.in_order(shape, *opening))
        return claim_on(timeline.machine, taken, lane.jobs[0], shape, opening.time, shape.suitable.exclusive)

    def finds_earliest(self, shape: Shape) -> bool:
        """With nothing ahead but running jobs, rounded offers give the plain time."""
        timeline = self.timeline
        nothing_ahead = not (timeline.reservations or timeline.bookings)
        return (nothing_ahead and self.rounds(shape)) or not has_steps(timeline, shape)

    def rounds(self, shape: Shape) -> bool:
        request = shape.suitable.request
        return self.rounds_offers or request.chunk == 1 or request.one_chunk_each or not shape.suitable.shares

    def _any_node_is_shared(self) -> bool:
        return bool(self.timeline.free.spare) or any(claim.touched for claim in self.timeline.reservations)


def has_steps(timeline: Timeline, footprint: Footprint) -> bool:
    """Whether steps say all there is to say of where the job fits. The rest was not observed with them."""
    request = footprint.suitable.request
    return not (
        any(need[0] != MEMORY for need in request.needs)
        or request.access is NodeAccess.UNIQUEUSER
        or timeline.machine.ruled & sum(footprint.suitable.areas)
        or footprint.confined_to is not None
        or footprint.suitable.arranged
        or any(entry.max_overlap for entry in footprint.access)
        or timeline.partly_booked
    )


class CoarseSearch:
    """For one job. A node is looked at closely only if a count of its processors could mislead."""

    def __init__(self, timeline: Timeline, shape: Shape, *, rounds: bool) -> None:
        self.timeline = timeline
        self.shape = shape
        self.rounds = rounds
        self.outlooks = Outlooks(timeline, shape)
        self.claimed: list[Claim | Booking] = [*timeline.reservations, *self.outlooks.barriers]
        self.involved = shape.suitable.uncountable | timeline.uncountable
        for each in self.claimed + self.outlooks.welcomes:
            self.involved |= each.nodes
        self.seen: list[Outlook] = []
        self.unseen = -1
        self.summaries: dict[int, SpanSum | None] = {}  # by area

    def offers(self, at: int, free: Free) -> tuple[Offers | None, int]:
        """Each node with no gap in the walltime offers its level at `at`, even if that falls later."""
        shape, most = self.shape, 0
        request, until = shape.suitable.request, at + shape.walltime
        barred = self.timeline.down
        for each in self.claimed:
            if each.start < until and each.end > at:
                barred |= each.whole
        rooms = [(mask & free.idle, procs) for procs, mask in free.machine.by_procs.items()]
        rooms += [(mask, procs) for procs, mask in free.by_spare.items()]
        for area in shape.suitable.areas:
            nodes = area & ~barred
            levels = [
                (both, room) for mask, room in rooms if room >= request.chunk and (both := mask & nodes)
            ]
            if (total := _total(self._as_offers(levels))) >= shape.procs:
                close = self._look_at(sum([mask for mask, _ in levels]) & self.involved)
                plain = [(both, room) for mask, room in levels if (both := mask & ~self.involved)]
                levels = [(each.nodes, each.level(at, until, request.chunk)) for each in close]
                offers = self._as_offers(plain + [each for each in levels if each[1]])
                if (
                    (total := _total(offers)) >= shape.procs
                    and spreads_enough(offers, request)
                    and self._weight(area, at, plain, close) >= shape.procs
                ):
                    return offers, total
            most = max(most, total)
        return None, most

    def _as_offers(self, levels: Offers) -> Offers:
        request = self.shape.suitable.request
        if self.rounds and (request.chunk > 1 or request.one_chunk_each):
            return [(mask, in_chunks(level, request)) for mask, level in levels]
        return levels

    def _look_at(self, nodes: int) -> list[Outlook]:
        if fresh := nodes & self.unseen:
            self.seen += self.outlooks.of(fresh)
            self.unseen ^= fresh
        return [each._replace(nodes=both) for each in self.seen if (both := each.nodes & nodes)]

    def _weight(self, area: int, at: int, plain: Offers, close: list[Outlook]) -> int:
        """What the summary holds for a start at `at`."""
        if area not in self.summaries:
            self.summaries[area] = self._summary(area & ~self.timeline.down)
        if summary := self.summaries[area]:
            return summary.weight(at)
        return _total(plain) + sum(
            weight * outlook.nodes.bit_count()
            for outlook in close
            for begin, end, weight in self._spans(outlook)
            if begin <= at < end
        )

    def _summary(self, area: int) -> SpanSum | None:
        """None if no span is a single moment, so that spans simply add up."""
        suspects = self._look_at(area & self._holes_of_one_walltime())
        if not any(begin == end for outlook in suspects for begin, end, _ in self._spans(outlook)):
            return None
        rows, by_row = self.timeline.machine.rows, dict[int, list[Span]]()
        for outlook in self._look_at(area):
            by_row |= dict.fromkeys([rows[node] for node in nodes_in(outlook.nodes)], self._spans(outlook))
        return SpanSum(by_row[row] for row in sorted(by_row))

    def _holes_of_one_walltime(self) -> int:
        """At least the nodes on which a step begins exactly one walltime before a claim does."""
        timeline, nodes = self.timeline, 0
        running = timeline.running
        for later in self.claimed:
            begin = later.start - self.shape.walltime
            if begin < timeline.now:
                continue
            changing = -1 if begin <= timeline.now + 1 else 0
            for _, _, claim in running[bisect_left(running, (begin,)) : bisect_left(running, (begin + 1,))]:
                changing |= claim.nodes
            for each in self.claimed:
                if begin in (each.start, each.end):
                    changing |= each.nodes
            nodes |= changing & later.nodes
        return nodes

    def _spans(self, outlook: Outlook) -> list[Span]:
        shape = self.shape
        steps = outlook.steps(shape.suitable.request.chunk, shape.procs)
        spans = []
        for number, (begin, end, _) in enumerate(steps):
            run_end, lowest = _run(steps, number, shape.walltime)
            if run_end - begin >= shape.walltime:
                spans.append((begin, min(end, run_end - shape.walltime) if run_end < NEVER else end, lowest))
        return spans


def _total(offers: Offers) -> int:
    return sum([offer * nodes.bit_count() for nodes, offer in offers])


def _run(steps: list[Step], first: int, walltime: int) -> tuple[int, int]:
    """The end and the lowest level of the run that begins with a step."""
    _, own_end, lowest = steps[first]
    reach = own_end
    for begin, end, level in steps[first + 1 :]:
        if begin != reach or reach > own_end + walltime:
            break
        reach, lowest = end, min(lowest, level)
    return reach, lowest


def _rounded_afterwards(shape: Shape, in_order: Offers) -> Offers:
    """`unrounded-offers`: nodes are picked by their levels, so the chunks that they give can fall short."""
    request, taken = shape.suitable.request, Offers()
    promised, missing = 0, shape.procs
    for node, level in in_order:
        if promised >= shape.procs and len(taken) >= request.least_nodes:
            break
        promised += level
        if share := min(in_chunks(level, request), missing):
            taken.append((node, share))
            missing -= share
    return taken
