"""Comments that silence rules: `# moabsim: ignore=a,b` and `# moabsim: ignore-file=a,b`."""

import re
from collections import defaultdict
from typing import NamedTuple

from moabsim.diagnostics import Span
from moabsim.lint.context import Context
from moabsim.syntax.statements import Word

_DIRECTIVE = re.compile(r"#\s*moabsim:\s*(?:(ignore|ignore-file)\s*=\s*([\w-]+(?:\s*,\s*[\w-]+)*))?")
_WHOLE_FILE = 0


class Suppression(NamedTuple):
    rule: str  # empty: the comment cannot be understood
    span: Span


class Suppressions:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._by_place: dict[tuple[str, int, str], list[Suppression]] = defaultdict(list)
        self._unused: dict[Suppression, None] = {}
        comments = [comment for comment in context.document.comments if "moabsim:" in comment.text]
        self._targets: dict[tuple[str, int], int] = {}
        for comment in reversed(comments):
            self._read(comment)

    def silences(self, rule: str, span: Span) -> bool:
        line = self._context.lines_joined_to(span)[0].line
        found = [
            suppression
            for place in (line, _WHOLE_FILE)
            for suppression in self._by_place.get((span.file, place, rule), ())
        ]
        for suppression in found:
            self._unused.pop(suppression, None)
        return bool(found)

    def unused(self) -> list[Suppression]:
        return list(self._unused)

    def _read(self, comment: Word) -> None:
        place = comment.span
        for match in _DIRECTIVE.finditer(comment.text):
            if not match[1]:
                self._unused[Suppression("", place)] = None
                continue
            line = _WHOLE_FILE if match[1] == "ignore-file" else self._target(comment, match.start())
            for name in re.finditer(r"[\w-]+", match[2]):
                column = place.column + match.start(2) + name.start()
                suppression = Suppression(
                    name[0], Span(place.file, place.line, column, column + len(name[0]))
                )
                self._by_place[place.file, line, name[0]].append(suppression)
                self._unused[suppression] = None

    def _target(self, comment: Word, offset: int) -> int:
        """Its own line; or if it stands alone, the first line below that is not another such comment.

        All the lines of a continued statement count as its first.
        """
        file, line = comment.span.file, comment.span.line
        before = self._context.source.written(comment.span)[: comment.span.column - 1 + offset]
        if not before.strip(" \t#\ufeff"):
            line = self._targets[file, comment.span.line] = self._targets.get((file, line + 1), line + 1)
        return self._context.lines_joined_to(Span(file, line))[0].line
