"""`moabsim rule`."""

import re

import click

from moabsim.catalog import names
from moabsim.catalog.names import KnownName
from moabsim.catalog.spelling import did_you_mean, nearest
from moabsim.cli.options import format_option
from moabsim.diagnostics import InputError
from moabsim.lint.registry import all_rules, find_rule
from moabsim.lint.rules.names.hints import hint_for
from moabsim.policy.dialect import MAUI, MOAB
from moabsim.report.lint.name_pages import name_markdown, name_text
from moabsim.report.lint.rule_pages import rule_list, rule_text, rules_markdown


@click.command("rule")
@click.argument("words", metavar="[ID | NAME [ATTRIBUTE]]", nargs=-1)
@click.option(
    "--dialect",
    type=click.Choice(["moab", "maui"], case_sensitive=False),
    help="Describe NAME only in this one.",
)
@format_option("markdown")
def command(words: tuple[str, ...], dialect: str | None, output_format: str) -> None:
    """Describe the lint rule ID, or the parameter or attribute NAME. With neither, list the rules.

    For a NAME it gives the meaning, type and default, whether it is simulated, and on what evidence.

    \b
    Examples:
      moabsim rule zero-hard-limit
      moabsim rule BACKFILLPOLICY
      moabsim rule CLASSCFG MAXPROC
    """
    asked = " ".join(words).strip()
    if asked and "-" not in asked.partition("[")[0]:  # every rule's id has one, and no name does
        dialects = [each for each in (MOAB, MAUI) if dialect in (None, each.name)]
        if output_format == "markdown":
            pages = [name_markdown(known, each) for known in _named(asked) for each in dialects]
        else:
            pages = [name_text(known, dialects) for known in _named(asked)]
        click.echo("\n\n".join(pages))
        return
    rules = [find_rule(asked)] if asked else list(all_rules().values())
    if output_format == "markdown":
        click.echo(rules_markdown(rules))
    else:
        click.echo(rule_text(rules[0]) if asked else rule_list(rules))


def _named(asked: str) -> list[KnownName]:
    """The parameter and every attribute of a name. It may be pasted from a file, with index and value."""
    first, second, *_ = [*re.sub(r"\[[^\]]*\]|[-+]?=\S*", " ", asked).upper().split(), "", ""]
    if second and names.attributes(first):
        if known := names.attribute(first, second):
            return [known._replace(parents=(first,))]
        close = hint_for(second, first, False).names
        raise InputError(f"we know no attribute {second} of {first}", help=did_you_mean(close) or None)
    found = [names.parameter(first), *(names.attribute(parent, first) for parent in names.parents_of(first))]
    if not any(found):
        attributes = {name for parent in names.parameters() for name in names.attributes(parent)}
        close = hint_for(first, "", False).names or nearest(first, [*attributes, *all_rules()])
        help = did_you_mean(close) or "`moabsim rule` lists the rules"
        raise InputError(f"we know no rule, parameter or attribute named {asked}", help=help)
    return list(dict.fromkeys(filter(None, found)))
