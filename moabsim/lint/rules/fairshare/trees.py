"""Share trees."""

import re
from collections.abc import Iterator, Sequence

from moabsim.catalog.names import attributes
from moabsim.catalog.spelling import did_you_mean, nearest
from moabsim.diagnostics import Span
from moabsim.lint.context import Context
from moabsim.lint.registry import NOTE, WARNING, DraftFinding, rule
from moabsim.lint.wording import cited
from moabsim.phrases import listed
from moabsim.policy.model import Kind
from moabsim.policy.model.credentials import DEFAULT
from moabsim.policy.model.tree import Branch
from moabsim.syntax.xml import Element

_TNODE = ("name", "type", "share", "partition", "qlist", "adef", "limits")
_WEIGHTS = "FSPOLICY DEDICATEDPS\nFSACCOUNTWEIGHT 100\n"
_TREE = """\
FSTREE[root] SHARES=100 MEMBERLIST=chem,phys
FSTREE[chem] SHARES=20 MEMBERLIST=user:ann
FSTREE[phys] SHARES=80 MEMBERLIST=user:bob
"""
_XML = """\
FSTREE[site]
<fstree>
  <tnode name="root" type="acct" share="100">
    <tnode name="chem" type="acct" share="20"/>
    <tnode name="phys" type="acct" share="80"/>
  </tnode>
</fstree>
"""


def _label(branch: Branch) -> str:
    return f"{branch.kind} {branch.name}"


@rule(
    "member-of-no-tree",
    moab=WARNING,
    maui=None,
    bad=[
        _TREE + "FSTREEISREQUIRED TRUE\nACCOUNTCFG[bio] MAXJOB=10",
        _TREE + "FSTREEUSERISREQUIRED TRUE\nUSERCFG[eve] MAXJOB=10",
        _XML + "USERCFG[ann] ADEF=chme",
    ],
    good=[
        _TREE + "FSTREEISREQUIRED TRUE\nACCOUNTCFG[chem] MAXJOB=10\nUSERCFG[ann] ADEF=chem",
        _TREE + "USERCFG[eve] ADEF=chem",
        _XML + "USERCFG[eve] MAXJOB=10\nACCOUNTCFG[DEFAULT] MAXJOB=10",
    ],
    from_absence=True,
)
def member_of_no_tree(context: Context) -> Iterator[DraftFinding]:
    """The config names an account or a user that the share tree leaves out.

    Such jobs get neither priority nor limits from the tree, which is a note. `FSTREEISREQUIRED` is
    understood to keep them from running, and `FSTREEUSERISREQUIRED` to demand the user's own place;
    we could not check either against a manual. Without the latter, a user is reported only if the tree
    has other users and the user has no account.

    Fix: add the member to the tree, or correct the name.
    """
    policy, tree = context.policy, context.policy.tree
    if context.document.templated_trees or context.unsure_of("MEMBERLIST"):
        return
    kinds = {branch.kind for branch in tree.branches.values() if branch.parent}
    rules = policy.tree_rules
    for kind, demand in ((Kind.ACCOUNT, rules.required), (Kind.USER, rules.user_required)):
        required = demand.value and (kind is Kind.USER or kinds <= {Kind.ACCOUNT, Kind.USER})
        absent = {name: span for name, span in _named(context, kind).items() if not tree.named(kind, name)}
        if kind in kinds and absent:
            first, *others = absent.values()
            effect = "may never start" if required else "may get neither priority nor limits from it"
            yield DraftFinding(
                first,
                f"the share tree has no {kind} {listed(list(absent), 4)}, whose jobs {effect}",
                help="add to the tree, or correct the name",
                related=cited(others, "not in the tree either")
                + cited([demand.span] if required else [], "demands a place"),
                severity=None if required else NOTE,
            )


def _named(context: Context, kind: Kind) -> dict[str, Span]:
    """Those that need a place of their own."""
    policy, named = context.policy, {}
    for (of, name), config in policy.credentials.items():
        account = config.default_account
        if kind is Kind.ACCOUNT and account and account.span:
            named[account.value] = account.span
        has_account = of == Kind.USER and (account or config.account_list)
        if of == kind and config.span and (not has_account or policy.tree_rules.user_required.value):
            named[name] = config.span
    return {name: span for name, span in sorted(named.items(), key=lambda item: item[1]) if name != DEFAULT}


@rule(
    "share-of-zero",
    moab=WARNING,
    maui=None,
    bad=[_TREE.replace("=20", "=0"), _XML.replace('"20"', '"0"'), _TREE.replace("=20", "=-5")],
    good=[_TREE, _XML, _TREE.replace("=100", "=0"), _TREE.replace("=20", "=0.5")],
)
def share_of_zero(context: Context) -> Iterator[DraftFinding]:
    """A node of the share tree has a share of 0 or less.

    That does not keep its jobs from running, and any use at all puts it over its share. Moab's formula
    is not published where we could read it, so what else follows is unknown.

    Fix: give it a small share. To keep its jobs from running, give its credential `HOLD=TRUE`.
    """
    for branch in context.policy.tree.branches.values():
        if branch.parent and branch.shares.span and branch.shares.value <= 0:
            yield DraftFinding(
                branch.shares.span,
                f"{_label(branch)} has no share, so any use puts it over its share; its jobs may still run",
                help="give it a small share; to stop its jobs, write HOLD=TRUE on its own *CFG line",
            )


@rule(
    "shares-without-effect",
    moab=WARNING,
    maui=None,
    bad=[_TREE, "FSPOLICY DEDICATEDPS\n" + _XML, _WEIGHTS + "FSWEIGHT 0\n" + _TREE],
    good=[_WEIGHTS + _TREE, "FSPOLICY DEDICATEDPS\nFSUSERWEIGHT 100\n" + _XML, "FSTREE[root] MAXJOB=100"],
    from_absence=True,
)
def shares_without_effect(context: Context) -> Iterator[DraftFinding]:
    """A share tree divides shares, but fairshare is off or has no weight.

    Without `FSPOLICY` no usage is recorded. That the tree also needs `FSACCOUNTWEIGHT` or `FSUSERWEIGHT`
    is moabsim's assumption, so their absence is a note.

    Fix: set `FSPOLICY` and the weights.
    """
    policy, tree = context.policy, context.policy.tree
    shares = [
        branch.shares.span
        for branch in tree.branches.values()
        if branch.parent and branch.shares.span and len(tree.children(branch.parent)) > 1
    ]
    if not shares or context.unsure_of("FSPOLICY", "FSWEIGHT", "FSUSERWEIGHT", "FSACCOUNTWEIGHT"):
        return
    component = policy.priority.fairshare
    weighted = any(term.weight.value for term in component.parts.values())
    if not context.written("FSPOLICY"):
        if not weighted:  # or else fairshare-without-policy says so
            message = "the tree's shares count for nothing: without FSPOLICY, no usage is recorded"
            yield DraftFinding(shares[0], message, "write FSPOLICY DEDICATEDPS, and give FSACCOUNTWEIGHT")
    elif not (weighted and component.weight.value):
        lack = "no fairshare weight is above 0" if component.weight.value else "FSWEIGHT is 0"
        message = f"the tree's shares may count for nothing, as {lack}"
        yield DraftFinding(shares[0], message, "raise FSWEIGHT and FSACCOUNTWEIGHT from 0", severity=NOTE)


@rule("tree-not-read", moab=WARNING, maui=None, bad=[_XML.replace('"80"/>', '"80">')], good=[_XML])
def tree_not_read(context: Context) -> Iterator[DraftFinding]:
    """The XML of a share tree is malformed.

    moabsim then leaves the whole tree out. How much of it Moab would read is unknown.

    Fix: close every `tnode`, and quote every value.
    """
    for problem in context.document.problems:
        if problem.code == "tree-not-read":
            yield DraftFinding(problem.span, problem.message, "close every tnode, and quote every value")


@rule(
    "tree-node-lost",
    moab=WARNING,
    maui=None,
    bad=[
        _TREE.replace("=chem,phys", "=chem"),
        _TREE.replace("user:ann", "usr:ann"),
        _XML.replace('"chem" type="acct"', '"chem" type="project"'),
    ],
    good=[_TREE, _XML],
    from_absence=True,
)
def tree_node_lost(context: Context) -> Iterator[DraftFinding]:
    """A part of a share tree is not joined to its root, or cannot be read.

    Its share and its limits then apply to nobody.

    Fix: name it in its parent's `MEMBERLIST`, or correct its name and type.
    """
    statements = (each for each in context.document.statements if each.name.text.upper() == "FSTREE")
    lines = {
        (each.span.file, line) for each in statements for line in range(each.span.line, each.last_line + 1)
    }
    lines.update((each.span.file, each.span.line) for each in _elements(context.document.share_trees))
    for notice in context.policy.warnings if lines else ():
        lost = notice.code in ("ignored-setting", "unreadable-value")
        if lost and notice.span and (notice.span.file, notice.span.line) in lines:
            yield DraftFinding(notice.span, notice.message)


@rule(
    "unknown-tree-attribute",
    moab=WARNING,
    maui=None,
    bad=[_XML.replace('share="20"', 'shar="20"'), _XML.replace('"20"', '"20" limits="MAXJOBS=4"')],
    good=[_XML.replace('"20"', '"20" qlist="fast" limits="MAXJOB[USER]=4 MAXSUBMITJOBS=8"')],
)
def unknown_tree_attribute(context: Context) -> Iterator[DraftFinding]:
    """A `tnode` of a share tree has an attribute or a limit that is nearly a known one.

    It is probably misspelt, and so sets nothing. Our list is incomplete, so other names are not reported.

    Fix: correct the name.
    """
    for element in _elements(context.document.share_trees):
        limits = re.findall(r"(?<!\S)([\w.]+)[\[=]", element.attributes.get("limits", ""))
        for written, known in ((element.attributes, _TNODE), (limits, list(attributes("FSTREE")))):
            for name in written:
                if name.upper() not in map(str.upper, (*known, *attributes("FSTREE"))) and (
                    close := nearest(name, known)
                ):
                    message = f"{name} is not known in a tnode; unless Moab knows it, it is skipped"
                    yield DraftFinding(element.span, message, did_you_mean(close))


def _elements(elements: Sequence[Element]) -> Iterator[Element]:
    for element in elements:
        yield element
        yield from _elements(element.children)
