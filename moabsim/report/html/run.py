"""One run, as the charts take it."""

from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import Self
from zoneinfo import ZoneInfo

import attrs

from moabsim.causes import Causes
from moabsim.metrics import extent_of
from moabsim.report.simulate import clock_name
from moabsim.sim.results import Outcome, Schedule
from moabsim.source.model import Source
from moabsim.times import LAST_INSTANT

_SHORTEST_PLOTTED = 600  # seconds


@attrs.frozen
class ChartedRun:
    label: str
    source: Source
    schedule: Schedule
    causes: Causes


@attrs.frozen
class Timespan:
    """The stretch of time that all the charts of a page share."""

    begin: int
    end: int
    zone: ZoneInfo
    clock: str = "UTC"  # what people call that zone

    @classmethod
    def of(cls, runs: Sequence[ChartedRun]) -> Self:
        source = runs[0].source
        extents = [extent_of(run.schedule, source.workload.begin, source.workload.covers) for run in runs]
        begin, end = extents[0].covered[0], min(LAST_INSTANT, max(extent.end for extent in extents))
        if any(each.start == end and each.end is None for run in runs for each in run.schedule.outcomes):
            end += (end - begin) // 4  # so that a job which never ends is seen to begin
        return cls(begin, max(end, begin + _SHORTEST_PLOTTED), source.zone, clock_name(source))

    def held(self, outcome: Outcome) -> tuple[int, int]:
        """The part of this span for which a job had its nodes."""
        start = self.end if outcome.start is None else outcome.start
        return self.clip(start), self.clip(outcome.end)

    def clip(self, instant: int | None) -> int:
        return self.end if instant is None else min(self.end, max(self.begin, instant))

    def averages(self, loads: Iterable[tuple[int, int, float]], bins: int) -> list[float]:
        """The mean level in each of so many equal bins. A load is a start, an end and a height."""
        steps, scale = [0.0] * (bins + 2), bins / (self.end - self.begin)
        for start, end, height in loads:
            for instant, rise in ((start, height), (end, -height)):
                whole, part = divmod((instant - self.begin) * scale, 1)
                steps[int(whole)] += rise * (1 - part)
                steps[int(whole) + 1] += rise * part
        return [max(0.0, level) for level in accumulate(steps[:bins])]
