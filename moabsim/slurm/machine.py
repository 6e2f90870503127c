"""The nodes and partitions of slurm.conf."""

import math
from collections.abc import Iterator, Mapping

import attrs

from moabsim.diagnostics import InputError, Notice, Span
from moabsim.policy.credentials import Names
from moabsim.policy.model import Bound, Kind, Measure, NodeAccess, Setting
from moabsim.policy.slurm.accounting import Partition
from moabsim.policy.slurm.names import NODES_UNAVAILABLE
from moabsim.slurm import harmless
from moabsim.slurm.conf import Conf
from moabsim.slurm.options import Option, Options
from moabsim.workload import limits
from moabsim.workload.model import Counts, Node
from moabsim.workload.states import is_down
from moabsim.workload.tally import BadRecord

_STATES = ("UP", "DOWN", "DRAIN", "INACTIVE")


@attrs.frozen
class Selection:
    """What the cluster's own settings say of how nodes are handed out."""

    access: Setting[NodeAccess]
    tracks_memory: bool
    partition_limits_reject: bool
    default_mem: Option | None
    overrun: Option | None


class Machine:
    def __init__(self, conf: Conf, selection: Selection) -> None:
        self.not_simulated: list[Notice] = []
        self.nodes: dict[str, Node] = {}  # in the order in which Slurm prefers them
        self.partitions: dict[str, Partition] = {}
        self.members: dict[str, Setting[tuple[str, ...]]] = {}  # the nodes of each partition
        self.default_partition = ""
        self._selection = selection
        self._sets: dict[str, list[str]] = {}
        self._add_nodes(conf)
        for line in conf.records["nodeset"]:
            name, feature = line.text("NodeSet"), line.text("Feature")
            featured = [node.name for node in self.nodes.values() if feature in node.features]
            self._sets[name] = self._named(line.take("Nodes")) + featured
        for line in conf.records["downnodes"]:
            names, state = self._named(line.take("DownNodes")), line.take("State")
            self.nodes |= {
                name: attrs.evolve(self.nodes[name], down=not state or _is_down(state)) for name in names
            }
        for line in conf.with_defaults("partitionname"):
            self._add_partition(line)
            self.not_simulated += line.left_out(harmless.PARTITION)

    def _add_nodes(self, conf: Conf) -> None:
        weights: dict[str, int] = {}
        for line in conf.with_defaults("nodename"):
            names, memory = line.take("NodeName"), line.count("RealMemory")
            shape = [
                line.count(*keys) or 1
                for keys in (
                    ["Boards"],
                    ["Sockets", "SocketsPerBoard"],
                    ["CoresPerSocket"],
                    ["ThreadsPerCore"],
                )
            ]
            procs = line.count("CPUs", "Procs") or math.prod(shape)
            if procs > limits.MAX_NODE_PROCS:
                raise InputError(f"a node may have at most {limits.MAX_NODE_PROCS:,} CPUs", line.span)
            features = line.take("Feature", "Features")
            model = Node(
                "",
                procs,
                (memory or 0) if self._selection.tracks_memory else 0,
                tuple(filter(None, features.text.split(","))) if features else (),
                read_resources(line.take("Gres")),
                down=_is_down(line.take("State")),
            )
            weight = line.count("Weight") or 1
            for name in names.hosts() if names else ():
                if name in self.nodes:
                    raise InputError(f"node {name} is defined twice", line.span)
                self.nodes[name], weights[name] = attrs.evolve(model, name=name), weight
            if len(self.nodes) > limits.MAX_NODES:
                raise InputError(f"there are more than the limit of {limits.MAX_NODES:,} nodes", line.span)
            self.not_simulated += line.left_out(harmless.NODE)
        self.nodes = dict(sorted(self.nodes.items(), key=lambda item: weights[item[0]]))

    def _named(self, option: Option | None) -> list[str]:
        if option is None:
            return []
        if option.text.upper() == "ALL":
            return list(self.nodes)
        names = [name for item in option.hosts() for name in self._sets.get(item, [item])]
        if unknown := next((name for name in names if name not in self.nodes), None):
            raise InputError(f"{option.key} names {unknown}, which no NodeName line defines", option.span)
        return list(dict.fromkeys(names))

    def _add_partition(self, line: Options) -> None:
        name, selection = line.text("PartitionName"), self._selection
        if name in self.partitions:
            raise InputError(f"partition {name} is defined twice", line.span)
        if (default := line.take("Default")) and default.is_yes():
            self.default_partition = name
        self.members[name] = Setting(tuple(self._named(line.take("Nodes"))), line.span)
        nodes = [self.nodes[node] for node in self.members[name].value]
        up = [node for node in nodes if not node.down]
        owner, rejects = (Kind.CLASS, name), selection.partition_limits_reject

        def bound(
            label: str, measure: Measure, most: int | None, reason: str, least: int | None = None
        ) -> Bound:
            return Bound(
                label, measure, least, most, owner, rejects and reason != NODES_UNAVAILABLE, line.span, reason
            )

        def capacity(label: str, nodes: list[Node], reason: str) -> tuple[Bound, ...]:
            procs = sum(node.procs for node in nodes)
            return bound(label, Measure.NODE, len(nodes), reason), bound(label, Measure.PROC, procs, reason)

        widest = max((node.procs for node in nodes), default=None)
        fits_a_node = Bound("CPUs", Measure.PPN, None, widest, owner, True, line.span, "BadConstraints")
        longest, usual = (_seconds(line.take(key)) for key in ("MaxTime", "DefaultTime"))
        bounds = {
            "partitionmaxnodes": bound(
                "MaxNodes", Measure.NODE, line.count("MaxNodes"), "PartitionNodeLimit"
            ),
            "partitionminnodes": bound(
                "MinNodes", Measure.NODE, None, "PartitionNodeLimit", line.count("MinNodes")
            ),
            "partitiontimelimit": bound(
                "MaxTime", Measure.WC, longest.value if longest else None, "PartitionTimeLimit"
            ),
        }
        state, overrun = line.take("State"), line.take("OverTimeLimit") or selection.overrun
        default_mem = line.take("DefMemPerCPU") or selection.default_mem
        per_cpu = default_mem.count() if default_mem and selection.tracks_memory else None
        factor = line.count("PriorityJobFactor")
        self.partitions[name] = Partition(
            name=name,
            span=line.span,
            qos=line.text("QOS").lower().replace("n/a", ""),
            state=Setting(state.keyword(*_STATES), state.span) if state else Setting("UP"),
            bounds={flag: each for flag, each in bounds.items() if each.least or each.most is not None},
            capacity=(fits_a_node, *capacity("Nodes", nodes, "PartitionConfig")),
            capacity_up=capacity("the rest are down or drained", up, NODES_UNAVAILABLE)
            if len(up) < len(nodes)
            else (),
            allowed=dict(_lists(line, "Allow")),
            denied=dict(_lists(line, "Deny")),
            node_access=self._access(line),
            priority=Setting(1 if factor is None else factor, line.span),
            overrun=Setting(overrun.seconds(), overrun.span) if overrun else Setting(0),
            default_walltime=usual or longest,
            default_mem=Setting(per_cpu, default_mem.span) if default_mem and per_cpu else None,
        )

    def _access(self, line: Options) -> Setting[NodeAccess]:
        sharing, one_user = line.take("OverSubscribe", "Shared"), line.take("ExclusiveUser")
        if sharing:
            mode = attrs.evolve(sharing, text=sharing.text.partition(":")[0])
            if mode.keyword("NO", "EXCLUSIVE", "YES", "FORCE") == "EXCLUSIVE":
                return Setting(NodeAccess.SINGLEJOB, sharing.span)
            if sharing.text.upper() not in ("NO", "FORCE:1"):
                self.not_simulated.append(sharing.left_out("running several jobs on one CPU"))
        if one_user and one_user.is_yes() and self._selection.access.value is NodeAccess.SHARED:
            return Setting(NodeAccess.SINGLEUSER, one_user.span)
        return self._selection.access

    def check_qos(self, known: Mapping[str, object], table: Span) -> None:
        for partition in self.partitions.values():
            if partition.qos and partition.qos not in known:
                message = f"partition {partition.name} names the QOS {partition.qos}, which is not in {table}"
                raise InputError(message, partition.span, "save there the output of: sacctmgr -P show qos")


def read_resources(option: Option | None) -> Counts:
    """`gpu:4`, `gpu:a100:4` or `matlab`, added up by name whatever the type."""
    if option is None:
        return ()
    counts: dict[str, int] = {}
    for word in option.words():
        name, *rest = word.partition("(")[0].split(":")
        count = attrs.evolve(option, text=rest[-1]).count() if rest and rest[-1][:1].isdigit() else 1
        counts[name] = counts.get(name, 0) + (count or 0)
    return tuple(counts.items())


def _is_down(state: Option | None) -> bool:
    """In slurm.conf, UNKNOWN is the healthy default."""
    if state is None or state.text.upper() == "UNKNOWN":
        return False
    try:
        return is_down(state.text)
    except BadRecord:
        raise state.error("a node's state, such as UNKNOWN, DOWN or DRAIN") from None


def _seconds(option: Option | None) -> Setting[int] | None:
    seconds = option.seconds() if option and option.text.upper() != "NONE" else None
    return Setting(seconds, option.span) if option and seconds else None


def _lists(line: Options, prefix: str) -> Iterator[tuple[Kind, Names]]:
    for kind, suffix in ((Kind.ACCOUNT, "Accounts"), (Kind.QOS, "Qos")):
        if (option := line.take(prefix + suffix)) and option.words() not in ((), ("all",)):
            yield kind, Setting(option.words(), option.span)
