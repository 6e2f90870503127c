"""Host ranges, such as `n[01-64],gpu[1,3]-ib`, as Slurm and people write them."""

import math
import re
import sys
from collections import defaultdict
from collections.abc import Iterable
from itertools import product

import attrs

from moabsim.workload import limits
from moabsim.workload.tally import BadRecord, TooLarge

_TERM = re.compile(r"(?:\[[^\]]*\]?|[^,\s\[])+")
_BRACKET = re.compile(r"\[([^\[\]]*)\]")
_NUMBERS = re.compile(r"\s*([0-9]{1,18})(?:\s*-\s*([0-9]{1,18})(?:[/:]([1-9][0-9]{0,8}))?)?\s*")


@attrs.frozen
class HostRange:
    """One term, unexpanded. A bracket stands between each two of its texts."""

    texts: tuple[str, ...]
    brackets: tuple[tuple[tuple[range, int], ...], ...]  # the runs of numbers, each with its least width

    @classmethod
    def parse(cls, term: str) -> "HostRange | None":
        """None if the term is malformed."""
        pieces, brackets = _BRACKET.split(term), []
        for inside in pieces[1::2]:
            runs = []
            for part in inside.split(","):
                if not (ends := _NUMBERS.fullmatch(part)) or int(ends[2] or ends[1]) < int(ends[1]):
                    return None
                runs.append(
                    (range(int(ends[1]), int(ends[2] or ends[1]) + 1, int(ends[3] or 1)), len(ends[1]))
                )
            brackets.append(tuple(runs))
        return (
            None if re.search(r"[\[\]]", "".join(pieces[::2])) else cls(tuple(pieces[::2]), tuple(brackets))
        )

    @property
    def size(self) -> int:
        return math.prod(sum(len(numbers) for numbers, _ in runs) for runs in self.brackets)

    def covers(self, name: str) -> bool:
        """With or without its domain. It does not expand the range, which may be huge."""
        rests = {name.removeprefix(self.texts[0])} if name.startswith(self.texts[0]) else set()
        for runs, text in zip(self.brackets, self.texts[1:], strict=True):
            rests = {
                rest[size + len(text) :]
                for rest in rests
                for size in range(1, min(len(rest), 18) + 1)
                if rest.startswith(text, size) and (digits := rest[:size]).isdecimal()
                if any(
                    int(digits) in numbers and digits == f"{int(digits):0{width}}" for numbers, width in runs
                )
            }
        return any(not rest or rest.startswith(".") for rest in rests)

    def names(self) -> list[str]:
        endings = [
            dict.fromkeys(f"{number:0{width}}{text}" for numbers, width in runs for number in numbers)
            for runs, text in zip(self.brackets, self.texts[1:], strict=True)
        ]
        return [sys.intern(self.texts[0] + "".join(parts)) for parts in product(*endings)]


def host_names(text: str) -> list[str]:
    """The hosts in a list of names and ranges, in the order written."""
    if "[" not in text and "]" not in text:
        return [sys.intern(name.strip()) for name in text.split(",") if name.strip()]
    terms = _TERM.findall(text)
    ranges = [found for term in terms if (found := HostRange.parse(term))]
    if len(ranges) < len(terms):
        raise BadRecord("a host range is malformed", text)
    if sum(each.size for each in ranges) > limits.MAX_NODES:
        raise TooLarge(f"a range is above the limit of {limits.MAX_NODES:,} names", text)
    return [name for each in ranges for name in each.names()]


def typed_host_names(text: str) -> list[str]:
    """People write the range n[01-16] as n01-n16 too."""
    ends = re.fullmatch(r"([^\[\],]*[^\d\[\],])(\d{1,9}) ?(?:[-\u2013]|\.\.) ?\1(\d{1,9})", text)
    return host_names(f"{ends[1]}[{ends[2]}-{ends[3]}]" if ends and int(ends[2]) < int(ends[3]) else text)


def host_list(text: str) -> list[str]:
    """The distinct hosts in a list of names and ranges, with a blank or any of `,;:+` between them."""
    terms = re.findall(r"(?:\[[^\]]*\]?|[^\s,;:+\[])+", re.sub(r" ?([-\u2013]|\.\.) ?", r"\1", text))
    return list(dict.fromkeys(name for term in terms for name in typed_host_names(term)))


class NodeNames:
    """The cluster's own spelling of a host, which may be written with or without its domain."""

    def __init__(self, names: Iterable[str]) -> None:
        self._exact = set(names)
        self._short: dict[str, list[str]] = defaultdict(list)
        for name in self._exact:
            self._short[short_name(name)].append(name)

    def get(self, host: str) -> str | None:
        candidates = [host] if host in self._exact else self._short.get(short_name(host), [])
        return candidates[0] if len(candidates) == 1 else None


def short_name(host: str) -> str:
    """The name without its domain. An address has none."""
    first = host.partition(".")[0]
    return host if first.isdecimal() else first.lower()
