"""The account of a reading: each record is used, or counted under a named reason."""

from collections.abc import Iterator
from contextlib import contextmanager

import attrs

from moabsim.diagnostics import InputError, Loss, Notice, Span
from moabsim.phrases import counted
from moabsim.workload.files import InputFile
from moabsim.workload.model import Skipped

_CITED = 3
_FEW = 4  # torn lines, which any log may have
CUT_OFF = "the last line is cut off"


class BadRecord(Exception):
    """A record that cannot be read. Those with the same `reason` are counted together."""

    def __init__(self, reason: str, value: str | None = None, help: str | None = None) -> None:
        super().__init__(reason, value)
        self.reason = reason
        self.value = value
        self.help = help


class BadFile(BadRecord):
    """A fault that loses more than one record, so that even a machine's log is not replayed without it."""


class TooLarge(BadRecord):
    """A record that makes the whole input too large, so that leaving it out would mislead."""


@attrs.define
class _Count:
    wording: str
    loss: Loss | None = None
    help: str | None = None
    count: int = 0
    merged: bool = False
    examples: list[Span] = attrs.Factory(list)


class RecordCount:
    def __init__(self, strict: bool) -> None:
        self.strict = strict
        self.notices: list[Notice] = []
        self._counts: dict[str, _Count] = {}

    def note(self, code: str, message: str, span: Span | None = None) -> None:
        notice = Notice(code, message, span)
        if notice not in self.notices:
            self.notices.append(notice)

    def skip(self, reason: str, source: InputFile | None = None, line: int = 0, count: int = 1) -> None:
        """Count a sound record that describes nothing to simulate."""
        entry = self._counts.get(reason) or self._counts.setdefault(reason, _Count(reason))
        entry.count += count
        if source and len(entry.examples) < _CITED:
            entry.examples.append(Span(source.name, line))

    def merge(self, reason: str, source: InputFile, line: int) -> None:
        """Count a record that only adds to another."""
        entry = self._counts.get(reason) or self._counts.setdefault(reason, _Count(reason, merged=True))
        entry.count += 1
        if entry.count <= _CITED:
            entry.examples.append(Span(source.name, line))

    def fault(self, bad: BadRecord, source: InputFile, line: int) -> None:
        """Count a record that cannot be read or, when strict, refuse it."""
        if isinstance(bad, TooLarge):
            raise source.error(bad.reason, line=line)
        if self.strict or bad.reason not in self._counts:
            shown = "" if bad.value is None else repr(bad.value[:60])
            if self.strict:
                raise source.error(f"{bad.reason}: {shown}" if shown else bad.reason, bad.help, line)
            wording = f"{bad.reason} (first: {shown})" if shown else bad.reason
            self._counts[bad.reason] = _Count(wording, Loss.TOLERATED, bad.help)
        if source.typed or isinstance(bad, BadFile):
            self._counts[bad.reason].loss = Loss.STOPS
        self.skip(bad.reason, source, line)

    @contextmanager
    def record(self, source: InputFile, line: int) -> Iterator[None]:
        """Around the reading of one record, so that a fault in it spoils no other."""
        try:
            yield
        except BadRecord as bad:
            self.fault(bad, source, line)

    def check_whole(self, source: InputFile) -> None:
        if source.cut_short:
            reason = "the compressed data is damaged or breaks off, and the rest is lost"
            self.fault(BadFile(reason, help="copy the file again"), source, 0)

    def skipped(self) -> tuple[Skipped, ...]:
        return tuple(
            Skipped(entry.wording, entry.count, tuple(entry.examples), entry.loss is not None, entry.merged)
            for entry in self._counts.values()
        )

    def losses(self, used: int) -> Iterator[Notice]:
        """What could not be read. More than a tenth of the records is no matter of torn lines."""
        broken = [entry for entry in self._counts.values() if entry.loss]
        lost = sum(entry.count for entry in broken)
        nothing_sound = not used and len(broken) == len(self._counts)
        too_many = nothing_sound or (lost > _FEW and 10 * lost > used + lost)
        for entry in sorted(broken, key=lambda entry: -entry.count):
            span = entry.examples[0]
            what = counted(entry.count, "record" if span.line else "file")
            help = entry.help or ("correct or remove what is wrong" if span.line else None)
            message = f"{what} could not be read: {entry.wording}"
            yield Notice("records-unread", message, span, Loss.STOPS if too_many else entry.loss, help)

    def nothing_usable(self, thing: str, path: str) -> InputError:
        """The error for input of a known format that left nothing to simulate."""
        skipped = sorted(self.skipped(), key=lambda entry: (not entry.broken, -entry.count))
        reasons = "; ".join(f"{entry.count:,} left out: {entry.reason}" for entry in skipped[:4])
        span = next((span for entry in skipped for span in entry.examples), Span(path))
        help = next((entry.help for entry in self._counts.values() if entry.help), None)
        return InputError(f"no usable {thing} was found ({reasons or 'there are no records'})", span, help)
