"""The items of host lists, and what can be told of them without a list of nodes."""

import re
from collections.abc import Iterator
from itertools import groupby, product
from math import prod
from typing import NamedTuple

from moabsim.diagnostics import Span
from moabsim.lint.context import Context
from moabsim.policy.dialect import Behaviour
from moabsim.policy.model.hosts import HOST_PREFIX, HostList, HostReading, read_hosts, split_hosts
from moabsim.policy.read.sections import Section
from moabsim.workload.host_ranges import HostRange

_MOST_NAMES = 4096
PLAIN_NAME = re.compile(r"[\w.-]+")
_DIGIT_CLASS = re.compile(r"\[((?:[0-9](?:-[0-9])?)+)\]")


class HostItem(NamedTuple):
    owner: str  # SRCFG[lab]
    prefix: str  # Moab's r:, l:, x: or class:, from this item or an earlier one
    text: str
    span: Span
    reading: HostReading


def host_items(context: Context) -> Iterator[HostItem]:
    """Those of every HOSTLIST that the scheduler acts on."""
    for parameter in ("SRCFG",) if context.has(Behaviour.MAUI_VOCABULARY) else ("SRCFG", "CLASSCFG"):
        for name, section in context.sheet.objects(parameter).items():
            yield from _items_of(section, f"{parameter}[{name}]", context)


def _items_of(section: Section, owner: str, context: Context) -> Iterator[HostItem]:
    items = section.items("HOSTLIST", split=split_hosts)
    if not items:
        return
    spans = {
        item: setting.span for setting in section.entries["HOSTLIST"] for item in split_hosts(setting.text)
    }
    prefix = ""
    for item in items.value:
        if match := None if context.has(Behaviour.HOSTS_ARE_PATTERNS) else HOST_PREFIX.match(item):
            prefix = f"{match[1].lower()}:"
        text = match[2] if match else item
        if prefix != "class:" and text not in ("", "ALL", "[ALL]", "[NONE]"):
            yield HostItem(owner, prefix, text, spans[item], read_hosts([prefix + text], context.dialect))


def names_in_range(item: str) -> list[str] | None:
    """`n[08-10]` read as numbers: n08, n09 and n10. None if there are too many, or it is a pattern too."""
    found = HostRange.parse(item.removeprefix("^").removesuffix("$"))
    if found is None or found.size > _MOST_NAMES or not PLAIN_NAME.fullmatch("".join(found.texts) or "n"):
        return None
    return found.names()


def names_in_pattern(pattern: str) -> list[str] | None:
    """The names that a pattern of plain text and classes of digits spells out, anchors aside."""
    pieces = _DIGIT_CLASS.split(pattern.removeprefix("^").removesuffix("$"))
    return _combined(pieces[::2], [digits_in_class(inside) for inside in pieces[1::2]])


def digits_in_class(inside: str) -> list[str]:
    """What `[0-13]` matches in a regular expression: 0, 1 and 3."""
    spans = [(low, high or low) for low, high in re.findall(r"([0-9])(?:-([0-9]))?", inside)]
    return [digit for digit in "0123456789" if any(low <= digit <= high for low, high in spans)]


def _combined(texts: list[str], choices: list[list[str]]) -> list[str] | None:
    if not 0 < prod(map(len, choices)) <= _MOST_NAMES or not PLAIN_NAME.fullmatch("".join(texts) or "n"):
        return None
    return [
        "".join(text + choice for text, choice in zip(texts, (*chosen, ""), strict=True))
        for chosen in product(*choices)
    ]


def patterns_for(names: list[str]) -> list[str]:
    """Anchored regular expressions for just these names, which are in counting order."""
    patterns = []
    for stem, group in groupby(names, key=lambda name: name[:-1]):
        ends = "".join(name[-1] for name in group)
        in_a_row = len(ends) > 2 and ends in "0123456789"
        last = f"[{ends[0]}-{ends[-1]}]" if in_a_row else f"[{ends}]" if len(ends) > 1 else ends
        patterns.append(f"^{stem}{last}$")
    return patterns


def covered(hosts: HostList, context: Context) -> tuple[frozenset[str], bool]:
    """Names that a list surely covers, and whether there can be no others."""
    if context.node_names:
        return frozenset(hosts.select(context.node_names)), True
    patterns = hosts.patterns
    spelt = [*map(names_in_range, hosts.ranges), *map(names_in_pattern, patterns)]
    anchored = all(pattern.startswith("^") and pattern.endswith("$") for pattern in patterns)
    names = hosts.names.union(*filter(None, spelt))
    return names, anchored and all(spelt) and not (hosts.everything or hosts.numbers)
