"""What a simulation tells."""

from collections.abc import Mapping, Sequence
from enum import StrEnum

import attrs

from moabsim.diagnostics import Notice, Span
from moabsim.policy.model import Credentials, PreemptPolicy
from moabsim.sim.reasons import Reason
from moabsim.workload.model import Job, Node


class JobState(StrEnum):
    WAITING = "waiting"
    RUNNING = "running"
    FINISHED = "finished"
    REJECTED = "rejected"


@attrs.frozen
class Term:
    """One addend of a priority. A component's cap, where it bites, is a negative term of its own."""

    name: str  # queuetime, qos, fsuser, spviolation, ...; credcap and the like
    value: float  # before weighting: minutes, a PRIORITY, a fairshare gap
    weight: float  # the part's weight times its component's
    points: float
    span: Span | None  # where the value, or else the weight, is set


@attrs.frozen
class Priority:
    total: int  # after the floor, the ceiling and rounding
    terms: tuple[Term, ...]


@attrs.frozen
class Period:
    """A stretch of a job's wait with one cause. `reason` holds the figures at its start."""

    start: int
    end: int
    reason: Reason


@attrs.frozen
class Status:
    """One job, just after a poll."""

    job: Job
    credentials: Credentials  # after defaults and remapping
    state: JobState
    priority: Priority | None  # the current one while it waits, afterwards the one it started with
    rank: int | None  # among the waiting jobs, from 1
    reason: Reason | None
    also: Reason | None = None  # for a job over a soft limit: why what was left over did not serve
    reserved_for: int | None = None


@attrs.frozen
class Preemption:
    time: int
    victim: str
    preemptor: str
    policy: PreemptPolicy
    started: int  # the start of the run that was cut short
    lost: int  # processor-seconds of work thrown away
    needless: bool = False  # the preemptor would have fitted without it


@attrs.define(weakref_slot=False)
class Outcome:
    """What became of one job. A requeued job's times are those of its last run."""

    job: Job
    credentials: Credentials
    walltime: int  # after defaults
    start: int | None = None
    end: int | None = None  # None too for a job that never ends
    reason: Reason | None = None  # why it never starts
    rejected: bool = False
    whole_nodes: int = 0  # a bit for each node that it had to itself; see `Schedule.nodes_of`
    shared_nodes: Mapping[int, int] | None = None


class WindowKind(StrEnum):
    STANDING = "standing"
    RESERVATION = "reservation"  # a one-off
    DOWN = "down"


@attrs.frozen
class Occurrence:
    """One booking of a reservation, or an outage."""

    name: str  # an event may have none
    start: int  # 0: from the beginning
    end: int | None
    nodes: tuple[str, ...]
    kind: WindowKind = WindowKind.STANDING


@attrs.frozen
class Schedule:
    outcomes: Sequence[Outcome]  # by submit time, then in file order
    nodes: tuple[Node, ...]  # those that are up, in the engine's order
    poll_interval: int
    preemptions: tuple[Preemption, ...]
    windows: tuple[Occurrence, ...]
    periods: Mapping[str, tuple[Period, ...]]  # for each watched job, by id
    notices: tuple[Notice, ...] = ()  # what the engine had to assume about these jobs and nodes

    def nodes_of(self, outcome: Outcome) -> dict[str, int]:
        """The processors that a job held, by node. A node that it had to itself counts in full."""
        held = {self.nodes[node].name: procs for node, procs in (outcome.shared_nodes or {}).items()}
        rest = outcome.whole_nodes
        while rest:
            node = rest.bit_length() - 1
            held[self.nodes[node].name] = self.nodes[node].procs
            rest ^= 1 << node
        return held
