"""Starts jobs in priority order, and makes reservations for the first that must wait."""

from bisect import bisect_left
from collections import defaultdict

from moabsim.policy.model import BackfillPolicy, ReservationPolicy
from moabsim.sim.jobs.lanes import Lane
from moabsim.sim.nodes.earliest import Future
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
        """Under RESERVATIONPOLICY HIGHEST each holder is placed again in turn, around all the others."""
        state = self.state
        if not state.holders:
            return
        if not self.keeps_reservations:
            if (standing := self.shortcuts.reservations_that_stand()) < len(state.holders):
                state.drop_reservations(but_first=standing)
            return
        for lane in [lane for lane in state.holders if not lane.on_soft]:
            state.drop_reservation(lane)
        for lane in sorted(state.holders, key=self.ranker.rank):
            state.drop_reservation(lane)
            self.renew(lane)
        if state.started and self.ranker.follows_starts:
            self.ranker.mark_violations()
        self.drop_reservations_over(self.first_tier)

    def renew(self, lane: Lane) -> None:
        if self.is_within_limits(lane) and self.try_start(lane, self.placement):
            return
        if (claim := self.shortcuts.reservation(lane)) and claim.start > self.state.now:
            self.state.reserve(lane, claim)

    def run(self) -> None:
        self.walk()

    def walk(self) -> None:
        self.counted.clear()
        self.stopped_at = None
        shortcuts, ranker, reranked = self.shortcuts, self.ranker, True
        while reranked:  # a start may change the order, so that the walk must begin again
            reranked = False
            for lane in shortcuts.soft_list():
                if (step := self.visit(lane)) == PASSED_OVER:
                    continue
                reranked = step == STARTED and ranker.follows_starts and ranker.mark_violations()
                if step == STOP or shortcuts.nothing_can_start():
                    return
                if reranked:
                    break

    def visit(self, lane: Lane) -> int:
        if lane.reservation:
            return self.count(lane)
        return self.start_or_reserve(lane, may_start=True) if self.is_within_limits(lane) else PASSED_OVER

    def is_within_limits(self, lane: Lane) -> bool:
        """Still, for a job of the soft list."""
        return not (self.state.started and self.state.tallies.blocker(lane.shape, self.first_tier))

    def count(self, lane: Lane) -> int:
        self.counted[lane.shape.profile.bucket].add(lane)
        return PASSED_OVER

    def start_or_reserve(self, lane: Lane, *, may_start: bool) -> int:
        if self.stopped_at and not self.may_reserve(lane):
            return PASSED_OVER
        if may_start and self.try_start(lane, self.placement):
            return STARTED
        # A job that has made room in vain is not tried again in this poll, and does not stop the pass.
        fell_short = may_start and self.preemptor is not None and self.preemptor.fell_short is lane
        if fell_short:
            self.state.queue.split(lane)  # the next job like it has a turn of its own
        if not self.may_reserve(lane):
            if fell_short:
                return PASSED_OVER
            # With several buckets the pass goes on, but only for jobs whose bucket has room.
            self.stopped_at = lane
            return (
                STOP if self.one_bucket or not (self.always or self._some_bucket_has_room()) else PASSED_OVER
            )
        state, shortcuts = self.state, self.shortcuts
        if fell_short:
            claim = shortcuts.reserver.find(lane, Future(state.timeline), state.now + 1)
        else:
            claim = shortcuts.reservation(lane)
        if claim is None:
            self._part_from_later_jobs(lane)
            return PASSED_OVER
        state.reserve(lane, claim)
        self.count(lane)
        return RESERVED

    def try_start(self, lane: Lane, placement: Placement) -> bool:
        claim = self.shortcuts.place(lane, placement)
        if claim is None and self.preemptor:
            claim = self.shortcuts.make_room(lane, placement)
        if claim:
            self.state.start(lane, claim)
        return claim is not None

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

    def _part_from_later_jobs(self, lane: Lane) -> None:
        """One of them may come after the last reservation, and so stop the pass."""
        if len(lane.jobs) > 1:
            minus_priority, first, _ = self.ranker.rank(lane)
            in_a_row = bisect_left(
                range(len(lane.jobs)),
                True,
                key=lambda place: self.ranker.rank(lane, place)[:2] != (minus_priority, first + place),
            )
            self.state.queue.split(lane, in_a_row)

    def _some_bucket_has_room(self) -> bool:
        return any(len(self.counted[bucket]) < depth for bucket, depth in enumerate(self.depths))
