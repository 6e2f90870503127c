"""`short-window-first`: backfill works through windows of free nodes, shortest first."""

from moabsim.sim.dialects.maui.horizons import probe_horizons
from moabsim.sim.jobs.lanes import Lane
from moabsim.sim.rules.backfill import Backfill


class WindowedBackfill(Backfill):
    def attempt(self, candidates: list[Lane], tier: int) -> None:
        state = self.state
        now = tried = state.now
        while candidates := self._still_possible(candidates, tier):
            starts = len(state.started)
            shortest = min([lane.shape.walltime for lane in candidates])
            for reach, nodes, width in self._windows(max(tried, now + shortest - 1)):
                tried = reach
                if lanes := [
                    lane for lane in candidates if lane.procs <= width and now + lane.shape.walltime <= reach
                ]:
                    candidates += self.try_each(lanes, tier, nodes)
                    if len(state.started) != starts:
                        break  # a start moves the windows
            else:
                return

    def _still_possible(self, lanes: list[Lane], tier: int) -> list[Lane]:
        state = self.state
        return [
            lane
            for lane in lanes
            if lane in state.queue.lanes
            and not state.tallies.blocker(lane.shape, tier)
            # A job that fits nowhere fits in no window, but it may still use up BACKFILLDEPTH.
            and (self.depth or self.shortcuts.fit(lane))
        ]

    def _windows(self, beyond: int) -> list[tuple[int, int, int]]:
        """Each window's end, nodes and width."""
        timeline = self.state.timeline
        nodes = timeline.free.with_room() & ~timeline.down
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
