"""`moabsim audit`."""

import io
import sys
from pathlib import Path

import click

from moabsim.audit.auditing import audit
from moabsim.audit.findings import events_of
from moabsim.cli.html import html_option, write_page
from moabsim.cli.options import SOURCE_HELP, SourceCommand, format_option, source_options
from moabsim.cli.output import print_json, print_text
from moabsim.cli.progress import progress
from moabsim.diagnostics import printable
from moabsim.phrases import counted
from moabsim.process import collector_paused
from moabsim.report.audit import audit_json, audit_text
from moabsim.report.format.csv import write_csv
from moabsim.source.loading import load_source
from moabsim.source.request import SourceRequest
from moabsim.syntax.rewrite import check_output, rewrite
from moabsim.workload.readers.event_table import COLUMNS, event_rows


@click.command("audit", cls=SourceCommand, epilog=SOURCE_HELP)
@source_options
@click.option("--save", metavar="EVENTS.csv", help="Write the outages, known and found, for --events.")
@html_option
@format_option("json")
def command(request: SourceRequest, save: str | None, html: Path | None, output_format: str) -> None:
    """Check whether the scheduler did what its policy says.

    Follows a log, and asks at each moment what the policy would start. Where the two differ it looks for
    absent nodes, a stop, a limit that the policy lacks, the other mode, and jobs started by hand. It takes
    --events as known, and exits with 1 if it finds more.

    \b
    Examples:
      moabsim audit moab.cfg --nodes pbsnodes.txt --jobs accounting/ --save outages.csv
      moabsim audit moab.cfg --jobs accounting/ --events server_logs/ --html audit.html
    """
    if save is not None:
        check_output(save, lambda text: text.startswith(",".join(COLUMNS)), "a table of events")
    with collector_paused():
        source = load_source(request)
    result = audit(source, progress)
    events = (*source.events, *events_of(result.findings))
    if save is not None:  # before any output, which a closed pipe may cut short
        write_csv(table := io.StringIO(), COLUMNS, event_rows(events))
        rewrite(save, table.getvalue())
    if html:
        from moabsim.report.html.audit import audit_page

        write_page(html, audit_page(result), source)
    if output_format == "json":
        print_json(audit_json(result), source)
    else:
        print_text(audit_text(result), source)
    if save is not None:
        sys.stdout.flush()
        click.echo(printable(f"Saved {counted(len(events), 'event')} in {save}."), err=True)
    sys.exit(1 if result.findings else 0)
