"""Options that several commands share."""

import functools
from collections.abc import Callable
from typing import Any

import attrs
import click

from moabsim.source.request import SourceRequest

Callback = Callable[..., Any]

SOURCE_HELP = """SOURCE is a policy file with --nodes and --jobs, a folder that holds moab.cfg, nodes.csv and
jobs.csv, a Slurm folder (slurm.conf, qos.txt, jobs.csv), or a scenario file (.toml)."""


SECTIONS = {
    "The site and its jobs": ("nodes", "jobs", "queues", "events", "since", "until"),
    "What if": ("settings", "mode", "load"),
    "How to read and run it": ("dialect", "timezone", "poll", "strict", "lenient"),
}
_NAMING_FILES = {
    *("path", "other", "nodes", "jobs", "queues", "events"),
    *("nodes_other", "queues_other", "events_other"),
}


class SourceCommand(click.Command):
    """Its help lists its own options first, and then in sections those that all simulations share."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """An unset shell variable gives an empty name, which would be read as the present folder."""
        rest = super().parse_args(ctx, args)
        for each in self.params:
            given = ctx.params.get(each.name or "")
            if each.name in _NAMING_FILES and "" in (given if isinstance(given, tuple) else (given,)):
                raise click.BadParameter("it is empty", ctx, each)
        return rest

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        records = {
            each.name: record
            for each in self.get_params(ctx)
            if isinstance(each, click.Option) and (record := each.get_help_record(ctx))
        }
        shared = {
            heading: [records.pop(name) for name in names if name in records]
            for heading, names in SECTIONS.items()
        }
        for heading, rows in {"Options": list(records.values()), **shared}.items():
            if rows:
                with formatter.section(heading):
                    formatter.write_dl(rows)


def format_option(*machine_formats: str) -> Callable[[Callback], Callback]:
    """`--format`, passed as `output_format`. Text is the default."""
    return click.option(
        "--format",
        "output_format",
        type=click.Choice(["text", *machine_formats], case_sensitive=False),
        default="text",
        show_default=True,
        help="Text is for people; the rest is for programs.",
    )


dialect_option = click.option(
    "--dialect",
    type=click.Choice(["moab", "maui"], case_sensitive=False),
    help="Whose rules to follow.  [default: maui if the file's name contains 'maui', else moab]",
)
settings_option = click.option(
    "--set", "settings", metavar="LINE", multiple=True, help="One more config line; may be repeated."
)
timezone_option = click.option(
    "--tz",
    "timezone",
    metavar="ZONE",
    help="The scheduler's time zone.  [default: the scenario's or the log's own, else UTC]",
)
poll_option = click.option(
    "--poll",
    metavar="SECONDS",
    help="Schedule only on a grid of this step; 0: at every event.",
)

since_option = click.option(
    "--since", metavar="TIME", help="Begin here, with the jobs then running or waiting."
)
until_option = click.option("--until", metavar="TIME", help="Leave out the jobs submitted from then on.")
strict_option = click.option("--strict", is_flag=True, help="Treat a record that cannot be read as an error.")
lenient_option = click.option(
    "--lenient", is_flag=True, help="Go on although input was lost, where the default is to stop."
)
nodes_option = click.option(
    "--nodes",
    metavar="FILE|NxP",
    multiple=True,
    help="The cluster: a node listing, or 256x16. Several are joined.",
)

events_option = click.option(
    "--events",
    metavar="FILE|EVENT",
    multiple=True,
    help="Outages and one-off reservations: a table or listing, or one event, as in "
    "'reservation start=2026-03-02T08:00 end=2026-03-03T18:00 nodes=ALL'. May be repeated.",
)


def _only_once(_context: click.Context, _option: click.Parameter, files: tuple[str, ...]) -> str | None:
    if len(files) > 1:
        raise click.BadParameter("give it once, with all the queues in one file or folder")
    return files[0] if files else None


queues_option = click.option(
    "--queues",
    metavar="FILE",
    multiple=True,
    callback=_only_once,
    help="Torque's queues, as qmgr -c 'print server' prints them.",
)
load_option = click.option(
    "--load",
    metavar="FACTOR",
    type=float,
    default=1.0,
    help="The same jobs with so many times the work, over the same days: 1.2 is a fifth more.",
)

_SOURCE_PARAMETERS = (
    click.argument("path", metavar="SOURCE"),
    nodes_option,
    click.option(
        "--jobs",
        metavar="PATH",
        multiple=True,
        help="A job log or queue listing, or a folder of them, or - for standard input; may be "
        "compressed, and repeated. Or synthetic:85% for made-up jobs of that load.",
    ),
    load_option,
    queues_option,
    events_option,
    click.option(
        "--mode",
        type=click.Choice(["soft-first", "priority-only"], case_sensitive=False),
        help="soft-first serves jobs within their soft limits first, as Moab does; priority-only ranks "
        "all jobs together.  [default: soft-first]",
    ),
    settings_option,
    dialect_option,
    timezone_option,
    poll_option,
    since_option,
    until_option,
    strict_option,
    lenient_option,
)


def source_options(callback: Callback) -> Callback:
    """SOURCE and the options that say how to read it, passed as one `request: Request`."""

    @functools.wraps(callback)
    def gathered(**values: Any) -> Any:
        request = SourceRequest(**{name: values.pop(name) for name in attrs.fields_dict(SourceRequest)})
        return callback(request=request, **values)

    decorated: Callback = gathered
    for parameter in reversed(_SOURCE_PARAMETERS):
        decorated = parameter(decorated)
    return decorated
