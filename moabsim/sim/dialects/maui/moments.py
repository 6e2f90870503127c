"""`single-moments`: how Maui adds up the nodes' spans when some last no time at all.

That happens where a hole is exactly one walltime long, as a holder's old place often is. The sum then depends
on the order of the nodes, and part of a span can be lost.
"""

from collections.abc import Iterable

Span = tuple[int, int, int]
"""A job could start from the first time up to the second, or at just that moment if they are equal. The last
is its weight."""


class MomentSum:
    """What the nodes add up to at one single moment."""

    def __init__(self, base: int, first: int, *, takes_larger: bool) -> None:
        self.base, self.first, self.later, self.takes_larger = base, first, 0, takes_larger

    @property
    def value(self) -> int:
        return self.base + (max(self.first, self.later) if self.takes_larger else self.first + self.later)


class SpanSum:
    def __init__(self, nodes: Iterable[list[Span]]) -> None:
        """Each node's spans, in the order of the node list."""
        self.total: list[Span] = []
        self.figures: dict[int, MomentSum] = {}
        for spans in nodes:
            self._add(spans)

    def weight(self, at: int) -> int:
        return max(_at(self.total, at), self.figures[at].value if at in self.figures else 0)

    def _add(self, spans: list[Span]) -> None:
        singles = {begin: weight for begin, end, weight in spans if begin == end}
        ordinary = [span for span in spans if span[0] < span[1]]
        kept = ordinary
        for moment in sorted(singles.keys() | self.figures.keys()):
            ending = sum(weight for _, end, weight in ordinary if end == moment)
            if (figure := self.figures.get(moment)) is None:
                self.figures[moment] = self._new_figure(moment, singles[moment], ends_there=bool(ending))
            elif moment in singles:
                figure.later += singles[moment]
            elif self._any_before(moment):
                figure.base += _at(ordinary, moment)
            else:
                figure.base += _at(ordinary, moment) or ending
                kept = self._without_lost_stretch(kept, moment)
        self.total += kept

    def _new_figure(self, moment: int, weight: int, *, ends_there: bool) -> MomentSum:
        if not (at := _at(self.total, moment)):
            return MomentSum(0 if ends_there else _at(self.total, moment - 1), weight, takes_larger=False)
        on_edge = any(moment in span[:2] for span in self.total)
        return MomentSum(at, weight, takes_larger=ends_there and not on_edge)

    def _any_before(self, moment: int) -> bool:
        return any(begin < moment <= end for begin, end, _ in self.total)

    def _without_lost_stretch(self, spans: list[Span], moment: int) -> list[Span]:
        for place, (begin, end, weight) in enumerate(spans):
            if begin < moment < end:
                edges = [span[1] for span in self.total] + list(self.figures)
                lost_from = max([begin, *(edge for edge in edges if edge < moment)])
                left = [(begin, lost_from, weight)] if begin < lost_from else []
                return [*spans[:place], *left, (moment, end, weight), *spans[place + 1 :]]
        return spans


def _at(spans: list[Span], moment: int) -> int:
    return sum([weight for begin, end, weight in spans if begin <= moment < end])
