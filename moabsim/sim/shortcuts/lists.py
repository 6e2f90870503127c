"""Keeps each job's place on the lists until a tally changes, or time alone might change it."""

from collections.abc import Iterator, Sequence

from moabsim.sim.dialects.choice import counts_partial_usage, exempts_holders
from moabsim.sim.jobs.lanes import Lane
from moabsim.sim.jobs.shapes import Shape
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
        self.changed: set[int] = set()  # tallies
        self.expiries: dict[Shape, int] = dict.fromkeys((lane.shape for lane in state.queue.lanes), state.now)
        self.exempts_holders = exempts_holders(state)
        self.holders: list[Lane] = []  # when the lists were last made

    def forget_lane(self, lane: Lane) -> None:
        self.expiries[lane.shape] = self.state.now
        if lane not in self.state.queue.lanes:  # it may have left a place under an idle limit
            self.forget_tallies(lane)

    def forget_tallies(self, lane: Lane) -> None:
        self.changed.update(lane.shape.profile.tallies)

    def kept_until(self) -> int:
        if self.changed or (self.exempts_holders and self.holders != self.state.holders):
            return self.state.now
        return min(self.expiries.values(), default=NEVER)

    def due(self) -> list[Lane]:
        state, now = self.state, self.state.now
        expired = {shape for shape, expiry in self.expiries.items() if expiry <= now}
        for shape in expired:
            del self.expiries[shape]
        if self.exempts_holders and self.holders != state.holders:
            expired.update(lane.shape for lane in set(self.holders).symmetric_difference(state.holders))
            self.holders = state.holders.copy()
        if not (expired or self.changed):
            return []
        changed, self.changed = self.changed, set()
        while True:
            unaffected = changed.isdisjoint
            lanes = [
                lane
                for lane in state.queue.lanes
                if lane.shape in expired or not unaffected(lane.shape.profile.tallies)
            ]
            if not state.in_use.idle_tallies or (crowded := crowded_tallies(state, lanes)) <= changed:
                return lanes
            changed |= crowded

    def keep(self, lanes: Sequence[Lane]) -> None:
        expiries, now = self.expiries, self.state.now
        for lane in lanes:
            expiries.pop(lane.shape, None)
        for lane in lanes:
            shape = lane.shape
            until = NEVER
            if self.rejects_negative or shape.profile.caps:
                until = now
            elif shape.limits.by_time_left or shape.limits.by_node or not lane.on_hard:
                until = self._active_until(lane)
            if lane.idle_blocker and until > now:
                until = min(until, *self._refused_until(lane, lanes))
            if until < expiries.get(shape, NEVER):
                expiries[shape] = until

    def _active_until(self, lane: Lane) -> int:
        """A tally of time left falls by itself, so a job over its limit comes within it."""
        tallies, now, limits, until = self.state.tallies, self.state.now, lane.shape.limits, NEVER
        for tier in (SOFT, HARD):
            for test in limits.active[tier]:
                if (over := tallies.in_use(test.tally) - test.room) <= 0:
                    continue
                if (self.partial_usage and tier == HARD) or (
                    tallies.counting.reuses_nodes and limits.by_node
                ):
                    return now
                if decay := tallies.decay[test.tally]:
                    until = min(until, now - -over // decay)
        return until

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
