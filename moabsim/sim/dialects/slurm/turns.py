"""`partitions-queue-apart`: what Slurm calls the wait of a job that only lacks nodes."""

from collections.abc import Iterator

import attrs

from moabsim.policy.slurm.names import NODES_RESERVED, NODES_UNAVAILABLE
from moabsim.sim.dialects.slurm.intake import SlurmIntake
from moabsim.sim.dialects.slurm.ranking import TieredRanker
from moabsim.sim.jobs.lanes import Lane
from moabsim.sim.jobs.shapes import Shape
from moabsim.sim.nodes.fit import fit
from moabsim.sim.nodes.timeline import Timeline
from moabsim.sim.options import HARD
from moabsim.sim.results import JobState, Status
from moabsim.sim.state import State


def names_of_turns(state: State, intake: SlurmIntake, ranker: TieredRanker) -> dict[Lane, str]:
    """Slurm goes down the queue. A job that finds its nodes busy closes its partition, and those nodes."""
    machine, names = state.timeline.machine, {}
    empty = Timeline.empty(machine, state.now)
    left, closed = machine.everything & ~state.timeline.down, set()
    for *_, lane, shape in sorted(_turns(state, intake, ranker)):
        partition, request = shape.credentials.job_class, shape.suitable.request
        nodes = intake.demands.nodes_of_partition(partition)
        if partition in closed:
            names[lane] = "Priority"
            continue
        if (nodes & left).bit_count() < (shape.nodes or 1):
            names[lane] = NODES_UNAVAILABLE
        elif state.tallies.blocker(shape, HARD):
            continue
        elif not fit(empty, shape, left):
            names[lane] = NODES_RESERVED
            continue
        else:
            names[lane] = "Resources"
            if request.named_hosts and len(request.named_hosts) >= shape.nodes:
                left &= ~machine.named(request.named_hosts)
                continue
        closed.add(partition)
        left &= ~nodes
    return names


def name_arrays(statuses: dict[int, Status]) -> None:
    """Slurm gives all the waiting tasks of an array one reason: that of the first."""
    names: dict[str, str] = {}
    for job, status in sorted(statuses.items()):
        array = status.job.conditions.array
        if array and status.state is JobState.WAITING and status.reason and not status.job.held:
            name = names.setdefault(array, status.reason.slurm)
            statuses[job] = attrs.evolve(status, reason=attrs.evolve(status.reason, slurm=name))


def _turns(
    state: State, intake: SlurmIntake, ranker: TieredRanker
) -> Iterator[tuple[int, int, int, Lane, Shape]]:
    """A job has a turn in each of its forms, and keeps the name from the last."""
    for lane in state.queue.lanes:
        job = lane.jobs[0]
        for place, form in enumerate(intake.choices.get(lane.shape, [lane.shape])):
            priority = ranker.total(attrs.evolve(lane, shape=form), job, state.now)
            yield ranker.turn(form, priority), job, place, lane, form
