"""The effective policy, as values. Those that most callers need are offered here."""

from moabsim.policy.model.basics import INFINITY, Credential, Credentials, Kind, Setting
from moabsim.policy.model.limits import JobLimit, Limit, Measure, Stage
from moabsim.policy.model.policy import Policy, config_of
from moabsim.policy.model.priority import (
    HIGHEST_PRIORITY,
    Accrual,
    Component,
    FairshareMetric,
    FairshareRules,
    FairshareTarget,
    PriorityRules,
    TargetKind,
    WeightedTerm,
)
from moabsim.policy.model.scheduling import (
    Allocation,
    BackfillMetric,
    BackfillPolicy,
    Bucket,
    NodeAccess,
    NodeConfig,
    NodeMatch,
    NodeTerm,
    PreemptPolicy,
    ReservationPolicy,
)

__all__ = [
    "HIGHEST_PRIORITY",
    "INFINITY",
    "Accrual",
    "Allocation",
    "BackfillMetric",
    "BackfillPolicy",
    "Bucket",
    "Component",
    "Credential",
    "Credentials",
    "FairshareMetric",
    "FairshareRules",
    "FairshareTarget",
    "JobLimit",
    "Kind",
    "Limit",
    "Measure",
    "NodeAccess",
    "NodeConfig",
    "NodeMatch",
    "NodeTerm",
    "Policy",
    "PreemptPolicy",
    "PriorityRules",
    "ReservationPolicy",
    "Setting",
    "Stage",
    "TargetKind",
    "WeightedTerm",
    "config_of",
]
