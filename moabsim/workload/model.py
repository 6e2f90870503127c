"""Jobs, nodes and events. Instants are epoch seconds, durations are seconds, and memory is in MB."""

import re
from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple

import attrs

from moabsim.diagnostics import Notice, Span

FOREVER = 1 << 40
"""The walltime or runtime of a job that never ends."""

Counts = tuple[tuple[str, int], ...]


class After(StrEnum):
    """What must have become of the job that another one waits for."""

    START = "after"
    END = "afterany"
    SUCCESS = "afterok"
    FAILURE = "afternotok"


class Dependency(NamedTuple):
    after: After
    job: str  # a `Job.id` of the workload; any other id is that of a job which the input lacks
    delay: int = 0  # it is met this long after that
    failed: bool = False  # the real scheduler has found that it can never be met


class Conditions(NamedTuple):
    """What a job waits for besides resources, and when it gives up."""

    depend: tuple[Dependency, ...] = ()  # all must be met
    any_one: bool = False  # one of `depend` is enough
    earliest: int | None = None  # it may not start before this
    deferred: bool = False  # set aside by the scheduler when the snapshot was taken, to be tried again
    array: str = ""  # the array that it is a member of, where that has a throttle
    throttle: int = 0  # the most members of that array that may run at once; 0: any number
    together: str = ""  # jobs with one name here start at the same moment, or not at all
    deleted: int | None = None  # it leaves the queue then, if it is still waiting


class Part(NamedTuple):
    """One term of a request such as `nodes=1:ppn=2:bigmem+4:ppn=8`. Amounts are for the whole part."""

    procs: int
    ppn: int = 0
    features: tuple[str, ...] = ()  # besides `Job.features`
    mem: int = 0  # 0: its share of `Job.mem`
    gres: Counts = ()
    host: str = ""  # the one node that it must be on


class Needs(NamedTuple):
    """The rarer things that a job asks for. The plain fields of `Job` always hold its totals."""

    parts: tuple[Part, ...] = ()  # two or more that differ; their processors add up to `Job.procs`
    hosts: tuple[str, ...] = ()  # it runs only on these nodes
    with_hosts: tuple[str, ...] = ()  # it runs on each of these nodes, and on others if they are too few
    not_hosts: tuple[str, ...] = ()
    access: str = ""  # with whom it shares a node, as NODEACCESSPOLICY spells it; SINGLEJOB: with nobody
    scatter: bool = False  # no node takes more than `ppn` processors, whatever JOBNODEMATCHPOLICY says
    choices: tuple[tuple[str, ...], ...] = ()  # each node needs one feature from each of these
    not_features: tuple[str, ...] = ()
    node_set: str = ""  # as typed, such as ONEOF:FEATURE:fast:slow
    template: str = ""
    partitions: tuple[str, ...] = ()  # a choice of partitions of nodes; `Job.partition` is then empty
    classes: tuple[str, ...] = ()  # a choice of classes (Slurm's partitions); `Job.job_class` is the first
    qoses: tuple[str, ...] = ()  # a choice of QOS; `Job.qos` is the first
    task_procs: int = 0  # the processors of one task, if several: they cannot be split over nodes
    mem_per_node: int = 0  # how the memory was asked for, where that is known
    mem_per_proc: int = 0
    all_mem: bool = False  # all the memory of each of its nodes
    gres_per_node: Counts = ()
    licences: Counts = ()  # held by the cluster as a whole, and not part of `Job.gres`


NO_CONDITIONS = Conditions()
NO_NEEDS = Needs()
WHOLE_NODES = "SINGLEJOB"


@attrs.define(weakref_slot=False)
class Job:
    """One request. Treat it as a value: it is not frozen only because logs hold millions."""

    id: str
    submit: int
    procs: int
    walltime: int  # 0: none asked for, so the class's default applies, or else the runtime
    runtime: int
    user: str = ""
    group: str = ""
    account: str = ""
    qos: str = ""
    job_class: str = ""
    ppn: int = 0  # 0: any spread
    nodes: int = 0  # 0: no node count asked for
    mem: int = 0  # for the whole job
    features: tuple[str, ...] = ()
    gres: Counts = ()  # generic resources, for the whole job; one of a type counts as gpus and as gpus:a100
    reservation: str = ""  # the reservation that the job asks for by name
    recorded_start: int | None = None  # when the real scheduler started it
    recorded_priority: int | None = None  # the priority that the real scheduler gave it
    hosts: Counts = ()  # the processors that it really had, by node
    running: bool = False  # already running when the simulation begins, since `recorded_start`
    held: bool = False
    partition: str = ""  # the partition of nodes that the job asks for; Slurm's partitions are classes
    recorded_reason: str = ""  # what the real scheduler says of its wait
    unfinished: bool = False  # still running when its log ends, so `runtime` is only the time until then
    failed: bool = False  # it is known to have ended badly, which matters to the jobs that depend on it
    recorded_plan: int | None = None  # when the real scheduler planned to start it, while it waited
    uncounted: int = 0  # so much of its wait so far is no queue time, as it was held or blocked
    conditions: Conditions = NO_CONDITIONS
    needs: Needs = NO_NEEDS
    unsized: bool = attrs.field(
        default=False, eq=False
    )  # it asks for no size, so it has 1 processor or its queue's default


@attrs.frozen
class Node:
    name: str
    procs: int
    mem: int = 0  # 0: unknown, so memory never holds a job back here
    features: tuple[str, ...] = ()
    gres: Counts = ()
    partition: str = ""
    speed: float = 1.0
    down: bool = False
    classes: tuple[str, ...] = ()  # it serves only these; empty: any
    busy: int | None = attrs.field(default=None, eq=False)  # the processors in use, if its listing says
    busy_mem: int | None = attrs.field(default=None, eq=False)  # the memory that its jobs hold, likewise


class EventKind(StrEnum):
    DOWN = "down"  # the nodes take no new job; the scheduler foresees neither its start nor its end
    RESERVATION = "reservation"  # only the listed credentials may use the nodes


@attrs.frozen
class SiteEvent:
    """An outage or a one-off reservation."""

    kind: EventKind
    start: int | None = None  # None: from the beginning
    end: int | None = None  # None: never
    nodes: tuple[str, ...] | None = None  # None: all of them, or any `procs` of them
    name: str = ""
    announced: int | None = None  # the scheduler plans around it from then; None: from the beginning
    users: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()
    accounts: tuple[str, ...] = ()
    classes: tuple[str, ...] = ()
    qos: tuple[str, ...] = ()
    procs: int = 0  # its size, where a listing names no nodes or takes only a part of them; 0: all of `nodes`
    by_name: bool = False  # as in Slurm, it is for the jobs that ask for it by name, and for no others
    span: Span | None = attrs.field(default=None, eq=False)


def without_server(job_id: str) -> str:
    """Torque's job `12.head` is job `12` to the scheduler."""
    return job_id.partition(".")[0]


def reservation_stem(name: str) -> str:
    """Moab makes a reservation's id by adding numbers to its name, as in `course.15178` or `fast.0.3`."""
    return re.sub(r"(\.\d+)+$", "", name)


@attrs.frozen
class Skipped:
    """The records left out for one reason, with the first few cited."""

    reason: str
    count: int
    examples: tuple[Span, ...]
    broken: bool = False  # they could not be read, as opposed to describing no job or node
    merged: bool = False  # they tell more of a job or node that is there, so nothing is missing


@attrs.frozen
class Cluster:
    nodes: tuple[Node, ...]
    gres: Counts = ()  # held by the cluster as a whole, such as licences
    skipped: tuple[Skipped, ...] = ()
    notices: tuple[Notice, ...] = ()
    inferred: bool = False  # pieced together from the hosts that jobs ran on
    named: bool = True  # False: made from a size such as 256x16, so the node names are ours
    # Those in the node listing. Their times count from when it was made, and are both 0 if it gives none.
    reservations: tuple[SiteEvent, ...] = ()
    events: tuple[SiteEvent, ...] = ()


@attrs.frozen
class FairshareReport:
    """Usage as the scheduler reports it, in processor-seconds for each window, the current one first."""

    totals: tuple[float, ...]
    used: Mapping[tuple[str, str], tuple[float, ...]]  # by user, group, account, qos or class, and its name
    interval: int  # the length of a window
    span: Span


@attrs.frozen
class Workload:
    jobs: Sequence[Job]  # in file order, which breaks ties between equal submit times
    begin: int | None = None  # the first poll; jobs submitted earlier are waiting or running by then
    snapshot: bool = False  # the queue as it stood at `begin`
    history: Sequence[Job] = ()  # finished before `begin`; these only supply fairshare usage
    timezone: str | None = None
    cluster: Cluster | None = None  # what the log itself tells of the machine
    skipped: tuple[Skipped, ...] = ()
    notices: tuple[Notice, ...] = ()
    from_scheduler: bool = False  # a log or a listing of the queue, as opposed to a table or a scenario
    records: int = 0  # all that were read: those in `jobs`, in `history` and in `skipped`
    covers: tuple[int, int] | None = None  # the time of which a log of more than a day holds every job
    made_up: bool = False  # `--jobs synthetic`, which every result must say
    usage: FairshareReport | None = None  # it takes the place of the usage of `history` and of running jobs


@attrs.frozen
class Events:
    events: tuple[SiteEvent, ...] = ()
    skipped: tuple[Skipped, ...] = ()
    notices: tuple[Notice, ...] = ()


def node_count(job: Job, largest_node: int) -> int:
    """The nodes that it asks for, or else the fewest that could hold it."""
    if job.needs.parts and not job.nodes:
        return sum(-(-part.procs // (part.ppn or largest_node)) for part in job.needs.parts)
    return job.nodes or -(-job.procs // (job.ppn or largest_node))
