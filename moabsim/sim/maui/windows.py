"""`short-window-first`: backfill works through windows of free nodes, shortest first."""

from moabsim.sim.backfill import Backfill
from moabsim.sim.lanes import Lane
from moabsim.sim.maui.horizons import horizon
from moabsim.sim.maui.steps import outlooks


class WindowedBackfill(Backfill):
    starts_may_help = True  # they move the windows

    def attempt(self, lanes: list[Lane], tier: int) -> None:
        timeline = self.timeline
        now = reach = timeline.now
        while lanes := self._hopeful(lanes, tier):
            version = timeline.version
            for reach, nodes, width in self._windows(reach):  # noqa: B020 - it resumes after the last one tried
                if candidates := [
                    lane for lane in lanes if lane.procs <= width and now + lane.shape.walltime <= reach
                ]:
                    lanes += self.try_each(candidates, tier, nodes)
                    if timeline.version != version:
                        break
            else:
                return

    def _hopeful(self, lanes: list[Lane], tier: int) -> list[Lane]:
        timeline = self.timeline
        return [
            lane
            for lane in lanes
            if lane in self.queue.lanes
            and not self.usage.blocker(lane.shape, tier)
            # A job that fits nowhere fits in no window, but it may still use up BACKFILLDEPTH.
            and (self.depth or timeline.fit(lane.shape))
        ]

    def _windows(self, beyond: int) -> list[tuple[int, int, int]]:
        """Each window's end, nodes and width."""
        timeline = self.timeline
        found = []
        for outlook in outlooks(timeline, timeline.free.with_room(), None):
            steps = outlook.steps(timeline.now, 1, 1)
            if (reach := horizon(steps, timeline.now, 1)) > beyond:
                found.append((reach, outlook.nodes, steps[0][2] * outlook.nodes.bit_count()))
        windows = {}
        nodes = width = 0
        for reach, more_nodes, more_width in sorted(found, reverse=True):
            nodes, width = nodes | more_nodes, width + more_width
            windows[reach] = (reach, nodes, width)
        return list(reversed(windows.values()))
