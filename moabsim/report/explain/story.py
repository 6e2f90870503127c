"""One job in `explain`: the answer, then its priority, and its whole wait by cause."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

import attrs

from moabsim.explain.model import Basis, Explanation, Story
from moabsim.phrases import counted
from moabsim.policy.model import Kind
from moabsim.report.explain.answer import answer, size_of, standing
from moabsim.report.explain.fate import (
    change_in_words,
    change_text,
    sooner_start,
    start_is_unknown,
    was_preempted,
)
from moabsim.report.explain.priority import QUEUE_TIME, priority_lines
from moabsim.report.explain.room import limit_lines
from moabsim.report.format.text import agreeing, ids_listed, paragraph, short_id, table
from moabsim.report.reasons import Wording
from moabsim.sim import reasons
from moabsim.sim.results import JobState, Period, Priority, Status
from moabsim.times import format_duration

_PERIODS_IN_QUEUE_VIEW = 4
_PERIODS_FOR_ONE_JOB = 40
_SELF_EVIDENT = (reasons.NextPoll, reasons.Unexplained, reasons.Unrecorded)


def story_lines(explanation: Explanation, story: Story) -> Iterator[str]:
    status, wording = story.status, Wording(explanation.source)
    yield from paragraph(_introduction(explanation, status), "", "  ")
    for text in (*answer(explanation, story, wording), *_passers(explanation, story)):
        yield from paragraph(text, "  ")
    yield from _sooner(explanation, story, wording)
    if explanation.tried and not isinstance(status.reason, reasons.NotPermitted):
        yield from limit_lines(explanation.scene.rooms[status.job.id], wording)
    beside_the_point = isinstance(status.reason, reasons.Unexplained)
    if status.priority and status.priority.terms and not beside_the_point:
        waiting = sum(other.rank is not None for other in explanation.scene.statuses.values())
        rank = f", rank {status.rank:,} of {waiting:,} in line" if status.rank else ""
        rank += "" if status.state is JobState.WAITING or explanation.tried else " when it started"
        yield from ("", f"  Priority {status.priority.total:,}{rank}:")
        yield from priority_lines(status.priority, "    ")
        yield from _lost_queue_time(explanation, story, status.priority)
    if explanation.priority_disagrees(status) is not None:
        verdict = "disagrees with" if explanation.priority_disagrees(status) else "agrees with"
        yield f"    Moab's own StartPriority is {status.job.recorded_priority:,}, which {verdict} ours."
    elif wording.slurm and status.job.recorded_priority is not None and not status.job.running:
        yield f"    Slurm's own priority is {status.job.recorded_priority:,}."
    yield from _periods(explanation, story)


def _introduction(explanation: Explanation, status: Status) -> str:
    wording, job = Wording(explanation.source), status.job
    facts = [
        f"{wording.name_of(kind)} {name}" for kind, name in zip(Kind, status.credentials, strict=True) if name
    ]
    facts.append(size_of(explanation, job))
    name = "This job" if explanation.tried else f"Job {short_id(job.id)}"
    return f"{name} ({', '.join(facts)}) {standing(explanation, status)}."


def _passers(explanation: Explanation, story: Story) -> Iterator[str]:
    if passers := story.overtaken_by:
        verb = "passed" if explanation.basis is Basis.RECORD else agreeing(len(passers), "passes", "pass")
        yield f"{counted(len(passers), 'later job')} {verb} it: {ids_listed(passers)}."


def _sooner(explanation: Explanation, story: Story, wording: Wording) -> Iterator[str]:
    if story.sooner is None:
        return
    if not story.sooner:
        yield "  No shorter walltime, smaller size, less memory, other class or other QOS starts it sooner."
        return
    job, by = story.status.job, ", by walltimes" if explanation.source.workload.snapshot else ""
    rows = [
        (change_in_words(each, wording), sooner_start(explanation, job, each, wording), change_text(each))
        for each in story.sooner
    ]
    yield from ("", f"  Sooner with any one of these changes{by}:")
    yield from table(("WITH", "STARTS", "FOR --try"), rows, "    ")


def _lost_queue_time(explanation: Explanation, story: Story, priority: Priority) -> Iterator[str]:
    status = story.status
    minutes = next((term.value for term in priority.terms if term.name == QUEUE_TIME), None)
    if minutes is None or status.rank is None or was_preempted(story):
        return
    waited, poll = explanation.time - status.job.submit, explanation.source.timer.interval
    if waited - minutes * 60 >= 2 * max(poll, 60):  # Maui counts whole minutes, and a poll late
        yield from paragraph(
            f"It has waited {format_duration(waited)}, but gains no queue time while it is blocked "
            "(see JOBPRIOACCRUALPOLICY).",
            "    ",
        )


def _periods(explanation: Explanation, story: Story) -> Iterator[str]:
    periods, wording = story.periods, Wording(explanation.source)
    if not periods or explanation.outcomes[story.status.job.id].rejected:
        return
    if explanation.source.workload.snapshot:
        return  # its past is unknown, and the rest rests on walltimes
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
    if endless and start_is_unknown(explanation, story.status.job):
        return "unknown"
    return "for ever" if endless else format_duration(period.end - period.start)
