"""Lines of text for people. All that passes through `lines_to_text` is safe for a terminal."""

import re
import textwrap
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Self

import attrs

from moabsim.diagnostics import printable
from moabsim.phrases import listed
from moabsim.times import DAY, HOUR, MINUTE, format_duration

WIDTH = 100
_UNITS = (("d", DAY), ("h", HOUR), ("min", MINUTE), ("s", 1))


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


class DurationCell(str):
    """A duration by the clock, as a text table gives it. A page gives `spoken`."""

    spoken: str

    def __new__(cls, seconds: float, *, signed: bool = False) -> Self:
        sign = "" if not round(seconds) else "-" if seconds < 0 else "+" * signed
        cell = super().__new__(cls, sign + format_duration(abs(seconds)))
        cell.spoken = sign + spoken_duration(seconds)
        return cell


def duration_or_dash(seconds: float | None, *, signed: bool = False) -> str:
    return "-" if seconds is None else DurationCell(seconds, signed=signed)


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def spoken_duration(seconds: float) -> str:
    """For sentences, to the two largest units: `3 d 4 h`, `7 min 28 s`, `1 h`. The sign is left out."""
    for (large, large_size), (small, small_size) in pairwise(_UNITS):
        if abs(round(seconds)) >= large_size:
            whole, part = divmod(round(abs(seconds) / small_size), large_size // small_size)
            return f"{whole:,} {large}" + (f" {part} {small}" if part else "")
    return f"{abs(round(seconds))} s"


@attrs.frozen
class TitledTable:
    """A `table` with a title, which the text output and an HTML page both show."""

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[object]]

    def __bool__(self) -> bool:
        return bool(self.rows)

    @property
    def filled(self) -> list[int]:
        """The numbers of the columns that hold something."""
        return [n for n in range(len(self.columns)) if any(row[n] not in (None, "") for row in self.rows)]

    def lines(self) -> list[str]:
        """After an empty line; nothing if there are no rows."""
        return ["", f"{self.title}:", *table(self.columns, self.rows)] if self else []
