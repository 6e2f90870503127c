"""Bounds how far any priority has risen, so that a poll need only work out those near the top."""

from collections.abc import Collection
from math import inf, log

from moabsim.sim import formula
from moabsim.sim.fairshare import Fairshare
from moabsim.sim.lanes import Lane
from moabsim.sim.shapes import Profile

ROUNDING = 2  # priorities are cut to whole numbers, and the sums here are not exact
STEADY = (formula.constant, formula.size, formula.processor_seconds, formula.starts, formula.violation)
"""These stay as they are while a job waits, but for the penalty, whose changes the ranker sees."""


class Ceilings:
    def __init__(self, profiles: Collection[Profile], fairshare: Fairshare) -> None:
        self.fairshare = fairshare
        slopes = [_slopes(profile) for profile in profiles]
        self.per_second = max((each[0] for each in slopes), default=0.0)
        self.per_share = max((each[1] for each in slopes), default=0.0)
        self.bounded = self.per_second < inf
        self.rise = 0.0
        self.since = 0
        self.window: int | None = None
        self.total = 0.0  # everybody's usage at `since`

    def advance(self, now: int, lanes: Collection[Lane]) -> None:
        fairshare = self.fairshare
        if fairshare.window != self.window or (self.per_share and not self.total):
            self.since, self.window, self.total = now, fairshare.window, fairshare.total
            for lane in lanes:
                lane.headroom = inf
        self.rise = self.per_second * (now - self.since)
        if self.total:
            # Within a window nobody's usage falls, so no share falls by more than this logarithm.
            self.rise += self.per_share * log(fairshare.total / self.total)

    def note(self, lane: Lane, priority: int, arrears: int) -> None:
        """`arrears` is queue time that the priority does not count yet."""
        lane.headroom = priority + self.per_second * arrears + ROUNDING - self.rise


def _slopes(profile: Profile) -> tuple[float, float]:
    """The most that a priority gains in a second, and by losing the whole machine's share."""
    per_second = per_share = 0.0
    for component in profile.formula:
        for part in component.parts:
            weight = component.weight * part.weight
            if part.read in STEADY:
                continue
            if weight > 0 and part.read is formula.queue_minutes:
                per_second += weight / 60
            elif weight > 0 and part.read is formula.expansion:
                per_second += weight / max(part.argument, 1)
            elif weight > 0 and part.read is formula.fairshare_gap:
                _, target, relative, _, _ = part.argument
                per_share += weight * 100 / (target if relative else 1)
            else:
                return inf, inf
    return per_second, per_share
