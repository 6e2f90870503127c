"""A Slurm partition for each class, over the nodes that the class may use."""

from collections.abc import Hashable, Iterator, Sequence
from itertools import product
from typing import NamedTuple

from moabsim.phrases import counted, listed
from moabsim.policy.dialect import Behaviour
from moabsim.policy.moab import grants
from moabsim.policy.model import Credentials, Kind, NodeAccess, config_of
from moabsim.policy.model.credentials import DEFAULT, SYSTEM, CredentialConfig
from moabsim.policy.model.hosts import split_hosts
from moabsim.policy.model.nodes import node_config
from moabsim.policy.read.values import INFINITY
from moabsim.slurm.export.draft import Draft
from moabsim.slurm.export.ledger import Topic
from moabsim.slurm.export.names import NODE, PARTITION
from moabsim.slurm.export.setup import PartitionLine, clock_time, host_range, minutes
from moabsim.workload.model import Node

USUAL_CLASS = "batch"
_PEOPLE = (Kind.USER, Kind.GROUP, Kind.ACCOUNT)


def export_partitions(draft: Draft) -> None:
    setup = draft.setup
    areas = list(dict.fromkeys(node.partition for node in draft.nodes))
    # Where the source's partitions differ in whom they admit, each needs a Slurm partition of its own.
    split = len(areas) > 1 and any(config.partition_list for config in draft.written(*_PEOPLE))
    classes, admission, served = draft.roster.classes or [DEFAULT], _Admission(draft), _served(draft)
    layouts: dict[Hashable, list[_Layout]] = {}  # most classes have the same
    for job_class in sorted(classes, key=lambda name: not name):
        config = draft.config(Kind.CLASS, job_class)
        lists = (config.hosts, config.features, config.excluded_features, config.default_features)
        key = (lists, served.get(job_class), admission.key(job_class))
        if key not in layouts:
            nodes = _class_nodes(draft, config, served.get(job_class))
            layouts[key] = list(_lay_out(draft, nodes, admission.through(job_class), split=split))
        for area, members, accounts in layouts[key]:
            name = _name(draft, job_class, area, alone=len(classes) == 1)
            partition = PartitionLine(name, job_class, area, members, accounts=accounts)
            setup.partitions.append(partition)
            setup.of_class.setdefault(job_class, []).append(partition)
            _export_class(draft, partition, config)
    bounds = (bound for job_class in classes for bound in draft.config(Kind.CLASS, job_class).bounds.values())
    if not draft.policy.dialect.has(Behaviour.OVERSIZED_JOBS_WAIT) or any(each.rejects for each in bounds):
        setup.settings["EnforcePartLimits"] = "ALL"
    _note_areas(draft, split=split, several=len(areas) > 1)


def note_empty(draft: Draft) -> None:
    """Partitions with no node, and nodes in no partition."""
    for partition in draft.setup.partitions:
        if not partition.nodes:
            partition.why_closed.append("no node in the listing is open to it")
    placed = set[str]().union(*{partition.nodes for partition in draft.setup.partitions})
    if spare := [node for node in draft.nodes if node.name not in placed]:
        ranges = split_hosts(host_range(draft.names.of(NODE, node.name) for node in spare))
        areas = {node.partition for node in spare} - {draft.node_named[name].partition for name in placed}
        is_unlisted = all(node.partition in areas for node in spare)
        why = "No `PLIST` opens their partition" if is_unlisted else "The source opens them to no class"
        where = listed([f"`{each}`" for each in ranges], 3)
        draft.ledger.gaps.append(f"**No partition has {counted(len(spare), 'node')}:** {where}. {why}.")


def permitted_areas(draft: Draft, job: Credentials) -> tuple[str, ...] | None:
    """The source's partitions that a job may use; None for all."""
    configs = [config for _, config in grants.holders(draft.policy, job)]
    permitted = grants.permitted_partitions(draft.policy, configs)
    return permitted.value if permitted else None


class _Admitted(NamedTuple):
    """The accounts in which somebody may use the source's partitions."""

    anywhere: frozenset[str]
    by_area: dict[str, set[str]]

    def to(self, area: str) -> bool:
        return bool(self.anywhere) or area in self.by_area


class _Admission:
    """People with the same lists are asked about once, and so are classes."""

    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self._known: dict[Hashable, _Admitted] = {}
        levels = {self._lists(Kind.QOS, name): name for name in draft.roster.qos}
        self._levels = ["", *(name for (grant, _), name in levels.items() if grant)]
        self._people: dict[Hashable, tuple[Credentials, set[str]]] = {}
        for seat, people in draft.roster.seats.items():
            for person in (each._replace(group=each.group or DEFAULT) for each in people):
                key = tuple(self._lists(kind, name) for kind, name in zip(_PEOPLE, person, strict=False))
                self._people.setdefault(key, (person, set()))[1].add(seat.account)

    def _lists(self, kind: Kind, name: str) -> tuple[Hashable, Hashable]:
        config = self._draft.config(kind, name)
        grant, default = config.partition_list, config.default_partition
        return grant and (grant.names, grant.mark), default and default.value

    def key(self, job_class: str) -> Hashable:
        return self._lists(Kind.CLASS, job_class)

    def through(self, job_class: str) -> _Admitted:
        key = self.key(job_class)
        if key not in self._known:
            anywhere: set[str] = set()
            by_area: dict[str, set[str]] = {}
            for (person, accounts), qos in product(self._people.values(), self._levels):
                areas = permitted_areas(self._draft, person._replace(job_class=job_class, qos=qos))
                for admitted in (
                    [anywhere] if areas is None else (by_area.setdefault(a, set()) for a in areas)
                ):
                    admitted.update(accounts)
            self._known[key] = _Admitted(frozenset(anywhere), by_area)
        return self._known[key]


class _Layout(NamedTuple):
    area: str
    nodes: frozenset[str]
    accounts: frozenset[str] | None


def _lay_out(draft: Draft, nodes: Sequence[Node], admitted: _Admitted, *, split: bool) -> Iterator[_Layout]:
    by_area: dict[str, list[Node]] = {}
    for node in nodes:
        if admitted.to(node.partition):
            by_area.setdefault(node.partition if split else "", []).append(node)
    if not by_area:
        yield _Layout("", frozenset(), None)
    for area, members in by_area.items():
        accounts, everybody = admitted.anywhere, len(draft.roster.accounts)
        if len(accounts) < everybody:
            accounts = accounts.union(
                *(admitted.by_area.get(each, ()) for each in {n.partition for n in members})
            )
        yield _Layout(
            area, frozenset(node.name for node in members), accounts if len(accounts) < everybody else None
        )


def _served(draft: Draft) -> dict[str, frozenset[str]]:
    """For each class that the listing names, the nodes that list it."""
    served: dict[str, list[str]] = {}
    for node in draft.nodes:
        for name in node.classes:
            served.setdefault(name, []).append(node.name)
    return {name: frozenset(nodes) for name, nodes in served.items()}


def _class_nodes(draft: Draft, config: CredentialConfig, served: frozenset[str] | None) -> Sequence[Node]:
    """As in the engine, a host list comes before the listing, where a node that names no class serves all."""
    nodes: Sequence[Node] = draft.nodes
    if config.hosts:
        nodes = [draft.node_named[name] for name in draft.hosts.select(config.hosts.value)]
    elif served:
        nodes = [node for node in nodes if node.name in served or not node.classes]
    needed, shunned, usual = (
        set(names.value if names else ())
        for names in (config.features, config.excluded_features, config.default_features)
    )
    if needed or shunned:
        nodes = [each for each in nodes if needed <= set(each.features) and shunned.isdisjoint(each.features)]
    text = "`Nodes` of the partition, from those in the node listing."
    draft.ledger.exact(text, config.hosts, config.features, config.excluded_features)
    if usual and (having := [node for node in nodes if usual <= set(node.features)]):
        text = "The partition has only the nodes with these features, even for a job that names others."
        draft.ledger.approximate(text, config.default_features)
        return having
    return nodes


def _name(draft: Draft, job_class: str, area: str, *, alone: bool) -> str:
    if area and alone:
        return draft.names.of(PARTITION, area)
    stem = USUAL_CLASS if job_class in ("", DEFAULT) else job_class
    if area or stem != job_class:
        return draft.names.fresh(PARTITION, f"{stem}-{area}" if area else stem)
    return draft.names.of(PARTITION, job_class)


def _export_class(draft: Draft, partition: PartitionLine, config: CredentialConfig) -> None:
    fields, ledger = partition.fields, draft.ledger
    if default := config.default_walltime or config_of(draft.policy, SYSTEM).default_walltime:
        fields["DefaultTime"] = clock_time(minutes(default.value))
        ledger.carried(
            f"`DefaultTime={fields['DefaultTime']}` on the partition.", rounding(default.value), default
        )
    if (memory := config.default_mem) and draft.tracks_memory:
        fields["DefMemPerCPU"] = str(memory.value)
        ledger.exact(f"`DefMemPerCPU={memory.value}` on the partition.", memory)
    if per_node := config.procs_per_node:
        fields["MaxCPUsPerNode"] = str(per_node.value)
        ledger.exact(f"`MaxCPUsPerNode={per_node.value}` on the partition.", per_node)
    if overrun := config.overrun:
        fields["OverTimeLimit"] = overtime(overrun.value)
        ledger.carried(
            f"`OverTimeLimit={fields['OverTimeLimit']}` on the partition.", rounding(overrun.value), overrun
        )
    if config.hold and config.hold.value:
        partition.close("DOWN", "the class is on hold")
        ledger.exact("`State=DOWN`: the partition takes jobs, and starts none.", config.hold)
    access = config.node_access or draft.policy.node_access
    match access.value:
        case NodeAccess.SHARED:
            ledger.exact("`SelectType=select/cons_tres`, under which jobs share nodes.", access)
        case NodeAccess.SINGLEJOB | NodeAccess.SINGLETASK:
            fields["OverSubscribe"] = "EXCLUSIVE"
            text = (
                "`OverSubscribe=EXCLUSIVE` on the partitions. A job then counts for every CPU of its nodes."
            )
            ledger.approximate(text, access)
        case NodeAccess.SINGLEUSER:
            fields["ExclusiveUser"] = "YES"
            ledger.approximate("`ExclusiveUser=YES`, which is set by partition.", access)
        case _:
            why = "Slurm keeps a node to one job or one user only, so nodes are shared."
            ledger.lost(
                why, "`ExclusiveUser=YES` on the partition, or an MCS plugin", access, topic=Topic.PLACEMENT
            )


def overtime(seconds: int) -> str:
    """Slurm keeps the minutes in 16 bits."""
    return str(min(minutes(seconds), 65533)) if 0 <= seconds < INFINITY else "UNLIMITED"


def rounding(seconds: int) -> list[str]:
    return ["It is rounded up to whole minutes."] if 0 < seconds < INFINITY and seconds % 60 else []


def _note_areas(draft: Draft, *, split: bool, several: bool) -> None:
    ledger = draft.ledger
    is_assumed = any(notice.code == "partition-lists" for notice in draft.policy.assumptions)
    assumed = ["With no `SYSCFG PLIST`, the source may not confine jobs like this."] if is_assumed else []
    homes = [node_config(draft.policy, node.name).partition for node in draft.nodes]
    if split:
        ledger.exact("The node is in the Slurm partitions made from this one.", *homes)
    else:
        spanning = ["A job may now span two of the source's partitions."] if several else []
        ledger.carried("The node is in the Slurm partition of each class that may use it.", spanning, *homes)
    for config in draft.written(Kind.CLASS, SYSTEM[0]):
        ledger.carried("Decides the `Nodes` of the partitions.", assumed, config.partition_list)
    for config in draft.written(*_PEOPLE):
        text = (
            "`AllowAccounts` on the partitions, which admits a whole account if any of its users may enter. "
            "A job names the partitions it wants, as in `--partition=A,B`."
        )
        ledger.approximate(text, config.partition_list)
    for config in draft.written(Kind.USER):
        text = "The other users of its accounts may enter the same partitions."
        is_default = config.partition_list is draft.config(Kind.USER, DEFAULT).partition_list
        ledger.approximate(
            text, None if is_default or not several else config.partition_list, topic=Topic.ACCESS
        )
