"""Suppression comments."""

from collections.abc import Iterator

from moabsim.lint.context import Context
from moabsim.lint.registry import WARNING, DraftFinding, all_rules, rule, rule_hint


@rule(
    "unused-suppression",
    moab=WARNING,
    maui=WARNING,
    bad=["USERCFG[ann] MAXJOB=4  # moabsim: ignore=leading-zero"],
    good=["USERCFG[ann] MAXJOB=010  # moabsim: ignore=leading-zero"],
)
def unused_suppression(context: Context) -> Iterator[DraftFinding]:
    """A `moabsim:` comment silences nothing.

    Left in place, it would hide a new mistake on that line. A comment is not reported if its rule
    did not run, for instance for want of `--nodes`.

    Fix: delete the comment, or correct the rule's name.
    """
    for name, span in context.idle_suppressions:
        if not name:
            yield DraftFinding(
                span,
                "this moabsim comment is not understood, so it silences nothing",
                help="write `# moabsim: ignore=RULE` or `# moabsim: ignore-file=RULE`",
            )
        elif name in all_rules():
            yield DraftFinding(
                span, f"{name} finds nothing here to be silenced", help="delete the suppression"
            )
        else:
            yield DraftFinding(span, f"there is no rule named {name}", help=rule_hint(name))
