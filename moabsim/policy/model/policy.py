"""The effective policy: what a config means after includes, merging and the dialect's defaults."""

from collections.abc import Mapping

import attrs

from moabsim.diagnostics import Notice
from moabsim.policy.dialect import Dialect
from moabsim.policy.model.accounting import Accounting
from moabsim.policy.model.basics import Credential, Kind, Setting
from moabsim.policy.model.credentials import CredentialConfig
from moabsim.policy.model.hosts import HostList
from moabsim.policy.model.node_sets import NodeSetRules
from moabsim.policy.model.priority import (
    FairshareRules,
    PriorityRules,
)
from moabsim.policy.model.queues import Queues
from moabsim.policy.model.scheduling import (
    Allocation,
    BackfillMetric,
    BackfillPolicy,
    Bucket,
    Chunking,
    NodeAccess,
    NodeConfig,
    NodeMatch,
    PreemptPolicy,
    ReservationPolicy,
)
from moabsim.policy.model.standing import AccessEntry, StandingReservation
from moabsim.policy.model.templates import Template, TemplateMatch
from moabsim.policy.model.tree import AccountTree, TreeRules


@attrs.frozen
class Policy:
    dialect: Dialect
    poll_interval: Setting[int]  # 0: schedule at every event
    priority: PriorityRules
    fairshare: FairshareRules
    backfill: Setting[BackfillPolicy]
    backfill_metric: Setting[BackfillMetric]
    backfill_depth: Setting[int]  # 0: no limit
    reservation_policy: Setting[ReservationPolicy]
    buckets: tuple[Bucket, ...]
    allocation: Setting[Allocation]
    node_match: Setting[frozenset[NodeMatch]]
    global_gres: Setting[tuple[tuple[str, int], ...]]
    not_simulated: tuple[Notice, ...]  # `code` is the setting's name
    assumptions: tuple[Notice, ...]  # choices made where the scheduler's behaviour is unknown
    warnings: tuple[Notice, ...]  # lines that were unreadable or may not mean what they say
    # The least gap between polls; `poll_interval` is the most.
    min_poll_interval: Setting[int] = attrs.field(default=Setting(0))
    # From a job event to the poll that it causes.
    job_aggregation_time: Setting[int] = attrs.field(default=Setting(0))
    credentials: Mapping[Credential, CredentialConfig] = attrs.field(factory=dict)  # with DEFAULT filled in
    inherited: Mapping[str, CredentialConfig] = attrs.field(factory=dict)  # for those with no line, by kind
    qos_open: bool = False  # a job may ask for any QOS
    qos_by_member: Mapping[str, tuple[str, ...]] = attrs.field(factory=dict)  # MEMBERULIST, by user
    enforce_accounts: Setting[bool] = attrs.field(default=Setting(False))
    remap_class: Setting[str] | None = None
    remap_targets: Setting[tuple[str, ...]] = attrs.field(default=Setting(()))
    node_access: Setting[NodeAccess] = attrs.field(default=Setting(NodeAccess.SHARED))
    overrun: Setting[int] = attrs.field(default=Setting(600))  # negative: jobs are never killed
    preempt_policy: Setting[PreemptPolicy] = attrs.field(default=Setting(PreemptPolicy.REQUEUE))
    nodes: Mapping[str, NodeConfig] = attrs.field(factory=dict)  # as written, DEFAULT among them
    node_ranges: tuple[tuple[HostList, NodeConfig], ...] = ()
    standing: tuple[StandingReservation, ...] = ()
    accounting: Accounting | None = None  # Slurm's; it decides admission in place of `credentials`
    chunking: Chunking | None = None
    node_sets: NodeSetRules = attrs.field(factory=NodeSetRules)
    defer_time: Setting[int] = attrs.field(default=Setting(3600))
    blocks_dependents: bool = False  # BLOCKLIST DEPEND
    max_jobs: Setting[int] | None = None  # the most that the scheduler knows of at once
    tree: AccountTree = attrs.field(factory=AccountTree)
    tree_rules: TreeRules = attrs.field(factory=TreeRules)
    templates: Mapping[str, Template] = attrs.field(factory=dict)
    template_matches: tuple[TemplateMatch, ...] = ()
    attribute_features: Setting[tuple[str, ...]] = attrs.field(default=Setting(()))  # NODETOJOBATTRMAP
    only_known: Mapping[Kind, Setting[frozenset[str]]] = attrs.field(factory=dict)  # BLOCKCREDLIST
    queues: Queues | None = None  # Torque's; what the scheduler takes from them is in `credentials` too
    no_effect: tuple[Notice, ...] = ()  # settings that change no simulated start; `code` is the name

    @property
    def node_configs(self) -> list[NodeConfig]:
        return [*self.nodes.values(), *(config for _, config in self.node_ranges)]

    @property
    def access_entries(self) -> list[AccessEntry]:
        """Those of every standing reservation."""
        return [entry for reservation in self.standing for entry in reservation.access_list]


_UNCONFIGURED = CredentialConfig()


def config_of(policy: Policy, member: Credential) -> CredentialConfig:
    """A credential's effective settings: its own, with DEFAULT's filled in."""
    if own := policy.credentials.get(member):
        return own
    return policy.inherited.get(member[0], _UNCONFIGURED)
