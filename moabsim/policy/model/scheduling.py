"""The choices of backfill, priority reservations, node allocation and preemption."""

from enum import StrEnum

import attrs

from moabsim.policy.model.basics import Setting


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


@attrs.frozen
class Chunking:
    """Processors that come free are kept from smaller jobs, for a time, while a job of this size waits."""

    size: Setting[int]  # in processors
    duration: Setting[int]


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
    max_jobs_per_group: Setting[int] | None = None
    max_equivalents: Setting[float] | None = None
    pool: Setting[str] | None = None  # the nodes of a pool count their jobs together, for `max_jobs`
