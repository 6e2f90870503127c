"""Finds the jobs of a snapshot that wait for a reason outside the policy."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import attrs

from moabsim.explain.placing import fits_however_placed
from moabsim.sim.events import Withdrawal
from moabsim.sim.jobs import terms
from moabsim.sim.jobs.lanes import Lane
from moabsim.sim.nodes.fit import fit
from moabsim.sim.nodes.timeline import Timeline
from moabsim.sim.reasons import SEEM_CLOSED, Stuck
from moabsim.sim.results import JobState, Status
from moabsim.sim.simulation import Simulation
from moabsim.sim.state import State
from moabsim.sim.why.room import Openness, room_for
from moabsim.source.model import Source
from moabsim.times import DAY, MINUTE
from moabsim.workload.model import EventKind, Events, Job, SiteEvent

LEAST_GRACE = 5 * MINUTE
"""A real scheduler may take this long to start a job, however often it polls."""

USERS_THAT_CLOSE_A_NODE = 10
FORGOTTEN_AFTER = 7 * DAY
"""A job that fits and has waited so long is taken to be stuck, whatever the nodes."""

_REFUSAL = re.compile(r"(?i)\b(reject|refus|unable|cannot|denied|fail|invalid|can never)")
_NO_REMARK = ("", "none")
_KNOWN_AT_ANY_TIME = {*terms.GROWING, terms.constant, terms.size, terms.processor_seconds}


class Unseen(NamedTuple):
    """What a snapshot shows only by its effects."""

    stuck: dict[str, Status]  # each with its priority, and a `Stuck` reason
    closed: tuple[str, ...]  # idle nodes that no job seems to get


def unseen_in(source: Source, unplaced: frozenset[str]) -> Unseen:
    """So many users' jobs are not stuck each for a reason of its own: the cause is then in the nodes."""
    closed: tuple[str, ...] = ()
    forgotten: dict[str, Status] = {}
    while True:
        known = holding(closing(source, closed), forgotten)
        stuck = stuck_jobs(known, unplaced)
        forgotten |= {
            id: each for id, each in stuck.items() if each.job.submit < source.begin - FORGOTTEN_AFTER
        }
        recent = [each.job for id, each in stuck.items() if id not in forgotten and each.reason == Stuck()]
        if not (more := _open_to_many(holding(known, stuck), recent)):
            return Unseen(forgotten | stuck, closed)
        closed += more


def closing(source: Source, nodes: tuple[str, ...]) -> Source:
    event = SiteEvent(EventKind.RESERVATION, nodes=nodes, name=SEEM_CLOSED)
    return source.with_calendar(Events((event,))) if nodes else source


def _open_to_many(source: Source, jobs: Sequence[Job]) -> tuple[str, ...]:
    if len({job.user for job in jobs}) < USERS_THAT_CLOSE_A_NODE:
        return ()
    state, users = trial_of(_as_last_polled(source)).state, defaultdict[str, set[str]](set)
    numbers = (number for job in jobs if (number := state.number_of(job.id)) is not None)
    for number in {state.tickets[number].shape: number for number in numbers}.values():
        for group in room_for(state, number).idle:
            for node in group.nodes if group.why is Openness.OPEN else ():
                users[node].add(state.jobs[number].user)
    return tuple(node for node, some in users.items() if len(some) >= USERS_THAT_CLOSE_A_NODE)


def stuck_jobs(source: Source, unplaced: frozenset[str]) -> dict[str, Status]:
    """The hosts of the `unplaced` jobs are a guess, so a job that fits around them may not really fit."""
    trial = trial_of(_as_last_polled(source))
    listed = {status.job.id: status for status in trial.statuses() if not status.job.running}
    in_line = (each.job for each in listed.values() if each.rank or each.state is JobState.RUNNING)
    found = {job.id: Stuck(refused=True) for job in in_line if _REFUSAL.search(job.recorded_reason)}
    doubtful: set[str] = set()
    while True:
        trial = trial_of(holding(_as_last_polled(source), {*found, *doubtful}))
        more: dict[str, Stuck] = {}
        before = len(doubtful)
        for started in rounds_of_starts(trial):
            more |= {id: Stuck() for id in started if _surely_fits(trial.state, id, unplaced)}
            doubtful.update(id for id in started if id not in more)
        if not more and len(doubtful) == before:  # so the trial has started nothing
            more = dict(_passed_over(trial, grace_of(source), unplaced))
            if not more:
                break
        found |= more
    return {
        id: attrs.evolve(
            listed[id], state=JobState.WAITING, rank=None, reason=why, also=None, reserved_for=None
        )
        for id, why in found.items()
    }


def holding(source: Source, ids: Collection[str]) -> Source:
    jobs = [attrs.evolve(job, held=True) if job.id in ids else job for job in source.workload.jobs]
    return attrs.evolve(source, workload=attrs.evolve(source.workload, jobs=jobs))


def trial_of(source: Source) -> Simulation:
    """Just after a poll at the moment of the snapshot. With no timer, more can be held at that moment."""
    trial = attrs.evolve(source, options=attrs.evolve(source.options, poll=0)).simulation(watch=())
    trial.run_until(source.begin)
    return trial


def rounds_of_starts(trial: Simulation) -> Iterator[list[str]]:
    """The jobs that the trial has started, with all that are like them; then those that would in their place.

    It ends early once the trial no longer stands for the snapshot: begin a new one until none starts.
    """
    state = trial.state
    while started := [job for job in state.running if not state.jobs[job].running]:
        shapes = {state.tickets[job].shape for job in started}
        started += sorted(job for lane in state.queue.lanes if lane.shape in shapes for job in lane.jobs)
        ids = [state.jobs[job].id for job in started if not state.jobs[job].running]
        yield ids
        awaited = {each.job for job in state.jobs for each in job.conditions.depend}
        if state.preemptions or not awaited.isdisjoint(ids):
            return
        for id in ids:
            trial.tell(Withdrawal(state.now, id))
        trial.run_until(state.now)


def _surely_fits(state: State, id: str, unplaced: frozenset[str]) -> bool:
    if not unplaced or (number := state.number_of(id)) is None:
        return True
    forgotten = state.jobs[number].submit < state.now - FORGOTTEN_AFTER
    return forgotten or fits_however_placed(state, number, unplaced)


def grace_of(source: Source) -> int:
    return max(LEAST_GRACE, 2 * source.timer.longest_gap)


def _eligible_since(job: Job) -> int:
    return max(job.submit, job.conditions.earliest or 0)


def _as_last_polled(source: Source) -> Source:
    """Without the submissions and the ends that the scheduler may not have acted on yet."""
    workload, settled = source.workload, source.begin - grace_of(source)

    def is_seen(job: Job) -> bool:
        remarked = job.recorded_reason.lower() not in _NO_REMARK
        return job.running or (not job.conditions.deferred and (remarked or _eligible_since(job) <= settled))

    def has_just_ended(job: Job) -> bool:
        return job.recorded_start is not None and job.recorded_start + job.runtime > settled

    jobs = [job if is_seen(job) else attrs.evolve(job, held=True) for job in workload.jobs]
    jobs += [attrs.evolve(job, running=True) for job in workload.history if has_just_ended(job)]
    history = [job for job in workload.history if not has_just_ended(job)]
    return attrs.evolve(source, workload=attrs.evolve(workload, jobs=jobs, history=history))


def _passed_over(trial: Simulation, grace: int, unplaced: frozenset[str]) -> Iterator[tuple[str, Stuck]]:
    """Jobs that have waited for days, and whose place a running job of lower rank took."""
    state, ranker = trial.state, trial.rules.ranker
    if state.preemptions or trial.rules.shortcuts.preemptor:
        return  # the job may have been running then
    empty = Timeline.empty(state.timeline.machine, state.now)
    latest_first = sorted(state.running.values(), key=lambda lane: -lane.claim.start)
    is_first = not state.timeline.bookings
    for *_, lane in sorted(ranker.rank(lane) for lane in state.queue.lanes if lane.on_soft):
        job, shape = state.jobs[lane.jobs[0]], lane.shape
        waited = state.now - _eligible_since(job)
        for other in latest_first if waited >= DAY and not job.conditions.depend else ():
            claim = other.claim
            # A shorter job may be backfilled ahead of any but the first in line.
            as_short = shape.walltime <= other.shape.walltime and shape.access == other.shape.access
            if (
                claim.start > _eligible_since(job) + grace
                and shape.procs <= other.shape.procs
                and ((as_short and shape.profile.backfills) or (is_first and waited >= FORGOTTEN_AFTER))
                and _judged_alike(lane, other)
                and (
                    shape.suitable is other.shape.suitable
                    or (state.jobs[claim.job].id not in unplaced and fit(empty, shape, claim.whole))
                )
                and ranker.total(lane, lane.jobs[0], claim.start)
                > ranker.total(other, claim.job, claim.start)
            ):
                passed = Stuck(passed_at=claim.start, jobs=(state.jobs[claim.job].id,))
                yield job.id, passed
                break
        else:
            is_first = False


def _judged_alike(lane: Lane, other: Lane) -> bool:
    """A snapshot does not show what limits and fairshare stood at, unless they were the same for both."""
    shape, theirs = lane.shape, other.shape
    if shape.profile is theirs.profile:
        return all(
            amount <= theirs.limits.charges.get(tally, 0) for tally, amount in shape.limits.charges.items()
        )
    limited = any(shape.limits.active) or any(shape.limits.idle) or shape.profile.caps
    return not limited and shape.profile.formula.reads | theirs.profile.formula.reads <= _KNOWN_AT_ANY_TIME
