"""A scenario file to a `Scenario`, refusing unknown keys and values of the wrong type."""

import datetime
import re
import tomllib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, get_args, get_origin

import attrs
import cattrs
from cattrs.cols import is_mapping, is_sequence
from cattrs.gen import make_dict_structure_fn, override
from cattrs.literals import is_literal

from moabsim.catalog.spelling import did_you_mean, nearest
from moabsim.diagnostics import InputError, Span
from moabsim.scenario.marker import MARKER, VERSION
from moabsim.scenario.places import Keys, line_of
from moabsim.scenario.schema import KEYS, Amount, NodeEntry, Scenario, keys_of
from moabsim.syntax.files import read_text
from moabsim.workload.tally import BadRecord

Hook = Callable[[Any, Any], Any]


@attrs.frozen
class ScenarioFile:
    path: str
    text: str
    scenario: Scenario

    def span(self, keys: Keys) -> Span:
        return Span(self.path, line_of(self.text, keys))

    def error(self, keys: Keys, message: str, help: str | None = None) -> InputError:
        return InputError(message, self.span(keys), help)

    @contextmanager
    def blaming(self, *keys: str | int) -> Iterator[None]:
        """Give the line of a key to an error that has no place of its own."""
        try:
            yield
        except BadRecord as bad:
            raise self.error(keys, f"{bad.reason}: {bad.value!r}" if bad.value else bad.reason) from None
        except InputError as error:
            if error.span:
                raise
            raise self.error(keys, error.message, error.help) from None


def read_scenario(path: str) -> ScenarioFile:
    text = read_text(path).removeprefix("\ufeff")
    data = _parsed(text, path)
    if MARKER not in data:
        raise InputError("this is not a scenario", Span(path), f"a scenario begins with {MARKER} = {VERSION}")
    if type(data[MARKER]) is not int or not 1 <= data[MARKER] <= VERSION:
        quoted = data[MARKER] in [str(version) for version in range(1, VERSION + 1)]
        raise InputError(
            f"{MARKER} takes no quotes" if quoted else f"scenario version {data[MARKER]!r} is not known",
            Span(path, line_of(text, [MARKER])),
            f"this moabsim reads {MARKER} = {VERSION}, and earlier versions",
        )
    try:
        return ScenarioFile(path, text, _converter().structure(data, Scenario))
    except cattrs.BaseValidationError as group:
        # A misspelt key is often the cause of a missing one, so it is told first.
        keys, cause = min(_leaves(group, ()), key=lambda leaf: isinstance(leaf[1], KeyError))
        raise _worded(cause, keys, path, text) from None


def suggestion(word: str, known: Iterable[str]) -> str:
    choices = list(known)
    return did_you_mean(nearest(word, choices)) or f"use one of: {', '.join(sorted(choices[:25]))}"


def _parsed(text: str, path: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        place = re.search(r" \(at line (\d+), column \d+\)", str(error))
        raise InputError(
            f"this is not valid TOML: {str(error).replace(place[0], '') if place else error}",
            Span(path, int(place[1]) if place else 0),
            "put text in quotes, a policy between ''' lines, and each { ... } on one line",
        ) from None


def _leaves(error: BaseException, keys: Keys) -> Iterator[tuple[Keys, BaseException]]:
    for note in getattr(error, "__notes__", ()):
        if isinstance(note, cattrs.AttributeValidationNote):
            keys = (*keys, KEYS.get(note.name, note.name))
        elif isinstance(note, cattrs.IterableValidationNote):
            keys = (*keys, note.index)
    if isinstance(error, cattrs.BaseValidationError):
        for inner in error.exceptions:
            yield from _leaves(inner, keys)
    else:
        yield keys, error


def _worded(cause: BaseException, keys: Keys, path: str, text: str) -> InputError:
    name = ".".join(key for key in keys if isinstance(key, str))
    if isinstance(cause, cattrs.ForbiddenExtraKeysError):
        key = min(cause.extra_fields)
        span = Span(path, line_of(text, (*keys, key)))
        belongs_above = keys and key in keys_of(Scenario)
        help = "move it above the first [[...]] line" if belongs_above else suggestion(key, keys_of(cause.cl))
        return InputError(f"unknown key {key!r}" + (f" in {name}" if name else ""), span, help)
    if isinstance(cause, KeyError):
        return InputError(f"{name} is missing", Span(path, line_of(text, keys[:-1])))
    return InputError(f"{name} {cause}", Span(path, line_of(text, keys)))


def _only(wanted: str, *types: type, then: Hook = lambda value, _: value) -> Hook:
    """cattrs would otherwise take 2.9 for 2, "false" for true, and "abc" for a list of three."""

    def hook(value: Any, target: Any) -> Any:
        if type(value) not in types:
            shown = {"dict": "a table", "list": "a list"}.get(type(value).__name__, f"{value!r:.60}")
            raise ValueError(f"must be {wanted}, not {shown}")
        return then(value, target)

    return hook


def _choice(value: Any, target: Any) -> Any:
    if str(value).lower() not in get_args(target):
        raise ValueError(f"must be {' or '.join(get_args(target))}, not {value!r:.60}")
    return value.lower()


def _converter() -> cattrs.Converter:
    converter = cattrs.Converter()
    text = _only("text in quotes", str)
    amount = _only(
        'a whole number, or text such as "10m"',
        *(int, str, datetime.datetime, datetime.date),
        then=lambda value, _: value.isoformat() if isinstance(value, datetime.date) else value,
    )
    hooks: dict[Any, Hook] = {
        str: text,
        int: _only("a whole number", int),
        float: _only("a number", int, float),
        bool: _only("true or false", bool),
        Amount: amount,
        Amount | None: amount,
        bool | Amount: _only('true, false or a duration such as "10m"', bool, int, str),
        str | tuple[NodeEntry, ...] | None: lambda value, _: (
            value if isinstance(value, str) else converter.structure(value, tuple[NodeEntry, ...])
        ),
    }
    for target, hook in hooks.items():
        converter.register_structure_hook(target, hook)
    converter.register_structure_hook_func(is_literal, _choice)

    def table(target: Any) -> Hook:
        renames: dict[str, Any] = {name: override(rename=key) for name, key in KEYS.items()}
        structure = make_dict_structure_fn(target, converter, _cattrs_forbid_extra_keys=True, **renames)
        return _only("a table, { ... }", dict, then=structure)

    def collection(target: Any) -> Hook:
        if get_origin(target) is dict:
            return _only("a table, { name = ... }", dict, then=converter.gen_structure_mapping(target))
        items = cattrs.cols.homogenous_tuple_structure_factory(target, converter)
        of_tables = attrs.has(get_args(target)[0])
        return _only(f"a list, [ ... ]{' or [[...]] sections' if of_tables else ''}", list, then=items)

    converter.register_structure_hook_factory(attrs.has, table)
    converter.register_structure_hook_factory(lambda t: is_mapping(t) or is_sequence(t), collection)
    return converter
