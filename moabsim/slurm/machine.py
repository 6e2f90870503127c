"""The nodes and partitions of slurm.conf."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

import attrs

from moabsim.diagnostics import InputError, Notice, Span
from moabsim.policy.model import Kind, Measure, NodeAccess, Setting
from moabsim.policy.model.accounting import Partition
from moabsim.policy.model.credentials import Names
from moabsim.policy.model.slurm_rules import SlurmBound
from moabsim.policy.slurm.names import NODES_UNAVAILABLE
from moabsim.policy.slurm.resources import CPU, MEMORY, NODE, per_node
from moabsim.slurm import harmless
from moabsim.slurm.conf import Conf
from moabsim.slurm.options import ConfOptions, Option
from moabsim.slurm.selection import Selection, amount, read_preempt_mode, read_sizing
from moabsim.workload import limits
from moabsim.workload.model import Counts, Node
from moabsim.workload.states import is_down
from moabsim.workload.tally import BadRecord

_STATES = ("UP", "DOWN", "DRAIN", "INACTIVE")
# No setting gives these bounds, so they are named for where they come from.
_ALL_IT_HAS = ("all its CPUs", "all its nodes")
_ALL_THAT_IS_UP = ("the rest are down or drained",) * 2
_PLENTY = 1 << 20  # of a resource that jobs do not use up


class SlurmCluster:
    def __init__(self, conf: Conf, selection: Selection) -> None:
        self.not_simulated: list[Notice] = []
        self.nodes: dict[str, Node] = {}  # in the order in which Slurm prefers them
        self.partitions: dict[str, Partition] = {}
        self.members: dict[str, Setting[tuple[str, ...]]] = {}  # the nodes of each partition
        self.default_partition = ""
        self.grains: dict[str, int] = {}
        self.task_grains: dict[str, int] = {}
        self._memory: dict[str, int] = {}  # with what is kept for the system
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
            self.not_simulated += line.left_out(harmless.PARTITION, harmless.KNOWN)

    def resources(self, names: Iterable[str]) -> Counter[str]:
        """All that these nodes have."""
        total: Counter[str] = Counter()
        for name in names:
            node = self.nodes[name]
            for resource, count in ((CPU, node.procs), (MEMORY, self._memory[name]), (NODE, 1), *node.gres):
                total[resource] += count
        return total

    def _add_nodes(self, conf: Conf) -> None:
        weights: dict[str, int] = {}
        for line in conf.with_defaults("nodename"):
            names, memory = line.take("NodeName"), line.count("RealMemory") or 0
            procs, grain, task_grain = self._processors(line)
            features = line.take("Feature", "Features")
            model = Node(
                "",
                procs,
                max(int(self._selection.tracks_memory), memory - (line.count("MemSpecLimit") or 0)),
                tuple(filter(None, features.text.split(","))) if features else (),
                read_resources(line.take("Gres")),
                down=_is_down(line.take("State")),
            )
            weight = line.count("Weight") or 1
            for name in names.hosts() if names else ():
                if name in self.nodes:
                    raise InputError(f"node {name} is defined twice", line.span)
                self.nodes[name], weights[name] = attrs.evolve(model, name=name), weight
                self._memory[name] = memory or 1
                if grain > 1:
                    self.grains[name] = grain
                if task_grain > 1:
                    self.task_grains[name] = task_grain
            if len(self.nodes) > limits.MAX_NODES:
                raise InputError(f"there are more than the limit of {limits.MAX_NODES:,} nodes", line.span)
            self.not_simulated += line.left_out(harmless.NODE, harmless.KNOWN)
        self.nodes = dict(sorted(self.nodes.items(), key=lambda item: weights[item[0]]))

    def _processors(self, line: ConfOptions) -> tuple[int, int, int]:
        """Those that jobs may use; how many of them a job gets together; and how many a task gets."""
        boards, sockets = line.count("Boards") or 1, line.count("Sockets", "SocketsPerBoard")
        cores, threads = line.count("CoresPerSocket") or 1, line.count("ThreadsPerCore") or 1
        procs = line.count("CPUs", "Procs") or boards * (sockets or 1) * cores * threads
        if procs > limits.MAX_NODE_PROCS:
            raise InputError(f"a node may have at most {limits.MAX_NODE_PROCS:,} CPUs", line.span)
        if sockets and procs <= boards * sockets * cores:  # then a CPU is a core, or even a socket
            cores, threads = max(1, procs // (boards * sockets)), 1
        kept = (line.count("CoreSpecCount") or 0) * threads
        if listed := line.take("CpuSpecList"):
            numbers = attrs.evolve(listed, text=f"[{listed.text}]").hosts()
            kept = len({int(number) // threads for number in numbers}) * threads
        if kept >= procs:
            raise InputError("all the CPUs of this node are kept for the system", line.span)
        return procs - kept, self._selection.grain(cores, threads), self._selection.task_grain(threads)

    def _named(self, option: Option | None) -> list[str]:
        if option is None:
            return []
        if option.text.upper() == "ALL":
            return list(self.nodes)
        names = [name for item in option.hosts() for name in self._sets.get(item, [item])]
        if unknown := next((name for name in names if name not in self.nodes), None):
            raise InputError(f"{option.key} names {unknown}, which no NodeName line defines", option.span)
        return list(dict.fromkeys(names))

    def _add_partition(self, line: ConfOptions) -> None:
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
        ) -> SlurmBound:
            return SlurmBound(
                label,
                measure,
                least,
                most,
                owner,
                rejects and reason != NODES_UNAVAILABLE,
                line.span,
                slurm=reason,
            )

        def capacity(
            labels: tuple[str, str], nodes: list[Node], of_procs: str, of_nodes: str
        ) -> tuple[SlurmBound, ...]:
            return (
                bound(labels[0], Measure.PROC, sum(node.procs for node in nodes), of_procs),
                bound(labels[1], Measure.NODE, len(nodes), of_nodes),
            )

        widest = max((node.procs for node in nodes), default=None)
        fits_a_node = SlurmBound(
            "its largest node", Measure.PPN, None, widest, owner, True, line.span, slurm="BadConstraints"
        )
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
        if most := amount(line, "MaxMemPerNode") or selection.most_mem_per_node:
            limit = SlurmBound("MaxMemPerNode", Measure.GRES, None, most.value, owner, rejects, most.span)
            bounds["memory"] = attrs.evolve(limit, slurm="MaxMemPerLimit", resource=per_node(MEMORY))
        both, billing = line.take("Priority"), line.take("TRESBillingWeights")  # `Priority` is the old name
        factor, tier = (line.take(key) or both for key in ("PriorityJobFactor", "PriorityTier"))
        self.partitions[name] = Partition(
            name=name,
            span=line.span,
            qos=line.text("QOS").lower().replace("n/a", ""),
            state=Setting(state.keyword(*_STATES), state.span) if state else Setting("UP"),
            bounds={flag: each for flag, each in bounds.items() if each.least or each.most is not None},
            capacity=(fits_a_node, *capacity(_ALL_IT_HAS, nodes, "PartitionConfig", "PartitionNodeLimit")),
            capacity_up=capacity(_ALL_THAT_IS_UP, up, NODES_UNAVAILABLE, NODES_UNAVAILABLE)
            if len(up) < len(nodes)
            else (),
            allowed=dict(_lists(line, "Allow")),
            denied=dict(_lists(line, "Deny")),
            node_access=self._access(line),
            priority=Setting((factor.count() or 0) if factor else 1, line.span),
            overrun=Setting(overrun.seconds(), overrun.span) if overrun else Setting(0),
            default_walltime=usual or longest,
            sizing=read_sizing(line, selection.sizing),
            tier=Setting(tier.count() or 0, tier.span) if tier else Setting(1),
            preempt_mode=read_preempt_mode(
                line.take("PreemptMode"), selection.preempt_mode, self.not_simulated
            ),
            resources=self.resources(self.members[name].value),
            billing=billing.weights(self.not_simulated) if billing else {},
        )

    def _access(self, line: ConfOptions) -> Setting[NodeAccess]:
        sharing, one_user = line.take("OverSubscribe", "Shared"), line.take("ExclusiveUser")
        if newer := line.take("Exclusive"):  # Slurm 26.05's name for both
            kind = newer.keyword("NO", "NONE", "NODE", "USER", "TOPO")
            if kind in ("NODE", "TOPO"):
                self.not_simulated += [newer.left_out("TOPO")] if kind == "TOPO" else []
                return Setting(NodeAccess.SINGLEJOB, newer.span)
            one_user = attrs.evolve(newer, text="YES") if kind == "USER" else one_user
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
    """`gpu:4` or `matlab`. Those of `gpu:a100:4` count as `gpu`, and again as `gpu:a100`."""
    counts: Counter[str] = Counter()
    if option is None:
        return ()
    for word in attrs.evolve(option, text=re.sub(r"\(.*?\)", "", option.text)).words():
        name, *rest = word.split(":")
        count = 1
        if rest and re.fullmatch(r"[0-9]+[kmgtp]?", rest[-1]):
            count = attrs.evolve(option, text=rest.pop()).count() or 0
        if "no_consume" in rest:
            rest.remove("no_consume")
            count *= _PLENTY
        for each in (name, f"{name}:{rest[0]}") if rest else (name,):
            counts[each] += count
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


def _lists(line: ConfOptions, prefix: str) -> Iterator[tuple[Kind, Names]]:
    for kind, suffix in ((Kind.ACCOUNT, "Accounts"), (Kind.QOS, "Qos")):
        if (option := line.take(prefix + suffix)) and option.words() not in ((), ("all",)):
            yield kind, Setting(option.words(), option.span)
