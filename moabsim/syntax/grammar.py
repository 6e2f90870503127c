"""One logical line to a statement, by way of moab.lark."""

import re
from collections.abc import Iterator
from functools import cache
from importlib import resources
from typing import cast

import attrs
from lark import Lark, Token, Tree, UnexpectedInput

from moabsim.syntax.lines import LogicalLine
from moabsim.syntax.statements import Pair, Problem, Statement, Word

MAX_STATEMENT_LENGTH = 65_536

_QUOTED = re.compile(r""""([^"]*)"|'([^']*)'""")


@cache
def _parser() -> Lark:
    return Lark(resources.files("moabsim.grammar").joinpath("moab.lark").read_text("utf-8"), parser="lalr")


def parse_line(line: LogicalLine) -> Iterator[Statement | Problem]:
    start, end = len(line.code) - len(line.code.lstrip(" ")), len(line.code.rstrip(" "))
    if start >= end:
        yield Problem("dangling-continuation", "this backslash continues nothing", line.backslashes[0])
        return
    if end - start > MAX_STATEMENT_LENGTH:
        message = (
            f"this statement is not read: it is longer than the limit of {MAX_STATEMENT_LENGTH} characters"
        )
        yield Problem("syntax-error", message, line.span(start, end))
        return
    try:
        name, index, *items = _parser().parse(line.code[start:end]).children
    except UnexpectedInput:
        message = (
            "this line is not a setting: it should start with a parameter's name, or with # if a comment"
        )
        yield Problem("syntax-error", message, line.span(start, end))
        return
    reader = _TokenReader(line, start)
    head = reader.word(cast(Token, name))
    rest = line.code[start + len(head.text) : end]
    if index is None and rest.startswith("["):
        yield Problem("malformed-index", f"the [ after {head.text} is never closed", line.span(start, end))
        return
    yield Statement(
        head,
        reader.index(cast(Token | None, index)),
        tuple(reader.word(item) for item in items if isinstance(item, Token)),
        tuple(reader.pair(item) for item in items if isinstance(item, Tree)),
        line.span(start, end),
        line.indented,
        tuple(line.backslashes),
        line.branch,
    )


@attrs.frozen
class _TokenReader:
    line: LogicalLine
    shift: int  # where in the line the parsed text began

    def _bounds(self, token: Token) -> tuple[int, int]:
        start = self.shift + cast(int, token.start_pos)
        return start, start + len(token)

    def word(self, token: Token) -> Word:
        return self.line.word(*self._bounds(token))

    def index(self, token: Token | None) -> Word | None:
        if token is None:
            return None
        start, end = self._bounds(token)
        return self.line.word(start + 1, end - 1)

    def pair(self, tree: Tree[Token]) -> Pair:
        name, index, operator, token = cast(tuple[Token, Token | None, Token, Token | None], tree.children)
        start = self._bounds(operator)[1]
        end = start + len(token or "")
        value = self.line.word(start, end)
        if not value.templated and ('"' in value.text or "'" in value.text):
            value = attrs.evolve(value, text=_QUOTED.sub(r"\1\2", value.text))
        span = self.line.span(self._bounds(name)[0], end)
        return Pair(self.word(name), self.index(index), str(operator), value, span)
