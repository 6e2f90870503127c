"""The one reader of tables, as programs print them and as people and spreadsheets save them."""

import csv
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain, islice

from moabsim.diagnostics import Span
from moabsim.phrases import counted
from moabsim.times.dates import NUMERIC_DATE, AmbiguousError, date_order, year_first
from moabsim.workload import limits
from moabsim.workload.files import InputFile
from moabsim.workload.headings import Aliases, Header, find_header
from moabsim.workload.tally import CUT_OFF, BadRecord, RecordCount

Record = tuple[int, list[str] | BadRecord]
"""The number of a row's first line, and its cells."""

_FORMULA = re.compile(r"['\s]*[=+\-@]")
_ROUND_EXPONENT = 7  # up to here 1e+05 may be a round number; beyond it lie epoch times, cut short
_TOTALS = re.compile(r"(Grand |GRAND )?(Totals?|TOTALS?|Sum|SUM|Subtotal) ?:?|Grand total")
_PROMPT = re.compile(r"(\[.*\]|\S+@\S+|\S*sh-[\d.]+|) ?[$#>%]( .*)?|```\w*")  # or a fence
_REMARK = re.compile(r"[^\W\d]+(:| [^\W\d]+\b).*")
_COMPACT_DATE = re.compile(r"(19[7-9]\d|20\d\d)(0[1-9]|1[0-2])([0-3]\d)(\d{4}|\d{6})?")


def guard(text: str) -> str:
    """Keep a spreadsheet from taking a name for a formula. `cell_text` undoes it."""
    return f"'{text}" if _FORMULA.match(text) else text


def cell_text(cell: str) -> str:
    text = cell.strip()
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


class Table:
    def __init__(
        self,
        source: InputFile,
        aliases: Aliases,
        tally: RecordCount,
        *,
        help: str,
        dates: Sequence[str] = (),
        header: Header | None = None,
    ) -> None:
        """`help` tells how to make such a table. The columns of `dates` share one date format."""
        header = header or find_header(source.lines(), aliases)
        if header is None:
            message = "no header row was found: there is no | between known columns, nor a comma or a tab"
            raise source.error(message, help, 1)
        self.source, self.header, self._tally, self._help, self._dates = source, header, tally, help, dates
        self.span = Span(source.name, header.line)
        self.width = len(header.columns)
        self._line = header.line  # of the row being read
        self._least_width = 0
        source.typed = True
        for name in aliases:
            if header.columns.count(name) > 1:
                twins = [h for h, c in zip(header.headings, header.columns, strict=True) if c == name]
                if len(set(twins)) > 1 or not header.is_parsable:
                    message = f"the columns {' and '.join(twins)} each give {name}"
                    raise source.error(message, "keep one of them", header.line)

    def __contains__(self, column: str) -> bool:
        return column in self.header.columns

    def position(self, column: str) -> int:
        """Where a column is in a row. One that is absent is at an empty cell after the last."""
        return self.header.columns.index(column) if column in self else self.width

    def require(self, *needs: str) -> None:
        """Refuse the table unless it has these columns. A need may be `A or B`."""
        if missing := self.missing(*needs):
            message = f"needed columns are missing: {'; '.join(missing)}"
            raise self.source.error(message, self._help, self.span.line)
        self._least_width = max(map(self._first_position, needs)) + 1

    def missing(self, *needs: str) -> list[str]:
        return [need for need in needs if self._first_position(need) == self.width]

    def _first_position(self, need: str) -> int:
        return min(self.position(name.lower().replace("_", "")) for name in need.split(" or "))

    def note_unknown_columns(self) -> None:
        if unknown := self.header.unknown.values():
            self._tally.note(
                "unknown-columns", f"These columns are not read: {', '.join(unknown)}.", self.span
            )

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Each row, with the number of its first line. Every other line is blank, a comment, or counted."""
        width = self.width
        # The first letters of a blank row, a comment, totals and a repeated header.
        suspect = "# GTS" + self.header.headings[0][:1]
        for number, row in self._records():
            self._line = number
            if isinstance(row, BadRecord):
                self._tally.fault(row, self.source, number)
            elif len(row) == width and row[1] and row[0][:1] not in suspect:
                row.append("")
                yield number, row
            elif (unfit := self._why_no_row(number, row)) is None:
                yield number, [*row[:width], *[""] * max(width - len(row), 0), ""]
            elif isinstance(unfit, BadRecord):
                self._tally.fault(unfit, self.source, number)
            elif unfit:
                self._tally.skip(unfit, self.source, number)

    def cells(self, *positions: int) -> Iterator[str]:
        """The filled cells of some columns, for what only a whole column can tell."""
        for number, row in self._records():
            if not isinstance(row, BadRecord) and self._why_no_row(number, row) is None:
                yield from (cell for at in positions if at < len(row) and (cell := row[at].strip()))

    def _lines(self) -> Iterator[tuple[int, str]]:
        return enumerate(islice(self.source.lines(), self.header.line, None), self.header.line + 1)

    def _records(self) -> Iterator[Record]:
        separator, lines = self.header.separator, self._lines()
        csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_LINE))
        for number, line in lines:
            if '"' not in line or line.startswith("#"):
                yield number, line.split(separator)
                continue
            further = (f"{text}\n" for _, text in lines)  # a quoted cell may go on to later lines
            reader = csv.reader(chain([f"{line}\n"], further), delimiter=separator, skipinitialspace=True)
            try:
                row = next(reader)
                inner = [part for cell in row if "\n" in cell for part in cell.split("\n")[1:]]
                closed = len(inner) < reader.line_num and (not inner or len(row) == self.width)
                closed &= all(part.count(separator) < max(self.width - 1, 2) for part in inner)
            except csv.Error:
                closed = False
            if closed:
                yield number, row
            else:
                lost = range(number, number + reader.line_num)
                yield from (
                    (at, BadRecord("a quote is not closed, and takes in the rows after it")) for at in lost
                )

    def _why_no_row(self, number: int, row: list[str]) -> BadRecord | str | None:
        """None for a row of the table; an empty reason for a line that holds no record at all."""
        cells, typed = [cell.strip() for cell in row], self.source.typed
        first, alone = cells[0], not any(cells[1:])
        if not any(cells) or tuple(cells) == self.header.headings:  # joined dumps repeat their header
            return ""
        if (first.startswith("#") and (alone or len(row) != self.width)) or (
            alone and _PROMPT.fullmatch(first)
        ):
            return ""
        if _TOTALS.fullmatch(first):
            return "a row of totals"
        if typed and alone and _REMARK.fullmatch(first):
            return "a line of text"
        if any(cells[self.width :]):
            return BadRecord("the row has more cells than the header")
        if len(row) < self.width and number == self.source.open_line:
            return BadRecord(CUT_OFF)
        if len(row) < (self._least_width if typed else self.width):
            return BadRecord(f"this row has {counted(len(row), 'cell')}, but the header has {self.width}")
        return None

    def number(self, cell: str) -> str:
        """A cell without the grouping of thousands, or the decimals, that a spreadsheet adds."""
        text = cell.strip()
        if text.isdecimal():
            return text
        help = "save the table with plain whole numbers"
        if scientific := re.fullmatch(r"\d(?:[.,](\d+))?[eE]\+?(\d\d?)", text):
            if int(scientific[2]) > max(len(scientific[1] or ""), _ROUND_EXPONENT):
                raise self.source.error(f"the number {text!r} has lost its last digits", help, self._line)
            text = f"{float(text.replace(',', '.')):f}"
        if re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", text) and self.header.separator not in text:
            message = f"the number {text!r} is ambiguous: its mark may set off thousands or decimals"
            raise self.source.error(message, help, self._line)
        grouped = re.fullmatch(r"([1-9]\d{0,2}([,.'\u2019\s])\d{3}(?:\2\d{3})*)(?:(?!\2)[.,]0+)?", text)
        return grouped[1].replace(grouped[2], "") if grouped else re.sub(r"^(\d+)[.,]0+$", r"\1", text)

    def amount(self, column: str, cell: str) -> str:
        """A duration or a size. A bare number gets the unit that the heading names, as in `Memory (GB)`."""
        text, unit = self.number(cell), self.header.units.get(column)
        return text.replace(",", ".") + unit if unit and re.fullmatch(r"\d+([.,]\d+)?", text) else text

    def date(self, cell: str) -> str:
        """A time as epoch seconds, or as a date that can be read in only one way."""
        text = cell.strip()
        if text[4:5] == "-" and text[:4].isdecimal():
            return text
        if NUMERIC_DATE.match(text):
            return year_first(text, self._date_order)
        text = self.number(text)
        if (compact := _COMPACT_DATE.fullmatch(text)) and (compact[4] or self.has_compact_dates):
            return f"{compact[1]}-{compact[2]}-{compact[3]}T{compact[4] or '00'}"
        return re.sub(r"^(\d{9,})[.,]\d+$", r"\1", text)

    @cached_property
    def has_compact_dates(self) -> bool:
        """Whether every time is like 20240318, which no log that counts seconds would be."""
        return all(map(_COMPACT_DATE.fullmatch, self.cells(*map(self.position, self._dates))))

    @cached_property
    def _date_order(self) -> str:
        try:
            return date_order(self.cells(*map(self.position, self._dates)))
        except AmbiguousError as error:
            raise self.source.error(error.message, error.help, self._line) from None
