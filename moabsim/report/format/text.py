"""Lines of text for people. All that passes through `lines_to_text` is safe for a terminal."""

import re
import textwrap
from collections.abc import Iterable, Sequence

from moabsim.diagnostics import printable
from moabsim.phrases import listed
from moabsim.times import format_duration

WIDTH = 100


def lines_to_text(lines: Iterable[str]) -> str:
    return "".join(f"{printable(line).rstrip()}\n" for line in lines)


def paragraph(text: str, first: str = "", rest: str | None = None) -> list[str]:
    """Wrapped at a fixed width, so that the output does not depend on the terminal."""
    return textwrap.wrap(
        printable(text),
        WIDTH,
        initial_indent=first,
        subsequent_indent=" " * len(first) if rest is None else rest,
        break_long_words=False,
        break_on_hyphens=False,
    )


def table(columns: Sequence[str], rows: Iterable[Sequence[object]], indent: str = "  ") -> list[str]:
    """A heading that begins with `>` is aligned right. A column with no value in it is left out."""
    cells = [["" if cell is None else printable(str(cell)) for cell in row] for row in rows]
    lines = [indent] * (len(cells) + 1)
    for heading, *column in zip(columns, *cells, strict=True):
        if any(column):
            column.insert(0, heading.removeprefix(">"))
            width, pad = max(map(len, column)), str.rjust if heading.startswith(">") else str.ljust
            lines = [f"{line}{pad(cell, width)}  " for line, cell in zip(lines, column, strict=True)]
    return lines


def short_id(id: str) -> str:
    """Without the name of a Torque or PBS server, as showq prints it."""
    found = re.fullmatch(r"(\d+(?:\[\d*\])?)\.[A-Za-z][\w.-]*", id)
    return found[1] if found else id


def ids_listed(ids: Sequence[str], most: int = 6) -> str:
    return listed([*map(short_id, ids[:most]), *ids[most:]], most)


def jobs_named(ids: Sequence[str]) -> str:
    return f"job{'' if len(ids) == 1 else 's'} {ids_listed(ids)}"


def agreeing(count: int, singular: str, plural: str) -> str:
    return singular if count == 1 else plural


def duration_or_dash(seconds: float | None) -> str:
    return "-" if seconds is None else format_duration(seconds)


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]
