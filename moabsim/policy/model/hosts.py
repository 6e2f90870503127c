"""Host expressions: which nodes a HOSTLIST or a NODECFG index names."""

import re
from collections.abc import Callable, Sequence
from functools import cache

import attrs

from moabsim.policy.dialect import Behaviour, Dialect
from moabsim.workload.host_ranges import HostRange

_ITEM = re.compile(r"(?:\[[^\]]*\]|\{[^}]*\}|[^,\s])+")
NUMERIC_BRACKETS = re.compile(r"\[([0-9]{1,9}(?:-[0-9]{1,9})?(?:,[0-9]{1,9}(?:-[0-9]{1,9})?)*)\]")
HOST_PREFIX = re.compile(r"(?i)(r|l|x|class):(.*)")
_NAMELESS_RANGE = re.compile(r"([0-9]{1,9})(?:-([0-9]{1,9}))?")
_LAST_NUMBER = re.compile(r"[0-9]{1,18}$")
_PLAIN_NAME = re.compile(r"\^?[\w.-]{1,100}\$?", re.ASCII)
_NAMES_AT_ONCE = 100
_parsed_range = cache(HostRange.parse)


@attrs.frozen
class HostList:
    """The union of four kinds of item."""

    names: frozenset[str] = frozenset()
    ranges: tuple[str, ...] = ()  # n[01-12]
    patterns: tuple[str, ...] = ()  # regular expressions, unanchored and blind to case
    numbers: tuple[range, ...] = ()  # that a name may end in
    everything: bool = False

    def select(self, names: Sequence[str]) -> list[str]:
        """Those of the cluster's node names that the list covers, in the order given."""
        if self.everything:
            return list(names)
        tests = [test for pattern in _joined(self.patterns) if (test := _pattern_test(pattern))]
        tests += [self._ends_in_number] if self.numbers else []
        tests += [found.covers for item in self.ranges if (found := _parsed_range(item))]
        return [
            name
            for name in names
            if name in self.names or name.partition(".")[0] in self.names or any(test(name) for test in tests)
        ]

    def _ends_in_number(self, name: str) -> bool:
        number = _LAST_NUMBER.search(name.partition(".")[0])
        return number is not None and any(int(number[0]) in numbers for numbers in self.numbers)

    def __or__(self, other: "HostList") -> "HostList":
        return HostList(
            self.names | other.names,
            self.ranges + other.ranges,
            self.patterns + other.patterns,
            self.numbers + other.numbers,
            self.everything or other.everything,
        )


@attrs.frozen
class HostReading:
    hosts: HostList
    classes: tuple[str, ...] = ()  # named by `class:`
    guessed_range: bool = False  # brackets with no prefix were taken as a range
    bad_patterns: int = 0  # these select nothing


def split_hosts(text: str) -> tuple[str, ...]:
    """The comma-separated items, leaving the commas inside brackets alone."""
    return tuple(_ITEM.findall(text))


def looks_like_range(item: str) -> bool:
    """Brackets with a number of two or more digits make little sense as a character class."""
    return any(re.search(r"\d\d", inside) for inside in NUMERIC_BRACKETS.findall(item))


def read_hosts(items: Sequence[str], dialect: Dialect) -> HostReading:
    everything = any(item in ("ALL", "[ALL]") for item in items)
    items = [item for item in items if item not in ("ALL", "[ALL]", "[NONE]")]
    found: dict[str, list[str]] = {"r": [], "l": [], "x": [], "class": []}
    numbers = []
    guessed = False
    prefix = ""
    for item in items:
        if dialect.has(Behaviour.HOSTS_ARE_PATTERNS):
            found["x"].append(item)
            continue
        if match := HOST_PREFIX.fullmatch(item):  # a prefix holds for the items after it too
            prefix, item = match[1].lower(), match[2]
        if not prefix and looks_like_range(item):
            guessed = True
            found["r"].append(item.removeprefix("^").removesuffix("$"))
        elif prefix == "r" and (ends := _NAMELESS_RANGE.fullmatch(item)):
            numbers.append(range(int(ends[1]), int(ends[2] or ends[1]) + 1))
        elif item:
            found[prefix or "x"].append(item)
    hosts = HostList(frozenset(found["l"]), tuple(found["r"]), tuple(found["x"]), tuple(numbers), everything)
    bad = sum(not _PLAIN_NAME.fullmatch(item) and _pattern_test(item) is None for item in found["x"])
    return HostReading(hosts, tuple(found["class"]), guessed, bad)


def _joined(patterns: Sequence[str]) -> list[str]:
    """Fewer patterns that match the same, since a list may name thousands of hosts."""
    plain = [pattern for pattern in patterns if _PLAIN_NAME.fullmatch(pattern)]
    joined = ["|".join(plain[n : n + _NAMES_AT_ONCE]) for n in range(0, len(plain), _NAMES_AT_ONCE)]
    return joined + [pattern for pattern in patterns if not _PLAIN_NAME.fullmatch(pattern)]


@cache
def _pattern_test(pattern: str) -> Callable[[str], bool] | None:
    """RE2 takes linear time on any pattern, and knows POSIX classes as the scheduler does."""
    import re2

    options = re2.Options()
    options.case_sensitive = options.log_errors = False
    try:
        compiled = re2.compile(pattern.encode(errors="replace"), options)
    except re2.error:
        return None
    return lambda name: compiled.search(name.encode(errors="replace")) is not None
