"""Why a job that no limit holds back has no nodes."""

from collections.abc import Iterable
from copy import copy
from itertools import takewhile

import attrs

from moabsim.sim import reasons
from moabsim.sim.jobs.lanes import Lane
from moabsim.sim.jobs.shapes import Shape
from moabsim.sim.jobs.shortage import shortage
from moabsim.sim.nodes.fit import fit
from moabsim.sim.nodes.machine import MEMORY
from moabsim.sim.nodes.masks import nodes_in
from moabsim.sim.nodes.one_offs import OneOff
from moabsim.sim.nodes.timeline import Timeline
from moabsim.sim.reasons import Lack, Reason
from moabsim.sim.state import State
from moabsim.sim.timer import NEVER


def ids_of(state: State, jobs: Iterable[int]) -> tuple[str, ...]:
    return tuple([state.jobs[job].id for job in jobs])


def lack_of_nodes(state: State, lane: Lane, stopped_at: Lane | None) -> Reason:
    """Lift one kind of claim after another, until the job would fit."""
    shape, view = lane.shape, copy(state.timeline)
    others = view.reservations = [claim for claim in view.reservations if claim is not lane.reservation]
    if fit(view, shape):
        if not (lane.on_hard or lane.on_soft):
            return reasons.NextPoll(slurm="None")
        return _not_reached(state, lane, None if stopped_at is lane else stopped_at)

    if view.bookings and shape.confined_to is None and (for_good := _shut_out(view, shape)):
        return for_good

    view.reservations = []
    if fit(view, shape):
        view.reservations = others
        nodes, until = sum(shape.suitable.areas), view.now + shape.walltime
        in_way = [claim for claim in others if claim.start < until and claim.nodes & nodes]
        return reasons.ReservedForOthers(
            jobs=ids_of(state, [claim.job for claim in in_way]),
            begins=min(claim.start for claim in in_way),
            longest_walltime=_longest_walltime(view, shape),
            slurm="Priority",
        )

    unconfined = shape if shape.confined_to is None else attrs.evolve(shape, confined_to=None)
    bookings, view.bookings = view.bookings, []
    idle_would_do = bool(bookings or unconfined is not shape) and fit(view, unconfined)
    if shape.confined_to is not None and (idle_would_do or not lane.reservation):
        setting = shape.profile.entitlements.confined_to
        return reasons.Confined(
            name=shape.confined_to, span=setting.span if setting else None, slurm="Reservation"
        )
    if idle_would_do:
        view.bookings = bookings
        return _booking_in_way(view, shape)
    return (view.down and _outage_in_way(view, unconfined)) or _busy(state, view, lane, unconfined)


def _not_reached(state: State, lane: Lane, ahead: Lane | None) -> Reason:
    """For a job that fits after the poll. The pass stopped at `ahead`."""
    id, own = state.jobs[lane.jobs[0]].id, lane.reservation
    latest = takewhile(lambda each: each.time == state.now, reversed(state.preemptions))
    if victims := sorted(each.victim for each in latest if each.preemptor == id):
        return reasons.NotReached(jobs=tuple(victims), made_room=True, slurm="Resources")
    if own and own.start > state.now:
        return reasons.NotReached(reserved_for=own.start, slurm="Priority")
    overdue = bool(ahead and ahead.reservation and ahead.reservation.start <= state.now)
    return reasons.NotReached(
        jobs=ids_of(state, ahead.jobs[:1] if ahead else ()), overdue=overdue, slurm="Priority"
    )


def _longest_walltime(view: Timeline, shape: Shape) -> int:
    edges = {claim.start for claim in view.reservations}
    for booking in view.bookings:
        edges.add(max(view.now, booking.start) + (shape.access[booking.number].max_overlap or 0))
    shorter = sorted(
        (edge - view.now for edge in edges if 0 < edge - view.now < shape.walltime), reverse=True
    )
    return next((walltime for walltime in shorter if fit(view, attrs.evolve(shape, walltime=walltime))), 0)


def _shut_out(view: Timeline, shape: Shape) -> Reason | None:
    """The reservations that never end may leave the job too little of even the empty cluster."""
    nodes = sum(shape.suitable.areas)
    lasting = [
        booking
        for booking in view.bookings
        if booking.start <= view.now and booking.end >= NEVER and booking.nodes & nodes
        if not booking.admits(shape, view.now)
    ]
    if not lasting:
        return None
    (empty := Timeline.empty(view.machine, view.now)).rebook(lasting)
    if fit(empty, shape):
        return None
    reason = _booking_in_way(empty, shape)
    return attrs.evolve(
        reason,
        for_good=tuple(booking.reservation.name for booking in lasting),
        longest_ever=reason.longest_walltime,
        longest_walltime=_longest_walltime(view, shape),
    )


def _booking_in_way(view: Timeline, shape: Shape) -> reasons.StandingReservationInWay:
    """The first booking by which, with those before it, too little is left."""
    in_order = sorted(view.bookings, key=lambda booking: booking.start)
    longest = _longest_walltime(view, shape)
    for count in range(1, len(in_order) + 1):
        view.bookings = in_order[:count]
        if not fit(view, shape):
            break
    booking = view.bookings[-1]
    kind = (
        reasons.OneOffInWay if isinstance(booking.reservation, OneOff) else reasons.StandingReservationInWay
    )
    if booking.reservation.name == reasons.SEEM_CLOSED:
        kind = reasons.NodesSeemClosed
    return kind(
        name=booking.reservation.name,
        begins=booking.start,
        ends=booking.end if booking.end < NEVER else None,
        longest_walltime=longest,
        span=None if kind is reasons.NodesSeemClosed else booking.reservation.span,
        slurm="ReqNodeNotAvail",
    )


def _outage_in_way(view: Timeline, shape: Shape) -> Reason | None:
    """The job would fit but for the outage; or else, no end of a job could make room for it."""
    (all_up := copy(view)).down = 0
    (empty := Timeline.empty(view.machine, view.now)).down = view.down
    if not fit(all_up, shape) and fit(empty, shape):
        return None
    down = view.down & sum(shape.suitable.areas)
    outages = tuple(
        event
        for event, nodes in view.machine.outages
        if nodes & down and (event.start or 0) <= view.now < (event.end or NEVER)
    )
    return reasons.NodesDown(
        nodes=tuple(sorted(view.machine.nodes[n].name for n in nodes_in(down))),
        outages=outages,
        span=outages[0].span if outages else None,
        slurm="ReqNodeNotAvail",
    )


def _busy(state: State, view: Timeline, lane: Lane, shape: Shape) -> Reason:
    fields = shortage(view, shape, state.running)
    lack, nodes = fields["lack"], sum(shape.suitable.areas)
    if lack in (Lack.SHAPE, Lack.MEMORY, Lack.GRES, Lack.NODE_RULES):
        nodes &= view.free.with_room() or nodes
    in_way = [claim for _, _, claim in view.running if (claim.whole | claim.touched) & nodes]
    if lack is Lack.MEMORY:
        in_way = [c for c in in_way if any(need[0] == MEMORY for need in c.footprint.suitable.request.needs)]
    # Slurm says Resources of the first job that waits for some nodes, and Priority of those behind it.
    ahead = [claim for claim in state.timeline.reservations if claim.footprint.suitable.request.hosts & nodes]
    first = not ahead or ahead[0] is lane.reservation
    return (reasons.Busy if lack is Lack.PROCESSORS else reasons.WrongKind)(
        jobs=ids_of(state, sorted([claim.job for claim in in_way])),
        reserved_for=lane.reservation.start if lane.reservation else None,
        slurm="Resources" if first else "Priority",
        **fields,
    )
