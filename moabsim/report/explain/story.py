"""One job in `explain`: why it waits, its priority, and its whole wait by cause."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

import attrs

from moabsim.explain import Explanation, Story
from moabsim.phrases import counted
from moabsim.policy.model import Kind
from moabsim.report.explain.priority import QUEUE_TIME, priority_lines
from moabsim.report.format.text import agreeing, ids_listed, paragraph, short_id, table
from moabsim.report.reasons import Wording
from moabsim.sim import reasons
from moabsim.sim.results import JobState, Period, Priority, Status
from moabsim.times import format_duration
from moabsim.workload.model import FOREVER

_PERIODS_IN_QUEUE_VIEW = 4
_PERIODS_FOR_ONE_JOB = 40
_SELF_EVIDENT = (reasons.NextPoll, reasons.Unrecorded)
_BLIND_TO_IDLE = (reasons.OverLimit, reasons.OverFairshareCap, reasons.NegativePriority, reasons.Confined)


def story_lines(explanation: Explanation, story: Story) -> Iterator[str]:
    status = story.status
    yield from paragraph(_introduction(explanation, status), "", "  ")
    remark = [f'The listing says: "{status.job.recorded_reason}".'] if status.job.recorded_reason else []
    for text in (*_why(explanation, status), *remark, *_fate(explanation, story)):
        yield from paragraph(text, "  ")
    if status.priority and status.priority.terms:
        waiting = sum(other.state is JobState.WAITING for other in explanation.statuses)
        rank = f", rank {status.rank:,} of {waiting:,} waiting" if status.rank else ""
        rank += "" if status.state is JobState.WAITING else " when it started"
        yield from ("", f"  Priority {status.priority.total:,}{rank}:")
        yield from priority_lines(status.priority, "    ")
        yield from _lost_queue_time(explanation, story, status.priority)
    if explanation.priority_disagrees(status) is not None:
        verdict = "disagrees with" if explanation.priority_disagrees(status) else "agrees with"
        yield f"    Moab's own StartPriority is {status.job.recorded_priority:,}, which {verdict} ours."
    yield from _periods(explanation, story)


def _introduction(explanation: Explanation, status: Status) -> str:
    wording, job = Wording(explanation.source), status.job
    walltime = explanation.outcomes[job.id].walltime
    facts = [
        f"{wording.name_of(kind)} {name}" for kind, name in zip(Kind, status.credentials, strict=True) if name
    ]
    facts.append(
        counted(job.procs, "processor") + ("" if walltime >= FOREVER else f" for {format_duration(walltime)}")
    )
    state = JobState.WAITING if explanation.held_unseen(status) else status.state
    stands = {JobState.FINISHED: "has finished", JobState.REJECTED: "was rejected"}.get(state, f"is {state}")
    return f"Job {short_id(job.id)} ({', '.join(facts)}) {stands}."


def _why(explanation: Explanation, status: Status) -> Iterator[str]:
    wording = Wording(explanation.source)
    if explanation.held_unseen(status):
        yield (
            "This policy would start it now. So something that moabsim cannot see holds it back, unless the "
            "scheduler had yet to look at it."
        )
    if status.reason:
        yield wording.cited(status.reason, status.credentials)
    if status.also:
        besides = wording.cited(status.also, status.credentials)
        yield f"Besides, {besides[0].lower()}{besides[1:]}"
    elif (
        status.state is JobState.WAITING
        and isinstance(status.reason, _BLIND_TO_IDLE)
        and explanation.idle_procs
    ):
        procs, nodes = explanation.idle_procs, explanation.idle_nodes
        idle = f"{counted(procs, 'processor')} {agreeing(procs, 'is', 'are')} idle"
        whole = f" ({counted(nodes, 'whole node')})" if nodes else ""
        enough = ", enough in number to fit this job now," if procs >= status.job.procs else ","
        yield f"{idle}{whole}{enough} but this rule holds however many are free."


def _lost_queue_time(explanation: Explanation, story: Story, priority: Priority) -> Iterator[str]:
    status = story.status
    minutes = next((term.value for term in priority.terms if term.name == QUEUE_TIME), None)
    if minutes is None or status.state is not JobState.WAITING or _preempted(story):
        return
    waited, poll = explanation.time - status.job.submit, explanation.source.timer.interval
    if waited - minutes * 60 >= 2 * max(poll, 60):  # Maui counts whole minutes, and a poll late
        yield from paragraph(
            f"It has waited {format_duration(waited)}, but gains no queue time while it is blocked "
            "(see JOBPRIOACCRUALPOLICY).",
            "    ",
        )


def _fate(explanation: Explanation, story: Story) -> Iterator[str]:
    wording, job = Wording(explanation.source), story.status.job
    outcome = explanation.outcomes[job.id]
    if explanation.held_unseen(story.status) or outcome.rejected:
        return
    if isinstance(outcome.reason, reasons.Held):
        yield "When it starts is unknown."
        return
    if outcome.start is None:
        final = outcome.reason
        differs = final and story.status.reason and final.code != story.status.reason.code
        yield "It never starts." + (
            f" In the end: {wording.cited(final, outcome.credentials)}" if final and differs else ""
        )
        return
    verb = "started" if outcome.start <= explanation.time else "starts"
    if explanation.source.workload.snapshot and outcome.start > explanation.time:
        verb = "should start"
    waited = format_duration(outcome.start - job.submit)
    subject = "After preemption, its last run" if _preempted(story) else "It"
    fate = f"{subject} {verb} at {wording.time(outcome.start)}, after waiting {waited}"
    if verb == "should start":
        fate += ", if every job uses its whole walltime and no other arrives"
    yield f"{fate}."
    if passers := story.overtaken_by:
        later = counted(len(passers), "later job")
        yield f"{later} {agreeing(len(passers), 'passes', 'pass')} it: {ids_listed(passers)}."


def _preempted(story: Story) -> bool:
    return any(isinstance(period.reason, reasons.Preempted) for period in story.periods)


def _periods(explanation: Explanation, story: Story) -> Iterator[str]:
    periods, wording = story.periods, Wording(explanation.source)
    if not periods or explanation.outcomes[story.status.job.id].rejected:
        return
    most = _PERIODS_IN_QUEUE_VIEW if explanation.job is None else _PERIODS_FOR_ONE_JOB
    yield from ("", "  Its wait, by cause:")
    changes = {
        later.start: _reservation_change(earlier.reason, later.reason) for earlier, later in pairwise(periods)
    }
    if len(periods) > most:
        totals: Counter[str] = Counter()
        for period in periods:
            totals[wording.brief(period.reason)] += period.end - period.start
        rows = [(format_duration(seconds), cause) for cause, seconds in totals.most_common()]
        yield from table((">IN ALL", "CAUSE"), rows, "    ")
        fuller = "--format json" if explanation.job else f"--job {short_id(story.status.job.id)}"
        yield f"  The longest {most} of its {len(periods):,} periods ({fuller} gives more):"
        longest = sorted(periods, key=lambda period: period.start - period.end)[:most]
        periods = tuple(sorted(longest, key=lambda period: period.start))
    told = {_gist(story.status.reason)}
    for period in periods:
        length = _length(explanation, story, period)
        cause = wording.brief(period.reason) + changes.get(period.start, "")
        yield f"    {wording.time(period.start)}  {length:>11}  {cause}"
        if not isinstance(period.reason, _SELF_EVIDENT) and _gist(period.reason) not in told:
            told.add(_gist(period.reason))
            yield from paragraph(wording.cited(period.reason, story.status.credentials), "      ")


def _reservation_change(before: reasons.Reason, after: reasons.Reason) -> str:
    if not (isinstance(before, reasons.Busy) and isinstance(after, reasons.Busy)):
        return ""
    old, new = before.reserved_for, after.reserved_for
    if old == new:
        return ""
    return f" (reservation {'won' if old is None else 'lost' if new is None else 'moved'})"


def _gist(reason: reasons.Reason | None) -> reasons.Reason | None:
    """Who passes a job changes from poll to poll, and is no cause to tell its soft limit again."""
    return attrs.evolve(reason, passed_by=()) if isinstance(reason, reasons.OverSoftLimit) else reason


def _length(explanation: Explanation, story: Story, period: Period) -> str:
    endless = period is story.periods[-1] and explanation.outcomes[story.status.job.id].start is None
    if endless and isinstance(period.reason, reasons.Held):
        return "unknown"
    return "for ever" if endless else format_duration(period.end - period.start)
