"""What slurm.conf says of how nodes are handed out, and of what a job gets without asking."""

from collections.abc import Iterator

import attrs

from moabsim.diagnostics import Notice, Span
from moabsim.policy.model import Allocation, Kind, NodeAccess, PreemptPolicy, Setting
from moabsim.policy.model.accounting import Sizing
from moabsim.slurm.options import ConfOptions, Option

_UNITS = ("cr_cpu", "cr_core", "cr_socket")
_FOLLOWED = {
    *_UNITS,
    *(f"{unit}_memory" for unit in _UNITS),
    *("cr_memory", "cr_lln", "cr_one_task_per_core", "cr_core_default_dist_block"),
}
_PREEMPTORS = {"PREEMPT/NONE": None, "PREEMPT/QOS": Kind.QOS, "PREEMPT/PARTITION_PRIO": Kind.CLASS}
_PREEMPT_MODES = (
    "off",
    "cluster",
    "gang",
    "within",
    "priority",
    "cancel",
    "requeue",
    "suspend",
    "checkpoint",
    "on",
)

PreemptMode = Setting[PreemptPolicy] | None


@attrs.frozen
class Selection:
    access: Setting[NodeAccess]
    consumables: Setting[tuple[str, ...]]
    partition_limits_reject: bool
    sizing: Sizing
    most_mem_per_node: Setting[int] | None
    overrun: Option | None
    preempt_by: Kind | None
    preempt_mode: PreemptMode

    @property
    def tracks_memory(self) -> bool:
        return any(word.endswith("memory") for word in self.consumables.value)

    @property
    def counts_grains(self) -> bool:
        """Under CR_CPU no two jobs share a core either, but a job counts only for the threads it asks for."""
        return not any(word.startswith("cr_cpu") for word in self.consumables.value)

    @property
    def allocation(self) -> Setting[Allocation]:
        if "cr_lln" in self.consumables.value:
            return Setting(Allocation.CPULOAD, self.consumables.span)
        return Setting(Allocation.FIRSTAVAILABLE)

    def grain(self, cores: int, threads: int) -> int:
        """The CPUs that a job gets together, where a socket has so many cores, and a core so many CPUs."""
        units = {word.removesuffix("_memory") for word in self.consumables.value}
        return cores * threads if "cr_socket" in units else threads if units & {"cr_core", "cr_cpu"} else 1

    def task_grain(self, threads: int) -> int:
        return threads if "cr_one_task_per_core" in self.consumables.value else 1

    def assumptions(self, file: str) -> Iterator[Notice]:
        if self.access.span is None:
            message = (
                "there is no SelectType, so jobs share nodes, as from Slurm 23.11; "
                "earlier releases take select/linear, and give each job whole nodes"
            )
            yield Notice("slurm-release", message, Span(file))


def read_selection(settings: ConfOptions, left_out: list[Notice]) -> Selection:
    plugin, enforce = settings.take("SelectType"), settings.take("EnforcePartLimits")
    access, consumables = Setting(NodeAccess.SHARED), Setting[tuple[str, ...]](("cr_core_memory",))
    if plugin:
        linear = plugin.keyword("SELECT/CONS_TRES", "SELECT/CONS_RES", "SELECT/LINEAR") == "SELECT/LINEAR"
        access = Setting(NodeAccess.SINGLEJOB if linear else NodeAccess.SHARED, plugin.span)
        consumables = Setting(() if linear else consumables.value, plugin.span)
    if (listed := settings.take("SelectTypeParameters")) and listed.words():
        left_out += [listed.left_out(word) for word in listed.words() if word not in _FOLLOWED]
        consumables = Setting(listed.words(), listed.span)
    kind = settings.take("PreemptType")
    return Selection(
        access=access,
        consumables=consumables,
        partition_limits_reject=enforce is not None
        and (enforce.text.upper() in ("ALL", "ANY") or enforce.is_yes()),
        sizing=read_sizing(settings, Sizing()),
        most_mem_per_node=amount(settings, "MaxMemPerNode"),
        overrun=settings.take("OverTimeLimit"),
        preempt_by=_PREEMPTORS[kind.keyword(*_PREEMPTORS)] if kind else None,
        preempt_mode=read_preempt_mode(settings.take("PreemptMode"), None, left_out),
    )


def read_sizing(line: ConfOptions, cluster: Sizing) -> Sizing:
    """A partition's default for a CPU or a node takes the place of both of the cluster's."""
    per_proc, per_node = amount(line, "DefMemPerCPU"), amount(line, "DefMemPerNode")
    if not (per_proc or per_node):
        per_proc, per_node = cluster.mem_per_proc, cluster.mem_per_node
    return Sizing(
        per_proc,
        per_node,
        amount(line, "DefMemPerGPU") or cluster.mem_per_gpu,
        amount(line, "DefCpuPerGPU") or cluster.procs_per_gpu,
        amount(line, "MaxMemPerCPU") or cluster.most_mem_per_proc,
    )


def read_preempt_mode(option: Option | None, inherited: PreemptMode, left_out: list[Notice]) -> PreemptMode:
    """None: the jobs are never preempted."""
    if option is None:
        return inherited
    words = option.words()
    if not set(words) <= set(_PREEMPT_MODES):
        raise option.error("OFF, CANCEL, REQUEUE or SUSPEND, maybe with GANG")
    left_out += [option.left_out(word) for word in words if word in ("within", "priority")]
    if "gang" in words:
        left_out.append(option.left_out("taking turns (GANG)"))
    for word in words:
        if (name := "SUSPEND" if word == "on" else word.upper()) in PreemptPolicy.__members__:
            return Setting(PreemptPolicy[name], option.span)
    return None if "off" in words else inherited


def amount(line: ConfOptions, key: str) -> Setting[int] | None:
    """None for 0 and UNLIMITED too."""
    option = line.take(key)
    return Setting(count, option.span) if option and (count := option.count()) else None
