"""The settings that the typed policy leaves out, compared as they are written."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Self

import attrs

from moabsim.catalog import names
from moabsim.catalog.names import KnownName
from moabsim.diagnostics import InputError, Notice, Span
from moabsim.policy.dialect import Dialect
from moabsim.policy.listing import units
from moabsim.policy.listing.fields import NODE, RESERVATION
from moabsim.policy.listing.values import Value, value_of
from moabsim.policy.model import Credential
from moabsim.policy.model.credentials import SYSTEM
from moabsim.policy.read import values
from moabsim.policy.read.sheet import CREDENTIAL_PARAMETERS
from moabsim.source.model import Source
from moabsim.source.origins import ConfigText
from moabsim.syntax.files import read_text
from moabsim.syntax.recognition import is_misspelt
from moabsim.syntax.source import SourceLines
from moabsim.syntax.statements import Pair, Statement, Word

_SKIPPED = ("ignored-setting", "syntax-error", "malformed-index", "stray-text", "unreadable-value")
LINE = "line"
"""In place of a name, for a line that could not be read."""
STRAY_TEXT = "stray text"

_KINDS: dict[str, str] = {**CREDENTIAL_PARAMETERS, "NODECFG": NODE, "SRCFG": RESERVATION}


@attrs.frozen
class WrittenSetting:
    subject: Credential
    name: str
    content: tuple[object, ...]  # what is compared: it may hold a secret
    value: Value  # what is shown
    span: Span
    bears_on_scheduling: bool = True
    notice: Notice | None = None  # it is not simulated, or may be misread


@attrs.frozen
class Difference:
    subject: Credential
    name: str
    values: tuple[Value | None, Value | None]
    span: Span
    note: str
    unshown: tuple[Span, ...]


@attrs.frozen
class WrittenPolicy:
    settings: Mapping[str, WrittenSetting]  # by label: `SRCFG[day] DAYS`
    harmless: frozenset[Notice]  # of settings that would change no simulated start

    @classmethod
    def of(cls, source: Source) -> Self:
        policy, origin = source.policy, source.origin
        notices = {
            each.span: each
            for each in (*policy.no_effect, *policy.warnings, *policy.not_simulated)
            if each.span and each.code != "include-beside-config"
        }
        document = origin.document() if isinstance(origin, ConfigText) else None
        texts = dict(document.texts) if document else {}
        for file in {span.file for span in notices} - texts.keys():
            with suppress(InputError):  # the files of an export are not written yet
                texts[file] = read_text(file)
        reader = _Reader(SourceLines(texts), policy.dialect, notices, {each.name for each in policy.standing})
        for statement in document.statements if document else ():
            reader.add(statement)
        reader.add_other_lines()
        return cls(reader.settings(), frozenset(policy.no_effect))


def differences(old: WrittenPolicy, new: WrittenPolicy) -> Iterator[Difference]:
    """To mend or remove a line that the scheduler skips is a change that the typed policy does show."""
    for before, after in _differing(old, new):
        doubted = [each for each in (before, after) if each and each.notice]
        if doubted and doubted[0] is before and before.notice and _is_skipped(before.notice):
            del doubted[0]
        if doubted and (last := after or before):
            notice = doubted[-1].notice
            plain = (
                notice is None or notice.lost or notice.message.endswith(f"{notice.code} is not simulated")
            )
            note = notice.message if notice and not plain and doubted[-1] is after else ""
            shown = before.value if before else None, after.value if after else None
            unshown = tuple(e.span for e in doubted if e.notice not in old.harmless | new.harmless)
            yield Difference(last.subject, last.name, shown, last.span, note, unshown)


def unrelated_differences(old: WrittenPolicy, new: WrittenPolicy) -> list[str]:
    """A line that the scheduler skipped has no bearing either, once it is gone."""
    found = []
    for before, after in _differing(old, new):
        if after is None and before and before.notice:
            found += [before.name] if _is_skipped(before.notice) and before.name != LINE else []
        elif (last := after or before) and not (last.bears_on_scheduling or last.notice):
            found.append(last.name)
    return list(dict.fromkeys(found))


def _differing(
    old: WrittenPolicy, new: WrittenPolicy
) -> Iterator[tuple[WrittenSetting | None, WrittenSetting | None]]:
    for label in {**new.settings, **old.settings}:
        before, after = old.settings.get(label), new.settings.get(label)
        if (before and before.content) != (after and after.content):
            yield before, after


def _is_skipped(notice: Notice) -> bool:
    return notice.code in _SKIPPED or (notice.code.isupper() and is_misspelt(notice.code))


@attrs.define
class _Reader:
    lines: SourceLines
    dialect: Dialect
    notices: dict[Span, Notice]
    reservations: set[str]  # those that are simulated
    found: dict[str, WrittenSetting] = attrs.field(factory=dict)
    placed: set[Span] = attrs.field(factory=set)

    def add(self, statement: Statement) -> None:
        parent = statement.name.text.upper()
        label, known = _label(statement), names.parameter(parent)
        notice = self.notices.get(statement.span)
        self.placed |= {statement.span, *(pair.span for pair in statement.pairs)}
        if statement.words and statement.pairs and parent in _KINDS and statement.index:
            subject = _KINDS[parent], self._masked(statement.index)
            self._enter(label, subject, STRAY_TEXT, statement, known, notice)
        elif statement.words or not statement.pairs:
            self._enter(label, SYSTEM, self._title(statement), statement, known, notice)
        for pair in statement.pairs:
            inner = names.attribute(parent, pair.name.text) if known else None
            subject, name = SYSTEM, f"{self._title(statement)} {self._title(pair)}"
            if parent in _KINDS and statement.index:
                subject, name = (_KINDS[parent], self._masked(statement.index)), self._title(pair)
            own = self.notices.get(pair.span) or (None if statement.words else notice)
            self._enter(f"{label} {_label(pair)}", subject, name, pair, inner or known, own)

    def add_other_lines(self) -> None:
        """Those that could not be parsed, and Slurm's."""
        for span, notice in self.notices.items():
            if span not in self.placed:
                words = _code(self.lines.written(span)) or notice.message.split()
                shown = " ".join(_code(self.lines.masked(span)))
                name = notice.code if notice.code[:1].isupper() else LINE
                self.found[" ".join([notice.code, *words])] = WrittenSetting(
                    SYSTEM, name, (*words,), value_of(shown), span, notice=notice
                )

    def settings(self) -> dict[str, WrittenSetting]:
        """Where one setting puts a whole reservation beyond the simulation, it does so for the others."""
        left_out = {
            each.subject: each.notice
            for each in self.found.values()
            if each.subject[0] == RESERVATION and each.subject[1] not in self.reservations
            if each.notice and each.notice.code.isupper()
        }
        return {
            label: attrs.evolve(each, notice=each.notice or left_out.get(each.subject))
            for label, each in self.found.items()
        }

    def _enter(
        self,
        label: str,
        subject: Credential,
        name: str,
        item: Statement | Pair,
        known: KnownName | None,
        notice: Notice | None,
    ) -> None:
        words = (item.value,) if isinstance(item, Pair) else item.words
        text, masked = " ".join(word.text for word in words), " ".join(map(self._masked, words))
        content = self._read(text, known)
        value = content if masked == text else value_of(masked)
        bears = known is None or known.affects_scheduling
        written = WrittenSetting(subject, name, (content.plain,), value, item.span, bears, notice)
        adds = known is None or known.name == "TRIGGER" or (isinstance(item, Pair) and item.operator != "=")
        if adds and (earlier := self.found.get(label)):
            both = value_of(f"{earlier.value.words}; {value.words}")
            written = attrs.evolve(
                written,
                content=earlier.content + written.content,
                value=both,
                notice=notice or earlier.notice,
            )
        self.found[label] = written

    def _read(self, text: str, known: KnownName | None) -> Value:
        """So that another spelling of one value is no change."""
        kind = known.type if known else ""
        if kind == "duration" and set(text) <= set("0123456789:"):
            return value_of(values.read_duration(text, self.dialect) or 0, units.duration)
        if kind == "bool" and (switch := values.read_boolean(text, self.dialect)) is not None:
            return value_of(switch)
        if kind in ("int", "float"):
            with suppress(ValueError):
                if (number := float(text)) - number == 0:  # neither infinite nor NaN
                    return value_of(int(number) if number.is_integer() else number)
        return value_of(values.read_keyword(text, self.dialect) if kind.startswith("enum") else text)

    def _masked(self, word: Word) -> str:
        return self.lines.masked(word.span)[word.span.column - 1 : word.span.end_column - 1]

    def _title(self, item: Statement | Pair) -> str:
        return self._masked(item.name).upper() + (f"[{self._masked(item.index)}]" if item.index else "")


def _label(item: Statement | Pair) -> str:
    return item.name.text.upper() + (f"[{item.index.text}]" if item.index else "")


def _code(line: str) -> list[str]:
    """Its words, without a comment. An include begins as a comment does."""
    return (line.partition("#")[0].strip() or line).split()
