"""What the parser makes of a config: statements as written, with nothing interpreted yet."""

import attrs

from moabsim.diagnostics import Span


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


@attrs.frozen
class Problem:
    """A line that could not be read, or an include that could not be followed."""

    code: str
    message: str
    span: Span


@attrs.frozen
class Document:
    """A config with its includes expanded, in the order in which the scheduler reads it."""

    file: str
    statements: tuple[Statement, ...]
    problems: tuple[Problem, ...]
    texts: dict[str, str]  # the full text of every file read, by the name that spans use
