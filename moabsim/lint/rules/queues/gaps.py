"""Torque's queues."""

from collections.abc import Iterator, Sequence

from moabsim.lint.context import Context
from moabsim.lint.registry import WARNING, DraftFinding, rule
from moabsim.lint.rules.queues.written import example, execution_queues, maximum, spelt
from moabsim.lint.rules.reservations.times import depth_needed
from moabsim.lint.rules.reservations.written import Reservation, in_force, is_permanent, weekly_windows
from moabsim.lint.wording import cited
from moabsim.phrases import listed
from moabsim.policy.model import Kind, Measure, config_of
from moabsim.policy.model.queues import TorqueQueue
from moabsim.policy.model.standing import IsMember, Mark, OverlapsAtMost, Recurrence, StandingReservation
from moabsim.times import DAY, format_duration

_WEEK = 7 * DAY
_NIGHTLY = "SRCFG[backup] HOSTLIST=ALL STARTTIME=02:00:00 ENDTIME=04:00:00"
_TWO_DAYS = "resources_max.walltime = 48:00:00"


@rule(
    "queue-outlasts-gaps",
    moab=WARNING,
    maui=WARNING,
    bad=[
        example(_NIGHTLY, batch=_TWO_DAYS),
        example(_NIGHTLY + " MAXTIME=00:30:00 CLASSLIST=short", batch=_TWO_DAYS, short=""),
        example(_NIGHTLY + " DAYS=THU DEPTH=8", batch="resources_max.walltime = 168:00:00"),
    ],
    good=[
        example(_NIGHTLY, batch="resources_max.walltime = 22:00:00"),
        example(_NIGHTLY + " MAXTIME=00:30:00", batch="resources_max.walltime = 23:00:00"),
        example(_NIGHTLY + " MAXTIME=02:00:00", batch=_TWO_DAYS),
        example(_NIGHTLY + " CLASSLIST=batch", batch=_TWO_DAYS),
        example(_NIGHTLY + " USERLIST=ann", batch=_TWO_DAYS),
        example(_NIGHTLY + " DAYS=MON,TUE,WED,THU,FRI DEPTH=7", batch=_TWO_DAYS),
        example(_NIGHTLY + " DAYS=THU", batch="resources_max.walltime = 168:00:00"),
        example(_NIGHTLY.replace("ALL", "^n1$"), batch=_TWO_DAYS),
    ],
    needs="--queues",
)
def queue_outlasts_gaps(context: Context) -> Iterator[DraftFinding]:
    """A queue accepts jobs that are too long to fit between the standing reservations that shut them out.

    Such a job waits for ever. Only reservations of all the queue's nodes count: `HOSTLIST=ALL`, or with
    `--nodes` any list that covers them. One that is not booked far enough ahead to stop the job is for
    `reservation-depth-too-short`.

    Fix: lower the queue's `resources_max.walltime`, or add it to the `CLASSLIST`.
    """
    for queue in execution_queues(context):
        bound = maximum(queue, Measure.WC)
        if not (bound and bound.most and bound.span and queue.enabled.value):
            continue
        in_the_way = [
            (written, reservation)
            for written, reservation in in_force(context)
            if _shuts_out(written, reservation, queue) and _covers(context, written, reservation, queue)
            if is_permanent(reservation) or depth_needed(reservation, bound.most) <= reservation.depth.value
        ]
        longest = _longest_fit([reservation for _, reservation in in_the_way])
        if longest is not None and longest < bound.most:
            titles = listed([written.title for written, _ in in_the_way], 3)
            room = f"none longer than {format_duration(longest)}" if longest else "none"
            yield DraftFinding(
                in_the_way[0][0].span,
                f"queue {queue.name} accepts jobs up to {spelt(bound)}, but {room} can ever start, "
                f"because of {titles}",
                help=f"lower the queue's maximum, or add {queue.name} to the CLASSLIST",
                related=cited([bound.span], "the longest job")
                + cited((written.span for written, _ in in_the_way[1:]), "also in the way"),
            )


def _shuts_out(written: Reservation, reservation: StandingReservation, queue: TorqueQueue) -> bool:
    """Every job of the queue, but for the overlap that MAXTIME allows."""
    return not (written.has_other_access or reservation.owner) and all(
        entry.mark is Mark.ALTERNATIVE
        and (
            isinstance(test := entry.test, OverlapsAtMost)
            or (isinstance(test, IsMember) and test.kind == Kind.CLASS and test.name not in ("", queue.name))
        )
        for entry in reservation.access_list
    )


def _covers(
    context: Context, written: Reservation, reservation: StandingReservation, queue: TorqueQueue
) -> bool:
    narrowed = reservation.features or reservation.partition or reservation.task_count
    if narrowed or written.has_unread_start or not (reservation.hosts and written.takes_whole_nodes):
        return False
    own = config_of(context.policy_with_queues, (Kind.CLASS, queue.name)).hosts
    nodes = own.value.select(context.node_names) if own else context.node_names
    return reservation.hosts.value.everything or (
        bool(nodes) and reservation.hosts.value.select(nodes) == nodes
    )


def _longest_fit(reservations: Sequence[StandingReservation]) -> int | None:
    """None if any length fits. A job must end by one time, or start from another, for each window."""
    edges, permanent = [], []
    for reservation in reservations:
        tests = (entry.test for entry in reservation.access_list)
        overlap = max((test.seconds for test in tests if isinstance(test, OverlapsAtMost)), default=0)
        if reservation.period.value is Recurrence.INFINITY:
            permanent.append(overlap)
            continue
        windows = [(start, end) for start, end in weekly_windows(reservation) if end - start > overlap]
        edges += [(start + overlap, end - overlap) for start, end in windows]
    weeks = [(by + week * _WEEK, since + week * _WEEK) for by, since in edges for week in (-1, 0, 1)]
    gaps = [min(by for by, later in weeks if later > since) - since for _, since in edges]
    return min([*permanent, *([max(0, *gaps)] if gaps else [])], default=None)
