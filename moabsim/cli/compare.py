"""`moabsim compare`."""

import sys
from pathlib import Path

import click

from moabsim.cli.collector import collector_paused
from moabsim.cli.html import html_option, write_comparison_page
from moabsim.cli.options import SOURCE_HELP, format_option, source_options
from moabsim.cli.output import print_json, print_text
from moabsim.cli.progress import compare_with_progress
from moabsim.compare import guards, sides
from moabsim.compare.groups import GROUPINGS
from moabsim.diagnostics import refuse_to_pass
from moabsim.report.compare.caveats import with_both_caveats
from moabsim.report.compare.document import comparison_json
from moabsim.report.compare.sentences import check_sentences
from moabsim.report.compare.text import comparison_text
from moabsim.report.format.text import lines_to_text
from moabsim.source.loading import load_source
from moabsim.source.request import Request


@click.command("compare", epilog=SOURCE_HELP)
@source_options
@click.argument("other", metavar="[OTHER.cfg]", required=False)
@click.option(
    "--set-other",
    "other_settings",
    metavar="LINE",
    multiple=True,
    help="One more config line for the second run alone; may be repeated.",
)
@click.option(
    "--by",
    type=click.Choice([*GROUPINGS, "period"], case_sensitive=False),
    multiple=True,
    help="Give every figure for each of these, or the change in each week or day; may be repeated.",
)
@click.option(
    "--fail-if",
    metavar="THRESHOLD",
    multiple=True,
    help="Exit with 1 if this is true of the second run: 'max_wait>2d', 'mean_wait>+10%', "
    "'qos=long:p95_wait>+1h', 'only_first>0'. A change that is not understood fails too, unless "
    "a threshold such as 'unsimulated>2' allows it. May be repeated.",
)
@html_option
@format_option("json")
def command(
    request: Request,
    other: str | None,
    other_settings: tuple[str, ...],
    by: tuple[str, ...],
    fail_if: tuple[str, ...],
    html: Path | None,
    output_format: str,
) -> None:
    """Run the same jobs twice, and show who gains, who loses and why.

    On its own, it compares the two modes, --mode first. With OTHER.cfg or --set-other, it compares two
    policies in one mode. --set applies to both runs.

    \b
    Examples:
      moabsim compare fixtures/soft-violation.toml
      moabsim compare moab.cfg new.cfg --jobs accounting/ --html report.html
      moabsim compare moab.cfg --jobs accounting/ --set-other 'RESERVATIONDEPTH 4' \\
          --fail-if 'p95_wait>+10%'
    """
    thresholds = [guards.parse_guard(text) for text in fail_if]
    with collector_paused():
        both = sides.chosen(
            load_source(request), other, other_settings, request.dialect, lenient=request.lenient
        )
        if thresholds:
            both[0].source.refuse_unheeded(request.settings)
        guards.refuse_absent_credentials(both[0], thresholds)
        comparison = compare_with_progress(both)
        checks = guards.check(comparison, thresholds)
        source = with_both_caveats(comparison)
        if output_format == "json":
            document = comparison_json(comparison, checks)
            print_json(document, source, *comparison.schedules)
            sys.stderr.write(lines_to_text(check_sentences(checks)))
        else:
            print_text(comparison_text(comparison, checks, by), source, *comparison.schedules)
        if html:
            write_comparison_page(html, comparison, checks)
    if any(check.failed for check in checks):
        click.get_current_context().exit(1)
    if thresholds:
        refuse_to_pass(source.losses)
