"""What the parser makes of a config: statements as written, with nothing interpreted yet."""

import attrs

from moabsim.diagnostics import Notice, Span
from moabsim.syntax.xml import Element


@attrs.frozen
class Word:
    """Text in its original letter case, and where it stands."""

    text: str
    span: Span
    templated: bool = False  # holds an ERB or Jinja placeholder, so its value is unknown


@attrs.frozen
class Pair:
    """`NAME=value`, `NAME[index]+=value`, `NAME<=value` and the like."""

    name: Word
    index: Word | None
    operator: str
    value: Word  # without its quotes; empty for `PLIST=`
    span: Span


@attrs.frozen
class Statement:
    """One logical line: `NAME[index]`, then plain words and pairs."""

    name: Word
    index: Word | None
    words: tuple[Word, ...]  # the value of a plain parameter; stray text on a line of pairs
    pairs: tuple[Pair, ...]
    span: Span
    indented: bool = False
    backslashes: tuple[Span, ...] = ()  # each one that joins a further line to this one
    branch: int = 0  # in a template, statements with different numbers may never be rendered together

    @property
    def last_line(self) -> int:
        """The last physical line on which a word or pair begins."""
        return max(
            word.span.line for word in (self.name, *self.words[-1:], *(p.name for p in self.pairs[-1:]))
        )

    @property
    def templated(self) -> bool:
        """Whether a placeholder stands anywhere in it."""
        parts = [self.name, self.index, *self.words]
        parts += [part for pair in self.pairs for part in (pair.name, pair.index, pair.value)]
        return any(part is not None and part.templated for part in parts)


@attrs.frozen
class Include:
    """An `#INCLUDE` line that was followed."""

    file: str  # as spans name it
    span: Span


@attrs.frozen
class Problem:
    """A line that could not be read, or an include that could not be followed."""

    code: str  # syntax-error, malformed-index, dangling-continuation, include-not-read, include-cycle...
    message: str
    span: Span


@attrs.frozen
class Imported:
    """What the file of IDCFG says. It is no part of the config's own text."""

    statements: tuple[Statement, ...]
    problems: tuple[Problem, ...]
    after: int  # it is read after so many of the document's statements
    failure: str = ""  # why the file could not be read


@attrs.frozen
class Document:
    """A config with its includes expanded, in the order in which the scheduler reads it."""

    file: str
    statements: tuple[Statement, ...]
    problems: tuple[Problem, ...]
    texts: dict[str, str]  # the full text of every file read, by the name that spans use
    includes: tuple[Include, ...] = ()
    comments: tuple[Word, ...] = ()  # each from its `#` to the end of the line
    templated: bool = False  # template tags may supply or leave out settings
    copies_read: tuple[Notice, ...] = ()  # includes named by full path, and found beside the config
    templated_includes: tuple[Span, ...] = ()  # not followed, as a tag stands for the file's name
    share_trees: tuple[Element, ...] = ()  # the XML that follows FSTREE lines
    templated_trees: tuple[Span, ...] = ()  # not read, as a template writes a part of them
    imported: Imported | None = None
