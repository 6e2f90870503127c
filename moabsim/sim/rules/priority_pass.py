"""Starts jobs in priority order, and makes reservations for the first that must wait."""

from collections import defaultdict

from moabsim.policy.model import BackfillPolicy, ReservationPolicy
from moabsim.sim.jobs.lanes import Lane
from moabsim.sim.nodes.placement import Placement
from moabsim.sim.rules.plain import Shortcuts
from moabsim.sim.state import State

STARTED, RESERVED, PASSED_OVER, STOP = range(4)


class PriorityPass:
    def __init__(self, state: State, first_tier: int, placement: Placement, shortcuts: Shortcuts) -> None:
        policy = state.policy
        self.state = state
        self.first_tier = first_tier
        self.placement = placement
        self.shortcuts = shortcuts
        self.ranker = shortcuts.ranker
        self.preemptor = shortcuts.preemptor
        self.reserves = policy.reservation_policy.value is not ReservationPolicy.NEVER and (
            policy.backfill.value not in (BackfillPolicy.NONE, BackfillPolicy.PREEMPT)
        )
        self.depths = [bucket.depth.value if self.reserves else 0 for bucket in policy.buckets]
        self.always = self.reserves and state.in_use.reserve_always
        self.one_bucket = not self.always and state.in_use.buckets == {0}
        self.keeps_reservations = policy.reservation_policy.value is ReservationPolicy.HIGHEST
        if self.keeps_reservations:
            shortcuts.make_every_reservation()
        # In the last walk:
        self.counted: defaultdict[int | None, set[Lane]] = defaultdict(set)  # the holders met, by bucket
        self.stopped_at: Lane | None = None

    def renew_reservations(self) -> None:
        """Under RESERVATIONPOLICY HIGHEST, jobs that have a reservation go before any that rank higher."""
        if not (holders := self.state.holders):
            return
        self.state.drop_reservations()
        for lane in holders if self.keeps_reservations else ():
            if not lane.on_soft or self.state.tallies.blocker(lane.shape, self.first_tier):
                continue
            if self.try_start(lane):
                if self.ranker.follows_starts:
                    self.ranker.mark_violations()
            elif claim := self.shortcuts.reservation(lane):
                self.state.reserve(lane, claim)

    def run(self) -> None:
        self.walk()

    def walk(self) -> None:
        self.counted.clear()
        self.stopped_at = None
        while self._walk_until_reranked():
            pass

    def _walk_until_reranked(self) -> bool:
        """Returns whether a start has changed the order, so that the walk must begin again."""
        for lane in self.shortcuts.soft_list():
            step = self.visit(lane)
            if step == STOP:
                break
            reranked = step == STARTED and self.ranker.follows_starts and self.ranker.mark_violations()
            if step != PASSED_OVER and self.shortcuts.nothing_can_start():
                break
            if reranked:
                return True
        return False

    def visit(self, lane: Lane) -> int:
        if lane.reservation:
            return self.count(lane)
        if self.state.started and self.state.tallies.blocker(lane.shape, self.first_tier):
            return PASSED_OVER
        return self.start_or_reserve(lane, may_start=True)

    def count(self, lane: Lane) -> int:
        self.counted[lane.shape.profile.bucket].add(lane)
        return PASSED_OVER

    def start_or_reserve(self, lane: Lane, *, may_start: bool) -> int:
        if self.stopped_at and not self.may_reserve(lane):
            return PASSED_OVER
        if may_start and self.try_start(lane):
            return STARTED
        if not self.may_reserve(lane):
            # With several buckets the pass goes on, but only for jobs whose bucket has room.
            self.stopped_at = lane
            return (
                STOP if self.one_bucket or not (self.always or self._some_bucket_has_room()) else PASSED_OVER
            )
        if (claim := self.shortcuts.reservation(lane)) is None:
            return PASSED_OVER
        self.state.reserve(lane, claim)
        self.count(lane)
        return RESERVED

    def try_start(self, lane: Lane) -> bool:
        offers = self.shortcuts.fit(lane)
        if offers is None and self.preemptor:
            offers = self.preemptor.make_room(lane)
        if offers is None:
            return False
        state = self.state
        state.start(
            lane, self.placement.choose(lane.jobs[0], lane.shape, state.now, offers, state.timeline.free)
        )
        return True

    def may_reserve(self, lane: Lane) -> bool:
        profile = lane.shape.profile
        bucket = profile.bucket
        has_room = bucket is not None and len(self.counted[bucket]) < self.depths[bucket]
        return has_room or (self.always and profile.reserves_always)

    def drop_reservations_over(self, tier: int) -> None:
        """The starts of this poll may have put a holder over a limit."""
        state = self.state
        if state.started:
            for lane in state.holders.copy():
                if lane.on_hard and state.tallies.blocker(lane.shape, tier):
                    state.drop_reservation(lane)

    def _some_bucket_has_room(self) -> bool:
        return any(len(self.counted[bucket]) < depth for bucket, depth in enumerate(self.depths))
