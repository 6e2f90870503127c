"""Keeps each job's place on the lists until a tally changes, or time alone might change it."""

from collections.abc import Iterator, Sequence

from moabsim.sim.dialects.choice import counts_partial_usage, exempts_holders
from moabsim.sim.jobs.lanes import Lane
from moabsim.sim.jobs.shapes import Limits, Shape
from moabsim.sim.options import HARD, SOFT
from moabsim.sim.rules.idle_limits import crowded_tallies
from moabsim.sim.shortcuts.overtaking import Overtaking
from moabsim.sim.state import State
from moabsim.sim.timer import NEVER


class KeptLists:
    def __init__(self, state: State, overtaking: Overtaking, *, preempting: bool) -> None:
        self.state = state
        self.overtaking = overtaking
        self.first_tier = overtaking.ranker.mode.first_tier
        self.rejects_negative = state.policy.priority.reject_negative.value
        self.partial_usage = counts_partial_usage(state)
        # Otherwise every job is on both lists from its submission.
        limited = state.in_use.stages or state.intake.profiles.global_limits
        self.can_block = bool(limited or state.in_use.caps or self.rejects_negative or preempting)
        self.fresh = list(state.queue.lanes)  # jobs have joined them
        self.changed: set[int] = set()  # tallies
        # While a tally stays above the one and at most at the other, it changes no job's place.
        self.floors: dict[int, int] = {}
        self.ceilings: dict[int, int] = {}
        self.crowded: set[int] = set()  # the tallies in which an idle limit may have turned a job away
        self.expiries: dict[Shape, int] = {}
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

    def forget_tallies(self, lane: Lane) -> None:
        """The job has started or stopped."""
        in_use, ceilings = self.state.tallies.in_use, self.ceilings
        for tally in lane.shape.profile.tallies:
            if tally in ceilings and in_use(tally) > ceilings[tally]:
                self.changed.add(tally)

    def kept_until(self) -> int:
        state = self.state
        if self.changed or self.fresh or (self.exempts_holders and self.holders != state.holders):
            return state.now
        until, tallies = min(self.expiries.values(), default=NEVER), state.tallies
        for tally, floor in self.floors.items():
            # A tally of time left falls by itself, so a job over its limit comes within it.
            if decay := tallies.decay[tally]:
                until = min(until, state.now - (floor - tallies.in_use(tally)) // decay)
        return until

    def due(self) -> list[Lane]:
        state, now, changed = self.state, self.state.now, self.changed
        for tally, floor in self.floors.items():
            if state.tallies.in_use(tally) <= floor:
                changed.add(tally)
        expired = (
            {shape for shape, expiry in self.expiries.items() if expiry <= now} if self.expiries else set()
        )
        if self.exempts_holders and self.holders != state.holders:
            expired.update(lane.shape for lane in set(self.holders).symmetric_difference(state.holders))
            self.holders = state.holders.copy()
        if not (expired or changed or self.fresh):
            return []
        waiting = state.queue.lanes
        fresh = {lane: None for lane in self.fresh if lane in waiting}
        if len(fresh) < len(self.fresh):  # one may have been merged into another
            expired.update(lane.shape for lane in self.fresh if lane not in waiting)
        self.fresh, self.changed, lanes = [], set(), list(fresh)
        while True:
            if expired or changed:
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
        for shape in expired:
            self.expiries.pop(shape, None)
        if changed:
            self.crowded = (self.crowded - changed) | (crowded or set())
            for tally in changed:
                self.floors.pop(tally, None)
                self.ceilings.pop(tally, None)
            for lane in lanes if self.expiries else ():
                if not changed.isdisjoint(lane.shape.profile.tallies):
                    self.expiries.pop(lane.shape, None)
        return lanes

    def keep(self, lanes: Sequence[Lane]) -> None:
        expiries, now = self.expiries, self.state.now
        drifting = {
            limits for limits in {lane.shape.limits for lane in lanes} if not self._note_bounds(limits)
        }
        for lane in lanes:
            shape = lane.shape
            if self.rejects_negative or shape.profile.caps or shape.limits in drifting:
                expiries[shape] = now
            elif lane.idle_blocker and (until := expiries.get(shape, NEVER)) > now:
                expiries[shape] = min(until, *self._refused_until(lane, lanes))

    def _note_bounds(self, limits: Limits) -> bool:
        """Returns whether the tallies alone decide if such a job is within its active limits."""
        tallies, floors, ceilings, decided = self.state.tallies, self.floors, self.ceilings, True
        for tier in (SOFT, HARD):
            for test in limits.active[tier]:
                tally, room = test.tally, test.room
                if tallies.in_use(tally) <= room:
                    if room < ceilings.get(tally, NEVER):
                        ceilings[tally] = room
                    continue
                floors[tally] = max(room, floors.get(tally, room))
                if (self.partial_usage and tier == HARD) or (
                    tallies.counting.reuses_nodes and limits.by_node
                ):
                    decided = False
        return decided

    def _refused_until(self, refused: Lane, lanes: Sequence[Lane]) -> Iterator[int]:
        """For each list: the jobs that fill its limit would all be kept in any order, and stay ahead."""
        yield NEVER
        for hard_list in (True, False):
            tier = HARD if hard_list else self.first_tier
            if self._is_kept(refused, hard_list=hard_list) or self.state.tallies.blocker(refused.shape, tier):
                continue
            kept = [lane for lane in lanes if self._is_kept(lane, hard_list=hard_list)]
            yield self._filled_until(refused, kept, tier) if self.state.timer.interval else self.state.now

    def _is_kept(self, lane: Lane, *, hard_list: bool) -> bool:
        return lane.accrues if hard_list else lane.on_soft or (self.exempts_holders and lane in self.holders)

    def _filled_until(self, refused: Lane, kept: list[Lane], tier: int) -> int:
        now, rank = self.state.now, self.overtaking.ranker.rank
        listed: dict[int, int] = {}
        for lane in kept:
            for tally, amount in lane.shape.limits.charges.items():
                listed[tally] = listed.get(tally, 0) + amount * len(lane.jobs)
        if any(listed[test.tally] > test.allowed for lane in kept for test in lane.shape.limits.idle[tier]):
            return now
        own = rank(refused)[:2]
        for test in refused.shape.limits.idle[tier]:
            ahead = [
                lane for lane in kept if test.tally in lane.shape.limits.charges and rank(lane, -1)[:2] < own
            ]
            if sum(lane.shape.limits.charges[test.tally] * len(lane.jobs) for lane in ahead) > test.room:
                until = self.overtaking.ahead_until
                return min(
                    (until(lane, lane.jobs[-1], refused, refused.jobs[0]) for lane in ahead), default=NEVER
                )
        return now
