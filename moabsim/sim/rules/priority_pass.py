"""Starts jobs in priority order, and makes reservations for the first that must wait."""

from collections import defaultdict
from collections.abc import Collection

from moabsim.policy.entitlements import Flag
from moabsim.policy.model import BackfillPolicy, Policy, ReservationPolicy
from moabsim.sim.jobs.lanes import Lane
from moabsim.sim.jobs.shapes import Profile
from moabsim.sim.rules.preemption import Preemptor
from moabsim.sim.rules.reservations import Planner
from moabsim.sim.runner import Runner

STARTED, GO_ON, STOP = range(3)


class PriorityPass:
    def __init__(
        self,
        policy: Policy,
        profiles: Collection[Profile],
        tier: int,
        runner: Runner,
        planner: Planner,
        preemptor: Preemptor | None,
    ) -> None:
        self.tier = tier
        self.runner = runner
        self.planner = planner
        self.preemptor = preemptor
        self.queue = runner.queue
        self.timeline = runner.timeline
        self.usage = runner.usage
        reserves = policy.reservation_policy.value is not ReservationPolicy.NEVER and (
            policy.backfill.value not in (BackfillPolicy.NONE, BackfillPolicy.PREEMPT)
        )
        self.depths = [bucket.depth.value if reserves else 0 for bucket in policy.buckets]
        self.always = {p for p in profiles if reserves and Flag.RESERVEALWAYS in p.rights.flags}
        self.one_bucket = not self.always and {profile.rights.bucket for profile in profiles} == {0}
        self.keeps_reservations = policy.reservation_policy.value is ReservationPolicy.HIGHEST
        self.thorough = False  # whether to make reservations even when no job could start anyway
        self.reserved: defaultdict[int | None, set[Lane]] = defaultdict(set)  # in this walk, by bucket
        self.stopped_at: Lane | None = None
        self.stopped_when = 0  # `Timeline.loosened` then
        self.met: list[Lane] = []  # in this walk

    def stands(self) -> bool:
        """Whether the last pass would only be repeated: newcomers are behind the job at which it stopped."""
        return (
            self.planner.planned_at == self.timeline.version
            and self.stopped_at is not None
            and self.queue.in_arrival_order
            and self.one_bucket
            and (
                self.stopped_when == self.timeline.loosened
                or self.stopped_at.procs > self.timeline.free.procs
            )
        )

    def run(self) -> None:
        kept = self.planner.holders
        self.planner.drop_all()
        if self.keeps_reservations:
            self._serve(kept)
        self.walk()

    def walk(self) -> None:
        queue = self.queue
        self.reserved.clear()
        self.stopped_at = None
        self.met = met = []
        position = 0
        while lane := queue.at(position):
            met.append(lane)
            step = self.visit(lane)
            if step == GO_ON:
                position += 1
            elif step == STOP or not (self.thorough or queue.fits_any(self.timeline)):
                return
            elif queue.ranker.follows_starts and queue.rerank():
                position = 0

    def visit(self, lane: Lane) -> int:
        if lane.reservation:
            return self.count(lane)
        if lane.shape.active[self.tier] and self.usage.blocker(lane.shape, self.tier):
            return GO_ON
        return self.start_or_reserve(lane, may_start=True)

    def count(self, lane: Lane) -> int:
        self.reserved[lane.shape.profile.rights.bucket].add(lane)
        return GO_ON

    def start_or_reserve(self, lane: Lane, *, may_start: bool) -> int:
        claim = self.planner.as_before(lane) if self.planner.last_plan else None
        if self.stopped_at and not self._may_reserve(lane):
            return GO_ON
        if may_start and claim is None and self.try_start(lane):
            return STARTED
        if not self._may_reserve(lane):
            # With several buckets the pass goes on, but only for jobs whose bucket has room.
            self.stopped_at, self.stopped_when = lane, self.timeline.loosened
            return STOP if self.one_bucket or not (self.always or self._some_bucket_has_room()) else GO_ON
        if claim := claim or self.planner.work_out(lane):
            self.queue.split(lane)
            self.planner.reserve(lane, claim)
            self.count(lane)
        return GO_ON

    def try_start(self, lane: Lane) -> bool:
        timeline = self.timeline
        may_fit = lane.procs <= timeline.free.procs and lane.unfit_since != timeline.loosened
        offers = timeline.fit(lane.shape) if may_fit else None
        if offers is None and self.preemptor:
            offers = self.preemptor.make_room(lane)
        if offers is None:
            return False
        self.runner.start(lane, offers)
        return True

    def _may_reserve(self, lane: Lane) -> bool:
        profile = lane.shape.profile
        bucket = profile.rights.bucket
        return (
            bucket is not None and len(self.reserved[bucket]) < self.depths[bucket]
        ) or profile in self.always

    def _some_bucket_has_room(self) -> bool:
        return any(len(self.reserved[bucket]) < depth for bucket, depth in enumerate(self.depths))

    def _serve(self, holders: list[Lane]) -> None:
        """Under RESERVATIONPOLICY HIGHEST, jobs that have a reservation go before any that rank higher."""
        for lane in holders:
            if not lane.on_soft or self.usage.blocker(lane.shape, self.tier):
                continue
            claim = self.planner.as_before(lane)
            if claim is None and self.try_start(lane):
                if self.queue.ranker.follows_starts:
                    self.queue.rerank()
            elif claim := claim or self.planner.work_out(lane):
                self.planner.reserve(lane, claim)
