"""Makes the hard list and the soft list: which waiting jobs may be tried in this poll."""

from bisect import bisect_left

from moabsim.policy.model import Accrual
from moabsim.sim.jobs.lanes import Lane
from moabsim.sim.options import HARD
from moabsim.sim.rules.idle_limits import IdleLimits
from moabsim.sim.rules.plain import Shortcuts
from moabsim.sim.state import State


class Eligibility:
    def __init__(self, state: State, first_tier: int, idle_limits: IdleLimits, shortcuts: Shortcuts) -> None:
        self.state = state
        self.first_tier = first_tier
        self.idle_limits = idle_limits
        self.ranker = idle_limits.ranker
        self.shortcuts = shortcuts
        self.caps_stop_clocks = state.policy.priority.accrual.value is Accrual.FULLPOLICY
        self.rejects_negative = state.policy.priority.reject_negative.value

    def make_lists(self) -> None:
        """Each step adds to `lanes` those that it splits off."""
        if lanes := self.shortcuts.lanes_to_list():
            self.test_active_limits(lanes)
            barred = self._bar(lanes) if self.state.in_use.caps or self.rejects_negative else ()
            if self.state.in_use.idle_tallies:
                self.idle_limits.apply(lanes, barred)
            self.state.clocks.need_winding = True
            self.shortcuts.listed(lanes)

    def test_active_limits(self, lanes: list[Lane]) -> None:
        """This is where soft limits act: a job over one is on the hard list only."""
        blocker = self.state.tallies.blocker
        for lane in lanes:
            lane.on_hard = lane.accrues = blocker(lane.shape, HARD) is None
            lane.on_soft = blocker(lane.shape, self.first_tier) is None
            lane.idle_blocker = None

    def _bar(self, lanes: list[Lane]) -> set[Lane]:
        """Take the jobs over a fairshare cap, and those of negative priority, off both lists."""
        barred = set()
        for lane in lanes.copy():
            if lane.shape.profile.caps and self.state.fairshare.cap_passed(lane.shape):
                lane.accrues &= not self.caps_stop_clocks
                barred.add(lane)
            elif self.rejects_negative and (negative := self._negative_part(lane)):
                barred.add(negative)
                if negative is not lane:
                    lanes.append(negative)
        for lane in barred:
            lane.on_hard = lane.on_soft = False
        return barred

    def _negative_part(self, lane: Lane) -> Lane | None:
        total, now = self.ranker.total, self.state.now
        if total(lane, lane.jobs[-1], now) >= 0:
            return None
        count = bisect_left(lane.jobs, True, key=lambda job: total(lane, job, now) < 0)
        return self.state.queue.split(lane, count) if count else lane
