"""What Torque decides: which queues there are, how many jobs they hold, and where a job is sent.

A queue's limits and defaults are among those of its class.
"""

from collections.abc import Iterator

from moabsim.phrases import listed
from moabsim.policy.model import Kind, Limit, Setting, config_of
from moabsim.policy.model.credentials import DEFAULT
from moabsim.policy.model.queues import Queues, TorqueQueue
from moabsim.slurm.export.draft import Draft
from moabsim.slurm.export.ledger import Topic, loss, spans_in
from moabsim.slurm.export.partitions import USUAL_CLASS
from moabsim.slurm.export.roster import passes_jobs_on
from moabsim.slurm.export.setup import Cell, PartitionLine, Row

_STATES = {(False, True): "DRAIN", (True, False): "DOWN", (False, False): "INACTIVE"}  # enabled, started


def export_queues(draft: Draft) -> None:
    queues, setup = draft.policy.queues, draft.setup
    if queues is None:
        draft.ledger.gaps.insert(
            0,
            "**Torque's queue limits are missing.** Their time limits, defaults, access lists and routes "
            "are not in this file. Save `qmgr -c 'print server'`, and export again with `--queues`.",
        )
        return
    for partition in setup.partitions:
        if queue := queues.by_name.get(partition.job_class):
            _export_queue(draft, partition, queue)
        elif partition.job_class not in ("", DEFAULT):
            partition.close("INACTIVE", "Torque has no such queue")
    for limit in queues.places:
        _export_place(draft, limit, list(setup.users.values()) if limit.scope else [setup.root])
    if queues.users:
        text = "Slurm admits the users that have an association, so add no others."
        draft.ledger.approximate(text, queues.users)


def _export_queue(draft: Draft, partition: PartitionLine, queue: TorqueQueue) -> None:
    ledger, fields = draft.ledger, partition.fields
    if state := _STATES.get((queue.enabled.value, queue.started.value)):
        lacks = [word for word in ("enabled", "started") if not getattr(queue, word).value]
        partition.close(state, f"the queue is not {' or '.join(lacks)}")
    ledger.exact(f"`State={state or 'UP'}` on the partition.", queue.enabled, queue.started)
    ledger.exact("A partition.", queue.routes)
    if queue.from_route_only.value:
        why = "Anybody may submit straight to the partition."
        ledger.lost(why, "a check in a `job_submit` plugin", queue.from_route_only, topic=Topic.ACCESS)
    else:
        ledger.exact("Jobs may be submitted straight to the partition.", queue.from_route_only)
    if (memory := queue.default_mem) and draft.tracks_memory and "DefMemPerCPU" not in fields:
        fields["DefMemPerNode"] = str(memory.value)
        text = f"`DefMemPerNode={memory.value}` on the partition: for each node, not for the whole job."
        ledger.approximate(text, memory)
    for limit in queue.places:
        _export_place(draft, limit, [draft.setup.class_qos[partition.job_class]])


def _export_place(draft: Draft, limit: Limit, rows: list[Row]) -> None:
    assert limit.hard is not None
    per_user = any(kind == Kind.USER for kind, _ in limit.scope)
    cell = Cell("MaxSubmitPU" if per_user else "GrpSubmit")
    for row in rows:
        row.limit(cell, Setting(limit.hard, limit.span))
    where = (
        "the partition's QOS" if rows[0].is_qos else "each association" if per_user else "the root account"
    )
    draft.ledger.exact(f"`{rows[0].spelled(cell, limit.hard)}` on {where}.", limit)


def export_routes(draft: Draft) -> None:
    """Slurm passes no job on, but a job may name several partitions and take the first that has room."""
    policy, ledger = draft.policy, draft.ledger
    by_class = draft.setup.of_class
    queues = policy.queues.by_name if policy.queues else {}
    routers = [*([policy.remap_class.value] if policy.remap_class else []), *queues]
    shared = set(
        spans_in((policy.inherited[Kind.CLASS], *(queues[name] for name in by_class if name in queues)))
    )
    for name in dict.fromkeys(name for name in routers if passes_jobs_on(policy, name)):
        ends = [each for end in _ends(draft, name) for each in by_class.get(end, ())]
        draft.setup.routes[name] = ends
        own: list[object] = [config_of(policy, (Kind.CLASS, name)), queues.get(name)]
        own += [policy.remap_class, policy.remap_targets] if name == routers[0] and policy.remap_class else []
        why = "It passes jobs on, which no partition does."
        note = loss(why, "the `--partition` list under Queues, or a `job_submit` plugin", Topic.SUBMISSION)
        ledger.add(note, *(span for span in spans_in(tuple(own)) if span not in shared))
    if draft.setup.routes and "EnforcePartLimits" in draft.setup.settings:
        draft.setup.settings["EnforcePartLimits"] = "ANY"
    _choose_default(draft)


def _ends(draft: Draft, start: str) -> Iterator[str]:
    """The classes in which a job that is sent to this one can end, in the order in which they are tried."""
    policy, seen, ahead = draft.policy, set(), [start]
    while ahead:
        if (name := ahead.pop()) in seen:
            continue
        seen.add(name)
        queue = policy.queues.by_name.get(name) if policy.queues else None
        if queue and queue.routes.value:
            ahead += [each.partition("@")[0] for each in reversed(queue.destinations.value)]
        elif passes_jobs_on(policy, name):
            ahead += reversed(policy.remap_targets.value)
        else:
            yield name


def _choose_default(draft: Draft) -> None:
    policy, ledger, by_class = draft.policy, draft.ledger, draft.setup.of_class
    named = [_default_queue(policy.queues), draft.config(Kind.USER, DEFAULT).default_class]
    wishes = [each.value for each in named if each]
    wishes += ["", DEFAULT, *([policy.remap_class.value] if policy.remap_class else []), USUAL_CLASS]
    wishes += by_class if len(by_class) == 1 else []
    # The last end of a route is the one that takes what the others leave.
    ends = (end for wish in wishes for end in reversed(list(_ends(draft, wish))))
    chosen = next((each for end in ends for each in by_class.get(end, ()) if each.is_open), None)
    if chosen is None:
        ledger.duties.append("Mark a partition `Default=YES`. The source names no default that is open.")
        why = "It leads to no open partition."
        ledger.lost(why, "`Default=YES` on another", *named, topic=Topic.SUBMISSION)
        return
    chosen.fields["Default"] = "YES"
    if not any(named) and sum(each.is_open for each in draft.setup.partitions) > 1:
        ledger.gaps.append(
            f"**The default partition, `{chosen.name}`, is a guess.** No file names Torque's `default_queue`."
        )
    for setting in filter(None, named):
        if setting.value == chosen.job_class:
            ledger.exact(f"`Default=YES` on partition `{chosen.name}`.", setting)
        else:
            text = f"A job that names no partition goes to `{chosen.name}`, whatever its size."
            ledger.approximate(text, setting, topic=Topic.SUBMISSION)


def _default_queue(queues: Queues | None) -> Setting[str] | None:
    return queues.default if queues and queues.default and queues.default.value else None


def note_closed(draft: Draft) -> None:
    if closed := [f"`{each.name}`" for each in draft.setup.partitions if not each.is_open]:
        draft.ledger.gaps.append(f"**No job can start in** {listed(closed, 4)}. See Queues for why.")
