"""The account of the source, setting by setting. It is drawn from the text, so no line can be missed."""

import re
from collections import defaultdict
from collections.abc import Iterator

import attrs

from moabsim.catalog import names
from moabsim.catalog.spelling import nearest
from moabsim.diagnostics import Notice, Span
from moabsim.policy.model import Kind
from moabsim.policy.model.credentials import DEFAULT
from moabsim.policy.model.nodes import node_config
from moabsim.slurm.export.alternatives import alternative, topic_of
from moabsim.slurm.export.draft import Draft
from moabsim.slurm.export.items import Item
from moabsim.slurm.export.ledger import Grade, Note, Topic, loss, spans_in
from moabsim.slurm.export.queue_account import account_for_queues
from moabsim.slurm.export.reservations import FOLLOWED
from moabsim.syntax.secrets import mask_name, mask_secrets
from moabsim.syntax.statements import Document, Pair, Statement

_NO_EFFECT = ("ignored-setting", "empty-reservation")
_FREE_TEXT = ("TRIGGER", "COMMENT", "VARIABLE", "SERVER")  # these may hold a secret under any name
_READ_ON = {
    "FSTREE": "Its branches are listed one by one.",
    "FSTREE MEMBERLIST": "They are just below it in the tree of accounts.",
    "IDCFG SERVER": "The lines of its file are exported like the rest, once.",
}
_OF_QUEUES = frozenset(
    f"CLASSCFG {name}"
    for name in ("MAXJOB", "MAXJOBPERUSER", "DEFAULT.WCLIMIT", "DEFAULT.MEM", "DEFAULT.FEATURES")
)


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
    def is_part(self) -> bool:
        return self.statement.name.text.upper() in ("SRCFG", "JOBCFG", "JOBMATCHCFG", "IDCFG")

    @property
    def label(self) -> str:
        if self.is_part:
            return self.text.partition(" ")[0]
        name = mask_name((self.pair or self.statement).name.text).upper()
        return self.name if self.pair and name == "FLAGS" else name

    @property
    def value(self) -> str:
        if self.pair:
            return self.pair.value.text
        pairs = (
            each.name.text + (f"[{each.index.text}]" if each.index else "") + each.operator + each.value.text
            for each in self.statement.pairs
        )
        return " ".join([*(word.text for word in self.statement.words), *pairs])

    @property
    def text(self) -> str:
        parts = [part for part in (self.statement, self.pair) if part]
        text = " ".join(part.name.text + (f"[{part.index.text}]" if part.index else "") for part in parts)
        if self.known and self.known.type != "attributes" and self.known.name not in _FREE_TEXT:
            is_spaced = self.pair and " " in self.value
            text += (self.pair.operator if self.pair else " ") + (
                f"'{self.value}'" if is_spaced else self.value
            )
        return mask_secrets(text)


def account_for(document: Document, draft: Draft) -> tuple[list[Item], list[Span]]:
    """The settings that bear on scheduling, in reading order, and the lines that hold none."""
    accountant = _Accountant(draft)
    statements, problems = list(document.statements), list(document.problems)
    if imported := document.imported:
        statements[imported.after : imported.after] = imported.statements
        problems += imported.problems
    by_line = [(statement, list(_settings(statement, draft))) for statement in statements]
    items = accountant.items([written for _, settings in by_line for written in settings])
    unread = loss("What it says is unknown.", "correct it, and export again")
    items += [Item(each.span, "", (unread,), (each.message,)) for each in problems]
    items += [*accountant.branches(document), *account_for_queues(draft)]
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
        self._unsimulated: dict[Span | None, list[str]] = {}
        for notice in policy.not_simulated:
            self._unsimulated.setdefault(notice.span, []).append(notice.message)
        self._reserving = set(draft.ledger.reservations)  # and those that may, but are not simulated
        self._inert = {notice.span for notice in policy.no_effect}
        self._in_classes = set(spans_in(tuple(draft.written(Kind.CLASS)))) if policy.queues else set()
        configs = (node_config(policy, node.name) for node in draft.nodes)
        self._on_some_node = {
            setting.span for config in configs for setting in attrs.astuple(config, recurse=False) if setting
        }
        self._node_names = {name for node in draft.nodes for name in (node.name, node.name.partition(".")[0])}

    def items(self, settings: list[_Written]) -> list[Item]:
        """Backwards, since a setting's fate may be that of a later one."""
        later: dict[tuple[str, ...], tuple[_Written, Item]] = {}
        items = []
        unsimulated = (
            each for each in settings if not {each.span, each.statement.span}.isdisjoint(self._unsimulated)
        )
        self._reserving |= {each.index or "0" for each in unsimulated if self._parent(each) == "SRCFG"}
        for written in reversed(settings):
            remarks = tuple(each.message for each in self._warnings[written.span])
            notes = self._notes(written, later.get(written.key))
            area = topic_of(self._full_name(written), written.known.area) if written.known else Topic.OTHER
            is_inert = written.span in self._inert or self._is_of_absent_node(written)
            items.append(
                Item(
                    written.span,
                    written.text,
                    notes,
                    remarks,
                    written.label,
                    None if is_inert else area,
                    written.is_part,
                )
            )
            if not self._is_ignored(written):
                later[written.key] = written, items[-1]
        return items[::-1]

    def branches(self, document: Document) -> Iterator[Item]:
        """Those of a share tree in XML, where all the settings of one stand in one place."""
        by_span = {branch.span: branch for branch in self._draft.policy.tree.branches.values()}
        for element in (each for top in document.share_trees for each in top.walk()):
            span = element.span
            notes = tuple(self._draft.ledger.notes.get(span, ()))
            left_out = self._unsimulated.get(span, [])
            remarks = (*left_out, *(each.message for each in self._warnings[span]))
            if left_out or (remarks and not notes):
                notes += (loss("Part of it is not carried over.", "a limit on the association"),)
            if notes:
                text = f"FSTREE[{by_span[span].name}]" if span in by_span else "FSTREE"
                yield Item(span, text, notes, remarks, "FSTREE", Topic.FAIRSHARE)

    def _is_ignored(self, written: _Written) -> bool:
        spans = (written.span, written.statement.span)
        return any(each.code in _NO_EFFECT for span in spans for each in self._warnings[span])

    def _notes(self, written: _Written, later: tuple[_Written, Item] | None) -> tuple[Note, ...]:
        draft = self._draft
        notes = tuple(draft.ledger.notes.get(written.span, ()))
        lost = alternative(self._full_name(written), written.known.area) if written.known else None
        if notes:
            return (*notes, lost) if lost and written.span in self._unsimulated else notes
        if written.statement.templated and written.span in self._unsimulated:
            return (loss("Its value comes from a template.", "export the rendered file"),)
        if self._is_ignored(written):
            return (Note(Grade.EXACT, "It has no effect in the source, so nothing is written."),)
        if lost is None and written.span in self._inert:
            return (Note(Grade.EXACT, "It has no effect in the source, so nothing is written."),)
        if lost is None:
            return (_unknown(written),)
        if self._parent(written) == "SRCFG" and (note := draft.ledger.reservations.get(written.index or "0")):
            setting = f"{self._full_name(written).partition(' ')[2]}={written.value}".upper()
            if note.grade is Grade.LOST:
                return (note,)
            if re.fullmatch(FOLLOWED, setting):
                return (note, lost) if written.span in self._unsimulated else (note,)
        if self._parent(written) == "SRCFG" and (written.index or "0") not in self._reserving:
            return (Note(Grade.EXACT, "It reserves nothing in the source, so nothing is written."),)
        if written.name in _READ_ON and not {written.span, written.statement.span} & self._unsimulated.keys():
            return (Note(Grade.EXACT, _READ_ON[written.name]),)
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
        return self._full_name(written).partition(" ")[0]

    def _full_name(self, written: _Written) -> str:
        """The old one-line forms, such as SRDAYS, belong to the object that replaced them."""
        replacement = written.known.replacement(self._draft.policy.dialect.name) if written.known else ""
        return replacement if not written.pair and " " in replacement else written.name

    def _why_idle(self, written: _Written, is_set_again: bool) -> str:
        if written.known and written.known.type == "attributes" and not written.statement.templated:
            return (
                ""
                if written.statement.span in self._unsimulated
                else "It sets nothing that bears on scheduling."
            )
        if is_set_again and not written.name.endswith("TRIGGER"):
            return "A later line sets it again, so nothing is written for this one."
        if written.name in _OF_QUEUES and self._in_classes and written.span not in self._in_classes:
            return "The queue's own setting takes its place."
        if written.name.endswith(("WEIGHT", "CAP", "DEFERTIME", "HOLD", "NODEMATCHPOLICY")) and _is_off(
            written.value
        ):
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
    return set(value) <= set("0:.") or value.upper() in ("FALSE", "NO", "OFF", "NONE")
