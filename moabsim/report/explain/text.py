"""What `explain` prints for people: the queue, as showq would list it, and the story of each wait."""

from collections import Counter
from collections.abc import Iterator, Sequence
from textwrap import shorten

from moabsim.explain import Explanation
from moabsim.phrases import counted
from moabsim.report.caveats import caveat_lines
from moabsim.report.explain.story import story_lines
from moabsim.report.format.text import agreeing, ids_listed, lines_to_text, paragraph, short_id, table
from moabsim.report.reasons import Wording
from moabsim.report.simulate import setup_line
from moabsim.sim.reasons import Held
from moabsim.sim.results import JobState, Status
from moabsim.times import format_duration
from moabsim.workload.model import FOREVER

_RUNNING_LISTED = 20
_REJECTED_LISTED = 20
_REMARK_WIDTH = 60


def explanation_text(explanation: Explanation) -> str:
    lines = list(_heading(explanation))
    if explanation.job is None:
        lines += _queue(explanation)
    for story in explanation.stories:
        lines += ["", *story_lines(explanation, story)]
    untold = sum(status.state is JobState.WAITING for status in explanation.statuses) - len(
        explanation.stories
    )
    if explanation.job is None and untold > 0:
        lines += ["", "For the story of any other job, add --job ID."]
    return lines_to_text([*lines, *caveat_lines(explanation.source, explanation.schedule)])


def _heading(explanation: Explanation) -> Iterator[str]:
    states = Counter(status.state for status in explanation.statuses)
    procs = counted(sum(node.procs for node in explanation.schedule.nodes), "processor")
    time, idle = (
        Wording(explanation.source).time(explanation.time),
        f"{explanation.idle_procs:,} of {procs} idle",
    )
    unseen = sum(map(explanation.held_unseen, explanation.statuses))
    running, waiting = states[JobState.RUNNING] - unseen, states[JobState.WAITING] + unseen
    queue = f"At {time}: {running:,} running, {waiting:,} waiting"
    if unseen:
        yield f"{queue}."
        yield f"This policy would start {unseen:,} of those waiting now, which leaves {idle}."
    else:
        yield f"{queue}, {idle}."
    yield setup_line(explanation.source)
    if explanation.chosen and explanation.job is not None:
        yield "This is the first poll that sees the job; --at TIME picks another moment."
    elif explanation.chosen and states[JobState.WAITING]:
        yield "This is when the queue is longest; --at TIME picks another moment."
    elif explanation.chosen:
        yield "--at TIME picks another moment."


def _queue(explanation: Explanation) -> Iterator[str]:
    def in_state(state: JobState) -> list[Status]:
        return [status for status in listed_as_ours if status.state is state]

    unseen = [status for status in explanation.statuses if explanation.held_unseen(status)]
    listed_as_ours = [status for status in explanation.statuses if not explanation.held_unseen(status)]
    yield from _running(explanation, in_state(JobState.RUNNING))
    yield from _waiting(
        explanation, "Waiting", sorted(in_state(JobState.WAITING), key=lambda s: s.rank or FOREVER)
    )
    yield from _waiting(
        explanation, "Waiting in the listing, though this policy would start them now", unseen
    )
    if unseen:
        yield from paragraph(
            "Something that moabsim cannot see holds these back, unless the scheduler had yet to look at "
            "them. The figures and starts here take them as started.",
            "  ",
        )
    rejected = in_state(JobState.REJECTED)
    yield from _waiting(explanation, "Rejected", rejected[-_REJECTED_LISTED:])
    if len(rejected) > _REJECTED_LISTED:
        yield f"  and {len(rejected) - _REJECTED_LISTED:,} earlier ones"
    yield from _disagreement(explanation)


def _running(explanation: Explanation, statuses: Sequence[Status]) -> Iterator[str]:
    if not statuses:
        return
    wording, rows = Wording(explanation.source), []
    for status in sorted(statuses, key=lambda status: -status.job.procs)[:_RUNNING_LISTED]:
        outcome = explanation.outcomes[status.job.id]
        # The outcome of a job that is requeued later holds the start of its last run, not of this one.
        since = outcome.start if outcome.start is not None and outcome.start <= explanation.time else None
        rows.append(
            (
                *_identity(status),
                status.priority and f"{status.priority.total:,}",
                (since is not None and wording.time(since)) or "",
                "unlimited" if outcome.walltime >= FOREVER else format_duration(outcome.walltime),
            )
        )
    yield from ("", "Running:")
    yield from table((*_identity_columns(wording), ">PRIORITY", "SINCE", ">WALLTIME"), rows)
    if len(statuses) > _RUNNING_LISTED:
        yield f"  and {len(statuses) - _RUNNING_LISTED:,} more, none of them wider"


def _waiting(explanation: Explanation, heading: str, statuses: Sequence[Status]) -> Iterator[str]:
    if not statuses:
        return
    wording, rows = Wording(explanation.source), []
    for status in statuses:
        start, theirs = explanation.outcomes[status.job.id].start, status.job.recorded_priority
        flag = "*" if explanation.priority_disagrees(status) else " "
        started, held = explanation.held_unseen(status), isinstance(status.reason, Held)
        remark = status.job.recorded_reason if started or held else ""
        rows.append(
            (
                status.rank,
                *_identity(status),
                status.priority and f"{status.priority.total:,}",
                None if theirs is None else f"{theirs:,}{flag}",
                None if started else "unknown" if held else "never" if start is None else wording.time(start),
                status.reason and wording.brief(status.reason),
                shorten(remark, _REMARK_WIDTH, placeholder=" ...") or None,
            )
        )
    theirs_column = ">SLURM'S" if wording.slurm else ">STARTPRIORITY"
    yield from ("", f"{heading}:")
    yield from table(
        (
            ">RANK",
            *_identity_columns(wording),
            ">PRIORITY",
            theirs_column,
            "STARTS",
            "WHY",
            "THE LISTING SAYS",
        ),
        rows,
    )


def _disagreement(explanation: Explanation) -> Iterator[str]:
    compared = [
        status for status in explanation.statuses if explanation.priority_disagrees(status) is not None
    ]
    differing = [status.job.id for status in compared if explanation.priority_disagrees(status)]
    if differing:
        yield ""
        yield from paragraph(
            f"* Our priority disagrees with the scheduler's own for {len(differing):,} of "
            f"{counted(len(compared), 'waiting job')} ({ids_listed(differing, 4)}). Its fairshare usage, "
            "a priority set by command or a setting that is not simulated may be why: "
            "do not rely on the order above."
        )
    elif compared:
        each = agreeing(len(compared), "the one waiting job", f"all {len(compared):,} waiting jobs")
        yield from ("", f"Our priority agrees with the scheduler's own for {each}.")


def _identity_columns(wording: Wording) -> tuple[str, ...]:
    return "JOB", "USER", wording.name_of("class").upper(), "QOS", ">PROCS"


def _identity(status: Status) -> tuple[object, ...]:
    credentials = status.credentials
    return short_id(status.job.id), credentials.user, credentials.job_class, credentials.qos, status.job.procs
