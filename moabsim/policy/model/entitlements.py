"""All that a policy grants to, and demands of, the jobs with one set of credentials."""

from collections.abc import Iterable
from enum import Enum, StrEnum, auto

import attrs

from moabsim.diagnostics import Span
from moabsim.policy.model.basics import Credential, Credentials, Setting
from moabsim.policy.model.limits import JobLimit, Limit, Measure
from moabsim.policy.model.node_sets import NodeSet
from moabsim.policy.model.priority import FairshareTarget
from moabsim.policy.model.scheduling import NodeAccess, NodeTerm, PreemptPolicy

Traits = frozenset[Credential]
"""What sets a job apart from others with its credentials. Each trait is one of its memberships too."""

NO_TRAITS: Traits = frozenset()
WAITS_FOR_PLACE: Credential = ("routed", "")  # where its queue is full, it is not refused
ARRAY_MEMBER: Credential = ("array", "")
# The kinds of the other traits. An attribute is in capitals.
ATTRIBUTE, RESOURCE, TEMPLATE, PARTITION = "attribute", "resource", "template", "partition"
STATE = "state"  # no trait, but JOBPRIOF gives points for it as for those


@attrs.frozen
class JobSize:
    """What routing, per-job bounds and access lists may look at, besides credentials."""

    procs: int
    nodes: int  # the count asked for, or else the fewest that could hold the job
    walltime: int  # 0: none asked for
    mem: int = 0
    ppn: int = 0
    gres: tuple[tuple[str, int], ...] = ()

    def amount(self, measure: Measure, resource: str = "") -> int:
        """0 for what the job does not ask for, or what cannot be told without the cluster."""
        if resource:
            return dict(self.gres).get(resource, 0) * (
                self.walltime if measure is Measure.GRES_SECONDS else 1
            )
        return {
            Measure.PROC: self.procs,
            Measure.NODE: self.nodes,
            Measure.WC: self.walltime,
            Measure.PS: self.procs * self.walltime,
            Measure.MEM: self.mem,
            Measure.PPN: self.ppn,
        }.get(measure, 0)


def broken_bound(bounds: Iterable[JobLimit], size: JobSize) -> tuple[JobLimit, int] | None:
    """The first bound that the job breaks, and the job's amount. A size not asked for breaks none."""
    for bound in bounds:
        amount = size.amount(bound.measure, bound.resource)
        outside = amount < (bound.least or 0) or (bound.most is not None and amount > bound.most)
        if outside and (amount or bound.resource):
            return bound, amount
    return None


class Ground(Enum):
    """What a refusal is about."""

    QOS = auto()
    ACCOUNT = auto()
    HOLD = auto()
    NO_QUEUE = auto()
    QUEUE_CLOSED = auto()
    QUEUE_STOPPED = auto()
    QUEUE_ACCESS = auto()
    QUEUE_BOUND = auto()


@attrs.frozen
class Refusal:
    """The job may not use a QOS, class or account."""

    message: str
    span: Span | None
    ground: Ground | None = None
    rejects: bool = True  # otherwise it is accepted and waits for ever


class Flag(StrEnum):
    PREEMPTOR = "PREEMPTOR"
    PREEMPTEE = "PREEMPTEE"
    PREEMPTSPV = "PREEMPTSPV"
    NOBF = "NOBF"
    RESERVEALWAYS = "RESERVEALWAYS"
    NORESERVATION = "NORESERVATION"


@attrs.frozen
class Entitlements:
    credentials: Credentials
    memberships: frozenset[Credential]  # what `Limit.scope` is tested against
    priorities: tuple[Setting[float], ...]  # each credential's PRIORITY, in the order of `Kind`
    node_access: Setting[NodeAccess]  # QFLAGS=DEDICATED shows here as SINGLEJOB
    overrun: Setting[int | None]  # the grace past the walltime; None: never killed
    preempt_policy: Setting[PreemptPolicy]  # what happens to these jobs when they are preempted
    limits: tuple[Limit, ...] = ()  # the first that blocks a job is the one reported
    bounds: tuple[JobLimit, ...] = ()  # likewise
    places: tuple[Limit, ...] = ()  # those of `limits` that say when its queue is full
    fairshare: tuple[FairshareTarget, ...] = ()  # targets and caps, in the order of `Kind`
    fairshare_weight_offset: float = 0
    queue_time_weight: float = 0
    expansion_weight: float = 0
    queue_time_target: Setting[int] | None = None
    expansion_target: Setting[float] | None = None
    flags: frozenset[Flag] = frozenset()
    attributes: frozenset[str] = frozenset()  # all its flags, and the features that count as attributes
    bucket: int | None = 0  # an index into `Policy.buckets`; None: no priority reservations
    confined_to: Setting[str] | None = None  # ADVRES: a reservation's name, or "" for any
    partitions: Setting[tuple[str, ...]] | None = None  # those allowed; None: all
    default_partition: str = ""  # tried first
    features: tuple[str, ...] = ()  # required of every node
    default_features: tuple[str, ...] = ()  # for a job that names none
    default_walltime: Setting[int] | None = None
    default_mem: Setting[int] | None = None  # per processor
    node_formula: Setting[tuple[NodeTerm, ...]] | None = None
    procs_per_node: Setting[int] | None = None  # for all the jobs of its class together
    node_set: NodeSet | None = None  # for a job that asks for none
    hold: Refusal | None = None  # HOLD=TRUE, or a Slurm partition that is down
    added_priority: Setting[float] | None = None  # by a template
    branch: str = ""  # the key of its place in `Policy.tree`
