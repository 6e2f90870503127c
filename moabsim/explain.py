"""The queue at one moment, and the whole wait of the jobs in question. The engine gives every reason."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import accumulate

import attrs

from moabsim.diagnostics import InputError
from moabsim.sim.reasons import OverLimit, OverSoftLimit
from moabsim.sim.results import JobState, Outcome, Period, Schedule, Status
from moabsim.source.model import Source
from moabsim.times import format_instant

STORIES_TOLD = 5
"""Where no job is named, the number of waiting jobs whose whole wait is followed."""

_REPLAY_HELP = "to replay its wait, give the log alone, with no queue listing and no later --since"


@attrs.frozen
class Story:
    status: Status
    periods: tuple[Period, ...]
    overtaken_by: tuple[str, ...]  # submitted later, and started while it waited


@attrs.frozen
class Explanation:
    source: Source
    time: int
    chosen: bool  # nothing gave a moment, so `time` is our choice
    job: str | None  # the one asked about
    statuses: Sequence[Status]  # of all the jobs submitted by then
    schedule: Schedule  # the whole run
    outcomes: Mapping[str, Outcome]
    idle_procs: int
    idle_nodes: int
    stories: tuple[Story, ...]

    def held_unseen(self, status: Status) -> bool:
        """The job waits in the snapshot, though nothing that we can see holds it back."""
        workload, job = self.source.workload, status.job
        if not workload.snapshot or job.running or self.time != workload.begin:
            return False
        return status.state is JobState.RUNNING

    def priority_disagrees(self, status: Status) -> bool | None:
        """None where there is nothing to compare. The scheduler's figure may be a poll older than ours."""
        theirs, ours, workload = status.job.recorded_priority, status.priority, self.source.workload
        if theirs is None or ours is None or status.job.running or self.time != workload.begin:
            return None
        unranked = status.state is JobState.WAITING and status.rank is None  # held, or never able to start
        if unranked or self.source.policy.dialect.name == "slurm":  # Slurm's priorities are not claimed
            return None
        per_minute = sum(abs(term.weight) for term in ours.terms if term.name == "queuetime")
        return abs(ours.total - theirs) > 1 + per_minute * max(1, self.source.timer.interval / 60)


def explain(
    source: Source,
    at: int | None = None,
    job: str | None = None,
    progress: Callable[[int], None] | None = None,
) -> Explanation:
    if job is not None:
        job = _full_id(source, job)
    schedule = source.simulation().run(progress)
    outcomes = {outcome.job.id: outcome for outcome in schedule.outcomes}
    given = source.at if at is None else at
    if job is not None and at is None and (given is None or given < outcomes[job].job.submit):
        given, time = None, _first_poll_to_see(outcomes[job], source)
    else:
        time = _fullest_queue(schedule, source) if given is None else given
    if source.workload.begin is not None and time < source.workload.begin:
        begin = format_instant(source.workload.begin, source.zone)
        raise InputError(f"the simulation begins at {begin}, after the time asked about")

    watched = [outcomes[job]] if job is not None else _longest_waiting(schedule, source, time)
    simulation = source.simulation(watch=(outcome.job.id for outcome in watched))
    simulation.run_until(time)
    statuses = simulation.statuses()
    idle_procs, idle_nodes = _idle(simulation.schedule(), statuses)
    by_id = {status.job.id: status for status in statuses}
    if job is not None and job not in by_id:
        seen = format_instant(_first_poll_to_see(outcomes[job], source), source.zone)
        raise InputError(f"the scheduler first sees job {job} at {seen}", help="give a later --at, or none")

    if any(outcome.start is None and by_id[outcome.job.id].rank for outcome in watched):
        simulation.run()  # only the end shows that a job in the queue never starts
    else:
        simulation.run_until(max([time, *(outcome.start or 0 for outcome in watched)]))
    periods = simulation.schedule().periods
    for outcome in watched:
        by_id[outcome.job.id] = _naming_who_goes_first(by_id[outcome.job.id], statuses, outcomes)
    stories = [
        Story(by_id[id], _whole_wait(periods.get(id, ()), outcomes[id]), _overtakers(outcomes[id], schedule))
        for id in (outcome.job.id for outcome in watched)
    ]
    stories.sort(key=lambda story: story.status.rank or math.inf)
    return Explanation(
        source,
        time,
        given is None,
        job,
        list(by_id.values()),
        schedule,
        outcomes,
        idle_procs,
        idle_nodes,
        tuple(stories),
    )


def _full_id(source: Source, typed: str) -> str:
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


def _first_poll_to_see(outcome: Outcome, source: Source) -> int:
    submit, begin = outcome.job.submit, source.workload.begin
    if begin is not None and submit <= begin:
        return begin
    return source.timer.latest(submit)


def _fullest_queue(schedule: Schedule, source: Source) -> int:
    """The first poll that leaves most jobs waiting. Jobs that never start would only pile up to the end."""
    changes: Counter[int] = Counter()
    preempted = {event.victim: event.time for event in schedule.preemptions}
    for outcome in schedule.outcomes:
        seen = preempted.get(outcome.job.id) or _first_poll_to_see(outcome, source)
        if outcome.start is not None and seen < outcome.start:
            changes[seen] += 1
            changes[outcome.start] -= 1
    if not changes:
        stuck = [outcome for outcome in schedule.outcomes if outcome.start is None]
        return _first_poll_to_see((stuck or schedule.outcomes)[-1], source)
    times = sorted(changes)
    depths = list(accumulate(changes[time] for time in times))
    return times[depths.index(max(depths))]


def _longest_waiting(schedule: Schedule, source: Source, time: int) -> list[Outcome]:
    """Of the jobs yet to start at `time`: one that never does, then the longest waits, no two alike."""
    seen = [outcome for outcome in schedule.outcomes if _first_poll_to_see(outcome, source) <= time]
    stuck = sorted((outcome for outcome in seen if outcome.start is None), key=lambda each: each.job.held)
    waiting = [outcome for outcome in seen if (outcome.start or 0) > time]
    waiting.sort(key=lambda outcome: outcome.job.submit - (outcome.start or 0))
    unlike: dict[object, Outcome] = {}
    for outcome in (*stuck[:1], *waiting, *stuck[1:]):
        job = outcome.job
        unlike.setdefault((outcome.credentials, job.procs, job.walltime, job.features, job.held), outcome)
    return list(unlike.values())[:STORIES_TOLD]


def _idle(so_far: Schedule, statuses: Iterable[Status]) -> tuple[int, int]:
    running = {status.job.id for status in statuses if status.state is JobState.RUNNING}
    procs, busy_nodes = sum(node.procs for node in so_far.nodes), set[str]()
    for outcome in so_far.outcomes:
        if outcome.job.id in running:
            held = so_far.nodes_of(outcome)
            busy_nodes.update(held)
            # A job may use only part of a node that it has to itself, or run partly on nodes that are down.
            procs -= min(outcome.job.procs, sum(held.values()))
    return max(0, procs), len(so_far.nodes) - len(busy_nodes)


def _naming_who_goes_first(
    status: Status, statuses: Iterable[Status], outcomes: Mapping[str, Outcome]
) -> Status:
    """The engine names the lower ranks that a soft limit let past in this poll. Others are yet to pass."""
    reason, start = status.reason, outcomes[status.job.id].start
    if not isinstance(reason, OverSoftLimit) or reason.passed_by or status.rank is None:
        return status
    ahead = tuple(
        other.job.id
        for other in statuses
        if (other.rank or 0) > status.rank
        and not isinstance(other.reason, OverLimit)
        and (theirs := outcomes[other.job.id].start) is not None
        and (start is None or theirs < start)
    )
    return attrs.evolve(status, reason=attrs.evolve(reason, passed_by=ahead))


def _whole_wait(periods: tuple[Period, ...], outcome: Outcome) -> tuple[Period, ...]:
    """A job that is refused at the last poll held has yet to spend any time under that refusal."""
    if outcome.reason and not outcome.rejected and periods and periods[-1].reason.code != outcome.reason.code:
        return *periods, Period(periods[-1].end, periods[-1].end, outcome.reason)
    return periods


def _overtakers(waiter: Outcome, schedule: Schedule) -> tuple[str, ...]:
    if waiter.start is None:
        return ()
    return tuple(
        other.job.id
        for other in schedule.outcomes
        if other.job.submit > waiter.job.submit
        and not other.job.running
        and other.start is not None
        and other.start < waiter.start
    )
