"""What changes for a set of jobs: all of them, those of one credential, or those of one size."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import TypeVar

import attrs

from moabsim.compare.noise import Noise, Periods
from moabsim.compare.sides import JobPair
from moabsim.metrics import Extent, Summary, summarise
from moabsim.policy.model import Kind

SIZE = "size"
GROUPINGS = (*(kind.value for kind in Kind), SIZE)

Key = TypeVar("Key", str, tuple[int, int])


@attrs.frozen
class JobGroup:
    name: str
    summaries: tuple[Summary, Summary]
    earlier: int  # jobs that the second run starts earlier
    later: int
    only_first: int  # jobs that never start in the second run
    only_second: int
    in_both: int  # the jobs that changes in wait are taken over
    total_change: int
    noise: Noise

    @property
    def jobs(self) -> int:
        return self.summaries[0].jobs

    @property
    def moved(self) -> int:
        return self.earlier + self.later + self.only_first + self.only_second

    @property
    def mean_change(self) -> float | None:
        return self.total_change / self.in_both if self.in_both else None


class Grouper:
    """A job belongs where the first run puts it, so that both columns of a row are about the same jobs."""

    def __init__(self, pairs: Sequence[JobPair], extents: tuple[Extent, Extent], periods: Periods) -> None:
        self._pairs = pairs
        self._extents = extents
        self._periods = periods
        self._period_of = {submit: periods.of(submit) for submit in {p.first.job.submit for p in pairs}}

    def by(self, grouping: str) -> tuple[JobGroup, ...]:
        """In order of name, or of size. Jobs that lack the credential make a group with an empty name."""
        if grouping == SIZE:
            bands = self._split(_size_band(pair.first.job.procs) for pair in self._pairs)
            return tuple(self.group(_band_name(*band), pairs) for band, pairs in bands)
        index = GROUPINGS.index(grouping)
        members = self._split(pair.first.credentials[index] for pair in self._pairs)
        return tuple(self.group(name, pairs) for name, pairs in members)

    def group(self, name: str, pairs: Sequence[JobPair]) -> JobGroup:
        firsts, seconds = [pair.first for pair in pairs], [pair.second for pair in pairs]
        dated = [
            (self._period_of[pair.first.job.submit], change)
            for pair in pairs
            if (change := pair.change) is not None
        ]
        lopsided = [
            first.start is None for first, second in pairs if (first.start is None) != (second.start is None)
        ]
        return JobGroup(
            name,
            (summarise(firsts, self._extents[0]), summarise(seconds, self._extents[1])),
            earlier=sum(change < 0 for _, change in dated),
            later=sum(change > 0 for _, change in dated),
            only_first=lopsided.count(False),
            only_second=lopsided.count(True),
            in_both=len(dated),
            total_change=sum(change for _, change in dated),
            noise=self._periods.noise_of(dated),
        )

    def _split(self, keys: Iterable[Key]) -> list[tuple[Key, list[JobPair]]]:
        parts: dict[Key, list[JobPair]] = {}
        for key, pair in zip(keys, self._pairs, strict=True):
            parts.setdefault(key, []).append(pair)
        return sorted(parts.items())


@cache
def _size_band(procs: int) -> tuple[int, int]:
    """1, 2 to 4, 5 to 16, 17 to 64, and so on."""
    most = 1
    while most < procs:
        most *= 4
    return most // 4 + 1, most


def _band_name(least: int, most: int) -> str:
    return str(most) if least == most else f"{least}-{most}"


def winners_and_losers(groups: Iterable[JobGroup], most: int) -> list[JobGroup]:
    """Up to `most` of each, by the waiting saved or added in all, from greatest gain to greatest loss.

    A job that starts in only one run outweighs any wait.
    """

    def loss(group: JobGroup) -> tuple[int, int]:
        return group.only_first - group.only_second, group.total_change

    ranked = sorted(groups, key=loss)
    if len(ranked) <= 2 * most:
        return ranked
    winners = [group for group in ranked if loss(group) < (0, 0)]
    losers = [group for group in ranked if loss(group) > (0, 0)]
    return [*winners[:most], *losers[-most:]]
