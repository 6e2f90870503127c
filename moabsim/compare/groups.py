"""What changes for a set of jobs: all of them, those of one credential, or those of one size."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from heapq import nlargest
from typing import TypeVar

import attrs

from moabsim.compare.noise import Noise, Periods
from moabsim.compare.sides import JobPair
from moabsim.metrics import Extent, Summary, summarise, waits_of
from moabsim.policy.model import Kind
from moabsim.sim.results import Outcome

SIZE = "size"
GROUPINGS = (*(kind.value for kind in Kind), SIZE)

Key = TypeVar("Key", str, tuple[int, int])
Unpaired = tuple[Sequence[Outcome], Sequence[Outcome]]
"""The jobs that only the first run has, and those that only the second has."""


@attrs.frozen
class JobGroup:
    name: str
    summaries: tuple[Summary, Summary]
    earlier: int  # jobs that the second run starts earlier
    later: int
    only_first: int  # jobs that never start in the second run
    only_second: int
    in_both: int  # the jobs that changes in wait are taken over
    first_wait: int  # their total in the first run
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

    @property
    def mean_waits(self) -> tuple[float | None, float | None]:
        """Of the jobs that start in both runs."""
        if not self.in_both:
            return None, None
        return self.first_wait / self.in_both, (self.first_wait + self.total_change) / self.in_both


class Grouper:
    """A job belongs where the first run puts it, so that both columns of a row are about the same jobs."""

    def __init__(
        self, pairs: Sequence[JobPair], unpaired: Unpaired, extents: tuple[Extent, Extent], periods: Periods
    ) -> None:
        self._pairs = pairs
        self._unpaired = unpaired
        self._extents = extents
        self._periods = periods
        self._period_of = {submit: periods.of(submit) for submit in {p.first.job.submit for p in pairs}}

    def by(self, grouping: str) -> tuple[JobGroup, ...]:
        """In order of name, or of size. Jobs that lack the credential make a group with an empty name."""
        if grouping == SIZE:
            bands = self._split(lambda outcome: _size_band(outcome.job.procs))
            return tuple(self.group(_band_name(*band), *jobs) for band, jobs in bands)
        index = GROUPINGS.index(grouping)
        return tuple(self.group(name, *jobs) for name, jobs in self._split(lambda o: o.credentials[index]))

    def group(self, name: str, pairs: Sequence[JobPair], unpaired: Unpaired) -> JobGroup:
        firsts, seconds = ([*(pair[run] for pair in pairs), *unpaired[run]] for run in (0, 1))
        dated = [
            (self._period_of[pair.first.job.submit], change)
            for pair in pairs
            if (change := pair.change) is not None
        ]
        moved = [pair for pair in pairs if pair.moved]
        later, lost, gained = (
            sum(getattr(pair, how) for pair in moved) for how in ("later", "lost", "gained")
        )
        return JobGroup(
            name,
            (summarise(firsts, self._extents[0]), summarise(seconds, self._extents[1])),
            earlier=len(moved) - later - lost - gained,
            later=later,
            only_first=lost,
            only_second=gained,
            in_both=len(dated),
            first_wait=sum(waits_of(pair.first for pair in pairs if pair.second.start is not None)),
            total_change=sum(change for _, change in dated),
            noise=self._periods.noise_of(dated),
        )

    def _split(self, key_of: Callable[[Outcome], Key]) -> list[tuple[Key, tuple[list[JobPair], Unpaired]]]:
        parts: dict[Key, tuple[list[JobPair], tuple[list[Outcome], list[Outcome]]]]
        parts = defaultdict(lambda: ([], ([], [])))
        for pair in self._pairs:
            parts[key_of(pair.first)][0].append(pair)
        for run, outcomes in enumerate(self._unpaired):
            for outcome in outcomes:
                parts[key_of(outcome)][1][run].append(outcome)
        return [(key, parts[key]) for key in sorted(parts)]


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
    """From greatest gain to greatest loss. A job that starts in only one run outweighs any wait.

    Each way, up to `most` are chosen by such jobs, and as many again by the waiting saved or added in all.
    """
    ranked = sorted(groups, key=lambda group: (group.only_first - group.only_second, group.total_change))
    if len(ranked) <= 2 * most:
        return ranked
    measures: list[Callable[[JobGroup], int]] = [lambda g: g.only_first, lambda g: g.only_second]
    measures += [lambda g: g.total_change, lambda g: -g.total_change]
    chosen = {group.name for size in measures for group in nlargest(most, ranked, size) if size(group) > 0}
    return [group for group in ranked if group.name in chosen]
