"""`moabsim simulate`."""

import sys
from pathlib import Path

import click

from moabsim.cli.html import html_option, write_simulation_page
from moabsim.cli.options import SOURCE_HELP, SourceCommand, format_option, source_options
from moabsim.cli.output import print_json, print_text
from moabsim.cli.progress import progress
from moabsim.explain.standing import as_it_stands
from moabsim.process import abandon, collector_paused
from moabsim.report.caveats import caveat_lines, opening_lines
from moabsim.report.format.csv import write_csv
from moabsim.report.format.text import lines_to_text
from moabsim.report.job_rows import COLUMNS, job_rows, job_rows_with_hosts
from moabsim.report.never_started import never_started_lines
from moabsim.sim.results import Schedule
from moabsim.source.loading import load_source
from moabsim.source.model import Source
from moabsim.source.request import SourceRequest


@click.command("simulate", cls=SourceCommand, epilog=SOURCE_HELP)
@source_options
@click.option("--hosts", is_flag=True, help="In CSV and JSON, say on which nodes each job runs.")
@html_option
@format_option("csv", "json")
def command(request: SourceRequest, hosts: bool, html: Path | None, output_format: str) -> None:
    """Replay jobs under a policy, and tell when each starts.

    \b
    Examples:
      moabsim simulate moab.cfg --nodes 256x16 --jobs accounting/ --html report.html
      moabsim simulate moab.cfg --jobs KTH-SP2.swf.gz --mode priority-only --format csv
      moabsim simulate moab.cfg --jobs accounting/ --events 'reservation start=2026-03-02T08:00 duration=2d'
    """
    if hosts and output_format == "text":
        raise click.UsageError("--hosts goes with --format csv or json; for one job, use explain --job")
    with collector_paused():
        source = as_it_stands(load_source(request))
        with progress("Simulating jobs", len(source.workload.jobs)) as report:
            schedule = source.simulation().run(report)
        _print(source, schedule, output_format, hosts)
        if html:
            write_simulation_page(html, source, schedule)
        abandon(source, schedule)


def _print(source: Source, schedule: Schedule, output_format: str, hosts: bool) -> None:
    if output_format == "csv":
        sys.stderr.write(lines_to_text(opening_lines(source, schedule)))
        if hosts:
            write_csv(sys.stdout, (*COLUMNS, "hosts"), job_rows_with_hosts(schedule))
        else:
            write_csv(sys.stdout, COLUMNS, job_rows(schedule))
        sys.stderr.write(
            lines_to_text([*never_started_lines(source, schedule), *caveat_lines(source, schedule)][1:])
        )
        return
    from moabsim.report.simulate import simulation_json, simulation_text  # CSV has no need of the figures

    if output_format == "json":
        print_json(simulation_json(source, schedule, hosts=hosts), source, schedule)
    else:
        print_text(simulation_text(source, schedule), source, schedule)
