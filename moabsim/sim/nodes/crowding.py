"""What one node offers when counting processors is not enough: memory, tenants, limits, later claims."""

from collections.abc import Sequence

from moabsim.policy.model import NodeAccess
from moabsim.sim.jobs.shapes import Shape
from moabsim.sim.nodes.bookings import Booking
from moabsim.sim.nodes.claims import Claim
from moabsim.sim.nodes.machine import MEMORY, Machine
from moabsim.sim.nodes.request import consumed, in_chunks

SHARED_WITHIN = {
    NodeAccess.SINGLEUSER: "user",
    NodeAccess.SINGLEGROUP: "group",
    NodeAccess.SINGLEACCOUNT: "account",
    NodeAccess.SINGLECLASS: "job_class",
}


def most_held(node: int, at: int, claims: Sequence[Claim]) -> int:
    """The most processors of the node that the claims hold together, from `at` on."""
    most = at_first = 0
    for claim in claims:
        if claim.start <= at:
            at_first += claim.shared[node]
            continue
        held = 0
        for other in claims:
            if other.start <= claim.start < other.end:
                held += other.shared[node]
        if held > most:
            most = held
    return most if most > at_first else at_first


def lowest_offer(
    machine: Machine, node: int, shape: Shape, at: int, claims: Sequence[Claim], bookings: Sequence[Booking]
) -> int:
    """`claims` and `bookings` are those that hold part of the node at some time in the job's walltime."""
    moments = {claim.start for claim in claims if claim.start > at}
    for booking in bookings:
        moments.update(edge for edge in (booking.start, booking.end) if at < edge < at + shape.walltime)
    lowest = _room(
        machine, node, shape, at, [c for c in claims if c.start <= at], [b for b in bookings if b.start <= at]
    )
    for moment in moments:
        tenants = [claim for claim in claims if claim.start <= moment < claim.end]
        in_force = [booking for booking in bookings if booking.start <= moment < booking.end]
        lowest = min(lowest, _room(machine, node, shape, at, tenants, in_force))
    return in_chunks(lowest, shape.demand.request)


def _room(
    machine: Machine, node: int, shape: Shape, at: int, tenants: list[Claim], bookings: list[Booking]
) -> int:
    room = machine.procs[node] - sum([claim.shared[node] for claim in tenants])
    tasks_memory = 0
    housed = []
    for booking in bookings:
        # Jobs that a reservation admits use up its processors before the node's others.
        inside = sum(claim.shared[node] for claim in tenants if booking.admits(claim.shape, claim.start))
        unused = max(0, booking.shared[node] - inside)
        if not booking.admits(shape, at):
            room -= unused
            tasks_memory += booking.reservation.task_mem * unused // booking.reservation.task_procs
        elif booking.houses(shape, at):
            housed.append(unused)
    if housed:
        room = min(room, sum(housed))
    request = shape.demand.request
    for resource, amount, per in request.needs:
        if (stock := machine.stock(node, resource)) is not None:
            stock -= sum([consumed(c.shape.demand.request, resource, c.shared[node]) for c in tenants])
            room = min(room, (stock - (tasks_memory if resource == MEMORY else 0)) * per // amount)
    if not request.tenants_matter:
        return room
    if not all(_get_along(machine.access(node), shape, c.shape) for c in tenants):
        return 0
    return min(room, _within_node_limits(machine, node, shape, tenants)) if machine.ruled else room


def _get_along(node_access: NodeAccess, first: Shape, second: Shape) -> bool:
    ours, theirs = first.profile.rights.credentials, second.profile.rights.credentials
    for access in (node_access, first.demand.request.access, second.demand.request.access):
        if access is NodeAccess.UNIQUEUSER and ours.user == theirs.user:
            return False
        if (kind := SHARED_WITHIN.get(access)) and getattr(ours, kind) != getattr(theirs, kind):
            return False
    return True


def _within_node_limits(machine: Machine, node: int, shape: Shape, tenants: list[Claim]) -> int:
    config = machine.configs[node]
    user = shape.profile.rights.credentials.user
    own = [claim for claim in tenants if claim.shape.profile.rights.credentials.user == user]
    room = machine.procs[node]
    for counted, jobs, procs in (
        (tenants, config.max_jobs, config.max_procs),
        (own, config.max_jobs_per_user, config.max_procs_per_user),
    ):
        if jobs and len(counted) >= jobs.value:
            return 0
        if procs:
            room = min(room, procs.value - sum(claim.shared[node] for claim in counted))
    return room
