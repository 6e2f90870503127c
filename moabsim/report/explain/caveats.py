"""The few notices that bear on the jobs in question. `--all` gives the rest."""

import re
from collections.abc import Callable, Iterator, Sequence

from moabsim.diagnostics import Notice
from moabsim.explain.model import Explanation
from moabsim.phrases import counted, listed
from moabsim.policy.model import Kind
from moabsim.policy.model.tree import BRANCH
from moabsim.report.caveats import about_input, without_losses
from moabsim.report.format.text import paragraph
from moabsim.report.killed import killed_notices
from moabsim.sim.reasons import OverLimit, Reason, Stuck, Unexplained
from moabsim.source.model import Source
from moabsim.workload.model import Job

MOST_SHOWN = 4

_ASSUMED_FOR_REASON = {
    "soft-limit-order": "soft-limit",
    "queue-time-pauses": "hard-limit",
    "restartable": "preempted",
    "negative-priority-rejected": "negative-priority",
    "reservation-node-choice": "standing-reservation",
    "maxtime-is-overlap": "standing-reservation",
}
# The answer itself says what these say, or they are about other jobs.
_GENERAL = {
    *("usage-from-report", "nodes-down"),
    *("snapshot", "snapshot-cannot-show", "log-cannot-show", "usage-from-log", "time-zone-from-log"),
    *("eligible-time", "running-jobs-off-the-cluster", "earlier-runs-unknown", "ids-repeated", "no-header"),
}
_BEARS_IF: dict[str, Callable[[Source, Job], object]] = {
    "usage-unknown": lambda source, _: source.policy.fairshare.metric.value,
    "time-zone-unknown": lambda source, _: source.policy.standing or source.workload.history,
    "job-arrays": lambda _, job: "[]" in job.id,
    "no-walltime": lambda _, job: not job.walltime,
    "unfinished-jobs": lambda _, job: job.unfinished,
    "features-inferred": lambda _, job: job.features,
    "undeclared-resource": lambda _, job: job.gres,
    "no-runtime": lambda source, _: not source.workload.snapshot,
    "deleted-jobs": lambda _, job: job.conditions.deleted,
    "deferred-jobs-return": lambda _, job: job.conditions.deferred,
    "dependencies-missing": lambda _, job: job.conditions.depend,
    "dependents-take-no-place": lambda _, job: job.conditions.depend,
    "components-apart": lambda _, job: job.conditions.together,
    "memory-taken-per-node": lambda _, job: job.mem,
    "memory-trimmed": lambda _, job: job.mem,
}


def few_caveats(explanation: Explanation) -> Iterator[str]:
    """After an empty line; or nothing."""
    source, schedules = explanation.source, [explanation.schedule]
    policy, jobs = source.policy, [status.job for status in explanation.asked]
    warnings, unsimulated = without_losses(policy.warnings), without_losses(policy.not_simulated)
    on_input = without_losses([*about_input(source, schedules), *killed_notices(schedules)[1]])
    settings = _on_own_credentials(unsimulated, explanation)
    if not any(isinstance(status.reason, Stuck | Unexplained) for status in explanation.asked):
        settings = [notice for notice in settings if "needs a live system" not in notice.message]
    assumed = list(_assumed(explanation))
    shown = [
        *_on_own_credentials(warnings, explanation),
        *(notice for notice in assumed if notice.span),
        *(
            notice
            for notice in on_input
            if notice.code not in _GENERAL
            and (notice.code not in _BEARS_IF or any(_BEARS_IF[notice.code](source, job) for job in jobs))
        ),
        *(notice for notice in assumed if not notice.span),
    ][: MOST_SHOWN - bool(settings)]
    items = list(map(str, shown))
    if len(settings) == 1:
        items.insert(0, f"Not simulated: {settings[0]}")
    elif settings:
        items.insert(0, f"Not simulated: {listed(list(dict.fromkeys(each.code for each in settings)), 8)}.")
    skipped = [
        each
        for each in (*source.workload.skipped, *source.cluster.skipped)
        if not (each.broken or each.merged)
    ]
    rest = sum(map(len, (warnings, unsimulated, on_input, policy.assumptions, skipped))) - len(shown)
    if items:
        yield from ("", "Bear in mind:")
        yield from (line for item in items for line in paragraph(item, "  ", "    "))
    if rest:
        yield from () if items else ("",)
        yield f"--all gives {counted(rest, 'more note' if items else 'note')} on the policy and the input."


def _on_own_credentials(notices: Sequence[Notice], explanation: Explanation) -> list[Notice]:
    """Without those on a line for some other user, group, account, QOS or class."""
    own = {pair for status in explanation.asked for pair in zip(Kind, status.credentials, strict=True)}

    def bears(notice: Notice) -> bool:
        found = re.search(
            r"\b(USER|GROUP|ACCOUNT|QOS|CLASS)CFG\[([^]]*)\]", f"{notice.code} {notice.message}"
        )
        return not found or found[2] == "DEFAULT" or (Kind[found[1]], found[2]) in own

    return list(filter(bears, notices))


def _assumed(explanation: Explanation) -> Iterator[Notice]:
    """Those on a line that the answer cites."""
    reasons: list[Reason] = [period.reason for story in explanation.stories for period in story.periods]
    reasons += [status.reason for status in explanation.asked if status.reason]
    priorities = [story.status.priority for story in explanation.stories if story.status.priority]
    spans = [
        *(each.span for each in reasons),
        *(t.span for each in priorities for t in each.terms if t.points),
    ]
    lines, codes = {(span.file, span.line) for span in spans if span}, {each.code for each in reasons}
    if any("[" in term.name for each in priorities for term in each.terms):
        codes.add("tree-priority")
    limits = (each.limit for each in reasons if isinstance(each, OverLimit))
    if any(kind == BRANCH for limit in limits for kind, _ in limit.scope):
        codes.add("tree-path")
    for notice in explanation.source.policy.assumptions:
        span = notice.span
        if (
            not (span and span.line)
            or ((span.file, span.line) in lines and notice.code not in _ASSUMED_FOR_REASON)
            or _ASSUMED_FOR_REASON.get(notice.code, notice.code) in codes
        ):
            yield notice
