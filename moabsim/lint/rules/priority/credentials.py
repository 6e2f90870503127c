"""The priorities of credentials, and their weights."""

import re
from collections.abc import Iterator

from moabsim.catalog.spelling import nearest
from moabsim.lint.citing import and_more, quoted
from moabsim.lint.context import Context
from moabsim.lint.registry import NOTE, WARNING, DraftFinding, rule
from moabsim.lint.rules.priority.components import component_named, priorities
from moabsim.lint.wording import cited
from moabsim.policy.model import Kind


@rule(
    "priority-without-weight",
    moab=NOTE,
    maui=WARNING,
    bad=["QOSCFG[urgent] PRIORITY=5000", "USERWEIGHT 0\nUSERCFG[ann] PRIORITY=10"],
    good=["QOSWEIGHT 1\nQOSCFG[urgent] PRIORITY=5000", "QOSCFG[normal] PRIORITY=0"],
    from_absence=True,
)
def priority_without_weight(context: Context) -> Iterator[DraftFinding]:
    """A credential has a `PRIORITY`, but its kind has no weight.

    In Maui `USERWEIGHT`, `GROUPWEIGHT`, `ACCOUNTWEIGHT`, `QOSWEIGHT` and `CLASSWEIGHT` default to 0.
    Moab's manual gives both 0 and 1. With the weight written as 0, this is a warning for Moab too.

    Fix: write the weight out.
    """
    if not (component := component_named(context, "CREDWEIGHT")):
        return
    for kind, written in priorities(context).items():
        name = f"{kind.name}WEIGHT"
        weight, lines = component.parts[name], [each.span for each in written if each.span]
        if not lines or (weight.value and (weight.span or not component.weight.value)):
            continue
        subject = quoted(context, lines[0]) + and_more(len(lines), "priority", "priorities")
        if weight.value:
            message = (
                f"{subject} may count for nothing: {name} is unset, and Moab's manual gives both 0 and 1"
            )
        else:
            why = "is 0" if weight.span else "is unset, and defaults to 0"
            message = f"{subject} will count for nothing: {name} {why}"
        yield DraftFinding(
            lines[0],
            message,
            help=f"write {name} 1" + ("" if component.weight.value else ", and CREDWEIGHT 1 in place of 0"),
            related=cited([weight.span], "the weight") + cited(lines[1:], "likewise"),
            severity=WARNING if weight.span else None,
        )


def _attempts_priority(context: Context, kind: Kind) -> bool:
    """Whether a line of this kind has a PRIORITY that is misspelt or misplaced."""
    parameter = f"{kind.name}CFG"
    lines = (
        context.source.written(statement.span).partition("#")[0]
        for statement in context.document.statements
        if statement.name.text.upper() == parameter
    )
    return parameter in context.botched or (
        "PRIORITY" in context.botched and any(nearest("PRIORITY", re.findall(r"\w+", line)) for line in lines)
    )


@rule(
    "weight-without-priority",
    moab=NOTE,
    maui=NOTE,
    bad=["GROUPWEIGHT 50"],
    good=[
        "GROUPWEIGHT 50\nGROUPCFG[staff] PRIORITY=10",
        "CLASSWEIGHT 50",
        "GROUPWEIGHT 50\nGROUPCFG[staff] PRIOTIRY=10",
    ],
    from_absence=True,
)
def weight_without_priority(context: Context) -> Iterator[DraftFinding]:
    """A kind of credential has a weight, but none of that kind has a `PRIORITY`.

    The weight multiplies 0. `CLASSWEIGHT` is not reported, since the resource manager can supply the
    priorities of classes.

    Fix: add a priority, or delete the weight.
    """
    credential = context.policy.priority.credential
    for kind, written in priorities(context).items():
        weight = credential.parts[kind.name].weight
        if written or kind is Kind.CLASS or not (weight.value and weight.span and credential.weight.value):
            continue
        if not _attempts_priority(context, kind):
            yield DraftFinding(
                weight.span,
                f"{quoted(context, weight.span)} multiplies 0: no {kind.name}CFG line gives a PRIORITY",
                help=f"add PRIORITY= to a {kind.name}CFG line, or delete this one",
            )
