"""Jobs that start at the same moment or not at all, as the components of Slurm's heterogeneous jobs do.

The first waits in the queue for the nodes of them all. Once it starts, `sim.conditions` shares those out.
"""

from collections.abc import Iterator, Sequence

import attrs

from moabsim.diagnostics import Notice
from moabsim.sim import reasons
from moabsim.sim.jobs.limits import LimitTable
from moabsim.sim.jobs.shapes import Shape, Ticket
from moabsim.sim.nodes.machine import EXCLUSIVE_ACCESS
from moabsim.sim.nodes.parts import in_parts
from moabsim.sim.nodes.request import NodeRequest, suitable_nodes
from moabsim.workload.model import After, Job

LEFT_APART = Notice(
    "components-apart",
    "The cluster has too few nodes to give each component of a heterogeneous job its own, so those "
    "components are scheduled one by one.",
)


def join_components(jobs: Sequence[Job], tickets: list[Ticket], limits: LimitTable) -> Iterator[Shape | None]:
    """Changes their tickets. Gives each joint shape, or None for jobs that would have to share a node."""
    groups: dict[str, list[int]] = {}
    for place, job in enumerate(jobs):
        if job.conditions.together and not job.running:
            groups.setdefault(job.conditions.together, []).append(place)
    for first, *others in (group for group in groups.values() if len(group) > 1):
        own = {jobs[place].id: tickets[place] for place in (first, *others)}
        shape = _joint_shape(own, limits)
        if refused := next((ticket for ticket in own.values() if ticket.refusal), None):
            for place in (first, *others):
                tickets[place] = Ticket(tickets[place].shape, refused.refusal, refused.rejected)
        elif shape.suitable.capacity >= shape.procs:
            tickets[first] = Ticket(shape, hold=next((each.hold for each in own.values() if each.hold), None))
            behind = reasons.AwaitsJobs(jobs=(jobs[first].id,), after=After.START, slurm="None")
            for place in others:
                tickets[place] = Ticket(tickets[place].shape, hold=behind)
            yield shape
        else:
            yield None


def _joint_shape(tickets: dict[str, Ticket], limits: LimitTable) -> Shape:
    shapes = [ticket.shape for ticket in tickets.values()]
    parts = [(shape.suitable.request, shape.procs) for shape in shapes]
    # One claim holds its nodes all alike, so a component that needs whole nodes decides for the others.
    if whole := next((request.access for request, _ in parts if request.access in EXCLUSIVE_ACCESS), None):
        parts = [(request._replace(access=whole), procs) for request, procs in parts]
    request = in_parts(NodeRequest(access=parts[0][0].access), parts)
    components = ((name, ticket.shape) for name, ticket in tickets.items())
    joint = attrs.evolve(
        shapes[0],
        suitable=suitable_nodes(limits.machine, request),
        procs=sum(shape.procs for shape in shapes),
        walltime=max(shape.walltime for shape in shapes),
        nodes=sum(shape.nodes for shape in shapes),
        mem=sum(shape.mem for shape in shapes),
        gres=tuple(each for shape in shapes for each in shape.gres),
        equivalents=sum(shape.equivalents for shape in shapes),
        relaxed=None,
        components=tuple(sorted(components, key=lambda each: each[1].suitable.capacity - each[1].procs)),
    )
    joint.limits = limits.of(joint)
    return joint
