"""A config's text to a Document, with its includes followed."""

import os
import re
from collections import deque

from moabsim.diagnostics import InputError, Span
from moabsim.syntax.files import MAX_BYTES, read_text
from moabsim.syntax.grammar import parse_line
from moabsim.syntax.identities import identity_file, parse_identities
from moabsim.syntax.includes import IncludeFinder
from moabsim.syntax.includes import Reader as Reader
from moabsim.syntax.lines import IncludeLine, LogicalLine, XmlBlock, split_lines
from moabsim.syntax.secrets import mask_value
from moabsim.syntax.statements import Document, Imported, Include, Problem, Statement, Word
from moabsim.syntax.templates import hide_tags, supplies_settings
from moabsim.syntax.xml import Element, parse_xml

MAX_INCLUDES = 1000
MAX_INCLUDE_DEPTH = 32


def parse(text: str, file: str, *, read: Reader = read_text, maui: bool = False) -> Document:
    """Never raises: a line that cannot be read or an include that cannot be followed becomes a Problem.

    Moab's includes are read in place. Maui appends them to the end of all that it has read so far.
    """
    finder = IncludeFinder(file, read)
    loader = _Loader(finder, maui)
    loader.load(text, file, ())
    while loader.deferred:
        loader.include(*loader.deferred.popleft())
    imported = None if maui else loader.identities()
    return Document(
        file,
        tuple(loader.statements),
        tuple(loader.problems),
        loader.texts,
        tuple(loader.includes),
        tuple(loader.comments),
        loader.templated,
        tuple(finder.notices),
        tuple(loader.templated_includes),
        tuple(loader.share_trees),
        tuple(loader.templated_trees),
        imported,
    )


class _Loader:
    def __init__(self, finder: IncludeFinder, maui: bool) -> None:
        self._finder = finder
        self._maui = maui
        self._included_size = 0
        self.statements: list[Statement] = []
        self.problems: list[Problem] = []
        self.includes: list[Include] = []
        self.comments: list[Word] = []
        self.texts: dict[str, str] = {}
        self.templated = False
        self.templated_includes: list[Span] = []
        self.share_trees: list[Element] = []
        self.templated_trees: list[Span] = []
        self.deferred: deque[tuple[Word, tuple[str, ...]]] = deque()

    def load(self, text: str, file: str, parents: tuple[str, ...]) -> None:
        self.texts[file] = text
        hidden = hide_tags(text)
        self.templated |= supplies_settings(hidden)
        chain = (*parents, os.path.realpath(file))
        for item in split_lines(text, hidden, file, maui=self._maui):
            if isinstance(item, LogicalLine):
                for parsed in parse_line(item):
                    self._add(parsed, chain)
            elif isinstance(item, IncludeLine):
                if self._maui:
                    self.deferred.append((item.path, chain))
                else:
                    self.include(item.path, chain)
            elif isinstance(item, XmlBlock):
                self._add_xml(item)
            elif isinstance(item, Word):
                self.comments.append(item)
            else:
                self.problems.append(item)

    def _add(self, parsed: Statement | Problem, chain: tuple[str, ...]) -> None:
        if isinstance(parsed, Problem):
            self.problems.append(parsed)
        elif not self._maui and parsed.name.text.upper() == "INCLUDE" and len(parsed.words) == 1:
            self.include(parsed.words[0], chain)
        else:
            self.statements.append(parsed)

    def _add_xml(self, block: XmlBlock) -> None:
        if self._maui:
            return
        if block.templated:
            self.templated_trees.append(block.span)
            return
        text = re.sub(r"&(?!#?\w+;)", "&amp;", block.text)  # as in qlist="a:b&"
        text = re.sub(r"<\?xml [^<>\n]*\?>", lambda declaration: " " * len(declaration[0]), text)
        try:
            # The name FSTREE has left room for a tag around it all.
            self.share_trees += parse_xml(f"<x>{text[3:]}</x>", block.span.file, block.span.line).children
        except InputError as error:
            message = f"the share tree is not read: {error.message}"
            self.problems.append(Problem("tree-not-read", message, error.span or block.span))

    def identities(self) -> Imported | None:
        if (path := identity_file(self.statements)) is None:
            return None
        try:
            file, text = self._finder.find(path.text, path.span)
        except InputError as error:
            return Imported((), (), len(self.statements), error.message)
        parsed = list(parse_identities(text, file))
        statements = tuple(each for each in parsed if isinstance(each, Statement))
        return Imported(
            statements, tuple(each for each in parsed if isinstance(each, Problem)), len(self.statements)
        )

    def include(self, path: Word, chain: tuple[str, ...]) -> None:
        if path.templated:
            self.templated_includes.append(path.span)
            return
        name = path.text.strip("\"'")
        try:
            if not name:
                raise InputError("no file is named")
            self._check_limits(chain)
            file, text = self._finder.find(name, path.span)
        except InputError as error:
            message = f"{mask_value(name) or 'this #INCLUDE'} is not read: {error.message}"
            self.problems.append(Problem("include-not-read", message, path.span))
            return
        if os.path.realpath(file) in chain:
            self.problems.append(
                Problem("include-cycle", f"{name} includes itself through this line", path.span)
            )
            return
        self._included_size += len(text)
        self.includes.append(Include(file, path.span))
        self.load(text, file, chain)

    def _check_limits(self, chain: tuple[str, ...]) -> None:
        if len(chain) > MAX_INCLUDE_DEPTH:
            raise InputError(f"includes are nested more than {MAX_INCLUDE_DEPTH} deep")
        if len(self.includes) >= MAX_INCLUDES or self._included_size > MAX_BYTES:
            raise InputError(f"the limit is {MAX_INCLUDES} includes and {MAX_BYTES // 2**20} MiB in all")
