"""`moabsim rule`."""

import click

from moabsim.cli.options import format_option
from moabsim.lint.registry import all_rules, find_rule
from moabsim.report.lint.rule_pages import rule_list, rule_text, rules_markdown


@click.command("rule")
@click.argument("rule_id", metavar="[ID]", required=False)
@format_option("markdown")
def command(rule_id: str | None, output_format: str) -> None:
    """Describe the lint rule ID, with examples. With no ID, list all the rules.

    \b
    Example:
      moabsim rule zero-hard-limit
    """
    rules = [find_rule(rule_id)] if rule_id else list(all_rules().values())
    if output_format == "markdown":
        click.echo(rules_markdown(rules))
    else:
        click.echo(rule_text(rules[0]) if rule_id else rule_list(rules))
