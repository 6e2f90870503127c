"""What `explain` finds."""

from collections.abc import Mapping, Sequence
from enum import StrEnum

import attrs

from moabsim.sim.reasons import Stuck
from moabsim.sim.results import JobState, Outcome, Period, Schedule, Status
from moabsim.sim.why.room import Room
from moabsim.source.model import Source

TRIED = "try"
"""The id of a job that is not submitted yet."""


class Basis(StrEnum):
    """Where the state that is explained comes from."""

    SIMULATION = "simulation"
    SNAPSHOT = "snapshot"
    RECORD = "record"  # a log's own starts and ends
    WHAT_IF = "what-if"  # a log or a snapshot, under a change


@attrs.frozen
class Scene:
    """The queue and the nodes at one moment."""

    statuses: Mapping[str, Status]  # of all the jobs submitted by then
    running: Mapping[str, Outcome]  # as far as each has run
    idle_procs: int
    idle_nodes: int
    down_nodes: int
    rooms: Mapping[str, Room]  # for the jobs whose stories are told


@attrs.frozen
class Sooner:
    change: Mapping[str, int | str]  # new values, by their columns in jobs.csv
    start: int


@attrs.frozen
class Likely:
    """The 10th, 50th and 90th percentile of a start."""

    low: int
    median: int
    high: int


@attrs.frozen
class InUse:
    """What a node listing shows in use, and whether the rest would hold the tried job."""

    procs: int
    leaves_room: bool
    shows_memory: bool


@attrs.frozen
class Story:
    status: Status
    periods: tuple[Period, ...]
    overtaken_by: tuple[str, ...]  # submitted later, and started while it waited
    sooner: tuple[Sooner, ...] | None = None  # None: not looked for


@attrs.frozen
class Explanation:
    source: Source
    simulated: Source  # what is run to find a start: a snapshot's stuck jobs are held in it
    basis: Basis
    time: int
    job: str | None  # the one asked about
    scene: Scene
    schedule: Schedule  # the whole run
    outcomes: Mapping[str, Outcome]
    stories: tuple[Story, ...]
    chosen: bool = False  # nothing gave a moment, so `time` is our choice
    user: str | None = None  # whose jobs are asked about
    tried: bool = False  # `job` is not submitted yet
    likely: Mapping[str, Likely] = attrs.Factory(dict)
    in_use: InUse | None = None  # only for a job that is tried alone

    @property
    def asked(self) -> Sequence[Status]:
        """The jobs in question."""
        if self.job is not None:
            return [self.scene.statuses[self.job]]
        return [status for status in self.scene.statuses.values() if self.user in (None, status.job.user)]

    @property
    def is_listing(self) -> bool:
        """The moment is that of a snapshot."""
        return self.source.workload.snapshot and self.time == self.source.workload.begin

    @property
    def tried_alone(self) -> bool:
        """No other job is known, so the cluster is taken to be empty."""
        return self.tried and len(self.scene.statuses) == 1 and not self.source.workload.history

    def hosts(self, status: Status) -> dict[str, int]:
        """Where the job runs or ran; in a simulation or a log, also where it will."""
        job = status.job
        if job.hosts and (job.running or self.basis is Basis.RECORD):
            return dict(job.hosts)
        if (
            job.id not in self.scene.running
            and self.source.workload.snapshot
            and status.state is JobState.WAITING
        ):
            return {}
        return self.schedule.nodes_of(self.scene.running.get(job.id) or self.outcomes[job.id])

    def priority_disagrees(self, status: Status) -> bool | None:
        """None where there is nothing to compare. The scheduler's figure may be a poll older than ours."""
        theirs, ours = status.job.recorded_priority, status.priority
        if theirs is None or ours is None or status.job.running or not self.is_listing:
            return None
        unranked = status.rank is None and not isinstance(status.reason, Stuck)  # held, or never to start
        if unranked or self.source.policy.dialect.name == "slurm":  # Slurm's priorities are not claimed
            return None
        per_minute = sum(abs(term.weight) for term in ours.terms if term.name == "queuetime")
        return abs(ours.total - theirs) > 1 + per_minute * max(1, self.source.timer.interval / 60)
