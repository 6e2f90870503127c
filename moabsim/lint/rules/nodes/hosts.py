"""Host lists."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from moabsim.lint.context import Context
from moabsim.lint.registry import ERROR, NOTE, WARNING, DraftFinding, Example, rule
from moabsim.lint.rules.nodes.host_items import (
    PLAIN_NAME,
    HostItem,
    digits_in_class,
    host_items,
    names_in_pattern,
    names_in_range,
    patterns_for,
)
from moabsim.lint.wording import cited
from moabsim.phrases import listed
from moabsim.policy.dialect import MAUI, Behaviour
from moabsim.policy.model.credentials import DEFAULT
from moabsim.policy.model.hosts import NUMERIC_BRACKETS, HostList, read_hosts

_LAB = "SRCFG[lab] GROUPLIST=lab HOSTLIST="
_TWO_NODES = "NODECFG[n1] SPEED=1.0\nNODECFG[n10] SPEED=1.0\n"
_NODES = "name,procs\nn1,8\nn2,8\nn10,8\n"
_WILDCARD = re.compile(r"\^?([\w.-]*\w)\*")


def _numeric_brackets(item: HostItem) -> str:
    """The inside of the first brackets that only make sense as numbers. `[135]` and `[013-5]` are classes."""
    for inside in NUMERIC_BRACKETS.findall(item.text) if item.prefix in ("", "x:") else ():
        parts = [part.split("-") for part in inside.split(",")]
        ascending = all(len(ends[0]) <= len(ends[-1]) and int(ends[0]) <= int(ends[-1]) for ends in parts)
        if ascending and any(len(ends[-1]) > 1 and (len(ends) > 1 or len(parts) > 1) for ends in parts):
            return str(inside)
    return ""


@rule(
    "host-range-is-regex",
    moab=WARNING,
    maui=ERROR,
    bad=[
        _LAB + "n[1-16]",
        _LAB + "gpu1,^n0[08-12]$",
        _LAB + "n[10,12]",
        Example(_LAB + "r:n[1-16]", dialect="maui"),
        Example("CLASSCFG[gpu] HOSTLIST=g[01-12]", dialect="moab"),
    ],
    good=[
        _LAB + "^n[1-9]$,^n1[0-6]$",
        _LAB + "^n[135]$,^m[013-5]$,^k[0-24-9]$,^g[0-9]{2}$",
        Example(_LAB + "r:n[1-16],m[01-12]", dialect="moab"),
    ],
)
def host_range_is_regex(context: Context) -> Iterator[DraftFinding]:
    """Brackets in a host list look like a range of numbers.

    A host list holds regular expressions, in which brackets match one character: `n[1-16]` is `n1` or
    `n6`, followed by anything. How Moab reads it is unknown; moabsim simulates it there as a range.
    With `--nodes`, the message names the nodes that are missed.

    Fix: write a true expression; in Moab, `r:n[1-16]`.
    """
    for item in host_items(context):
        if not (inside := _numeric_brackets(item)):
            continue
        reader = context.scheduler_does(Behaviour.HOSTS_ARE_PATTERNS, "read")
        if read_hosts([item.text], MAUI).bad_patterns:
            effect = "which is not valid and matches no node"
        else:
            effect = f"where [{inside}] is one character out of {listed(digits_in_class(inside), 10)}"
        bare = item.text.removeprefix("r:")
        meant = names_in_range(bare)
        patterns = patterns_for(meant or [])
        if not context.has(Behaviour.HOSTS_ARE_PATTERNS):
            help = f"write r:{bare.removeprefix('^').removesuffix('$')}"
        elif 0 < len(patterns) <= 8:
            help = f"write {','.join(patterns)}"
        else:
            help = "write one expression for each ten, as in ^n[1-9]$,^n1[0-6]$"
        message = f"{reader} {item.text} as a regular expression, {effect}"
        yield DraftFinding(item.span, message + _difference(item, meant, context.node_names), help)


def _difference(item: HostItem, meant: list[str] | None, nodes: Sequence[str]) -> str:
    if not meant or not nodes:
        return ""
    wanted = dict.fromkeys(HostList(frozenset(meant)).select(nodes))
    taken = dict.fromkeys(HostList(patterns=(item.text,)).select(nodes))
    wrong = {
        "misses": [name for name in wanted if name not in taken],
        "also takes": [name for name in taken if name not in wanted],
    }
    return "".join(f"; it {verb} {listed(names, 8)}" for verb, names in wrong.items() if names)


@rule(
    "host-pattern-unanchored",
    moab=NOTE,
    maui=WARNING,
    bad=[
        _TWO_NODES + _LAB + "n1",
        _TWO_NODES + "NODECFG[login1] SPEED=1.0\n" + _LAB + "n1,n10",
        Example(_LAB + "^n[1-2]", nodes=_NODES),
        Example(_LAB + "n1*", nodes=_NODES),
    ],
    good=[
        _TWO_NODES + _LAB + "^n1$",
        _TWO_NODES + _LAB + "n1,n10",
        _TWO_NODES + _LAB + "n",
        "NODECFG[n1.example.org] SPEED=1.0\n" + _LAB + "n1",
        Example(_LAB + "n1", nodes="12x8"),
        Example(_LAB + "^n[0-9]+,n*", nodes=_NODES),
        Example(_TWO_NODES + _LAB + "l:n1", dialect="moab"),
    ],
)
def host_pattern_unanchored(context: Context) -> Iterator[DraftFinding]:
    """An item of a host list also matches nodes that it does not seem to name.

    It is a regular expression that may match anywhere in a name, so `n1` also takes `n10` and `login1`.
    Nodes are known from `NODECFG` lines and from `--nodes`. With `--nodes`, patterns such as `n[1-2]`
    and `n1*` are checked too. How Moab matches is unknown.

    Fix: anchor it, as in `^n1$`.
    """
    items = [item for item in host_items(context) if item.prefix in ("", "x:")]
    known = context.node_names or [name for name in context.policy.nodes if name != DEFAULT]
    containing = _containing({item.text.lower() for item in items if PLAIN_NAME.fullmatch(item.text)}, known)
    meant_by_owner: dict[str, set[str]] = defaultdict(set)
    strays = []
    for item in items:
        matched = containing.get(item.text.lower())
        if matched is None and not _numeric_brackets(item):
            matched = HostList(patterns=(item.text,)).select(context.node_names)
        meant = _seeming(item.text, matched or [])
        meant_by_owner[item.owner].update(meant)
        strays.append((item, matched or []))
    for item, matched in strays:
        if extra := [name for name in matched if name not in meant_by_owner[item.owner]]:
            verb = (
                "so it also takes"
                if context.has(Behaviour.HOSTS_ARE_PATTERNS)
                else "so Moab may, like Maui, also give it"
            )
            yield DraftFinding(
                item.span,
                f"{item.text} in {item.owner} is a regular expression, {verb} {listed(extra)}",
                help=f"write {_anchored(item.text, matched)}",
            )


def _containing(texts: set[str], names: Sequence[str]) -> dict[str, list[str]]:
    """The names that hold each text. Trying every text on every name would take quadratic time."""
    found: dict[str, list[str]] = {text: [] for text in texts}
    lengths = set(map(len, texts))
    for name in names:
        lower = name.lower()
        parts = {lower[start : start + size] for size in lengths for start in range(len(name) - size + 1)}
        for text in parts & texts:
            found[text].append(name)
    return found


def _seeming(text: str, matched: list[str]) -> list[str]:
    """Those of the matched nodes that the item seems to name: all of them, if it is plainly a pattern."""
    if wildcard := _WILDCARD.fullmatch(text):
        return [name for name in matched if name.lower().startswith(wildcard[1].lower())]
    spelt = {name.lower() for name in names_in_pattern(text) or ()}
    whole = [name for name in matched if not spelt.isdisjoint((name.lower(), name.lower().partition(".")[0]))]
    if whole or not (text[-1].isdigit() and spelt):
        return whole or matched
    return [name for name in matched if not name.lower().partition(text.lower().lstrip("^"))[2][:1].isdigit()]


def _anchored(text: str, matched: list[str]) -> str:
    if wildcard := _WILDCARD.fullmatch(text):
        return f"^{wildcard[1]}"
    has_domain = "." not in text and any("." in name for name in matched)
    return f"^{text.removeprefix('^').removesuffix('$')}{'[.]' if has_domain else '$'}"


@rule(
    "host-pattern-invalid",
    moab=WARNING,
    maui=WARNING,
    bad=[_LAB + "n[1-4", _LAB + "*gpu", _LAB + "n[9-1]"],
    good=[_LAB + "^n[1-4]$", _LAB + "ALL", _LAB + "n[8-12]", _LAB + "^(n|m)[[:digit:]]{1,3}$"],
)
def host_pattern_invalid(context: Context) -> Iterator[DraftFinding]:
    """An item of a host list is not a valid regular expression.

    It selects no node. Shell wildcards are not understood: any text is `.*`.

    Fix: correct the expression.
    """
    for item in host_items(context):
        if item.reading.bad_patterns and not _numeric_brackets(item):
            message = f"{item.text} is not a valid regular expression, so it gives {item.owner} no node"
            yield DraftFinding(
                item.span, message, "close every bracket, let ranges ascend, and write .* for any text"
            )


@rule(
    "host-matches-nothing",
    moab=WARNING,
    maui=WARNING,
    bad=[Example(_LAB + "^n1$,^gpu", nodes=_NODES), Example("NODECFG[n01] SPEED=2", nodes=_NODES)],
    good=[
        Example(_LAB + "^n1$,^N2$", nodes=_NODES),
        Example(_LAB + "^gpu", nodes="4x8"),
        Example("NODECFG[DEFAULT] SPEED=2\nNODECFG[n1.example.org] SPEED=1", nodes=_NODES),
    ],
    needs="--nodes",
)
def host_matches_nothing(context: Context) -> Iterator[DraftFinding]:
    """An item of a host list, or a `NODECFG` line, names no node of the cluster.

    The node has been renamed or retired, or the name is misspelt. A `NODECFG` line left over does little
    harm, and is a note. A size such as `--nodes 256x16` has no names to check.

    Fix: correct the name, or delete it.
    """
    if not (nodes := context.node_names):
        return
    known = {form for name in nodes for form in (name, name.partition(".")[0])}
    help = f"correct or delete it; the cluster has {listed(nodes, 4)}"
    for item in host_items(context):
        if item.text in known or _numeric_brackets(item) or item.reading.bad_patterns:
            continue
        if not item.reading.hosts.select(nodes):
            yield DraftFinding(
                item.span, f"{item.text} matches no node, so it adds nothing to {item.owner}", help
            )
    sections = context.sheet.objects("NODECFG")
    known.add(DEFAULT)
    if gone := [name for name in context.policy.nodes if known.isdisjoint((name, name.partition(".")[0]))]:
        yield DraftFinding(
            sections[gone[0]].span,
            f"the cluster has no node named {listed(gone)}, so these settings apply to nothing",
            help,
            related=cited((sections[name].span for name in gone[1:]), "not in the cluster either"),
            severity=NOTE,
        )
