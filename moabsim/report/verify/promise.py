"""What `verify` prints of a promise checked on one workload, as text and as JSON."""

from collections import Counter
from collections.abc import Iterator

from moabsim.metrics import fidelity_of, is_withdrawn
from moabsim.phrases import counted
from moabsim.report.baseline import baseline_json, baseline_sentences, stuck_sentences
from moabsim.report.caveats import caveat_lines, caveats_json
from moabsim.report.format.text import (
    agreeing,
    ids_listed,
    lines_to_text,
    paragraph,
    short_id,
    spoken_duration,
    table,
)
from moabsim.report.reasons import Wording
from moabsim.report.simulate import setup_json, setup_line
from moabsim.times import format_duration
from moabsim.verify.checking import ExplainedViolation, Promise, Verification
from moabsim.verify.max_wait import MaxWait
from moabsim.verify.no_later import NoLaterThan
from moabsim.verify.results import EXEMPTION_PHRASES, PromiseCheck, worst_first

_VIOLATIONS_TOLD = 10
_CAUSES_LISTED = 8


def promise_words(promise: Promise) -> str:
    if isinstance(promise, NoLaterThan):
        return f"a job in QOS {promise.qos} starts no later than it would in {promise.otherwise}"
    whose = f" with {'='.join(promise.subject)}" if promise.subject else ""
    if promise.during:
        whose += f" submitted {' or '.join(hours.text for hours in promise.during)}"
    if promise.share < 1:
        return (
            f"{float(100 * promise.share):g}% of jobs{whose} start within {format_duration(promise.seconds)}"
        )
    return f"no job{whose} waits longer than {format_duration(promise.seconds)}"


def verification_json(verification: Verification) -> dict[str, object]:
    source, check = verification.source, verification.check
    return {
        "holds": verification.holds,
        "checked": check.checked,
        "violations": violations_json(verification),
        "late": len(check.violations),
        "late_in_log": check.in_log[1] if check.in_log[0] else None,
        "recorded": baseline_json(fidelity_of(verification.schedule)),
        "promise": promise_words(verification.promise),
        "unchecked": check.unchecked,
        "unstartable_otherwise": check.unstartable_otherwise,
        **setup_json(source),
        **caveats_json(source, verification.schedule),
    }


def violations_json(verification: Verification) -> list[dict[str, object]]:
    wording, rerun = Wording(verification.source), isinstance(verification.promise, NoLaterThan)
    return [
        {
            "id": (outcome := violation.outcome).job.id,
            "start": outcome.start,
            "start_otherwise": violation.due if rerun else None,
            "submit": outcome.job.submit,
            "due": violation.due,
            "reason_seconds": violation.seconds,
            "reason": violation.reason and wording.as_json(violation.reason, outcome.credentials),
        }
        for violation in verification.violations
    ]


def verification_text(verification: Verification) -> str:
    source, count = verification.source, len(verification.violations)
    checked = f"{counted(verification.check.checked, 'job')} checked"
    verdict = f"is broken for {count:,} of {checked}" if count else f"holds on this workload, with {checked}"
    if verification.holds is None:
        verdict = f"cannot be confirmed, though it is not broken for the {checked}"
    if isinstance(promise := verification.promise, MaxWait) and promise.share < 1:
        verdict = _share_verdict(verification)
    baseline = baseline_sentences(fidelity_of(verification.schedule))
    started, late = verification.check.in_log
    if started:
        baseline.append(f"In the log itself, {late:,} of the {started:,} that started were late.")
    baseline += stuck_sentences(source)
    return lines_to_text(
        [
            *paragraph(f"The promise that {promise_words(verification.promise)} {verdict}."),
            setup_line(source),
            *(line for each in baseline for line in paragraph(each)),
            *_by_cause(verification),
            *violation_lines(verification),
            *exemption_lines(verification.check),
            *caveat_lines(source, verification.schedule),
        ]
    )


def _share_verdict(verification: Verification) -> str:
    checked = verification.check.checked
    kept = checked - len(verification.check.violations)
    verdict = {True: "holds on this workload", False: "is broken", None: "cannot be confirmed"}[
        verification.holds
    ]
    return f"{verdict}: {kept:,} of {checked:,} do ({1000 * kept // checked / 10:g}%)"


def violation_lines(verification: Verification) -> Iterator[str]:
    """The worst first, each after an empty line."""
    violations = worst_first(verification.violations)
    wording = Wording(verification.source)
    for violation in violations[:_VIOLATIONS_TOLD]:
        yield ""
        yield from paragraph(_what(violation, verification.promise, wording), "", "  ")
        if violation.reason:
            why = wording.cited(violation.reason, violation.outcome.credentials)
            lead = f"What held it back, from {wording.time(violation.since)}"
            if violation.seconds < violation.of:
                part = f"{spoken_duration(violation.seconds)} of {spoken_duration(violation.of)}"
                lead = f"What held it back longest, for {part}, as at {wording.time(violation.since)}"
            yield from paragraph(f"{lead}: {why}", "  ")
    if len(violations) > _VIOLATIONS_TOLD:
        yield from ("", f"{len(violations) - _VIOLATIONS_TOLD:,} more: --format json lists them all.")


def _what(violation: ExplainedViolation, promise: Promise, wording: Wording) -> str:
    outcome, due = violation.outcome, wording.time(violation.due)
    job = f"Job {short_id(outcome.job.id)}"
    if outcome.start is None:
        never = "is deleted before it starts" if is_withdrawn(outcome) else "never starts"
        fate = f"{job} {'is rejected' if outcome.rejected else never}"
    else:
        fate = f"{job} starts at {wording.time(outcome.start)}"
    if isinstance(promise, NoLaterThan):
        sooner = f", {format_duration(violation.late_by)} sooner" if violation.late_by else ""
        return f"{fate}. In {promise.otherwise} it would start at {due}{sooner}."
    if outcome.start is None:
        return f"{fate}. It was due by {due}."
    return f"{fate}, after waiting {format_duration(outcome.start - outcome.job.submit)}."


def _by_cause(verification: Verification) -> Iterator[str]:
    if len(verification.violations) <= _VIOLATIONS_TOLD:
        return
    reasons = [violation.reason for violation in verification.violations if violation.reason]
    wording = Wording(verification.source)
    causes = Counter((wording.cause(reason), reason.span) for reason in reasons).most_common()
    rows = [(f"{count:,}", cause, span) for (cause, span), count in causes[:_CAUSES_LISTED]]
    if rest := sum(count for _, count in causes[_CAUSES_LISTED:]):
        rows.append((f"{rest:,}", "others", None))
    yield from ("", "All the violations, by main cause:", *table((">JOBS", "CAUSE", "SEE"), rows))


def exemption_lines(check: PromiseCheck) -> Iterator[str]:
    """The jobs of which the verdict says little or nothing. Each section comes after an empty line."""
    if check.unchecked:
        yield from ("", "Not checked:")
    for why, ids in check.unchecked.items():
        yield from paragraph(f"{len(ids):,} {EXEMPTION_PHRASES[why]}: {ids_listed(ids)}", "  ", "    ")
    if ids := check.unstartable_otherwise:
        yield ""
        yield from paragraph(
            f"{len(ids):,} of the jobs checked {agreeing(len(ids), 'keeps', 'keep')} the promise only by "
            f"being unable to start in the other QOS: {ids_listed(ids)}."
        )
