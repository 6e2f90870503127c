"""`moabsim convert`: print what was read."""

import sys
from collections.abc import Sequence

import click

from moabsim.cli.options import lenient_option, since_option, strict_option, timezone_option, until_option
from moabsim.diagnostics import Notice, printable, stop_on_loss
from moabsim.phrases import counted
from moabsim.report.format.csv import write_csv
from moabsim.workload import job_rows
from moabsim.workload.clusters import read_cluster
from moabsim.workload.events import read_events
from moabsim.workload.jobs import read_workload
from moabsim.workload.model import Skipped, Workload
from moabsim.workload.readers import event_table, node_table


@click.group("convert")
def command() -> None:
    """Print a job log, a node listing or a list of events as CSV, to see what was read or to edit it.

    \b
    Examples:
      moabsim convert jobs /var/spool/torque/server_priv/accounting > jobs.csv
      moabsim convert nodes pbsnodes.txt > nodes.csv
    """


@command.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@timezone_option
@since_option
@until_option
@strict_option
@lenient_option
def jobs(
    paths: tuple[str, ...],
    timezone: str | None,
    since: str | None,
    until: str | None,
    strict: bool,
    lenient: bool,
) -> None:
    """Print logs or queue listings as jobs.csv.

    The records left out are counted on standard error.

    \b
    Example:
      moabsim convert jobs accounting/ --since 2024-03-01 --until 2024-04-01 > march.csv
    """
    workload = read_workload(paths, timezone=timezone, since=since, until=until, strict=strict)
    _say_losses(workload.notices, lenient)
    write_csv(sys.stdout, *job_rows.as_table(workload))
    used = counted(len(workload.jobs), "job")
    if workload.history:
        used += f", {len(workload.history):,} finished earlier"
    notices = [notice for notice in workload.notices if notice.code != "usage-from-report"]
    if workload.usage:
        notices.append(Notice("usage", "No row holds the usage in mdiag -f: give that file again."))
    _account(workload.records, used, workload.skipped, notices)


@command.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@strict_option
@lenient_option
def nodes(paths: tuple[str, ...], strict: bool, lenient: bool) -> None:
    """Print node listings, or a size such as 256x16, as nodes.csv.

    Nodes that are down are listed, with the state 'down'.

    \b
    Example:
      moabsim convert nodes pbsnodes.txt > nodes.csv
    """
    cluster = read_cluster(*paths, strict=strict)
    _say_losses(cluster.notices, lenient)
    write_csv(sys.stdout, *node_table.as_table(cluster))
    procs = counted(sum(node.procs for node in cluster.nodes), "processor")
    used = f"{counted(len(cluster.nodes), 'node')} with {procs}"
    if down := sum(node.down for node in cluster.nodes):
        used += f" ({counted(down, 'node')} down)"
    notices = list(cluster.notices)
    if cluster.gres:
        amounts = " ".join(f"{name}={amount}" for name, amount in cluster.gres)
        notices.append(Notice("cluster-gres", f"No row holds the whole cluster's resources: {amounts}."))
    if cluster.reservations:
        notices.append(Notice("reservations", "No row holds the nodes' reservations: see convert events."))
    records = len(cluster.nodes) + sum(entry.count for entry in cluster.skipped)
    _account(records, used, cluster.skipped, notices)


@command.command()
@click.argument("items", metavar="PATH...", nargs=-1, required=True)
@click.option("--nodes", multiple=True, metavar="FILE", help="The cluster, to check the nodes' names.")
@click.option("--jobs", multiple=True, metavar="PATH", help="The jobs, which date what a listing does not.")
@timezone_option
@strict_option
@lenient_option
def events(
    items: tuple[str, ...],
    nodes: tuple[str, ...],
    jobs: tuple[str, ...],
    timezone: str | None,
    strict: bool,
    lenient: bool,
) -> None:
    """Print server logs or listings of reservations as events.csv.

    \b
    Example:
      moabsim convert events server_logs/ --jobs accounting/ > events.csv
    """
    workload = read_workload(jobs, timezone=timezone, strict=strict) if jobs else Workload(())
    cluster = read_cluster(*nodes, strict=strict)
    found = read_events(items, cluster, workload=workload, timezone=timezone, strict=strict)
    _say_losses((*workload.notices, *cluster.notices, *found.notices), lenient)
    write_csv(sys.stdout, event_table.COLUMNS, event_table.event_rows(found.events))
    left_out = sum(entry.count for entry in found.skipped)
    _account(len(found.events) + left_out, counted(len(found.events), "event"), found.skipped, found.notices)


def _say_losses(notices: Sequence[Notice], lenient: bool) -> None:
    stop_on_loss(notices, lenient=lenient)
    for notice in notices:
        if notice.lost:
            click.echo(printable(f"warning: {notice.span}: {notice.message}"), err=True)


def _account(records: int, used: str, skipped: Sequence[Skipped], notices: Sequence[Notice]) -> None:
    sys.stdout.flush()  # on a terminal, the account follows the table
    lines = [
        f"Read {counted(records, 'record')}: {used}, {sum(entry.count for entry in skipped):,} left out."
    ]
    for entry in skipped:
        cited = f" [{', '.join(map(str, entry.examples))}]" if entry.examples else ""
        lines.append(f"  {entry.count:,} left out: {entry.reason}{cited}")
    lines += [f"note: {notice.message}" for notice in notices if not notice.lost]
    click.echo("\n".join(map(printable, lines)), err=True)
