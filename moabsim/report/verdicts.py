"""A failed expectation: expected beside actual, and why."""

from collections.abc import Iterator

from moabsim.expectations.verdicts import Instant, Value, Verdict
from moabsim.report.explain.priority import priority_lines
from moabsim.report.format.text import paragraph
from moabsim.report.reasons import Wording

_MISMATCHES_SHOWN = 10


def mismatch_lines(verdict: Verdict) -> Iterator[str]:
    wording = Wording(verdict.source)
    for mismatch in verdict.mismatches[:_MISMATCHES_SHOWN]:
        yield f"  {mismatch.span}: {mismatch.subject}"
        yield f"    expected  {_shown(mismatch.expected, wording)}"
        yield f"    actual    {_shown(mismatch.actual, wording)}"
        if mismatch.priority:
            yield from priority_lines(mismatch.priority, " " * 14)
        elif mismatch.reason:
            yield from paragraph(f"{mismatch.job}: {wording.cited(mismatch.reason)}", "    why       ")
        elif mismatch.job:
            yield f"    why       {mismatch.job}: Nothing holds it back."
    if len(verdict.mismatches) > _MISMATCHES_SHOWN:
        yield f"  and {len(verdict.mismatches) - _MISMATCHES_SHOWN:,} more"
    if verdict.mismatches:
        policy = verdict.source.policy
        for notice in (*policy.warnings, *policy.not_simulated):
            yield from paragraph(f"{notice.span or 'policy'}: {notice.message}", "  note: ")


def _shown(value: Value, wording: Wording) -> str:
    if isinstance(value, Instant):
        return "never" if value.time is None else wording.time(value.time)
    return "none" if value in (None, "") else str(value)
