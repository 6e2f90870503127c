"""A short answer for a job's owner. It names no file, no other user and none of their jobs."""

from collections.abc import Iterator

from moabsim.explain.model import Basis, Explanation, Story
from moabsim.phrases import counted
from moabsim.report.discretion import Discretion
from moabsim.report.explain.answer import answer, prompt_start_is_doubtful, size_of, standing
from moabsim.report.explain.fate import change_in_words, sooner_heading, sooner_start, start_is_unknown
from moabsim.report.format.text import lines_to_text, paragraph, short_id, table
from moabsim.report.reasons import Wording
from moabsim.report.simulate import clock_name
from moabsim.sim.results import JobState

_OTHERS_LISTED = 20


def explanation_mail(explanation: Explanation) -> str:
    """For one job, or one user's."""
    source = explanation.source
    reader = explanation.asked[0].job.user if explanation.user is None else explanation.user
    wording, lines = Wording(source, Discretion(source, reader)), []
    if explanation.basis is Basis.WHAT_IF:
        lines += ["This is what would happen after a change, not what has happened.", ""]
    for story in explanation.stories:
        lines += [*_story(explanation, story, wording), ""]
    lines += _others(explanation, wording) if explanation.job is None else ()
    moment = f"As of {wording.time(explanation.time)}. " if source.workload.snapshot else ""
    return lines_to_text([*lines, f"{moment}Times are in {clock_name(source)}."])


def _story(explanation: Explanation, story: Story, wording: Wording) -> Iterator[str]:
    job = story.status.job
    name = "Your job" if explanation.tried else f"Your job {short_id(job.id)}"
    yield f"{name} ({size_of(explanation, job)}) {standing(explanation, story.status)}."
    for text in answer(explanation, story, wording):
        yield from paragraph(text)
    if story.sooner:
        yield sooner_heading(explanation, job)
        for each in story.sooner:
            yield f"  - {change_in_words(each, wording)}: {sooner_start(explanation, job, each, wording)}"
    if prompt_start_is_doubtful(explanation, story):
        yield "A start at once is not certain, since other jobs that would fit are waiting too."


def _others(explanation: Explanation, wording: Wording) -> Iterator[str]:
    told = {story.status.job.id for story in explanation.stories}
    waiting = [
        each for each in explanation.asked if each.state is JobState.WAITING and each.job.id not in told
    ]
    rows = []
    for status in waiting[:_OTHERS_LISTED]:
        start, likely = explanation.outcomes[status.job.id].start, explanation.likely.get(status.job.id)
        no_start = "unknown" if start_is_unknown(explanation, status.job) else "never"
        when = no_start if start is None else wording.time(likely.median if likely else start)
        rows.append((short_id(status.job.id), when, status.reason and wording.cause(status.reason)))
    if rows:
        heading = "STARTED" if explanation.basis is Basis.RECORD else "EXPECTED START"
        yield from ("Your other waiting jobs:", *table(("JOB", heading, "WHY"), rows))
        yield from [f"  and {len(waiting) - len(rows):,} more"] if len(waiting) > len(rows) else ()
    running = sum(status.state is JobState.RUNNING for status in explanation.asked)
    yield f"You have {counted(running, 'job')} running and {len(waiting) + len(told):,} waiting."
