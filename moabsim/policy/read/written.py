"""The settings of a config as they are written, each with why the scheduler skips it, if it does."""

from collections.abc import Iterable, Iterator
from enum import StrEnum

import attrs

from moabsim.catalog import names
from moabsim.catalog.names import KnownName
from moabsim.diagnostics import Span
from moabsim.policy.dialect import Behaviour, Dialect
from moabsim.syntax.statements import Pair, Statement, Word


class Unread(StrEnum):
    """Why the scheduler does not read a setting."""

    NOT_IN_MAUI = "Maui does not use it"
    LOWER_CASE = "Maui knows names only in capitals"
    INDENTED = "Maui skips an indented parameter"


@attrs.define(eq=False)
class WrittenSetting:
    """A plain parameter with its value, one pair of a `*CFG` line, or the head of such a line.

    A `Section` holds copies, whose `name`, `index` and `text` are as the scheduler takes them.
    """

    statement: Statement
    pair: Pair | None
    known: KnownName
    skipped: Unread | None = None
    name: str = attrs.field()
    index: str = attrs.field()  # of the parameter, or the USER of MAXJOB[USER]
    text: str = attrs.field()
    position: int = 0  # in reading order, among those that sections hold
    used: bool = False

    @name.default
    def _name(self) -> str:
        return self.known.name

    @index.default
    def _index(self) -> str:
        index = (self.pair or self.statement).index
        return index.text if index else ""

    @text.default
    def _text(self) -> str:
        return " ".join([word.text for word in self.words])

    @property
    def words(self) -> tuple[Word, ...]:
        """A pair has exactly one, which may be empty."""
        return (self.pair.value,) if self.pair else self.statement.words

    @property
    def name_word(self) -> Word:
        return (self.pair or self.statement).name

    @property
    def span(self) -> Span:
        return (self.pair or self.statement).span

    @property
    def operator(self) -> str:
        return self.pair.operator if self.pair else "="

    @property
    def templated(self) -> bool:
        return self.pair.value.templated if self.pair else self.statement.templated

    @property
    def is_head(self) -> bool:
        return self.pair is None and self.known.type == "attributes"

    @property
    def parent(self) -> str:
        """USERCFG and the like; empty for a plain parameter."""
        return self.statement.name.text.upper() if self.pair else ""

    @property
    def object_name(self) -> str:
        """What stands in the brackets at the start of its line."""
        return self.statement.index.text if self.statement.index else ""

    @property
    def label(self) -> str:
        """How notices name it: `CLASSCFG[batch] MAXJOB`."""
        return label_of(self.statement, self.pair)

    @property
    def slot(self) -> tuple[object, ...]:
        """What it sets. Of the settings with one slot, the last replaces the others."""
        owner = "0" if self.statement.index is None or self.parent == "SYSCFG" else self.object_name
        return self.parent, owner, self.name, self.index if self.pair else "", self.statement.branch

    def spelt(self, value: str) -> str:
        """How this name is written with a value: `MAXJOB=4` or `FSDEPTH 4`."""
        if self.pair:
            return f"{title(self.pair)}{self.pair.operator}{value}"
        return f"{title(self.statement)} {value}"


def title(item: Statement | Pair) -> str:
    """The name with its index, as written: USERCFG[ann]."""
    return f"{item.name.text}[{item.index.text}]" if item.index else item.name.text


def label_of(statement: Statement, pair: Pair | None = None) -> str:
    """Likewise with the names in capitals. SYSCFG has no use for an index."""
    items: list[Statement | Pair] = [statement, pair] if pair else [statement]
    parts = [(item.name.text.upper(), item.index.text if item.index else "") for item in items]
    return " ".join(f"{name}[{index}]" if index and name != "SYSCFG" else name for name, index in parts)


def settings_of(statement: Statement, dialect: Dialect) -> Iterator[WrittenSetting]:
    """The statement itself and then its pairs, as far as the catalogue knows their names."""
    known = names.parameter(statement.name.text)
    if known is None:
        return
    indented = statement.indented and known.type != "attributes"
    skipped = _why_skipped(statement.name, known, dialect, indented=indented)
    yield WrittenSetting(statement, None, known, skipped)
    if skipped is Unread.NOT_IN_MAUI:
        return
    for pair in statement.pairs:
        if inner := names.attribute(known.name, pair.name.text):
            yield WrittenSetting(statement, pair, inner, skipped or _why_skipped(pair.name, inner, dialect))


def not_replaced(settings: Iterable[WrittenSetting]) -> list[WrittenSetting]:
    """The last for each slot, in reading order."""
    last: dict[tuple[object, ...], WrittenSetting] = {}
    for setting in settings:
        slot = setting.slot
        last.pop(slot, None)
        last[slot] = setting
    return list(last.values())


def _why_skipped(name: Word, known: KnownName, dialect: Dialect, *, indented: bool = False) -> Unread | None:
    if dialect.has(Behaviour.MAUI_VOCABULARY) and not known.read_by_maui:
        return Unread.NOT_IN_MAUI
    if dialect.has(Behaviour.EXACT_SPELLING):
        if name.text != known.name:
            return Unread.LOWER_CASE
        if indented:
            return Unread.INDENTED
    return None
