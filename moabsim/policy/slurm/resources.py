"""Slurm's trackable resources (TRES), and what one job counts for in each."""

from collections.abc import Mapping

from moabsim.policy.model.accounting import Partition

BILLING, CPU, MEMORY, NODE = "billing", "cpu", "MB", "node"
"""The names that they have here, beside those of generic resources and licences."""


def resource_name(tres: str) -> str:
    """Of `mem`, `gres/gpu:a100` or `license/matlab`; "" for what no job is known to ask for."""
    kind, _, name = tres.partition("/")
    if kind in ("gres", "license"):
        return name
    return {"cpu": CPU, "mem": MEMORY, "node": NODE, "billing": BILLING}.get(tres, "")


def per_node(resource: str) -> str:
    return f"{resource} per node"


def billing(partition: Partition, amounts: Mapping[str, int], *, of_nodes: set[str] | None = None) -> int:
    """Under MAX_TRES, only the dearest counts of the CPUs, the memory and the resources `of_nodes`."""
    if not partition.billing:
        return amounts[CPU]
    costs = {name: weight * amounts.get(name, 0) for name, weight in partition.billing.items()}
    if of_nodes is None:
        return int(sum(costs.values()))
    local = [costs.pop(name) for name in (CPU, MEMORY, NODE, *of_nodes) if name in costs]
    return int(max(local, default=0) + sum(costs.values()))
