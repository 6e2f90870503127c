"""What `compare` prints for people."""

from collections.abc import Iterator, Sequence

from moabsim.compare.comparison import Comparison
from moabsim.compare.guards import GuardResult
from moabsim.report.compare import sentences, tables
from moabsim.report.compare.caveats import closing_lines
from moabsim.report.compare.changes import change_lines
from moabsim.report.compare.circumstances import circumstances
from moabsim.report.format.text import lines_to_text, paragraph


def comparison_text(
    comparison: Comparison, checks: Sequence[GuardResult] = (), by: Sequence[str] = ()
) -> str:
    """`by` names the groupings to give in full, in place of the usual winners and losers."""
    return lines_to_text(_lines(comparison, checks, by))


def _lines(comparison: Comparison, checks: Sequence[GuardResult], by: Sequence[str]) -> Iterator[str]:
    if comparison.policy_changes.compared:
        yield from (*change_lines(comparison.policy_changes, comparison.labels, comparison.reaches), "")
    if told := list(circumstances(comparison)):
        yield from (*(line for each in told for line in paragraph(f"{each}.", "", "  ")), "")
    for sentence in (sentences.finding(comparison), *sentences.notes(comparison)):
        yield from paragraph(sentence)

    overall = tables.overall_table(comparison).lines()
    details = [line for table in tables.details(comparison, by) for line in table.lines()]
    if len(comparison.pairs) <= tables.FEW_JOBS:
        yield from (*details, *_parting(comparison), *overall)
    else:
        yield from (*overall, *details, *_parting(comparison))

    yield from closing_lines(comparison)
    if checks:
        yield ""
    for sentence in sentences.check_sentences(checks):
        yield from paragraph(sentence, "", "  ")


def _parting(comparison: Comparison) -> Iterator[str]:
    if comparison.parting:
        yield from ("", f"{sentences.parting_heading(comparison, comparison.parting)}:")
        for deed, *reasons in sentences.parting_accounts(comparison, comparison.parting):
            yield from paragraph(deed, "  ", "    ")
            for reason in reasons:
                yield from paragraph(reason, "      ")
