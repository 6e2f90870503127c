"""A promise checked on one source, with the engine's reason for each violation."""

from collections.abc import Callable, Sequence

import attrs

from moabsim.diagnostics import InputError
from moabsim.policy.mentions import mentioned, refuse_unknown
from moabsim.policy.model import Credentials
from moabsim.sim.reasons import Reason
from moabsim.sim.results import Period, Schedule
from moabsim.source.model import Source
from moabsim.verify.max_wait import MaxWait
from moabsim.verify.no_later import NoLaterThan
from moabsim.verify.results import EXEMPTION_PHRASES, Breach, Findings
from moabsim.workload.model import Job

Promise = NoLaterThan | MaxWait

STAGES = 3
"""The run, the check and the reasons each pass over the jobs once, and `progress` counts them all."""


@attrs.frozen
class Violation:
    breach: Breach
    reason: Reason | None  # what held the job back when it was due
    since: int  # when that cause took over; the reason's figures are of that moment


@attrs.frozen
class Verification:
    source: Source
    promise: Promise
    schedule: Schedule
    findings: Findings
    violations: tuple[Violation, ...]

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
    findings = promise.check(source, schedule, lambda done: progress(jobs + done))
    if not findings.checked:
        raise _nothing_to_check(promise, findings)
    violations = _with_reasons(source, findings.breaches, lambda done: progress(2 * jobs + done))
    return Verification(source, promise, schedule, findings, violations)


def credentials_asked(job: Job) -> Credentials:
    return Credentials(job.user, job.group, job.account, job.qos, job.job_class)


def refuse_misspelt(source: Source, promise: Promise) -> None:
    known = mentioned(source.policy, map(credentials_asked, source.workload.jobs))
    for member in promise.members:
        refuse_unknown(member, known)


def _nothing_to_check(promise: Promise, findings: Findings) -> InputError:
    whose = f" with {'='.join(promise.subject)}" if promise.subject else ""
    exempt = "; ".join(f"{len(ids):,} {EXEMPTION_PHRASES[why]}" for why, ids in findings.unchecked.items())
    return InputError(
        "there is nothing to check: "
        + (f"of the jobs{whose}, {exempt}" if exempt else f"there is no job{whose}"),
        help="--search makes up jobs of its own",
    )


def _with_reasons(
    source: Source, breaches: Sequence[Breach], progress: Callable[[int], None]
) -> tuple[Violation, ...]:
    if not breaches:
        return ()
    periods = source.simulation(watch=(breach.outcome.job.id for breach in breaches)).run(progress).periods
    return tuple(_violation(breach, periods.get(breach.outcome.job.id, ())) for breach in breaches)


def _violation(breach: Breach, periods: Sequence[Period]) -> Violation:
    if period := next((each for each in periods if each.start <= breach.due < each.end), None):
        return Violation(breach, period.reason, period.start)
    return Violation(breach, breach.outcome.reason, breach.due)  # it never starts, and the run ended sooner
