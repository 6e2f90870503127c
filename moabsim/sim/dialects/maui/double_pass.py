"""`double-pass`: a job that goes over a soft limit is treated as not fitting; the pass then runs again."""

from moabsim.sim.jobs.lanes import Lane
from moabsim.sim.rules.priority_pass import PASSED_OVER, STARTED, STOP, PriorityPass


class DoublePass(PriorityPass):
    struck_off: frozenset[Lane] = frozenset()

    def run(self) -> None:
        state = self.state
        self.walk()
        if not state.started:
            return
        # With nobody struck off, a second pass would find what the first did.
        blocker = state.tallies.blocker
        self.struck_off = frozenset(
            lane for lane in state.queue.lanes if lane.on_soft and blocker(lane.shape, self.first_tier)
        )
        if self.struck_off:
            for lane in self.struck_off:
                state.drop_reservation(lane)
            self.walk()
            self.struck_off = frozenset()

    def visit(self, lane: Lane) -> int:
        if lane in self.struck_off:
            return PASSED_OVER
        state = self.state
        within_limits = not (state.started and state.tallies.blocker(lane.shape, self.first_tier))
        claim = lane.reservation
        if claim is None:
            return self.start_or_reserve(lane, may_start=within_limits)
        if claim.start > state.now or not self.struck_off:
            return self.count(lane)
        state.drop_reservation(lane)
        if within_limits and self.try_start(lane):
            return STARTED
        state.reserve(lane, claim)
        self.stopped_at = lane
        return STOP
