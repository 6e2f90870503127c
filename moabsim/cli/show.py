"""`moabsim show`."""

import attrs
import click

from moabsim.cli.options import (
    dialect_option,
    format_option,
    lenient_option,
    nodes_option,
    queues_option,
    settings_option,
    timezone_option,
)
from moabsim.cli.output import print_json, print_text
from moabsim.diagnostics import InputError, Span
from moabsim.policy.listing.entries import listing_of, named_nodes
from moabsim.policy.model import Credentials
from moabsim.process import collector_paused
from moabsim.report.show.document import policy_json
from moabsim.report.show.shares import usage_of
from moabsim.report.show.text import policy_text
from moabsim.report.show.view import for_jobs, whole_policy
from moabsim.source.loading import load_source
from moabsim.source.request import SourceRequest


@click.command("show")
@click.argument("config")
@click.option("--user", metavar="NAME", default="", help="Show only what applies to this user's jobs.")
@click.option("--group", metavar="NAME", default="", help="Likewise for a group.")
@click.option("--account", metavar="NAME", default="", help="Likewise for an account.")
@click.option("--qos", metavar="NAME", default="", help="The QOS that the jobs ask for.")
@click.option(
    "--class", "job_class", metavar="NAME", default="", help="The class that they are submitted to."
)
@queues_option
@nodes_option
@click.option(
    "--jobs",
    metavar="PATH",
    multiple=True,
    help="A log, or a queue listing with its logs or mdiag -f, to show fairshare usage. May be repeated.",
)
@timezone_option
@settings_option
@dialect_option
@lenient_option
@format_option("json")
@click.pass_context
def command(
    ctx: click.Context,
    /,
    config: str,
    queues: str | None,
    nodes: tuple[str, ...],
    jobs: tuple[str, ...],
    timezone: str | None,
    settings: tuple[str, ...],
    dialect: str | None,
    lenient: bool,
    output_format: str,
    **credentials: str,
) -> None:
    """Show what a policy really grants and limits, and the line that each part comes from.

    CONFIG is a moab.cfg or maui.cfg, or a scenario file. With credentials, exits with 1 if their
    jobs are refused or held.

    \b
    Examples:
      moabsim show moab.cfg
      moabsim show moab.cfg --user ann --group chem --class batch --qos high
      moabsim show moab.cfg --queues qmgr.txt --user bob --class short
    """
    with collector_paused():
        request = SourceRequest(
            config,
            nodes,
            jobs,
            settings=settings,
            dialect=dialect,
            timezone=timezone,
            lenient=lenient,
            queues=queues,
        )
        source = load_source(request, needs_jobs=bool(jobs))
        if source.policy.accounting:
            raise InputError("show reads Moab and Maui policies, not Slurm's", Span(config))
        asked = Credentials(**credentials)
        policy, listing = source.policy, listing_of(source.policy, named_nodes(source.cluster))
        view = for_jobs(policy, listing, asked) if any(asked) else whole_policy(policy, listing)
        if jobs and policy.fairshare.metric.value:
            view = attrs.evolve(view, usage=usage_of(source))
        if output_format == "json":
            print_json(policy_json(view, source), source)
        else:
            print_text(policy_text(view, source), source)
    ctx.exit(1 if view.refusal else 0)
