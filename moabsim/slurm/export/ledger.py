"""What became of each setting of the source."""

from collections.abc import Iterator, Mapping
from enum import Enum, StrEnum, auto
from typing import Protocol

import attrs

from moabsim.diagnostics import Span


class Grade(StrEnum):
    EXACT = "exact"
    APPROXIMATE = "approximate"
    LOST = "lost"


class Topic(Enum):
    """The ways in which the cluster will behave differently, gravest first. The report opens with them."""

    ACCESS = auto()
    SOFT_LIMIT = auto()
    FIRST_DEFINITION = auto()
    LIMIT = auto()
    RESERVATION = auto()
    SUSPENSION = auto()
    PREEMPTION = auto()
    SUBMISSION = auto()
    IDLE_LIMIT = auto()
    PRIORITY = auto()
    FAIRSHARE = auto()
    BACKFILL = auto()
    PLACEMENT = auto()
    OTHER = auto()


@attrs.frozen
class Note:
    """`text` is Markdown. The only names in it are Slurm's, which hold nothing that Markdown acts on."""

    grade: Grade
    text: str
    topic: Topic | None = None


class Cited(Protocol):
    """Any value of the policy that knows its line."""

    @property
    def span(self) -> Span | None: ...


@attrs.define
class Ledger:
    """A value that is unset or a default stands on no line, so a note on it is dropped."""

    notes: dict[Span, dict[Note, None]] = attrs.field(factory=dict)
    reservations: dict[str, Note] = attrs.field(factory=dict)  # what became of each SRCFG as a whole
    gaps: list[str] = attrs.field(factory=list)  # differences that stand on no line, in Markdown
    duties: list[str] = attrs.field(factory=list)  # what is left for the administrator to do, likewise

    def add(self, note: Note, *sources: Cited | Span | None) -> None:
        for source in filter(None, sources):
            if span := source if isinstance(source, Span) else source.span:
                self.notes.setdefault(span, {})[note] = None

    def exact(self, text: str, *sources: Cited | None) -> None:
        self.add(Note(Grade.EXACT, text), *sources)

    def approximate(self, text: str, *sources: Cited | None, topic: Topic | None = None) -> None:
        self.add(Note(Grade.APPROXIMATE, text, topic), *sources)

    def lost(self, why: str, nearest: str, *sources: Cited | None, topic: Topic | None = None) -> None:
        """With no topic, it gets that of the setting's area."""
        self.add(loss(why, nearest, topic), *sources)

    def carried(self, text: str, differences: list[str], *sources: Cited | None) -> None:
        """Exact, unless there are differences."""
        self.exact(text, *sources)
        for difference in differences:
            self.approximate(difference, *sources)


def loss(why: str, nearest: str, topic: Topic | None = None) -> Note:
    return Note(Grade.LOST, f"{why} Nearest: {nearest}.", topic)


def spans_in(part: object) -> Iterator[Span]:
    """The lines of all that a part of the policy holds, whatever fields it has."""
    if isinstance(part, Span):
        yield part
    elif isinstance(part, Mapping):
        yield from spans_in(tuple(part.values()))
    elif isinstance(part, tuple):
        for each in filter(None, part):
            yield from spans_in(each)
    elif attrs.has(kind := type(part)):
        yield from spans_in(tuple(getattr(part, field.name) for field in attrs.fields(kind)))
