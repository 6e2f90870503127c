"""What a policy says of one user, group, account, QOS or class, or of the system as a whole."""

from collections.abc import Mapping
from typing import NamedTuple, TypeVar

import attrs

from moabsim.diagnostics import Span
from moabsim.policy.model.basics import Credential, Kind, Setting
from moabsim.policy.model.hosts import HostList
from moabsim.policy.model.limits import JobLimit, Measure, Stage
from moabsim.policy.model.node_sets import NodeSet
from moabsim.policy.model.priority import TargetKind
from moabsim.policy.model.scheduling import NodeAccess, NodeConfig, NodeTerm, PreemptPolicy
from moabsim.workload.model import Counts

DEFAULT = "DEFAULT"
SYSTEM: Credential = ("system", "")
"""The key of SYSCFG and the system-wide parameters in `Policy.credentials`."""

Names = Setting[tuple[str, ...]]


class LimitKey(NamedTuple):
    stage: Stage
    measure: Measure
    resource: str = ""
    per: Kind | None = None  # the second dimension, as in MAXJOB[USER]
    per_name: str = ""  # as in MAXJOB[USER:ann]


@attrs.frozen
class LimitRule:
    """A limit as configured. With both values None it lifts that of DEFAULT."""

    name: str
    soft: int | None
    hard: int | None
    span: Span | None


class Exemption(NamedTuple):
    """A kind of limit that a QOS's IGN* flag lifts."""

    holder: str  # a `Kind`, or "system"
    stage: Stage | None  # None: a bound on one job
    measure: Measure


@attrs.frozen
class Grant:
    """A QLIST or PLIST."""

    names: tuple[str, ...]
    mark: str  # "", "&" or "^"
    span: Span | None


@attrs.frozen
class Target:
    value: float
    kind: TargetKind
    span: Span | None

    @property
    def is_cap(self) -> bool:
        return self.kind in (TargetKind.CAP_SECONDS, TargetKind.CAP_PERCENT)


@attrs.frozen
class CredentialConfig:
    """None, or an empty mapping, is unset."""

    span: Span | None = None  # its first line
    priority: Setting[float] | None = None
    limits: Mapping[LimitKey, LimitRule] = attrs.field(factory=dict)
    array_limit: LimitRule | None = None  # on the running members of all its arrays
    bounds: Mapping[str, JobLimit] = attrs.field(factory=dict)  # by name; with no owner until applied
    fairshare_target: Target | None = None
    fairshare_cap: Target | None = None
    fairshare_weight: Setting[float] | None = None
    queue_time_weight: Setting[float] | None = None
    expansion_weight: Setting[float] | None = None
    job_flags: Names | None = None  # ADVRES and USERESERVED may carry `:name`
    qos_list: Grant | None = None
    default_qos: Setting[str] | None = None
    partition_list: Grant | None = None
    default_partition: Setting[str] | None = None
    account_list: Names | None = None
    default_account: Setting[str] | None = None
    default_class: Setting[str] | None = None
    default_walltime: Setting[int] | None = None
    overrun: Setting[int] | None = None
    hold: Setting[bool] | None = None
    members: Names | None = None  # MEMBERULIST

    # A QOS only.
    qos_flags: Names | None = None
    overrides: Mapping[LimitKey, LimitRule] = attrs.field(factory=dict)
    bound_overrides: Mapping[Measure, JobLimit] = attrs.field(factory=dict)
    exemptions: frozenset[Exemption] | None = None
    queue_time_target: Setting[int] | None = None
    expansion_target: Setting[float] | None = None
    preempt_policy: Setting[PreemptPolicy] | None = None

    # A class only.
    hosts: Setting[HostList] | None = None
    required: Mapping[Kind, Names] = attrs.field(factory=dict)  # REQUIREDUSERLIST and its kin
    excluded_users: Names | None = None
    features: Names | None = None
    default_features: Names | None = None
    default_mem: Setting[int] | None = None
    node_access: Setting[NodeAccess] | None = None
    node_formula: Setting[tuple[NodeTerm, ...]] | None = None
    node_set: NodeSet | None = None
    excluded_features: Names | None = None
    default_gres: Setting[Counts] | None = None
    procs_per_node: Setting[int] | None = None


Config = TypeVar("Config", CredentialConfig, NodeConfig)


def filled_in(own: Config, default: Config) -> Config:
    """A copy of `own` that takes from `default` whatever it leaves unset."""
    changes = {}
    for field in attrs.fields(type(own)):
        mine, theirs = getattr(own, field.name), getattr(default, field.name)
        if mine is None:
            changes[field.name] = theirs
        elif isinstance(mine, dict):
            changes[field.name] = theirs | mine
    return attrs.evolve(own, **changes)
