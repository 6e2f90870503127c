"""The account of a reading: each record is used, or counted under a named reason."""

from collections.abc import Iterator
from contextlib import contextmanager

import attrs

from moabsim.diagnostics import InputError, Notice, Span
from moabsim.workload.files import Source
from moabsim.workload.model import Skipped

_CITED = 3
CUT_OFF = "the last line is cut off"


class BadRecord(Exception):
    """A record that cannot be read. Those with the same `reason` are counted together."""

    def __init__(self, reason: str, value: str | None = None) -> None:
        super().__init__(reason, value)
        self.reason = reason
        self.value = value


class OverLimit(BadRecord):
    """A record that makes the whole input too large, so that leaving it out would mislead."""


@attrs.define
class _Count:
    broken: bool
    wording: str
    count: int = 0
    examples: list[Span] = attrs.Factory(list)


class Tally:
    def __init__(self, strict: bool) -> None:
        self.strict = strict
        self.notices: list[Notice] = []
        self._counts: dict[str, _Count] = {}

    def note(self, code: str, message: str, span: Span | None = None) -> None:
        notice = Notice(code, message, span)
        if notice not in self.notices:
            self.notices.append(notice)

    def skip(self, reason: str, source: Source | None = None, line: int = 0, count: int = 1) -> None:
        """Count a sound record that describes nothing to simulate."""
        entry = self._counts.get(reason) or self._counts.setdefault(reason, _Count(False, reason))
        entry.count += count
        if source and len(entry.examples) < _CITED:
            entry.examples.append(Span(source.name, line))

    def fault(self, bad: BadRecord, source: Source, line: int) -> None:
        """Count a record that cannot be read or, when strict, refuse it."""
        if isinstance(bad, OverLimit):
            raise source.error(bad.reason, line=line)
        if self.strict or bad.reason not in self._counts:
            shown = "" if bad.value is None else repr(bad.value[:60])
            if self.strict:
                message = f"{bad.reason}: {shown}" if shown else bad.reason
                raise source.error(message, "without --strict, this record is counted and left out", line)
            self._counts[bad.reason] = _Count(True, f"{bad.reason} (first: {shown})" if shown else bad.reason)
        self.skip(bad.reason, source, line)

    @contextmanager
    def record(self, source: Source, line: int) -> Iterator[None]:
        """Around the reading of one record, so that a fault in it spoils no other."""
        try:
            yield
        except BadRecord as bad:
            self.fault(bad, source, line)

    def check_whole(self, source: Source) -> None:
        if source.cut_short:
            self.fault(BadRecord("the gzip data is damaged or breaks off, and the rest is lost"), source, 0)

    def skipped(self) -> tuple[Skipped, ...]:
        return tuple(
            Skipped(entry.wording, entry.count, tuple(entry.examples), entry.broken)
            for entry in self._counts.values()
        )

    def nothing_usable(self, thing: str, path: str) -> InputError:
        """The error for input of a known format that left nothing to simulate."""
        skipped = sorted(self.skipped(), key=lambda entry: (not entry.broken, -entry.count))
        reasons = "; ".join(f"{entry.count:,} left out: {entry.reason}" for entry in skipped[:4])
        span = next((span for entry in skipped for span in entry.examples), Span(path))
        return InputError(f"no usable {thing} was found" + f" ({reasons or 'there are no records'})", span)
