"""The nodes of a host list, at a cost that goes by the list. A site may have one for each of its owners."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from moabsim.policy.model.hosts import HostList
from moabsim.workload.host_ranges import HostRange

_PLAIN = re.compile(r"\^?(\w[\w-]*)[\w.-]*\$?", re.ASCII)  # what it matches holds its first word


class HostIndex:
    """It only narrows down the names that `HostList.select` has to look at."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        self._by_short_name: dict[str, list[int]] = defaultdict(list)
        self._by_piece: dict[int, dict[str, list[int]]] = {}
        for place, name in enumerate(names):
            self._by_short_name[name.partition(".")[0]].append(place)

    def select(self, hosts: HostList) -> list[str]:
        places = self._candidates(hosts)
        return hosts.select(
            self._names if places is None else [self._names[place] for place in sorted(places)]
        )

    def _candidates(self, hosts: HostList) -> set[int] | None:
        words = [found[1].lower() for each in hosts.patterns if (found := _PLAIN.fullmatch(each))]
        ranges = list(filter(None, map(HostRange.parse, hosts.ranges)))
        is_wide = sum(each.size for each in ranges) > len(self._names)
        if hosts.everything or hosts.numbers or is_wide or len(words) < len(hosts.patterns):
            return None
        names = [*hosts.names, *(name for each in ranges for name in each.names())]
        places = {place for name in names for place in self._by_short_name.get(name.partition(".")[0], ())}
        return places.union(*map(self._holding, words))

    def _holding(self, word: str) -> Iterable[int]:
        if (size := len(word)) not in self._by_piece:
            pieces = self._by_piece[size] = defaultdict(list)
            for place, name in enumerate(self._names):
                for start in range(len(name) - size + 1):
                    pieces[name[start : start + size].lower()].append(place)
        return self._by_piece[size].get(word, ())
