"""The header of a table: which line it is, what separates its cells, and what each heading means."""

import csv
import re
from collections.abc import Iterable, Mapping
from itertools import islice

import attrs

Aliases = Mapping[str, str]
"""For each column, the other headings that it goes by. Those after a `|` yield to any other."""

_HEADER_WITHIN = 30
_TIME_UNITS = "s|secs?|seconds|mins?|minutes|h|hrs?|hours|days"
_UNITS = {"walltime": _TIME_UNITS, "runtime": _TIME_UNITS, "mem": "[kmgt]i?b"}
_COUNT_WORDS = re.compile(
    r"^(requested|req|allocated|alloc|numberof|num|noof)|(requested|req|allocated|count)$"
)


@attrs.frozen
class Header:
    line: int  # 0: the file has none, and these are the columns that it is known to have
    separator: str
    headings: tuple[str, ...]
    columns: tuple[str, ...]  # our name for each heading, or "" for one that we do not know
    units: Mapping[str, str] = attrs.field(factory=dict)  # by column, where its heading names one
    quoted: bool = False

    @property
    def is_parsable(self) -> bool:
        """Whether it is as Slurm's commands print it, and so has been through no spreadsheet."""
        return self.separator == "|" and not self.quoted

    @property
    def unknown(self) -> dict[int, str]:
        """The headings that name no column, by position."""
        return {at: heading for at, heading in enumerate(self.headings) if heading and not self.columns[at]}


def find_header(lines: Iterable[str], aliases: Aliases) -> Header | None:
    """Of the first lines, the one that names most columns, and at least two."""
    known = _by_heading({name: f"{name} {others.partition('|')[0]}" for name, others in aliases.items()})
    loose = known | _by_heading({name: others.partition("|")[2] for name, others in aliases.items()})
    best, most = None, (1, 0)
    filled = ((number, line) for number, line in enumerate(lines, 1) if line.strip(",;| \t"))
    for number, line in islice(filled, _HEADER_WITHIN):
        for separator in filter(line.__contains__, ",;\t|"):
            cells = next(csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True))
            keys = list(map(key_of, cells))
            if not any(key in loose for key in keys):
                continue
            columns, units = _columns(keys, known, loose)
            # The command that printed a table may list the same columns, in a longer line.
            if (merit := (len(set(columns) - {""}), -len(line))) > most:
                headings = tuple(map(str.strip, cells))
                best, most = Header(number, separator, headings, columns, units, '"' in line), merit
    return best


def column_named(heading: str, aliases: Aliases) -> str:
    """The column that a heading stands for, or "" for none."""
    known = _by_heading({name: others.replace("|", " ") for name, others in aliases.items()})
    return (known | _by_heading({name: name for name in aliases})).get(key_of(heading), "")


def key_of(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.lower())


def _by_heading(aliases: Aliases) -> dict[str, str]:
    return {key_of(heading): name for name, headings in aliases.items() for heading in headings.split()}


def _columns(
    keys: list[str], known: Mapping[str, str], loose: Mapping[str, str]
) -> tuple[tuple[str, ...], dict[str, str]]:
    columns, units = [known.get(key, "") for key in keys], {}
    guesses = {at: _guess(key, loose) for at, key in enumerate(keys) if not columns[at]}
    guessed = [column for column, _ in guesses.values()]
    for at, (column, unit) in guesses.items():
        if column and column not in columns and guessed.count(column) == 1:
            columns[at], units[column] = column, unit
    return tuple(columns), units


def _guess(key: str, loose: Mapping[str, str]) -> tuple[str, str]:
    """The column and the unit of a heading such as `Cores requested` or `Walltime (min)`."""
    if key in loose:
        return loose[key], ""
    if (column := loose.get(_COUNT_WORDS.sub("", key), "")) in ("procs", "nodes"):
        return column, ""
    for column, units in _UNITS.items():
        if (match := re.fullmatch(f"(.+?)(?:in)?({units})", key)) and loose.get(match[1]) == column:
            return column, match[2]
    return "", ""
