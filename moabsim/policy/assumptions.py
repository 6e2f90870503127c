"""The choices that a policy's simulation rests on, where the scheduler's own behaviour is unknown."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from moabsim.diagnostics import Notice, Span
from moabsim.phrases import listed
from moabsim.policy.dialect import Behaviour
from moabsim.policy.model import (
    Accrual,
    Allocation,
    BackfillPolicy,
    Kind,
    Measure,
    NodeAccess,
    Policy,
    PreemptPolicy,
    Setting,
    Stage,
    config_of,
)
from moabsim.policy.model.credentials import DEFAULT, SYSTEM, CredentialConfig, LimitRule
from moabsim.policy.model.hosts import HostList
from moabsim.policy.model.standing import OverlapsAtMost
from moabsim.policy.model.tree import Branch

Lines = Iterator[Span | None]
"""The lines that rest on an assumption. The first is cited."""

ASSUMPTIONS: list[tuple[str, str, Callable[[Policy], Lines]]] = []


def assumptions(policy: Policy) -> Iterator[Notice]:
    for code, message, lines in ASSUMPTIONS:
        if spans := [span for span in lines(policy) if span]:
            yield Notice(code, message, min(spans))


def _assumption(code: str, message: str) -> Callable[[Callable[[Policy], Lines]], None]:
    return lambda lines: ASSUMPTIONS.append((code, message, lines))


def _configs(policy: Policy, *kinds: Kind) -> Iterator[CredentialConfig]:
    return (config for (kind, _), config in policy.credentials.items() if not kinds or kind in kinds)


def _limits(policy: Policy, stage: Stage, *measures: Measure) -> Iterator[LimitRule]:
    for config in _configs(policy):
        for key, rule in [*config.limits.items(), *config.overrides.items()]:
            if key.stage is stage and (not measures or key.measure in measures):
                yield rule


def _preemptions(policy: Policy, how: PreemptPolicy) -> Lines:
    settings = [policy.preempt_policy, *(config.preempt_policy for config in _configs(policy, Kind.QOS))]
    return (setting.span for setting in settings if setting and setting.value is how)


@_assumption(
    "credential-weight-default",
    "a PRIORITY counts although its weight (QOSWEIGHT, USERWEIGHT...) is not set: the weight is taken to "
    "default to 1, where Moab's manual gives both 0 and 1",
)
def _credential_weight(policy: Policy) -> Lines:
    for kind in Kind:
        weight = policy.priority.credential.parts[kind.name].weight
        if weight.value and weight.span is None:
            yield from (
                each.priority.span for each in _configs(policy, kind) if each.priority and each.priority.value
            )


@_assumption(
    "penalty-on-waiting-jobs",
    "SPVIOLATIONWEIGHT is taken to apply to a waiting job that would pass a soft limit; Maui spares those",
)
def _penalty(policy: Policy) -> Lines:
    weight = policy.priority.service.parts["SPVIOLATION"].weight
    if weight.value and not policy.dialect.has(Behaviour.PENALTY_SPARES_WAITING):
        yield weight.span


@_assumption(
    "open-qos", "the file grants no QOS to anyone (QLIST, QDEF), so every QOS is taken to be open to all"
)
def _open_qos(policy: Policy) -> Lines:
    if policy.qos_open:
        yield from (
            c.span for (kind, name), c in policy.credentials.items() if kind == Kind.QOS and name != DEFAULT
        )


@_assumption(
    "soft-limit-order",
    "in soft-first, a job over a soft limit is taken to start only by backfill, as observed on Maui",
)
def _soft_limits(policy: Policy) -> Lines:
    if not policy.dialect.has(Behaviour.NO_SOFT_BACKFILL):
        yield from (rule.span for rule in _limits(policy, Stage.ACTIVE) if rule.soft != rule.hard)


def _clocks_stopped(policy: Policy, accrual: Accrual) -> Lines:
    """The limits that can stop a job's queue time, if the file leaves that to this default."""
    if policy.priority.accrual == Setting(accrual) and not policy.dialect.has(Behaviour.MAUI_VOCABULARY):
        rules = [*_limits(policy, Stage.ACTIVE), *_limits(policy, Stage.IDLE)]
        yield from (rule.span for rule in rules if rule.hard is not None)


@_assumption(
    "queue-time-pauses",
    "a job's queue time is taken to stand still while a hard limit blocks it (see JOBPRIOACCRUALPOLICY)",
)
def _pausing(policy: Policy) -> Lines:
    return _clocks_stopped(policy, Accrual.ACCRUE)


@_assumption(
    "queue-time-restarts",
    "a job blocked by a hard limit is taken to lose its queue time, as this scenario is of version 1",
)
def _restarting(policy: Policy) -> Lines:
    return _clocks_stopped(policy, Accrual.QUEUEPOLICY)


@_assumption(
    "gaps-between-polls",
    "after an event, the next poll is taken to wait for JOBAGGREGATIONTIME and the MIN of RMPOLLINTERVAL",
)
def _gaps(policy: Policy) -> Lines:
    yield from (each.span for each in (policy.job_aggregation_time, policy.min_poll_interval) if each.value)


@_assumption(
    "distinct-nodes",
    "MAXNODE is taken to count the distinct nodes in use, plus the fewest that the job needs",
)
def _node_count(policy: Policy) -> Lines:
    if (
        not policy.dialect.has(Behaviour.NODES_AS_ASKED)
        and policy.node_access.value is not NodeAccess.SINGLEJOB
    ):
        yield from (rule.span for rule in _limits(policy, Stage.ACTIVE, Measure.NODE))


@_assumption(
    "fairshare-weight-default", "an FSTARGET adds nothing while its weight, such as FSUSERWEIGHT, is not set"
)
def _fairshare_weight(policy: Policy) -> Lines:
    if policy.fairshare.metric.value and not policy.dialect.has(Behaviour.MAUI_VOCABULARY):
        for kind in Kind:
            if policy.priority.fairshare.parts[f"FS{kind.name}"].weight.span is None:
                yield from (
                    each.fairshare_target.span for each in _configs(policy, kind) if each.fairshare_target
                )


@_assumption(
    "negative-priority-rejected", "REJECTNEGPRIOJOBS is taken to default to TRUE, as the manuals say"
)
def _negative(policy: Policy) -> Lines:
    if policy.priority.reject_negative.value and policy.priority.reject_negative.span is None:
        yield policy.priority.allow_negative.span


@_assumption("remap-once", "a remapped job is taken to get, at submission, the first class that accepts it")
def _remapping(policy: Policy) -> Lines:
    if policy.remap_class:
        yield policy.remap_class.span


@_assumption(
    "partition-lists", "with no SYSCFG PLIST, a job is taken to be confined to the partitions listed for it"
)
def _partitions(policy: Policy) -> Lines:
    if not policy.dialect.has(Behaviour.PARTITIONS_OPEN) and not config_of(policy, SYSTEM).partition_list:
        yield from (
            c.partition_list.span for c in _configs(policy) if c.partition_list and not c.partition_list.mark
        )


@_assumption("restartable", "a preempted job is taken to be restartable, so it is requeued and not cancelled")
def _restartable(policy: Policy) -> Lines:
    ways = (PreemptPolicy.REQUEUE, PreemptPolicy.SUSPEND)
    if policy.preempt_policy.value in ways and not policy.dialect.has(Behaviour.SUSPENDS_ANY_JOB):
        lists = [
            flags for config in _configs(policy) for flags in (config.job_flags, config.qos_flags) if flags
        ]
        yield from (flags.span for flags in lists if {"PREEMPTEE", "PREEMPTSPV"} & set(flags.value))
        if policy.backfill.value is BackfillPolicy.PREEMPT:
            yield policy.backfill.span


@_assumption(
    "suspend-in-place", "a suspended job is taken to free its memory, and to resume on the same nodes"
)
def _suspend(policy: Policy) -> Lines:
    return _preemptions(policy, PreemptPolicy.SUSPEND)


@_assumption(
    "checkpoint-loses-nothing", "a checkpointed job is taken to lose no work, and to resume anywhere"
)
def _checkpoint(policy: Policy) -> Lines:
    return _preemptions(policy, PreemptPolicy.CHECKPOINT)


@_assumption("load-is-busy-processors", "a node's load is taken to be the number of its busy processors")
def _load(policy: Policy) -> Lines:
    if policy.allocation.value is Allocation.CPULOAD:
        yield policy.allocation.span
    if policy.allocation.value is Allocation.PRIORITY:
        formulas = [node.formula for node in policy.node_configs]
        formulas += [config.node_formula for config in _configs(policy, Kind.CLASS)]
        yield from (f.span for f in formulas if f and any(term.variable == "LOAD" for term in f.value))


@_assumption(
    "reservation-node-choice",
    "a TASKCOUNT reservation is taken to prefer nodes that are free for its window, in allocation order",
)
def _task_count(policy: Policy) -> Lines:
    takes_every_host = policy.dialect.has(Behaviour.RESERVATION_TAKES_EVERY_HOST)
    return (r.task_count.span for r in policy.standing if r.task_count and not (r.hosts and takes_every_host))


@_assumption("maxtime-is-overlap", "MAXTIME is taken to measure a job's overlap with the window, as on Maui")
def _overlap(policy: Policy) -> Lines:
    if not policy.dialect.has(Behaviour.ACCESS_LIST_QUIRKS):
        yield from (entry.span for entry in policy.access_entries if isinstance(entry.test, OverlapsAtMost))


@_assumption(
    "queues-as-on-maui",
    "Moab is taken to read a queue's max_running, max_user_run, Priority, acl_hosts and neednodes "
    "as Maui does",
)
def _queue_settings(policy: Policy) -> Lines:
    if policy.queues and not policy.dialect.has(Behaviour.MAUI_VOCABULARY):
        for config in (queue.as_class for queue in policy.queues.by_name.values()):
            settings = [*config.limits.values(), config.priority, config.hosts, config.default_features]
            yield from (setting.span for setting in settings if setting)


@_assumption("first-destination", "a routed job is taken to go to the first destination that accepts it")
def _destinations(policy: Policy) -> Lines:
    for queue in policy.queues.by_name.values() if policy.queues else ():
        if queue.routes.value and len(queue.destinations.value) > 1:
            yield queue.destinations.span


@_assumption(
    "full-queue",
    "a logged job whose queue is full, or a routed job whose destinations all are, is taken to wait in the "
    "first; max_queuable then limits the jobs that run",
)
def _full_queues(policy: Policy) -> Lines:
    if queues := policy.queues:
        yield from (limit.span for limit in queues.places)
        yield from (limit.span for queue in queues.by_name.values() for limit in queue.places)


@_assumption(
    "every-job-seen", "the scheduler is taken to see every waiting job, though it holds at most MAXJOB jobs"
)
def _max_jobs(policy: Policy) -> Lines:
    if policy.max_jobs:
        yield policy.max_jobs.span


@_assumption(
    "node-sets",
    "a job is taken to insist on a node set for NODESETDELAY, or always if sets are not optional; "
    "sets are tried in the order listed, or for BESTFIT and WORSTFIT by their idle processors",
)
def _node_sets(policy: Policy) -> Lines:
    sets = [policy.node_sets.default, *(config.node_set for config in _configs(policy, Kind.CLASS))]
    return (each.span for each in sets if each)


@_assumption(
    "rollback", "a reservation with ROLLBACKOFFSET is taken to begin, at each poll, that far in the future"
)
def _rollback(policy: Policy) -> Lines:
    return (reservation.rollback.span for reservation in policy.standing if reservation.rollback)


@_assumption(
    "chunking",
    "BFCHUNKSIZE is taken to count processors, and to hold back only jobs that rank below a large one with "
    "no reservation; a job's end during BFCHUNKDURATION does not extend it",
)
def _chunking(policy: Policy) -> Lines:
    if policy.chunking:
        yield policy.chunking.size.span


def _branches(policy: Policy) -> Iterable[Branch]:
    return () if policy.accounting else policy.tree.branches.values()


@_assumption(
    "tree-priority",
    "the priority formula of a share tree is not published: each level of a job's path is taken to add its "
    "percentage of the shares less that of the usage, times FSUSERWEIGHT or FSACCOUNTWEIGHT",
)
def _tree_priority(policy: Policy) -> Lines:
    if policy.fairshare.metric.value:
        yield from (branch.span for branch in _branches(policy))


@_assumption(
    "tree-path",
    "in a share tree, a job is taken to sit at its user under its account, or else at that account, "
    "and to have the limits and grants of every level above",
)
def _tree_path(policy: Policy) -> Lines:
    return (branch.span for branch in _branches(policy))


@_assumption(
    "tree-required", "a job that lacks the place in the share tree that is required is taken to wait"
)
def _tree_required(policy: Policy) -> Lines:
    rules = policy.tree_rules
    return (
        each.span for each in (rules.required, rules.user_required) if each.value and policy.tree.branches
    )


@_assumption(
    "tree-lowest-limit", "of each kind of limit, only the lowest on a job's path is taken to be tested"
)
def _tree_lowest_limit(policy: Policy) -> Lines:
    if policy.tree_rules.most_specific_limit.value and policy.tree.branches:
        yield policy.tree_rules.most_specific_limit.span


@_assumption(
    "tree-partition", "a job is taken to stay in one partition's share tree, in whichever partition it runs"
)
def _tree_partition(policy: Policy) -> Lines:
    tops = [branch for branch in _branches(policy) if not branch.parent]
    partitions = {top.partition for top in tops} | {
        each.partition.value for each in policy.node_configs if each.partition
    }
    if len(partitions) > 1:
        yield from (top.span for top in tops if top.partition)


@_assumption(
    "templates",
    "templates are taken to be matched once, at submission, and to apply to jobs sent with qsub too; "
    "a QOS or account that one gives must still be granted",
)
def _templates(policy: Policy) -> Lines:
    yield from (match.span for match in policy.template_matches)
    yield from (each.span for name, each in policy.templates.items() if name == DEFAULT or each.selectable)


@_assumption("template-priority", "a template's PRIORITY is taken to be added to the job's, with no weight")
def _template_priority(policy: Policy) -> Lines:
    return (template.priority.span for template in policy.templates.values() if template.priority)


@_assumption(
    "attribute-points",
    "the lines of JOBPRIOF are taken to add up, and a resource to score once, however many",
)
def _attribute_points(policy: Policy) -> Lines:
    return (points.span for points in policy.priority.points.values())


@_assumption("usage-percent", "USAGEPERCENTWEIGHT is taken to multiply a number from 0 to 100")
def _usage_percent(policy: Policy) -> Lines:
    if (part := policy.priority.usage.parts.get("USAGEPERCENT")) and part.weight.value:
        yield part.weight.span


@_assumption(
    "array-members",
    "MAXARRAYJOB is taken to count every job whose id has an index, and to act as MAXJOB does",
)
def _array_members(policy: Policy) -> Lines:
    return (config.array_limit.span for config in _configs(policy) if config.array_limit)


@_assumption("marked-list", "a list marked & is taken to cut the union of the job's unmarked lists")
def _marked_lists(policy: Policy) -> Lines:
    if not policy.dialect.has(Behaviour.MARKED_LISTS_ALONE):
        for lists in ([c.qos_list for c in _configs(policy)], [c.partition_list for c in _configs(policy)]):
            if any(each and each.names and not each.mark for each in lists):
                yield from (each.span for each in lists if each and each.mark == "&")


@_assumption("confining-mark", "the mark & in an access list is taken to act as ADVRES on the jobs so marked")
def _confining_mark(policy: Policy) -> Lines:
    return (entry.span for entry in policy.access_entries if entry.confines)


@_assumption("class-per-node", "MAXPROCPERNODE is taken to count all the class's jobs on a node together")
def _class_per_node(policy: Policy) -> Lines:
    return (config.procs_per_node.span for config in _configs(policy) if config.procs_per_node)


@_assumption("excluded-features", "a class's jobs are taken to avoid the nodes that have its EXCL.FEATURES")
def _excluded_features(policy: Policy) -> Lines:
    return (config.excluded_features.span for config in _configs(policy) if config.excluded_features)


@_assumption("default-resources", "the counts in DEFAULT.GRES are taken to be for the whole job")
def _default_resources(policy: Policy) -> Lines:
    return (config.default_gres.span for config in _configs(policy) if config.default_gres)


def on_nodes(policy: Policy, names: Sequence[str]) -> Iterator[Notice]:
    """The assumptions that only some clusters' results rest on."""
    lists = [
        *(each.hosts for each in policy.standing),
        *(each.hosts for each in _configs(policy, Kind.CLASS)),
    ]
    if policy.dialect.has(Behaviour.HOSTS_ARE_PATTERNS) or not any(lists):
        return
    short = {name: name.partition(".")[0] for name in names}
    known = {*short, *short.values()}
    for hosts in filter(None, lists):
        named = known.intersection(hosts.value.patterns)
        taken = HostList(patterns=tuple(sorted(named))).select(names)
        if more := [name for name in taken if named.isdisjoint((name, short[name]))]:
            message = (
                f"a name in HOSTLIST is taken as a pattern, so this list also takes {listed(more, 3)}; "
                "^NAME$ means one node alone"
            )
            yield Notice("host-is-pattern", message, hosts.span)
            return
