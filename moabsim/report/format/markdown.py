"""Pieces of Markdown in which a user's text stays text."""

import html
import re
from collections.abc import Iterable, Iterator, Sequence

from moabsim.diagnostics import printable
from moabsim.report.format.text import DurationCell, TitledTable

# An underscore inside a word is plain. The colon of `://` and the like would make a link.
_ACTIVE = re.compile(r"[\\`*\[\]|~$@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")


def plain(text: str) -> str:
    return _ACTIVE.sub(r"\\\g<0>", html.escape(printable(text), quote=False))


def code(text: str) -> str:
    """For a table's cell. What a viewer might act on even between backticks is given as plain text."""
    text = printable(text)
    return f"`{text}`" if text and set(text).isdisjoint("`|<") else plain(text)


def block(lines: Sequence[str], language: str) -> list[str]:
    shown = [printable(line).rstrip() for line in lines]
    longest = max((len(run) for line in shown for run in re.findall("`+", line)), default=0)
    fence = "`" * max(3, longest + 1)
    return ["", fence + language, *shown, fence]


def opening(lines: Sequence[str]) -> list[str]:
    """Lines of text that end in an empty one, as a block at the top of a page."""
    return [*block(lines[:-1], "text")[1:], ""] if lines else []


def grid(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> Iterator[str]:
    """After an empty line. The cells are Markdown. A heading that begins with `>` is aligned right."""
    yield ""
    yield _row([column.removeprefix(">") for column in columns])
    yield _row(["--:" if column.startswith(">") else "---" for column in columns])
    yield from map(_row, rows)


def titled(table: TitledTable) -> Iterator[str]:
    if table:
        filled = table.filled
        columns = [table.columns[n] for n in filled]
        yield from ("", f"{plain(table.title)}:")
        yield from grid(
            [">" * column.startswith(">") + plain(column.removeprefix(">")) for column in columns],
            ([_cell(row[n]) for n in filled] for row in table.rows),
        )


def _cell(value: object) -> str:
    return plain(value.spoken if isinstance(value, DurationCell) else "" if value is None else str(value))


def _row(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"
