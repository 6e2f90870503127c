"""What sacct, squeue and sinfo share: `|` between fields with no quoting, and Slurm's ways of naming."""

import csv
import re
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import islice

from moabsim.workload import values
from moabsim.workload.files import Source
from moabsim.workload.model import Counts
from moabsim.workload.tally import CUT_OFF, BadRecord, Tally

_NOTHING = {"", "Unknown", "None", "N/A", "(null)", "None assigned", "n/a"}
_NO_LIMIT = {"Partition_Limit", "NOT_SET", "INVALID"}
_FREE_TEXT = {"jobname", "name", "constraints", "features", "submitline", "workdir", "extra"}
_FREE_TEXT |= {"comment", "admincomment", "systemcomment"}
_TIME, _NUMBER = r"\d{4}-\d\d-\d\dT[\d:]+|\d{9,10}||Unknown|None|N/A", r"[\d.]+K?"
_SHAPES = {"jobid": r"\d\S*", "state": r"[A-Z].*"}
_SHAPES |= dict.fromkeys(("elapsed", "suspended", "systemcpu", "totalcpu", "usercpu"), r"[\d:.-]*")
_SHAPES |= dict.fromkeys(("submit", "eligible", "start", "end"), _TIME)
_SHAPES |= dict.fromkeys(("ncpus", "alloccpus", "reqcpus", "nnodes", "allocnodes"), _NUMBER)
_MOST_EXTRA_FIELDS = 40
_MOST_LINES = 200

_Cells = tuple[str, ...]


class SlurmTable:
    """Rows by lower-case heading. Free text may hold the separator, or newlines."""

    def __init__(self, source: Source, tally: Tally, headings: Sequence[str] = ()) -> None:
        """`headings` are for a file that has none."""
        self._source, self._tally = source, tally
        self._line, header = (0, "|".join(headings)) if headings else _header(source)
        self._separator = max("|,;\t", key=header.count)
        self.columns = [_column(cell) for cell in header.split(self._separator)]
        self._quoted = self._separator != "|" or '"' in header  # it has been through a spreadsheet
        self._spills = not self._quoted and not _FREE_TEXT.isdisjoint(self.columns)

    def missing(self, *needs: str) -> list[str]:
        """Those of `needs` that no column meets. A need may be `A or B`."""
        return [need for need in needs if set(map(_column, need.split(" or "))).isdisjoint(self.columns)]

    def require(self, *needs: str, command: str) -> None:
        if missing := self.missing(*needs):
            message = f"needed columns are missing: {'; '.join(missing)}"
            if len(self.columns) == 1:
                message = f"this table has no | between its columns, which must include: {'; '.join(needs)}"
            raise self._source.error(message, f"make the file with: {command}", self._line)

    def rows(self) -> Iterator[tuple[int, Mapping[str, str]]]:
        begun = 0
        lines: list[str] = []  # of a row that has yet to reach its last field
        for number, line in enumerate(islice(self._source.lines(), self._line, None), self._line + 1):
            cells = self._cells(line)
            if lines and (cells or len(lines) > _MOST_LINES):
                self._refuse(begun, lines)
                lines = []
            if cells is None and (lines or line.strip()):
                begun = begun if lines else number
                lines.append(line)
                if len(lines) > 1 and (cells := self._cells("\n".join(lines))):
                    number, lines = begun, []
                elif not self._spills:
                    self._refuse(begun, lines)
                    lines = []
            if cells and any(cells) and _column(cells[0]) != self.columns[0]:  # joined dumps repeat headers
                yield number, dict(zip(self.columns, map(str.strip, cells), strict=True))
        if lines:
            self._refuse(begun, lines)

    def _cells(self, text: str) -> Sequence[str] | None:
        cells = text.split(self._separator)
        if self._quoted and '"' in text and len(text) < csv.field_size_limit():
            cells = next(csv.reader([text], delimiter=self._separator))
        extra = len(cells) - len(self.columns)
        if extra == 0 and "\n" not in text:
            return cells
        return _aligned(cells, self.columns) if self._spills and 0 <= extra <= _MOST_EXTRA_FIELDS else None

    def _refuse(self, begun: int, lines: list[str]) -> None:
        for number, line in enumerate(lines, begun):
            if line.strip():
                reason = CUT_OFF if number == self._source.open_line else "the row does not match the header"
                self._tally.fault(BadRecord(reason), self._source, number)


def _column(heading: str) -> str:
    return heading.strip('" ').replace(" ", "").replace("_", "").lower()


def _aligned(cells: list[str], columns: list[str]) -> _Cells | None:
    """Give the extra cells back to free text, if the shapes of the other fields leave just one way."""
    extra = len(cells) - len(columns)
    # By the extra cells used so far: each reading of the other fields, with the whole row that it gives.
    readings: dict[int, dict[_Cells, _Cells]] = {0: {(): ()}}
    for place, name in enumerate(columns):
        longer: dict[int, dict[_Cells, _Cells]] = defaultdict(dict)
        free = name in _FREE_TEXT
        for used, rows in readings.items():
            for total in range(used, (extra if free else used) + 1):
                text = "|".join(cells[place + used : place + total + 1])
                if free or re.fullmatch(_SHAPES.get(name, ".*"), text):
                    for others, row in islice(rows.items(), 2):
                        longer[total].setdefault(others if free else (*others, text), (*row, text))
        readings = longer
    whole = list(readings.get(extra, {}).values())
    return whole[0] if len(whole) == 1 else None


def _header(source: Source) -> tuple[int, str]:
    heading = re.compile(r"(?i)(^|[|,;\t\" ])(job[ _]?id|submit|state|nodelist)([|,;\t\" ]|$)")
    return next(((n, line) for n, line in enumerate(source.lines(), 1) if heading.search(line)), (1, ""))


def first(row: Mapping[str, str], *columns: str) -> str:
    """The first of these cells that says something."""
    for name in columns:
        if (text := row.get(name, "")) not in _NOTHING:
            return sys.intern(text)
    return ""


@lru_cache(maxsize=4096)
def time_limit(text: str) -> int:
    return 0 if text in _NO_LIMIT else values.duration("the time limit", text)


def amount(field: str, text: str) -> int:
    """A count, which Slurm shortens to `2K` when it is a multiple of 1,024."""
    if text.endswith("K"):
        return values.count(field, text[:-1]) * 1024
    return values.count(field, text.removesuffix(".0"))  # as pandas saves a column that has gaps


def task_ids(name: str) -> list[str]:
    """The jobs that an id stands for: `17_[3-6%2]` is four."""
    array = re.fullmatch(r"(\d+_)\[([\d,:-]+)(?:%\d+)?\]", name)
    if not array:
        return [name]
    tasks = values.host_names(f"[{array[2].replace(':', '/')}]")
    return [array[1] + task for task in tasks]


@lru_cache(maxsize=4096)
def placement(node_list: str, procs: int) -> Counts:
    """Slurm names a job's nodes but not its share of each, so the shares are taken to be even."""
    return values.spread(procs, values.host_names(node_list))


def generic_resources(text: str) -> Counts:
    """From a node's `gpu:a100:4(S:0-1),mic:2`, whatever the types."""
    plain = re.sub(r"\([^)]*\)", "", text)
    return values.counts(
        "gres", " ".join(f"{n}={c}" for n, c in re.findall(r"(\w+):(?:[^,]*:)?(\d+)(?=,|$)", plain))
    )
