"""Which limit Slurm names when a job is past several, as observed on Slurm 22.05.

It has one order for refusing a submission, and another for a job that waits.
"""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import attrs

from moabsim.policy.model import Measure, Stage
from moabsim.policy.model.slurm_rules import SlurmBound, SlurmLimit


class Definition(NamedTuple):
    """A limit that no other hides."""

    key: str  # such as GrpJobs or GrpTRES=cpu
    rule: SlurmLimit | SlurmBound
    holder: int  # the QOS levels in their order, then the associations from the user's up
    on_qos: bool

    @property
    def column(self) -> str:
        return self.key.partition("=")[0]

    @property
    def most(self) -> float:
        most = self.rule.hard if isinstance(self.rule, SlurmLimit) else self.rule.most
        return math.inf if most is None else most

    def for_one_job(self) -> "Definition":
        return self._replace(rule=_for_one_job(self))


# A waiting job meets three rounds, each of which goes through all the holders.
_COUNTS = ("GrpJobs", "GrpWall", "MaxJobsPA", "MaxJobsPU", "MaxWall")
_QOS_NODES = ("MaxTRESPA", "MaxTRES", "MaxTRESPU", "GrpTRES")
_AMOUNTS = (
    *("GrpTRESMins", "GrpTRES", "GrpTRESRunMins", "MaxTRESMins", "MaxTRES", "MaxTRESPerNode", "MinTRES"),
    *("MaxTRESPA", "MaxTRESPU", "MaxTRESRunMinsPA", "MaxTRESRunMinsPU"),
)
_AT_SUBMISSION = {
    True: (
        *("MaxTRESPA", "MaxTRESPU", "GrpTRES", "GrpSubmit", "GrpTRESMins", "GrpTRESRunMins", "MaxTRESMins"),
        *("MaxTRESRunMinsPA", "MaxTRESRunMinsPU", "MaxWall", "GrpWall"),
        *("MaxTRES", "MaxTRESPerNode", "MaxSubmitPA", "MaxSubmitPU", "MinTRES"),
    ),
    False: (
        *("GrpTRES", "GrpSubmit", "GrpTRESMins", "GrpTRESRunMins", "MaxTRES"),
        *("MaxTRESMins", "MaxTRESPerNode", "MaxSubmitPU", "MaxWall", "GrpWall"),
    ),
}


def in_waiting_order(definitions: Sequence[Definition]) -> list[SlurmLimit | SlurmBound]:
    """Counts of jobs and the walltime; then the smallest node limit, for the job alone; then the rest."""
    counts = _by_holder(definitions, _COUNTS)
    nodes = map(_for_one_job, _smallest_node_limit(definitions))
    rest = _by_holder(definitions, _AMOUNTS)
    return _ranked([*(each.rule for each in counts), *nodes, *(each.rule for each in rest)])


def in_submission_order(
    definitions: Sequence[Definition], *, deny_on_limit: bool
) -> list[SlurmLimit | SlurmBound]:
    """The submit limits and, under DenyOnLimit, whatever a job can be past on its own."""
    rules: list[SlurmLimit | SlurmBound] = []
    for on_qos, columns in _AT_SUBMISSION.items():
        for each in _by_holder((each for each in definitions if each.on_qos == on_qos), columns):
            if isinstance(each.rule, SlurmLimit) and each.rule.stage is Stage.SUBMITTED:
                rules.append(each.rule)
            elif deny_on_limit:
                rules.append(attrs.evolve(_for_one_job(each), rejects=True))
    return _ranked(rules)


def _smallest_node_limit(definitions: Sequence[Definition]) -> list[Definition]:
    """Of equal ones, the first met. Those passed over here are checked later, among the amounts."""
    nodes = [each for each in definitions if each.rule.measure is Measure.NODE]
    of_qos = [each for column in _QOS_NODES for each in nodes if each.on_qos and each.column == column]
    columns = ("GrpTRES",) if any(each.column != "GrpTRES" for each in of_qos) else ("GrpTRES", "MaxTRES")
    met = [*of_qos, *_by_holder((each for each in nodes if not each.on_qos), columns)]
    smallest: list[Definition] = []
    last_holder = math.inf  # the search ends at the first association whose total is the smallest so far
    for each in met:
        if each.holder <= last_holder and all(each.most < other.most for other in smallest):
            smallest = [each]
            if not each.on_qos and each.column == "GrpTRES":
                last_holder = each.holder
    return smallest


def _by_holder(definitions: Iterable[Definition], columns: Sequence[str]) -> list[Definition]:
    chosen = (each for each in definitions if each.column in columns)
    return sorted(chosen, key=lambda each: (each.holder, columns.index(each.column)))


def _for_one_job(definition: Definition) -> SlurmBound:
    rule = definition.rule
    if isinstance(rule, SlurmBound):
        return rule
    bound = SlurmBound(
        rule.name, rule.measure, None, rule.hard, rule.scope[0], False, rule.span, slurm=rule.slurm
    )
    return attrs.evolve(bound, resource=rule.resource)


def _ranked(rules: Iterable[SlurmLimit | SlurmBound]) -> list[SlurmLimit | SlurmBound]:
    """From 1, since a partition's own limits come before them all."""
    return [attrs.evolve(rule, rank=rank) for rank, rule in enumerate(rules, 1)]
