"""What stands at a place in a config, and what may be typed there. The line may be only half written."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from moabsim.catalog import names
from moabsim.catalog.names import KnownName
from moabsim.policy.dialect import Behaviour, Dialect

_NAME_BEFORE, _NAME_AFTER = re.compile(r"(?<![\w.])[\w.]*$"), re.compile(r"[\w.]*")
_HEAD = re.compile(r"[\s\ufeff]*([\w.]+)(?:\[[^\]]*\])?\s")
_OPEN_PAIR = re.compile(r"(?<!\S)([\w.]+)(?:\[[^\]]*\])?[-+]?=\S*$")
_BOOLEANS = ("TRUE", "FALSE")


class Cursor(NamedTuple):
    word: str
    start: int  # the word's offset in its line
    before: str  # the statement up to the word, its earlier lines included


def cursor_at(lines: Sequence[str], line: int, offset: int) -> Cursor | None:
    """None in a comment."""
    if line >= len(lines) or "#" in lines[line][:offset]:
        return None
    text = lines[line]
    start = next(_NAME_BEFORE.finditer(text, 0, offset)).start()
    before = text[:start]
    while line and (above := lines[line - 1].partition("#")[0].rstrip()).endswith("\\"):
        before, line = f"{above[:-1]} {before}", line - 1
    return Cursor(next(_NAME_AFTER.finditer(text, start))[0], start, before)


def setting_at(cursor: Cursor) -> KnownName | None:
    """The parameter or attribute whose name or value the cursor is on."""
    return _names_for(cursor).get(cursor.word.upper()) or _awaiting_value(cursor)


def completions(cursor: Cursor, dialect: Dialect) -> dict[str, KnownName | None]:
    """The names that the scheduler reads at this place; or the keywords, each with None."""
    if known := _awaiting_value(cursor):
        return dict.fromkeys(_BOOLEANS if known.type == "bool" else known.keywords(dialect.name))
    return {name: known for name, known in _names_for(cursor).items() if _is_read(known, dialect)}


def _is_read(known: KnownName, dialect: Dialect) -> bool:
    if dialect.has(Behaviour.MAUI_VOCABULARY):
        return known.read_by_maui and not known.inert_in_maui
    return dialect.name in known.dialects


def _names_for(cursor: Cursor) -> Mapping[str, KnownName]:
    if not cursor.before.strip(" \t\ufeff"):
        return names.parameters()
    head = _HEAD.match(cursor.before)
    return names.attributes(head[1]) if head and cursor.before[-1].isspace() else {}


def _awaiting_value(cursor: Cursor) -> KnownName | None:
    head = _HEAD.match(cursor.before)
    if not (head and (known := names.parameter(head[1]))):
        return None
    if known.type != "attributes":
        return known
    pair = _OPEN_PAIR.search(cursor.before)
    return names.attribute(known.name, pair[1]) if pair else None
