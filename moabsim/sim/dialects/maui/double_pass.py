"""`double-pass`: a job that goes over a soft limit is treated as not fitting; the pass then runs again."""

from moabsim.sim.jobs.lanes import Lane
from moabsim.sim.rules.priority_pass import GO_ON, STARTED, STOP, PriorityPass


class DoublePass(PriorityPass):
    struck_off: frozenset[Lane] = frozenset()

    def run(self) -> None:
        starts = self.runner.starts
        super().run()
        if self.runner.starts == starts:
            return
        # With nobody struck off, a second pass would find what the first did.
        blocker = self.usage.blocker
        self.struck_off = frozenset(
            lane for lane in self.queue.lanes if lane.on_soft and blocker(lane.shape, self.tier)
        )
        if self.struck_off:
            for lane in self.struck_off:
                self.planner.drop(lane)
            self.walk()
            self.struck_off = frozenset()

    def visit(self, lane: Lane) -> int:
        if lane in self.struck_off:
            return GO_ON
        within_limits = not self.usage.blocker(lane.shape, self.tier)
        claim = lane.reservation
        if claim is None:
            return self.start_or_reserve(lane, may_start=within_limits)
        if claim.start > self.timeline.now or not self.struck_off:
            return self.count(lane)
        self.planner.drop(lane)
        if within_limits and self.try_start(lane):
            return STARTED
        self.planner.reserve(lane, claim)
        self.planner.planned_at = None
        self.stopped_at = lane
        return STOP
