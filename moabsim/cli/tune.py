"""`moabsim tune`."""

import math
import re
import sys
from pathlib import Path

import click

from moabsim.cli.html import html_option, write_tuning_page
from moabsim.cli.options import SOURCE_HELP, SourceCommand, format_option, source_options
from moabsim.cli.output import print_json, print_text
from moabsim.cli.progress import progress
from moabsim.diagnostics import InputError, printable, refuse_to_pass
from moabsim.explain.standing import as_it_stands
from moabsim.figures import parse_figure, parse_threshold
from moabsim.report.format.text import lines_to_text
from moabsim.report.tune import failure_lines, tuning_json, tuning_text
from moabsim.source.loading import load_source
from moabsim.source.request import SourceRequest
from moabsim.tune.axes import MAX_TRIALS, parse_axis
from moabsim.tune.results import MEAN_WAIT, Goal
from moabsim.tune.tuning import tune
from moabsim.tune.workers import MAX_WORKERS, dask_workers, local_workers

_MOST_HELD_OUT = 90


@click.command("tune", cls=SourceCommand, epilog=SOURCE_HELP)
@source_options
@click.option(
    "--vary",
    metavar="NAME=VALUES",
    multiple=True,
    required=True,
    help="A parameter, an attribute, 'mode', 'nodes' or 'load', and its values: a,b,c, or 0..100+25, "
    "or 1..1000x10, or pairs "
    f"as in 8,32;16,32. May be repeated: every combination is tried, up to {MAX_TRIALS:,}.",
)
@click.option(
    "--objective",
    metavar="FIGURE",
    multiple=True,
    default=[str(MEAN_WAIT)],
    show_default=True,
    help="What to make best, such as p95_wait or qos=long:max_wait. Further ones join the trade-off front.",
)
@click.option(
    "--require",
    metavar="THRESHOLD",
    multiple=True,
    help="Choose only a setting of which this is true: 'max_wait<=2d', 'qos=long:p95_wait<+10%'. "
    "May be repeated.",
)
@click.option(
    "--hold-out",
    metavar="PERCENT",
    default=f"{Goal().hold_out}%",
    show_default=True,
    help="The last part of the jobs, which only tests the choice.",
)
@click.option(
    "--workers",
    type=click.IntRange(1, MAX_WORKERS),
    metavar="N",
    help="Processes on this machine.  [default: half the processors, at most 8; or all of a batch job's]",
)
@click.option("--scheduler", metavar="ADDRESS", help="Run the trials on this Dask cluster instead.")
@click.option(
    "--journal",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Keep finished trials here, for later sweeps too.  [default: in ~/.cache, until the sweep ends]",
)
@html_option
@format_option("json")
def command(
    request: SourceRequest,
    vary: tuple[str, ...],
    objective: tuple[str, ...],
    require: tuple[str, ...],
    hold_out: str,
    workers: int | None,
    scheduler: str | None,
    journal: Path | None,
    html: Path | None,
    output_format: str,
) -> None:
    """Try values for weights, limits, the mode, the nodes or the load, and show the trade-offs.

    An interrupted sweep resumes when the same command is run again. The exit status is 1 if no setting
    qualifies.

    \b
    Examples:
      moabsim tune moab.cfg --jobs accounting/ --vary 'XFACTORWEIGHT=0,10,100,1000'
      moabsim tune moab.cfg --jobs accounting/ --vary 'QOSCFG[special].MAXPROC=8..32+8,-1;' \\
          --vary mode=soft-first,priority-only --require 'max_wait<=+10%'
      moabsim tune moab.cfg --jobs accounting/ --vary nodes=100..140+10 --require 'p95_wait<=4h'
    """
    if workers and scheduler is not None:
        raise click.UsageError("--workers is for this machine and --scheduler for a cluster: give only one.")
    axes = [parse_axis(text) for text in vary]
    goal = Goal(tuple(map(parse_figure, objective)), tuple(map(parse_threshold, require)), _percent(hold_out))
    source = as_it_stands(load_source(request))
    source.refuse_unheeded(request.settings)
    hands = local_workers(workers) if scheduler is None else dask_workers(scheduler, _tell)
    with progress("Runs", 1 + math.prod(len(axis.values) for axis in axes)) as report:
        tuning = tune(source, axes, goal, hands, journal, report, _tell)
    if output_format == "json":
        print_json(tuning_json(tuning), tuning.source, tuning.admission)
        sys.stderr.write(lines_to_text(failure_lines(tuning)))
    else:
        print_text(tuning_text(tuning), tuning.source, tuning.admission)
    if html:
        write_tuning_page(html, tuning)
    refuse_to_pass(source.losses)
    if tuning.best is None:
        sys.exit(1)


def _percent(text: str) -> int:
    found = re.fullmatch(r"\s*([0-9]{1,2}) *%?\s*", text)
    if not found or int(found[1]) > _MOST_HELD_OUT:
        raise InputError(f"cannot hold out {text!r}", help=f"give a percentage from 0% to {_MOST_HELD_OUT}%")
    return int(found[1])


def _tell(news: str) -> None:
    click.echo(printable(news), err=True)
