"""Look up the lines of the files that a document was read from."""

from collections.abc import Mapping

from moabsim.diagnostics import Span
from moabsim.syntax.secrets import mask_secrets


class SourceLines:
    """A place that is in none of the files gives the empty string."""

    def __init__(self, texts: Mapping[str, str]) -> None:
        self._texts = texts
        self._written: dict[str, list[str]] = {}
        self._masked: dict[str, list[str]] = {}

    def written(self, span: Span) -> str:
        """The whole line, secrets included: never for display."""
        if span.file not in self._written:
            self._written[span.file] = self._texts.get(span.file, "").split("\n")
        return _line(self._written[span.file], span.line)

    def masked(self, span: Span) -> str:
        """The whole line, with its secrets masked."""
        if span.file not in self._masked:
            self._masked[span.file] = mask_secrets(self._texts.get(span.file, "")).split("\n")
        return _line(self._masked[span.file], span.line)

    def under(self, span: Span) -> str:
        """Just the text that the span covers, as written."""
        return self.written(span)[span.column - 1 : span.end_column - 1]


def _line(lines: list[str], number: int) -> str:
    return lines[number - 1] if 0 < number <= len(lines) else ""
