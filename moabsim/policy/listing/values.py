"""Any value of the typed policy, for programs and in words."""

from collections.abc import Callable, Mapping, Set
from typing import Any, NamedTuple

import attrs

from moabsim.diagnostics import Span
from moabsim.policy.listing import units
from moabsim.policy.model import JobLimit, Limit, NodeTerm, Setting
from moabsim.policy.model.credentials import Grant, LimitRule, Target
from moabsim.policy.model.hosts import HostList
from moabsim.policy.model.standing import AccessEntry, HasSize, IsMember, OverlapsAtMost
from moabsim.workload.host_ranges import HostRange

Plain = str | float | None
Unit = Callable[[Any], str]

_MOST_HOSTS_EXPANDED = 20_000
_GRANT_MARKS = {"": "", "&": " (and no other)", "^": " (whatever other lists say)"}
_AFFINITIES = {1: "", 0: "=", -1: "-"}


class Value(NamedTuple):
    plain: Plain  # in seconds and MB; two values have the same effect if this is the same
    words: str
    items: tuple[str, ...] = ()  # of a list whose order does not matter


def is_single(value: object) -> bool:
    """Whether it is told as one value, although it has fields."""
    return isinstance(value, Setting | LimitRule | Limit | JobLimit | Grant | Target | HostList | AccessEntry)


def value_of(value: Any, unit: Unit | None = None) -> Value:
    """A kind of value that is not named here is told field by field, so that nothing is left out."""
    match value:
        case Setting():
            return value_of(value.value, unit)
        case None:
            return Value(None, "none")
        case bool():
            return Value(value, str(value).upper())
        case int() | float():
            return Value(value, (unit or units.number)(value))
        case str():
            return Value(str(value), str(value) or "none")
        case Limit():
            return limit_value(value.soft, value.hard, lambda n: units.amount(n, value.measure))
        case LimitRule():
            return limit_value(value.soft, value.hard, unit or units.number)
        case JobLimit():
            return value_of(value.least or value.most, lambda n: units.amount(n, value.measure))
        case Grant():  # with a mark, the first name may become the default
            listed = value_of(value.names if value.mark else frozenset(value.names))
            return Value(f"{listed.plain}{value.mark}", listed.words + _GRANT_MARKS[value.mark], listed.items)
        case Target():
            return _text(f"{value.value:.15g}{value.kind}")
        case HostList():
            names, patterns = hosts_of(value)
            return _text("ALL" if value.everything else ",".join([*units.host_ranges(names), *patterns]))
        case AccessEntry():
            return _text(
                f"{value.mark}{_test(value.test)}{'&' * value.confines}{_AFFINITIES[value.affinity]}"
            )
        case (NodeTerm(), *_):
            return _text(" + ".join(sorted(map(_node_term, value))).replace("+ -", "- "))
    return _composite(value, unit)


def limit_value(soft: int | None, hard: int | None, unit: Unit) -> Value:
    if soft == hard:
        return value_of(hard, unit)
    words = ["none" if each is None else unit(each) for each in (soft, hard)]
    return Value(
        ",".join(str(-1 if n is None else n) for n in (soft, hard)), "soft {}, hard {}".format(*words)
    )


def is_pattern(host: str) -> bool:
    return not set(host).isdisjoint("[]^$*+?|()\\")


def hosts_of(hosts: HostList) -> tuple[set[str], list[str]]:
    """The names that a list spells out, and the rest of it."""
    names, rest = set(hosts.names), {f"r:{numbers[0]}-{numbers[-1]}" for numbers in hosts.numbers if numbers}
    for item in hosts.patterns:
        (rest if is_pattern(item) else names).add(item)
    for item in hosts.ranges:
        if (found := HostRange.parse(item)) and found.size <= _MOST_HOSTS_EXPANDED:
            names.update(found.names())
        else:
            rest.add(item)
    return names, sorted(rest)


def _composite(value: Any, unit: Unit | None) -> Value:
    if attrs.has(type(value)) or hasattr(value, "_asdict"):
        value = attrs.asdict(value, recurse=False) if attrs.has(type(value)) else value._asdict()
        value = {name.replace("_", " "): part for name, part in value.items() if not isinstance(part, Span)}
    if isinstance(value, Mapping):
        told = {value_of(key).words: value_of(part, unit) for key, part in value.items()}
        return _text(
            "; ".join(
                f"{key} {part.words}" for key, part in sorted(told.items()) if part.plain not in (None, "")
            )
        )
    if isinstance(value, Set):
        items = tuple(sorted(value_of(item, unit).words for item in value))
        return Value(",".join(items), ", ".join(items) or "none", items)
    if isinstance(value, tuple | list):
        words = [value_of(item, unit).words for item in value]
        return Value(",".join(words), ", ".join(words) or "none")
    return _text(str(value))


def _text(text: str) -> Value:
    return Value(text, text or "none")


def _test(test: object) -> str:
    match test:
        case IsMember(_, name):
            return name or "ALL"
        case HasSize(measure, comparison, amount):
            return f"{comparison} {units.amount(amount, measure)}"
        case OverlapsAtMost(seconds):
            return units.duration(seconds)
    return value_of(test).words


def _node_term(term: NodeTerm) -> str:
    variable = f"{term.variable}[{term.feature}]" if term.feature else term.variable
    return variable if term.coefficient == 1 else f"{term.coefficient:.15g} * {variable}"
