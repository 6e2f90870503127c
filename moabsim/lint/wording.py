"""Phrases that the messages of many rules share."""

from collections.abc import Iterable, Sequence
from itertools import islice

from moabsim.diagnostics import Related, Span

_MOST_CITED = 20  # a generated file can repeat one mistake on thousands of lines


def listed(names: Sequence[str], most: int = 6) -> str:
    """`a`, `a and b`, `a, b and c`, or `a, b and 7 more`."""
    shown = [*names[: most - 1], f"{len(names) - most + 1:,} more"] if len(names) > most else list(names)
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number} {noun if number == 1 else plural or noun + 's'}"


def line_of(span: Span, seen_from: Span) -> str:
    """`line 4`, or `limits.cfg:4` if that is another file."""
    return f"line {span.line}" if span.file == seen_from.file else str(span)


def cited(spans: Iterable[Span | None], message: str) -> tuple[Related, ...]:
    """The other lines that have one part in a finding. A default has no line, and is passed over."""
    return tuple(Related(span, message) for span in islice(dict.fromkeys(filter(None, spans)), _MOST_CITED))
