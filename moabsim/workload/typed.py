"""One row of a table, typed on a command line as `user=bob procs=8`."""

import csv
import io
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from difflib import get_close_matches

from moabsim.diagnostics import InputError
from moabsim.workload.files import InputFile
from moabsim.workload.headings import Aliases, column_named


def typed_cells(text: str, aliases: Aliases) -> dict[str, str]:
    """By column. A value may hold blanks, and of two values for one column the later wins."""
    cells = {}
    # qsub puts commas between settings, but a list may have them too.
    text = re.sub(r",(\w+)=", lambda key: f" {key[1]}=" if column_named(key[1], aliases) else key[0], text)
    # `gres=gpus=2 matlab=1` is one value only in quotes.
    pairs = re.finditer(
        r"""([^\s=]+) *=(?:"([^"]*)"|'([^']*)'|(.*?)(?=\s+[^\s=]+ *=|$))\s*|\S+""", text.strip()
    )
    for pair in pairs:
        if pair[1] is None:
            raise InputError(f"{pair[0]!r} has no value", help="write NAME=VALUE, with blanks between them")
        if not (column := column_named(pair[1], aliases)):
            near = get_close_matches(pair[1].lower(), aliases, 1)
            help = f"did you mean {near[0]}?" if near else f"the names are {', '.join(aliases)}"
            raise InputError(f"{pair[1]!r} is not a name that can be given here", help=help)
        cells[column] = (pair[2] or pair[3] or pair[4] or "").strip().rstrip(",")
    return cells


def as_file(cells: Mapping[str, str]) -> InputFile:
    """The cells as a file, for the table's own reader."""
    table = io.StringIO()
    csv.writer(table).writerows([cells, cells.values()])
    return InputFile("the command line", table.getvalue().encode(errors="replace"))


@contextmanager
def citing(text: str) -> Iterator[None]:
    """Errors cite what was typed, in place of a file and a line."""
    try:
        yield
    except InputError as error:
        raise InputError(f"in {text!r}, {error.message}", help=error.help) from None
