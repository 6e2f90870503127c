"""`moabsim compare`."""

import sys
from pathlib import Path

import click

from moabsim.cli.html import compare_with_causes, html_option, write_comparison_page
from moabsim.cli.options import SOURCE_HELP, SourceCommand, format_option, source_options
from moabsim.cli.output import print_json, print_text
from moabsim.cli.progress import compare_with_progress
from moabsim.compare import guards, sides
from moabsim.compare.changes import listed_changes
from moabsim.compare.groups import GROUPINGS
from moabsim.diagnostics import refuse_to_pass
from moabsim.explain.standing import as_it_stands
from moabsim.process import collector_paused
from moabsim.report.caveats import caveats_json, opening_lines
from moabsim.report.compare.caveats import standing_for_both, with_both_caveats
from moabsim.report.compare.changes import change_lines, change_markdown, changes_json
from moabsim.report.compare.document import comparison_json
from moabsim.report.compare.markdown import comparison_markdown
from moabsim.report.compare.sentences import check_sentences
from moabsim.report.compare.text import comparison_text
from moabsim.report.format.markdown import opening
from moabsim.report.format.text import lines_to_text
from moabsim.source.loading import load_source
from moabsim.source.request import SourceRequest


@click.command("compare", cls=SourceCommand, epilog=SOURCE_HELP)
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
    "--nodes-other",
    metavar="FILE|NxP|COUNT",
    multiple=True,
    help="The second run's cluster: as for --nodes, or a number of nodes such as 100, +20 or -20.",
)
@click.option("--load-other", metavar="FACTOR", type=float, help="The second run's load, as for --load.")
@click.option(
    "--events-other",
    metavar="FILE|EVENT",
    multiple=True,
    help="Further outages or reservations for the second run, as for --events. They are priced.",
)
@click.option("--queues-other", metavar="FILE", help="The second run's queues, as for --queues.")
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
@format_option("json", "markdown")
def command(
    request: SourceRequest,
    other: str | None,
    other_settings: tuple[str, ...],
    nodes_other: tuple[str, ...],
    load_other: float | None,
    events_other: tuple[str, ...],
    queues_other: str | None,
    by: tuple[str, ...],
    fail_if: tuple[str, ...],
    html: Path | None,
    output_format: str,
) -> None:
    """Show what a change does: what differs and for whom, and with jobs, who gains, who loses and why.

    With OTHER.cfg or --set-other, it compares two policies, and needs no jobs. The other
    options that end in -other give the second run another cluster, load or calendar. With none of these, it
    compares the two modes, --mode first. --set applies to both runs.

    \b
    Examples:
      moabsim compare moab.cfg new.cfg --format markdown
      moabsim compare fixtures/soft-violation.toml
      moabsim compare moab.cfg new.cfg --jobs accounting/ --html report.html
      moabsim compare moab.cfg --jobs accounting/ --nodes-other +20 --load-other 1.2
      moabsim compare moab.cfg --jobs accounting/ \\
          --events-other 'reservation start=2026-03-02T08:00 duration=12h'
      moabsim compare moab.cfg --jobs accounting/ --set-other 'RESERVATIONDEPTH 4' \\
          --fail-if 'p95_wait>+10%'
    """
    thresholds = [guards.parse_guard(text) for text in fail_if]
    with collector_paused():
        circumstances = sides.Circumstances(nodes_other, load_other, events_other, queues_other)
        needs_runs = thresholds or by or html or nodes_other or events_other or load_other is not None
        needs_jobs = bool(request.jobs or needs_runs or not (other or other_settings or queues_other))
        first = as_it_stands(load_source(request, needs_jobs=needs_jobs))
        both = sides.chosen(
            first,
            other,
            other_settings,
            request.dialect,
            lenient=request.lenient,
            circumstances=circumstances,
        )
        if not (first.workload.jobs and first.cluster.nodes):
            _list_changes(both, output_format)
            return
        if thresholds:
            both[0].source.refuse_unheeded(request.settings)
        guards.refuse_absent_credentials(both[0], thresholds)
        comparison, runs = compare_with_causes(both) if html else (compare_with_progress(both), [])
        checks = guards.check(comparison, thresholds)
        source = with_both_caveats(comparison)
        if output_format == "json":
            document = comparison_json(comparison, checks)
            print_json(document, source, *comparison.schedules)
            sys.stderr.write(lines_to_text(check_sentences(checks)))
        elif output_format == "markdown":
            sys.stdout.write(lines_to_text(comparison_markdown(comparison, checks, by)))
        else:
            print_text(comparison_text(comparison, checks, by), source, *comparison.schedules)
        if html:
            write_comparison_page(html, comparison, runs, checks)
    if any(check.failed for check in checks):
        click.get_current_context().exit(1)
    if thresholds:
        refuse_to_pass(source.losses)


def _list_changes(both: sides.Sides, output_format: str) -> None:
    found = listed_changes(both[0].source, both[1].source)
    source, labels = standing_for_both(both), [side.label for side in both]
    if output_format == "json":
        print_json(changes_json(found) | caveats_json(source), source)
    elif output_format == "markdown":
        sys.stdout.write(lines_to_text([*opening(opening_lines(source)), *change_markdown(found, labels)]))
    else:
        print_text(lines_to_text(change_lines(found, labels)), source)
