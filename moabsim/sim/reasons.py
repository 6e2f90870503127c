"""Why a job is not running. Reasons are values: tests assert on fields, and `report` makes sentences."""

from enum import StrEnum
from typing import ClassVar

import attrs

from moabsim.diagnostics import Span
from moabsim.policy.model import FairshareTarget, JobLimit, Limit
from moabsim.workload.model import After, SiteEvent


@attrs.frozen(kw_only=True)
class Reason:
    code: ClassVar[str]
    span: Span | None = None  # the config line responsible, if one is
    slurm: str = ""  # Slurm's name for the same reason
    jobs: tuple[str, ...] = ()  # the ids of the jobs responsible


@attrs.frozen(kw_only=True)
class OverLimit(Reason):
    """`jobs` make up `in_use`. A job with `wanted > allowed` is past the limit on its own."""

    limit: Limit
    allowed: int
    in_use: int
    wanted: int


class OverHardLimit(OverLimit):
    code = "hard-limit"


@attrs.frozen(kw_only=True)
class OverSoftLimit(OverLimit):
    """The job goes after all those within their soft limits, and gets no reservation."""

    code = "soft-limit"
    passed_by: tuple[str, ...] = ()  # started in this poll, although they rank lower
    backfill_off: bool = False  # so the soft limit acts as a hard one


class OverIdleLimit(OverLimit):
    code = "idle-limit"


class OverSubmitLimit(OverLimit):
    code = "submit-limit"


@attrs.frozen(kw_only=True)
class OutOfBounds(Reason):
    code = "job-size-limit"
    bound: JobLimit
    wanted: int


@attrs.frozen(kw_only=True)
class NotPermitted(Reason):
    code = "not-permitted"
    message: str


class Held(Reason):
    """The job was on hold in the queue listing."""

    code = "held"


class Awaits(Reason):
    """The job stays out of the queue until a condition of its own is met."""


@attrs.frozen(kw_only=True)
class AwaitsJobs(Awaits):
    code = "dependency"
    after: After
    further: int = 0  # the conditions still unmet, besides those on `jobs`
    any_one: bool = False


class Fate(StrEnum):
    """What has become of a job that another waits for."""

    WAITING = "waits"
    RUNNING = "runs"
    DONE = "ended well"
    FAILED = "failed or was killed"
    REMOVED = "was deleted or rejected"
    STUCK = "never starts"
    UNKNOWN = "is not in the input, and so is taken to have ended well"


@attrs.frozen(kw_only=True)
class DependencyNeverMet(Awaits):
    code = "dependency-never-met"
    after: After
    fate: Fate  # of the one job in `jobs`


class DependencyCycle(Awaits):
    code = "dependency-cycle"


@attrs.frozen(kw_only=True)
class AwaitsTime(Awaits):
    code = "earliest-start"
    time: int


class Deferred(AwaitsTime):
    code = "deferred"


@attrs.frozen(kw_only=True)
class ArrayThrottle(Awaits):
    code = "array-throttle"
    most: int


@attrs.frozen(kw_only=True)
class OverFairshareCap(Reason):
    code = "fairshare-cap"
    cap: FairshareTarget
    with_job: float  # usage with the job's request added, in the cap's unit


@attrs.frozen(kw_only=True)
class NegativePriority(Reason):
    code = "negative-priority"
    priority: int


class Lack(StrEnum):
    """What keeps a job off processors that are otherwise there for it."""

    PROCESSORS = "processors"
    FEATURES = "features"
    HOSTS = "hosts"  # outside the class's host list
    PARTITION = "partition"
    SHAPE = "shape"  # too few on each node, or too few nodes
    MEMORY = "memory"
    GRES = "gres"
    NODE_RULES = "node-rules"  # a node's access policy or its own limits
    PARTS = "parts"  # each part of its request would fit, but not all at once
    NODE_SET = "node-set"


@attrs.frozen(kw_only=True)
class Shortage(Reason):
    lack: Lack
    wanted: int  # processors
    present: int  # processors, of whatever kind
    usable: int  # those of them that the job could use
    detail: str = ""  # the features, partitions or generic resources in question
    ppn: int = 0
    mem_per_proc: int = 0


class NeverFits(Shortage):
    """Not even the empty cluster could hold the job. `present` is the whole cluster."""

    code = "never-fits"


@attrs.frozen(kw_only=True)
class Busy(Shortage):
    """Too few processors are idle. `present` is those that are."""

    code = "resources"
    reserved_for: int | None = None  # the time of the job's own priority reservation, if it has one


class WrongKind(Busy):
    """Enough processors are idle, but the job cannot use them."""

    code = "wrong-kind"


@attrs.frozen(kw_only=True)
class ReservedForOthers(Reason):
    """The job fits the idle processors, but would delay the priority reservations of `jobs`."""

    code = "priority-reservation"
    begins: int
    longest_walltime: int  # the most that would start now; 0 if none would


@attrs.frozen(kw_only=True)
class StandingReservationInWay(Reason):
    code = "standing-reservation"
    name: str
    begins: int
    ends: int | None
    longest_walltime: int
    # Where reservations that never end would keep the job off even the empty cluster:
    for_good: tuple[str, ...] = ()  # their names
    longest_ever: int = 0  # the most walltime that they let in; 0 if none


class OneOffInWay(StandingReservationInWay):
    code = "reservation"


SEEM_CLOSED = "(nodes that seem closed)"
"""The name of the reservation that `explain` puts on a snapshot's idle nodes, if no job seems to get them."""


class NodesSeemClosed(OneOffInWay):
    code = "nodes-seem-closed"


@attrs.frozen(kw_only=True)
class Confined(Reason):
    """The job may run only inside a reservation, and none that admits it has room for all its walltime."""

    code = "confined"
    name: str  # "" for any


@attrs.frozen(kw_only=True)
class NodesDown(Reason):
    """The job would fit now, were these nodes up."""

    code = "outage"
    nodes: tuple[str, ...]
    outages: tuple[SiteEvent, ...] = ()


class Withdrawn(Reason):
    """The job was taken out of the queue before it started."""

    code = "withdrawn"


@attrs.frozen(kw_only=True)
class NotReached(Reason):
    """The job fits now, but the pass stopped at `jobs`, and backfill is off or did not get to it."""

    code = "priority"
    starting: bool = False  # instead, `jobs` are about to start, and will leave it no room
    kept_until: int | None = None  # instead, backfill keeps the free processors for `jobs` until then
    made_room: bool = False  # instead, it preempted `jobs` in this poll, which then did not start it
    reserved_for: int | None = None  # instead, it is not tried before its own reservation is due
    overdue: bool = False  # instead, `jobs` are reserved for now and cannot start, so it may only reserve


class NextPoll(Reason):
    """Nothing holds the job back: the scheduler has yet to look at it."""

    code = "next-poll"


@attrs.frozen(kw_only=True)
class Stuck(Reason):
    """The job waits in a snapshot for a reason outside the policy, which would start it now.

    Unless the scheduler says that it has `refused` the job, or `jobs` took its place at `passed_at`.
    """

    code = "stuck"
    refused: bool = False
    passed_at: int | None = None


class MayFit(Reason):
    """The job fits around the running jobs as we place them. The snapshot does not say where they run."""

    code = "hosts-unknown"


class Unexplained(Reason):
    """The log has the job waiting, although the policy would have started it, or the `jobs` ahead of it."""

    code = "unexplained"


class Unrecorded(Reason):
    """The job was already waiting when the simulation began, for reasons that it cannot know."""

    code = "before-simulation"


class Preempted(Reason):
    """The job ran, but lost its processors to `jobs`."""

    code = "preempted"


def limit_behind(reason: Reason | None) -> Limit | JobLimit | None:
    if isinstance(reason, OutOfBounds):
        return reason.bound
    return reason.limit if isinstance(reason, OverLimit) else None
