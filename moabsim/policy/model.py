"""The effective policy: what a config means after includes, merging and the dialect's defaults."""

from collections.abc import Mapping
from enum import StrEnum
from typing import TYPE_CHECKING, Generic, NamedTuple, TypeVar

import attrs

from moabsim.diagnostics import Notice, Span
from moabsim.policy.dialect import Dialect

if TYPE_CHECKING:
    from moabsim.policy.credentials import CredentialConfig
    from moabsim.policy.hosts import HostList
    from moabsim.policy.slurm.accounting import Accounting
    from moabsim.policy.standing import StandingReservation

T = TypeVar("T", covariant=True)

HIGHEST_PRIORITY = 1_000_000_000


@attrs.frozen
class Setting(Generic[T]):
    value: T
    span: Span | None = None  # None: a default


class Kind(StrEnum):
    """The five credentials, in the order in which their priorities are added."""

    USER = "user"
    GROUP = "group"
    ACCOUNT = "account"
    QOS = "qos"
    CLASS = "class"


class Credentials(NamedTuple):
    """A job's credentials, in the order of `Kind`. An empty name means that it has none of that kind."""

    user: str = ""
    group: str = ""
    account: str = ""
    qos: str = ""
    job_class: str = ""


class Measure(StrEnum):
    JOB = "jobs"
    PROC = "processors"
    NODE = "nodes"
    PE = "processor equivalents"
    PS = "processor-seconds"
    WC = "seconds of walltime"
    MEM = "MB of memory"
    GRES = "units"
    PPN = "processors per node"


class Stage(StrEnum):
    """Which jobs a limit adds up."""

    ACTIVE = "active"  # running
    IDLE = "idle"  # waiting and eligible
    SUBMITTED = "submitted"  # running or waiting; a job past the limit is rejected


Member = tuple[str, str]
"""A kind (a `Kind`, or a wider grouping such as a branch of Slurm's account tree) and a name."""


@attrs.frozen
class Limit:
    """A limit on the total of several jobs, as it applies to one job."""

    name: str  # as written: MAXPROC, MAXJOB[USER], OMAXJOB, GrpTRES=node
    stage: Stage
    measure: Measure
    scope: tuple[Member, ...]  # it counts the jobs that are members of all of these; none: every job
    soft: int | None  # None: unlimited
    hard: int | None
    span: Span | None
    resource: str = ""  # for Measure.GRES
    slurm: str = ""  # Slurm's name for waiting on it
    rank: int = 0  # past both a limit and a bound, a job is told of the lower; at a tie, of the bound


@attrs.frozen
class Bound:
    """A limit on the size of one job."""

    name: str
    measure: Measure
    least: int | None
    most: int | None
    owner: Member | None  # None: the whole system
    rejects: bool  # the submission is refused; otherwise the job waits for ever
    span: Span | None
    slurm: str = ""
    rank: int = 0  # see `Limit.rank`


@attrs.frozen
class Weighted:
    """One part of the priority: weight * min(cap, value)."""

    weight: Setting[float]
    cap: Setting[float] | None = None

    def of(self, value: float) -> float:
        return self.weight.value * (min(self.cap.value, value) if self.cap else value)


@attrs.frozen
class Component(Weighted):
    """A weighted, capped sum of parts. Parts are keyed by the stem of their weight: QUEUETIME, FSUSER."""

    parts: Mapping[str, Weighted] = attrs.field(factory=dict)


class Accrual(StrEnum):
    """What happens to a job's queue time while it is blocked."""

    ALWAYS = "ALWAYS"
    QUEUEPOLICY = "QUEUEPOLICY"  # restarts while a hard limit blocks it
    FULLPOLICY = "FULLPOLICY"  # likewise, and also under a fairshare cap
    ACCRUE = "ACCRUE"  # pauses


@attrs.frozen
class PriorityRules:
    """Every component has all its simulated parts, with their defaults where the file is silent."""

    service: Component  # QUEUETIME XFACTOR BYPASS SPVIOLATION STARTCOUNT
    credential: Component  # USER GROUP ACCOUNT QOS CLASS
    fairshare: Component  # FSUSER FSGROUP FSACCOUNT FSQOS FSCLASS FSJPU FSPPU FSPSPU
    resource: Component  # NODE PROC MEM PS PE WALLTIME UJOB UPROC
    target: Component  # TARGETXFACTOR TARGETQUEUETIME
    expansion_min_walltime: Setting[int]
    allow_negative: Setting[bool]
    reject_negative: Setting[bool]  # true only where it takes effect
    accrual: Setting[Accrual]

    @property
    def components(self) -> dict[str, Component]:
        """By the name of their weight."""
        return {
            "SERVICEWEIGHT": self.service,
            "CREDWEIGHT": self.credential,
            "FSWEIGHT": self.fairshare,
            "RESWEIGHT": self.resource,
            "TARGETWEIGHT": self.target,
        }


class FairshareMetric(StrEnum):
    DEDICATEDPS = "DEDICATEDPS"
    DEDICATEDPES = "DEDICATEDPES"


@attrs.frozen
class FairshareRules:
    metric: Setting[FairshareMetric | None]  # None: fairshare is off
    relative: bool  # FSPOLICY ends in %
    interval: Setting[int]
    depth: Setting[int]
    decay: Setting[float]


class TargetKind(StrEnum):
    TARGET = ""
    FLOOR = "+"
    CEILING = "-"
    CAP_SECONDS = "^"
    CAP_PERCENT = "%"


@attrs.frozen
class FairshareTarget:
    owner: Member
    value: float
    kind: TargetKind
    span: Span | None


class BackfillPolicy(StrEnum):
    FIRSTFIT = "FIRSTFIT"
    BESTFIT = "BESTFIT"
    PREEMPT = "PREEMPT"
    NONE = "NONE"
    GREEDY = "GREEDY"  # Maui's, which starts nothing; in dialect moab the builder gives BESTFIT


class BackfillMetric(StrEnum):
    PROCS = "PROCS"
    SECONDS = "SECONDS"
    PROCSECONDS = "PROCSECONDS"
    NODES = "NODES"


class ReservationPolicy(StrEnum):
    CURRENTHIGHEST = "CURRENTHIGHEST"
    HIGHEST = "HIGHEST"
    NEVER = "NEVER"


@attrs.frozen
class Bucket:
    name: str
    depth: Setting[int]
    qos: Setting[frozenset[str] | None]  # None: every QOS


class NodeAccess(StrEnum):
    SHARED = "SHARED"
    SINGLEJOB = "SINGLEJOB"
    SINGLETASK = "SINGLETASK"
    SINGLEUSER = "SINGLEUSER"
    SINGLEGROUP = "SINGLEGROUP"
    SINGLEACCOUNT = "SINGLEACCOUNT"
    SINGLECLASS = "SINGLECLASS"
    UNIQUEUSER = "UNIQUEUSER"


class Allocation(StrEnum):
    LASTAVAILABLE = "LASTAVAILABLE"
    FIRSTAVAILABLE = "FIRSTAVAILABLE"
    MINRESOURCE = "MINRESOURCE"
    PRIORITY = "PRIORITY"
    FASTEST = "FASTEST"
    CPULOAD = "CPULOAD"  # simulated as most free processors first


class NodeMatch(StrEnum):
    EXACTNODE = "EXACTNODE"
    EXACTPROC = "EXACTPROC"


class PreemptPolicy(StrEnum):
    REQUEUE = "REQUEUE"
    CANCEL = "CANCEL"
    SUSPEND = "SUSPEND"
    CHECKPOINT = "CHECKPOINT"


@attrs.frozen
class NodeTerm:
    """One term of a PRIORITYF sum."""

    coefficient: float
    variable: str  # APROCS CPROCS AMEM CMEM JOBCOUNT LOAD SPEED PRIORITY FEATURE
    feature: str = ""


@attrs.frozen
class NodeConfig:
    """What the policy says of one node, with NODECFG[DEFAULT] filled in."""

    partition: Setting[str] | None = None
    features: Setting[tuple[str, ...]] | None = None  # besides those that the node list gives
    gres: Setting[tuple[tuple[str, int], ...]] | None = None
    speed: Setting[float] | None = None
    priority: Setting[float] | None = None
    formula: Setting[tuple[NodeTerm, ...]] | None = None
    access: Setting[NodeAccess] | None = None
    max_jobs: Setting[int] | None = None
    max_procs: Setting[int] | None = None
    max_jobs_per_user: Setting[int] | None = None
    max_procs_per_user: Setting[int] | None = None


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
    min_poll_interval: Setting[int] = Setting(0)  # the least gap between polls; `poll_interval` is the most
    job_aggregation_time: Setting[int] = Setting(0)  # from a job event to the poll that it causes
    credentials: Mapping[Member, "CredentialConfig"] = attrs.field(factory=dict)  # with DEFAULT filled in
    inherited: Mapping[str, "CredentialConfig"] = attrs.field(factory=dict)  # for those with no line, by kind
    qos_open: bool = False  # a job may ask for any QOS
    qos_by_member: Mapping[str, tuple[str, ...]] = attrs.field(factory=dict)  # MEMBERULIST, by user
    enforce_accounts: Setting[bool] = Setting(False)
    remap_class: Setting[str] | None = None
    remap_targets: Setting[tuple[str, ...]] = Setting(())
    node_access: Setting[NodeAccess] = Setting(NodeAccess.SHARED)
    overrun: Setting[int] = Setting(600)  # negative: jobs are never killed
    preempt_policy: Setting[PreemptPolicy] = Setting(PreemptPolicy.REQUEUE)
    nodes: Mapping[str, NodeConfig] = attrs.field(factory=dict)  # as written, DEFAULT among them
    node_ranges: tuple[tuple["HostList", NodeConfig], ...] = ()
    standing: tuple["StandingReservation", ...] = ()
    accounting: "Accounting | None" = None  # Slurm's; it decides admission in place of `credentials`
