"""`partitions-queue-apart`: what Slurm calls the wait of a job that only lacks nodes."""

from moabsim.policy.slurm.names import NODES_RESERVED, NODES_UNAVAILABLE
from moabsim.sim.dialects.slurm.intake import SlurmIntake
from moabsim.sim.jobs.lanes import Lane
from moabsim.sim.nodes.fit import fit
from moabsim.sim.nodes.timeline import Timeline
from moabsim.sim.options import HARD
from moabsim.sim.rules.priority import Ranker
from moabsim.sim.state import State


def names_of_turns(state: State, intake: SlurmIntake, ranker: Ranker) -> dict[Lane, str]:
    """Slurm goes down the queue. A job that finds its nodes busy closes its partition, and those nodes."""
    machine, names = state.timeline.machine, {}
    empty = Timeline.empty(machine, state.now)
    left, closed = machine.everything & ~state.timeline.down, set()
    for lane in sorted(state.queue.lanes, key=ranker.rank):
        shape = lane.shape
        partition, request = shape.credentials.job_class, shape.suitable.request
        nodes = intake.demands.nodes_of_partition(partition)
        if partition in closed:
            names[lane] = "Priority"
            continue
        if state.tallies.blocker(shape, HARD):
            continue
        if (nodes & left).bit_count() < (shape.nodes or 1):
            names[lane] = NODES_UNAVAILABLE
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
