"""What the cluster and the limits leave for one job: every idle node accounted for, in groups."""

from collections.abc import Iterator
from enum import StrEnum

import attrs

from moabsim.policy.model import JobLimit, Limit, Stage
from moabsim.sim.jobs.shapes import Shape
from moabsim.sim.jobs.shortage import growing_requests
from moabsim.sim.nodes.bookings import Booking, housed_throughout
from moabsim.sim.nodes.crowding import offer_of_node
from moabsim.sim.nodes.masks import ALL_NODES, mask_of, nodes_in
from moabsim.sim.nodes.request import suitable_nodes
from moabsim.sim.options import HARD, SOFT
from moabsim.sim.reasons import SEEM_CLOSED, Lack
from moabsim.sim.state import State


class Openness(StrEnum):
    """Where an idle node stands for a job that lacks nothing there."""

    RESERVED = "reserved"  # a reservation that does not admit the job holds it now
    SEEMS_CLOSED = "seems-closed"  # see `SEEM_CLOSED`
    RESERVED_SOON = "reserved-soon"  # or will, within the job's walltime
    KEPT = "kept-for-job"  # by a priority reservation
    OUTSIDE = "outside-reservation"  # the job may run only inside one
    OPEN = "open"


@attrs.frozen
class IdleGroup:
    why: Openness | Lack
    nodes: tuple[str, ...]
    detail: str = ""  # the reservation, features, partitions or generic resources in question
    jobs: tuple[str, ...] = ()  # for which they are kept


@attrs.frozen
class Room:
    suitable: tuple[str, ...]  # of the nodes that are up, those that could ever take a part of the job
    idle: tuple[IdleGroup, ...]  # each node that is up and has no job is in one of them
    limits: tuple[tuple[Limit, int], ...]  # each with what other jobs count for now
    job_limits: tuple[JobLimit, ...]


def room_for(state: State, job: int) -> Room:
    shape, timeline = state.tickets[job].shape, state.timeline
    left, groups = timeline.free.idle & ~timeline.down, []
    for why, nodes, detail, jobs in _closed(state, job, shape):
        if found := left & nodes:
            left ^= found
            names = sorted(timeline.machine.nodes[node].name for node in nodes_in(found))
            groups.append(IdleGroup(why, tuple(names), detail, jobs))
    return Room(
        tuple(
            timeline.machine.nodes[node].name for node in nodes_in(sum(shape.suitable.areas) & ~timeline.down)
        ),
        tuple(groups),
        tuple(dict(_limits(state, job, shape)).items()),
        shape.profile.entitlements.bounds,
    )


def _closed(
    state: State, job: int, shape: Shape
) -> Iterator[tuple[Openness | Lack, int, str, tuple[str, ...]]]:
    """Each thing that closes nodes to the job, with those nodes. The first to apply is the one told."""
    timeline, now = state.timeline, state.now
    until = now + shape.walltime

    def without_room(partly_held: int) -> int:
        nodes = nodes_in(partly_held & timeline.free.idle)
        return mask_of(node for node in nodes if not offer_of_node(timeline, node, shape, now))

    def held_by(booking: Booking) -> int:
        return booking.whole | without_room(booking.touched)

    barring = [b for b in timeline.bookings if b.start < until and b.end > now and not b.admits(shape, now)]
    by_name: dict[tuple[Openness, str], int] = {}
    for booking in barring:
        key = (
            Openness.RESERVED if booking.start <= now else Openness.RESERVED_SOON,
            booking.reservation.name,
        )
        if booking.reservation.name == SEEM_CLOSED:
            key = (Openness.SEEMS_CLOSED, "")
        by_name[key] = by_name.get(key, 0) | held_by(booking)

    yield from ((why, nodes, name, ()) for (why, name), nodes in by_name.items() if why is Openness.RESERVED)
    for lack, request, detail in growing_requests(shape.suitable.request):
        yield lack, ~sum(suitable_nodes(timeline.machine, request).areas), detail, ()
    yield from (
        (why, nodes, name, ()) for (why, name), nodes in by_name.items() if why is not Openness.RESERVED
    )
    if shape.confined_to is not None:
        yield Openness.OUTSIDE, ~housed_throughout(timeline.bookings, shape, now), shape.confined_to, ()
    kept = {
        state.jobs[claim.job].id: nodes
        for claim in timeline.reservations
        if claim.job != job and claim.start < until
        if (nodes := (claim.whole | without_room(claim.touched)) & timeline.free.idle)
    }
    yield Openness.KEPT, mask_of(node for nodes in kept.values() for node in nodes_in(nodes)), "", tuple(kept)
    yield Openness.OPEN, ALL_NODES, "", ()


def _limits(state: State, job: int, shape: Shape) -> Iterator[tuple[Limit, int]]:
    limits, tallies = shape.limits, state.tallies
    runs = job in state.running
    waits = (
        not runs
        and job < state.submitted
        and (not state.outcomes[job] or state.is_set_aside(state.outcomes[job]))
    )
    for test in (
        *limits.active[HARD],
        *limits.active[SOFT],
        *limits.idle[HARD],
        *limits.idle[SOFT],
        *limits.submitted,
    ):
        running = tallies.in_use(test.tally) - runs * test.wanted
        waiting = tallies.waiting[test.tally] - waits * test.wanted
        counted = {Stage.ACTIVE: running, Stage.IDLE: waiting}.get(test.limit.stage, running + waiting)
        yield test.limit, max(0, counted)
