"""Words for when a job starts, how sure that is, and what would start it sooner."""

from collections.abc import Iterator

from moabsim.explain.model import Basis, Explanation, Sooner, Story
from moabsim.phrases import counted
from moabsim.policy.listing import units
from moabsim.report.format.text import spoken_duration
from moabsim.report.reasons import Wording
from moabsim.sim import reasons
from moabsim.times import format_duration
from moabsim.workload.model import Job

_OPEN_ENDED = (reasons.Held, reasons.Stuck, reasons.NodesSeemClosed)


def fate_sentences(explanation: Explanation, story: Story, wording: Wording) -> Iterator[str]:
    job, now = story.status.job, explanation.time
    outcome = explanation.outcomes[job.id]
    if outcome.rejected:
        return
    if isinstance(outcome.reason, reasons.Stuck):
        waited = spoken_duration(now - job.submit)
        yield f"It has waited {waited}. No start can be promised until that is cleared."
    elif outcome.start is None:
        yield _no_start(explanation, story, wording)
    elif isinstance(story.status.reason, reasons.MayFit):
        yield "So no start can be given. A listing with hosts, such as 'qstat -f', would settle it."
    elif explanation.tried and outcome.start - now <= explanation.source.timer.least_gap:
        later = job.submit > (explanation.source.at or job.submit)
        subject = "On an empty cluster it" if explanation.tried_alone else "It"
        yield f"{subject} would start at once{f', at {wording.time(outcome.start)}' if later else ''}."
    elif explanation.source.workload.snapshot and not job.running and outcome.start >= now:
        yield from _forecast(explanation, job, outcome.start, wording)
    else:
        verb = "would start" if explanation.tried else "started" if outcome.start <= now else "starts"
        subject = "After preemption, its last run" if was_preempted(story) else "It"
        if explanation.tried_alone:
            subject = "On an empty cluster it"
        elif explanation.basis is Basis.WHAT_IF and not job.running:
            subject, verb = f"In this what-if {subject[0].lower()}{subject[1:]}", "starts"
        waited = format_duration(outcome.start - job.submit)
        yield f"{subject} {verb} at {wording.time(outcome.start)}, after waiting {waited}."
    if job.recorded_start is not None and not job.running:
        waited = spoken_duration(job.recorded_start - job.submit)
        yield f"It really started at {wording.time(job.recorded_start)}, after waiting {waited}."
    if job.recorded_plan is not None:
        scheduler = "Slurm" if wording.slurm else "The scheduler"
        yield f"{scheduler} plans to start it at {wording.time(job.recorded_plan)}."


def start_is_unknown(explanation: Explanation, job: Job) -> bool:
    """It has no start here, but that is for want of knowing what it waits for."""
    ids, seen = [job.id], {job.id}
    for id in ids:  # the job, and then those that it waits for
        outcome = explanation.outcomes.get(id)
        if outcome is None or outcome.start is not None or outcome.rejected:
            continue
        if explanation.basis is Basis.RECORD or isinstance(outcome.reason, _OPEN_ENDED):
            return True
        if isinstance(outcome.reason, reasons.Awaits):
            awaited = {each.job for each in outcome.job.conditions.depend} - seen
            ids += awaited
            seen |= awaited
    return False


def was_preempted(story: Story) -> bool:
    return any(isinstance(period.reason, reasons.Preempted) for period in story.periods)


def _no_start(explanation: Explanation, story: Story, wording: Wording) -> str:
    outcome, present = explanation.outcomes[story.status.job.id], story.status.reason
    if (deleted := outcome.job.conditions.deleted) is not None:
        return f"It is deleted at {wording.time(deleted)}, before it starts."
    if start_is_unknown(explanation, outcome.job):
        return "When it starts is unknown."
    never = "It would never start." if explanation.tried else "It never starts."
    if outcome.reason and present and outcome.reason.code != present.code:
        return f"{never} In the end: {wording.cited(outcome.reason, outcome.credentials)}"
    return never


def _forecast(explanation: Explanation, job: Job, start: int, wording: Wording) -> Iterator[str]:
    if start == explanation.source.begin:
        yield "It should start at the scheduler's next poll."
        return
    ahead = f"{wording.time(start)}, in {spoken_duration(start - explanation.time)}"
    by_walltimes = "if every job uses its whole walltime and no other arrives"
    if likely := explanation.likely.get(job.id):
        low, median, high = (wording.time(each)[:-3] for each in (likely.low, likely.median, likely.high))
        known = counted(len(explanation.source.workload.history), "finished job")
        when = f"at {median}" if low == high else f"between {low} and {high}, with even odds by {median}"
        yield f"It is likely to start {when}. That is an 80% range, drawn from this site's {known}."
        yield f"By walltimes it starts at {ahead}: that is, {by_walltimes}."
    else:
        yield f"It should start at {ahead}, {by_walltimes}."


def sooner_heading(explanation: Explanation, job: Job) -> str:
    would = "would have started" if explanation.basis is Basis.RECORD else "would start"
    sooner = "" if explanation.outcomes[job.id].start is None else " sooner"
    if explanation.tried_alone:
        return f"On an empty cluster, it {would}{sooner} with any one of these:"
    subject = "By walltimes, it" if explanation.source.workload.snapshot else "It"
    return f"{subject} {would}{sooner} with any one of these:"


def change_text(sooner: Sooner) -> str:
    """As `--try` takes it."""
    return " ".join(f"{column}={value}" for column, value in sooner.change.items())


def change_in_words(sooner: Sooner, wording: Wording) -> str:
    match sooner.change:
        case {"walltime": int(walltime)}:
            return f"a walltime of {units.duration(walltime)}"
        case {"nodes": int(nodes), "procs": int(procs)}:
            return f"{counted(nodes, 'node')} ({counted(procs, 'processor')})"
        case {"procs": int(procs)}:
            return counted(procs, "processor")
        case {"mem": int(mem)}:
            return f"{units.memory(mem)} of memory in all"
    return " ".join(
        f"{wording.name_of(kind)} {wording.quoted(str(name))}" for kind, name in sooner.change.items()
    )


def sooner_start(explanation: Explanation, job: Job, sooner: Sooner, wording: Wording) -> str:
    source = explanation.source
    first_poll = source.timer.latest(job.submit) if job.submit > source.begin else source.begin
    return "at once" if sooner.start <= first_poll else wording.time(sooner.start)
