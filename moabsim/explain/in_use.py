"""Sets a tried job against what a node listing shows in use, where no file tells of the other jobs."""

import attrs

from moabsim.explain.model import TRIED, InUse
from moabsim.sim.nodes.fit import offers_now, spreads_enough
from moabsim.source.model import Source
from moabsim.workload.model import FOREVER, Job, Node


def in_use(source: Source, tried: Job, time: int) -> InUse | None:
    """None, if the listing shows nothing in use. Only room is judged: it names no owners and no ends."""
    busy = [node for node in source.cluster.nodes if node.busy and not node.down]
    if not busy:
        return None
    tenants = [_tenant(node, time) for node in busy]
    workload = attrs.evolve(source.workload, jobs=[*tenants, tried], begin=time)
    state = attrs.evolve(source, workload=workload).simulation().state
    number = state.number_of(TRIED)
    assert number is not None
    shape = state.tickets[number].shape
    by_area = (offers_now(state.timeline, shape, area) for area in shape.suitable.areas)
    return InUse(
        procs=sum(job.procs for job in tenants),
        leaves_room=any(
            total >= shape.procs and spreads_enough(offers, shape.suitable.request)
            for offers, total in by_area
        ),
        shows_memory=all(node.busy_mem is not None for node in busy),
    )


def _tenant(node: Node, time: int) -> Job:
    """It stands for all the jobs on the node. It asks for some memory, lest it be given a default."""
    procs = min(node.busy or 0, node.procs)
    return Job(
        f"on {node.name}",
        submit=time,
        procs=procs,
        walltime=FOREVER,
        runtime=FOREVER,
        mem=min(node.busy_mem or 1, node.mem),
        recorded_start=time,
        hosts=((node.name, procs),),
        running=True,
    )
