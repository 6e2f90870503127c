"""What `explain` prints for people: the answer first, then the queue as showq would list it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from textwrap import shorten

from moabsim.explain.model import Basis, Explanation
from moabsim.explain.picking import LONG_QUEUE
from moabsim.phrases import counted, listed
from moabsim.report.caveats import caveat_lines
from moabsim.report.explain.answer import where_to_look
from moabsim.report.explain.caveats import few_caveats
from moabsim.report.explain.fate import start_is_unknown
from moabsim.report.explain.preemptions import waste_summary
from moabsim.report.explain.story import story_lines
from moabsim.report.format.text import agreeing, ids_listed, lines_to_text, paragraph, short_id, table
from moabsim.report.reasons import Wording
from moabsim.report.simulate import setup_line
from moabsim.sim.reasons import SEEM_CLOSED, Held, Stuck
from moabsim.sim.results import JobState, Status
from moabsim.times import format_duration
from moabsim.workload.model import FOREVER

_CAUSES_LISTED = 12
_OTHERS_LISTED = 10
_REMARK_WIDTH = 60


def explanation_text(explanation: Explanation, *, whole: bool = False) -> str:
    """`whole` lists every job and every notice."""
    lines = list(_what_if(explanation))
    if explanation.job is None:
        lines += [*_setting(explanation), *_causes(explanation, whole), *_queue(explanation, whole)]
        waiting = sum(status.state is JobState.WAITING for status in explanation.asked)
        stories = explanation.stories if whole or waiting <= LONG_QUEUE else ()
        for story in stories:
            lines += ["", *story_lines(explanation, story)]
        if waiting > len(stories):
            lines += ["", f"For the story of {'any other' if stories else 'a'} job, add --job ID."]
    else:
        lines += [*story_lines(explanation, explanation.stories[0]), "", *_setting(explanation)]
    lines += caveat_lines(explanation.source, explanation.schedule) if whole else few_caveats(explanation)
    return lines_to_text(lines)


def _what_if(explanation: Explanation) -> Iterator[str]:
    if explanation.basis is not Basis.WHAT_IF:
        return
    if explanation.source.workload.snapshot:
        yield from ("This is a what-if: the listed queue, under the changes given.", "")
    elif explanation.tried:
        yield from ("This is a what-if: the job joins the log's jobs, and the policy decides the starts.", "")
    else:
        yield from ("This is a what-if: the policy decides the starts, not the log.", "")


def _setting(explanation: Explanation) -> Iterator[str]:
    scene, source = explanation.scene, explanation.source
    others = (
        status for id, status in scene.statuses.items() if not (explanation.tried and id == explanation.job)
    )
    states = Counter(status.state for status in others)
    procs = counted(sum(node.procs for node in explanation.schedule.nodes), "processor")
    basis = (
        " in the log"
        if explanation.basis is Basis.RECORD
        else " in the listing"
        if explanation.is_listing
        else ""
    )
    if explanation.tried_alone:
        unknown = (
            "A node listing does not say when jobs end, or which wait"
            if explanation.in_use
            else f"No other job is known, so all {procs} are taken to be idle"
        )
        yield f"{unknown}; give a queue listing with --jobs."
        if source.policy.standing or source.events:
            time = Wording(source).time(explanation.time)
            yield f"Reservations are as at {time}; --at TIME picks another moment."
        yield setup_line(source)
        return
    yield (
        f"At {Wording(source).time(explanation.time)}{basis}: {states[JobState.RUNNING]:,} running, "
        f"{states[JobState.WAITING]:,} waiting, {scene.idle_procs:,} of {procs} idle."
    )
    yield setup_line(source)
    if source.workload.snapshot and not explanation.is_listing:
        yield "This is after the listing: every job is taken to use its whole walltime, and none to arrive."
    elif explanation.chosen and explanation.job is not None and not explanation.tried:
        yield "This is the first poll that sees the job; --at TIME picks another moment."
    elif explanation.chosen and states[JobState.WAITING]:
        whose = "the queue" if explanation.user is None else f"{explanation.user}'s queue"
        yield f"This is when {whose} is longest; --at TIME picks another moment."
    elif explanation.chosen:
        yield "--at TIME picks another moment."


def _causes(explanation: Explanation, whole: bool) -> Iterator[str]:
    wording, causes = Wording(explanation.source), dict[str, list[Status]]()
    waiting = [status for status in explanation.asked if status.state is JobState.WAITING]
    for status in waiting:
        if status.reason:
            causes.setdefault(wording.cause(status.reason), []).append(status)
    if not causes:
        yield from () if explanation.user is None else ("", f"No job of {explanation.user} is waiting.")
        return
    ranked = sorted(causes.items(), key=lambda pair: -len(pair[1]))
    if len(ranked) > _CAUSES_LISTED and not whole:
        rest = ranked[_CAUSES_LISTED - 1 :]
        ranked[_CAUSES_LISTED - 1 :] = [
            (f"{len(rest):,} other causes", [s for _, some in rest for s in some])
        ]
    rows = [(f"{len(some):,}", f"{sum(each.job.procs for each in some):,}", cause) for cause, some in ranked]
    whose = "" if explanation.user is None else f" of {explanation.user}"
    yield from ("", f"Why {counted(len(waiting), 'job')}{whose} {agreeing(len(waiting), 'waits', 'wait')}:")
    yield from table((">JOBS", ">PROCS", "CAUSE"), rows)
    closed = [event.nodes or () for event in explanation.simulated.events if event.name == SEEM_CLOSED]
    for nodes in closed:
        seem = agreeing(len(nodes), "seems", "seem")
        yield from paragraph(
            f"{counted(len(nodes), 'idle node')} ({listed(sorted(nodes), 4)}) {seem} closed: many users' "
            "jobs would fit, and none has started. Starts leave these nodes out.",
            "  ",
        )
    if closed or any(status.reason == Stuck() for status in waiting):
        yield f"  {where_to_look(wording)}"


def _queue(explanation: Explanation, whole: bool) -> Iterator[str]:
    def in_state(state: JobState) -> list[Status]:
        return [status for status in explanation.asked if status.state is state]

    def most(usually: int) -> int:
        return len(explanation.scene.statuses) if whole else usually

    waiting = sorted(in_state(JobState.WAITING), key=lambda status: status.rank or FOREVER)
    stuck = [status for status in waiting if isinstance(status.reason, Stuck)]
    waiting = [status for status in waiting if not isinstance(status.reason, Stuck)]
    yield from _waiting(explanation, "Waiting", waiting, most(LONG_QUEUE))
    yield from _waiting(explanation, "Stuck, oldest first", stuck, most(_OTHERS_LISTED))
    if stuck:
        yield "  Something that moabsim cannot see holds these back. Other jobs' starts leave them out."
    yield from _running(explanation, in_state(JobState.RUNNING), most(_OTHERS_LISTED))
    yield from _waiting(
        explanation, "Rejected, latest first", in_state(JobState.REJECTED)[::-1], most(_OTHERS_LISTED)
    )
    yield from _disagreement(explanation)
    for text in waste_summary(explanation):
        yield from ("", *paragraph(text))


def _more(statuses: Sequence[Status], most: int) -> Iterator[str]:
    if len(statuses) > most:
        yield f"  and {len(statuses) - most:,} more; --all lists them"


def _running(explanation: Explanation, statuses: Sequence[Status], most: int) -> Iterator[str]:
    if not statuses:
        return
    wording, rows = Wording(explanation.source), []
    for status in sorted(statuses, key=lambda status: -status.job.procs)[:most]:
        outcome = explanation.scene.running[status.job.id]
        rows.append(
            (
                *_identity(status),
                status.priority and f"{status.priority.total:,}",
                wording.time(outcome.start or 0),
                "unlimited" if outcome.walltime >= FOREVER else format_duration(outcome.walltime),
                listed(sorted(explanation.hosts(status)), 2),
            )
        )
    yield from ("", "Running, widest first:")
    yield from table((*_identity_columns(wording), ">PRIORITY", "SINCE", ">WALLTIME", "ON"), rows)
    yield from _more(statuses, most)


def _waiting(explanation: Explanation, heading: str, statuses: Sequence[Status], most: int) -> Iterator[str]:
    if not statuses:
        return
    wording, rows = Wording(explanation.source), []
    for status in statuses[:most]:
        job, stuck = status.job, isinstance(status.reason, Stuck)
        start, theirs, likely = (
            explanation.outcomes[job.id].start,
            job.recorded_priority,
            explanation.likely.get(job.id),
        )
        flag = "*" if explanation.priority_disagrees(status) else " "
        remark = job.recorded_reason if stuck or wording.slurm or isinstance(status.reason, Held) else ""
        no_start = None if stuck else "unknown" if start_is_unknown(explanation, job) else "never"
        if job.conditions.deleted is not None:
            no_start = "deleted"
        rows.append(
            (
                status.rank,
                *_identity(status),
                status.priority and f"{status.priority.total:,}",
                None if theirs is None else f"{theirs:,}{flag}",
                wording.time(job.submit) if stuck else None,
                likely and f"{wording.time(likely.low)[:-3]} to {wording.time(likely.high)[5:-3]}",
                no_start if start is None else wording.time(start),
                None if job.recorded_plan is None else wording.time(job.recorded_plan),
                (status.reason and not stuck and wording.brief(status.reason)) or None,
                shorten(remark, _REMARK_WIDTH, placeholder=" ...") or None,
            )
        )
    snapshot, record = explanation.source.workload.snapshot, explanation.basis is Basis.RECORD
    columns = (
        ">RANK",
        *_identity_columns(wording),
        ">PRIORITY",
        ">SLURM'S" if wording.slurm else ">STARTPRIORITY",
        "QUEUED",
        "LIKELY START",
        "BY WALLTIMES" if snapshot else "STARTED" if record else "STARTS",
        "SLURM'S PLAN" if wording.slurm else "ITS PLAN",
        "WHY",
        "THE LISTING SAYS",
    )
    yield from ("", f"{heading}:", *table(columns, rows), *_more(statuses, most))


def _disagreement(explanation: Explanation) -> Iterator[str]:
    compared = [status for status in explanation.asked if explanation.priority_disagrees(status) is not None]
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
