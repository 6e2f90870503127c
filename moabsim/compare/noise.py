"""Whether a change in wait is more than the chaos that any disturbance of a schedule brings.

Jobs that queue together share their luck, so the unit of evidence is a week of submissions, not a job.
If two policies are equally good, each week's total change is as likely to have had the other sign. The sum
of all weeks then has the sum of their squares for its variance.
"""

import math
from collections.abc import Iterable, Sequence
from datetime import date, datetime, tzinfo
from itertools import pairwise
from typing import Self

import attrs

FEWEST_PERIODS = 6  # with fewer, all would agree by chance more than one time in twenty
_WEEKS_NEEDED = 8  # a shorter trace is taken day by day
_NORMAL_95 = 1.96
_MOST_CARRIED = 0.7  # or a change that grows steadily would be put down to luck


@attrs.frozen
class Batch:
    """The jobs submitted in one week, or on one day, that start in both runs."""

    begins: date
    jobs: int
    total_change: int


@attrs.frozen
class Noise:
    unit: str  # week or day
    periods: tuple[Batch, ...]  # in order, without the empty ones
    margin: float | None  # of the mean change in wait; None if too few periods differ to tell
    one_sided: bool = False  # every job that moves, moves the same way: chaos moves some each way

    @property
    def better(self) -> int:
        return sum(period.total_change < 0 for period in self.periods)

    @property
    def worse(self) -> int:
        return sum(period.total_change > 0 for period in self.periods)

    @property
    def exceeded(self) -> bool | None:
        if self.margin is None:
            return None
        total = sum(period.total_change for period in self.periods)
        return self.one_sided or abs(total) > self.margin * sum(period.jobs for period in self.periods)


@attrs.frozen
class Periods:
    """Calendar weeks from Monday, or days."""

    begin: int
    days: int
    zone: tzinfo

    @classmethod
    def spanning(cls, begin: int, end: int, zone: tzinfo) -> Self:
        return cls(begin, 7 if end - begin >= _WEEKS_NEEDED * 7 * 86_400 else 1, zone)

    def of(self, instant: int) -> date:
        """Jobs that wait when the runs begin, as all do in a snapshot, share the first period."""
        day = datetime.fromtimestamp(max(instant, self.begin), self.zone).toordinal()
        return date.fromordinal(day - (day - 1) % self.days)

    def noise_of(self, changes: Iterable[tuple[date, int]]) -> Noise:
        """`changes` has the period of each job, and the change in its wait."""
        by_period: dict[date, list[int]] = {}
        for period, change in changes:
            by_period.setdefault(period, []).append(change)
        tallies = tuple(Batch(period, len(some), sum(some)) for period, some in sorted(by_period.items()))
        ways = {change > 0 for some in by_period.values() for change in some if change}
        return Noise("day" if self.days == 1 else "week", tallies, _margin(tallies), len(ways) == 1)


def _margin(tallies: Sequence[Batch]) -> float | None:
    totals = [tally.total_change for tally in tallies]
    if sum(map(bool, totals)) < FEWEST_PERIODS:
        return None
    variance = sum(total * total for total in totals) + _carried_over(totals)
    return _NORMAL_95 * math.sqrt(variance) / sum(tally.jobs for tally in tallies)


def _carried_over(totals: Sequence[int]) -> float:
    """The variance that backlogs add, taking each period to pass a fixed part of its luck on to the next."""
    mean = sum(totals) / len(totals)
    spread = math.fsum((total - mean) ** 2 for total in totals)
    together = math.fsum((one - mean) * (other - mean) for one, other in pairwise(totals))
    part = together / (spread or 1)
    part += (1 + 3 * part) / len(totals)  # a short series understates it by this much
    part = min(max(0, part), _MOST_CARRIED)
    return spread * 2 * part / (1 - part)
