"""What one node offers when counting processors is not enough: memory, tenants, limits, later claims."""

from collections.abc import Sequence

from moabsim.policy.model import NodeAccess
from moabsim.sim.nodes.bookings import Booking
from moabsim.sim.nodes.claims import Claim
from moabsim.sim.nodes.machine import MEMORY, Machine
from moabsim.sim.nodes.request import SHARED_WITHIN, Footprint, consumed, equivalents_each, in_chunks, served
from moabsim.sim.nodes.timeline import Timeline


def offer_of_node(timeline: Timeline, node: int, footprint: Footprint, at: int) -> int:
    """The least room that the node has for the job, at any moment of its walltime from `at`."""
    until = at + footprint.walltime
    tenants: Sequence[Claim] = timeline.sharers.get(node, ())
    if at != timeline.now:
        tenants = [claim for claim in tenants if claim.end > at]
    moments = []
    reserved = []
    for claim in timeline.reservations:
        if node in claim.shared and claim.start < until and claim.end > at:
            reserved.append(claim)
            if claim.start > at:
                moments.append(claim.start)
    bookings: Sequence[Booking] = ()
    if timeline.partly_booked >> node & 1:
        bookings = [b for b in timeline.bookings if node in b.shared and b.start < until and b.end > at]
        moments += [edge for b in bookings for edge in (b.start, b.end) if at < edge < until]
    request = footprint.suitable.request
    lowest = timeline.machine.procs[node]
    for moment in (*moments, at):
        running = tenants if moment == at else [claim for claim in tenants if claim.end > moment]
        begun = reserved and [claim for claim in reserved if claim.start <= moment < claim.end]
        in_force = bookings and [booking for booking in bookings if booking.start <= moment < booking.end]
        room = room_on(timeline.machine, node, footprint, at, running, begun, in_force)
        if room < request.chunk:
            return 0
        if room < lowest:
            lowest = room
    return in_chunks(lowest, request)


def room_on(
    machine: Machine,
    node: int,
    footprint: Footprint,
    start: int,
    running: Sequence[Claim],
    reserved: Sequence[Claim],
    bookings: Sequence[Booking],
) -> int:
    """The processors that a job starting at `start` could use at one moment, beside all that is there."""
    tenants = [*running, *reserved] if reserved else running
    room = machine.procs[node]
    for claim in tenants:
        room -= claim.shared[node]
    booked_memory = 0
    if bookings:
        room = _beside_bookings(room, node, footprint, start, tenants, bookings)
        for booking in bookings:
            if not booking.admits(footprint, start):
                task = booking.reservation
                booked_memory += task.task_mem * _unused(booking, node, running) // task.task_procs
    request = footprint.suitable.request
    if room < request.chunk:
        return room
    for resource, amount, per in request.needs:
        if (stock := machine.stock(node, resource)) is not None:
            left = stock - (booked_memory if resource == MEMORY else 0)
            for claim in tenants:
                left -= consumed(claim.footprint.suitable.request, resource, claim.shared[node])
            room = min(room, left * per // amount if per else served(left, stock, amount))
    if request.ignores_sharing_rules:
        return room
    if request.class_procs:
        job_class = footprint.credentials.job_class
        held = sum(
            claim.shared[node] for claim in tenants if claim.footprint.credentials.job_class == job_class
        )
        room = min(room, request.class_procs - held)
    ruled = machine.ruled >> node & 1
    for claim in tenants:
        theirs = claim.footprint.suitable.request.access
        if (ruled or theirs is not NodeAccess.SHARED or theirs is not request.access) and not _get_along(
            machine.access(node), footprint, claim.footprint
        ):
            return 0
    return min(room, _within_node_limits(machine, node, footprint, tenants)) if ruled else room


def _unused(booking: Booking, node: int, tenants: Sequence[Claim]) -> int:
    """Jobs that a reservation admits use up its processors before the node's others."""
    inside = sum(claim.shared[node] for claim in tenants if booking.admits(claim.footprint, claim.start))
    return max(0, booking.shared[node] - inside)


def _beside_bookings(
    room: int,
    node: int,
    footprint: Footprint,
    start: int,
    tenants: Sequence[Claim],
    bookings: Sequence[Booking],
) -> int:
    housed = []
    for booking in bookings:
        if not booking.admits(footprint, start):
            room -= _unused(booking, node, tenants)
        elif booking.houses(footprint, start):
            housed.append(_unused(booking, node, tenants))
    return min(room, sum(housed)) if housed else room


def _get_along(node_access: NodeAccess, first: Footprint, second: Footprint) -> bool:
    ours, theirs = first.credentials, second.credentials
    for access in (node_access, first.suitable.request.access, second.suitable.request.access):
        if access is NodeAccess.UNIQUEUSER and ours.user == theirs.user:
            return False
        if (kind := SHARED_WITHIN.get(access)) is not None and ours[kind] != theirs[kind]:
            return False
    return True


def _within_node_limits(machine: Machine, node: int, footprint: Footprint, tenants: Sequence[Claim]) -> int:
    config = machine.configs[node]
    own = [claim for claim in tenants if claim.footprint.credentials.user == footprint.credentials.user]
    room = machine.procs[node]
    for counted, jobs, procs in (
        (tenants, config.max_jobs, config.max_procs),
        (own, config.max_jobs_per_user, config.max_procs_per_user),
    ):
        if jobs and len(counted) >= jobs.value:
            return 0
        if procs:
            room = min(room, procs.value - sum(claim.shared[node] for claim in counted))
    if most := config.max_jobs_per_group:
        groups = [claim.footprint.credentials.group for claim in tenants]
        if groups.count(footprint.credentials.group) >= most.value:
            return 0
    if config.max_equivalents:
        left = config.max_equivalents.value
        for claim in tenants:
            left -= claim.shared[node] * equivalents_each(machine, claim.footprint.suitable.request)
        room = min(room, int(left / equivalents_each(machine, footprint.suitable.request)))
    return room


def in_full_pools(timeline: Timeline, at: int, until: int) -> int:
    """The nodes that take no further job, as their pool runs as many as their MAXJOB allows."""
    held = [claim.nodes for end, _, claim in timeline.running if end > at or at == timeline.now]
    held += [claim.nodes for claim in timeline.reservations if claim.start < until and claim.end > at]
    pools = timeline.machine.pools
    return sum(nodes for nodes, pool, most in pools if sum(1 for each in held if each & pool) >= most)
