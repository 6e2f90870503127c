"""Every shortcut together. This is the one place that says what each must forget, and when."""

from collections.abc import Collection, Iterator, Sequence

from moabsim.sim.jobs import terms
from moabsim.sim.jobs.lanes import Lane
from moabsim.sim.nodes.claims import Claim
from moabsim.sim.nodes.placement import Placement
from moabsim.sim.options import HARD, SOFT
from moabsim.sim.rules.plain import Shortcuts
from moabsim.sim.rules.preemption import Preemptor
from moabsim.sim.rules.priority import Ranker
from moabsim.sim.rules.reservations import Reserver
from moabsim.sim.shortcuts.hopes import Hopes
from moabsim.sim.shortcuts.lists import KeptLists
from moabsim.sim.shortcuts.misfits import Misfits
from moabsim.sim.shortcuts.overtaking import Overtaking
from moabsim.sim.shortcuts.ranking import ByCeilings, ranking_for
from moabsim.sim.shortcuts.reservations import KeptReservations
from moabsim.sim.state import State
from moabsim.sim.timer import NEVER


class AllShortcuts(Shortcuts):
    def __init__(self, state: State, ranker: Ranker, reserver: Reserver, preemptor: Preemptor | None) -> None:
        super().__init__(state, ranker, reserver, preemptor)
        self.overtaking = Overtaking(state, ranker)
        self.lists = KeptLists(state, self.overtaking, preempting=preemptor is not None)
        self.ranking = ranking_for(state, self.overtaking, can_block=self.lists.can_block)
        self.misfits = Misfits(state, by_number=not reserver.placement.preferences)
        self.hopes = Hopes(state, preemptor)
        self.reservations = KeptReservations(state, reserver)
        self.every_reservation = False
        self.depth = -1  # with so many reservations, the next job that does not start stops the pass
        if state.in_use.buckets == {0} and not state.in_use.reserve_always:
            self.depth = state.policy.buckets[0].depth.value or -1
        # Of this poll:
        self.exhausted = False  # no job can start any more
        self.walked = False  # the priority pass has run
        self.ranks_are_stale = False  # a bypass or a requeueing has changed some for the next poll
        self.standing = 0  # so many leaders stand for a walk: the holders, and perhaps the next
        self.inherited: list[Claim] = []  # the reservations with which it began
        state.queue.on_add = self.lane_added
        # Bound directly, as the rules ask these most often.
        if not (preemptor and preemptor.acts_in_backfill):
            self.backfill_list = self.ranking.backfill_list  # type: ignore[method-assign]
        self.place = self.misfits.place  # type: ignore[method-assign]
        self.reservation = self.reservations.find  # type: ignore[method-assign]

    # What changes.

    def lane_added(self, lane: Lane) -> None:
        self.misfits.added(lane)
        self.ranking.add(lane)

    def queue_changed(self, lane: Lane) -> None:
        if self.lists.can_block:
            self.lists.forget_lane(lane)

    def started(self, lane: Lane, claim: Claim) -> None:
        if self.lists.can_block:
            self.lists.forget_around_start(lane)
        if self.preemptor:
            self.hopes.started(lane, claim)
        self.ranks_are_stale |= lane.backfilled and self.ranker.counts_bypasses
        if self.reservations.future:
            self.reservations.future.started(claim)
        # It may use up a booking's processors in place of others; a preemptor may ignore reservations.
        if claim.touched & self.state.timeline.partly_booked or (self.preemptor and self.state.has_preempted):
            self.nodes_changed()
        else:
            self.misfits.started(lane)
            if self.reservations.known:
                self.reservations.forget_around_start(claim)

    def stopped(self, lane: Lane, claim: Claim) -> None:
        if self.lists.watched or self.lists.floors:
            self.lists.forget_around_end(lane)
        self.misfits.stopped(claim)
        if self.preemptor:
            self.hopes.stopped(lane, claim)
            self.ranks_are_stale |= self.state.has_preempted
        if self.reservations.future:
            self.reservations.future.stopped(claim)
        if self.reservations.known:
            self.reservations.forget_around_end(claim)

    def nodes_changed(self) -> None:
        self.misfits.forget()
        self.hopes.forget()
        self.reservations.forget()

    # What the rules ask.

    def make_every_reservation(self) -> None:
        self.every_reservation = True

    def lanes_to_list(self) -> list[Lane]:
        """A poll asks this first."""
        self.exhausted = self.walked = False
        self.standing = 0
        self.reservations.kept_until = NEVER
        self.misfits.fitted = self.misfits.found = None
        if self.ranks_are_stale:
            self.ranks_are_stale = False
            for lane in self.state.queue.lanes:
                self.ranking.add(lane)
                if self.lists.rest_on_order:
                    self.lists.forget_lane(lane)
        if self.every_reservation:
            self.inherited = self.state.timeline.reservations.copy()
            self.misfits.forget_expired()
        return self.lists.due() if self.lists.can_block else []

    def listed(self, lanes: Sequence[Lane]) -> None:
        self.lists.keep(lanes)
        self.misfits.listed(lanes)
        self.ranking.listed(lanes)

    def reservations_that_stand(self) -> int:
        count = self.reservations.standing(self.ranking.leaders)
        if self.preemptor:  # such a holder must try to make room
            preempts = [*map(self.preemptor.may_preempt, self.state.holders[:count]), True]
            count = preempts.index(True)
        self.standing = count
        return count

    def nothing_can_start(self) -> bool:
        """More reservations can only keep more jobs out, so what does not fit now will not in this poll."""
        state = self.state
        if self.exhausted or not state.queue.lanes:
            self.exhausted = True
            return True
        if self.every_reservation or ((state.started or self.preemptor) and not self._holders_stay()):
            return False
        if self.misfits.any_might_start(thorough=self.standing == self.depth and not self.walked):
            return False
        if self.preemptor and self.hopes.any_might_act(holders=False):
            return False
        self.exhausted = True
        return True

    def soft_list(self) -> Iterator[Lane]:
        if self.exhausted:
            return iter(())
        if self.standing == self.depth and not (self.walked or self.every_reservation or self.preemptor):
            leaders = self.ranking.leaders()
            stopper = leaders[self.depth] if len(leaders) > self.depth else None
            if stopper in self.state.queue.lanes and stopper not in self.misfits.fitting():
                self.standing += 1
                return iter(())
        self.walked = True
        return self.ranking.soft_list()

    def lanes_to_backfill(self) -> Collection[Lane]:
        if self.exhausted:
            return ()
        fitting = self.misfits.fitting()
        preempts = self.preemptor and self.preemptor.acts_in_backfill
        if preempts and (fitting or self.hopes.any_might_act()):  # a job that starts may be a victim
            return self.state.queue.lanes
        # Jobs that do not fit use up BACKFILLDEPTH too.
        return self.state.queue.lanes if fitting and self.state.policy.backfill_depth.value else fitting

    def make_room(self, lane: Lane, placement: Placement) -> Claim | None:
        if self.preemptor and not self.hopes.might_act(lane):
            self.preemptor.fell_short = None
            return None
        return super().make_room(lane, placement)

    def quiet_until(self, next_event: int) -> int:
        """A poll that changed nothing is repeated until the lists, the order or a reservation change."""
        state, now = self.state, self.state.now
        if state.started or state.has_preempted or next_event <= now + state.timer.interval:
            return now
        until = self.lists.kept_until()
        if not (self.walked or self.standing) or until <= now:
            return until
        if self.exhausted and not self.preemptor and self.misfits.none_could_fit():
            return until
        if self.preemptor and self.hopes.any_might_act():
            until = min(until, self._no_new_victims_until(self.preemptor))
        if not self.exhausted and self._might_act_later():
            return now
        until = min(until, self.reservations.kept_until)
        if not self.exhausted and (running := state.timeline.running) and self._any_might_start():
            until = min(until, running[0][0])  # Maui's windows move when a job passes its walltime
        if until <= now:
            return now
        return min(
            until, self.ranking.kept_until(min(until, next_event), None if self.walked else self.standing)
        )

    def _any_might_start(self) -> bool:
        return self.misfits.any_might_start() or self.hopes.any_might_act(holders=False)

    def _holders_stay(self) -> bool:
        """A reservation that is dropped later in the poll may let a job in."""
        state = self.state
        if self.preemptor and state.has_preempted:
            return False
        blocker = state.tallies.blocker
        for lane in state.holders if state.started and self.lists.can_block else ():
            if blocker(lane.shape, SOFT) or blocker(lane.shape, HARD):
                return False
        return True

    def _no_new_victims_until(self, preemptor: Preemptor) -> int:
        """The preemptors that were tried outrank no further running job before then."""
        state, overtaking, until = self.state, self.overtaking, NEVER
        only_ages = state.in_use.reads.isdisjoint((terms.violation, terms.progress, terms.by_state))
        if preemptor.acts_in_backfill or not (only_ages and isinstance(self.ranking, ByCeilings)):
            return state.now
        tried = [*filter(self.hopes.might_act, {*(self.ranking.met if self.walked else ()), *state.holders})]
        exposed = preemptor.exposed() if tried else ()
        running = [overtaking.prospect(state.running[claim.job], claim.job) for claim in exposed]
        for lane in tried:
            own = overtaking.prospect(lane, lane.jobs[0])
            for other in running:
                if other.lane.claim.start == state.now:
                    return state.now  # it was spared only in this poll
                if other.priority >= own.priority:
                    until = min(until, overtaking.ahead_until(other, own))
        return until

    def _might_act_later(self) -> bool:
        state = self.state
        if self.every_reservation and self.inherited != state.timeline.reservations:
            return True
        if state.policy.backfill_depth.value:
            return self._any_might_start()
        return self.misfits.any_might_fit_later()
