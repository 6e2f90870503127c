"""Every value that a config gives to a known name, in reading order and before any merging."""

from collections.abc import Iterable, Iterator

import attrs

from moabsim.catalog.names import Entry, attribute
from moabsim.diagnostics import Span
from moabsim.syntax.statements import Pair, Statement, Word

CREDENTIALS = frozenset({"USERCFG", "GROUPCFG", "ACCOUNTCFG", "QOSCFG", "CLASSCFG"})


@attrs.frozen
class Assignment:
    """A plain parameter with its value, or one pair of a *CFG line."""

    statement: Statement
    pair: Pair | None
    entry: Entry
    words: tuple[Word, ...]  # a pair has exactly one, which may be empty
    text: str = attrs.field(init=False)
    templated: bool = attrs.field(init=False)

    @text.default
    def _text(self) -> str:
        return " ".join([word.text for word in self.words])

    @templated.default
    def _templated(self) -> bool:
        return self.pair.value.templated if self.pair else self.statement.templated

    @property
    def name(self) -> str:
        return self.entry.name

    @property
    def parent(self) -> str:
        """USERCFG and the like; empty for a plain parameter."""
        return self.statement.name.text.upper() if self.pair else ""

    @property
    def span(self) -> Span:
        return (self.pair or self.statement).span

    def spelt(self, value: str) -> str:
        """How this name is written with a value: `MAXJOB=4` or `FSDEPTH 4`."""
        if self.pair:
            return f"{title(self.pair)}{self.pair.operator}{value}"
        return f"{title(self.statement)} {value}"


def title(item: Statement | Pair) -> str:
    """The name with its index, as written: USERCFG[ann]."""
    return f"{item.name.text}[{item.index.text}]" if item.index else item.name.text


def maui_reads(entry: Entry) -> bool:
    return "maui" in entry.dialects and "maui-src" in entry.evidence


def is_read(name: Word, entry: Entry, *, maui: bool) -> bool:
    """Whether the scheduler knows the name as it is written."""
    return not maui or (maui_reads(entry) and name.text == entry.name)


def find_assignments(statements: Iterable[tuple[Statement, Entry]], *, maui: bool) -> Iterator[Assignment]:
    for statement, entry in statements:
        if entry.type != "attributes":
            if not (maui and statement.indented):
                yield Assignment(statement, None, entry, statement.words)
            continue
        for pair in statement.pairs:
            inner = attribute(entry.name, pair.name.text)
            if inner and is_read(pair.name, inner, maui=maui):
                yield Assignment(statement, pair, inner, (pair.value,))
