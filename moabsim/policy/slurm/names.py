"""Slurm's names for the reasons why a job waits or is refused, as observed on Slurm 22.05 and 24.11."""

from collections.abc import Sequence

from moabsim.policy.model import JobLimit, Kind, Limit, Measure, Stage
from moabsim.policy.model.entitlements import ARRAY_MEMBER, Ground, Refusal
from moabsim.policy.model.slurm_rules import SlurmBound, SlurmLimit, SlurmRefusal

NODES_UNAVAILABLE = (
    "Nodes required for job are DOWN, DRAINED or reserved for jobs in higher priority partitions"
)
NODES_RESERVED = "ReqNodeNotAvail, May be reserved for other job"
BUDGETS = {"GrpTRESMins": "GrpCPUMinutesLimit", "GrpWall": "GrpWallLimit"}
"""The limits on time used, each with its reason less the QOS or Assoc in front."""

_TOTALS = {
    "qos": {
        Measure.JOB: "QOSGrpJobsLimit",
        Measure.PROC: "QOSGrpCpuLimit",
        Measure.NODE: "QOSGrpNodeLimit",
        Measure.MEM: "QOSGrpMemLimit",
        Measure.PS: "QOSGrpCPURunMinutesLimit",
        Measure.GRES: "QOSGrpGRES",
    },
    "qos user": {
        Measure.JOB: "QOSMaxJobsPerUserLimit",
        Measure.PROC: "QOSMaxCpuPerUserLimit",
        Measure.NODE: "QOSMaxNodePerUserLimit",
        Measure.MEM: "QOSMaxMemoryPerUser",
        Measure.GRES: "QOSMaxGRESPerUser",
    },
    "qos account": {
        Measure.JOB: "MaxJobsPerAccount",
        Measure.PROC: "MaxCpuPerAccount",
        Measure.NODE: "MaxNodePerAccount",
        Measure.MEM: "MaxMemoryPerAccount",
        Measure.GRES: "MaxGRESPerAccount",
    },
    "association": {Measure.JOB: "AssocMaxJobsLimit"},
    "association tree": {
        Measure.JOB: "AssocGrpJobsLimit",
        Measure.PROC: "AssocGrpCpuLimit",
        Measure.NODE: "AssocGrpNodeLimit",
        Measure.MEM: "AssocGrpMemLimit",
        Measure.PS: "AssocGrpCPURunMinutesLimit",
        Measure.GRES: "AssocGrpGRES",
    },
}
_SUBMITTED = {
    "qos": "QOSGrpSubmitJobsLimit",
    "qos user": "QOSMaxSubmitJobPerUserLimit",
    "qos account": "MaxSubmitJobsPerAccount",
    "association": "AssocMaxSubmitJobLimit",
    "association tree": "AssocGrpSubmitJobsLimit",
}
_MOST = {
    "qos": {
        Measure.NODE: "QOSMaxNodePerJobLimit",
        Measure.PROC: "QOSMaxCpuPerJobLimit",
        Measure.MEM: "QOSMaxMemoryPerJob",
        Measure.WC: "QOSMaxWallDurationPerJobLimit",
        Measure.PS: "QOSMaxCpuMinutesPerJobLimit",
        Measure.PPN: "QOSMaxCpuPerNode",
    },
    "association": {
        Measure.NODE: "AssocMaxNodePerJobLimit",
        Measure.PROC: "AssocMaxCpuPerJobLimit",
        Measure.MEM: "AssocMaxMemPerJob",
        Measure.WC: "AssocMaxWallDurationPerJobLimit",
        Measure.PS: "AssocMaxCpuMinutesPerJobLimit",
        Measure.PPN: "AssocMaxCpuPerNode",
    },
    "partition": {Measure.WC: "PartitionTimeLimit", Measure.NODE: "PartitionNodeLimit"},
}
_LEAST = {
    "qos": {Measure.NODE: "QOSMinNode", Measure.PROC: "QOSMinCpuNotSatisfied", Measure.MEM: "QOSMinMemory"},
    "partition": {Measure.NODE: "PartitionNodeLimit"},
}
_BY_COLUMN = {
    "GrpTRES": "{who}Grp{what}",
    "GrpTRESMins": "{who}Grp{what}Minutes",
    "GrpTRESRunMins": "{who}Grp{what}RunMinutes",
    "MaxTRES": "{who}Max{what}PerJob",
    "MaxTRESMins": "{who}Max{what}MinutesPerJob",
    "MaxTRESPerNode": "{who}Max{what}PerNode",
    "MinTRES": "{who}Min{what}",
    "MaxTRESPU": "{who}Max{what}PerUser",
    "MaxTRESPA": "Max{what}PerAccount",
    "MaxTRESRunMinsPU": "Max{what}RunMinsPerUser",
    "MaxTRESRunMinsPA": "Max{what}RunMinsPerAccount",
}
_GROUNDS = {
    Ground.QOS: "InvalidQOS",
    Ground.ACCOUNT: "InvalidAccount",
    Ground.HOLD: "JobHeldAdmin",
    Ground.NO_QUEUE: "InvalidPartition",
    Ground.QUEUE_CLOSED: "PartitionInactive",
    Ground.QUEUE_STOPPED: "PartitionDown",
    Ground.QUEUE_ACCESS: "AccessDenied",
    Ground.QUEUE_BOUND: "PartitionConfig",
}


def slurm_name(cause: Limit | JobLimit | Refusal) -> str:
    """For a rule of Moab's, the name is that of the rule which `export slurm` makes of it; "" if none."""
    if isinstance(cause, SlurmLimit | SlurmBound | SlurmRefusal):
        return cause.slurm
    if isinstance(cause, Refusal):
        return _GROUNDS[cause.ground] if cause.ground else ""
    return _of_limit(cause) if isinstance(cause, Limit) else _of_bound(cause)


def _of_limit(limit: Limit) -> str:
    kinds = {kind for kind, _ in limit.scope}
    if ARRAY_MEMBER in limit.scope:
        return "JobArrayTaskLimit"
    if limit.name == "GRES":  # the cluster's own
        return "Licenses"
    if kinds.isdisjoint({Kind.QOS, Kind.CLASS}):
        holder = (
            "association" if kinds == {Kind.USER} and limit.measure is Measure.JOB else "association tree"
        )
    else:
        holder = "qos user" if Kind.USER in kinds else "qos account" if Kind.ACCOUNT in kinds else "qos"
    return total_reason(holder, limit.stage, limit.measure)


def _of_bound(bound: JobLimit) -> str:
    holders: dict[str, str] = {Kind.CLASS: "partition", Kind.QOS: "qos"}
    holder = holders.get(bound.owner[0], "association") if bound.owner else "association"
    least = bound.most is None
    return bound_reason(holder, bound.measure, least=least) or bound_reason("qos", bound.measure, least=least)


def total_reason(holder: str, stage: Stage, measure: Measure) -> str:
    """For a limit on a total; "" where Slurm has no such limit. `holder` says whose jobs are added up."""
    if stage is Stage.SUBMITTED:
        return _SUBMITTED[holder]
    return _TOTALS[holder].get(measure, "") if stage is Stage.ACTIVE else ""


def bound_reason(holder: str, measure: Measure, *, least: bool) -> str:
    """For a bound on one job, set on a "qos", an "association" or a "partition"."""
    return (_LEAST if least else _MOST).get(holder, {}).get(measure, "")


def resource_reason(column: str, holder: str, tres: str) -> str:
    """For a limit that the tables above lack. `column` is its heading in a QOS, and `tres` is as written."""
    kind = tres.partition("/")[0]
    noun = {"gres": "GRES"}.get(kind, kind.title())
    if noun == "Mem" and holder == "qos":
        noun = "Memory"
    return _BY_COLUMN[column].format(who="QOS" if holder == "qos" else "Assoc", what=noun)


def shut_out_reason(partition: str, kind: Kind, name: str, listed: Sequence[str], *, allows: bool) -> str:
    """For a partition's list of QOS, squeue prints a sentence."""
    if kind is Kind.ACCOUNT:
        return "PartitionConfig"
    rule = f"allows {','.join(listed)} not" if allows else f"denies {','.join(listed)} including"
    return f"Job's QOS not permitted to use this partition ({partition} {rule} {name})"
