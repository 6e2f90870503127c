"""Remembers where a reservation went, for as long as a search would put it there again."""

from typing import NamedTuple

import attrs

from moabsim.sim.jobs.lanes import Lane
from moabsim.sim.jobs.shapes import Shape
from moabsim.sim.nodes.claims import Claim, Free
from moabsim.sim.nodes.earliest import Future
from moabsim.sim.nodes.timeline import Timeline
from moabsim.sim.rules.reservations import Reserver
from moabsim.sim.state import State
from moabsim.sim.timer import NEVER


class Found(NamedTuple):
    claim: Claim | None
    when: int
    until: int  # time alone does not move it before then
    is_earliest: bool  # by the plain rule
    area: int


class KeptFuture(Future):
    """For all the searches until a job starts or ends."""

    def __init__(self, timeline: Timeline) -> None:
        super().__init__(timeline)
        self.snapshots = [self.free.snapshot()]

    def after(self, ends: int) -> Free:
        free, snapshots = self.free, self.snapshots
        if ends >= len(snapshots):
            for _, _, claim in self.running[len(snapshots) - 1 : ends]:
                free.release(claim)
                snapshots.append(free.snapshot())
        return snapshots[ends]


class KeptReservations:
    def __init__(self, state: State, reserver: Reserver) -> None:
        self.state = state
        self.timeline = state.timeline
        self.reserver = reserver
        self.ignores_running_jobs = reserver.placement.ignores_running_jobs
        self.most = 8 + 2 * sum(bucket.depth.value for bucket in state.policy.buckets)
        # By the shape, and the reservations that were in place.
        self.known: dict[tuple[Shape, tuple[Claim, ...]], Found] = {}
        self.kept_until = NEVER  # for all those of this poll
        self.is_deep = sum(bucket.depth.value for bucket in state.policy.buckets) > 2
        self.future: KeptFuture | None = None
        self.latest: dict[int, Claim] = {}  # by job; one that is found again stays the same object

    def forget(self) -> None:
        self.known, self.future = {}, None

    def find(self, lane: Lane) -> Claim | None:
        now, key = self.timeline.now, (lane.shape, tuple(self.timeline.reservations))
        found = self.known.get(key)
        if found is None or (now >= found.until and now != found.when):
            if len(self.known) > self.most + 2 * len(key[1]):
                self.known, self.latest = {}, {claim.job: claim for claim in key[1]}
            found = self.known[key] = self._search(lane)
        elif found.claim and found.claim.job != lane.jobs[0]:
            found = self.known[key] = found._replace(claim=attrs.evolve(found.claim, job=lane.jobs[0]))
        if found.until < self.kept_until:
            self.kept_until = found.until
        return found.claim

    def forget_around_start(self, started: Claim) -> None:
        """A start makes no earlier time possible, so a reservation stays if its nodes are as they were."""
        self.future = None
        if not self.known:
            return
        in_place, nodes = self.timeline.reservations, started.whole | started.touched
        for key, (claim, _, _, is_earliest, area) in list(self.known.items()):
            if not nodes & area or (is_earliest and claim is None):
                continue
            if not (claim and is_earliest and self.ignores_running_jobs):
                del self.known[key]
            elif started.end > claim.start and nodes & (claim.whole | claim.touched):
                made_way = claim in in_place and all(other in in_place for other in key[1])
                if not (made_way and self.state.started[-1:] == [started]):
                    del self.known[key]

    def forget_around_end(self, ended: Claim) -> None:
        self.future = None
        if not self.known:
            return
        timeline, nodes = self.timeline, ended.whole | ended.touched
        for key, (claim, _, _, is_earliest, area) in list(self.known.items()):
            if not nodes & area:
                continue
            # It was to be gone before the reservation anyway, and no gap can have opened before that.
            no_gap = ended.end <= timeline.now or not (key[1] or timeline.bookings)
            gone_before = claim and max(ended.end, timeline.now) + 1 < claim.start
            if not (no_gap and gone_before and is_earliest and self.ignores_running_jobs):
                del self.known[key]

    def _search(self, lane: Lane) -> Found:
        shape, now = lane.shape, self.timeline.now
        if self.is_deep:
            self.future = self.future or KeptFuture(self.timeline)
        if claim := self.reserver.find(lane, self.future or Future(self.timeline)):
            before = self.latest.get(claim.job)
            claim = self.latest[claim.job] = before if before and _same(before, claim) else claim
        # An arrangement's choice of nodes may change with any start or end.
        is_earliest = self.reserver.finds_earliest(shape) and not shape.suitable.arranged
        area = sum(shape.suitable.areas)
        if self.timeline.machine.pools:  # a job on one node can close the others of its pool
            is_earliest, area = False, self.timeline.machine.everything
        until = claim.start - 1 if claim else NEVER
        if not is_earliest:
            until = min(until, self._next_edge(shape.walltime))
        return Found(claim, now, until, is_earliest, area)

    def _next_edge(self, walltime: int) -> int:
        """The first moment at which a claim begins or ends, now or a walltime from now."""
        timeline, now = self.timeline, self.timeline.now
        edges = [claim.start - 1 for claim in timeline.reservations]
        edges += [end - 1 for end, _, _ in timeline.running[:1]]
        starts = [each.start for each in timeline.reservations] + [each.start for each in timeline.bookings]
        return min([NEVER, *edges, *(start - walltime for start in starts if start - walltime >= now)])


def _same(first: Claim, second: Claim) -> bool:
    return (
        first.start == second.start
        and first.footprint is second.footprint
        and (first.whole, first.shared) == (second.whole, second.shared)
    )
