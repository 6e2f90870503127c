"""A table that the text output and an HTML page both show."""

from collections.abc import Sequence

import attrs

from moabsim.report.format.text import table


@attrs.frozen
class Table:
    """As in `text.table`, a heading that begins with `>` is aligned right, and empty columns are left out."""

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
