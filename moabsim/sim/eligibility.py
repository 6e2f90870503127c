"""Builds the hard list and the soft list: which waiting jobs may be tried in this poll."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Collection
from heapq import heapify, heappop, heappush

from moabsim.policy.dialect import Behaviour
from moabsim.policy.model import Accrual, Policy, Stage
from moabsim.sim.fairshare import Fairshare
from moabsim.sim.lanes import Lane
from moabsim.sim.options import HARD
from moabsim.sim.queue import Queue
from moabsim.sim.shapes import Profile
from moabsim.sim.usage import Usage


class Eligibility:
    def __init__(
        self,
        policy: Policy,
        profiles: Collection[Profile],
        queue: Queue,
        usage: Usage,
        fairshare: Fairshare,
        first_tier: int,
    ) -> None:
        self.queue = queue
        self.usage = usage
        self.fairshare = fairshare
        self.first_tier = first_tier
        self.has_idle_limits = any(limit.stage is Stage.IDLE for p in profiles for limit in p.rights.limits)
        self.has_caps = any(profile.caps for profile in profiles)
        self.caps_stop_clocks = policy.priority.accrual.value is Accrual.FULLPOLICY
        self.rejects_negative = policy.priority.reject_negative.value
        # Only an idle limit can turn away a job that was within its soft limits a poll ago.
        self.exempts_reserved = self.has_idle_limits and policy.dialect.has(Behaviour.RESERVED_EXEMPT)
        # It may put blocked jobs back on the hard list.
        self.reprieve: Callable[[list[Lane]], None] | None = None
        self.over_hard: list[Lane] = []
        self.changed = usage.follow_changes()
        self.tested_at: int | None = None  # the version of the timeline for which the active tests hold
        self.steady = True  # the lists stay as they are until a job arrives, starts or ends

    def refresh(self, *, arrivals: bool) -> None:
        if arrivals or self.tested_at != self.usage.timeline.version:
            self._test_active_limits()
        self.steady = self.tested_at is not None
        if self.reprieve and self.over_hard:
            self.reprieve(self.over_hard)
            self.steady = False
        barred = self._bar() if self.has_caps or self.rejects_negative else ()
        if self.has_idle_limits and (binding := self._binding_pools()):
            self._test_idle_limits(binding, barred, hard_list=True)
            self._test_idle_limits(binding, barred, hard_list=False)
            self.tested_at, self.steady = None, False

    def _test_active_limits(self) -> None:
        usage, first_tier = self.usage, self.first_tier
        # Where nodes count as placed, any start or end may change what a job would add.
        afresh = self.tested_at is None or usage.as_placed
        self.tested_at = usage.timeline.version
        unaffected = self.changed.isdisjoint
        self.over_hard = []
        for lane in self.queue.lanes:
            if afresh or not (lane.tested and unaffected(lane.shape.profile.pools)):
                hard = usage.blocker(lane.shape, HARD)
                soft = hard if first_tier == HARD else usage.blocker(lane.shape, first_tier)
                lane.on_hard = lane.accrues = hard is None
                lane.on_soft = soft is None
                lane.tested = True
                lane.idle_blocker = None
                if usage.dwindling and any(check and check.pool in usage.dwindling for check in (soft, hard)):
                    self.tested_at = None
            if not lane.on_hard:
                self.over_hard.append(lane)
        self.changed.clear()

    def _bar(self) -> set[Lane]:
        """Take the jobs over a fairshare cap, and those of negative priority, off both lists."""
        barred = set()
        for lane in list(self.queue.lanes):
            if lane.shape.profile.caps and self.fairshare.cap_passed(lane.shape):
                lane.accrues &= not self.caps_stop_clocks
                barred.add(lane)
            elif self.rejects_negative and (negative := self._negative_part(lane)):
                barred.add(negative)
        for lane in barred:
            lane.on_hard = lane.on_soft = False
        self.tested_at, self.steady = None, False
        return barred

    def _negative_part(self, lane: Lane) -> Lane | None:
        ranker = self.queue.ranker
        count = bisect_left(lane.jobs, True, key=lambda job: ranker.total(lane, job, ranker.now) < 0)
        if count == len(lane.jobs):
            return None
        return self.queue.split(lane, count) if count else lane

    def _binding_pools(self) -> set[int]:
        """An idle limit that all the waiting jobs together do not reach needs no ranking."""
        waiting = self.usage.waiting
        return {
            check.pool
            for lane in self.queue.lanes
            for checks in lane.shape.idle
            for check in checks
            if waiting[check.pool] > check.room + check.wanted
        }

    def _test_idle_limits(self, binding: set[int], barred: Collection[Lane], *, hard_list: bool) -> None:
        queue, entry = self.queue, self.queue.ranker.entry
        tier = HARD if hard_list else self.first_tier
        exempt = {lane for lane in queue.lanes if lane.reservation} if self.exempts_reserved else set()
        walk = [
            lane.entry or entry(lane)
            for lane in queue.lanes
            if ((lane.accrues if hard_list else lane.on_soft) or lane in exempt)
            and lane not in barred
            and not binding.isdisjoint(lane.shape.profile.pools)
        ]
        heapify(walk)
        for lane in exempt:
            lane.accrues = True
        tally: Counter[int] = Counter()
        while walk:
            lane = heappop(walk)[2]
            for check in () if lane in exempt else lane.shape.idle[tier]:
                if tally[check.pool] > check.room:
                    lane.idle_blocker = lane.idle_blocker or (check, tier, tally[check.pool])
                    if hard_list:
                        lane.on_hard = lane.accrues = False
                    else:
                        lane.on_soft = False
                    break
            else:
                for pool, amount in lane.shape.charges:
                    tally[pool] += amount
                if len(lane.jobs) > 1 and (rest := queue.split(lane)):
                    heappush(walk, entry(rest))
