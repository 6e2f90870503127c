"""Builds the hard list and the soft list: which waiting jobs may be tried in this poll."""

from bisect import bisect_left
from collections.abc import Callable, Collection
from math import inf

from moabsim.policy.dialect import Behaviour
from moabsim.policy.model import Accrual, Policy, Stage
from moabsim.sim.jobs.fairshare import Fairshare
from moabsim.sim.jobs.lanes import Lane
from moabsim.sim.jobs.queue import Queue
from moabsim.sim.jobs.shapes import Profile
from moabsim.sim.jobs.tallies import Usage
from moabsim.sim.options import HARD
from moabsim.sim.rules.idle_limits import IdleLimits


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
        self.idle_limits = IdleLimits(
            profiles, queue, usage, first_tier, exempts_reserved=self.exempts_reserved
        )
        self.tested_at: int | None = None  # the version of the timeline for which the lists hold
        self.narrowed = False  # something but the active limits has kept jobs off the lists
        self.steady = True  # the lists stay as they are until a job arrives, starts or ends
        # If they are not steady, they may still hold until `Ceilings.rise` reaches a limit.
        self.rise_since = 0
        self.rise_limit = 0.0

    def refresh(self, *, arrivals: bool) -> None:
        stale = arrivals or self.tested_at != self.usage.timeline.version
        ceilings = self.queue.ranker.ceilings
        if not stale and (
            self.steady or (ceilings.since == self.rise_since and ceilings.rise < self.rise_limit)
        ):
            return
        self.rise_limit = 0
        if stale or self.narrowed:
            self._test_active_limits()
        self.steady = self.tested_at is not None
        if self.reprieve and self.over_hard:
            self.reprieve(self.over_hard)
            self.steady = False
        barred = self._bar() if self.has_caps or self.rejects_negative else ()
        if self.has_idle_limits and (binding := self.idle_limits.binding_pools()):
            self.narrowed = True
            leeway = self.idle_limits.apply(binding, barred)
            if self.steady and leeway < inf:
                self.steady, self.rise_since, self.rise_limit = False, ceilings.since, ceilings.rise + leeway

    def _test_active_limits(self) -> None:
        usage, first_tier, narrowed = self.usage, self.first_tier, self.narrowed
        # Where nodes count as placed, any start or end may change what a job would add.
        afresh = usage.as_placed
        self.tested_at, self.narrowed = usage.timeline.version, False
        unaffected = self.changed.isdisjoint
        self.over_hard = []
        for lane in self.queue.lanes:
            within = lane.within_limits
            if within is None or afresh or not unaffected(lane.shape.profile.pools):
                hard = usage.blocker(lane.shape, HARD)
                soft = hard if first_tier == HARD else usage.blocker(lane.shape, first_tier)
                lane.within_limits = within = (soft is None, hard is None)
                if usage.dwindling and any(check and check.pool in usage.dwindling for check in (soft, hard)):
                    self.tested_at = lane.within_limits = None
            elif not narrowed and within[HARD]:
                continue
            lane.on_soft, lane.on_hard = within
            lane.accrues, lane.idle_blocker = lane.on_hard, None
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
        self.tested_at, self.steady, self.narrowed = None, False, True
        return barred

    def _negative_part(self, lane: Lane) -> Lane | None:
        ranker = self.queue.ranker
        count = bisect_left(lane.jobs, True, key=lambda job: ranker.total(lane, job, ranker.now) < 0)
        if count == len(lane.jobs):
            return None
        return self.queue.split(lane, count) if count else lane
