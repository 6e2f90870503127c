"""`moabsim lint`."""

import os
import sys
from collections.abc import Mapping

import attrs
import click

from moabsim.cli.main import UNUSABLE_INPUT
from moabsim.cli.options import dialect_option, format_option
from moabsim.diagnostics import Finding, InputError, Severity, printable
from moabsim.lint.fixes import fix_all
from moabsim.lint.registry import find_rule
from moabsim.lint.runner import lint_document
from moabsim.lint.settings import FILE_NAME, LintSettings, read_settings, settings_for
from moabsim.policy.loading import dialect_for
from moabsim.report.errors import describe
from moabsim.report.findings import counted, diff_text, findings_text, summary_text
from moabsim.syntax.files import read_stream, read_text, to_bytes
from moabsim.syntax.parser import parse
from moabsim.syntax.source import SourceLines
from moabsim.syntax.statements import Document
from moabsim.workload.model import Cluster

STDIN = "-"


@attrs.frozen
class _Config:
    """One FILE argument, with all that decides what is found in it."""

    name: str
    text: str
    settings: LintSettings
    nodes: Cluster | None

    def lint(self, changed: Mapping[str, str]) -> tuple[Document, list[Finding]]:
        dialect = dialect_for(self.name, self.settings.dialect)
        document = parse(
            changed.get(self.name, self.text),
            self.name,
            read=lambda path: changed[path] if path in changed else read_text(path),
            maui=dialect.name == "maui",
        )
        select, ignore = self.settings.select, self.settings.ignore
        return document, lint_document(document, dialect, nodes=self.nodes, select=select, ignore=ignore)


def _rule_ids(ctx: click.Context, param: click.Parameter, values: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(find_rule(id).id for value in values for id in value.replace(",", " ").split())


@click.command("lint")
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@dialect_option
@click.option("--nodes", metavar="FILE|NxP", help="Also check the policy against this cluster.")
@click.option(
    "--select", metavar="RULES", multiple=True, callback=_rule_ids, help="Run only these rules: a,b,c."
)
@click.option("--ignore", metavar="RULES", multiple=True, callback=_rule_ids, help="Do not run these rules.")
@click.option("--settings", metavar="FILE", help=f"Use this in place of the nearest {FILE_NAME}.")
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
    select: tuple[str, ...],
    ignore: tuple[str, ...],
    settings: str | None,
    fix: bool,
    unsafe_fixes: bool,
    diff: bool,
    stdin_filename: str,
    output_format: str,
) -> None:
    """Find mistakes in a moab.cfg or maui.cfg, or in a template of one. A FILE of - is standard input.

    Exits with 1 if there is an error or a warning, and with 2 if a file cannot be read.

    \b
    Examples:
      moabsim lint moab.cfg
      moabsim lint maui.cfg --nodes pbsnodes.txt --ignore deprecated-parameter
      moabsim lint moab.cfg --diff --unsafe-fixes
    """
    if diff and output_format != "text":
        raise click.UsageError("--diff prints a diff, so it cannot be combined with --format")
    if fix and not diff and STDIN in files:
        raise click.UsageError("--fix cannot rewrite standard input; use --diff")
    cluster = _cluster(nodes) if nodes else None
    given = read_settings(settings) if settings else None
    findings: dict[Finding, None] = {}  # a file that two configs include is reported once
    texts: dict[str, str] = {}
    unusable = False
    for path in dict.fromkeys(files):
        name = stdin_filename if path == STDIN else path
        try:
            text = read_stream(sys.stdin.buffer, name) if path == STDIN else read_text(path)
            config = _Config(
                name, text, _combined(given or settings_for(name), select, ignore, dialect), cluster
            )
            document, found = config.lint({})
            if fix or diff:
                changed = _fix(config, document, unsafe=unsafe_fixes, write=not diff)
                document, found = config.lint(changed) if changed and not diff else (document, found)
                found = found if not diff else [f for f in found if f.fix and (unsafe_fixes or f.fix.safe)]
        except InputError as error:
            click.echo(describe(error), err=True)
            unusable = True
            continue
        texts |= document.texts
        findings |= dict.fromkeys(found)
    if not diff and (texts or output_format != "text"):
        _print(list(findings), texts, output_format)
    failed = any(diff or finding.severity is not Severity.NOTE for finding in findings)
    ctx.exit(UNUSABLE_INPUT if unusable else int(failed))


def _cluster(spec: str) -> Cluster:
    from moabsim.workload.clusters import read_cluster

    return read_cluster(spec)


def _combined(
    settings: LintSettings, select: tuple[str, ...], ignore: tuple[str, ...], dialect: str | None
) -> LintSettings:
    """Options win: a rule that --select names runs even if the settings file ignores it."""
    ignored = tuple(id for id in settings.ignore if id not in select) + ignore
    return LintSettings(select or settings.select, ignored, dialect or settings.dialect)


def _fix(config: _Config, document: Document, *, unsafe: bool, write: bool) -> dict[str, str]:
    changed, count = fix_all(config.lint, unsafe=unsafe)
    for file, text in changed.items():
        if write:
            from moabsim.syntax.rewrite import rewrite

            rewrite(file, text)
        else:
            old = document.texts[file] if file in document.texts else read_text(file)
            click.echo(to_bytes(diff_text(file, old, text)), nl=False)
    files = printable(", ".join(changed) or config.name)
    click.echo(f"{'Made' if write else 'Would make'} {counted(count, 'fix', 'fixes')} in {files}.", err=True)
    return changed


def _print(findings: list[Finding], texts: Mapping[str, str], output_format: str) -> None:
    if output_format == "text":
        parts = (findings_text(findings, SourceLines(texts)), summary_text(findings))
        click.echo("\n\n".join(filter(None, parts)), color=False if os.environ.get("NO_COLOR") else None)
        return
    from moabsim.report.findings_formats import findings_github, findings_json, findings_sarif

    write = {"json": findings_json, "sarif": findings_sarif, "github": findings_github}[output_format]
    if output := write(findings):
        click.echo(output)
