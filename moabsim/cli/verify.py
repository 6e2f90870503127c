"""`moabsim verify`."""

import re
import shlex
import sys
from fractions import Fraction
from pathlib import Path

import click

from moabsim.cli.options import SOURCE_HELP, SourceCommand, format_option, source_options
from moabsim.cli.output import print_json, print_text
from moabsim.cli.progress import progress
from moabsim.diagnostics import InputError, Span, refuse_to_pass
from moabsim.explain.standing import as_it_stands
from moabsim.figures import parse_member
from moabsim.report.format.text import lines_to_text
from moabsim.report.verify.promise import exemption_lines, promise_words, verification_json, verification_text
from moabsim.report.verify.search import search_json, search_text, search_verdict
from moabsim.sim.options import Mode
from moabsim.source.loading import load_source
from moabsim.source.model import Source
from moabsim.source.request import SourceRequest
from moabsim.syntax.rewrite import check_output, rewrite
from moabsim.times import DAY, format_duration, parse_duration
from moabsim.verify.checking import STAGES, Promise, verify
from moabsim.verify.max_wait import MaxWait
from moabsim.verify.no_later import NoLaterThan, parse_no_later_than
from moabsim.verify.saving import config_to_save, counterexample_text, is_saved_counterexample
from moabsim.verify.search import Effort, search
from moabsim.verify.week_hours import parse_week_hours

_LONGEST_WAIT = 366 * DAY
_USUAL = Effort()


@click.command("verify", cls=SourceCommand, epilog=SOURCE_HELP)
@source_options
@click.option(
    "--no-later-than",
    metavar="QOS=OTHER",
    help="The promise that each job in QOS starts no later than if it alone had asked for OTHER.",
)
@click.option("--max-wait", metavar="DURATION", help="The promise that no job waits longer than this.")
@click.option("--for", "whose", metavar="KIND=NAME", help="Limits --max-wait to one credential: qos=debug.")
@click.option("--share", metavar="PERCENT", help="Only this share of jobs must meet --max-wait: 95%.")
@click.option(
    "--during",
    metavar="HOURS",
    multiple=True,
    help="Limits --max-wait to the jobs submitted in these hours: 'Mon-Fri 09:00-17:00'. May be repeated.",
)
@click.option("--search", "searching", is_flag=True, help="Make up small workloads to break the promise.")
@click.option(
    "--save",
    type=click.Path(path_type=Path),
    metavar="FILE.toml",
    help="Save the smallest counterexample that --search finds, as a scenario.",
)
@click.option("--seed", type=click.IntRange(0), metavar="N", help=f"For --search.  [default: {_USUAL.seed}]")
@click.option(
    "--tries",
    type=click.IntRange(1, 10**9),
    metavar="N",
    help=f"How many workloads --search makes up.  [default: {_USUAL.tries}]",
)
@click.option("--budget", metavar="DURATION", help=f"When --search gives up.  [default: {_USUAL.seconds}s]")
@format_option("json")
def command(
    request: SourceRequest,
    no_later_than: str | None,
    max_wait: str | None,
    whose: str | None,
    share: str | None,
    during: tuple[str, ...],
    searching: bool,
    save: Path | None,
    seed: int | None,
    tries: int | None,
    budget: str | None,
    output_format: str,
) -> None:
    """Check a promise about waiting. The exit status is 1 if it is broken.

    \b
    Examples:
      moabsim verify moab.cfg --jobs accounting/ --no-later-than special=normal
      moabsim verify moab.cfg --no-later-than special=normal --search --save found.toml
      moabsim verify moab.cfg --jobs accounting/ --max-wait 30m --for class=debug \\
          --share 95% --during 'Mon-Fri 09:00-17:00'
    """
    promise = _promise(no_later_than, max_wait, whose, share, during)
    if searching and share is not None:
        raise click.UsageError(
            "--share needs your own jobs: of the few that --search makes up, it says nothing."
        )
    if not searching and (save, seed, tries, budget) != (None,) * 4:
        raise click.UsageError("--save, --seed, --tries and --budget go with --search.")
    seconds = _USUAL.seconds if budget is None else parse_duration(budget)
    source = load_source(request, needs_jobs=False) if searching else as_it_stands(load_source(request))
    source.refuse_unheeded(request.settings)
    if searching:
        effort = Effort(_USUAL.seed if seed is None else seed, tries or _USUAL.tries, seconds)
        if save:
            _refuse_to_save(source, save, Path(request.path))
        broken = _search(source, promise, effort, save, output_format)
    else:
        broken = _verify(source, promise, output_format)
    if broken:
        sys.exit(1)
    refuse_to_pass(source.losses)


def _promise(
    no_later_than: str | None,
    max_wait: str | None,
    whose: str | None,
    share: str | None,
    during: tuple[str, ...],
) -> Promise:
    if no_later_than is not None and max_wait is None:
        for option, given in {"--for": whose, "--share": share, "--during": during or None}.items():
            if given is not None:
                raise click.UsageError(f"{option} goes with --max-wait.")
        return parse_no_later_than(no_later_than)
    if max_wait is None or no_later_than is not None:
        raise click.UsageError("Give one promise: --no-later-than special=normal, or --max-wait 4h.")
    if (seconds := parse_duration(max_wait)) > _LONGEST_WAIT:
        raise InputError(f"a wait of {max_wait} is above the limit of one year")
    subject = None if whose is None else parse_member(whose)
    return MaxWait(
        seconds, subject, _share("100%" if share is None else share), (*map(parse_week_hours, during),)
    )


def _share(text: str) -> Fraction:
    """`95%`, `95` and `0.95` are the same."""
    if found := re.fullmatch(r"\s*([0-9]{1,3}(?:\.[0-9]{1,9})?|\.[0-9]{1,9}) *(%?)\s*", text):
        number = Fraction(found[1])
        if 0 < (share := number / 100 if found[2] or number > 1 else number) <= 1:
            return share
    raise InputError(f"{text!r} is not a share of jobs", help="give a percentage above 0, as in 95%")


def _verify(source: Source, promise: Promise, output_format: str) -> bool:
    """Whether the promise is broken; `_search` tells the same."""
    with progress(f"Checking jobs, {STAGES} times over", STAGES * len(source.workload.jobs)) as report:
        verification = verify(source, promise, report)
    if output_format == "json":
        print_json(verification_json(verification), source, verification.schedule)
        sys.stderr.write(lines_to_text(exemption_lines(verification.check)))
    else:
        print_text(verification_text(verification), source, verification.schedule)
    return bool(verification.violations)


def _search(source: Source, promise: Promise, effort: Effort, save: Path | None, output_format: str) -> bool:
    with progress("Workloads tried", effort.tries) as report:
        result = search(source, promise, effort, report)
    saved, again = None, ""
    if save and result.counterexample:
        saved, asked = str(save), _as_options(promise, source)
        title = f"Breaks the promise that {promise_words(promise)}"
        origin = shlex.join(["moabsim", "verify", *asked, "--search", "--seed", str(effort.seed)])
        rewrite(save, counterexample_text(result.counterexample, title, origin))
        again = shlex.join(["moabsim", "verify", saved, *asked])
    if output_format == "json":
        print_json(search_json(result, saved), source)
        sys.stderr.write(lines_to_text(search_verdict(result)))
    else:
        print_text(search_text(result, saved, again), source)
    return result.counterexample is not None


def _refuse_to_save(source: Source, save: Path, read: Path) -> None:
    config_to_save(source)
    if save.suffix.lower() != ".toml":
        raise InputError("a scenario's name must end in .toml", Span(str(save)))
    if save.exists() and save.samefile(read):
        raise InputError("--save would replace the scenario that is being searched", Span(str(save)))
    check_output(save, is_saved_counterexample, "a counterexample")


def _as_options(promise: Promise, source: Source) -> list[str]:
    mode = [] if source.options.mode is Mode.SOFT_FIRST else ["--mode", source.options.mode.value]
    if isinstance(promise, NoLaterThan):
        return ["--no-later-than", f"{promise.qos}={promise.otherwise}", *mode]
    whose = ["--for", "=".join(promise.subject)] if promise.subject else []
    during = [word for hours in promise.during for word in ("--during", hours.text)]
    return ["--max-wait", format_duration(promise.seconds), *whose, *during, *mode]
