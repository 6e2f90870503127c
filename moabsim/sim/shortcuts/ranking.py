"""Bounds how far any priority has risen, so that a poll need only work out those near the top."""

from collections.abc import Collection
from math import inf, log
from typing import NamedTuple

from moabsim.sim.jobs import formula
from moabsim.sim.jobs.fairshare import Fairshare
from moabsim.sim.jobs.lanes import Lane
from moabsim.sim.jobs.shapes import Profile

ROUNDING = 2  # priorities are cut to whole numbers, and the sums here are not exact
STEADY = (formula.constant, formula.size, formula.processor_seconds, formula.starts, formula.violation)
"""These stay as they are while a job waits, but for the penalty, whose changes the ranker sees."""


class Gains(NamedTuple):
    """The most that a priority gains."""

    per_second: float
    per_expansion: float
    per_share: float  # by losing the whole machine's share


class Ceilings:
    """A lane's ceiling is `lane.headroom + lane.slope * self.elapsed + self.rise`."""

    def __init__(self, profiles: Collection[Profile], shortest_walltime: int, fairshare: Fairshare) -> None:
        """`shortest_walltime` is the least by which an expansion factor is divided."""
        self.fairshare = fairshare
        self.shortest_walltime = shortest_walltime
        self.gains = {profile: _gains(profile) for profile in profiles}
        self.per_share = max((each.per_share for each in self.gains.values()), default=0.0)
        self.bounded = self.per_share < inf
        self.since = self.elapsed = 0
        self.rise = 0.0
        self.window: int | None = None
        self.total = 0.0  # everybody's usage at `since`

    def advance(self, now: int, lanes: Collection[Lane]) -> None:
        fairshare = self.fairshare
        if fairshare.window != self.window or (self.per_share and not self.total):
            self.since, self.window, self.total, self.rise = now, fairshare.window, fairshare.total, 0.0
            for lane in lanes:
                lane.headroom = inf
        elif self.total:
            # Within a window nobody's usage falls, so no share falls by more than this logarithm.
            self.rise = self.per_share * log(fairshare.total / self.total)
        self.elapsed = now - self.since

    def note(self, lane: Lane, priority: int, arrears: int) -> None:
        """`arrears` is queue time that the priority does not count yet."""
        gains = self.gains[lane.shape.profile]
        lane.slope = gains.per_second
        if gains.per_expansion:
            lane.slope += gains.per_expansion / max(lane.shape.walltime, self.shortest_walltime)
        lane.headroom = priority + lane.slope * (arrears - self.elapsed) + ROUNDING - self.rise


def _gains(profile: Profile) -> Gains:
    per_second = per_expansion = per_share = 0.0
    for component in profile.formula:
        for part in component.parts:
            weight = component.weight * part.weight
            if part.read in STEADY:
                continue
            if weight > 0 and part.read is formula.queue_minutes:
                per_second += weight / 60
            elif weight > 0 and part.read is formula.expansion:
                per_expansion += weight
            elif weight > 0 and part.read is formula.fairshare_gap:
                _, target, relative, _, _ = part.argument
                per_share += weight * 100 / (target if relative else 1)
            else:
                return Gains(inf, inf, inf)
    return Gains(per_second, per_expansion, per_share)
