"""`moabsim export`."""

from typing import Any

import click

from moabsim.cli.options import (
    dialect_option,
    lenient_option,
    nodes_option,
    queues_option,
    settings_option,
    since_option,
    strict_option,
    timezone_option,
    until_option,
)
from moabsim.cli.output import print_text
from moabsim.cli.progress import compare_with_progress
from moabsim.compare.migration import migrate
from moabsim.process import collector_paused
from moabsim.report.export import REPORT, export_report, export_summary
from moabsim.slurm.export.conversion import FILE_NAMES
from moabsim.slurm.export.folder import check_folder, write_folder
from moabsim.source.loading import load_source
from moabsim.source.request import SourceRequest


@click.group("export")
def command() -> None:
    """Carry a policy over to another scheduler.

    \b
    Example:
      moabsim export slurm moab.cfg --nodes pbsnodes.txt --out slurm/
    """


@command.command("slurm")
@click.argument("path", metavar="CONFIG")
@nodes_option
@queues_option
@click.option("--out", metavar="DIR", required=True, help="The folder to write into; it is made if need be.")
@click.option(
    "--jobs",
    metavar="PATH",
    multiple=True,
    help="A job log, or a folder of them. It supplies users and accounts, and is simulated before and after.",
)
@click.option("--force", is_flag=True, help="Overwrite the files of an earlier export.")
@settings_option
@dialect_option
@timezone_option
@since_option
@until_option
@strict_option
@lenient_option
def slurm(out: str, force: bool, **asked: Any) -> None:
    """Write a Slurm policy, and a report of what is exact, approximate or lost.

    DIR gets slurm.conf (policy lines only), sacctmgr.sh, reservations.sh and report.md, and also qos.txt and
    assoc.txt, with which moabsim reads the folder back. Nothing is run.

    \b
    Examples:
      moabsim export slurm moab.cfg --nodes pbsnodes.txt --queues qmgr.txt --out slurm/
      moabsim export slurm moab.cfg --nodes pbsnodes.txt --jobs accounting/ --out slurm/ --force
    """
    check_folder(out, [*FILE_NAMES, REPORT], force=force)  # before a simulation that may be long
    request = SourceRequest(**asked)
    with collector_paused():
        migration = migrate(load_source(request, needs_jobs=bool(request.jobs)), out)
        comparison = compare_with_progress(migration.sides) if migration.sides else None
        write_folder(
            out, migration.export.texts | {REPORT: export_report(migration, comparison)}, force=force
        )
        schedules = comparison.schedules[:1] if comparison else ()
        print_text(export_summary(migration, comparison, out), migration.source, *schedules)
