"""`moabsim explain`."""

import sys

import click

from moabsim.cli.options import SOURCE_HELP, SourceCommand, format_option, source_options
from moabsim.cli.output import print_json, print_text
from moabsim.cli.progress import progress
from moabsim.explain.asking import explain, with_forecast
from moabsim.explain.forecast import FUTURES
from moabsim.explain.model import Explanation
from moabsim.process import collector_paused
from moabsim.report.caveats import opening_lines
from moabsim.report.explain.caveats import few_caveats
from moabsim.report.explain.document import COLUMNS, explanation_json, explanation_rows
from moabsim.report.explain.mail import explanation_mail
from moabsim.report.explain.text import explanation_text
from moabsim.report.format.csv import write_csv
from moabsim.report.format.text import lines_to_text
from moabsim.source.loading import load_source
from moabsim.source.request import SourceRequest


@click.command("explain", cls=SourceCommand, epilog=SOURCE_HELP)
@source_options
@click.option(
    "--at",
    metavar="TIME",
    help="Epoch seconds, a date, 'Tue 13:00', or a time into the run such as 90m.  "
    "[default: a snapshot's or a scenario's own, else when the queue is longest]",
)
@click.option("--job", metavar="ID", help="Tell of this job only: its whole wait, and what starts it sooner.")
@click.option("--user", metavar="NAME", help="Tell of this user's jobs only.")
@click.option(
    "--try",
    "tried",
    metavar="'COLUMN=VALUE ...'",
    multiple=True,
    help="Tell of a job that is not submitted yet, in the columns of jobs.csv. A later value wins.",
)
@click.option(
    "--forecast",
    is_flag=True,
    help="Give a likely start for every waiting job, from a queue listing and a log.",
)
@click.option("--all", "whole", is_flag=True, help="List every job, and every note on the policy and input.")
@click.option("--mail", is_flag=True, help="A short answer for the job's owner: no paths, no other users.")
@format_option("json", "csv")
def command(
    request: SourceRequest,
    at: str | None,
    job: str | None,
    user: str | None,
    tried: tuple[str, ...],
    forecast: bool,
    whole: bool,
    mail: bool,
    output_format: str,
) -> None:
    """Tell why jobs wait, when they start, and what would start them sooner.

    A queue listing is explained as it stands, and a log as it happened. With --set or --mode, the answer
    is a what-if. Give a log beside the listing to learn when a job is likely to start.

    \b
    Examples:
      moabsim explain moab.cfg --nodes pbsnodes.txt --jobs qstat.txt
      moabsim explain moab.cfg --nodes pbsnodes.txt --jobs qstat.txt --jobs accounting/ --job 81234 --mail
      moabsim explain moab.cfg --nodes pbsnodes.txt --jobs qstat.txt --try 'user=bob procs=8 walltime=48h'
      moabsim explain moab.cfg --nodes 256x16 --jobs accounting/ --job 80977
    """
    if mail and job is None and user is None and not tried:
        raise click.UsageError("--mail is for one owner: give --job, --user or --try")
    if mail and output_format != "text":
        raise click.UsageError(f"give --mail or --format {output_format}, not both")
    with collector_paused():
        source = load_source(request, needs_jobs=not tried)
        with progress("Simulating jobs", len(source.workload.jobs)) as report:
            explanation = explain(
                source, at, job, report, user=user, tried=" ".join(tried) if tried else None
            )
    with progress("Simulating futures", FUTURES) as report:
        explanation = with_forecast(explanation, report, every_job=forecast)
    _print(explanation, output_format, whole=whole, mail=mail)


def _print(explanation: Explanation, output_format: str, *, whole: bool, mail: bool) -> None:
    source, schedule = explanation.source, explanation.schedule
    if output_format == "json":
        print_json(explanation_json(explanation), source, schedule)
    elif output_format == "text" and not mail:
        print_text(explanation_text(explanation, whole=whole), source, schedule)
    else:
        sys.stderr.write(lines_to_text(opening_lines(source, schedule)))
        if mail:
            sys.stdout.write(explanation_mail(explanation))
        else:
            write_csv(sys.stdout, COLUMNS, explanation_rows(explanation))
        sys.stderr.write(lines_to_text(few_caveats(explanation)))
