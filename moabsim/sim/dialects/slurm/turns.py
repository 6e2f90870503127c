"""`partitions-queue-apart`: what Slurm calls the wait of a job that only lacks nodes."""

from collections.abc import Iterator
from functools import cached_property

import attrs

from moabsim.policy.model import Kind, Measure
from moabsim.policy.slurm.names import NODES_RESERVED, NODES_UNAVAILABLE
from moabsim.sim import reasons
from moabsim.sim.dialects.slurm.intake import SlurmIntake
from moabsim.sim.dialects.slurm.ranking import TieredRanker
from moabsim.sim.jobs.lanes import Lane
from moabsim.sim.jobs.shapes import Shape
from moabsim.sim.nodes.fit import fit
from moabsim.sim.nodes.timeline import Timeline
from moabsim.sim.options import HARD
from moabsim.sim.results import JobState, Status
from moabsim.sim.state import State


class Turns:
    def __init__(self, state: State, intake: SlurmIntake, ranker: TieredRanker) -> None:
        self.state = state
        self.intake = intake
        self.ranker = ranker
        self.names: dict[int, str] = {}  # by job, after this poll

    def name_of(self, job: int) -> str:
        """For the first job of a lane, or one that lacks nodes that are down."""
        if job not in self.names:
            self.names = self._walk()
        return self.names.get(job, "Priority")

    def rename(self, statuses: dict[int, Status]) -> None:
        """What Slurm says of the jobs that are in no lane."""
        for job, status in statuses.items():
            if status.reason and _lacks_nodes_that_are_down(status.reason):
                name = NODES_UNAVAILABLE if self.name_of(job) == NODES_UNAVAILABLE else NODES_RESERVED
                statuses[job] = attrs.evolve(status, reason=attrs.evolve(status.reason, slurm=name))
        name_arrays(statuses)

    def _walk(self) -> dict[int, str]:
        """Slurm goes down the queue. A job that finds its nodes busy closes its partition and those nodes."""
        state, machine, names = self.state, self.state.timeline.machine, {}
        empty = Timeline.empty(machine, state.now)
        left, closed = machine.everything & ~state.timeline.down, set()
        for _, job, _, shape in sorted(self._turns()):
            partition, request = shape.credentials.job_class, shape.suitable.request
            nodes, blocker = (
                self.intake.demands.nodes_of_partition(partition),
                state.tallies.blocker(shape, HARD),
            )
            names[job] = "Priority"
            if partition in closed or (blocker and blocker.limit.measure is Measure.JOB):
                continue
            if (nodes & left).bit_count() < (shape.nodes or 1):
                names[job] = NODES_UNAVAILABLE
            elif blocker or state.tickets[job].refusal or not fit(empty, shape, left):
                names[job] = NODES_RESERVED
                continue
            else:
                names[job] = "Resources"
                if request.named_hosts and len(request.named_hosts) >= shape.nodes:
                    left &= ~machine.named(request.named_hosts)
                    continue
            closed.add(partition)
            left &= ~nodes
        return names

    def _turns(self) -> Iterator[tuple[int, int, int, Shape]]:
        """A job has a turn in each of its forms, and keeps the name from the last."""
        state, ranker, lanes = self.state, self.ranker, list(self.state.queue.lanes)
        for job in self._never_to_start:
            ticket, outcome = state.tickets[job], state.outcomes[job]
            if outcome and outcome.reason is ticket.refusal:
                lanes.append(Lane(ticket.shape, ticket.shape.procs, [job]))
        for lane in lanes:
            job = lane.jobs[0]
            for place, form in enumerate(self.intake.choices.get(lane.shape, [lane.shape])):
                priority = ranker.total(attrs.evolve(lane, shape=form), job, state.now)
                yield ranker.turn(form, priority), job, place, form

    @cached_property
    def _never_to_start(self) -> list[int]:
        """Those of them that Slurm tries all the same."""
        return [
            job
            for job, ticket in enumerate(self.state.tickets)
            if ticket.refusal and not ticket.rejected and _is_tried(ticket.refusal)
        ]


def _lacks_nodes_that_are_down(reason: reasons.Reason) -> bool:
    return isinstance(reason, reasons.NeverFits) and reason.slurm == NODES_RESERVED


def _is_tried(refusal: reasons.Reason) -> bool:
    """Slurm sets a job aside for its partition's limits and for MaxWall, but not for a limit on an amount."""
    if isinstance(refusal, reasons.OutOfBounds):
        bound = refusal.bound
        return bound.measure is not Measure.WC and not (bound.owner and bound.owner[0] is Kind.CLASS)
    if isinstance(refusal, reasons.NotPermitted):
        return refusal.slurm == "PartitionConfig"
    return isinstance(refusal, reasons.OverLimit) or _lacks_nodes_that_are_down(refusal)


def name_arrays(statuses: dict[int, Status]) -> None:
    """Slurm gives all the waiting tasks of an array one reason: that of the first."""
    names: dict[str, str] = {}
    for job, status in sorted(statuses.items()):
        array = status.job.conditions.array
        if array and status.state is JobState.WAITING and status.reason and not status.job.held:
            name = names.setdefault(array, status.reason.slurm)
            statuses[job] = attrs.evolve(status, reason=attrs.evolve(status.reason, slurm=name))
