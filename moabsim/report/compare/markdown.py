"""A comparison to paste into a pull request."""

from collections.abc import Iterator, Sequence

from moabsim.compare.comparison import Comparison
from moabsim.compare.guards import GuardResult
from moabsim.report.caveats import opening_lines
from moabsim.report.compare import sentences, tables
from moabsim.report.compare.caveats import closing_lines, with_both_caveats
from moabsim.report.compare.changes import change_markdown
from moabsim.report.compare.circumstances import circumstances
from moabsim.report.format.markdown import block, opening, plain, titled


def comparison_markdown(
    comparison: Comparison, checks: Sequence[GuardResult], by: Sequence[str]
) -> Iterator[str]:
    yield from opening(opening_lines(with_both_caveats(comparison), *comparison.schedules))
    if comparison.policy_changes.compared:
        yield from (*change_markdown(comparison.policy_changes, comparison.labels, comparison.reaches), "")
    for each in circumstances(comparison):
        yield from (plain(f"{each}."), "")
    yield f"**{plain(sentences.finding(comparison))}**"
    for sentence in (*sentences.notes(comparison), *sentences.check_sentences(checks)):
        yield from ("", plain(sentence))
    for table in (tables.overall_table(comparison), *tables.details(comparison, by)):
        yield from titled(table)
    if closing := list(closing_lines(comparison))[1:]:
        yield from ("", "<details><summary>What this rests on and leaves out</summary>")
        yield from (*block(closing, "text"), "", "</details>")
