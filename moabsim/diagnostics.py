"""Places in a user's files, and what we have to say about them."""

from collections.abc import Iterable, Sequence
from enum import StrEnum

import attrs


@attrs.frozen(order=True)
class Span:
    """A stretch of one physical line. Lines and columns count from 1; `end_column` is exclusive."""

    file: str
    line: int = 0  # 0: the file as a whole
    column: int = 1
    end_column: int = 1

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    NOTE = "note"


class Loss(StrEnum):
    """Input was lost or not understood. It is said first, and no verdict passes on it."""

    STOPS = "stops"  # there is no answer without --lenient
    TOLERATED = "tolerated"  # a replay goes on, as it does past a torn line in a machine's log


@attrs.frozen
class Notice:
    """Something that a result rests on or leaves out. `code` is stable; `message` is for people."""

    code: str
    message: str
    span: Span | None = None
    lost: Loss | None = None
    help: str | None = None  # how to supply what was lost

    def __str__(self) -> str:
        return f"{self.span}: {self.message}" if self.span else self.message


@attrs.frozen
class Edit:
    span: Span
    text: str  # takes the span's place


@attrs.frozen
class Fix:
    edits: tuple[Edit, ...]
    safe: bool  # the scheduler behaves the same afterwards


@attrs.frozen
class Related:
    """Another line that has a part in a finding."""

    span: Span
    message: str


@attrs.frozen
class Finding:
    """What a lint rule found. Secrets are already masked in its texts."""

    span: Span
    rule: str
    severity: Severity
    message: str
    help: str | None = None
    related: tuple[Related, ...] = ()
    fix: Fix | None = None


class InputError(Exception):
    """Input that cannot be used. The command line prints it and exits with 2."""

    def __init__(self, message: str, span: Span | None = None, help: str | None = None) -> None:
        super().__init__(message, span, help)
        self.message = message
        self.span = span
        self.help = help

    def __str__(self) -> str:
        return f"{self.span}: {self.message}" if self.span else self.message

    def describe(self) -> str:
        """For a terminal: where, what, and what to do next."""
        lines = [f"{self.span or 'moabsim'}: error: {self.message}"]
        if self.help:
            lines += f"  help: {self.help}".split("\n")
        return "\n".join(map(printable, lines))


def stop_on_loss(notices: Iterable[Notice], *, lenient: bool) -> None:
    first = next((notice for notice in notices if notice.lost is Loss.STOPS), None)
    if first and not lenient:
        ways = filter(None, [first.help, "give --lenient to go on without it"])
        raise InputError(first.message, first.span, ", or ".join(ways))


def refuse_to_pass(losses: Sequence[Notice]) -> None:
    """Raises InputError if there are any: what was not read might have changed the verdict."""
    if losses:
        first = losses[0]
        help = first.help or "mend or remove what could not be read"
        raise InputError(f"there is no verdict, as input was lost: {first.message}", first.span, help)


def printable(text: str) -> str:
    """Escape control characters and undecodable bytes, so that a user's text cannot drive a terminal."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def place_json(span: Span | None) -> dict[str, object]:
    """The `file` and `line` of anything in JSON that may have no place."""
    return {"file": span.file if span else None, "line": (span.line or None) if span else None}
