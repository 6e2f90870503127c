"""The terms that only Slurm's priority has: fairshare by rank, job size, and resources."""

from collections.abc import Iterator
from math import inf
from typing import Protocol, cast

from moabsim.policy.model.accounting import Accounting
from moabsim.policy.model.entitlements import Entitlements
from moabsim.policy.slurm.resources import CPU, MEMORY, NODE
from moabsim.sim.jobs.formula import FormulaComponent, FormulaTerm
from moabsim.sim.jobs.lanes import Lane
from moabsim.sim.jobs.shapes import Shape
from moabsim.sim.jobs.terms import Figures


class HasFactors(Protocol):
    def factor(self, branch: str) -> float: ...


def fairshare_factor(figures: Figures, lane: Lane, waited: int, branch: str) -> float:
    return cast("HasFactors", figures.fairshare).factor(branch)


def job_size(figures: Figures, lane: Lane, waited: int, cluster: tuple[int, int, bool, bool]) -> float:
    """The mean of its parts of the cluster's nodes and CPUs; or its part of the CPUs for each minute."""
    nodes, procs, favours_small, by_time = cluster
    parts = amount(lane.shape, NODE) / nodes, lane.procs / procs
    size = min(1, max(parts) * 60 / lane.shape.walltime if by_time else sum(parts) / 2)
    return 1 - size if favours_small else size


def resource_part(figures: Figures, lane: Lane, waited: int, whole: tuple[str, int]) -> float:
    return amount(lane.shape, whole[0]) / whole[1]


def amount(shape: Shape, resource: str) -> int:
    if resource == NODE:
        return shape.nodes or 1
    return (
        shape.procs
        if resource == CPU
        else shape.mem
        if resource == MEMORY
        else dict(shape.gres).get(resource, 0)
    )


def slurm_components(accounting: Accounting, granted: Entitlements) -> tuple[FormulaComponent, ...]:
    terms = tuple(term for term in _terms(accounting, granted) if term.weight)
    return (FormulaComponent(terms, 1, inf, "", None),) if terms else ()


def _terms(accounting: Accounting, granted: Entitlements) -> Iterator[FormulaTerm]:
    rules, cluster = accounting.multifactor, accounting.resources
    if granted.branch:
        weight = rules.fairshare
        yield FormulaTerm(fairshare_factor, granted.branch, weight.value, inf, "fairshare", weight.span)
    if cluster.get(CPU):
        whole = (
            cluster[NODE],
            cluster[CPU],
            *(f in rules.flags for f in ("favor_small", "small_relative_to_time")),
        )
        yield FormulaTerm(job_size, whole, rules.job_size.value, inf, "jobsize", rules.job_size.span)
    partition = accounting.partitions.get(granted.credentials.job_class)
    scaled = rules.flags.isdisjoint(("no_normal_all", "no_normal_tres"))
    for name, weight in rules.resources.items() if partition else ():
        if partition and (total := partition.resources.get(name, cluster.get(name, 0)) if scaled else 1):
            label = "mem" if name == MEMORY else name
            yield FormulaTerm(resource_part, (name, total), weight.value, inf, f"tres {label}", weight.span)
