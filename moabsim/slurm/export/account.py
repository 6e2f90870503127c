"""The account of the source, setting by setting. It is drawn from the text, so no line can be missed."""

from collections import defaultdict
from collections.abc import Iterator

import attrs

from moabsim.catalog import names
from moabsim.catalog.spelling import nearest
from moabsim.diagnostics import Notice, Span
from moabsim.policy.credentials import DEFAULT
from moabsim.policy.nodes import node_config
from moabsim.slurm.export.alternatives import alternative
from moabsim.slurm.export.draft import Draft
from moabsim.slurm.export.ledger import Grade, Note, loss
from moabsim.syntax.secrets import mask_secrets
from moabsim.syntax.statements import Document, Pair, Statement

_NO_EFFECT = ("ignored-setting", "empty-reservation")
_FREE_TEXT = ("TRIGGER", "COMMENT", "VARIABLE", "SERVER")  # these may hold a secret under any name


@attrs.frozen
class Item:
    """A plain parameter, one attribute of a `*CFG` line, or a line that cannot be read."""

    span: Span
    text: str  # the user's own, less what may be a secret
    notes: tuple[Note, ...]
    remarks: tuple[str, ...] = ()  # plain text: how the source's scheduler reads it

    @property
    def is_unread(self) -> bool:
        return not self.text

    @property
    def grade(self) -> Grade:
        grades = {note.grade for note in self.notes}
        return grades.pop() if len(grades) == 1 else Grade.APPROXIMATE


@attrs.frozen
class _Written:
    statement: Statement
    pair: Pair | None
    known: names.KnownName | None

    @property
    def span(self) -> Span:
        return (self.pair or self.statement).span

    @property
    def index(self) -> str:
        return self.statement.index.text if self.statement.index else ""

    @property
    def name(self) -> str:
        return " ".join(part.name.text.upper() for part in (self.statement, self.pair) if part)

    @property
    def key(self) -> tuple[str, ...]:
        """The same for two that set the same thing."""
        return self.name, self.index, self.pair.index.text if self.pair and self.pair.index else ""

    @property
    def value(self) -> str:
        return self.pair.value.text if self.pair else " ".join(word.text for word in self.statement.words)

    @property
    def text(self) -> str:
        parts = [part for part in (self.statement, self.pair) if part]
        text = " ".join(part.name.text + (f"[{part.index.text}]" if part.index else "") for part in parts)
        if self.known and self.known.type != "attributes" and self.known.name not in _FREE_TEXT:
            text += (self.pair.operator if self.pair else " ") + self.value
        return mask_secrets(text)


def account_for(document: Document, draft: Draft) -> tuple[list[Item], list[Span]]:
    """The settings that bear on scheduling, in reading order, and the lines that hold none."""
    accountant = _Accountant(draft)
    by_line = [(statement, list(_settings(statement, draft))) for statement in document.statements]
    items = accountant.items([written for _, settings in by_line for written in settings])
    unread = loss("What it says is unknown.", "correct it, and export again")
    items += [Item(each.span, "", (unread,), (each.message,)) for each in document.problems]
    return items, [statement.span for statement, settings in by_line if not settings]


def _settings(statement: Statement, draft: Draft) -> Iterator[_Written]:
    known = names.parameter(statement.name.text)
    matters = known is None or known.affects_scheduling
    found = []
    if known and known.type == "attributes" and (matters or known.name == "SCHEDCFG"):
        for pair in statement.pairs:
            attribute = names.attribute(known.name, pair.name.text)
            if attribute is None or attribute.affects_scheduling or attribute.name == "TRIGGER":
                found.append(_Written(statement, pair, attribute))
    yield from found or ([_Written(statement, None, known)] if matters else [])


class _Accountant:
    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        policy = draft.policy
        self._warnings: dict[Span | None, list[Notice]] = defaultdict(list)
        for warning in policy.warnings:
            self._warnings[warning.span].append(warning)
        self._unsimulated = {notice.span for notice in policy.not_simulated}
        configs = (node_config(policy, node.name) for node in draft.nodes)
        self._on_some_node = {
            setting.span for config in configs for setting in attrs.astuple(config, recurse=False) if setting
        }
        self._node_names = {name for node in draft.nodes for name in (node.name, node.name.partition(".")[0])}

    def items(self, settings: list[_Written]) -> list[Item]:
        """Backwards, since a setting's fate may be that of a later one."""
        later: dict[tuple[str, ...], tuple[_Written, Item]] = {}
        items = []
        for written in reversed(settings):
            remarks = tuple(each.message for each in self._warnings[written.span])
            items.append(
                Item(written.span, written.text, self._notes(written, later.get(written.key)), remarks)
            )
            if not self._is_ignored(written):
                later[written.key] = written, items[-1]
        return items[::-1]

    def _is_ignored(self, written: _Written) -> bool:
        spans = (written.span, written.statement.span)
        return any(each.code in _NO_EFFECT for span in spans for each in self._warnings[span])

    def _notes(self, written: _Written, later: tuple[_Written, Item] | None) -> tuple[Note, ...]:
        draft = self._draft
        notes = tuple(draft.ledger.notes.get(written.span, ()))
        lost = alternative(written.name, written.known.area) if written.known else None
        if notes:
            return (*notes, lost) if lost and written.span in self._unsimulated else notes
        if written.statement.templated and written.span in self._unsimulated:
            return (loss("Its value comes from a template.", "export the rendered file"),)
        if self._is_ignored(written):
            return (Note(Grade.EXACT, "It has no effect in the source, so nothing is written."),)
        if lost is None:
            return (_unknown(written),)
        if self._parent(written) == "SRCFG" and (note := draft.ledger.reservations.get(written.index or "0")):
            return (note,)
        if later and later[0].pair and later[0].pair.operator in ("+=", "-="):
            return later[1].notes
        if idle := self._why_idle(written, later is not None):
            return (Note(Grade.EXACT, idle),)
        if self._is_of_absent_node(written):
            return (
                loss("No node in the listing takes it.", "export again, with a listing that has the node"),
            )
        return (lost,)

    def _parent(self, written: _Written) -> str:
        """The old one-line forms, such as SRDAYS, belong to the object that replaced them."""
        replacement = written.known.replacement(self._draft.policy.dialect.name) if written.known else ""
        return (written.name if written.pair else replacement).partition(" ")[0]

    def _why_idle(self, written: _Written, is_set_again: bool) -> str:
        if written.known and written.known.type == "attributes" and not written.statement.templated:
            return (
                ""
                if written.statement.span in self._unsimulated
                else "It sets nothing that bears on scheduling."
            )
        if is_set_again and not written.name.endswith("TRIGGER"):
            return "A later line sets it again, so nothing is written for this one."
        if written.name.endswith(("WEIGHT", "CAP", "DEFERTIME", "HOLD")) and _is_off(written.value):
            return "It is switched off, so nothing is written."
        if written.name.endswith("MODE") and written.value.upper() == "NORMAL":
            return "Slurm always schedules for real."
        return ""

    def _is_of_absent_node(self, written: _Written) -> bool:
        is_listed = (
            written.index in (DEFAULT, "GLOBAL", *self._node_names) or written.span in self._on_some_node
        )
        return self._parent(written) == "NODECFG" and not is_listed


def _unknown(written: _Written) -> Note:
    known = names.attributes(written.statement.name.text) if written.pair else names.parameters()
    meant = nearest((written.pair or written.statement).name.text, known)
    advice = f"`{meant[0]}`, if that was meant; correct it and export again" if meant else "none"
    return loss("It is not a setting that moabsim knows.", advice)


def _is_off(value: str) -> bool:
    return set(value) <= set("0:.") or value.upper() in ("FALSE", "NO", "OFF")
