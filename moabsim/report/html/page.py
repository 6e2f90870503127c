"""A page, its kinds of content, and its rendering."""

from collections.abc import Iterable, Sequence
from importlib.resources import files

import attrs
import jinja2
from markupsafe import Markup

from moabsim.diagnostics import printable
from moabsim.report.format.text import Table, lines_to_text

_SHAPES = {"x": "✕", "s": "■", "o": "●", "D": "◆", "+": "+"}


def _preformatted(lines: Iterable[str]) -> Markup:
    return Markup.escape(lines_to_text(lines).strip("\n"))


@attrs.frozen
class Key:
    """An entry of a legend. Legends are HTML, where long names wrap."""

    label: str
    colour: str
    marker: str = ""  # a key of `_SHAPES`, for points; "/" for hatching; otherwise a patch of colour


@attrs.frozen
class Chart:
    title: str
    svg: Markup
    legend: Sequence[Key] = ()
    caption: str = ""
    half: bool = False  # it shares a row with its neighbour


@attrs.frozen
class Accounts:
    title: str
    entries: Sequence[tuple[str, ...]]  # a statement, followed by its reasons


@attrs.frozen
class Folded:
    """A long table, closed until the reader opens it."""

    table: Table


@attrs.frozen
class Verbatim:
    """Lines of a command's text output."""

    title: str
    text: Markup = attrs.field(converter=_preformatted)

    def __bool__(self) -> bool:
        return bool(self.text)


Block = Chart | Table | Folded | Accounts | Verbatim


def render(
    command: str,
    finding: str,
    notes: Iterable[str],
    blocks: Iterable[Block | None],
    first: Iterable[str],
    rest: Iterable[str],
) -> str:
    """`first` and `rest` are the opening and closing lines of the text output: its caveats, and the like."""
    closing = Verbatim("What this rests on and leaves out", rest)
    environment = jinja2.Environment(
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        finalize=_shown,
    )
    template = environment.from_string(files(__package__).joinpath("page.html.j2").read_text("utf-8"))
    return template.render(
        command=command,
        first=_preformatted(first),
        finding=finding,
        notes=list(notes),
        blocks=[(type(block).__name__, block) for block in (*blocks, closing) if block],
        shapes=_SHAPES,
    )


def _shown(value: object) -> str:
    return value if isinstance(value, Markup) else printable("" if value is None else str(value))
