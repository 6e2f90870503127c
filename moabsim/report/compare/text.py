"""What `compare` prints for people."""

from collections.abc import Iterator, Sequence

from moabsim.compare.comparison import Comparison
from moabsim.compare.guards import GuardResult
from moabsim.report.compare import sentences, tables
from moabsim.report.compare.caveats import closing_lines
from moabsim.report.format.text import lines_to_text, paragraph


def comparison_text(
    comparison: Comparison, checks: Sequence[GuardResult] = (), by: Sequence[str] = ()
) -> str:
    """`by` names the groupings to give in full, in place of the usual winners and losers."""
    return lines_to_text(_lines(comparison, checks, by))


def _lines(comparison: Comparison, checks: Sequence[GuardResult], by: Sequence[str]) -> Iterator[str]:
    for sentence in (sentences.finding(comparison), *sentences.notes(comparison)):
        yield from paragraph(sentence)

    overall, jobs = tables.overall_table(comparison).lines(), tables.jobs_table(comparison).lines()
    if len(comparison.pairs) <= tables.FEW_JOBS:
        yield from (*jobs, *_parting(comparison), *overall)
    else:
        yield from overall
        if comparison.overall.moved and not by:
            for grouping in tables.telling_groupings(comparison):
                yield from tables.gains_table(comparison, grouping).lines()
            yield from jobs
        yield from _parting(comparison)
    for grouping in by:
        if grouping in comparison.groups:
            yield from tables.full_table(comparison, grouping, comparison.groups[grouping]).lines()
        else:
            yield from tables.periods_table(comparison).lines()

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
