"""A page, its kinds of content, and its rendering."""

from collections.abc import Iterable, Sequence
from importlib.resources import files

import attrs
import jinja2
from markupsafe import Markup

from moabsim.diagnostics import printable
from moabsim.report.format.text import DurationCell, TitledTable, lines_to_text
from moabsim.report.html.bars import Bars

_SHAPES = {"x": "✕", "s": "■", "o": "●", "D": "◆", "+": "+"}
HATCHES = {"/": 135, "\\": 45, "|": 90, "-": 0}
"""matplotlib's marks, and the angle across their lines in CSS."""


def _preformatted(lines: Iterable[str]) -> Markup:
    return Markup.escape(lines_to_text(lines).strip("\n"))


@attrs.frozen
class Key:
    """An entry of a legend. Legends are HTML, where long names wrap."""

    label: str
    colour: str
    marker: str = ""  # a key of `_SHAPES`, for points; one of `HATCHES`; otherwise a patch of colour


@attrs.frozen
class Chart:
    title: str
    drawing: Markup | Bars  # SVG, or bars
    legend: Sequence[Key] = ()
    caption: str = ""
    half: bool = False  # it shares a row with its neighbour


@attrs.frozen
class Accounts:
    title: str
    entries: Sequence[tuple[str, ...]]  # a statement, followed by its reasons
    folded: bool = False


@attrs.frozen
class Folded:
    """A long table, closed until the reader opens it."""

    table: TitledTable


@attrs.frozen
class Verbatim:
    """Lines of a command's text output."""

    title: str
    text: Markup = attrs.field(converter=_preformatted)
    folded: bool = False

    def __bool__(self) -> bool:
        return bool(self.text)


Block = Chart | TitledTable | Folded | Accounts | Verbatim


@attrs.frozen
class Page:
    command: str
    heading: str  # what the page is about; a title takes its place, and puts it below
    finding: str  # the answer, in plain words; empty if the heading gives it
    notes: Iterable[str]
    blocks: Iterable[Block | None]
    first: Iterable[str]  # the lines that open the text output: input that was lost, and the like
    rest: Iterable[str]  # those that close it
    changes: Sequence[tuple[str, str]] = ()  # what was changed, each with a remark or none


def render(page: Page, title: str | None = None) -> str:
    closing = Verbatim("What this rests on and leaves out", page.rest, folded=True)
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
        command=page.command,
        first=_preformatted(page.first),
        title=title or page.heading,
        heading=page.heading if title else "",
        changes=page.changes,
        finding=page.finding,
        notes=list(page.notes),
        blocks=[(type(block).__name__, block) for block in (*page.blocks, closing) if block],
        shapes=_SHAPES,
        hatches=HATCHES,
    )


def _shown(value: object) -> str:
    if isinstance(value, DurationCell):
        return value.spoken
    return value if isinstance(value, Markup) else printable("" if value is None else str(value))
