"""`moabsim explain`."""

import click

from moabsim.cli.collector import collector_paused
from moabsim.cli.options import SOURCE_HELP, format_option, source_options
from moabsim.cli.output import print_json, print_text
from moabsim.cli.progress import progress
from moabsim.explain import explain
from moabsim.report.explain.document import explanation_json
from moabsim.report.explain.text import explanation_text
from moabsim.source.loading import load_source
from moabsim.source.request import Request


@click.command("explain", epilog=SOURCE_HELP)
@source_options
@click.option(
    "--at",
    metavar="TIME",
    help="Epoch seconds, a date, 'Tue 13:00', or a time into the run such as 90m.  "
    "[default: a snapshot's or a scenario's own, else when the queue is longest]",
)
@click.option("--job", metavar="ID", help="Tell of this job only, with its whole wait.")
@format_option("json")
def command(request: Request, at: str | None, job: str | None, output_format: str) -> None:
    """Tell why jobs wait, what makes up their priority, and when they start.

    \b
    Examples:
      moabsim explain moab.cfg --nodes pbsnodes.txt --jobs qstat.txt
      moabsim explain moab.cfg --nodes 256x16 --jobs accounting/ --job 81234
    """
    with collector_paused():
        source = load_source(request)
        with progress("Simulating jobs", len(source.workload.jobs)) as report:
            explanation = explain(source, None if at is None else source.instant(at), job, report)
    if output_format == "json":
        print_json(explanation_json(explanation), source, explanation.schedule)
    else:
        print_text(explanation_text(explanation), source, explanation.schedule)
