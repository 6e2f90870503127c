"""Where a config names a QOS or a partition."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable

from moabsim.catalog.spelling import nearest
from moabsim.lint.citing import last_settings
from moabsim.lint.context import Context, once_per_config
from moabsim.policy.dialect import Behaviour
from moabsim.policy.read.values import read_list
from moabsim.policy.read.written import WrittenSetting

_MARKS = "!*^&~+=-"
_SHORTEST_TYPO, _LONGEST_TYPO = 4, 64
_LIST_OF = {"QDEF": "QLIST", "PDEF": "PLIST"}


def names_in(setting: WrittenSetting) -> list[str]:
    """The items of a list, without their marks."""
    items = (item.strip(_MARKS) for item in read_list(setting.text, ",:|^&"))
    return [item for item in items if item]


def mark_of(setting: WrittenSetting) -> str:
    return next((mark for mark in "^&" if mark in setting.text), "")


@once_per_config
def cleared_marks(context: Context) -> list[tuple[WrittenSetting, WrittenSetting]]:
    """Each list with `^` or `&`, and the QDEF or PDEF after it that in Maui takes the mark away."""
    lists: dict[tuple[str, str, str, int], WrittenSetting] = {}
    cleared = []
    for each in last_settings(context) if context.has(Behaviour.DEFAULT_CLEARS_MARK) else ():
        if each.name in _LIST_OF or each.name in _LIST_OF.values():
            key = (each.parent, each.object_name, _LIST_OF.get(each.name, each.name), each.statement.branch)
            if each.name not in _LIST_OF:
                lists[key] = each
            elif key in lists and mark_of(lists[key]) and not mark_of(each):
                cleared.append((lists[key], each))
    return cleared


class Lookalikes:
    """Finds the name that another is a typo for, without comparing it with each of thousands."""

    def __init__(self, names: Iterable[str]) -> None:
        self._by_remnant: dict[str, list[str]] = defaultdict(list)
        for name in names:
            for remnant in _remnants(name):
                self._by_remnant[remnant].append(name)

    def of(self, word: str) -> str:
        """Empty if there is none. Short names, and those that only number a series, differ on purpose."""
        near = {name for remnant in _remnants(word) for name in self._by_remnant.get(remnant, ())[:8]}
        typos = [
            name
            for name in near
            if name.lower() == word.lower()
            or (max(len(name), len(word)) >= _SHORTEST_TYPO and _unnumbered(name) != _unnumbered(word))
        ]
        jumbled = sorted(name for name in typos if sorted(name.lower()) == sorted(word.lower()))
        return next(iter(nearest(word, typos) or jumbled), "")


def _remnants(name: str) -> Collection[str]:
    """The name, whole, less each letter, and sorted: two names one slip or swap apart have one in common."""
    name = name.lower()
    cuts = range(len(name) if len(name) <= _LONGEST_TYPO else 0)
    return {name, "".join(sorted(name)), *(name[:cut] + name[cut + 1 :] for cut in cuts)}


def _unnumbered(name: str) -> str:
    return re.sub("[0-9]", "", name.lower())
