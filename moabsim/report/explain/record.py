"""Words for a wait that a log records: how long it was, and how much of it the policy explains."""

from collections import Counter
from collections.abc import Iterator

from moabsim.explain.model import Explanation, Story
from moabsim.phrases import listed
from moabsim.report.format.text import agreeing, spoken_duration
from moabsim.report.reasons import Wording
from moabsim.sim.reasons import NextPoll, Unexplained, Unrecorded
from moabsim.sim.results import Period
from moabsim.workload.model import FOREVER


def record_sentences(explanation: Explanation, story: Story, wording: Wording) -> Iterator[str]:
    job = story.status.job
    if job.recorded_start is not None:
        waited = spoken_duration(job.recorded_start - job.submit)
        yield f"It really waited {waited}, and started at {wording.time(job.recorded_start)}."
    elif (deleted := job.conditions.deleted) is not None:
        waited = spoken_duration(deleted - job.submit)
        yield f"It never started: it was deleted at {wording.time(deleted)}, after waiting {waited}."
    else:
        yield "The log records no start for it."
        return
    unexplained = [period for period in story.periods if isinstance(period.reason, Unexplained)]
    explained = [
        each for each in story.periods if not isinstance(each.reason, Unexplained | NextPoll | Unrecorded)
    ]
    unrecorded = any(isinstance(period.reason, Unrecorded) for period in story.periods)
    if explained:
        causes: Counter[str] = Counter()
        for period in explained:
            causes[wording.cause(period.reason)] += _length(period)
        ((main, seconds),) = causes.most_common(1)
        share = spoken_duration(causes.total()) if unexplained or unrecorded else "that wait"
        most = f' The main cause, for {spoken_duration(seconds)}, was "{main}".'
        told_next = len(causes) == 1 and story.status.reason and wording.cause(story.status.reason) == main
        yield f"The policy explains {share}.{'' if told_next else most}"
    if unexplained:
        rest = f"the other {spoken_duration(sum(map(_length, unexplained)))}" if explained else "that wait"
        first = unexplained[0]
        which = "a job ahead of this one" if first.reason.jobs else "the job"
        yield " ".join(
            [
                f"The policy does not explain {rest}: it would have started {which} at "
                f"{wording.time(first.start)}.",
                *_unused_nodes(explanation, story, max(unexplained, key=_length), wording),
                *(() if wording.discretion else ("'moabsim audit' looks for outages and hidden limits.",)),
            ]
        )


def _length(period: Period) -> int:
    return period.end - period.start


def _unused_nodes(explanation: Explanation, story: Story, period: Period, wording: Wording) -> Iterator[str]:
    """Those that ran nothing, if no other node was idle for the job. The log must name its jobs' hosts."""
    schedule, used, busy_at_first = explanation.schedule, set[str](), set[str]()
    for outcome in schedule.outcomes:
        if (
            outcome.start is not None
            and outcome.start < period.end
            and (outcome.end or FOREVER) > period.start
        ):
            if not outcome.job.hosts:
                return
            nodes = schedule.nodes_of(outcome)
            used.update(nodes)
            busy_at_first.update(nodes if outcome.start <= period.start else ())
    suitable = explanation.scene.rooms[story.status.job.id].suitable
    unused = sorted(set(suitable) - used)
    if not used:
        yield "No job ran anywhere at the time" + (
            "." if wording.discretion else ": was the cluster stopped?"
        )
    elif 0 < len(unused) <= len(suitable) / 2 and used.intersection(suitable) <= busy_at_first:
        they = agreeing(len(unused), "was it", "were they")
        question = "." if wording.discretion else f": {they} offline or reserved?"
        yield f"Nothing ran on {listed(unused)} at the time{question}"
