"""Which job and which moment are meant, and whose stories are told."""

from collections import Counter
from collections.abc import Sequence
from itertools import accumulate

from moabsim.diagnostics import InputError
from moabsim.phrases import listed
from moabsim.sim.reasons import Stuck
from moabsim.sim.results import Outcome, Preemption
from moabsim.source.model import Source
from moabsim.workload.model import FOREVER, Job

STORIES_TOLD = 5
"""Where no job is named, the number of waiting jobs whose whole wait is followed."""

LONG_QUEUE = 40
"""Of more waiting jobs than this, the text lists only the first, and tells no stories."""

_REPLAY_HELP = "to replay its wait, give the log alone, with no queue listing and no later --since"


def full_id(source: Source, typed: str) -> str:
    """Torque's 4711.server may be typed as 4711."""
    ids = [job.id for job in source.workload.jobs]
    if typed in ids:
        return typed
    meant = [id for id in ids if id.startswith(f"{typed}.") or typed.startswith(f"{id}.")]
    if len(meant) == 1:
        return meant[0]
    alike = meant or [id for id in ids if id.lower().startswith(typed.lower())] or ids
    help = f"ids here are like {', '.join(alike[:3])}"
    if any(job.id == typed or job.id.startswith(f"{typed}.") for job in source.workload.history):
        raise InputError(f"job {typed} had finished before the simulation begins", help=_REPLAY_HELP)
    if not meant and (skipped := source.workload.skipped):
        reasons = "; ".join(entry.reason for entry in skipped)
        help += f"\nit may be in a record that was left out: {reasons}"
    raise InputError(f"there is no job {typed!r}", help=help)


def check_user(source: Source, typed: str) -> None:
    users = sorted({job.user for job in source.workload.jobs} - {""})
    if typed not in users:
        alike = [user for user in users if user.lower().startswith(typed.lower())] or users
        help = f"users with jobs here: {listed(alike)}" if users else "these jobs name no users"
        raise InputError(f"user {typed!r} has no job here", help=help)


def first_poll_to_see(job: Job, source: Source) -> int:
    begin = source.workload.begin
    if begin is not None and job.submit <= begin:
        return begin
    return source.timer.latest(job.submit)


def fullest_queue(outcomes: Sequence[Outcome], preemptions: Sequence[Preemption], source: Source) -> int:
    """The first poll that leaves most jobs waiting. Jobs that never start would only pile up to the end."""
    changes: Counter[int] = Counter()
    preempted = {event.victim: event.time for event in preemptions}
    waits = [
        (seen, each.start, each.start == each.job.recorded_start)
        for each in outcomes
        if each.start is not None
        and (seen := preempted.get(each.job.id) or first_poll_to_see(each.job, source)) < each.start
    ]
    launch = 2 * source.timer.longest_gap  # a log records a start once it is launched, which is no queueing
    for seen, start, _ in [each for each in waits if not each[2] or each[1] - each[0] > launch] or waits:
        changes[seen] += 1
        changes[start] -= 1
    if not changes:
        unstarted = [outcome for outcome in outcomes if outcome.start is None]
        return first_poll_to_see((unstarted or outcomes)[-1].job, source)
    times = sorted(changes)
    depths = list(accumulate(changes[time] for time in times))
    return times[depths.index(max(depths))]


def is_long_queue(outcomes: Sequence[Outcome], time: int) -> bool:
    ends = ((each.job, each.start or each.job.conditions.deleted or FOREVER) for each in outcomes)
    return sum(job.submit <= time < end for job, end in ends) > LONG_QUEUE


def longest_waiting(outcomes: Sequence[Outcome], source: Source, time: int) -> list[Outcome]:
    """Of the jobs yet to start at `time`: one that never does, then the longest waits, no two alike."""
    seen = [outcome for outcome in outcomes if first_poll_to_see(outcome.job, source) <= time]
    unstarted = [outcome for outcome in seen if outcome.start is None]
    unstarted.sort(key=lambda outcome: (outcome.job.held, not isinstance(outcome.reason, Stuck)))
    waiting = [outcome for outcome in seen if (outcome.start or 0) > time]
    waiting.sort(key=lambda outcome: outcome.job.submit - (outcome.start or 0))
    unlike: dict[object, Outcome] = {}
    for outcome in (*unstarted[:1], *waiting, *unstarted[1:]):
        job = outcome.job
        unlike.setdefault((outcome.credentials, job.procs, job.walltime, job.features, job.held), outcome)
    return list(unlike.values())[:STORIES_TOLD]
