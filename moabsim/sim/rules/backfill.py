"""Starts the jobs that fit around the reservations."""

from collections.abc import Callable, Collection
from heapq import heappop, heappush

from moabsim.policy.entitlements import Flag
from moabsim.policy.model import BackfillMetric, BackfillPolicy, Policy
from moabsim.sim.jobs.lanes import Entry, Lane
from moabsim.sim.jobs.shapes import Profile, Shape
from moabsim.sim.nodes.claims import Claim
from moabsim.sim.nodes.masks import ALL_NODES
from moabsim.sim.rules.preemption import Preemptor
from moabsim.sim.runner import Runner

METRICS: dict[BackfillMetric, Callable[[Shape], int]] = {
    BackfillMetric.PROCS: lambda shape: shape.procs,
    BackfillMetric.SECONDS: lambda shape: shape.walltime,
    BackfillMetric.PROCSECONDS: lambda shape: shape.procs * shape.walltime,
    BackfillMetric.NODES: lambda shape: shape.nodes,
}


class Backfill:
    starts_may_help = False  # whether one job's start can let in another that was refused

    def __init__(
        self, policy: Policy, profiles: Collection[Profile], runner: Runner, preemptor: Preemptor | None
    ) -> None:
        self.runner = runner
        self.queue = runner.queue
        self.timeline = runner.timeline
        self.usage = runner.usage
        self.preemptor = preemptor if policy.backfill.value is BackfillPolicy.PREEMPT else None
        self.depth = policy.backfill_depth.value
        best_fit = policy.backfill.value is BackfillPolicy.BESTFIT
        self.metric = METRICS[policy.backfill_metric.value] if best_fit else None
        self.barred = {profile for profile in profiles if Flag.NOBF in profile.rights.flags}
        self.limited = any(profile.pools for profile in profiles)
        self.situation: tuple[object, ...] = ()

    def round(self, tier: int, *, hard_list: bool) -> None:
        timeline = self.timeline
        idle, loosened, starts = timeline.free.procs, timeline.loosened, self.runner.starts
        # A job refused in the same situation would only be refused again.
        situation = (timeline.version if self.starts_may_help else loosened, *timeline.reservations)
        if situation != self.situation:
            self.situation = situation
        situation = self.situation  # one object while it lasts, as identity is quicker to test
        lanes = [
            lane
            for lane in self.queue.lanes
            if lane.procs <= idle
            and lane.refused is not situation
            and (lane.unfit_since != loosened or self.depth)
            and lane.reservation is None
            and (lane.on_hard if hard_list else lane.on_soft)
        ]
        if lanes and timeline.reservations and not self.depth:
            lanes = self._not_plainly_in_way(lanes, timeline.reservations[0])
        if lanes and (self.limited or self.barred):
            blocker = self.usage.blocker
            lanes = [
                lane for lane in lanes if not (blocker(lane.shape, tier) or lane.shape.profile in self.barred)
            ]
        if lanes:
            self.attempt(lanes, tier)
            if self.runner.starts == starts and not self.depth:
                for lane in lanes:
                    lane.refused = situation

    def _not_plainly_in_way(self, lanes: list[Lane], reservation: Claim) -> list[Lane]:
        """Most refusals need no search: the job is too long to end first, and too wide to run beside it."""
        gap = reservation.start - self.timeline.now
        beside = self.timeline.free.procs_outside(reservation.whole)
        hopeful = []
        for lane in lanes:
            if lane.procs <= beside or lane.shape.walltime <= gap:
                hopeful.append(lane)
            else:
                lane.refused = self.situation
        return hopeful

    def attempt(self, lanes: list[Lane], tier: int) -> None:
        self.try_each(lanes, tier, ALL_NODES)

    def try_each(self, lanes: list[Lane], tier: int, nodes: int) -> list[Lane]:
        """Try the candidates on some nodes. Returns the lanes that this has split off."""
        timeline, queue = self.timeline, self.queue
        free, situation = timeline.free, self.situation
        split_off: list[Lane] = []
        if self.depth:
            lanes = self._top(lanes, split_off)
        # A lone candidate needs no rank.
        walk: list[tuple[object, object, Lane]] = [(0, 0, lanes[0])]
        if len(lanes) > 1:
            walk = sorted(map(self._turn, lanes))
        while walk and free.procs:
            lane = heappop(walk)[2]
            if lane.procs > free.procs or (self.limited and self.usage.blocker(lane.shape, tier)):
                continue
            offers = timeline.fit(lane.shape, nodes)
            if offers is None:
                if nodes == ALL_NODES and not self.depth:
                    lane.refused = situation
                continue
            if queue.ranker.counts_bypasses:
                self._count_bypasses(lane)
            if self.preemptor:
                self.preemptor.backfilled.add(lane.jobs[0])
            if rest := self.runner.start(lane, offers):
                split_off.append(rest)
                heappush(walk, self._turn(rest))
            if queue.ranker.follows_starts and queue.rerank():
                walk = sorted(self._turn(lane) for _, _, lane in walk)
        return split_off

    def _turn(self, lane: Lane) -> tuple[object, object, Lane]:
        entry = lane.entry or self.queue.ranker.entry(lane)
        return (-self.metric(lane.shape), entry, lane) if self.metric else entry

    def _top(self, lanes: list[Lane], split_off: list[Lane]) -> list[Lane]:
        """As many jobs as backfill looks at, each in a lane of its own."""
        entry = self.queue.ranker.entry
        walk: list[Entry] = sorted(lane.entry or entry(lane) for lane in lanes)
        top: list[Lane] = []
        while walk and len(top) < self.depth:
            top.append(heappop(walk)[2])
            if rest := self.queue.split(top[-1]):
                split_off.append(rest)
                heappush(walk, rest.entry or entry(rest))
        return top

    def _count_bypasses(self, started: Lane) -> None:
        entry = self.queue.ranker.entry
        rank = started.entry or entry(started)
        for lane in self.queue.lanes:
            if lane.on_hard and lane is not started and (lane.entry or entry(lane)) < rank:
                lane.bypassed += 1
