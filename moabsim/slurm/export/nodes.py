"""The NodeName lines, and the settings that say how nodes are handed out."""

from collections import Counter

import attrs

from moabsim.phrases import counted
from moabsim.policy.model import Allocation, NodeConfig, NodeMatch, Policy
from moabsim.policy.model.credentials import DEFAULT
from moabsim.policy.model.nodes import DEFAULT_FORMULAS, Formula, configured_node, node_config, node_score
from moabsim.slurm.export.draft import Draft
from moabsim.slurm.export.ledger import Topic
from moabsim.slurm.export.names import FEATURE, NODE, RESOURCE
from moabsim.slurm.export.setup import comma_list
from moabsim.workload.model import Counts, Node

_BY_NAME = "Slurm takes the nodes that fit best, and of equal ones the first by name."


def node_to_export(policy: Policy, listed: Node) -> Node:
    node, _ = configured_node(policy, listed)
    return attrs.evolve(node, partition=node.partition or DEFAULT)


def export_nodes(draft: Draft) -> None:
    configs = {node.name: node_config(draft.policy, node.name) for node in draft.nodes}
    for node in draft.nodes:
        fields = {
            "CPUs": str(node.procs),
            "RealMemory": str(node.mem or ""),
            "Features": comma_list(draft.names.of(FEATURE, name) for name in node.features),
            "Gres": _counts(draft, node.gres),
        }
        draft.setup.nodes[draft.names.of(NODE, node.name)] = fields
        _note_node(draft, configs[node.name])
    _export_resources(draft)
    _export_allocation(draft, configs)
    match = draft.policy.node_match
    if NodeMatch.EXACTPROC in match.value:
        why = "Slurm cannot be told to use only nodes of exactly the size asked for."
        draft.ledger.lost(why, "a feature for each size, which jobs name in `--constraint`", match)
    elif match.value:
        draft.ledger.exact("Slurm always gives a job the node count that it asks for.", match)
    if down := sum(node.down for node in draft.nodes):
        draft.ledger.duties.append(
            f"Drain what is still out of use: {counted(down, 'node')} down in the listing."
        )


def tracked_resource(draft: Draft, name: str) -> str:
    """Slurm's name for it in a limit, for which it has to be tracked. Empty if the cluster has none."""
    if (RESOURCE, name) not in draft.names.given:
        return ""
    settings, own = draft.setup.settings, draft.names.of(RESOURCE, name)
    tres = f"{'gres' if own in settings['GresTypes'].split(',') else 'license'}/{own}"
    settings["AccountingStorageTRES"] = comma_list(
        [tres, *settings.get("AccountingStorageTRES", tres).split(",")]
    )
    return tres


def _counts(draft: Draft, counts: Counts) -> str:
    """A listing of Slurm's counts a GPU with a type twice, as `gpu` and as `gpu:a100`."""
    left = Counter(dict(counts))
    for name, count in counts:
        if (kind := name.partition(":")[0]) != name and kind in left:
            left[kind] -= count
    return comma_list(f"{_resource(draft, name)}:{count}" for name, count in left.items() if count > 0)


def _resource(draft: Draft, name: str) -> str:
    return ":".join(draft.names.of(RESOURCE, part) for part in name.split(":", 1))


def _note_node(draft: Draft, config: NodeConfig) -> None:
    ledger = draft.ledger
    ledger.exact("`Features` of the node.", config.features)
    ledger.approximate(
        "`Gres` of the node. Jobs ask for so many on each node, not for each task.", config.gres
    )
    ledger.lost(
        "Slurm sets the sharing of nodes by partition.",
        "a partition of these nodes with `OverSubscribe=EXCLUSIVE` or `ExclusiveUser=YES`",
        config.access,
    )
    ledger.lost(
        "Slurm has no limits for one node.",
        "a smaller `CPUs`, or `MaxCPUsPerNode` on the partition",
        *(config.max_jobs, config.max_procs, config.max_jobs_per_user, config.max_procs_per_user),
        *(config.max_jobs_per_group, config.max_equivalents, config.pool),
        topic=Topic.LIMIT,
    )


def _export_resources(draft: Draft) -> None:
    settings, duties = draft.setup.settings, draft.ledger.duties
    settings["SelectType"] = "select/cons_tres"
    settings["SelectTypeParameters"] = "CR_CPU_Memory" if draft.tracks_memory else "CR_CPU"
    if draft.tracks_memory:
        settings["DefMemPerCPU"] = "1"
        duties.append(
            "Raise `DefMemPerCPU=1` before you enforce memory. It lets a job that asks for none reserve "
            "next to none, as in the source."
        )
    generic = (_resource(draft, name).partition(":")[0] for node in draft.nodes for name, n in node.gres if n)
    settings["GresTypes"] = comma_list(generic)
    if settings["GresTypes"]:
        duties.append(f"Describe `{settings['GresTypes']}` in a `gres.conf` on the nodes.")
    pool = draft.policy.global_gres
    settings["Licenses"] = _counts(draft, tuple((dict(draft.cluster.gres) | dict(pool.value)).items()))
    draft.ledger.approximate("`Licenses`. Jobs ask for them with `--licenses`, for the whole job.", pool)


def _export_allocation(draft: Draft, configs: dict[str, NodeConfig]) -> None:
    allocation, ledger = draft.policy.allocation, draft.ledger
    if allocation.value is Allocation.CPULOAD:
        draft.setup.settings["SelectTypeParameters"] += ",CR_LLN"
        ledger.approximate("`CR_LLN`, which goes by free CPUs and not by measured load.", allocation)
        return
    merits = {node.name: _merit(allocation.value, node, configs[node.name]) for node in draft.nodes}
    weights = {merit: weight for weight, merit in enumerate(sorted(set(merits.values()), reverse=True), 1)}
    if len(weights) == 1:
        ledger.approximate(
            f"No `Weight` is written, as it would be the same on every node. {_BY_NAME}", allocation
        )
    else:
        for name, merit in merits.items():
            draft.setup.nodes[draft.names.of(NODE, name)]["Weight"] = str(weights[merit])
        ledger.approximate("A fixed `Weight` on each node, lowest for those to use first.", allocation)
    for config in configs.values():
        read = {"SPEED"} if allocation.value is Allocation.FASTEST else set()
        if allocation.value is Allocation.PRIORITY:
            read = {term.variable for term in _formula(config)}
            ledger.approximate(
                "Its value on an idle node orders the nodes' `Weight`, once for all.", config.formula
            )
        for variable, setting in (("SPEED", config.speed), ("PRIORITY", config.priority)):
            if variable in read:
                ledger.approximate("Counts only in the order of the nodes' `Weight`.", setting)


def _formula(config: NodeConfig) -> Formula:
    return config.formula.value if config.formula else DEFAULT_FORMULAS[Allocation.PRIORITY]


def _merit(allocation: Allocation, node: Node, config: NodeConfig) -> float:
    """Higher goes first."""
    if allocation is Allocation.PRIORITY:
        return node_score(_formula(config), node, config)
    return {Allocation.FASTEST: node.speed, Allocation.MINRESOURCE: -node.mem}.get(allocation, 0)
