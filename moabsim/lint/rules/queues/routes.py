"""Torque's queues."""

from collections.abc import Iterator, Mapping

from moabsim.catalog.spelling import did_you_mean, nearest
from moabsim.diagnostics import Span
from moabsim.lint.context import Context
from moabsim.lint.registry import NOTE, WARNING, DraftFinding, rule
from moabsim.lint.rules.access.lists import Lookalikes
from moabsim.lint.rules.queues.written import all_queues, example, may_be_partial
from moabsim.lint.wording import cited
from moabsim.policy.model import Kind
from moabsim.policy.model.credentials import DEFAULT
from moabsim.policy.model.queues import TorqueQueue
from moabsim.policy.model.standing import IsMember

_ROUTE = "queue_type = Route; route_destinations = "
_PLAIN = "BACKFILLPOLICY FIRSTFIT"


@rule(
    "class-without-queue",
    moab=WARNING,
    maui=WARNING,
    bad=[
        example("CLASSCFG[bacth] MAXJOB=100", batch=""),
        example("CLASSCFG[batch] MAXJOB=100", batch=_ROUTE + "long", long=""),
        example("SRCFG[day] TASKCOUNT=2 CLASSLIST=debug", batch=""),
        example("USERCFG[ann] MAXJOB[CLASS:debug]=2", dialect="moab", batch=""),
    ],
    good=[example("CLASSCFG[batch] MAXJOB=100\nCLASSCFG[DEFAULT] MAXPROC=64", batch="")],
    needs="--queues",
)
def class_without_queue(context: Context) -> Iterator[DraftFinding]:
    """The config names a class that is none of Torque's execution queues.

    A class is a queue, so the setting applies to no job. A routing queue passes its jobs on before they
    are scheduled. It is a note if the listing may hold only some queues, or if there are several
    resource managers, as another may have the class.

    Fix: correct the name, or delete the setting.
    """
    queues, remapped = all_queues(context), context.policy.remap_class
    lookalikes = Lookalikes(queues)
    managers = {setting.object_name for setting in context.settings if setting.parent == "RMCFG"}
    for name, spans in _classes_named(context).items():
        queue = queues.get(name)
        if (queue and not queue.routes.value) or (remapped and name == remapped.value):
            continue
        if queue:
            message = f"queue {name} only routes jobs, so none is in class {name} when it is scheduled"
            help = f"name its destinations: {', '.join(queue.destinations.value) or 'it has none'}"
        else:
            message = f"Torque has no queue {name}, so no job is in this class"
            help = (
                did_you_mean([meant]) if (meant := lookalikes.of(name)) else "delete it, or create the queue"
            )
        unsure = not queue and (may_be_partial(context) or len(managers) > 1)
        related = cited(spans[1:], "also names it") + cited(
            [queue.routes.span] if queue else [], "a routing queue"
        )
        yield DraftFinding(spans[0], message, help, related, severity=NOTE if unsure else None)


def _classes_named(context: Context) -> dict[str, list[Span]]:
    policy = context.policy
    named = [(name, policy.remap_targets.span) for name in policy.remap_targets.value]
    for (kind, name), config in policy.credentials.items():
        named += [(name, config.span)] if kind == Kind.CLASS else []
        named += [(key.per_name, each.span) for key, each in config.limits.items() if key.per is Kind.CLASS]
        named += [(config.default_class.value, config.default_class.span)] if config.default_class else []
    named += [
        (entry.test.name, entry.span)
        for reservation in policy.standing
        for entry in reservation.access_list
        if isinstance(entry.test, IsMember) and entry.test.kind == Kind.CLASS
    ]
    spans: dict[str, list[Span]] = {}
    for span, name in sorted({(span, name) for name, span in named if span}):
        if name not in ("", DEFAULT, "ALL"):
            spans.setdefault(name, []).append(span)
    return spans


@rule(
    "route-to-nowhere",
    moab=WARNING,
    maui=WARNING,
    bad=[
        example(_PLAIN, batch=_ROUTE + "lnog", long=""),
        example(_PLAIN, batch="queue_type = Route", long=""),
        example(_PLAIN, batch=_ROUTE + "again", again=_ROUTE + "batch"),
        example(_PLAIN, default="workq", batch=""),
    ],
    good=[
        example(_PLAIN, batch=_ROUTE + "long", long=""),
        example(_PLAIN, batch=_ROUTE + "long@elsewhere"),
        example(_PLAIN, batch=_ROUTE + "again", again=_ROUTE + "batch,long", long=""),
    ],
    needs="--queues",
)
def route_to_nowhere(context: Context) -> Iterator[DraftFinding]:
    """A routing queue, or the server's `default_queue`, does not lead to an execution queue.

    A destination does not exist, there is none, or the routes only go round in a circle. A destination
    on another server is not checked. It is a note if the listing may hold only some queues.

    Fix: correct `route_destinations` or `default_queue` with `qmgr`.
    """
    queues, severity = all_queues(context), NOTE if may_be_partial(context) else None
    leading_on = _leading_to_execution(queues)
    for queue in (each for each in queues.values() if each.routes.value):
        place = queue.destinations.span or queue.span
        absent = [name for name in queue.destinations.value if "@" not in name and name not in queues]
        for name in absent:
            message = f"queue {queue.name} routes jobs to {name}, which does not exist"
            yield DraftFinding(place, message, did_you_mean(nearest(name, queues)) or None, severity=severity)
        if queue.name not in leading_on and not absent:
            why = (
                "its routes reach no execution queue" if queue.destinations.value else "it has no destination"
            )
            message = f"no job in queue {queue.name} ever runs: {why}"
            yield DraftFinding(place, message, "add an execution queue to its route_destinations")
    default = context.queues and context.queues.default
    if default and default.span and default.value not in ("", *queues):
        message = (
            f"the default_queue, {default.value}, does not exist, so a job that names no queue is refused"
        )
        yield DraftFinding(default.span, message, did_you_mean(nearest(default.value, queues)) or None)


def _leading_to_execution(queues: Mapping[str, TorqueQueue]) -> set[str]:
    sources: dict[str, list[str]] = {}
    for queue in queues.values():
        for name in queue.destinations.value if queue.routes.value else ():
            sources.setdefault(name, []).append(queue.name)
    ends = [name for name in sources if "@" in name or (name in queues and not queues[name].routes.value)]
    found: set[str] = set()
    while ends:
        earlier = set(sources.get(ends.pop(), ())) - found
        found |= earlier
        ends += earlier
    return found


@rule(
    "unreachable-queue",
    moab=WARNING,
    maui=WARNING,
    bad=[example(_PLAIN, batch="", long="from_route_only = True")],
    good=[example(_PLAIN, batch=_ROUTE + "long", long="from_route_only = True")],
    needs="--queues",
)
def unreachable_queue(context: Context) -> Iterator[DraftFinding]:
    """A queue takes jobs only from a routing queue, and none routes to it.

    Every submission to it is refused. A queue that is not enabled is not reported, nor is one to which
    Moab remaps jobs.

    Fix: add it to a routing queue's `route_destinations`, or unset `from_route_only`.
    """
    queues = all_queues(context).values()
    reached = {
        name.partition("@")[0] for each in queues if each.routes.value for name in each.destinations.value
    }
    if may_be_partial(context) or context.policy.remap_class:
        return
    for queue in queues:
        if queue.from_route_only.value and queue.enabled.value and queue.name not in reached:
            yield DraftFinding(
                queue.from_route_only.span or queue.span,
                f"queue {queue.name} takes jobs only from a routing queue, and none here routes to it",
                help="add it to the route_destinations of one, or unset from_route_only",
            )


@rule(
    "queue-setting-ignored",
    moab=NOTE,
    maui=WARNING,
    bad=[example(_PLAIN, batch="max_group_run = 10")],
    good=[example(_PLAIN, batch="max_user_run = 10")],
    needs="--queues",
)
def queue_setting_ignored(context: Context) -> Iterator[DraftFinding]:
    """A queue has a limit that neither Torque nor Maui enforces.

    These are `max_group_run` and `resources_available`. We do not know whether Moab reads them.

    Fix: set the limit in the scheduler's config.
    """
    for notice in context.queues.warnings if context.queues else ():
        if notice.span:
            yield DraftFinding(notice.span, notice.message, "set the limit on CLASSCFG or GROUPCFG instead")
