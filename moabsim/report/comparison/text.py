"""What `compare` prints for people."""

from collections.abc import Iterator, Sequence

from moabsim.compare.comparison import Comparison
from moabsim.compare.guards import Check
from moabsim.report.caveats import caveat_lines
from moabsim.report.comparison import sentences, tables
from moabsim.report.comparison.caveats import unstarted_lines, with_both_caveats
from moabsim.report.text import lines_to_text, paragraph, table


def comparison_text(comparison: Comparison, checks: Sequence[Check] = (), by: Sequence[str] = ()) -> str:
    """`by` names the groupings to give in full, in place of the usual winners and losers."""
    return lines_to_text(_lines(comparison, checks, by))


def _lines(comparison: Comparison, checks: Sequence[Check], by: Sequence[str]) -> Iterator[str]:
    yield from paragraph(sentences.finding(comparison))
    for sentence in filter(
        None, [sentences.noise_sentence(comparison.overall), *sentences.provisos(comparison)]
    ):
        yield from paragraph(sentence)

    if len(comparison.pairs) <= tables.FEW_JOBS:
        yield from _table(tables.jobs_table(comparison))
        yield from _parting(comparison)
        yield from _table(tables.overall_table(comparison))
    else:
        yield from _table(tables.overall_table(comparison))
        if comparison.overall.moved and not by:
            for grouping in tables.telling_groupings(comparison):
                yield from _table(tables.gains_table(comparison, grouping))
            yield from _table(tables.jobs_table(comparison))
        yield from _parting(comparison)
    for grouping in by:
        if grouping in comparison.groups:
            yield from _table(tables.full_table(comparison, grouping, comparison.groups[grouping]))
        else:
            yield from _table(tables.periods_table(comparison))

    yield from unstarted_lines(comparison)
    yield from caveat_lines(with_both_caveats(comparison), *comparison.schedules)
    if checks:
        yield ""
    for sentence in sentences.check_sentences(checks):
        yield from paragraph(sentence, "", "  ")


def _table(content: tables.Table) -> list[str]:
    return ["", f"{content.title}:", *table(content.columns, content.rows)] if content.rows else []


def _parting(comparison: Comparison) -> Iterator[str]:
    if comparison.parting:
        yield from ("", f"{sentences.parting_heading(comparison, comparison.parting)}:")
        for deed, why in sentences.parting_accounts(comparison, comparison.parting):
            yield from (*paragraph(deed, "  "), *paragraph(why, "      "))
