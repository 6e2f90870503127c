"""Why a line of pairs holds words that are not pairs. Each word gets one cause, so one rule reports it."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from itertools import pairwise

import attrs

from moabsim.catalog.names import KnownName, attribute
from moabsim.diagnostics import Span
from moabsim.lint.context import Context, once_per_config
from moabsim.syntax.statements import Pair, Statement, Word

Item = Word | Pair

_OPERATOR = re.compile(r"[-+<>]?=")
_COMPARISON = re.compile(r"[A-Za-z.]+[<>]\S")  # PROCLIMIT<8


class Cause(Enum):
    DETACHED_INDEX = auto()  # USERCFG [ann]
    SPLIT_PAIR = auto()  # MAXJOB = 4
    SPLIT_VALUE = auto()  # MAXJOB=4, 8
    NOT_A_PAIR = auto()  # PBS, or MAXJOB 4


@attrs.frozen
class Stray:
    cause: Cause
    statement: Statement
    items: tuple[Item, ...]  # the stray words, after the pair that they belong to, if any

    @property
    def span(self) -> Span:
        first = self.items[0].span
        last = [item.span for item in self.items if item.span.line == first.line][-1]
        return attrs.evolve(first, end_column=last.end_column)

    @property
    def gaps(self) -> list[Span]:
        """The blanks between the items, or none at all if a line ends between two of them."""
        spans = [item.span for item in self.items]
        if spans[0].line != spans[-1].line:
            return []
        return [Span(left.file, left.line, left.end_column, right.column) for left, right in pairwise(spans)]


@once_per_config
def strays(context: Context) -> tuple[Stray, ...]:
    return tuple(stray for item in context.statements for stray in _find_strays(*item))


def _find_strays(statement: Statement, known: KnownName) -> Iterator[Stray]:
    if known.type != "attributes" or not statement.words or any(word.templated for word in statement.words):
        return
    items: list[Item] = sorted((*statement.words, *statement.pairs), key=lambda item: item.span)
    position = 0
    while position < len(items):
        cause, end = _diagnose(statement, items, position)
        if cause:
            yield Stray(cause, statement, tuple(items[position:end]))
        position = end


def _diagnose(statement: Statement, items: list[Item], start: int) -> tuple[Cause | None, int]:
    """The cause of the trouble that begins at `start`, if any, and where it ends."""

    def word(position: int) -> str:
        return item.text if position < len(items) and isinstance(item := items[position], Word) else ""

    def begins_pair(position: int) -> bool:
        text = word(position)
        return bool(
            _OPERATOR.match(word(position + 1))
            or _COMPARISON.match(text)
            or (text.isupper() and attribute(statement.name.text, text) and word(position + 1))
        )

    first = items[start]
    if isinstance(first, Word):
        if start == 0 and statement.index is None and first.text[0] in "[({<":
            return Cause.DETACHED_INDEX, 1
        if _OPERATOR.match(word(start + 1)):
            value_apart = _OPERATOR.fullmatch(word(start + 1)) and word(start + 2)
            return Cause.SPLIT_PAIR, start + (3 if value_apart else 2)
        if _COMPARISON.match(first.text):
            return None, start + 1
    end = start + 1
    while word(end) and not begins_pair(end):
        end += 1
    if isinstance(first, Word):
        return Cause.NOT_A_PAIR, end
    if end == start + 1 or (end == start + 2 and word(start + 1) in ",;"):
        return None, start + 1
    return (Cause.SPLIT_VALUE, end) if first.value.text else (Cause.SPLIT_PAIR, start + 2)
