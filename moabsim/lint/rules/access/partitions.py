"""Partitions."""

from collections.abc import Iterator

from moabsim.diagnostics import Span
from moabsim.lint.citing import and_more, last_settings, quoted
from moabsim.lint.context import Context
from moabsim.lint.registry import NOTE, WARNING, DraftFinding, Example, rule
from moabsim.lint.rules.access.lists import Lookalikes, cleared_marks, names_in
from moabsim.lint.wording import cited
from moabsim.phrases import listed
from moabsim.policy.dialect import Behaviour
from moabsim.policy.moab.grants import ALL
from moabsim.policy.model import config_of
from moabsim.policy.model.credentials import DEFAULT, SYSTEM
from moabsim.policy.read.written import WrittenSetting

_BUILT_IN = frozenset({DEFAULT, *ALL})
_MAUI_PARTITIONS = 2
_TWO = "NODECFG[n1] PARTITION=main\nNODECFG[n2] PARTITION=test"


def _mentions(context: Context) -> Iterator[tuple[WrittenSetting, str]]:
    for each in last_settings(context):
        if each.pair and each.name in ("PLIST", "PDEF", "PARTITION"):
            yield from ((each, name) for name in names_in(each) if name not in _BUILT_IN)


def _assigned(context: Context) -> dict[str, None]:
    """The partitions that this file puts nodes in, in reading order."""
    return dict.fromkeys(name for each, name in _mentions(context) if each.parent == "NODECFG")


def _from_elsewhere(context: Context) -> set[str]:
    """Those that the node list has, and those that Moab makes or a resource manager may fill."""
    names = {node.partition for node in context.nodes.nodes} if context.nodes else set()
    if not context.has(Behaviour.MAUI_VOCABULARY):
        names.add("SHARED")
        names.update(each.object_name for each in context.settings if each.parent in ("RMCFG", "PARCFG"))
        names.update(name for each, name in _mentions(context) if each.parent == "RMCFG")
    return names


@rule(
    "plist-restricts-nothing",
    moab=NOTE,
    maui=WARNING,
    bad=[f"{_TWO}\nUSERCFG[ann] PLIST=test"],
    good=[f"{_TWO}\nUSERCFG[ann] PLIST=test&", f"{_TWO}\nSYSCFG PLIST=main\nUSERCFG[ann] PLIST=test"],
    from_absence=True,
)
def plist_restricts_nothing(context: Context) -> Iterator[DraftFinding]:
    """A credential has a plain `PLIST`, and `SYSCFG` has none.

    Observed on Maui, the system's list then holds every partition, and lists are joined. Moab's manual
    reads as if the credential's list alone counted.

    Fix: narrow the system's list with `SYSCFG PLIST=`, or end the list with `&`.
    """
    policy = context.policy
    if config_of(policy, SYSTEM).partition_list or context.botched & {"SYSCFG", "PLIST"}:
        return
    everything = _assigned(context).keys()
    cleared = {names.span for names, _ in cleared_marks(context)}
    lines: dict[Span, None] = {}
    lists = (config.partition_list for config in policy.credentials.values())
    for grant in {each.span: each for each in lists if each}.values():
        if not (grant.names and grant.span) or grant.mark or grant.span in cleared:
            continue
        lists_them_all = len(everything) > 1 and everything <= set(grant.names)
        if ALL.isdisjoint(grant.names) and not lists_them_all:
            lines[grant.span] = None
    if lines:
        first, *others = lines
        verb = "will" if context.has(Behaviour.PARTITIONS_OPEN) else "may, as on Maui,"
        yield DraftFinding(
            first,
            f"{quoted(context, first)}{and_more(len(lines), 'list', 'lists')} "
            f"{verb} keep no job out of any partition: "
            "lists are joined, and the system's holds them all",
            help="end the list with &, or narrow the system's with SYSCFG PLIST=",
            related=cited(others, "likewise"),
        )


@rule(
    "empty-partition",
    moab=NOTE,
    maui=WARNING,
    bad=["NODECFG[n1] PARTITION=main\nUSERCFG[ann] PLIST=mian&"],
    good=[
        "NODECFG[n1] PARTITION=main\nUSERCFG[ann] PLIST=main:DEFAULT&",
        "USERCFG[ann] PLIST=main&",
        Example("RMCFG[pbs] TYPE=PBS\nNODECFG[n1] PARTITION=main\nUSERCFG[ann] PLIST=pbs&", dialect="moab"),
    ],
    from_absence=True,
)
def empty_partition(context: Context) -> Iterator[DraftFinding]:
    """A partition is named, but no node is put in it.

    Naming a partition creates it, and jobs that are confined to it never run. This is reported only if
    the file puts nodes in other partitions.

    Fix: correct the name.
    """
    assigned = _assigned(context)
    if not assigned or context.botched & {"PARTITION", "NODECFG"}:
        return
    known, lookalikes = assigned.keys() | _from_elsewhere(context), Lookalikes(assigned)
    choice = f"the nodes are in {listed(list(assigned))}"
    places: dict[tuple[Span, str], list[Span]] = {}
    for each, name in _mentions(context):
        if name not in known:
            places.setdefault((each.statement.span, name), []).append(each.span)
    for (_, name), (first, *others) in places.items():
        meant = lookalikes.of(name)
        yield DraftFinding(
            first,
            f"no NODECFG line puts a node in partition {name}, so no job can run there",
            help=f"did you mean {meant}?" if meant else choice,
            related=cited(others, "likewise"),
        )


@rule(
    "too-many-partitions",
    moab=None,
    maui=WARNING,
    bad=[f"{_TWO}\nNODECFG[n3] PARTITION=gpu"],
    good=[f"{_TWO}\nNODECFG[n3] PARTITION=DEFAULT"],
)
def too_many_partitions(context: Context) -> Iterator[DraftFinding]:
    """Nodes are put in more partitions than a stock Maui has room for.

    Its table holds two, besides `ALL` and `DEFAULT`. The size is set when Maui is compiled, so ignore
    this rule if your build raises it.

    Fix: use node features or reservations in place of partitions, or rebuild Maui.
    """
    first: dict[str, Span] = {}
    for each, name in _mentions(context):
        if each.parent == "NODECFG" and not context.document.templated:
            first.setdefault(name, each.span)
    if len(first) > _MAUI_PARTITIONS:
        names, spans = list(first), list(first.values())[_MAUI_PARTITIONS:]
        yield DraftFinding(
            spans[0],
            f"a stock Maui holds {_MAUI_PARTITIONS} named partitions, and the nodes are in {len(names)}: "
            f"there is no room for {listed(names[_MAUI_PARTITIONS:])}",
            help="use node features or reservations instead, or rebuild Maui with a larger MAX_MPAR",
            related=cited(spans[1:], "likewise"),
        )
