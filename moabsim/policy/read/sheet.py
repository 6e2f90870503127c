"""A document's settings: all as they are written, and merged by object as the scheduler takes them."""

from collections.abc import Iterator

import attrs

from moabsim.catalog import names
from moabsim.diagnostics import Loss, Notice, Span
from moabsim.policy.dialect import Behaviour, Dialect
from moabsim.policy.model import Kind
from moabsim.policy.model.credentials import DEFAULT
from moabsim.policy.read.sections import Notices, Section
from moabsim.policy.read.written import Unread, WrittenSetting, label_of, settings_of
from moabsim.syntax.secrets import mask_name
from moabsim.syntax.statements import Document, Imported, Pair, Statement

CREDENTIAL_PARAMETERS = {f"{kind.name}CFG": kind for kind in Kind}
_NAMED_OBJECTS = {*CREDENTIAL_PARAMETERS, "SRCFG", "NODECFG", "FSTREE", "JOBCFG", "JOBMATCHCFG", "IDCFG"}
_LONGEST_ATTRIBUTE, _LONGEST_LINE = 63, 1023  # in Maui
_NO_SUCH_PARAMETER = {"ENFORCERESOURCELIMITS": "RESOURCELIMITPOLICY alone turns enforcement on"}
_ALIASES = {"SERVCAP": "SERVICEWCAP", "SERVICECAP": "SERVICEWCAP"} | {
    f"{part}{end}": f"USAGE{part}{end}"
    for part in ("CONSUMED", "REMAINING", "PERCENT")
    for end in ("WEIGHT", "CAP")
}


class Sheet:
    def __init__(self, document: Document, dialect: Dialect) -> None:
        self.dialect = dialect
        self.notices = Notices()
        self.plain = Section(dialect, self.notices, Span(document.file))
        self.written: list[WrittenSetting] = []  # the skipped and the replaced too, in reading order
        self._sections: dict[str, dict[str, Section]] = {}
        self._merged: list[WrittenSetting] = []
        self.share_trees, self.imported = document.share_trees, document.imported
        imported = document.imported or Imported((), (), 0)
        for problem in (*document.problems, *imported.problems):
            lost = Loss.STOPS if problem.code == "tree-not-read" else None
            self.notices.warnings.append(Notice(problem.code, problem.message, problem.span, lost))
        for span in document.templated_trees:
            self._unknown_value("FSTREE", span)
        for statement in document.statements[: imported.after]:
            self.written += self._add(statement)
        for statement in imported.statements:
            self.add_unwritten(statement)
        for statement in document.statements[imported.after :]:
            self.written += self._add(statement)

    def add_unwritten(self, statement: Statement) -> None:
        """A line that stands for something written in another form, and so is not for lint to mend."""
        self._add(statement)

    def objects(self, parameter: str) -> dict[str, Section]:
        """The sections of one `*CFG` parameter by their index, in order of first appearance."""
        return self._sections.setdefault(parameter, {})

    def section(self, parameter: str, index: str, span: Span) -> Section:
        return self.objects(parameter).setdefault(index, Section(self.dialect, self.notices, span))

    def unused(self) -> Iterator[WrittenSetting]:
        """The settings that can affect scheduling and that nothing has read."""
        for entry in self._merged:
            switched_off = entry.name.endswith(("WEIGHT", "CAP")) and set(entry.text) <= {*"0:."}
            matters = entry.known.affects_scheduling or entry.name == "TRIGGER"  # it may run any command
            if matters and not entry.used and not switched_off:
                yield entry

    def _add(self, statement: Statement) -> list[WrittenSetting]:
        name, span = statement.name.text.upper(), statement.span
        settings = list(settings_of(statement, self.dialect))
        known = settings[0].known if settings else None
        if statement.name.templated or (statement.index and statement.index.templated):
            if known is None or known.affects_scheduling:
                self._unknown_value(name if known else "template", span)
        elif known is None and self.dialect.has(Behaviour.MAUI_VOCABULARY):
            self._unknown_to_maui(mask_name(statement.name.text).upper(), span)
        elif name in _NO_SUCH_PARAMETER:
            self.notices.no_effect.append(
                Notice(name, f"{name} has no effect: {_NO_SUCH_PARAMETER[name]}", span)
            )
        elif known is None:
            name = mask_name(statement.name.text).upper()
            message = f"{name} is not a parameter that we know, so it is not simulated"
            self.notices.not_simulated.append(Notice(name, message, span))
        elif why := self._why_ignored(settings[0]):
            if known.affects_scheduling:
                self.notices.warn("ignored-setting", f"{name} has no effect: {why}", span)
        elif known.type == "attributes":
            self._add_object(settings[0], settings[1:])
        elif known.affects_scheduling:
            self._add_parameter(settings[0])
        return settings

    def _why_ignored(self, setting: WrittenSetting) -> Unread | None:
        inert = setting.known.inert_in_maui and self.dialect.has(Behaviour.MAUI_VOCABULARY)
        return Unread.NOT_IN_MAUI if inert else setting.skipped

    def _add_parameter(self, setting: WrittenSetting) -> None:
        statement, known, span = setting.statement, setting.known, setting.span
        if any(word.templated for word in [*statement.words, *(pair.value for pair in statement.pairs)]):
            self._unknown_value(known.name, span)
            return
        index, label = setting.index, setting.label
        words = [word.text for word in statement.words]
        text = " ".join(words if known.type.endswith("list") else words[:1])
        if len(words) > 1 and known.type in ("int", "float", "duration", "duration-pair", "enum", "bool"):
            self.notices.warn("misread-value", f"only the first word of {label} is read", span)
        self._check_length(label, text, span)
        section, name = self.plain, _ALIASES.get(known.name, known.name)
        match known.replacement(self.dialect.name).split():
            case [weight] if weight.endswith("WEIGHT"):
                name = weight
            case ["SRCFG" | "QOSCFG" | "SCHEDCFG" as parent, name]:  # the old one-line forms
                section, index = self.section(parent, index or "0", span), ""
                known = names.attribute(parent, name) or known
            case _:
                pass
        index = "" if index == "0" else index
        self._enter(section, attrs.evolve(setting, known=known, name=name, index=index, text=text))

    def _add_object(self, head: WrittenSetting, attributes: list[WrittenSetting]) -> None:
        statement, known, parent, span, label = head.statement, head.known, head.name, head.span, head.label
        index = "" if parent == "SYSCFG" else head.index
        if parent not in (*_NAMED_OBJECTS, "SYSCFG", "SCHEDCFG"):
            if parent == "RSVPROFILE":
                message = f"{label} changes no simulated start: a profile reserves nothing by itself"
                self.notices.no_effect.append(Notice(parent, message, span))
            elif known.affects_scheduling:
                self.notices.not_simulated.append(Notice(parent, f"{label} is not simulated", span))
            return
        if parent in _NAMED_OBJECTS and not index and (attributes or parent != "FSTREE"):
            self.notices.warn("ignored-setting", f"{parent} has no effect: it needs a name in brackets", span)
            return
        if any(word.templated for word in statement.words):
            self._unknown_value(parent, span)
        elif statement.words:
            self.notices.warn("stray-text", f"text outside NAME=value pairs is lost from {label}", span)
        self._check_length(label, " ".join(f"{p.name.text}={p.value.text}" for p in statement.pairs), span)
        section = self.section(parent, self._index(parent, index, span), span)
        by_pair = {id(setting.pair): setting for setting in attributes}
        for pair in statement.pairs:
            self._add_attribute(section, statement, pair, by_pair.get(id(pair)))

    def _index(self, parent: str, index: str, span: Span) -> str:
        """A class, a QOS or a reservation may really be called `default`."""
        if (
            index.upper() != DEFAULT
            or index == DEFAULT
            or parent in ("CLASSCFG", "QOSCFG", "SRCFG", "FSTREE")
        ):
            return index
        if self.dialect.has(Behaviour.EXACT_SPELLING):
            self.notices.warn("misread-value", f"Maui takes {index} for an ordinary name, not DEFAULT", span)
            return index
        self.notices.assume("lower-case-default", f"{parent}[{index}] is taken to mean DEFAULT", span)
        return DEFAULT

    def _add_attribute(
        self, section: Section, statement: Statement, pair: Pair, setting: WrittenSetting | None
    ) -> None:
        parent, name, text = statement.name.text.upper(), pair.name.text.upper(), pair.value.text
        if pair.name.templated or pair.value.templated or (pair.index and pair.index.templated):
            if setting is None or setting.known.affects_scheduling:
                self._unknown_value(name if setting else parent, pair.span)
        elif setting is None:
            shown = mask_name(pair.name.text).upper()
            label = label_of(statement, pair) if shown == name else f"{label_of(statement)} {shown}"
            if self.dialect.has(Behaviour.MAUI_VOCABULARY):
                self._unknown_to_maui(label, pair.span)
            else:
                message = f"{label} is not an attribute that we know, so it is not simulated"
                self.notices.not_simulated.append(Notice(shown, message, pair.span))
        elif why := self._why_ignored(setting):
            if setting.known.affects_scheduling:
                self.notices.ignore(setting, why)
        else:
            cuts = self.dialect.has(Behaviour.VALUES_CUT_OFF) and parent in (*CREDENTIAL_PARAMETERS, "SYSCFG")
            if cuts and len(text) > _LONGEST_ATTRIBUTE:
                text = text[:_LONGEST_ATTRIBUTE]
                effect = f"Maui reads its first {len(text)} characters"
                message = f"{setting.label} may not mean what it says: {effect}"
                self.notices.warn("misread-value", message, pair.span)
            self._enter(section, attrs.evolve(setting, text=text))

    def _enter(self, section: Section, setting: WrittenSetting) -> None:
        setting.position = len(self._merged)
        self._merged.append(setting)
        section.entries.setdefault(setting.name, []).append(setting)

    def _check_length(self, label: str, text: str, span: Span) -> None:
        if self.dialect.has(Behaviour.VALUES_CUT_OFF) and len(text) > _LONGEST_LINE:
            message = f"{label} may not mean what it says: Maui cuts a line at {_LONGEST_LINE} characters"
            self.notices.warn("misread-value", message, span)

    def _unknown_to_maui(self, label: str, span: Span) -> None:
        """Maui's names are a closed list, where Moab may know more than the catalogue does."""
        self.notices.warn("ignored-setting", f"{label} has no effect: Maui does not know the name", span)

    def _unknown_value(self, name: str, span: Span) -> None:
        message = "this setting comes from a template, so its value is unknown and it is not simulated"
        self.notices.not_simulated.append(Notice(name, message, span, lost=Loss.TOLERATED))
