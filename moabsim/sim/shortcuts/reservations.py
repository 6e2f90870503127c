"""Remembers where a reservation went, for as long as a search would put it there again."""

from collections.abc import Callable, Sequence

import attrs

from moabsim.sim.jobs.lanes import Lane
from moabsim.sim.jobs.shapes import Shape
from moabsim.sim.nodes.claims import Claim
from moabsim.sim.nodes.earliest import Future
from moabsim.sim.rules.reservations import Reserver
from moabsim.sim.shortcuts.future import KeptFuture
from moabsim.sim.state import State
from moabsim.sim.timer import NEVER

Key = tuple[Shape, frozenset[Claim]]
"""With the reservations that were in place."""


@attrs.define(eq=False)
class Found:
    claim: Claim | None
    when: int
    until: int  # time alone does not move it before then
    is_earliest: bool  # by the plain rule
    area: int
    in_doubt_until: int = 0  # jobs have ended early since, so a gap may have opened before this time


class KeptReservations:
    def __init__(self, state: State, reserver: Reserver) -> None:
        self.state = state
        self.timeline = state.timeline
        self.reserver = reserver
        self.ignores_running_jobs = reserver.placement.ignores_running_jobs
        self.most = 8 + 2 * sum(bucket.depth.value for bucket in state.policy.buckets)
        self.known: dict[Key, Found] = {}
        self.plan: list[Found] = []  # for each reservation in turn, where it came from
        self.kept_until = NEVER  # for all those of this poll
        is_deep = sum(bucket.depth.value for bucket in state.policy.buckets) > 2
        self.future = KeptFuture(self.timeline) if is_deep or state.in_use.reserve_always else None
        self.latest: dict[int, Claim] = {}  # by job; one that is found again stays the same object

    def find(self, lane: Lane) -> Claim | None:
        now, key = self.timeline.now, (lane.shape, frozenset(self.timeline.reservations))
        found = self.known.get(key)
        if (
            found is None
            or (now >= found.until and now != found.when)
            or (
                found.in_doubt_until and self._first_chance(lane, found.in_doubt_until) < found.in_doubt_until
            )
        ):
            if len(self.known) > self.most + 2 * len(key[1]):
                self.forget()
                self.latest = {claim.job: claim for claim in key[1]}
            found = self.known[key] = self._search(lane)
        elif found.claim and found.claim.job != lane.jobs[0]:
            found.claim = attrs.evolve(found.claim, job=lane.jobs[0])
        found.in_doubt_until = 0
        if found.until < self.kept_until:
            self.kept_until = found.until
        if len(self.plan) >= len(key[1]):
            self.plan[len(key[1]) :] = [found]
        return found.claim

    def standing(self, leaders: Callable[[], Sequence[Lane]]) -> int:
        """How many of the reservations a walk would make again, for the same jobs."""
        now, holders, count = self.timeline.now, self.state.holders, 0
        for found in self.plan[: len(holders)]:
            if found.claim is not holders[count].reservation or not found.is_earliest or now >= found.until:
                break
            if found.in_doubt_until:
                break
            if not count:
                first = leaders()
            if count == len(first) or first[count] is not holders[count]:
                break
            if found.until < self.kept_until:
                self.kept_until = found.until
            count += 1
        return count

    def forget(self) -> None:
        self.known, self.plan = {}, []

    def forget_around_start(self, started: Claim) -> None:
        """A start makes no earlier time possible, so a reservation stays if its nodes are as they were."""
        in_place, nodes = self.timeline.reservations, started.whole | started.touched
        for key, found in list(self.known.items()):
            claim = found.claim
            if not nodes & found.area or (found.is_earliest and claim is None):
                continue
            if not (claim and found.is_earliest):
                self._drop(key)
            elif started.end <= claim.start:
                continue
            elif not self.ignores_running_jobs:
                self._drop(key)
            elif nodes & (claim.whole | claim.touched):
                made_way = claim in in_place and key[1].issubset(in_place)
                if not (made_way and self.state.started[-1:] == [started]):
                    self._drop(key)

    def forget_around_end(self, ended: Claim) -> None:
        timeline, nodes = self.timeline, ended.whole | ended.touched
        gone_by = ended.end if ended.end > timeline.now else timeline.now
        for key, found in list(self.known.items()):
            if not nodes & found.area:
                continue
            # It must have been due to go before the reservation anyway.
            if not (found.is_earliest and found.claim and gone_by + 1 < found.claim.start):
                self._drop(key)
            elif gone_by > timeline.now and (key[1] or timeline.bookings):
                found.in_doubt_until = max(found.in_doubt_until, gone_by)

    def _drop(self, key: Key) -> None:
        self.known.pop(key).until = -NEVER

    def _first_chance(self, lane: Lane, until: int) -> int:
        shape = lane.shape
        if self.future is None or shape.suitable.arranged or until <= self.timeline.now + 1:
            return 0
        return self.future.first_chance(shape, until, rounded=self.reserver.rounds(shape))

    def _search(self, lane: Lane) -> Found:
        shape, now, before = lane.shape, self.timeline.now, self.latest.get(lane.jobs[0])
        not_before = self._first_chance(lane, before.start if before else NEVER)
        if claim := self.reserver.find(lane, self.future or Future(self.timeline), not_before):
            claim = self.latest[claim.job] = before if before and _same(before, claim) else claim
        # Under an arrangement, or a node limit of Slurm's, any start or end may change the choice of nodes.
        is_earliest = self.reserver.finds_earliest(shape) and not shape.suitable.arranged
        is_earliest &= not (shape.limits.by_node and self.state.tallies.counting.reuses_nodes)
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
