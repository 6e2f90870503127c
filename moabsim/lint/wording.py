"""Phrases that the messages of many rules share."""

from collections.abc import Iterable
from itertools import islice

from moabsim.diagnostics import Related, Span

_MOST_CITED = 20  # a generated file can repeat one mistake on thousands of lines


def line_of(span: Span, seen_from: Span) -> str:
    """`line 4`, or `limits.cfg:4` if that is another file."""
    return f"line {span.line}" if span.file == seen_from.file else str(span)


def cited(spans: Iterable[Span | None], message: str) -> tuple[Related, ...]:
    """The other lines that have one part in a finding. A default has no line, and is passed over."""
    return tuple(Related(span, message) for span in islice(dict.fromkeys(filter(None, spans)), _MOST_CITED))
