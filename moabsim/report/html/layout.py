"""Where jobs and reservations lie on a chart whose rows are processors, node after node."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import accumulate, groupby
from typing import NamedTuple

from moabsim.report.html.run import Timespan
from moabsim.sim.results import Occurrence, Outcome, Schedule


class Box(NamedTuple):
    start: int
    end: int
    top: int
    bottom: int  # exclusive


class Layout:
    def __init__(self, schedule: Schedule, span: Timespan) -> None:
        self.schedule = schedule
        self.span = span
        self.tops = list(accumulate((node.procs for node in schedule.nodes), initial=0))
        self._numbers = {node.name: number for number, node in enumerate(schedule.nodes)}

    @property
    def procs(self) -> int:
        return self.tops[-1]

    def job_boxes(self) -> Iterator[tuple[Outcome, list[Box]]]:
        """The engine counts processors without naming them, so a job gets its nodes' first free rows."""
        free_from = [self.span.begin] * self.procs
        for outcome, (start, end) in sorted(self._runs(), key=lambda each: each[1]):
            rows = []
            for name, procs in self.schedule.nodes_of(outcome).items():
                number = self._numbers[name]
                own = range(self.tops[number], self.tops[number + 1])
                rows += sorted(own, key=lambda row: max(start, free_from[row]))[:procs]
            for row in rows:
                free_from[row] = end
            yield outcome, [Box(start, end, top, bottom) for top, bottom in _stretches(rows)]

    def reservation_boxes(self) -> Iterator[tuple[Occurrence, Box]]:
        for window in self.schedule.windows:
            start, end = self.span.clip(window.start), self.span.clip(window.end)
            if start < end:
                for first, after in _stretches(self._numbers[name] for name in window.nodes):
                    yield window, Box(start, end, self.tops[first], self.tops[after])

    def busy_shares(self, most_bands: int, bins: int) -> tuple[list[int], list[list[float]]]:
        """The edges of bands of nodes, and how busy each band is in each bin of time, from 0 to 1."""
        nodes = self.schedule.nodes
        size = -(-len(nodes) // most_bands)
        edges = [*self.tops[:-1:size], self.procs]
        band_of = {name: number // size for name, number in self._numbers.items()}
        loads: dict[int, list[tuple[int, int, float]]] = defaultdict(list)
        for outcome, (start, end) in self._runs():
            held: Counter[int] = Counter()
            for name, procs in self.schedule.nodes_of(outcome).items():
                held[band_of[name]] += procs
            for band, procs in held.items():
                loads[band].append((start, end, procs / (edges[band + 1] - edges[band])))
        return edges, [self.span.averages(loads[band], bins) for band in range(len(edges) - 1)]

    def _runs(self) -> Iterator[tuple[Outcome, tuple[int, int]]]:
        for outcome in self.schedule.outcomes:
            start, end = self.span.held(outcome)
            if start < end:
                yield outcome, (start, end)


def _stretches(numbers: Iterable[int]) -> Iterator[tuple[int, int]]:
    """Each unbroken stretch, as its first number and the one after its last."""
    for _, group in groupby(enumerate(sorted(numbers)), key=lambda each: each[1] - each[0]):
        members = [number for _, number in group]
        yield members[0], members[-1] + 1
