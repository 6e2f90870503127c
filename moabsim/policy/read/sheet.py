"""A document's statements, merged by object, under today's names, and without what the dialect ignores."""

from collections.abc import Iterator

from moabsim.catalog import names
from moabsim.diagnostics import Notice, Span
from moabsim.policy.credentials import DEFAULT
from moabsim.policy.dialect import Behaviour, Dialect
from moabsim.policy.model import Kind
from moabsim.policy.read.sections import Entry, Remarks, Section
from moabsim.syntax.statements import Document, Pair, Statement

CREDENTIAL_PARAMETERS = {f"{kind.name}CFG": kind for kind in Kind}
_NAMED_OBJECTS = {*CREDENTIAL_PARAMETERS, "SRCFG", "NODECFG"}
_LONGEST_ATTRIBUTE, _LONGEST_LINE = 63, 1023  # in Maui
_ALIASES = {"SERVCAP": "SERVICEWCAP", "SERVICECAP": "SERVICEWCAP"}
_FEWEST_STRANGERS = 3  # one or two unknown names may be Moab's, and missing from our list


def lack_of_settings(document: Document) -> str:
    """Why this looks like an empty or a wrong file; or nothing, if it does not."""
    if document.file.lower().endswith(".toml"):  # a scenario's policy may well be empty
        return ""
    if not (document.statements or document.problems):
        return "this file holds no settings"
    if len(document.statements) + len(document.problems) < _FEWEST_STRANGERS or any(
        statement.name.templated or names.parameter(statement.name.text.upper())
        for statement in document.statements
    ):
        return ""
    return "this file holds no setting that we know"


class Sheet:
    def __init__(self, document: Document, dialect: Dialect) -> None:
        self.dialect = dialect
        self.remarks = Remarks()
        self.plain = Section(dialect, self.remarks, Span(document.file))
        self._sections: dict[tuple[str, str], Section] = {}
        self._entries: list[Entry] = []
        for problem in document.problems:
            self.remarks.warn(problem.code, problem.message, problem.span)
        for statement in document.statements:
            self._add(statement)

    def objects(self, parameter: str) -> dict[str, Section]:
        """The sections of one `*CFG` parameter by their index, in order of first appearance."""
        return {index: section for (name, index), section in self._sections.items() if name == parameter}

    def section(self, parameter: str, index: str, span: Span) -> Section:
        return self._sections.setdefault((parameter, index), Section(self.dialect, self.remarks, span))

    def unused(self) -> Iterator[Entry]:
        """The settings that can affect scheduling and that nothing has read."""
        for entry in self._entries:
            switched_off = entry.name.endswith(("WEIGHT", "CAP", "DEFERTIME")) and set(entry.text) <= {*"0:."}
            if entry.affects_scheduling and not entry.used and not switched_off:
                yield entry

    def _add(self, statement: Statement) -> None:
        name, span = statement.name.text.upper(), statement.span
        known = names.parameter(name)
        if statement.name.templated or (statement.index and statement.index.templated):
            if known is None or known.affects_scheduling:
                self._unknown_value(name if known else "template", span)
        elif known is None:
            message = f"{name} is not a parameter that we know, so it is not simulated"
            self.remarks.not_simulated.append(Notice(name, message, span))
        elif why := self._why_ignored(statement.name.text, known, indented=statement.indented):
            if known.affects_scheduling:
                self.remarks.warn("ignored-setting", f"{name} has no effect: {why}", span)
        elif known.type == "attributes":
            self._add_object(statement, known)
        elif known.affects_scheduling:
            self._add_parameter(statement, known)

    def _why_ignored(self, written: str, known: names.Entry, *, indented: bool = False) -> str:
        if self.dialect.has(Behaviour.MAUI_VOCABULARY) and (
            "maui-src" not in known.evidence or known.inert_in_maui
        ):
            return "Maui does not use it"
        if self.dialect.has(Behaviour.EXACT_SPELLING):
            if written != known.name:
                return "Maui knows names only in capitals"
            if indented and known.type != "attributes":
                return "Maui skips an indented parameter"
        return ""

    def _add_parameter(self, statement: Statement, known: names.Entry) -> None:
        span = statement.span
        if any(word.templated for word in [*statement.words, *(pair.value for pair in statement.pairs)]):
            self._unknown_value(known.name, span)
            return
        index = statement.index.text if statement.index else ""
        label = f"{known.name}[{index}]" if index else known.name
        words = [word.text for word in statement.words]
        text = " ".join(words if known.type.endswith("list") else words[:1])
        if len(words) > 1 and known.type in ("int", "float", "duration", "duration-pair", "enum", "bool"):
            self.remarks.warn("misread-value", f"only the first word of {label} is read", span)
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
        self._enter(section, name, "" if index == "0" else index, "=", text, span, label, known)

    def _add_object(self, statement: Statement, known: names.Entry) -> None:
        parent, span = known.name, statement.span
        index = statement.index.text if statement.index and parent != "SYSCFG" else ""
        label = f"{parent}[{index}]" if index else parent
        if parent not in (*_NAMED_OBJECTS, "SYSCFG", "SCHEDCFG"):
            if known.affects_scheduling:
                self.remarks.not_simulated.append(Notice(parent, f"{label} is not simulated", span))
            return
        if parent in _NAMED_OBJECTS and not index:
            self.remarks.warn("ignored-setting", f"{parent} has no effect: it needs a name in brackets", span)
            return
        if any(word.templated for word in statement.words):
            self._unknown_value(parent, span)
        elif statement.words:
            self.remarks.warn("stray-text", f"text outside NAME=value pairs is lost from {label}", span)
        self._check_length(label, " ".join(f"{p.name.text}={p.value.text}" for p in statement.pairs), span)
        section = self.section(parent, self._index(parent, index, span), span)
        for pair in statement.pairs:
            self._add_attribute(section, parent, label, pair)

    def _index(self, parent: str, index: str, span: Span) -> str:
        """A class, a QOS or a reservation may really be called `default`."""
        if index.upper() != DEFAULT or index == DEFAULT or parent in ("CLASSCFG", "QOSCFG", "SRCFG"):
            return index
        if self.dialect.has(Behaviour.EXACT_SPELLING):
            self.remarks.warn("misread-value", f"Maui takes {index} for an ordinary name, not DEFAULT", span)
            return index
        self.remarks.assume("lower-case-default", f"{parent}[{index}] is taken to mean DEFAULT", span)
        return DEFAULT

    def _add_attribute(self, section: Section, parent: str, owner: str, pair: Pair) -> None:
        name, text = pair.name.text.upper(), pair.value.text
        index = pair.index.text if pair.index else ""
        label = f"{owner} {name}[{index}]" if index else f"{owner} {name}"
        known = names.attribute(parent, name)
        if pair.name.templated or pair.value.templated or (pair.index and pair.index.templated):
            if known is None or known.affects_scheduling:
                self._unknown_value(name if known else parent, pair.span)
        elif known and (why := self._why_ignored(pair.name.text, known)):
            if known.affects_scheduling:
                self.remarks.warn("ignored-setting", f"{label} has no effect: {why}", pair.span)
        elif known is None:
            message = f"{label} is not an attribute that we know, so it is not simulated"
            self.remarks.not_simulated.append(Notice(name, message, pair.span))
        else:
            cuts = self.dialect.has(Behaviour.VALUES_CUT_OFF) and parent in (*CREDENTIAL_PARAMETERS, "SYSCFG")
            if cuts and len(text) > _LONGEST_ATTRIBUTE:
                text = text[:_LONGEST_ATTRIBUTE]
                message = f"{label} may not mean what it says: Maui reads its first {len(text)} characters"
                self.remarks.warn("misread-value", message, pair.span)
            self._enter(section, name, index, pair.operator, text, pair.span, label, known)

    def _enter(
        self,
        section: Section,
        name: str,
        index: str,
        operator: str,
        text: str,
        span: Span,
        label: str,
        known: names.Entry,
    ) -> None:
        keywords = frozenset(known.keywords(self.dialect.name))
        matters = known.affects_scheduling or name == "TRIGGER"  # a trigger may run any command
        entry = Entry(name, index, operator, text, span, label, len(self._entries), keywords, matters)
        self._entries.append(entry)
        section.entries.setdefault(name, []).append(entry)

    def _check_length(self, label: str, text: str, span: Span) -> None:
        if self.dialect.has(Behaviour.VALUES_CUT_OFF) and len(text) > _LONGEST_LINE:
            message = f"{label} may not mean what it says: Maui cuts a line at {_LONGEST_LINE} characters"
            self.remarks.warn("misread-value", message, span)

    def _unknown_value(self, name: str, span: Span) -> None:
        message = "this setting comes from a template, so its value is unknown and it is not simulated"
        self.remarks.not_simulated.append(Notice(name, message, span))
