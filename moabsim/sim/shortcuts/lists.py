"""Keeps each job's place on the lists until a tally changes, or time alone might change it."""

from collections.abc import Sequence
from math import inf

from moabsim.sim.dialects.choice import counts_partial_usage, exempts_holders
from moabsim.sim.jobs.fairshare import EVERYBODY
from moabsim.sim.jobs.lanes import Lane
from moabsim.sim.jobs.shapes import Limits, Shape
from moabsim.sim.options import HARD
from moabsim.sim.rules.idle_limits import crowded_tallies
from moabsim.sim.shortcuts import caps
from moabsim.sim.shortcuts.overtaking import Overtaking
from moabsim.sim.shortcuts.places import Places
from moabsim.sim.state import State
from moabsim.sim.timer import NEVER


class KeptLists:
    def __init__(self, state: State, overtaking: Overtaking, *, preempting: bool) -> None:
        self.state = state
        self.overtaking = overtaking
        self.rejects_negative = state.policy.priority.reject_negative.value
        self.partial_usage = counts_partial_usage(state)
        # Otherwise every job is on both lists from its submission.
        limited = state.in_use.stages or state.intake.profiles.global_limits
        self.can_block = bool(limited or state.in_use.caps or self.rejects_negative or preempting)
        self.rest_on_order = self.rejects_negative or self.partial_usage or bool(state.in_use.idle_tallies)
        self.fresh = list(state.queue.lanes)  # jobs have joined them
        self.changed: set[int] = set()  # tallies
        # While a tally stays above the one and at most at the other, it changes no job's place.
        self.floors: dict[int, int] = {}
        self.ceilings: dict[int, int] = {}
        self.falling: set[int] = set()  # those with a floor that count time left, and so fall by themselves
        self.crowded: set[int] = set()  # the tallies in which an idle limit may have turned a job away
        self.watched: set[int] = set()  # those in which any start or end may change a place
        self.expiries: dict[Shape, int] = {}
        self.usage_expiries: dict[Shape, float] = {}  # in everybody's fairshare usage, not in time
        self.soonest, self.least_usage = NEVER, inf  # none of them is sooner
        self.exempts_holders = exempts_holders(state)
        self.holders: list[Lane] = []  # when the lists were last made

    def forget_lane(self, lane: Lane) -> None:
        if lane in self.state.queue.lanes:
            self.fresh.append(lane)
        else:
            self.forget_place(lane)

    def forget_place(self, lane: Lane) -> None:
        """The job has left the queue, and so perhaps a place under an idle limit."""
        self.changed.update(self.crowded.intersection(lane.shape.profile.tallies))

    def forget_around_start(self, lane: Lane) -> None:
        tallies, ceilings = self.state.tallies, self.ceilings
        for tally in lane.shape.profile.tallies:
            ceiling = ceilings.get(tally, NEVER)
            if tallies.base[tally] > ceiling and tallies.in_use(tally) > ceiling:
                self.changed.add(tally)
        if self.crowded:
            self.forget_place(lane)
        if self.watched:
            self.changed.update(self.watched.intersection(lane.shape.profile.tallies))

    def forget_around_end(self, lane: Lane) -> None:
        floors = self.floors
        for tally in lane.shape.profile.tallies:
            if tally in self.watched or (
                tally in floors and self.state.tallies.in_use(tally) <= floors[tally]
            ):
                self.changed.add(tally)

    def kept_until(self) -> int:
        state = self.state
        if self.changed or self.fresh or (self.exempts_holders and self.holders != state.holders):
            return state.now
        until, tallies = self.soonest, state.tallies
        if self.least_usage < inf:
            room = self.least_usage - state.fairshare.total
            if room <= 0:
                return state.now
            if rate := state.fairshare.rate[EVERYBODY]:
                until = min(until, state.now + int(room / rate))
        for tally in self.falling:
            if decay := tallies.decay[tally]:
                until = min(until, state.now - (self.floors[tally] - tallies.in_use(tally)) // decay)
        return until

    def due(self) -> list[Lane]:
        state, changed = self.state, self.changed
        for tally in self.falling:
            if state.tallies.in_use(tally) <= self.floors[tally]:
                changed.add(tally)
        may_expire = state.now >= self.soonest or state.fairshare.total >= self.least_usage
        if not (may_expire or changed or self.fresh or self.exempts_holders):
            return []
        expired = self._expired() if may_expire else set()
        if self.exempts_holders and self.holders != state.holders:
            expired.update(lane.shape for lane in set(self.holders).symmetric_difference(state.holders))
            self.holders = state.holders.copy()
        waiting = state.queue.lanes
        fresh = {lane: None for lane in self.fresh if lane in waiting}
        if len(fresh) < len(self.fresh):  # one may have been merged into another
            expired.update(lane.shape for lane in self.fresh if lane not in waiting)
        self.fresh, self.changed, lanes = [], set(), list(fresh)
        while True:
            if expired and not changed:
                lanes = [lane for lane in waiting if lane.shape in expired or lane in fresh]
            elif changed:
                unaffected = changed.isdisjoint
                lanes = [
                    lane
                    for lane in waiting
                    if not unaffected(lane.shape.profile.tallies) or lane.shape in expired or lane in fresh
                ]
            crowded = crowded_tallies(state, lanes) if state.in_use.idle_tallies else None
            if not crowded or crowded <= changed:
                break
            changed |= crowded
        if changed:
            self.crowded = (self.crowded - changed) | (crowded or set())
            self.watched -= changed
            self.falling -= changed
            for tally in changed:
                self.floors.pop(tally, None)
                self.ceilings.pop(tally, None)
            for lane in lanes if self.expiries else ():
                if not changed.isdisjoint(lane.shape.profile.tallies):
                    self.expiries.pop(lane.shape, None)
        for shape in expired:
            self.expiries.pop(shape, None)
            self.usage_expiries.pop(shape, None)
        if expired or changed or may_expire:
            self.soonest = min(self.expiries.values(), default=NEVER)
            self.least_usage = min(self.usage_expiries.values(), default=inf)
        return lanes

    def _expired(self) -> set[Shape]:
        now, total, expired = self.state.now, self.state.fairshare.total, set()
        if now >= self.soonest:
            expired.update([shape for shape, expiry in self.expiries.items() if expiry <= now])
        if total >= self.least_usage:
            expired.update([shape for shape, expiry in self.usage_expiries.items() if expiry <= total])
        return expired

    def keep(self, lanes: Sequence[Lane]) -> None:
        state, expiries, now, places = self.state, self.expiries, self.state.now, None
        for limits in {lane.shape.limits for lane in lanes}:
            self._note_bounds(limits)
        if self.crowded and (
            rivals := [lane for lane in lanes if not self.crowded.isdisjoint(lane.shape.profile.tallies)]
        ):
            # Some jobs may pass an idle limit untested, and so in another order turn a listed job away.
            places = Places(self.overtaking, lanes, exempts_holders=self.exempts_holders)
            if places.kept(True) is None or places.kept(False) is None:
                tested = [lane for lane in rivals if not (self.exempts_holders and lane.reservation)]
                expiries.update({lane.shape: now for lane in tested})
                self.soonest = now
        for lane in lanes:
            shape = lane.shape
            if self.rejects_negative or shape.profile.caps:
                until = self._barred_alike_until(lane)
            elif lane.on_hard and lane.on_soft:
                continue
            else:
                until = NEVER
            if state.tallies.counting.reuses_nodes and shape.limits.by_node and not lane.on_soft:
                until = now
            partly_counted = self.partial_usage and state.tallies.blocker(shape, HARD)
            if (until := min(until, expiries.get(shape, NEVER))) > now and (
                partly_counted or lane.idle_blocker
            ):
                places = places or Places(self.overtaking, lanes, exempts_holders=self.exempts_holders)
                if partly_counted:
                    self.watched.update(shape.profile.tallies)
                    until = min(until, places.partly_counted_until(lane))
                else:
                    until = min(until, places.refused_until(lane))
            if until < NEVER:
                expiries[shape], self.soonest = until, min(until, self.soonest)

    def _barred_alike_until(self, lane: Lane) -> int:
        """Until then, a fairshare cap or a negative priority keeps its jobs off just if it does now."""
        overtaking, until = self.overtaking, NEVER
        if lane.shape.profile.caps:
            usage = self.usage_expiries[lane.shape] = caps.same_side_below(self.state.fairshare, lane.shape)
            self.least_usage = min(usage, self.least_usage)
            until = overtaking.window_end()
        if self.rejects_negative:
            if overtaking.ranker.penalises:
                return self.state.now
            first, last = (overtaking.prospect(lane, lane.jobs[place]) for place in (0, -1))
            negative = first.priority < 0 and not lane.idle_blocker  # or it fell only after it was tested
            until = min(until, overtaking.same_sign_until(first if negative else last, negative=negative))
        return until

    def _note_bounds(self, limits: Limits) -> None:
        tallies, floors, ceilings = self.state.tallies, self.floors, self.ceilings
        for tests in limits.active:
            for test in tests:
                tally, room = test.tally, test.room
                if tallies.base[tally] > room and tallies.in_use(tally) > room:
                    floors[tally] = max(room, floors.get(tally, room))
                    if any(tally == timed for timed, _ in limits.by_time_left):
                        self.falling.add(tally)
                elif room < ceilings.get(tally, NEVER):
                    ceilings[tally] = room
