"""Lines that a stray backslash has run together."""

import re

from moabsim.catalog.names import attribute, parameter
from moabsim.diagnostics import Span
from moabsim.syntax.source import SourceLines
from moabsim.syntax.statements import Statement

_LEADING_NAME = re.compile(r"\s*([\w.]+)(?=[\s\[]|$)")


def swallowed(statement: Statement, backslash: Span, source: SourceLines) -> Span | None:
    """The name of the parameter that starts the line after a backslash, where a pair or value belongs."""
    line = backslash.line + 1
    while (
        line < statement.last_line
        and not source.written(Span(backslash.file, line)).partition("#")[0].strip()
    ):
        line += 1
    match = _LEADING_NAME.match(source.written(Span(backslash.file, line)))
    if match and parameter(match[1]) and not attribute(statement.name.text, match[1]):
        return Span(backslash.file, line, match.start(1) + 1, match.end(1) + 1)
    return None
