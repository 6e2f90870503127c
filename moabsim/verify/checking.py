"""A promise checked on one source, with the engine's reason for each violation."""

from collections.abc import Callable, Hashable, Sequence
from operator import itemgetter

import attrs

from moabsim.diagnostics import InputError
from moabsim.metrics import is_withdrawn
from moabsim.policy.mentions import mentioned, refuse_unknown
from moabsim.policy.submission import credentials_of
from moabsim.sim.reasons import Reason
from moabsim.sim.results import Period, Schedule
from moabsim.source.model import Source
from moabsim.verify.max_wait import MaxWait
from moabsim.verify.no_later import NoLaterThan
from moabsim.verify.results import EXEMPTION_PHRASES, PromiseCheck, Violation, worst_first
from moabsim.verify.sampling import periods_of

Promise = NoLaterThan | MaxWait

STAGES = 3
"""The run, the check and the reasons each pass over the jobs once, and `progress` counts them all."""

ALL_FOLLOWED, WORST_FOLLOWED = 50, 10
"""Of more than 50 late jobs, the causes of the worst 10 are timed exactly, and the rest by sampling."""


@attrs.frozen
class ExplainedViolation(Violation):
    reason: Reason | None  # what held the job back for longest
    since: int  # when the longest stretch of that began; the reason's figures are of that moment
    seconds: int = 0  # for how long in all
    of: int = 0  # out of so long a wait, or delay


@attrs.frozen
class Verification:
    source: Source
    promise: Promise
    schedule: Schedule
    check: PromiseCheck
    violations: tuple[ExplainedViolation, ...]  # none, unless they are enough to break it

    @property
    def holds(self) -> bool | None:
        """None if only the input that was lost could tell."""
        return False if self.violations else None if self.source.losses else True


def verify(
    source: Source, promise: Promise, progress: Callable[[int], None] = lambda _: None
) -> Verification:
    """Raises InputError if the promise covers no job, as it would then hold for nothing."""
    refuse_misspelt(source, promise)
    jobs = len(source.workload.jobs)
    schedule = source.simulation().run(progress)
    check = promise.check(source, schedule, lambda done: progress(jobs + done))
    if not check.checked:
        raise _nothing_to_check(promise, check)
    late = check.violations if check.broken else ()
    violations = _with_reasons(source, promise, schedule, late, lambda done: progress(2 * jobs + done))
    return Verification(source, promise, schedule, check, violations)


def refuse_misspelt(source: Source, promise: Promise) -> None:
    known = mentioned(source.policy, map(credentials_of, source.workload.jobs))
    for member in promise.members:
        refuse_unknown(member, known)


def _nothing_to_check(promise: Promise, check: PromiseCheck) -> InputError:
    whose = f" with {'='.join(promise.subject)}" if promise.subject else ""
    if isinstance(promise, MaxWait) and promise.during:
        whose += " submitted in those hours"
    exempt = "; ".join(f"{len(ids):,} {EXEMPTION_PHRASES[why]}" for why, ids in check.unchecked.items())
    return InputError(
        "there is nothing to check: "
        + (f"of the jobs{whose}, {exempt}" if exempt else f"there is no job{whose}"),
        help="--search makes up jobs of its own",
    )


def _with_reasons(
    source: Source,
    promise: Promise,
    schedule: Schedule,
    violations: Sequence[Violation],
    progress: Callable[[int], None],
) -> tuple[ExplainedViolation, ...]:
    if not violations:
        return ()
    # Until it was due, a job would have waited in the other QOS too.
    since = {each.outcome.job.id: 0 if isinstance(promise, MaxWait) else each.due for each in violations}
    preempted = {each.victim for each in schedule.preemptions}
    followed, sampled = [], {}
    ranked = [each.outcome for each in worst_first(violations)]
    for rank, outcome in enumerate(each for each in ranked if each.start is not None or is_withdrawn(each)):
        job = outcome.job
        if rank < WORST_FOLLOWED or len(ranked) <= ALL_FOLLOWED or job.id in preempted:
            followed.append(job.id)
        else:
            end = job.conditions.deleted if outcome.start is None else outcome.start
            sampled[job.id] = max(job.submit, source.begin, since[job.id]), end or 0
    periods = periods_of(source, followed, sampled, progress) if followed else {}
    return tuple(
        _explained(each, periods.get(id, ()), time)
        for each, (id, time) in zip(violations, since.items(), strict=True)
    )


def _explained(violation: Violation, periods: Sequence[Period], since: int) -> ExplainedViolation:
    outcome = violation.outcome
    causes: dict[Hashable, list[tuple[int, Period]]] = {}
    for period in periods:
        if (seconds := period.end - max(period.start, since)) > 0:
            causes.setdefault((period.reason.code, period.reason.span), []).append((seconds, period))
    if not causes or (outcome.start is None and not is_withdrawn(outcome)):
        return ExplainedViolation(outcome, violation.due, outcome.reason, violation.due)
    totals = {cause: sum(seconds for seconds, _ in parts) for cause, parts in causes.items()}
    main = max(totals, key=totals.__getitem__)
    _, longest = max(causes[main], key=itemgetter(0))
    return ExplainedViolation(
        outcome, violation.due, longest.reason, longest.start, totals[main], sum(totals.values())
    )
