"""Jobs and nodes. Instants are epoch seconds, durations are seconds, and memory is in MB."""

from collections.abc import Sequence

import attrs

from moabsim.diagnostics import Notice, Span

FOREVER = 1 << 40
"""The walltime or runtime of a job that never ends."""

Counts = tuple[tuple[str, int], ...]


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
    gres: Counts = ()  # generic resources, for the whole job
    reservation: str = ""  # the standing reservation that the job asks for by name
    recorded_start: int | None = None  # when the real scheduler started it
    recorded_priority: int | None = None  # the priority that the real scheduler gave it
    hosts: Counts = ()  # the processors that it really had, by node
    running: bool = False  # already running when the simulation begins, since `recorded_start`
    held: bool = False
    partition: str = ""  # the partition of nodes that the job asks for; Slurm's partitions are classes
    recorded_reason: str = ""  # what the real scheduler says of its wait
    unfinished: bool = False  # still running when its log ends, so `runtime` is only the time until then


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


@attrs.frozen
class Skipped:
    """The records left out for one reason, with the first few cited."""

    reason: str
    count: int
    examples: tuple[Span, ...]
    broken: bool = False  # they could not be read, as opposed to describing no job or node


@attrs.frozen
class Cluster:
    nodes: tuple[Node, ...]
    gres: Counts = ()  # held by the cluster as a whole, such as licences
    skipped: tuple[Skipped, ...] = ()
    notices: tuple[Notice, ...] = ()
    inferred: bool = False  # pieced together from the hosts that jobs ran on
    named: bool = True  # False: made from a size such as 256x16, so the node names are ours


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
    from_scheduler: bool = False
    records: int = 0  # all that were read: those in `jobs`, in `history` and in `skipped`
