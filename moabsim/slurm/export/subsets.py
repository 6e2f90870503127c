"""Subsets as bits. A site with a QOS and a partition for each owner has as many subsets as names."""

from collections.abc import Iterable, Iterator
from functools import reduce
from operator import or_


class Numbering:
    def __init__(self, names: Iterable[str]) -> None:
        self.names = list(dict.fromkeys(names))
        self.everything = (1 << len(self.names)) - 1
        self._places = {name: place for place, name in enumerate(self.names)}

    def subset(self, names: Iterable[str]) -> int:
        """Unknown names are left out."""
        return union(1 << self._places[name] for name in names if name in self._places)

    def members(self, subset: int) -> list[str]:
        return [self.names[place] for place in places_in(subset)]


def union(subsets: Iterable[int]) -> int:
    return reduce(or_, subsets, 0)


def places_in(subset: int) -> Iterator[int]:
    while subset:
        lowest = subset & -subset
        yield lowest.bit_length() - 1
        subset ^= lowest


def transposed(subsets: Iterable[int], size: int) -> list[int]:
    """For each of `size` places, the subsets that hold it. Of a large subset, only the gaps are visited."""
    exceptions, large = [0] * size, 0
    for number, subset in enumerate(subsets):
        is_large = 2 * subset.bit_count() > size
        large |= is_large << number
        for place in places_in(subset ^ ((1 << size) - 1) if is_large else subset):
            exceptions[place] |= 1 << number
    return [each ^ large for each in exceptions]
