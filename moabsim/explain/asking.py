"""Puts the question to the source, and gathers the answer."""

import math
from collections.abc import Iterable, Mapping, Sequence

import attrs

from moabsim.diagnostics import InputError
from moabsim.explain import picking
from moabsim.explain.course import Course
from moabsim.explain.forecast import LEAST_HISTORY, forecast
from moabsim.explain.in_use import in_use
from moabsim.explain.model import TRIED, Basis, Explanation, Story
from moabsim.explain.record import RecordCourse, as_it_stood, has_record
from moabsim.explain.snapshot import SnapshotCourse
from moabsim.explain.trying import with_a_beginning, with_tried
from moabsim.sim.options import Mode
from moabsim.sim.reasons import OverLimit, OverSoftLimit
from moabsim.sim.results import JobState, Outcome, Period, Schedule, Status
from moabsim.sim.simulation import Progress
from moabsim.source.model import Source
from moabsim.times import format_instant


def explain(
    source: Source,
    at: int | str | None = None,
    job: str | None = None,
    progress: Progress | None = None,
    *,
    user: str | None = None,
    tried: str | None = None,
) -> Explanation:
    """`at` may be as typed. `tried` is a job that is not submitted yet, in the columns of jobs.csv."""
    asked_for = [
        name for name, given in (("--job", job), ("--user", user), ("--try", tried)) if given is not None
    ]
    if len(asked_for) > 1:
        raise InputError(f"give {asked_for[0]} or {asked_for[1]}, not both")
    if tried is not None:
        return _explain_tried(source, at, tried, progress)
    if job is not None:
        job = picking.full_id(source, job)
    if user is not None:
        picking.check_user(source, user)
    at = _checked_moment(source, at)
    basis, course = _course(source, progress)
    outcomes = course.schedule.outcomes
    asked = [each for each in outcomes if job in (None, each.job.id) and user in (None, each.job.user)]
    given = source.at if at is None else at
    if job is not None and at is None and (given is None or given < asked[0].job.submit):
        given, time = None, picking.first_poll_to_see(asked[0].job, source)
    else:
        time = picking.fullest_queue(asked, course.schedule.preemptions, source) if given is None else given
    told = asked if job is not None else picking.longest_waiting(asked, source, time)
    if basis is Basis.RECORD and job is None and picking.is_long_queue(asked, time):
        told = []  # each may take weeks of the log to follow
    return attrs.evolve(_explanation(source, basis, course, time, told, job), chosen=given is None, user=user)


def with_forecast(
    explanation: Explanation, progress: Progress | None = None, *, every_job: bool = False
) -> Explanation:
    """For the jobs in question that wait in a snapshot, if a log came with it."""
    workload = explanation.source.workload
    if every_job and not (explanation.is_listing and len(workload.history) >= LEAST_HISTORY):
        raise InputError(
            f"a forecast needs a queue listing, and a log of {LEAST_HISTORY} or more jobs that had ended",
            help="give --jobs twice, and no --at",
        )
    if not every_job and explanation.job is None and explanation.user is None:
        return explanation
    if not (explanation.is_listing or (explanation.tried and workload.snapshot)):
        return explanation
    outcomes = [explanation.outcomes[status.job.id] for status in explanation.asked]
    ids = [each.job.id for each in outcomes if each.start is not None and not each.job.running]
    return attrs.evolve(explanation, likely=forecast(explanation.simulated, ids, progress))


def _explain_tried(
    source: Source, at: int | str | None, tried: str, progress: Progress | None
) -> Explanation:
    source = with_a_beginning(source)
    given = source.at if at is None else _checked_moment(source, at)
    if (time := given) is None:
        schedule = _course(source, progress)[1].schedule
        time = picking.fullest_queue(schedule.outcomes, schedule.preemptions, source)
    if has_record(source) and not _is_changed(source):
        source = with_tried(as_it_stood(source, time), tried, time)
        basis, course = Basis.WHAT_IF, Course(source, progress)
    else:
        source = with_tried(source, tried, time)
        basis, course = _course(source, progress)
    (outcome,) = (each for each in course.schedule.outcomes if each.job.id == TRIED)
    found = _explanation(
        source, basis, course, picking.first_poll_to_see(outcome.job, source), [outcome], TRIED
    )
    (story,) = found.stories
    if outcome.start == found.time:  # a snapshot's own jobs wait for the next poll, but this is after it
        story = attrs.evolve(
            story, status=attrs.evolve(story.status, state=JobState.RUNNING, reason=None, rank=None)
        )
    idle = found.scene.idle_procs + outcome.job.procs * (TRIED in found.scene.running)  # as it found them
    scene = attrs.evolve(found.scene, statuses={**found.scene.statuses, TRIED: story.status}, idle_procs=idle)
    found = attrs.evolve(found, scene=scene, stories=(story,), chosen=given is None, tried=True)
    if found.tried_alone and len(source.workload.jobs) == 1:
        return attrs.evolve(found, in_use=in_use(source, source.workload.jobs[0], found.time))
    return found


def _checked_moment(source: Source, at: int | str | None) -> int | None:
    time = source.instant(at) if isinstance(at, str) else at
    if time is not None and source.workload.begin is not None and time < source.workload.begin:
        begin = format_instant(source.workload.begin, source.zone)
        raise InputError(f"the simulation begins at {begin}, after the time asked about")
    return time


def _explanation(
    source: Source, basis: Basis, course: Course, time: int, told: Sequence[Outcome], job: str | None
) -> Explanation:
    schedule = course.schedule
    outcomes = {outcome.job.id: outcome for outcome in schedule.outcomes}
    scene, periods = course.follow(time, told)
    if source.policy.dialect.name == "moab":
        scene = attrs.evolve(scene, statuses={id: _as_printed(each) for id, each in scene.statuses.items()})
    if job is not None and job not in scene.statuses:
        seen = format_instant(picking.first_poll_to_see(outcomes[job].job, source), source.zone)
        raise InputError(f"the scheduler first sees job {job} at {seen}", help="give a later --at, or none")
    stories = [
        Story(
            _naming_who_goes_first(scene.statuses[outcome.job.id], scene.statuses.values(), outcomes),
            _whole_wait(periods.get(outcome.job.id, ()), outcome),
            _overtakers(outcome, schedule),
            None if job is None else course.sooner(outcome),
        )
        for outcome in told
        if outcome.job.id in scene.statuses
    ]
    stories.sort(key=lambda story: story.status.rank or math.inf)
    statuses = {**scene.statuses, **{story.status.job.id: story.status for story in stories}}
    scene = attrs.evolve(scene, statuses=statuses)
    return Explanation(source, course.source, basis, time, job, scene, schedule, outcomes, tuple(stories))


def _course(source: Source, progress: Progress | None) -> tuple[Basis, Course]:
    changed = _is_changed(source)
    if source.workload.snapshot:
        course = SnapshotCourse(source, _unchanged(source) if changed else None, progress)
        return Basis.WHAT_IF if changed else Basis.SNAPSHOT, course
    if not has_record(source):
        return Basis.SIMULATION, Course(source, progress)
    return (
        (Basis.WHAT_IF, Course(source, progress))
        if changed
        else (Basis.RECORD, RecordCourse(source, progress))
    )


def _is_changed(source: Source) -> bool:
    mode_given = source.request.mode or source.options.mode is not Mode.SOFT_FIRST
    return bool(source.origin.settings or mode_given or source.load != 1)


def _unchanged(source: Source) -> Source:
    origin = attrs.evolve(source.origin, settings=())
    return attrs.evolve(source, origin=origin, policy=origin.read()).with_mode(Mode.SOFT_FIRST)


def _as_printed(status: Status) -> Status:
    """Moab rounds a priority when it prints it. Whether it also does to rank jobs is not known."""
    if (priority := status.priority) is None:
        return status
    points = sum(term.points for term in priority.terms)
    if (rounded := math.floor(points + 0.5)) == priority.total or priority.total != int(points):
        return status
    return attrs.evolve(status, priority=attrs.evolve(priority, total=rounded))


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
