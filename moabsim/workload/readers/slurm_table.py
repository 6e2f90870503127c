"""What sacct, squeue and sinfo share: `|` between fields with no quoting, and Slurm's ways of naming."""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import islice

from moabsim.workload import values
from moabsim.workload.files import InputFile
from moabsim.workload.headings import Header, key_of
from moabsim.workload.host_ranges import host_names
from moabsim.workload.model import Counts, Job
from moabsim.workload.table import Record, Table
from moabsim.workload.tally import CUT_OFF, BadFile, BadRecord, RecordCount

_NOTHING = {"", "Unknown", "None", "N/A", "(null)", "None assigned", "n/a"}
_NO_LIMIT = {"Partition_Limit", "NOT_SET", "INVALID"}
_FREE_TEXT = {"jobname", "name", "constraints", "features", "submitline", "workdir", "extra"}
_FREE_TEXT |= {"comment", "admincomment", "systemcomment"}
_TIME, _NUMBER = r"\d{4}-\d\d-\d\dT[\d:]+|\d{9,10}||Unknown|None|N/A", r"[\d.]+K?"
_SHAPES = {"jobid": r"\d\S*", "state": r"[A-Z].*", "features": r"\(null\)|(?!.*\(null\)).*"}
_SHAPES |= dict.fromkeys(("elapsed", "suspended", "systemcpu", "totalcpu", "usercpu"), r"[\d:.-]*")
_SHAPES |= dict.fromkeys(("submit", "eligible", "start", "end", "submittime"), _TIME)
_SHAPES |= dict.fromkeys(("ncpus", "alloccpus", "reqcpus", "nnodes", "allocnodes"), _NUMBER)
_TIMES = ("submit", "eligible", "start", "end", "submittime", "eligibletime", "starttime")
_SIZES = ("ncpus", "alloccpus", "reqcpus", "nnodes", "allocnodes", "reqnodes", "cpus", "nodes", "memory")
_NUMBERS = (*_SIZES, "tasks", "cpuspertask", "ntaskspernode", "priority", "timelimitraw", "elapsedraw")
_OTHERS = ("jobid", "jobidraw", "user", "account", "partition", "state", "st", "nodelist", "timelimit")
_COLUMNS = dict.fromkeys((*_TIMES, *_NUMBERS, *_OTHERS, "elapsed"), "")
_MOST_EXTRA_FIELDS = 40
_MOST_LINES = 200
_MISFIT = "the row does not match the header"

_Cells = tuple[str, ...]


class SlurmTable(Table):
    """Slurm quotes nothing, so its free text may hold the separator, or newlines."""

    def __init__(self, source: InputFile, tally: RecordCount, command: str, headings: str = "") -> None:
        """`headings` are for a file that has none."""
        known = tuple(headings.lower().split("|"))
        header = Header(0, "|", tuple(headings.split("|")), known) if headings else None
        help = f"make the file with: {command}"
        super().__init__(source, _COLUMNS, tally, help=help, dates=_TIMES, header=header)
        source.typed = not self.header.is_parsable
        self.keys = list(map(key_of, self.header.headings))

    def named_rows(self) -> Iterator[tuple[int, Mapping[str, str]]]:
        """Rows by heading, in lower case and without punctuation."""
        times, numbers = ([name for name in names if name in self] for names in (_TIMES, _NUMBERS))
        keys = [key if key not in self.keys[:at] else "" for at, key in enumerate(self.keys)]
        for line, cells in self.rows():
            row = dict(zip(keys, map(str.strip, cells), strict=False))
            for name in numbers:
                row[name] = self.number(row[name])
            for name in times:
                row[name] = row[name].title() if row[name].isalpha() else self.date(row[name])
            yield line, row

    def _records(self) -> Iterator[Record]:
        spills = self.header.is_parsable and not _FREE_TEXT.isdisjoint(self.keys)
        return self._rejoined() if spills else super()._records()

    def _rejoined(self) -> Iterator[Record]:
        begun = 0
        lines: list[str] = []  # of a row that has yet to reach its last field
        for number, line in self._lines():
            cells = self._whole_row(line)
            if lines and (cells or len(lines) > _MOST_LINES):
                yield from self._pieces(begun, lines)
                lines = []
            if cells is None:
                begun = begun if lines else number
                lines += [line] if lines or "|" in line else []
                if len(lines) > 1 and (cells := self._whole_row("\n".join(lines))):
                    number, lines = begun, []
            if not lines:
                yield number, cells or [line]
        yield from self._pieces(begun, lines)

    def _whole_row(self, text: str) -> list[str] | None:
        cells = text.split("|")
        extra = len(cells) - self.width
        if extra == 0 and "\n" not in text:
            return cells
        aligned = _aligned(cells, self.keys) if 0 <= extra <= _MOST_EXTRA_FIELDS else None
        return list(aligned) if aligned else None

    def _pieces(self, begun: int, lines: list[str]) -> Iterator[Record]:
        for number, line in enumerate(lines, begun):
            if line.strip():
                yield number, BadRecord(CUT_OFF if number == self.source.open_line else _MISFIT)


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
                if re.fullmatch(_SHAPES.get(name, "(?s:.*)" if free else ".*"), text):
                    for others, row in islice(rows.items(), 2):
                        longer[total].setdefault(others if free else (*others, text), (*row, text))
        readings = longer
    whole = list(readings.get(extra, {}).values())
    return whole[0] if len(whole) == 1 else None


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
    return values.count(field, text)


def task_ids(name: str) -> list[str]:
    """The jobs that an id stands for: `17_[3-6%2]` is four."""
    array = re.fullmatch(r"(\d+_)\[([\d,:-]+)(?:%\d+)?\]", name)
    if not array:
        if "_[" in name:
            raise BadFile("Slurm cut an array's id short", name, "make the file with SLURM_BITSTR_LEN=0 set")
        return [name]
    tasks = host_names(f"[{array[2]}]")
    return [array[1] + task for task in tasks]


@lru_cache(maxsize=4096)
def placement(node_list: str, procs: int) -> Counts:
    """Slurm names a job's nodes but not its share of each, so the shares are taken to be even."""
    return values.spread(procs, host_names(node_list))


def give_together(job: Job) -> None:
    """The components of a heterogeneous job have ids such as `25+0`."""
    if component := re.fullmatch(r"(\d+)\+\d+", job.id):
        job.conditions = job.conditions._replace(together=component[1])
