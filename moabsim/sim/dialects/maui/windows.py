"""`short-window-first`: backfill works through windows of free nodes, shortest first.

`preempts-in-backfill`: a preemptor that does not fit in a window makes room on the window's nodes.
"""

from collections.abc import Callable

from moabsim.policy.model import NodeAccess
from moabsim.sim.dialects.maui.horizons import Probe, RefundingProbe
from moabsim.sim.jobs.lanes import Lane
from moabsim.sim.nodes.claims import Claim
from moabsim.sim.rules.backfill import Backfill


class WindowedBackfill(Backfill):
    def round(self, is_listed: Callable[[Lane], bool], tier: int) -> None:
        state = self.state
        now = tried = state.now
        while candidates := self.candidates(is_listed, tier):
            changes = len(state.started) + state.runs_cut_short
            shortest = min([lane.shape.walltime for lane in candidates])
            for reach, nodes, width in self._windows(max(tried, now + shortest - 1)):
                tried = reach
                if lanes := [
                    lane for lane in candidates if lane.procs <= width and now + lane.shape.walltime <= reach
                ]:
                    self.try_each(lanes, tier, nodes)
                    if len(state.started) + state.runs_cut_short != changes:
                        break  # the windows have moved
                    if self.depth:  # lanes have been split
                        candidates = self.candidates(is_listed, tier)
            else:
                return

    def place(self, lane: Lane, nodes: int) -> Claim | None:
        claim, preemptor = super().place(lane, nodes), self.shortcuts.preemptor
        if claim or not (preemptor and preemptor.acts_in_backfill):
            return claim
        victims = len(self.state.preemptions)
        claim = preemptor.make_room(lane, self.placement, nodes)
        if claim is None and len(self.state.preemptions) > victims:
            self.state.queue.split(lane)  # the room that it made in vain may serve the next job like it
        return claim

    def _windows(self, beyond: int) -> list[tuple[int, int, int]]:
        """Each window's end, nodes and width."""
        timeline = self.state.timeline
        nodes = timeline.free.with_room() & ~timeline.down
        for claim in timeline.reservations:
            if claim.start <= beyond:
                nodes &= ~claim.whole
        probe = RefundingProbe if self.state.policy.node_access.value is NodeAccess.SINGLEUSER else Probe
        found = probe(timeline).horizons(nodes, beyond)
        windows = {}
        nodes = width = 0
        for reach, more_nodes, more_width in sorted(found, reverse=True):
            nodes, width = nodes | more_nodes, width + more_width
            windows[reach] = (reach, nodes, width)
        return list(reversed(windows.values()))
