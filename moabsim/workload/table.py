"""CSV as people and spreadsheets save it: any separator, a title above the header, stray empty rows."""

import csv
import re
from collections.abc import Iterator, Mapping
from itertools import islice

import attrs

from moabsim.diagnostics import Span
from moabsim.times import AmbiguousError
from moabsim.workload.files import Source
from moabsim.workload.tally import CUT_OFF, BadRecord, Tally

Aliases = Mapping[str, str]
"""For each column, the other headings that it goes by, with blanks between them."""

_FORMULA = re.compile(r"['\s]*[=+\-@]")
_HEADER_WITHIN = 30
_ROUND_EXPONENT = 7  # up to here 1e+05 may be a round number; beyond it lie epoch times, cut short


def guard(text: str) -> str:
    """Keep a spreadsheet from taking a name for a formula. `cell_text` undoes it."""
    return f"'{text}" if _FORMULA.match(text) else text


def cell_text(cell: str) -> str:
    text = cell.strip()
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


@attrs.frozen
class Header:
    line: int
    separator: str
    headings: tuple[str, ...]
    columns: tuple[str, ...]  # our name for each heading, or "" for one that we do not know


def find_header(lines: Iterator[str], aliases: Aliases) -> Header | None:
    """Of the first lines, the one that names most columns, and at least two."""
    known = {
        alias.replace("_", ""): name for name, others in aliases.items() for alias in (name, *others.split())
    }
    best, most = None, 1
    for number, line in islice(
        ((n, text) for n, text in enumerate(lines, 1) if text.strip()), _HEADER_WITHIN
    ):
        for separator in ",;\t|":
            cells = next(csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True))
            columns = tuple(known.get(re.sub(r"[\W_]", "", cell.lower()), "") for cell in cells)
            if (named := len(set(columns) - {""})) > most:
                best, most = Header(number, separator, tuple(map(str.strip, cells)), columns), named
    return best


class Table:
    def __init__(self, source: Source, aliases: Aliases, tally: Tally) -> None:
        header = find_header(source.lines(), aliases)
        if header is None:
            raise source.error("no header row was found", f"name the columns, from: {', '.join(aliases)}")
        self.source, self.header, self._tally = source, header, tally
        self.span = Span(source.name, header.line)
        self.width = len(header.columns)
        self._unclosed: list[tuple[int, str]] = []  # the lines since a quote was opened
        for name in aliases:
            if header.columns.count(name) > 1:
                twins = [h for h, c in zip(header.headings, header.columns, strict=True) if c == name]
                raise source.error(
                    f"the columns {' and '.join(twins)} each give {name}", "keep one of them", header.line
                )
        unknown = [h for h, column in zip(header.headings, header.columns, strict=True) if h and not column]
        if unknown:
            tally.note("unknown-columns", f"These columns are not read: {', '.join(unknown)}.", self.span)

    def __contains__(self, column: str) -> bool:
        return column in self.header.columns

    def position(self, column: str) -> int:
        """Where a column is in a row. One that is absent is at an empty cell after the last."""
        return self.header.columns.index(column) if column in self else self.width

    def require(self, *needs: tuple[str, ...], help: str) -> None:
        """Refuse the table unless it has one column from each of `needs`."""
        if missing := [" or ".join(need) for need in needs if not any(name in self for name in need)]:
            raise self.source.error(f"needed columns are missing: {'; '.join(missing)}", help, self.span.line)

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Each row, with the number of its first line."""
        separator, width, skipped = self.header.separator, self.width, self.header.line
        for number, line in enumerate(islice(self.source.lines(), skipped, None), skipped + 1):
            row = line.split(separator)
            # Only a blank row, a comment or a row of totals needs a look for its first letter's sake.
            if len(row) != width or '"' in line or self._unclosed or row[0][:1] in "# TS":
                yield from self._untidy(number, line) if line else ()
            else:
                row.append("")
                yield number, row
        yield from self._give_up_quote()

    def _untidy(self, number: int, line: str) -> Iterator[tuple[int, list[str]]]:
        """A quoted cell may go on to later lines, but a stray quote must not swallow the rows after it."""
        odd_quotes, separator = line.count('"') % 2, self.header.separator
        if self._unclosed and (line.count(separator) >= self.width - 1 and not odd_quotes):
            yield from self._give_up_quote()
        if self._unclosed or (odd_quotes and re.search(f'(^|[{separator}]) *"[^"]*(""[^"]*)*$', line)):
            self._unclosed.append((number, line))
            if len(self._unclosed) == 1 or not odd_quotes:
                return
            if len(self._cells("\n".join(text for _, text in self._unclosed))) != self.width:
                yield from self._give_up_quote()
                return
            number, line = self._unclosed[0][0], "\n".join(text for _, text in self._unclosed)
            self._unclosed = []
        yield from self._checked(number, line)

    def _give_up_quote(self) -> Iterator[tuple[int, list[str]]]:
        lines, self._unclosed = self._unclosed, []
        for number, line in lines:
            if line.count('"') % 2:
                self._tally.fault(BadRecord("a quoted cell is never closed"), self.source, number)
            else:
                yield from self._checked(number, line)

    def _cells(self, text: str) -> list[str]:
        if len(text) > csv.field_size_limit():
            csv.field_size_limit(len(text))
        return next(csv.reader([text], delimiter=self.header.separator, skipinitialspace=True), [])

    def _checked(self, number: int, line: str) -> Iterator[tuple[int, list[str]]]:
        row = self._cells(line)
        if not any(map(str.strip, row)) or (row[0].startswith("#") and len(row) != self.width):
            return
        if row[0].strip(" :") in ("Total", "Totals", "TOTAL", "Sum", "SUM"):
            self._tally.skip("a row of totals", self.source, number)
        elif any(map(str.strip, row[self.width :])):
            self._tally.fault(BadRecord("the row has more cells than the header"), self.source, number)
        elif len(row) < self.width and number == self.source.open_line:
            self._tally.fault(BadRecord(CUT_OFF), self.source, number)
        else:
            yield number, [*row[: self.width], *[""] * max(self.width - len(row), 0), ""]

    def number(self, cell: str) -> str:
        """A cell without the grouping of thousands, or the decimals, that a spreadsheet adds."""
        text = cell.strip()
        if text.isdecimal():
            return text
        if scientific := re.fullmatch(r"\d(?:[.,](\d+))?[eE]\+?(\d\d?)", text):
            if int(scientific[2]) > max(len(scientific[1] or ""), _ROUND_EXPONENT):
                raise AmbiguousError(
                    f"the number {text!r} has lost its last digits",
                    help="save the table with plain whole numbers",
                )
            text = f"{float(text.replace(',', '.')):f}"
        if re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", text) and self.header.separator not in text:
            raise AmbiguousError(
                f"the number {text!r} is ambiguous: its mark may set off thousands or decimals",
                help="save the table with plain whole numbers",
            )
        grouped = re.fullmatch(r"([1-9]\d{0,2}([,.'\u2019\s])\d{3}(?:\2\d{3})*)(?:(?!\2)[.,]0+)?", text)
        return grouped[1].replace(grouped[2], "") if grouped else re.sub(r"^(\d+)[.,]0+$", r"\1", text)

    def refuse(self, error: BadRecord | AmbiguousError, line: int) -> None:
        """Count a bad row. Ambiguity stops the reading, as it is a habit of the table and not of one row."""
        cause = error.__cause__ or error
        if isinstance(cause, AmbiguousError):
            raise self.source.error(cause.message, cause.help, line)
        assert isinstance(error, BadRecord)
        self._tally.fault(error, self.source, line)
