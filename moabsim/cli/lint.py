"""`moabsim lint`."""

import sys
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import PurePath
from typing import NamedTuple

import attrs
import click

from moabsim.cli.main import UNUSABLE_INPUT
from moabsim.cli.options import dialect_option, format_option, queues_option
from moabsim.diagnostics import Finding, InputError, Severity, Span, printable
from moabsim.lint.baseline import new_findings
from moabsim.lint.check import Checked, Config, at_least, check, is_scenario, read_config
from moabsim.lint.fixes import Linter, fix_all
from moabsim.lint.registry import find_rule
from moabsim.lint.settings import FILE_NAME, LintSettings, read_settings, settings_for
from moabsim.phrases import counted
from moabsim.policy.model.queues import Queues
from moabsim.process import collector_paused
from moabsim.report.lint.text import diff_text, findings_text, summary_text
from moabsim.syntax.files import read_stream, read_text, to_bytes
from moabsim.syntax.recognition import is_slurm_conf
from moabsim.syntax.source import SourceLines
from moabsim.workload.model import Cluster

STDIN = "-"
NEVER = "never"
_PIPED_BASELINE = "<baseline>"


class _Site(NamedTuple):
    nodes: Cluster | None
    queues: Queues | None


def _rule_ids(ctx: click.Context, param: click.Parameter, values: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(find_rule(id).id for value in values for id in value.replace(",", " ").split())


@click.command("lint")
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@dialect_option
@click.option("--nodes", metavar="FILE|NxP", help="Also check the policy against this cluster.")
@queues_option
@click.option("--baseline", metavar="OLD.cfg", help="Leave out the findings that this older file has too.")
@click.option(
    "--fail-on",
    type=click.Choice([*map(str, Severity), NEVER], case_sensitive=False),
    default=str(Severity.WARNING),
    show_default=True,
    help="Exit with 1 on a finding of this severity or a graver one.",
)
@click.option(
    "--select", metavar="RULES", multiple=True, callback=_rule_ids, help="Run only these rules: a,b,c."
)
@click.option("--ignore", metavar="RULES", multiple=True, callback=_rule_ids, help="Do not run these rules.")
@click.option(
    "--settings-file", "settings", metavar="FILE", help=f"Use this in place of the nearest {FILE_NAME}."
)
@click.option("--fix", is_flag=True, help="Make the fixes that leave scheduling as it is.")
@click.option(
    "--unsafe-fixes", is_flag=True, help="With --fix or --diff, also those that wake a dead setting."
)
@click.option("--diff", is_flag=True, help="Print the fixes as a diff, and change nothing.")
@click.option(
    "--stdin-filename",
    metavar="PATH",
    default="<stdin>",
    help="The name of what - reads. It decides the dialect, and where includes are found.",
)
@format_option("json", "sarif", "github")
@click.pass_context
def command(
    ctx: click.Context,
    files: tuple[str, ...],
    dialect: str | None,
    nodes: str | None,
    queues: str | None,
    baseline: str | None,
    fail_on: str,
    select: tuple[str, ...],
    ignore: tuple[str, ...],
    settings: str | None,
    fix: bool,
    unsafe_fixes: bool,
    diff: bool,
    stdin_filename: str,
    output_format: str,
) -> None:
    """Find mistakes in a moab.cfg or maui.cfg, a template of one, or the policy of a scenario.

    A slurm.conf is read as Slurm's, for what cannot be read and what is not simulated.

    A FILE or OLD.cfg of - is standard input. Exits with 1 if there is an error or a warning, and
    with 2 if a file cannot be read.

    \b
    Examples:
      moabsim lint moab.cfg
      moabsim lint maui.cfg --nodes pbsnodes.txt --queues qmgr.txt --ignore deprecated-parameter
      moabsim lint moab.cfg --baseline deployed/moab.cfg --fail-on error
      moabsim lint moab.cfg --diff --unsafe-fixes
    """
    if diff and output_format != "text":
        raise click.UsageError("--diff prints a diff, so it cannot be combined with --format")
    if fix and not diff and STDIN in files:
        raise click.UsageError("--fix cannot rewrite standard input; use --diff")
    if (fix or diff) and any(map(is_scenario, files)):
        raise click.UsageError("--fix and --diff work on config files, not on scenarios")
    if baseline == STDIN and STDIN in files:
        raise click.UsageError("standard input can be FILE or --baseline, but not both")
    older = None if baseline is None else _read(baseline, _PIPED_BASELINE, None)
    site = _Site(None if nodes is None else _cluster(nodes), None if queues is None else _queues(queues))
    given = None if settings is None else read_settings(settings)
    findings: dict[Finding, None] = {}  # a file that two configs include is reported once
    texts: dict[str, str] = {}
    unusable: list[InputError] = []
    differs = False
    left_out = 0
    for path in dict.fromkeys(files):
        try:
            config = _read(path, stdin_filename, dialect)
            chosen = _combined(given or settings_for(config.name), select, ignore)
            config = attrs.evolve(config, dialect=config.dialect or chosen.dialect or _dialect(config, older))
            lint = partial(_check, config, chosen, site)
            old = _check_baseline(older, config.dialect, chosen, site) if older else None
            mendable = partial(_only_new, lint, old)
            if diff:
                differs |= bool(_fix(config, mendable, unsafe=unsafe_fixes, write=False))
                continue
            checked = lint(_fix(config, mendable, unsafe=unsafe_fixes, write=True) if fix else {})
        except InputError as error:
            click.echo(error.describe(), err=True)
            unusable.append(error)
            continue
        found = new_findings(old, checked) if old else checked.findings
        left_out += len(checked.findings) - len(found)
        texts |= checked.document.texts
        findings |= dict.fromkeys(found)
    if not diff and (texts or output_format != "text"):
        _print(list(findings), unusable, texts, output_format, left_out)
    failed = differs or (fail_on != NEVER and any(at_least(f.severity, Severity(fail_on)) for f in findings))
    ctx.exit(UNUSABLE_INPUT if unusable else int(failed))


def _read(path: str, stdin_filename: str, dialect: str | None) -> Config:
    if path != STDIN:
        return read_config(path, dialect)
    if sys.stdin is None:
        raise InputError("standard input is closed", Span(stdin_filename))
    return Config(stdin_filename, read_stream(sys.stdin.buffer, stdin_filename), dialect)


def _dialect(config: Config, older: Config | None) -> str:
    """By the file's name, or else the baseline's. A guess is said aloud."""
    if is_slurm_conf(config.name, config.text):
        return "slurm"
    names = [PurePath(each.name).name.lower() for each in (config, older) if each]
    if named := next((word for name in names for word in ("maui", "moab") if word in name), None):
        return named
    if not is_scenario(config.name):
        guess = "read in dialect moab, as its name does not say; for a maui.cfg, give --dialect maui"
        click.echo(printable(f"{config.name}: note: {guess}"), err=True)
    return "moab"


@collector_paused()
def _check_baseline(config: Config, dialect: str | None, settings: LintSettings, site: _Site) -> Checked:
    def read(path: str) -> str:
        if config.name == _PIPED_BASELINE:  # the files at hand are the new ones, and would hide a change
            raise InputError("standard input has no folder")
        return read_text(path)

    old = check(
        attrs.evolve(config, dialect=dialect), settings, nodes=site.nodes, queues=site.queues, read=read
    )
    for problem in old.document.problems:
        if problem.code == "include-not-read":
            warning = f"{problem.span}: warning: {problem.message}; any findings in it count as new"
            click.echo(printable(warning), err=True)
    return old


def _only_new(
    lint: Callable[[Mapping[str, str]], Checked], old: Checked | None, changed: Mapping[str, str]
) -> Checked:
    checked = lint(changed)
    return checked._replace(findings=new_findings(old, checked)) if old else checked


@collector_paused()
def _check(config: Config, settings: LintSettings, site: _Site, changed: Mapping[str, str]) -> Checked:
    """As if the files in `changed` held those texts."""
    config = attrs.evolve(config, text=changed.get(config.name, config.text))
    return check(
        config,
        settings,
        nodes=site.nodes,
        queues=site.queues,
        read=lambda path: changed[path] if path in changed else read_text(path),
    )


def _cluster(spec: str) -> Cluster:
    from moabsim.workload.clusters import read_cluster

    cluster = read_cluster(spec)
    for skipped in cluster.skipped:
        left_out = f"{counted(skipped.count, 'record')} left out: {skipped.reason}"
        click.echo(printable(f"{spec}: warning: {left_out}"), err=True)
    return cluster


def _queues(path: str) -> Queues:
    from moabsim.policy.torque.reading import read_queues

    return read_queues(path)


def _combined(settings: LintSettings, select: tuple[str, ...], ignore: tuple[str, ...]) -> LintSettings:
    """Options win: a rule that --select names runs even if the settings file ignores it."""
    ignored = tuple(id for id in settings.ignore if id not in select) + ignore
    return LintSettings(select or settings.select, ignored, settings.dialect)


def _fix(config: Config, lint: Linter, *, unsafe: bool, write: bool) -> dict[str, str]:
    changed, count = fix_all(lint, unsafe=unsafe)
    for file, text in changed.items():
        if write:
            from moabsim.syntax.rewrite import rewrite

            rewrite(file, text)
        else:
            old = config.text if file == config.name else read_text(file)
            click.echo(to_bytes(diff_text(file, old, text)), nl=False)
    files = printable(", ".join(changed) or config.name)
    click.echo(f"{'Made' if write else 'Would make'} {counted(count, 'fix', 'fixes')} in {files}.", err=True)
    return changed


def _print(
    findings: list[Finding],
    unusable: list[InputError],
    texts: Mapping[str, str],
    output_format: str,
    left_out: int,
) -> None:
    if output_format == "text":
        unchecked = f" {counted(len(unusable), 'file')} could not be checked." if unusable else ""
        parts = (findings_text(findings, SourceLines(texts)), summary_text(findings, left_out) + unchecked)
        click.echo("\n\n".join(filter(None, parts)))
        return
    from moabsim.report.lint.formats import findings_github, findings_json, findings_sarif

    write = {"json": findings_json, "sarif": findings_sarif, "github": findings_github}[output_format]
    if output := write(findings, unusable):
        click.echo(output)
