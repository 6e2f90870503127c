"""The waiting jobs. A poll ranks only the first job of each lane, so a deep queue costs little."""

from bisect import insort
from collections import defaultdict
from collections.abc import Callable, Hashable
from math import inf
from typing import Any, TypeAlias

from sortedcontainers import SortedList

from moabsim.sim.jobs.lanes import Entry, Lane
from moabsim.sim.jobs.shapes import Shape
from moabsim.sim.nodes.timeline import Timeline
from moabsim.sim.rules.priority import Ranker

Ranking: TypeAlias = "SortedList[Entry] | list[Entry]"
"""A plain list is quicker to build, for a ranking that lasts only one poll."""


class Queue:
    def __init__(self, ranker: Ranker, *, in_arrival_order: bool) -> None:
        self.ranker = ranker
        self.lanes: dict[Lane, None] = {}
        self.shares_lanes = ranker.favours_age and not ranker.clocks.pauses
        self.joins_on_arrival = self.shares_lanes and not ranker.clocks.lag
        self.last_lanes: dict[Shape, Lane] = {}
        # The soft list, best first. It lasts from poll to poll if its order cannot change.
        self.in_arrival_order = in_arrival_order
        self.ranked: Ranking | None = None
        self.insert: Callable[[Any, Entry], None] = SortedList.add if in_arrival_order else insort

    def submit(self, job: int, shape: Shape) -> None:
        if lane := self.last_lanes.get(shape):
            lane.jobs.append(job)
            return
        lane = Lane(shape, shape.procs, [job])
        if self.joins_on_arrival:
            self.last_lanes[shape] = lane
        self.add(lane)

    def add(self, lane: Lane) -> None:
        self.lanes[lane] = None
        if self.in_arrival_order:
            lane.entry = (0, lane.jobs[0], lane)
        if self.ranked is not None and lane.on_soft:
            self.insert(self.ranked, lane.entry or self.ranker.entry(lane))

    def split(self, lane: Lane, count: int = 1) -> Lane | None:
        """Leave the lane its first `count` jobs, and return the lane of the others, if there are any."""
        jobs = lane.jobs
        is_last = self.last_lanes.get(lane.shape) is lane
        if len(jobs) <= count:
            if is_last:
                del self.last_lanes[lane.shape]
            return None
        lane.jobs = jobs[:count]
        del jobs[:count]
        rest = lane.with_jobs(jobs)
        if is_last:
            self.last_lanes[lane.shape] = rest
        self.add(rest)
        return rest

    def remove(self, lane: Lane) -> None:
        del self.lanes[lane]
        if not self.lanes:
            self.ranked = None
        elif self.ranked is not None and lane.on_soft and lane.entry:
            self.ranked.remove(lane.entry)
        lane.entry = None

    def rank(self) -> Ranking:
        """A lane whose priority has not been needed in this poll stands at its ceiling; see `at`."""
        if self.ranked is None:
            ranker = self.ranker
            elapsed, rise = ranker.ceilings.elapsed, ranker.ceilings.rise
            entries = []
            for lane in self.lanes:
                if not lane.on_soft:
                    continue
                if lane.entry or lane.headroom == inf:
                    entries.append(lane.entry or ranker.entry(lane))
                else:
                    entries.append((-lane.headroom - lane.slope * elapsed - rise, lane.jobs[0], lane))
            self.ranked = SortedList(entries) if self.in_arrival_order else sorted(entries)
        return self.ranked

    def at(self, position: int) -> Lane | None:
        """The lane at a place on the soft list. The places before it must have been asked for."""
        ranked = self.ranked
        if ranked is None:
            if len(self.lanes) == 1 and not position:
                (lane,) = self.lanes
                return lane if lane.on_soft else None
            ranked = self.rank()
        while position < len(ranked):
            entry = ranked[position]
            lane = entry[2]
            if entry is lane.entry:
                lane.headroom = inf  # it will most likely be wanted at the next poll too
                return lane
            del ranked[position]
            self.insert(ranked, lane.entry or self.ranker.entry(lane))
        return None

    def rerank(self) -> bool:
        """Work out the penalty again after a start. Returns whether that has changed any priority."""
        changed = self.ranker.mark_violations(self.lanes)
        if changed:
            self.ranked = None
        return changed

    def forget_ranking(self) -> None:
        if not self.in_arrival_order:
            self.ranked = None

    def fits_any(self, timeline: Timeline) -> bool:
        """Whether any job on a list could start now, were it not for priority reservations."""
        idle, loosened = timeline.free.procs, timeline.loosened
        for lane in self.lanes:
            if lane.procs <= idle and lane.unfit_since != loosened and (lane.on_hard or lane.on_soft):
                if timeline.fits_unreserved(lane.shape):
                    return True
                lane.unfit_since = loosened
        return False

    def keeps_behind(self, behind: Lane, ahead: Lane) -> bool:
        """Whether two lanes of one shape could be one lane, in this order."""
        reading = self.ranker.clocks.reading
        return (
            self.shares_lanes
            and ahead.jobs[0] < behind.jobs[0]
            and ahead.past is behind.past is None
            and reading(ahead) == reading(behind)
        )

    def mend(self) -> None:
        """Merge the lanes that splitting has left alike."""
        if not self.shares_lanes:
            return
        alike: defaultdict[Hashable, list[Lane]] = defaultdict(list)
        for lane in self.lanes:
            if lane.reservation is None and lane.past is None:
                alike[lane.shape, self.ranker.clocks.reading(lane)].append(lane)
        for lanes in alike.values():
            if len(lanes) > 1:
                first, *others = sorted(lanes, key=lambda lane: lane.jobs[0])
                for lane in others:
                    first.jobs += lane.jobs
                    self.remove(lane)
                    if self.last_lanes.get(lane.shape) is lane:
                        self.last_lanes[lane.shape] = first
                first.jobs.sort()
