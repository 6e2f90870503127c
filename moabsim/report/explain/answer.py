"""The answer about one job, as both the admin and its owner are given it."""

from collections.abc import Iterator

from moabsim.explain.model import Basis, Explanation, Story
from moabsim.phrases import counted, listed
from moabsim.policy.listing import units
from moabsim.policy.model import Kind
from moabsim.report.explain.fate import (
    fate_sentences,
    start_is_unknown,
)
from moabsim.report.explain.preemptions import waste_sentences
from moabsim.report.explain.record import record_sentences
from moabsim.report.explain.room import idle_sentence, in_use_sentences, suitable_sentence
from moabsim.report.format.text import agreeing
from moabsim.report.reasons import Wording
from moabsim.sim import reasons
from moabsim.sim.results import JobState, Status
from moabsim.sim.why.room import Openness
from moabsim.source.model import Source
from moabsim.workload.model import FOREVER, Job

_USERS_THAT_CAST_DOUBT = 3
_HOSTS_NAMED = 8
_NOT_FOR_NODES = (reasons.MayFit, reasons.Held, reasons.Awaits, reasons.NotPermitted, reasons.OutOfBounds)
_BLIND_TO_IDLE = (reasons.OverLimit, reasons.OverFairshareCap, reasons.NegativePriority, reasons.Confined)


def answer(explanation: Explanation, story: Story, wording: Wording) -> Iterator[str]:
    """Why the job waits, where the idle nodes are, and when it starts: a paragraph each."""
    status = story.status
    if explanation.basis is Basis.RECORD:
        yield from _of_a_record(explanation, story, wording)
    else:
        why = [*_why(explanation, status, wording), *_remark(status, wording)]
        if explanation.tried and status.state is not JobState.REJECTED:
            yield from _unchecked(explanation, status, wording)
            if explanation.outcomes[status.job.id].start is not None:
                yield suitable_sentence(explanation, status.job)
                yield from in_use_sentences(explanation, status.job)
                why[:1] = [f"It would have to wait. {text}" for text in why[:1]]
        yield from (*why, *_idle_nodes(explanation, status, wording))
        yield from _unseen(explanation, story, wording)
        yield from fate_sentences(explanation, story, wording)
    yield from waste_sentences(explanation, status.job.id, wording)
    if explanation.job is not None:
        yield from _hosts(explanation, status)


def _of_a_record(explanation: Explanation, story: Story, wording: Wording) -> Iterator[str]:
    status = story.status
    yield from record_sentences(explanation, story, wording)
    if status.reason and not isinstance(
        status.reason, reasons.NextPoll | reasons.Withdrawn | reasons.Unexplained
    ):
        first, *rest = _why(explanation, status, wording)
        yield f"As things stood at {wording.time(explanation.time)}, {first[0].lower()}{first[1:]}"
        yield from (*rest, *_idle_nodes(explanation, status, wording))
    yield from _remark(status, wording)


def _remark(status: Status, wording: Wording) -> Iterator[str]:
    if status.job.recorded_reason and not status.job.running:
        yield f'The listing says: "{wording.quoted(status.job.recorded_reason)}".'


def _idle_nodes(explanation: Explanation, status: Status, wording: Wording) -> Iterator[str]:
    if status.state is not JobState.WAITING or isinstance(status.reason, _NOT_FOR_NODES):
        return
    room = explanation.scene.rooms[status.job.id]
    all_open = all(group.why is Openness.OPEN for group in room.idle)
    if all_open and isinstance(status.reason, (*_BLIND_TO_IDLE, reasons.NeverFits)) and not status.also:
        return  # the reason has told all that matters of them
    if room.idle or explanation.job is not None:
        yield idle_sentence(explanation, room, wording)


def _hosts(explanation: Explanation, status: Status) -> Iterator[str]:
    if not (hosts := sorted(explanation.hosts(status).items())):
        return
    (first, procs), *others = hosts
    names = [f"{first} ({counted(procs, 'processor')})", *(f"{name} ({procs})" for name, procs in others)]
    recorded = explanation.basis is Basis.RECORD
    as_read = next(job for job in explanation.source.workload.jobs if job.id == status.job.id)
    if (recorded or as_read.running) and not as_read.hosts:
        lead = "The input names no hosts for it; moabsim puts it"
    elif explanation.tried:
        lead = "There it would run" if explanation.tried_alone else "It would run"
    elif recorded or status.state is JobState.FINISHED:
        lead = "It ran"
    else:
        lead = "It will run" if status.state is JobState.WAITING else "It runs"
    yield f"{lead} on {counted(len(hosts), 'node')}: {listed(names, _HOSTS_NAMED)}."


def _unchecked(explanation: Explanation, status: Status, wording: Wording) -> Iterator[str]:
    if _class_is_unknown(explanation, status):
        yield f"No CLASSCFG line, node or other job has class {status.credentials.job_class}."
    if _lacks_queues(explanation.source) and not wording.discretion:
        yield "That is by this policy alone. To check Torque's queue limits too, give --queues."


def _lacks_queues(source: Source) -> bool:
    """Most sites keep their queues, and the limits on a job's size, in the resource manager."""
    return not (source.policy.accounting or source.policy.queues or source.jobs_as_written)


def _class_is_unknown(explanation: Explanation, status: Status) -> bool:
    source, name = explanation.source, status.credentials.job_class
    if not name or not _lacks_queues(source) or (Kind.CLASS, name) in source.policy.credentials:
        return False
    others = (job for job in (*source.workload.jobs, *source.workload.history) if job.id != status.job.id)
    return all(job.job_class != name for job in others) and all(
        name not in node.classes for node in source.cluster.nodes
    )


def size_of(explanation: Explanation, job: Job) -> str:
    walltime = explanation.outcomes[job.id].walltime
    memory = f" and {units.memory(job.mem)}" if job.mem else ""
    return (
        counted(job.procs, "processor")
        + memory
        + (f" for {units.duration(walltime)}" if walltime < FOREVER else "")
    )


def standing(explanation: Explanation, status: Status) -> str:
    if explanation.tried:
        if status.state is JobState.REJECTED:
            return "would be rejected"
        never = explanation.outcomes[status.job.id].start is None and not start_is_unknown(
            explanation, status.job
        )
        if _class_is_unknown(explanation, status):
            return "would be accepted only if its queue exists"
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
    status = story.status
    if wording.discretion or (status.state is not JobState.WAITING and not explanation.tried):
        return
    users = _stuck_users(explanation)
    if prompt_start_is_doubtful(explanation, story) or (
        users >= _USERS_THAT_CAST_DOUBT and status.reason == reasons.Stuck()
    ):
        yield (
            f"Jobs of {users:,} users would fit the idle processors and have not started, so those "
            "processors may be closed to this job too."
        )
    if explanation.job is None:
        return
    if isinstance(status.reason, reasons.NodesSeemClosed) or status.reason == reasons.Stuck():
        yield where_to_look(wording)


def prompt_start_is_doubtful(explanation: Explanation, story: Story) -> bool:
    """The answer offers a start at once, where the jobs of several users would fit and are stuck."""
    if story.status.state is not JobState.WAITING and not explanation.tried:
        return False
    starts = (explanation.outcomes[story.status.job.id].start, *(each.start for each in story.sooner or ()))
    return explanation.time in starts and _stuck_users(explanation) >= _USERS_THAT_CAST_DOUBT


def _stuck_users(explanation: Explanation) -> int:
    return len(
        {each.job.user for each in explanation.scene.statuses.values() if each.reason == reasons.Stuck()}
    )


def where_to_look(wording: Wording) -> str:
    if wording.slurm:
        return "To see more, give the output of 'scontrol show reservation' with --events."
    return "To see more, give 'checknode ALL' with a further --nodes, and Torque's queues with --queues."
