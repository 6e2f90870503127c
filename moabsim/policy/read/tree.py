"""Reading FSTREE, in its XML form and its line form."""

import attrs

from moabsim.diagnostics import Span
from moabsim.policy.model import Kind, Setting
from moabsim.policy.model.credentials import CredentialConfig
from moabsim.policy.model.tree import AccountTree, Branch, TreeRules
from moabsim.policy.read import values
from moabsim.policy.read.credentials import read_grant
from moabsim.policy.read.limits import read_limits
from moabsim.policy.read.sections import Section
from moabsim.policy.read.sheet import Sheet
from moabsim.syntax.statements import Pair, Statement, Word
from moabsim.syntax.xml import MAX_DEPTH, Element

ROOT = "root"

_KINDS = {kind.value: kind for kind in Kind} | {"acct": Kind.ACCOUNT}
_PLACING = ("name", "type", "partition")


def read_tree_rules(plain: Section) -> TreeRules:
    multiplier = plain.get(values.read_float, "FSTREETIERMULTIPLIER")
    off = Setting(False)
    return TreeRules(
        multiplier=multiplier if multiplier and multiplier.value > 0 else Setting(1.0),
        required=plain.boolean("FSTREEISREQUIRED") or off,
        user_required=plain.boolean("FSTREEUSERISREQUIRED") or off,
        most_specific_limit=plain.boolean("FSMOSTSPECIFICLIMIT") or off,
    )


def read_tree(sheet: Sheet) -> AccountTree:
    reader = _TreeReader(
        sheet, {name: each for name, each in sheet.objects("FSTREE").items() if each.entries}
    )
    for element in sheet.share_trees:
        reader.add_element(element, "")
    reader.add_lines()
    return AccountTree({key: reader.with_settings(branch) for key, branch in reader.branches.items()})


@attrs.define
class _TreeReader:
    sheet: Sheet
    lines: dict[str, Section]  # those of the line form, by their index
    branches: dict[str, Branch] = attrs.Factory(dict)
    sections: dict[str, Section] = attrs.Factory(dict)  # by key

    def add_element(self, element: Element, parent: str) -> None:
        written = {name.lower(): value.strip() for name, value in element.attributes.items()}
        kind = _KINDS.get(written.get("type", "acct").lower())
        if element.tag.lower() == "tnode" and kind and written.get("name"):
            partition = (
                "" if parent or written.get("partition") in ("ALL", "[ALL]") else written.get("partition", "")
            )
            parent = self._add(kind, written["name"], parent, element.span, partition)
            self.sheet.add_unwritten(_as_statement(parent, written, element.span))
            self.sections[parent] = self.sheet.section("FSTREE", parent, element.span)
        elif element.tag.lower() != "fstree":
            message = (
                "this part of the share tree is left out: it must be a tnode with a name and a known type"
            )
            self.sheet.notices.warn("unreadable-value", message, element.span)
            return
        for child in element.children:
            self.add_element(child, parent)

    def add_lines(self) -> None:
        """Where no node is called root, those that are members of none are taken to lie just below it."""
        lines = {name: section for name, section in self.lines.items() if name not in self.branches}
        members = {name: section.items("MEMBERLIST", split=_split_members) for name, section in lines.items()}
        listed = {item.rpartition(":")[2] for each in members.values() if each for item in each.value}
        tops = [name for name in lines if name not in listed or name.lower() == ROOT]
        roots = [name for name in tops if name.lower() == ROOT]
        if roots or (len(tops) == 1 and members[tops[0]]):
            self._add_line(Kind.ACCOUNT, (roots or tops)[0], "", None, 0)
        elif tops:
            root = self._add(Kind.ACCOUNT, ROOT, "", lines[tops[0]].span)
            for name in tops:
                self._add_line(Kind.ACCOUNT, name, root, None, 1)
        reached = {id(section) for section in self.sections.values()}
        for name, section in lines.items():
            if id(section) not in reached:
                section.take_all(*section.entries)
                message = f"FSTREE[{name}] has no effect: no MEMBERLIST leads to it from {ROOT}"
                self.sheet.notices.warn("ignored-setting", message, section.span)

    def _add_line(self, kind: Kind, name: str, parent: str, listed_at: Span | None, depth: int) -> None:
        section = self.lines.get(name)
        members = (
            section.items("MEMBERLIST", split=_split_members) if section and kind is not Kind.USER else None
        )
        if members and (depth > MAX_DEPTH or name in self.branches):
            why = (
                "it is in the tree already"
                if name in self.branches
                else f"a tree has at most {MAX_DEPTH} levels"
            )
            self.sheet.notices.warn(
                "ignored-setting", f"the member {name} has no effect here: {why}", listed_at
            )
            return
        key = self._add(kind, name, parent, section.span if section else listed_at)
        if section:
            self.sections[key] = section
        for item in members.value if members else ():
            prefix, _, member = item.rpartition(":")
            if members and (of := _KINDS.get(prefix.lower() or "acct")) and member:
                self._add_line(of, member, key, members.span, depth + 1)
            elif members:
                message = "a member cannot be read: write NAME, user:NAME or acct:NAME"
                self.sheet.notices.warn("unreadable-value", message, members.span)

    def _add(self, kind: Kind, name: str, parent: str, span: Span | None, partition: str = "") -> str:
        """An account's key is its name, while that is free. A node that is written twice is one node."""
        branch = Branch("", kind, name, parent, Setting(1.0), span, partition=partition)
        keys = [f"{parent}/{name}" if parent else f"{name}@{partition}", f"{parent}/{kind}:{name}"]
        for key in [name, *keys] if kind is Kind.ACCOUNT else keys:
            there = self.branches.setdefault(key, attrs.evolve(branch, key=key))
            if (there.kind, there.parent, there.partition) == (kind, parent, partition):
                break
        return key

    def with_settings(self, branch: Branch) -> Branch:
        if (section := self.sections.get(branch.key)) is None:
            return branch
        section.changes_nothing("MANAGERS", why="it only says who may manage jobs")
        shares = section.get(values.read_float, "SHARES") or branch.shares
        qos_list, default_qos = read_grant(section, "QLIST", "QDEF")
        config = CredentialConfig(
            span=branch.span,
            limits=read_limits(section, Kind.ACCOUNT),
            qos_list=qos_list,
            default_qos=default_qos,
            default_account=section.word("ADEF"),
        )
        return attrs.evolve(branch, shares=Setting(max(shares.value, 0), shares.span), config=config)


def _split_members(text: str) -> tuple[str, ...]:
    return values.read_list(text, ",")


def _as_statement(key: str, written: dict[str, str], span: Span) -> Statement:
    """The line that would say what a tnode does."""
    settings = [("SHARES" if name == "share" else name, value) for name, value in written.items()]
    settings = [(name, value) for name, value in settings if name not in (*_PLACING, "limits")]
    settings += [item.partition("=")[::2] for item in written.get("limits", "").split()]
    pairs = []
    for label, value in settings:
        name, _, index = label.removesuffix("]").partition("[")
        pairs.append(
            Pair(Word(name, span), Word(index, span) if index else None, "=", Word(value, span), span)
        )
    return Statement(Word("FSTREE", span), Word(key, span), (), tuple(pairs), span)
