"""A failed expectation: expected beside actual, and why."""

from collections.abc import Iterable, Iterator

from moabsim.diagnostics import Notice
from moabsim.expectations.verdicts import Instant, Value, Verdict
from moabsim.report.explain.priority import priority_lines
from moabsim.report.format.text import paragraph
from moabsim.report.reasons import Wording

_MISMATCHES_SHOWN = 10


def mismatch_lines(verdict: Verdict) -> Iterator[str]:
    wording = Wording(verdict.source)
    yield from note_lines(verdict.source.losses, "lost")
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
        yield from note_lines(notes_on(verdict))


def notes_on(verdict: Verdict) -> list[Notice]:
    """The lines of the policy that the run passed over, or read otherwise than they look."""
    policy = verdict.source.policy
    return [notice for notice in (*policy.warnings, *policy.not_simulated) if not notice.lost]


def note_lines(notices: Iterable[Notice], label: str = "note") -> Iterator[str]:
    for notice in notices:
        yield from paragraph(str(notice), f"  {label}: ")


def _shown(value: Value, wording: Wording) -> str:
    if isinstance(value, Instant):
        return "never" if value.time is None else wording.time(value.time)
    return "none" if value in (None, "") else str(value)
