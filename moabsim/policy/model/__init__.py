"""The effective policy, as values. Those that most callers need are offered here."""

from moabsim.policy.model.basics import INFINITY, Credentials, Kind, Member, Setting
from moabsim.policy.model.limits import Bound, Limit, Measure, Stage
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
    Weighted,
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
    "Bound",
    "Bucket",
    "Component",
    "Credentials",
    "FairshareMetric",
    "FairshareRules",
    "FairshareTarget",
    "Kind",
    "Limit",
    "Measure",
    "Member",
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
    "Weighted",
    "config_of",
]
