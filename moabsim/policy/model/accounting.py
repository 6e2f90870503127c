"""Slurm's partitions, QOS levels and association tree, which take the place of Moab's credential lines."""

from collections.abc import Iterator, Mapping

import attrs

from moabsim.diagnostics import Span
from moabsim.policy.model.basics import Kind, Setting
from moabsim.policy.model.credentials import Names
from moabsim.policy.model.scheduling import NodeAccess, PreemptPolicy
from moabsim.policy.model.slurm_rules import SlurmBound, SlurmLimit
from moabsim.policy.model.tree import BRANCH as BRANCH


@attrs.frozen
class Total:
    """A limit whose scope is filled in for each job."""

    limit: SlurmLimit
    per: Kind | None = None  # each user, or each account, has a total of its own


@attrs.frozen
class Quota:
    """The limits of a QOS or an association. Those under one key are of one kind, and hide each other."""

    totals: Mapping[str, Total] = attrs.field(factory=dict)
    bounds: Mapping[str, SlurmBound] = attrs.field(factory=dict)


@attrs.frozen
class Qos:
    name: str
    span: Span | None = None
    quota: Quota = Quota()
    priority: int = 0
    flags: frozenset[str] = frozenset()  # in lower case
    preempts: frozenset[str] = frozenset()  # the QOS whose jobs it may preempt
    preempt_mode: Setting[PreemptPolicy] | None = None  # what becomes of its own; None: they are spared
    usage_factor: float = 1


@attrs.frozen
class Association:
    """A user in an account or, with no user, the account itself. What it inherits is filled in."""

    account: str
    user: str
    partition: str
    parent: str  # of an account
    span: Span
    quota: Quota
    priority: int | None
    qos_list: tuple[str, ...]
    default_qos: str
    shares: float | None = 1  # None: its parent's

    @property
    def key(self) -> str:
        """In `Policy.tree`."""
        return "/".join(filter(None, (self.account, self.user, self.partition)))


@attrs.frozen
class Sizing:
    """What a partition gives a job beyond what it asks for. Memory is in MB."""

    mem_per_proc: Setting[int] | None = None
    mem_per_node: Setting[int] | None = None
    mem_per_gpu: Setting[int] | None = None
    procs_per_gpu: Setting[int] | None = None
    most_mem_per_proc: Setting[int] | None = None  # a job that asks for more is given more CPUs


@attrs.frozen
class Partition:
    name: str
    span: Span
    qos: str
    state: Setting[str]  # UP, DOWN, DRAIN or INACTIVE
    bounds: Mapping[str, SlurmBound]  # by the QOS flag that lifts each
    capacity: tuple[SlurmBound, ...]  # all its nodes and CPUs
    capacity_up: tuple[SlurmBound, ...]  # those not down or drained, if any are
    allowed: Mapping[Kind, Names]
    denied: Mapping[Kind, Names]
    node_access: Setting[NodeAccess]
    priority: Setting[float]
    overrun: Setting[int | None]
    default_walltime: Setting[int] | None
    sizing: Sizing
    tier: Setting[int]
    preempt_mode: Setting[PreemptPolicy] | None  # what becomes of its jobs; None: they are spared
    resources: Mapping[str, int]  # all that it has, by TRES
    billing: Mapping[str, float]  # what one of each TRES counts for; empty: a CPU counts for 1


@attrs.frozen
class Multifactor:
    """The part of Slurm's priority that `PriorityRules` has no words for."""

    fairshare: Setting[float] = attrs.field(default=Setting(0))
    job_size: Setting[float] = attrs.field(default=Setting(0))
    resources: Mapping[str, Setting[float]] = attrs.field(factory=dict)  # by TRES
    flags: frozenset[str] = frozenset()  # in lower case; `favor_small` stands for PriorityFavorSmall
    dampening: float = 1
    with_parent: frozenset[str] = frozenset()  # the branches of users whose shares are their parent's
    usage: Mapping[str, float] | None = None  # as sshare listed it, by branch


@attrs.frozen
class Accounting:
    partitions: Mapping[str, Partition]
    default_partition: str
    qos: Mapping[str, Qos]
    accounts: Mapping[str, Association]
    users: Mapping[str, tuple[Association, ...]]
    enforced: Setting[frozenset[str]]  # of associations, limits, qos and safe
    partition_limits_reject: bool
    multifactor: Multifactor = attrs.field(factory=Multifactor)
    preempt_by: Kind | None = None  # QOS or CLASS
    backfill_window: Setting[int] = attrs.field(default=Setting(86400))
    tracks_memory: Setting[bool] = attrs.field(default=Setting(True))
    grains: Mapping[str, int] = attrs.field(factory=dict)  # by node: the CPUs that go together, if several
    counts_grains: bool = True  # against limits, a job counts for all the CPUs that go with its own
    task_grains: Mapping[str, int] = attrs.field(factory=dict)  # likewise, the CPUs of one task
    resources: Mapping[str, int] = attrs.field(factory=dict)  # all that the cluster has, by TRES

    def ancestry(self, account: str) -> Iterator[Association]:
        """An account, its parent, and so on up."""
        while found := self.accounts.get(account):
            yield found
            account = found.parent
