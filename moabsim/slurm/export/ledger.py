"""What became of each setting of the source."""

from enum import Enum, StrEnum, auto
from typing import Protocol

import attrs

from moabsim.diagnostics import Span


class Grade(StrEnum):
    EXACT = "exact"
    APPROXIMATE = "approximate"
    LOST = "lost"


class Topic(Enum):
    """The differences that the report also gathers in sections of their own."""

    SOFT_LIMIT = auto()
    FIRST_DEFINITION = auto()


@attrs.frozen
class Note:
    """`text` is Markdown. The only names in it are Slurm's, which hold nothing that Markdown acts on."""

    grade: Grade
    text: str
    topic: Topic | None = None


class Written(Protocol):
    """Any value of the policy that knows its line."""

    @property
    def span(self) -> Span | None: ...


@attrs.define
class Ledger:
    """A value that is unset or a default stands on no line, so a note on it is dropped."""

    notes: dict[Span, dict[Note, None]] = attrs.field(factory=dict)
    reservations: dict[str, Note] = attrs.field(factory=dict)  # each stands for all lines of that SRCFG
    duties: list[str] = attrs.field(factory=list)  # what is left for the administrator to do, in Markdown

    def add(self, note: Note, *sources: Written | None) -> None:
        for source in sources:
            if source and source.span:
                self.notes.setdefault(source.span, {})[note] = None

    def exact(self, text: str, *sources: Written | None) -> None:
        self.add(Note(Grade.EXACT, text), *sources)

    def approximate(self, text: str, *sources: Written | None) -> None:
        self.add(Note(Grade.APPROXIMATE, text), *sources)

    def lost(self, why: str, nearest: str, *sources: Written | None) -> None:
        self.add(loss(why, nearest), *sources)

    def carried(self, text: str, differences: list[str], *sources: Written | None) -> None:
        """Exact, unless there are differences."""
        self.exact(text, *sources)
        for difference in differences:
            self.approximate(difference, *sources)


def loss(why: str, nearest: str, topic: Topic | None = None) -> Note:
    return Note(Grade.LOST, f"{why} Nearest: {nearest}.", topic)
