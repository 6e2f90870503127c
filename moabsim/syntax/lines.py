"""Physical lines to logical ones: comments, continuations, odd blanks and FSTREE's XML."""

import re
from bisect import bisect_left
from collections.abc import Iterator

import attrs

from moabsim.diagnostics import Span
from moabsim.syntax.statements import Problem, Word
from moabsim.syntax.templates import CONTROL, PLACEHOLDER

# Blanks that come with pasted text. U+DCA0 is a Latin-1 non-breaking space, as `files` decodes it.
ODD_BLANKS = "\xa0\udca0\u2002\u2003\u2007\u2009\u200b\u202f\u3000\ufeff"
_TO_SPACE = str.maketrans(dict.fromkeys("\t\r\f\v" + CONTROL + ODD_BLANKS, " "))
_INCLUDE = re.compile(r" *#INCLUDE(?: +|$)")
_FSTREE = re.compile(r" *FSTREE\b", re.IGNORECASE)


@attrs.define
class LogicalLine:
    """A statement's text in two forms of equal length: as the grammar sees it, and as written."""

    file: str
    indented: bool
    branch: int
    code: str
    written: str
    origins: list[tuple[int, int, int]]  # for each physical line: offset in `code`, line, column
    backslashes: list[Span]

    def span(self, start: int, end: int) -> Span:
        """Where `code[start:end]` stands, as far as it is on one physical line."""
        following = bisect_left(self.origins, (start + 1,))
        offset, line, column = self.origins[following - 1]
        if following < len(self.origins):
            end = min(end, self.origins[following][0])
        return Span(self.file, line, column + start - offset, column + end - offset)

    def spans(self, start: int, end: int) -> Iterator[Span]:
        """All of `code[start:end]`, on however many physical lines."""
        first, last = (bisect_left(self.origins, (place,)) for place in (start + 1, end))
        for begin in (start, *(offset for offset, _, _ in self.origins[first:last])):
            yield self.span(begin, end)

    def word(self, start: int, end: int) -> Word:
        return Word(self.written[start:end], self.span(start, end), PLACEHOLDER in self.code[start:end])


@attrs.frozen
class IncludeLine:
    path: Word


@attrs.define
class XmlBlock:
    span: Span  # of its FSTREE line, which is the first of `lines`
    lines: list[str] = attrs.Factory(list)
    templated: bool = False

    @property
    def text(self) -> str:
        return "\n".join(self.lines)


@attrs.frozen
class _Piece:
    """The part of a physical line that belongs to a statement."""

    line: int
    start: int
    code: str
    written: str


def split_lines(
    text: str, hidden: str, file: str, *, maui: bool
) -> Iterator[LogicalLine | IncludeLine | XmlBlock | Word | Problem]:
    """Yield statements, includes, comments and problems. `hidden` is `text` with its tags hidden."""
    pieces: list[_Piece] = []
    backslashes: list[Span] = []
    indented = False
    branch = 0
    xml = _XmlTrees(file)
    for number, (written, untagged) in enumerate(zip(text.split("\n"), hidden.split("\n"), strict=True), 1):
        branch += CONTROL in untagged
        if "\r" in untagged.strip():
            message = "a carriage return with no line feed does not end a line; convert the file's line ends"
            yield Problem("syntax-error", message, Span(file, number))
        line = untagged.translate(_TO_SPACE).rstrip(" ")
        if directive := _INCLUDE.match(line):
            path = line[directive.end() :].partition("#")[0].partition(" ")[0]
            start, end = directive.end(), directive.end() + len(path)
            span = Span(file, number, start + 1, end + 1)
            yield IncludeLine(Word(written[start:end], span, PLACEHOLDER in path))
            yield from _comment(written, line, line.find("#", end), file, number)
            continue
        yield from _comment(written, line, line.find("#"), file, number)
        code = line.partition("#")[0]
        code = xml.remove(code, number, templated=CONTROL in untagged or PLACEHOLDER in code).rstrip(" ")
        if not code and (maui or not pieces):
            continue
        start = 0
        if not pieces:
            start = len(code) - len(code.lstrip(" "))
            indented = untagged.lstrip("\ufeff" + CONTROL)[:1] in (" ", "\t") and CONTROL not in untagged
        continued = code.endswith("\\")
        if continued:
            backslashes.append(Span(file, number, len(code), len(code) + 1))
        if maui:
            code = code.replace("\\", " ")
        elif continued:
            code = code[:-1]
        pieces.append(_Piece(number, start, code[start:], written[start : len(code)]))
        if not continued:
            yield _join(pieces, backslashes, file, indented, branch)
            pieces, backslashes = [], []
    if pieces:
        yield _join(pieces, backslashes, file, indented, branch)
    yield from (block for block in xml.blocks if block.text.strip())


def _comment(written: str, line: str, start: int, file: str, number: int) -> Iterator[Word]:
    if start >= 0:
        span = Span(file, number, start + 1, len(line) + 1)
        yield Word(written[start : len(line)], span, PLACEHOLDER in line[start:])


def _join(
    pieces: list[_Piece], backslashes: list[Span], file: str, indented: bool, branch: int
) -> LogicalLine:
    origins = []
    offset = 0
    for piece in pieces:
        origins.append((offset, piece.line, piece.start + 1))
        offset += len(piece.code)
    code = "".join(piece.code for piece in pieces)
    written = "".join(piece.written for piece in pieces)
    return LogicalLine(file, indented, branch, code, written, origins, backslashes)


class _XmlTrees:
    """Takes out the XML that follows an FSTREE line. The first line that cannot be XML ends it."""

    def __init__(self, file: str) -> None:
        self.blocks: list[XmlBlock] = []
        self._file = file
        self._open: XmlBlock | None = None
        self._inside_tag = self._inside_comment = self._closed = False

    def remove(self, code: str, number: int, *, templated: bool) -> str:
        if _FSTREE.match(code):
            self._open = XmlBlock(Span(self._file, number))
            self.blocks.append(self._open)
            kept = code.partition("<")[0]
        elif self._open is None:
            return code
        elif self._is_xml(code):
            kept = ""
        else:
            self._open, self._inside_tag = None, False
            return code
        xml = code[len(kept) :]
        self._open.lines += [""] * (number - self._open.span.line - len(self._open.lines))
        self._open.lines.append(" " * len(kept) + xml)
        self._open.templated |= templated and not kept and not self._closed
        self._closed = "</fstree" in xml.lower() or (self._closed and not xml.strip())
        if "<" in xml or ">" in xml:
            self._inside_tag = xml.rfind("<") > xml.rfind(">")
        if "<!--" in xml or "-->" in xml:
            self._inside_comment = xml.rfind("<!--") > xml.rfind("-->")
        return kept

    def _is_xml(self, code: str) -> bool:
        if self._inside_comment or code.lstrip()[:1] in ("", "<"):
            return True
        return self._inside_tag and re.search(r"""=\s*["']|>""", code) is not None
