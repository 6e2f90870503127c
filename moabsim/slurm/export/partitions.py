"""A Slurm partition for each class, over the nodes that the class may use."""

from moabsim.policy.credentials import DEFAULT, SYSTEM, CredentialConfig, config_of
from moabsim.policy.dialect import Behaviour
from moabsim.policy.moab import grants
from moabsim.policy.model import Credentials, Kind, NodeAccess
from moabsim.policy.nodes import node_config
from moabsim.policy.read.values import INFINITY
from moabsim.slurm.export.draft import Draft
from moabsim.slurm.export.names import NODE, PARTITION
from moabsim.slurm.export.setup import PartitionLine, clock_time, comma_list, host_range, minutes
from moabsim.workload.model import Node

_PEOPLE = (Kind.USER, Kind.GROUP, Kind.ACCOUNT)
_USUAL_CLASS = "batch"


def export_partitions(draft: Draft) -> None:
    areas = list(dict.fromkeys(node.partition for node in draft.nodes))
    # Where the source's partitions differ in whom they admit, each needs a Slurm partition of its own.
    split = len(areas) > 1 and any(config.partition_list for config in draft.written(*_PEOPLE))
    classes = draft.roster.classes or [DEFAULT]
    for job_class in sorted(classes, key=lambda name: not name):
        config = draft.config(Kind.CLASS, job_class)
        admitted = _accounts_by_area(draft, job_class, areas)
        nodes = [node for node in _class_nodes(draft, config) if admitted[node.partition]]
        used = [area for area in areas if any(node.partition == area for node in nodes)]
        for area in used if split and used else [""]:
            name = _name(draft, job_class, area, alone=len(classes) == 1)
            members = [node.name for node in nodes if area in ("", node.partition)]
            partition = PartitionLine(name, job_class, area, members)
            draft.setup.partitions.append(partition)
            accounts = {account for each in ([area] if area else used) for account in admitted[each]}
            if accounts != set(draft.roster.accounts):
                partition.fields["AllowAccounts"] = comma_list(draft.setup.accounts[a].name for a in accounts)
            _export_class(draft, partition, config)
            if not members:
                draft.ledger.duties.append(
                    f"Partition `{name}` has no nodes: none in the listing is open to it."
                )
    if not draft.policy.dialect.has(Behaviour.OVERSIZED_JOBS_WAIT):
        draft.setup.settings["EnforcePartLimits"] = "ALL"
    placed = {name for partition in draft.setup.partitions for name in partition.nodes}
    if spare := host_range(draft.names.of(NODE, n.name) for n in draft.nodes if n.name not in placed):
        draft.ledger.duties.append(
            f"No partition has `{spare}`: the source opens them to no job that we know."
        )
    _choose_default(draft)
    _note_areas(draft, split=split, several=len(areas) > 1)


def permitted_areas(draft: Draft, job: Credentials) -> tuple[str, ...] | None:
    """The source's partitions that a job may use; None for all."""
    configs = [config for _, config in grants.holders(draft.policy, job)]
    permitted = grants.permitted_partitions(draft.policy, configs)
    return permitted.value if permitted else None


def _accounts_by_area(draft: Draft, job_class: str, areas: list[str]) -> dict[str, set[str]]:
    """For each of the source's partitions, the accounts in which somebody may use it through this class."""
    if not any(config.partition_list for config in draft.policy.credentials.values()):
        return {area: {seat.account for seat in draft.roster.seats} for area in areas}
    admitted: dict[str, set[str]] = {area: set() for area in areas}
    levels = [name for name in draft.roster.qos if draft.config(Kind.QOS, name).partition_list]
    for seat, people in draft.roster.seats.items():
        for job in (
            person._replace(job_class=job_class, qos=qos) for person in people for qos in ["", *levels]
        ):
            permitted = permitted_areas(draft, job._replace(group=job.group or DEFAULT))
            for area in admitted:
                if permitted is None or area in permitted:
                    admitted[area].add(seat.account)
    return admitted


def _class_nodes(draft: Draft, config: CredentialConfig) -> list[Node]:
    names = [node.name for node in draft.nodes]
    listed = set(config.hosts.value.select(names) if config.hosts else names)
    needed = set(config.features.value if config.features else ())
    draft.ledger.exact(
        "`Nodes` of the partition, from those in the node listing.", config.hosts, config.features
    )
    return [node for node in draft.nodes if node.name in listed and needed <= set(node.features)]


def _name(draft: Draft, job_class: str, area: str, *, alone: bool) -> str:
    if area and alone:
        return draft.names.of(PARTITION, area)
    stem = _USUAL_CLASS if job_class in ("", DEFAULT) else job_class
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
    if overrun := config.overrun:
        fields["OverTimeLimit"] = overtime(overrun.value)
        ledger.carried(
            f"`OverTimeLimit={fields['OverTimeLimit']}` on the partition.", rounding(overrun.value), overrun
        )
    if config.hold and config.hold.value:
        fields["State"] = "DOWN"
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
            ledger.lost(why, "`ExclusiveUser=YES` on the partition, or an MCS plugin", access)


def overtime(seconds: int) -> str:
    """Slurm keeps the minutes in 16 bits."""
    return str(min(minutes(seconds), 65533)) if 0 <= seconds < INFINITY else "UNLIMITED"


def rounding(seconds: int) -> list[str]:
    return ["It is rounded up to whole minutes."] if 0 < seconds < INFINITY and seconds % 60 else []


def _choose_default(draft: Draft) -> None:
    policy, ledger = draft.policy, draft.ledger
    usual = draft.config(Kind.USER, DEFAULT).default_class
    wishes = [usual.value] if usual else []
    wishes += ["", DEFAULT, *policy.remap_targets.value[-1:], _USUAL_CLASS]
    wishes += draft.roster.classes if len(draft.roster.classes) == 1 else []
    chosen = next(
        (each for wish in wishes for each in draft.setup.partitions if each.job_class == wish), None
    )
    if chosen is None:
        ledger.duties.append(
            "Mark a partition `Default=YES`. The source does not say which class is the default."
        )
        return
    chosen.fields["Default"] = "YES"
    if usual and usual.value == chosen.job_class:
        ledger.exact(f"`Default=YES` on partition `{chosen.name}`.", usual)
    ledger.lost(
        f"Slurm does not pass jobs on by size. Partition `{chosen.name}` is the default.",
        "`sbatch --partition=A,B` with `EnforcePartLimits=ANY`, or a `job_submit` plugin",
        *(policy.remap_class, policy.remap_targets),
    )


def _note_areas(draft: Draft, *, split: bool, several: bool) -> None:
    ledger = draft.ledger
    homes = [node_config(draft.policy, node.name).partition for node in draft.nodes]
    if split:
        ledger.exact("The node is in the Slurm partitions made from this one.", *homes)
    else:
        spanning = ["A job may now span two of the source's partitions."] if several else []
        ledger.carried("The node is in the Slurm partition of each class that may use it.", spanning, *homes)
    for config in draft.written(Kind.CLASS, SYSTEM[0]):
        ledger.exact("Decides the `Nodes` of the partitions.", config.partition_list)
    for config in draft.written(*_PEOPLE):
        text = (
            "`AllowAccounts` on the partitions, which admits a whole account if any of its users may enter. "
            "A job names the partitions it wants, as in `--partition=A,B`."
        )
        ledger.approximate(text, config.partition_list)
