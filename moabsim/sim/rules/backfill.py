"""Starts the jobs that fit around the reservations."""

from collections.abc import Callable, Iterator
from operator import attrgetter

from moabsim.policy.model import BackfillMetric, BackfillPolicy
from moabsim.sim.jobs.lanes import BestFirst, Lane
from moabsim.sim.jobs.shapes import Shape
from moabsim.sim.nodes.claims import Claim
from moabsim.sim.nodes.masks import ALL_NODES
from moabsim.sim.nodes.placement import Placement
from moabsim.sim.options import HARD
from moabsim.sim.rules.plain import Shortcuts
from moabsim.sim.state import State

METRICS: dict[BackfillMetric, Callable[[Shape], int]] = {
    BackfillMetric.PROCS: lambda shape: shape.procs,
    BackfillMetric.SECONDS: lambda shape: shape.walltime,
    BackfillMetric.PROCSECONDS: lambda shape: shape.procs * shape.walltime,
    BackfillMetric.NODES: lambda shape: shape.nodes,
}


class Backfill:
    def __init__(
        self, state: State, placement: Placement, shortcuts: Shortcuts, *, has_soft_round: bool
    ) -> None:
        policy = state.policy
        self.state = state
        self.placement = placement
        self.shortcuts = shortcuts
        self.ranker = shortcuts.ranker
        self.is_on = policy.backfill.value not in (BackfillPolicy.NONE, BackfillPolicy.GREEDY)
        self.has_soft_round = self.is_on and has_soft_round
        self.depth = policy.backfill_depth.value
        best_fit = policy.backfill.value is BackfillPolicy.BESTFIT
        self.metric = METRICS[policy.backfill_metric.value] if best_fit else None

    def soft_round(self, tier: int) -> None:
        if self.has_soft_round:
            self.round(attrgetter("on_soft"), tier)

    def hard_round(self) -> None:
        if self.is_on:
            self.round(attrgetter("on_hard"), HARD)

    def round(self, is_listed: Callable[[Lane], bool], tier: int) -> None:
        if candidates := self.candidates(is_listed, tier):
            self.try_each(candidates, tier, ALL_NODES)

    def candidates(self, is_listed: Callable[[Lane], bool], tier: int) -> list[Lane]:
        if not (lanes := self.shortcuts.lanes_to_backfill()):
            return []
        state = self.state
        idle, blocker = state.timeline.idle_procs(), state.tallies.blocker
        return [
            lane
            for lane in lanes
            if lane.procs <= idle
            and is_listed(lane)
            and lane.reservation is None
            and lane.shape.profile.backfills
            and not (state.started and blocker(lane.shape, tier))
        ]

    def try_each(self, lanes: list[Lane], tier: int, nodes: int) -> None:
        """Try the candidates once each, on some nodes."""
        state, ranker = self.state, self.ranker
        if self.depth:
            lanes = self._top(lanes)
        walk = self._in_turn(lanes)
        while lane := next(walk, None):
            if state.now < state.chunk_until and self.kept_for(lane):
                continue
            if state.tallies.blocker(lane.shape, tier) or (claim := self.place(lane, nodes)) is None:
                continue
            if ranker.counts_bypasses:
                self._count_bypasses(lane)
            lane.backfilled = True
            state.start(lane, claim)
            if ranker.follows_starts and ranker.mark_violations():
                walk = self._in_turn(list(walk))

    def kept_for(self, lane: Lane) -> Lane | None:
        """Under BFCHUNKSIZE: the large job that this one may not overtake for now, if there is one."""
        state, rank = self.state, self.ranker.rank
        chunking = state.policy.chunking
        if chunking is None or state.now >= state.chunk_until or lane.procs >= chunking.size.value:
            return None
        large = (
            rank(other)
            for other in state.queue.lanes
            if other.procs >= chunking.size.value
            and (other.on_soft or other.on_hard)
            and other.reservation is None
            and other.shape.profile.backfills
            and not state.tallies.blocker(other.shape, HARD)
        )
        first = min(large, default=None)
        return first[2] if first and first < rank(lane) else None

    def place(self, lane: Lane, nodes: int) -> Claim | None:
        return self.shortcuts.place(lane, self.placement, nodes)

    def _in_turn(self, lanes: list[Lane]) -> Iterator[Lane]:
        if (metric := self.metric) is None:
            return self.shortcuts.backfill_list(lanes)
        return self.state.queue.best_first(lanes, lambda lane: (-metric(lane.shape), *self.ranker.rank(lane)))

    def _top(self, lanes: list[Lane]) -> list[Lane]:
        """As many jobs as backfill looks at."""
        if sum([len(lane.jobs) for lane in lanes]) <= self.depth:
            return lanes
        top: dict[Lane, int] = {}
        walk, left = BestFirst(lanes, self.ranker.rank), self.depth
        while left:
            lane, place = walk.next()
            count = walk.take(left)
            top[lane], left = place + count, left - count
        for lane, count in top.items():
            if count < len(lane.jobs):
                self.state.queue.split(lane, count)
        return list(top)

    def _count_bypasses(self, started: Lane) -> None:
        rank = self.ranker.rank
        own = rank(started)
        for lane in self.state.queue.lanes:
            if lane.on_hard and rank(lane) < own:
                lane.bypassed += 1
