"""One job in `explain`: the answer, then its priority, and its whole wait by cause."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

import attrs

from moabsim.explain.model import Basis, Explanation, Story
from moabsim.phrases import counted, listed
from moabsim.policy.model import Kind
from moabsim.report.explain.fate import (
    change_in_words,
    change_text,
    fate_sentences,
    sooner_start,
    start_is_unknown,
    was_preempted,
)
from moabsim.report.explain.preemptions import waste_sentences
from moabsim.report.explain.priority import QUEUE_TIME, priority_lines
from moabsim.report.explain.record import record_sentences
from moabsim.report.explain.room import idle_sentence, limit_lines, suitable_sentence
from moabsim.report.format.text import agreeing, ids_listed, paragraph, short_id, table
from moabsim.report.reasons import Wording
from moabsim.sim import reasons
from moabsim.sim.results import JobState, Period, Priority, Status
from moabsim.sim.why.room import Access
from moabsim.times import format_duration
from moabsim.workload.model import FOREVER

USERS_THAT_POINT_TO_NODES = 3
_PERIODS_IN_QUEUE_VIEW = 4
_PERIODS_FOR_ONE_JOB = 40
_HOSTS_NAMED = 8
_SELF_EVIDENT = (reasons.NextPoll, reasons.Unexplained, reasons.Unrecorded)
_NOT_FOR_NODES = (reasons.MayFit, reasons.Held, reasons.Awaits, reasons.NotPermitted, reasons.OutOfBounds)
_BLIND_TO_IDLE = (reasons.OverLimit, reasons.OverFairshareCap, reasons.NegativePriority, reasons.Confined)


def story_lines(explanation: Explanation, story: Story) -> Iterator[str]:
    status, wording = story.status, Wording(explanation.source)
    yield from paragraph(_introduction(explanation, status), "", "  ")
    for text in (*answer(explanation, story, wording), *_passers(explanation, story)):
        yield from paragraph(text, "  ")
    yield from _sooner(explanation, story, wording)
    if explanation.tried and not isinstance(status.reason, reasons.NotPermitted):
        yield from limit_lines(explanation.scene.rooms[status.job.id], wording)
    if status.priority and status.priority.terms:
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


def answer(explanation: Explanation, story: Story, wording: Wording) -> Iterator[str]:
    """Why the job waits, where the idle nodes are, and when it starts: a paragraph each."""
    status = story.status
    room = explanation.scene.rooms[status.job.id]
    waits = status.state is JobState.WAITING
    recorded = explanation.basis is Basis.RECORD
    why = list(_why(explanation, status, wording))
    if recorded:
        yield from record_sentences(explanation, story, wording)
        if isinstance(status.reason, reasons.NextPoll | reasons.Withdrawn | reasons.Unexplained):
            why, waits = [], False
        why[:1] = [
            f"As things stood at {wording.time(explanation.time)}, {text[0].lower()}{text[1:]}"
            for text in why[:1]
        ]
    elif explanation.tried and status.state is not JobState.REJECTED:
        yield from _unchecked(explanation, status, wording)
        yield suitable_sentence(explanation, room)
        if explanation.outcomes[status.job.id].start is not None:
            why[:1] = [f"It would have to wait. {text}" for text in why[:1]]
    yield from why
    if status.job.recorded_reason and not status.job.running:
        yield f'The listing says: "{wording.quoted(status.job.recorded_reason)}".'
    all_open = all(group.why is Access.OPEN for group in room.idle)
    told_already = (
        all_open and isinstance(status.reason, (*_BLIND_TO_IDLE, reasons.NeverFits)) and not status.also
    )
    asked_about = explanation.job is not None or wording.discretion
    if (
        waits
        and not isinstance(status.reason, _NOT_FOR_NODES)
        and (room.idle or asked_about)
        and not told_already
    ):
        yield idle_sentence(explanation, room, wording)
    if waits or (explanation.tried and status.state is JobState.RUNNING):
        yield from _unseen(explanation, story, wording)
    yield from () if recorded else fate_sentences(explanation, story, wording)
    yield from waste_sentences(explanation, status.job.id, wording)
    if asked_about and (hosts := explanation.hosts(status)):
        names = [
            f"{name} ({counted(procs, 'processor') if not place else procs})"
            for place, (name, procs) in enumerate(sorted(hosts.items()))
        ]
        ran = status.state is JobState.FINISHED or recorded
        verb = "would run" if explanation.tried else "ran" if ran else "will run" if waits else "runs"
        really = status.job.running or recorded
        guessed = really and not any(
            each.hosts for each in explanation.source.workload.jobs if each.id == status.job.id
        )
        lead = "The input names no hosts for it; moabsim puts it" if guessed else f"It {verb}"
        yield f"{lead} on {counted(len(hosts), 'node')}: {listed(names, _HOSTS_NAMED)}."


def _unchecked(explanation: Explanation, status: Status, wording: Wording) -> Iterator[str]:
    """Most sites keep their queues, and the limits on a job's size, in the resource manager."""
    source, name = explanation.source, status.credentials.job_class
    if wording.slurm or source.policy.queues or source.jobs_as_written:
        return
    others = (
        job.job_class for job in (*source.workload.jobs, *source.workload.history) if job.id != status.job.id
    )
    if name and (Kind.CLASS, name) not in source.policy.credentials and name not in others:
        yield f"But no CLASSCFG line or other job has class {name}: does that queue exist?"
    if not wording.discretion:
        yield "That is by this policy alone. To check Torque's queue limits too, give --queues."


def _introduction(explanation: Explanation, status: Status) -> str:
    wording, job = Wording(explanation.source), status.job
    walltime = explanation.outcomes[job.id].walltime
    facts = [
        f"{wording.name_of(kind)} {name}" for kind, name in zip(Kind, status.credentials, strict=True) if name
    ]
    facts.append(
        counted(job.procs, "processor") + ("" if walltime >= FOREVER else f" for {format_duration(walltime)}")
    )
    name = "This job" if explanation.tried else f"Job {short_id(job.id)}"
    return f"{name} ({', '.join(facts)}) {standing(explanation, status)}."


def standing(explanation: Explanation, status: Status) -> str:
    if explanation.tried:
        if status.state is JobState.REJECTED:
            return "would be rejected"
        never = explanation.outcomes[status.job.id].start is None and not start_is_unknown(
            explanation, status.job
        )
        return "would be accepted, but never start" if never else "would be accepted"
    if explanation.basis is Basis.RECORD:
        return f"was submitted at {Wording(explanation.source).time(status.job.submit)}"
    words = {JobState.FINISHED: "has finished", JobState.REJECTED: "was rejected"}
    return words.get(status.state, f"is {status.state}")


def _why(explanation: Explanation, status: Status, wording: Wording) -> Iterator[str]:
    if status.reason:
        yield wording.cited(status.reason, status.credentials)
    if status.also:
        besides = wording.cited(status.also, status.credentials)
        yield f"Besides, {besides[0].lower()}{besides[1:]}"
    elif status.state is JobState.WAITING and isinstance(status.reason, _BLIND_TO_IDLE):
        procs, nodes = explanation.scene.idle_procs, explanation.scene.idle_nodes
        idle = f"{counted(procs, 'processor')} {agreeing(procs, 'is', 'are')} idle"
        whole = f" ({counted(nodes, 'whole node')})" if nodes else ""
        enough = ", enough in number to fit this job now," if procs >= status.job.procs else ","
        if procs:
            yield f"{idle}{whole}{enough} but this rule holds however many are free."


def _unseen(explanation: Explanation, story: Story, wording: Wording) -> Iterator[str]:
    """What to look at next; and a doubt about a job that would start where others are stuck."""
    status, statuses = story.status, explanation.scene.statuses.values()
    users = len({other.job.user for other in statuses if other.reason == reasons.Stuck()})
    starts = (explanation.outcomes[status.job.id].start, *(each.start for each in story.sooner or ()))
    if users >= USERS_THAT_POINT_TO_NODES and (
        explanation.time in starts or status.reason == reasons.Stuck()
    ):
        yield (
            f"Jobs of {users:,} users would fit the idle processors and have not started, so those "
            "processors may be closed to this job too."
        )
    if explanation.job is None or wording.discretion:
        return
    if isinstance(status.reason, reasons.NodesSeemClosed) or status.reason == reasons.Stuck():
        yield where_to_look(wording)


def where_to_look(wording: Wording) -> str:
    if wording.slurm:
        return "To see more, give the output of 'scontrol show reservation' with --events."
    return "To see more, give 'checknode ALL' with a further --nodes, and Torque's queues with --queues."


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
