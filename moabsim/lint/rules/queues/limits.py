"""Torque's queues."""

from collections.abc import Iterator

from moabsim.diagnostics import Span
from moabsim.lint.citing import quoted
from moabsim.lint.context import Context
from moabsim.lint.registry import NOTE, WARNING, DraftFinding, rule
from moabsim.lint.rules.limits.ceilings import TotalLimit, ceilings, liftable
from moabsim.lint.rules.queues.written import example, execution_queues, maximum, spelt
from moabsim.lint.wording import cited
from moabsim.phrases import listed
from moabsim.policy.model import Kind, config_of
from moabsim.policy.model.credentials import DEFAULT, CredentialConfig
from moabsim.policy.model.queues import TorqueQueue
from moabsim.times import format_duration

_DAY_LONG = "resources_max.walltime = 24:00:00"


@rule(
    "dead-beside-queue",
    moab=WARNING,
    maui=WARNING,
    bad=[
        example("CLASSCFG[batch] MAX.WCLIMIT=48:00:00", batch=_DAY_LONG),
        example("CLASSCFG[batch] MAXJOB=200", batch="max_running = 50"),
        example("CLASSCFG[batch] MAXJOB=20", batch="max_running = 50"),
        example("CLASSCFG[batch] PRIORITY=10", batch="Priority = 50"),
        example("CLASSCFG[batch] DEFAULT.WCLIMIT=01:00:00", dialect="moab", batch=_DAY_LONG),
    ],
    good=[
        example("CLASSCFG[batch] MAX.WCLIMIT=24:00:00 MAXJOB=50", batch=f"{_DAY_LONG}; max_running = 50"),
        example("CLASSCFG[DEFAULT] MAX.WCLIMIT=48:00:00", batch=_DAY_LONG, long=""),
        example("CLASSCFG[batch] MAXJOB=20,-1", batch="max_running = 50"),
    ],
    needs="--queues",
)
def dead_beside_queue(context: Context) -> Iterator[DraftFinding]:
    """A class and its queue both set one thing, so one of the two values does nothing.

    Torque refuses a job over `resources_max` and fills in a missing walltime before the scheduler sees
    the job. Of `max_running` and `MAXJOB`, moabsim takes the lower, and `PRIORITY` replaces the queue's
    `Priority`. Those two rest on what Maui reads from a queue, and are notes.

    Fix: keep the value in one file, or make the two agree.
    """
    written = {each.span for each in context.settings if each.object_name != DEFAULT}
    for queue in execution_queues(context):
        config = config_of(context.policy, (Kind.CLASS, queue.name))
        yield from (each for each in _dead(context, queue, config) if each.span in written)


def _dead(context: Context, queue: TorqueQueue, config: CredentialConfig) -> Iterator[DraftFinding]:
    def finding(span: Span, effect: str, other: Span | None, *, sure: bool) -> DraftFinding:
        message, help = f"{quoted(context, span)} {effect}", "keep it in one file, or make the two agree"
        return DraftFinding(span, message, help, cited([other], "set here"), severity=None if sure else NOTE)

    torque, name = queue.as_class, f"queue {queue.name}"
    for bound in config.bounds.values():
        lower = maximum(queue, bound.measure)
        if bound.span and bound.most and lower and (lower.most or 0) < bound.most:
            yield finding(bound.span, f"is never reached: {name} has {spelt(lower)}", lower.span, sure=True)
    for key, theirs in torque.limits.items():
        own = config.limits.get(key)
        if own and own.span and own.hard and theirs.hard and own.hard != theirs.hard:
            effect = "is above" if own.hard > theirs.hard else "is below"
            effect += f" {theirs.name} = {theirs.hard} of {name}, and only the lower one counts"
            yield finding(own.span, effect, theirs.span, sure=False)
    ours, given = config.default_walltime, torque.default_walltime
    if ours and ours.span and given and ours.value != given.value:
        effect = (
            f"is never used: {name} gives {format_duration(given.value)} to a job that asks for no walltime"
        )
        yield finding(ours.span, effect, given.span, sure=True)
    priority, replaced = config.priority, torque.priority
    if priority and priority.span and replaced and replaced.value not in (0, priority.value):
        yield finding(
            priority.span, f"replaces Priority = {replaced.value:.0f} of {name}", replaced.span, sure=False
        )


@rule(
    "queue-admits-too-much",
    moab=WARNING,
    maui=WARNING,
    bad=[
        example("SYSTEMMAXJOBWALLTIME 12:00:00", batch=_DAY_LONG),
        example("CLASSCFG[batch] MAXPROC=64", batch="resources_max.procct = 128"),
        example("CLASSCFG[batch] MAX.WCLIMIT=12:00:00", dialect="maui", batch=_DAY_LONG),
    ],
    good=[
        example("SYSTEMMAXJOBWALLTIME 24:00:00", batch=_DAY_LONG),
        example("CLASSCFG[batch] MAXPROC=64,-1", batch="resources_max.procct = 128"),
    ],
    needs="--queues",
    from_absence=True,
)
def queue_admits_too_much(context: Context) -> Iterator[DraftFinding]:
    """A queue accepts jobs that are larger than the scheduler ever lets start.

    `qsub` takes such a job, and it waits for ever. The limits checked are those of
    `admitted-job-never-starts`, and in Maui the class's own maxima.

    Fix: lower the queue's `resources_max`, so that the user is told at once; or raise the limit.
    """
    policy, lifted = context.policy, liftable(context.policy)
    found: dict[Span, list[tuple[TorqueQueue, str, Span | None]]] = {}
    for queue in (each for each in execution_queues(context) if each.enabled.value):
        own = [each for each in config_of(policy, (Kind.CLASS, queue.name)).bounds.values() if each.most]
        limits = [*ceilings(policy, queue.name, lifted)]
        limits += [TotalLimit(each.measure, each.most or 0, each.span) for each in own if not each.rejects]
        for limit in limits:
            accepted = maximum(queue, limit.measure)
            refused = any(
                b.rejects and b.measure is limit.measure and (b.most or 0) <= limit.most for b in own
            )
            if limit.span and accepted and (accepted.most or 0) > limit.most and not refused:
                found.setdefault(limit.span, []).append((queue, spelt(accepted), accepted.span))
    for span, offenders in found.items():
        names = listed([f"{queue.name} ({setting})" for queue, setting, _ in offenders], 3)
        yield DraftFinding(
            span,
            f"{quoted(context, span)} never lets start the largest jobs that Torque accepts in {names}, "
            "so they wait for ever",
            help="lower the queue's maximum to match, or raise this limit",
            related=cited((place for _, _, place in offenders), "accepts them"),
        )
