"""`short-window-first`: backfill works through windows of free nodes, shortest first."""

from moabsim.sim.dialects.maui.horizons import probe_horizons
from moabsim.sim.jobs.lanes import Lane
from moabsim.sim.rules.backfill import Backfill


class WindowedBackfill(Backfill):
    starts_may_help = True  # they move the windows

    def attempt(self, lanes: list[Lane], tier: int) -> None:
        timeline = self.timeline
        now = reach = timeline.now
        while lanes := self._hopeful(lanes, tier):
            version = timeline.version
            shortest = min([lane.shape.walltime for lane in lanes])
            for reach, nodes, width in self._windows(max(reach, now + shortest - 1)):  # noqa: B020 - it resumes after the last one tried
                if candidates := [
                    lane for lane in lanes if lane.procs <= width and now + lane.shape.walltime <= reach
                ]:
                    lanes += self.try_each(candidates, tier, nodes)
                    if timeline.version != version:
                        break
            else:
                return

    def _hopeful(self, lanes: list[Lane], tier: int) -> list[Lane]:
        timeline, waiting = self.timeline, self.queue.lanes
        return [
            lane
            for lane in lanes
            if lane in waiting
            # A job that fits nowhere fits in no window, but it may still use up BACKFILLDEPTH.
            and (self.depth or (lane.procs <= timeline.free.procs and timeline.fit(lane.shape)))
            and not self.usage.blocker(lane.shape, tier)
        ]

    def _windows(self, beyond: int) -> list[tuple[int, int, int]]:
        """Each window's end, nodes and width."""
        timeline = self.timeline
        nodes = timeline.free.with_room()
        for claim in timeline.reservations:
            if claim.start <= beyond:
                nodes &= ~claim.whole
        found = [probed for probed in probe_horizons(timeline, nodes) if probed[0] > beyond]
        windows = {}
        nodes = width = 0
        for reach, more_nodes, more_width in sorted(found, reverse=True):
            nodes, width = nodes | more_nodes, width + more_width
            windows[reach] = (reach, nodes, width)
        return list(reversed(windows.values()))
