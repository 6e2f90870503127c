"""Job templates."""

import re
from collections.abc import Iterator

from moabsim.catalog.spelling import did_you_mean
from moabsim.lint.citing import last_settings, quoted
from moabsim.lint.context import Context
from moabsim.lint.registry import WARNING, DraftFinding, rule
from moabsim.lint.rules.access.lists import Lookalikes
from moabsim.lint.wording import cited
from moabsim.policy.model import Setting
from moabsim.policy.model.credentials import DEFAULT
from moabsim.policy.model.templates import Template, TemplateMatch
from moabsim.syntax.statements import Word

_ROLES = ("JMIN", "JMAX", "JDEF", "JSET")
_TEMPLATES = "JOBCFG[guest.min] ACCOUNT=guests\nJOBCFG[guest.set] FLAGS=PREEMPTEE\n"
_MATCH = "JOBMATCHCFG[guest] JMIN=guest.min JSET=guest.set\n"


def _defined(context: Context) -> dict[str, Word]:
    """Each at its first line."""
    lines = (statement for statement, known in reversed(context.statements) if known.name == "JOBCFG")
    return {statement.index.text: statement.index for statement in lines if statement.index}


@rule(
    "undefined-template",
    moab=WARNING,
    maui=None,
    bad=[_TEMPLATES + _MATCH.replace("=guest.set", "=guests.set")],
    good=[_TEMPLATES + _MATCH],
    from_absence=True,
)
def undefined_template(context: Context) -> Iterator[DraftFinding]:
    """`JOBMATCHCFG` names a template that has no `JOBCFG` line.

    moabsim then leaves the whole match out. What Moab does is unknown.

    Fix: correct the name, or define the template.
    """
    defined = _defined(context)
    lookalikes = Lookalikes(defined)
    for setting in last_settings(context) if not context.unsure_of("JOBCFG") else ():
        if setting.name in _ROLES and setting.text and setting.text not in defined:
            meant = lookalikes.of(setting.text)
            yield DraftFinding(
                setting.span,
                f"{quoted(context, setting.span)} names a template that no JOBCFG defines",
                did_you_mean([meant]) if meant else f"add a JOBCFG[{setting.text}] line",
            )


@rule(
    "unused-template",
    moab=WARNING,
    maui=None,
    bad=[_TEMPLATES],
    good=[
        _TEMPLATES + _MATCH,
        _TEMPLATES + _MATCH.replace("=guest.set", "=guests.set"),
        "JOBCFG[DEFAULT] WCLIMIT=01:00:00",
        "JOBCFG[big] SELECT=TRUE TEMPLATEDEPEND=AFTEROK:setup\nJOBCFG[setup] WCLIMIT=00:10:00",
    ],
    from_absence=True,
)
def unused_template(context: Context) -> Iterator[DraftFinding]:
    """Nothing matches a job template, and users may not ask for it.

    No `JOBMATCHCFG` or other setting names it, and it lacks `SELECT=TRUE`, so it applies to no job.

    Fix: add a `JOBMATCHCFG` line, or delete the template.
    """
    if not (defined := _defined(context)) or context.unsure_of(*_ROLES, "JOBMATCHCFG", "SELECT"):
        return
    used = {word for setting in context.settings for word in re.split(r"""[\s,:+='"]""", setting.text)}
    used.update(each.object_name for each in context.written("SELECT") if each.text.upper() != "FALSE")
    misspelt = (each.text for each in context.written(*_ROLES) if each.text not in defined)
    used.update(map(Lookalikes(defined).of, misspelt))
    for name, word in defined.items():
        if name not in used and name != DEFAULT:
            yield DraftFinding(
                word.span,
                f"no JOBMATCHCFG names the template {name}, so it applies to no job",
                help="name it in a JOBMATCHCFG line, or add SELECT=TRUE so that users can ask for it",
            )


@rule(
    "match-never-applies",
    moab=WARNING,
    maui=None,
    bad=[
        _TEMPLATES + "JOBMATCHCFG[guest] JMAX=guest.min JMIN=guest.min JSET=guest.set",
        _TEMPLATES + "JOBCFG[lo] TASKS=64\nJOBCFG[hi] TASKS=8\nJOBMATCHCFG[a] JMIN=lo JMAX=hi JSET=guest.set",
        _TEMPLATES + "JOBMATCHCFG[all] JDEF=guest.set FLAGS=BREAK\n" + _MATCH,
    ],
    good=[
        _TEMPLATES + _MATCH,
        _TEMPLATES + "JOBCFG[lo] TASKS=8\nJOBCFG[hi] TASKS=8\nJOBMATCHCFG[a] JMIN=lo JMAX=hi JSET=guest.set",
        _TEMPLATES + _MATCH + "JOBMATCHCFG[all] JDEF=guest.set FLAGS=BREAK",
    ],
)
def match_never_applies(context: Context) -> Iterator[DraftFinding]:
    """No job can fit a `JOBMATCHCFG`.

    Its `JMIN` asks for more than its `JMAX` allows, or for a credential that `JMAX` excludes. Or an
    earlier match fits every job, and has `FLAGS=BREAK`.

    Fix: correct the templates, or move the match up.
    """
    templates, catch_all = context.policy.templates, None
    for match in context.policy.template_matches:
        title = f"JOBMATCHCFG[{match.name}]"
        if catch_all:
            message = (
                f"no job reaches {title}: JOBMATCHCFG[{catch_all.name}] fits every job, and has FLAGS=BREAK"
            )
            yield DraftFinding(
                match.span, message, "move it above", cited([catch_all.span], "fits every job")
            )
        elif match.least and match.most:
            for least, most in _clashes(templates[match.least.value], templates[match.most.value]):
                yield DraftFinding(
                    match.span,
                    f"no job fits {title}: its JMIN has {quoted(context, least.span)}, "
                    f"and its JMAX has {quoted(context, most.span)}",
                    help="a job must reach JMIN, stay within JMAX, and have no credential that JMAX names",
                    related=cited([least.span], "needed") + cited([most.span], "rules that out"),
                )
        elif _fits_all(match, context):
            catch_all = match


def _fits_all(match: TemplateMatch, context: Context) -> bool:
    return match.last and not (match.least or match.most or context.unsure_of("JMIN", "JMAX"))


def _clashes(least: Template, most: Template) -> Iterator[tuple[Setting[object], Setting[object]]]:
    for measure, amount in least.amounts.items():
        if (allowed := most.amounts.get(measure)) and allowed.value < amount.value:
            yield amount, allowed
    for kind, names in least.credentials.items():
        if (excluded := most.credentials.get(kind)) and set(names.value) <= set(excluded.value):
            yield names, excluded
