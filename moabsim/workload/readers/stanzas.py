"""Listings that give each node a paragraph."""

import re
from collections.abc import Iterator

from moabsim.workload import limits
from moabsim.workload.files import InputFile
from moabsim.workload.tally import BadFile


def stanzas(source: InputFile, opening: str) -> Iterator[tuple[int, str]]:
    """The text from each line that starts with the pattern `opening` to the next, with its line number."""
    opens = re.compile(opening).match
    begun, size = 0, 0
    lines: list[str] = []
    for number, line in enumerate(source.lines(), 1):
        if opens(line):
            if begun:
                yield begun, "\n".join(lines)
            begun, size, lines = number, 0, []
        lines.append(line)
        size += len(line) + 1
        if size > limits.MAX_LINE:
            raise source.error(
                f"this entry is longer than the limit of {limits.MAX_LINE >> 20} MB", line=begun
            )
    if begun:
        yield begun, "\n".join(lines)


def refuse_cut_off(source: InputFile, line: int, text: str, late_field: str = r"\sState=\S") -> None:
    """A command ends every line, and gives each entry its `late_field`: by default, scontrol's state."""
    if source.open_line == line + text.count("\n") and not re.search(late_field, text):
        raise BadFile("the listing breaks off here, and the rest is lost", help="make the file again")
