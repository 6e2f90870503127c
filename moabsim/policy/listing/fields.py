"""The name in a config, and the unit, of each field of the typed policy.

A field that is missing here is still listed, under its own name.
"""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from moabsim.policy.listing.units import clock, duration, memory
from moabsim.policy.listing.values import Unit
from moabsim.policy.model import Bucket, FairshareRules, NodeConfig, Policy, PriorityRules
from moabsim.policy.model.accounting import (
    Accounting,
    Association,
    Multifactor,
    Partition,
    Qos,
    Quota,
    Sizing,
)
from moabsim.policy.model.credentials import CredentialConfig
from moabsim.policy.model.node_sets import NodeSet, NodeSetRules
from moabsim.policy.model.queues import Queues, TorqueQueue
from moabsim.policy.model.scheduling import Chunking
from moabsim.policy.model.standing import WEEKDAYS, StandingReservation
from moabsim.policy.model.templates import Template, TemplateMatch
from moabsim.policy.model.tree import AccountTree, Branch, TreeRules

NODE, RESERVATION, QUEUE, TREE_BRANCH = "node", "reservation", "queue", "share tree branch"
"""Kinds of subject, beside those of the credentials."""


class Field(NamedTuple):
    name: str  # for a field that holds named things: what one of them is called
    unit: Unit | None = None
    convert: Callable[[Any], object] | None = None  # to the value that is told
    zero_is_unset: bool = False


def _names(name: str) -> Field:
    return Field(name, convert=frozenset, zero_is_unset=True)


def _counts(pairs: Iterable[tuple[str, int]]) -> frozenset[str]:
    return frozenset(f"{name}:{count}" for name, count in pairs)


def _node_set(nodes: NodeSet) -> str:
    return f"{nodes.policy} {', '.join(nodes.features) or 'any feature'}"


def _unless_zero(name: str) -> Field:
    return Field(name, zero_is_unset=True)


FIELDS: Mapping[type, Mapping[str, Field | None]] = {  # None: no setting, or one that others imply
    Policy: {
        "dialect": Field("dialect", convert=lambda dialect: dialect.name),
        "poll_interval": Field("RMPOLLINTERVAL", duration),
        "min_poll_interval": Field("RMPOLLINTERVAL (least)", duration),
        "job_aggregation_time": Field("JOBAGGREGATIONTIME", duration),
        "backfill": Field("BACKFILLPOLICY"),
        "backfill_metric": Field("BACKFILLMETRIC"),
        "backfill_depth": Field("BACKFILLDEPTH"),
        "reservation_policy": Field("RESERVATIONPOLICY"),
        "allocation": Field("NODEALLOCATIONPOLICY"),
        "node_match": _names("JOBNODEMATCHPOLICY"),
        "global_gres": Field("NODECFG[GLOBAL] GRES", convert=_counts, zero_is_unset=True),
        "qos_open": Field("free choice of QOS"),
        "qos_by_member": None,
        "enforce_accounts": Field("ENFORCEACCOUNTACCESS"),
        "remap_class": Field("REMAPCLASS"),
        "remap_targets": Field("REMAPCLASSLIST", zero_is_unset=True),
        "node_access": Field("NODEACCESSPOLICY"),
        "overrun": Field("JOBMAXOVERRUN", duration),
        "preempt_policy": Field("PREEMPTPOLICY"),
        "standing": Field(RESERVATION),
        "defer_time": Field("DEFERTIME", duration),
        "blocks_dependents": _unless_zero("BLOCKLIST DEPEND"),
        "max_jobs": Field("MAXJOB (known at once)"),
        "templates": Field("template"),
        "template_matches": Field("template match"),
        "attribute_features": _names("NODETOJOBATTRMAP"),
        "only_known": Field("BLOCKCREDLIST"),
    },
    Accounting: {
        "partitions": Field("partition"),
        "default_partition": Field("default partition"),
        "qos": Field("QOS"),  # not the credential: a partition's QOS bears on jobs that have another
        "enforced": Field("AccountingStorageEnforce"),
        "partition_limits_reject": Field("EnforcePartLimits"),
        "preempt_by": Field("PreemptType"),
        "backfill_window": Field("bf_window", duration),
    },
    Multifactor: {
        "fairshare": Field("PriorityWeightFairshare"),
        "job_size": Field("PriorityWeightJobSize"),
        "resources": Field("PriorityWeightTRES"),
        "flags": _names("PriorityFlags"),
        "dampening": Field("FairShareDampeningFactor"),
        "usage": None,
    },
    Partition: {
        "qos": _unless_zero("QOS"),
        "state": Field("State"),
        "capacity": None,
        "capacity_up": None,
        "allowed": Field("Allow"),
        "denied": Field("Deny"),
        "node_access": Field("node sharing"),
        "priority": Field("PriorityJobFactor"),
        "overrun": Field("OverTimeLimit", duration),
        "default_walltime": Field("DefaultTime", duration),
        "tier": Field("PriorityTier"),
        "preempt_mode": Field("PreemptMode"),
        "resources": Field("TRES"),
        "billing": Field("TRESBillingWeights"),
    },
    Sizing: {
        "mem_per_proc": Field("DefMemPerCPU", memory),
        "mem_per_node": Field("DefMemPerNode", memory),
        "mem_per_gpu": Field("DefMemPerGPU", memory),
        "procs_per_gpu": Field("DefCpuPerGPU"),
        "most_mem_per_proc": Field("MaxMemPerCPU", memory),
    },
    Qos: {
        "priority": _unless_zero("Priority"),
        "flags": _names("Flags"),
        "preempts": _names("Preempt"),
        "preempt_mode": Field("PreemptMode"),
        "usage_factor": Field("UsageFactor"),
    },
    Association: {
        "account": None,
        "user": None,
        "partition": None,
        "parent": None,  # this and the shares are told with the share tree
        "shares": None,
        "priority": _unless_zero("Priority"),
        "qos_list": _names("QOS"),
        "default_qos": _unless_zero("DefaultQOS"),
    },
    Quota: {},
    TreeRules: {
        "multiplier": Field("FSTREETIERMULTIPLIER"),
        "required": _unless_zero("FSTREEISREQUIRED"),
        "user_required": _unless_zero("FSTREEUSERISREQUIRED"),
        "most_specific_limit": _unless_zero("FSMOSTSPECIFICLIMIT"),
    },
    Template: {
        "flags": _names("FLAGS"),
        "features": _names("RFEATURES"),
        "gres": Field("GRES", convert=_counts),
        "partitions": _names("PARTITION"),
        "node_set": Field("NODESET"),
        "node_access": Field("NODEACCESSPOLICY"),
        "priority": _unless_zero("PRIORITY"),
        "selectable": _unless_zero("SELECT"),
    },
    TemplateMatch: {
        "least": Field("JMIN"),
        "most": Field("JMAX"),
        "defaults": Field("JDEF"),
        "forced": Field("JSET"),
        "last": _unless_zero("FLAGS BREAK"),
    },
    Chunking: {"size": Field("BFCHUNKSIZE"), "duration": Field("BFCHUNKDURATION", duration)},
    NodeSetRules: {
        "default": Field("NODESETPOLICY and NODESETLIST", convert=_node_set),
        "order": Field("NODESETPRIORITYTYPE"),
        "delay": Field("NODESETDELAY", duration),
    },
    Queues: {
        "file": None,
        "by_name": Field(QUEUE),
        "default": Field("default_queue"),
        "users": _names("acl_users"),
    },
    TorqueQueue: {
        "enabled": Field("enabled"),
        "started": Field("started"),
        "from_route_only": _unless_zero("from_route_only"),
        "routes": Field("queue_type", convert=lambda routes: "Route" if routes else "Execution"),
        "destinations": _unless_zero("route_destinations"),
        "either_list": _unless_zero("acl_logic_or"),
        "default_mem": Field("resources_default.mem", memory),
        "default_size": Field("default size", convert=str),
    },
    AccountTree: {"branches": Field(TREE_BRANCH)},
    Branch: {
        "key": None,
        "kind": None,
        "name": None,
        "parent": _unless_zero("parent"),
        "shares": Field("SHARES"),
        "partition": _unless_zero("PARTITION"),
    },
    PriorityRules: {
        "expansion_min_walltime": Field("XFMINWCLIMIT", duration),
        "allow_negative": Field("ENABLENEGJOBPRIORITY"),
        "reject_negative": Field("REJECTNEGPRIOJOBS"),
        "accrual": Field("JOBPRIOACCRUALPOLICY"),
        "points": Field("JOBPRIOF"),
    },
    FairshareRules: {
        "interval": Field("FSINTERVAL", duration),
        "depth": Field("FSDEPTH"),
        "decay": Field("FSDECAY"),
    },
    Bucket: {"depth": Field("RESERVATIONDEPTH"), "qos": Field("RESERVATIONQOSLIST")},
    CredentialConfig: {
        "priority": _unless_zero("PRIORITY"),
        "fairshare_target": Field("FSTARGET"),
        "fairshare_cap": Field("FSCAP"),
        "fairshare_weight": _unless_zero("FSWEIGHT"),
        "queue_time_weight": _unless_zero("QTWEIGHT"),
        "expansion_weight": _unless_zero("XFWEIGHT"),
        "job_flags": _names("JOBFLAGS"),
        "qos_list": Field("QLIST"),
        "default_qos": Field("QDEF"),
        "partition_list": Field("PLIST"),
        "default_partition": Field("PDEF"),
        "account_list": _names("ALIST"),
        "default_account": Field("ADEF"),
        "default_class": Field("CDEF"),
        "default_walltime": Field("DEFAULT.WCLIMIT", duration),
        "overrun": Field("OVERRUN", duration),
        "hold": _unless_zero("HOLD"),
        "members": _names("MEMBERULIST"),
        "qos_flags": _names("QFLAGS"),
        "exemptions": None,
        "queue_time_target": Field("QTTARGET", duration),
        "expansion_target": Field("XFTARGET"),
        "preempt_policy": Field("PREEMPTPOLICY"),
        "hosts": Field("HOSTLIST"),
        "excluded_users": _names("EXCLUDEUSERLIST"),
        "features": _names("REQ.FEATURES"),
        "default_features": _names("DEFAULT.FEATURES"),
        "default_mem": Field("DEFAULT.MEM", memory),
        "node_access": Field("NODEACCESSPOLICY"),
        "node_formula": Field("PRIORITYF"),
        "node_set": Field("DEFAULT.NODESET", convert=_node_set),
        "array_limit": Field("MAXARRAYJOB"),
        "excluded_features": _names("EXCL.FEATURES"),
        "default_gres": Field("DEFAULT.GRES", convert=_counts),
        "procs_per_node": Field("MAXPROCPERNODE"),
    },
    NodeConfig: {
        "partition": Field("PARTITION"),
        "features": _names("FEATURES"),
        "gres": Field("GRES", convert=_counts, zero_is_unset=True),
        "speed": Field("SPEED"),
        "priority": _unless_zero("PRIORITY"),
        "formula": Field("PRIORITYF"),
        "access": Field("ACCESS"),
        "max_jobs": Field("MAXJOB"),
        "max_procs": Field("MAXPROC"),
        "max_jobs_per_user": Field("MAXJOBPERUSER"),
        "max_procs_per_user": Field("MAXPROCPERUSER"),
        "max_jobs_per_group": Field("MAXJOBPERGROUP"),
        "max_equivalents": Field("MAXPE"),
        "pool": Field("POOL"),
    },
    StandingReservation: {
        "hosts": Field("HOSTLIST"),
        "task_count": Field("TASKCOUNT"),
        "task_procs": _unless_zero("RESOURCES PROCS"),
        "task_mem": Field("RESOURCES MEM", memory, zero_is_unset=True),
        "min_tasks_per_node": _unless_zero("TPN"),
        "features": _names("NODEFEATURES"),
        "partition": _unless_zero("PARTITION"),
        "dedicated": Field("ACCESS", convert=lambda dedicated: "DEDICATED" if dedicated else "SHARED"),
        "by_name": _unless_zero("FLAGS BYNAME"),
        "owner": Field("OWNER", convert=" ".join),
        "owner_preempts": _unless_zero("FLAGS OWNERPREEMPT"),
        "period": Field("PERIOD"),
        "days": Field("DAYS", convert=lambda days: " ".join(WEEKDAYS[day] for day in sorted(days))),
        "start": Field("STARTTIME", clock),
        "end": Field("ENDTIME", clock),
        "depth": Field("DEPTH"),
        "admits_the_rest": None,
        "rollback": Field("ROLLBACKOFFSET", duration),
    },
}
