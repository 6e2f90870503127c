"""Merged settings. Reading one marks it as used, which is how we know what is not simulated."""

import re
from collections.abc import Callable, Iterator, Mapping
from enum import StrEnum
from typing import TypeVar

import attrs

from moabsim.diagnostics import Notice, Span
from moabsim.policy.dialect import MOAB, Behaviour, Dialect
from moabsim.policy.model import Setting
from moabsim.policy.read import values
from moabsim.policy.read.written import WrittenSetting

V = TypeVar("V")
E = TypeVar("E", bound=StrEnum)
Reader = Callable[[str, Dialect], V | None]

_LIVE = frozenset({"TRIGGER", "REQUESTGEOMETRY", "ENABLEDYNAMICNODES"})
_TWO_FIELDS = re.compile(r"(?:^|,)\d+:\d+(?:$|,)")
_WHOLE_NUMBERS = re.compile(r"[-+\d:]+(?:,[-+\d:]+)?|(?i:INFINITY)")


@attrs.define
class Notices:
    """What the user is told about a policy. No message repeats free text, which may hold a secret."""

    not_simulated: list[Notice] = attrs.field(factory=list)
    assumptions: dict[str, Notice] = attrs.field(factory=dict)
    warnings: list[Notice] = attrs.field(factory=list)
    no_effect: list[Notice] = attrs.field(factory=list)

    def assume(self, code: str, message: str, span: Span | None) -> None:
        """Each assumption is stated once, at the first line found to rest on it."""
        self.assumptions.setdefault(code, Notice(code, message, span))

    def warn(self, code: str, message: str, span: Span | None) -> None:
        self.warnings.append(Notice(code, message, span))

    def leave_out(self, entry: WrittenSetting, part: str = "") -> None:
        what = f"{part} in {entry.label}" if part else entry.label
        why = ": it needs a live system" if _LIVE & {entry.name, entry.text.upper()} else ""
        self.not_simulated.append(Notice(entry.name, f"{what} is not simulated{why}", entry.span))

    def ignore(self, entry: WrittenSetting, why: str) -> None:
        self.warn("ignored-setting", f"{entry.label} has no effect: {why}", entry.span)


@attrs.define
class Section:
    """All the lines for one object, such as `USERCFG[ann]`, or else all the plain parameters."""

    dialect: Dialect
    notices: Notices
    span: Span
    entries: dict[str, list[WrittenSetting]] = attrs.field(factory=dict)

    def take_all(self, *names: str) -> list[WrittenSetting]:
        """The entries with these names and any index, in reading order."""
        return self._use([entry for name in names for entry in self.entries.get(name, ())])

    def take(self, *names: str, index: str = "") -> list[WrittenSetting]:
        return self._use([e for name in names for e in self.entries.get(name, ()) if e.index == index])

    def ignore(self, *names: str, why: str) -> None:
        for entry in self.take_all(*names):
            self.notices.ignore(entry, why)

    def changes_nothing(self, *names: str, why: str) -> None:
        """For what the scheduler obeys, but a simulation has no need to."""
        for entry in self.take_all(*names):
            message = f"{entry.label} changes no simulated start: {why}"
            self.notices.no_effect.append(Notice(entry.name, message, entry.span))

    def read(self, entry: WrittenSetting, reader: Reader[V]) -> V | None:
        """One entry's value, with a warning if it is unreadable or the dialect reads it oddly."""
        value = reader(entry.text, self.dialect)
        if value is None:
            self.notices.warn("unreadable-value", f"the value of {entry.label} cannot be read", entry.span)
        elif value != reader(entry.text, MOAB):
            self.misread(entry, value)
        return value

    def read_whole(self, entry: WrittenSetting, reader: Reader[V]) -> V | None:
        """Likewise for integers and durations, of which a fraction or a unit is lost."""
        value = self.read(entry, reader)
        if value is not None and not _WHOLE_NUMBERS.fullmatch(entry.text):
            self.misread(entry, value)
        if _TWO_FIELDS.search(entry.text) and not self.dialect.has(Behaviour.HOURS_AND_MINUTES):
            self.notices.assume(
                "two-field-duration",
                f"{entry.label} has two fields, taken as MM:SS as the manuals say; Maui reads HH:MM",
                entry.span,
            )
        return value

    def misread(self, entry: WrittenSetting, value: object) -> None:
        if isinstance(value, values.LimitPair):
            value = f"soft {value.soft or 'none'}, hard {value.hard or 'none'}"
        message = f"{entry.label} may not mean what it says: it is read as {value}"
        self.notices.warn("misread-value", message, entry.span)

    def get(self, reader: Reader[V], *names: str, index: str = "") -> Setting[V] | None:
        """The last readable value."""
        return _last((self.read(entry, reader), entry) for entry in self.take(*names, index=index))

    def whole(self, reader: Reader[V], *names: str, index: str = "") -> Setting[V] | None:
        return _last((self.read_whole(entry, reader), entry) for entry in self.take(*names, index=index))

    def integer(self, *names: str, index: str = "") -> Setting[int] | None:
        return self.whole(values.read_integer, *names, index=index)

    def parameter(self, *names: str, index: str = "") -> Setting[int] | None:
        """A plain integer parameter, for which Maui takes -1 to mean unreadable."""
        found = [(self.read_whole(e, values.read_integer), e) for e in self.take(*names, index=index)]
        if self.dialect.has(Behaviour.MINUS_ONE_IGNORED):
            for entry in [entry for value, entry in found if value == -1]:
                self.notices.ignore(entry, "Maui discards the value -1")
            found = [(value, entry) for value, entry in found if value != -1]
        return _last(iter(found))

    def duration(self, *names: str) -> Setting[int] | None:
        return self.whole(values.read_duration, *names)

    def boolean(self, *names: str) -> Setting[bool] | None:
        return self.get(values.read_boolean, *names)

    def word(self, *names: str) -> Setting[str] | None:
        return _last((entry.text or None, entry) for entry in self.take(*names))

    def choice(self, options: Mapping[str, V], *names: str) -> Setting[V] | None:
        """What `options` gives for the last of its keywords that is written."""
        chosen = None
        for entry in self.take(*names):
            word = values.read_keyword(entry.text, self.dialect)
            if word in options and self.knows(entry, word):
                chosen = Setting(options[word], entry.span)
            else:
                self.unsupported(entry, word)
        return chosen

    def keywords(self, entry: WrittenSetting) -> frozenset[str]:
        """The values that the dialect is known to take."""
        return frozenset(entry.known.keywords(self.dialect.name))

    def knows(self, entry: WrittenSetting, word: str) -> bool:
        return word in self.keywords(entry) or not self.dialect.has(Behaviour.MAUI_VOCABULARY)

    def unsupported(self, entry: WrittenSetting, word: str) -> None:
        """Report a keyword that we cannot act on. Only one that the catalogue lists is repeated."""
        if self.knows(entry, word):
            self.notices.leave_out(entry, word if word in self.keywords(entry) else "an unknown value")
        else:
            self.notices.warn(
                "ignored-setting", f"Maui ignores an unknown value of {entry.label}", entry.span
            )

    def items(
        self, *names: str, index: str = "", split: Callable[[str], tuple[str, ...]] = values.read_list
    ) -> Setting[tuple[str, ...]] | None:
        """A list, after any `+=` and `-=`."""
        entries = self.take(*names, index=index)
        written: tuple[str, ...] = ()
        amended: dict[str, None] | None = None
        for entry in entries:
            new, amends = split(entry.text), entry.operator in ("+=", "-=")
            if amends and self.dialect.has(Behaviour.ADDITION_REPLACES):
                self.misread(entry, "a new list")
                amends = False
            if not amends:
                written, amended = new, None
                continue
            if amended is None:
                amended = dict.fromkeys(written)
            for item in new:
                if entry.operator == "+=":
                    amended[item] = None
                else:
                    amended.pop(item, None)
        return Setting(written if amended is None else tuple(amended), entries[-1].span) if entries else None

    @staticmethod
    def _use(entries: list[WrittenSetting]) -> list[WrittenSetting]:
        for entry in entries:
            entry.used = True
        return sorted(entries, key=lambda entry: entry.position)


def members(enum: type[E]) -> dict[str, E]:
    """An enum's members by their keywords, for `Section.choice`."""
    return {member.value: member for member in enum}


def _last(found: Iterator[tuple[V | None, WrittenSetting]]) -> Setting[V] | None:
    readable = [Setting(value, entry.span) for value, entry in found if value is not None]
    return readable[-1] if readable else None
