"""Says why a job is still waiting after a poll, by asking the parts that refused it."""

from copy import copy
from itertools import takewhile

import attrs

from moabsim.policy.entitlements import Flag
from moabsim.policy.slurm.names import NODES_UNAVAILABLE
from moabsim.sim import reasons
from moabsim.sim.jobs.lanes import Lane
from moabsim.sim.jobs.shapes import Check, Shape
from moabsim.sim.jobs.shortage import shortage
from moabsim.sim.nodes.bookings import ENDLESS
from moabsim.sim.nodes.machine import MEMORY
from moabsim.sim.nodes.timeline import Timeline
from moabsim.sim.options import HARD, SOFT
from moabsim.sim.reasons import Lack, Reason
from moabsim.sim.scheduler import Scheduler


def diagnose(scheduler: Scheduler, lane: Lane) -> tuple[Reason, Reason | None]:
    """The reason; and for a job over a soft limit, why what was left over did not serve it."""
    usage, shape = scheduler.usage, lane.shape
    if check := usage.blocker(shape, HARD):
        return _over_active_limit(scheduler, check, HARD), None
    if passed := shape.profile.caps and scheduler.runner.fairshare.cap_passed(shape):
        return reasons.OverFairshareCap(cap=passed[0], with_job=passed[1], span=passed[0].span), None
    if scheduler.eligibility.rejects_negative:
        priority = scheduler.ranker.explain(lane, lane.jobs[0], scheduler.timeline.now)
        if priority.total < 0:
            lowest = min(priority.terms, key=lambda term: term.points)
            return reasons.NegativePriority(priority=priority.total, span=lowest.span), None
    if lane.idle_blocker and not (lane.on_hard or lane.on_soft):
        return _over_idle_limit(scheduler, *lane.idle_blocker), None
    obstacle = _obstacle(scheduler, lane)
    if scheduler.tier == SOFT and (check := usage.blocker(shape, SOFT)):
        over = _over_active_limit(scheduler, check, SOFT)
    elif lane.idle_blocker and not lane.on_soft:
        over = _over_idle_limit(scheduler, *lane.idle_blocker)
    else:
        return obstacle, None
    if isinstance(over, reasons.OverSoftLimit) and (
        not scheduler.backfills or Flag.NOBF in shape.profile.rights.flags
    ):
        return attrs.evolve(over, backfill_off=True), None
    return over, obstacle


def named_first(scheduler: Scheduler, shape: Shape, lasting: Reason | None) -> Reason | None:
    """A total that is full for now, and that Slurm names before the limit that the job can never meet."""
    check = scheduler.usage.blocker(shape, HARD)
    if check and check.limit.rank < reasons.rank_of(lasting):
        return _over_active_limit(scheduler, check, HARD)
    return None


def _ids(scheduler: Scheduler, jobs: list[int]) -> tuple[str, ...]:
    return tuple(scheduler.runner.jobs[job].id for job in jobs)


def _over_active_limit(scheduler: Scheduler, check: Check, tier: int) -> reasons.OverLimit:
    usage = scheduler.usage
    holders = sorted(claim.job for claim in usage.counted_in(check.pool) if usage.amount(claim, check.pool))
    return check.refusal(tier, usage.in_use(check.pool), _ids(scheduler, holders))


def _over_idle_limit(scheduler: Scheduler, check: Check, tier: int, in_use: int) -> reasons.OverLimit:
    listed = [
        job
        for lane in scheduler.queue.lanes
        if (lane.accrues if tier == HARD else lane.on_soft) and check.pool in lane.shape.profile.pools
        for job in lane.jobs
    ]
    # Those that this poll started had their places on the list too.
    listed += [
        claim.job for claim in scheduler.usage.counted_in(check.pool) if claim.start == scheduler.timeline.now
    ]
    return check.refusal(tier, in_use, _ids(scheduler, sorted(listed)))


def _obstacle(scheduler: Scheduler, lane: Lane) -> Reason:
    """Lift one kind of claim after another, until the job would fit."""
    shape, view = lane.shape, copy(scheduler.timeline)
    others = view.reservations = [claim for claim in view.reservations if claim is not lane.reservation]
    if _fits(view, shape):
        stopper = scheduler.priority_pass.stopped_at
        if not (lane.on_hard or lane.on_soft):
            return reasons.NextPoll(slurm="None")
        ahead = stopper.jobs[:1] if stopper and stopper is not lane else []
        return reasons.NotReached(jobs=_ids(scheduler, ahead), slurm="Priority")

    view.reservations = []
    if _fits(view, shape):
        view.reservations = others
        nodes, until = sum(shape.demand.areas), view.now + shape.walltime
        in_way = [claim for claim in others if claim.start < until and (claim.whole | claim.touched) & nodes]
        return reasons.ReservedForOthers(
            jobs=_ids(scheduler, [claim.job for claim in in_way]),
            begins=min(claim.start for claim in in_way),
            longest_walltime=_longest_walltime(view, shape),
            slurm=_behind_others(scheduler, lane),
        )

    standing, view.bookings = view.bookings, []
    unconfined = attrs.evolve(shape, confined_to=None)
    view.bookings, idle_would_do = standing, _fits(view, unconfined)
    if shape.confined_to is not None and (idle_would_do or not lane.reservation):
        setting = shape.profile.rights.confined_to
        return reasons.Confined(
            name=shape.confined_to, span=setting.span if setting else None, slurm="Reservation"
        )
    if idle_would_do:
        return _standing_in_way(view, shape)
    view.bookings = []
    return _busy(scheduler, view, lane, unconfined)


def _fits(view: Timeline, shape: Shape) -> bool:
    return view.fit(shape) is not None


def _longest_walltime(view: Timeline, shape: Shape) -> int:
    edges = {claim.start for claim in view.reservations}
    for booking in view.bookings:
        edges.add(max(view.now, booking.start) + (shape.access[booking.number].max_overlap or 0))
    shorter = sorted(
        (edge - view.now for edge in edges if 0 < edge - view.now < shape.walltime), reverse=True
    )
    return next((walltime for walltime in shorter if _fits(view, attrs.evolve(shape, walltime=walltime))), 0)


def _standing_in_way(view: Timeline, shape: Shape) -> Reason:
    """The first occurrence by which, with those before it, too little is left."""
    in_order = sorted(view.bookings, key=lambda booking: booking.start)
    longest = _longest_walltime(view, shape)
    for count in range(1, len(in_order) + 1):
        view.bookings = in_order[:count]
        if not _fits(view, shape):
            break
    booking = view.bookings[-1]
    return reasons.StandingReservationInWay(
        name=booking.reservation.name,
        begins=booking.start,
        ends=booking.end if booking.end < ENDLESS else None,
        longest_walltime=longest,
        span=booking.reservation.span,
        slurm="ReqNodeNotAvail",
    )


def _busy(scheduler: Scheduler, view: Timeline, lane: Lane, shape: Shape) -> Reason:
    fields = shortage(view, shape)
    lack, nodes = fields["lack"], sum(shape.demand.areas)
    if lack in (Lack.SHAPE, Lack.MEMORY, Lack.GRES, Lack.NODE_RULES):
        nodes &= view.free.with_room() or nodes
    holders = [claim for _, _, claim in view.running if (claim.whole | claim.touched) & nodes]
    if lack is Lack.MEMORY:
        holders = [
            claim for claim in holders if any(need[0] == MEMORY for need in claim.shape.demand.request.needs)
        ]
    # Slurm says Resources of the first job that waits for some nodes, and Priority of those behind it.
    ahead = [claim for claim in scheduler.timeline.reservations if claim.shape.demand.request.hosts & nodes]
    first = not ahead or ahead[0] is lane.reservation
    return (reasons.Busy if lack is Lack.PROCESSORS else reasons.WrongKind)(
        jobs=_ids(scheduler, sorted(claim.job for claim in holders)),
        reserved_for=lane.reservation.start if lane.reservation else None,
        slurm="Resources" if first else _behind_others(scheduler, lane),
        **fields,
    )


def _behind_others(scheduler: Scheduler, lane: Lane) -> str:
    """To Slurm, a partition's first job cannot have the nodes of one in which an earlier job waits."""
    if not scheduler.is_slurm:
        return "Priority"
    tickets, left = scheduler.runner.tickets, sum(lane.shape.demand.areas)
    for claim in takewhile(lambda claim: claim is not lane.reservation, scheduler.timeline.reservations):
        if tickets[claim.job].credentials.job_class == tickets[lane.jobs[0]].credentials.job_class:
            return "Priority"
        left &= ~claim.shape.demand.request.hosts
    enough = scheduler.timeline.machine.procs_of(left) >= lane.shape.procs
    return "Resources" if enough else NODES_UNAVAILABLE
