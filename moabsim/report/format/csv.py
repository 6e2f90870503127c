"""CSV for every command: a user's text stays text, in a spreadsheet and in a terminal."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import TextIO

from moabsim.diagnostics import printable
from moabsim.workload.table import guard

_BATCH = 2_000
_SUSPECT_CELL = re.compile(r""",["' =+\-@]""")


def write_csv(out: TextIO, header: Iterable[str], rows: Iterable[Sequence[object]]) -> None:
    """Write a table. None is an empty cell, and numbers must be passed as numbers."""
    out.write(_safe_text([tuple(header)]))
    remaining = iter(rows)
    while batch := list(islice(remaining, _BATCH)):
        out.write(_safe_text(batch))


def _safe_text(rows: Sequence[Sequence[object]]) -> str:
    text = _text(rows)
    # Hardly any table needs guarding, and one look at the whole text is far quicker than one at each cell.
    cells = "," + text.replace("\n", ",")
    if cells.isprintable() and not _SUSPECT_CELL.search(cells):
        return text
    return _text([guard(printable(cell)) if isinstance(cell, str) else cell for cell in row] for row in rows)


def _text(rows: Iterable[Sequence[object]]) -> str:
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n").writerows(rows)
    return buffer.getvalue()
