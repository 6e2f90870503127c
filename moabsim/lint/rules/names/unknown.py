"""Names of parameters and attributes."""

from collections.abc import Iterator

from moabsim.catalog.names import attribute, parameter, parents_of
from moabsim.catalog.spelling import did_you_mean
from moabsim.lint.context import Context
from moabsim.lint.registry import ERROR, NOTE, WARNING, DraftFinding, rule
from moabsim.lint.rules.names.hints import Hint, hint_for
from moabsim.lint.rules.names.known import flags_name, is_misnamed_flags
from moabsim.policy.dialect import Behaviour
from moabsim.policy.read.sheet import CREDENTIAL_PARAMETERS
from moabsim.policy.read.written import title

_ADVICE = {
    "ENFORCERESOURCELIMITS": "delete it: RESOURCELIMITPOLICY alone turns enforcement on",
    "INCLUDE": "write #INCLUDE and one path",
}


@rule(
    "unknown-parameter",
    moab=WARNING,
    maui=ERROR,
    bad=["QUEUETIMEWIEGHT 10", "USRCFG[ann] MAXJOB=4", "FSTARGET 10", "ENFORCERESOURCELIMITS ON"],
    good=["QUEUETIMEWEIGHT 10", "<%= name %> 10"],
    misread=True,
)
def unknown_parameter(context: Context) -> Iterator[DraftFinding]:
    """A line starts with a name that the scheduler does not know.

    The line is skipped without a word. Our list of Moab's parameters is incomplete, so for Moab this
    is a warning only if a known name is close, and otherwise a note.

    Fix: correct the name.
    """
    for statement in context.document.statements:
        name = statement.name.text
        if statement.name.templated or parameter(name):
            continue
        close, misspelt = hint_for(name.upper(), "", context.has(Behaviour.MAUI_VOCABULARY))
        misplaced = attribute("USERCFG", name) or attribute("CLASSCFG", name)
        if misplaced:
            close = []
            help = f"{misplaced.name} is an attribute: write it as {misplaced.name}=... on a line such as "
            help += f"{misplaced.parents[0]}[name], or end the line above with a backslash"
        else:
            help = did_you_mean(close) or _ADVICE.get(name.upper(), "check it against your manual")
        if context.has(Behaviour.MAUI_VOCABULARY):
            message = f"Maui has no parameter {name}, and skips this line"
        else:
            message = f"{name} is not a known parameter; unless Moab knows it, this line is skipped"
        severity = None if context.has(Behaviour.MAUI_VOCABULARY) or misspelt or misplaced else NOTE
        yield DraftFinding(
            statement.name.span, message, help, severity=severity, meant=close[0] if close else ""
        )


@rule(
    "unknown-attribute",
    moab=WARNING,
    maui=ERROR,
    bad=["GROUPCFG[chem] MAXJOBS=40", "QOSCFG[fast] PRIOTIRY=10", "USERCFG[ann] QFLAGS=NOBF"],
    good=["GROUPCFG[chem] MAXJOB=40", "GROUPCFG[chem] {{ limit }}=40"],
    misread=True,
)
def unknown_attribute(context: Context) -> Iterator[DraftFinding]:
    """A `*CFG` line has an attribute that this kind of object does not take.

    The pair is skipped, so the limit or priority does not exist; the rest of the line applies. For
    Moab this is a warning only if a known name is close, and otherwise a note.

    Fix: correct the name, or move the pair to a line that takes it.
    """
    for statement, known in context.statements:
        for pair in statement.pairs if known.type == "attributes" else ():
            name = pair.name.text
            if pair.name.templated or attribute(known.name, name):
                continue
            homes = parents_of(name)
            if (
                homes == ["QOSCFG"]
                and name.upper().startswith("OMAX")
                and known.name in CREDENTIAL_PARAMETERS
            ):
                continue  # override-outside-qos says more
            on_other_credential = (
                known.name in CREDENTIAL_PARAMETERS and not CREDENTIAL_PARAMETERS.keys().isdisjoint(homes)
            )
            close, misspelt = (
                Hint([], False)
                if on_other_credential
                else hint_for(name.upper(), known.name, context.has(Behaviour.MAUI_VOCABULARY))
            )
            if homes and not close:
                help = f"it belongs on {', '.join(homes)}"
            elif parameter(name) and not close:
                help = f"{name.upper()} is a parameter: give it a line of its own"
            else:
                help = did_you_mean(close) or "check it against your manual"
            if context.has(Behaviour.MAUI_VOCABULARY):
                message = (
                    f"Maui has no attribute {name} on {known.name}, so {title(statement)} does not get it"
                )
            else:
                message = (
                    f"{name} is not a known attribute of {known.name}; unless Moab knows it, it is skipped"
                )
            severity = None if context.has(Behaviour.MAUI_VOCABULARY) or misspelt else NOTE
            yield DraftFinding(
                pair.name.span, message, help, severity=severity, meant=close[0] if close else ""
            )


@rule(
    "flags-attribute",
    moab=WARNING,
    maui=ERROR,
    bad=["QOSCFG[whole] FLAGS=DEDICATED", "CLASSCFG[spare] FLAGS=PREEMPTEE"],
    good=["QOSCFG[whole] QFLAGS=DEDICATED", "SRCFG[a] TASKCOUNT=1 FLAGS=SPACEFLEX"],
    misread=True,
)
def flags_attribute(context: Context) -> Iterator[DraftFinding]:
    """A credential has `FLAGS=`.

    Maui's manual and sample file show it, but Maui ignores it on credentials. On `SRCFG`, `RMCFG` and
    `SCHEDCFG` it is the right name.

    Fix: write `QFLAGS` on a QOS and `JOBFLAGS` on other credentials.
    """
    for statement, _ in context.statements:
        for pair in statement.pairs:
            if is_misnamed_flags(statement, pair):
                verb = context.scheduler_does(Behaviour.MAUI_VOCABULARY, "ignore")
                yield DraftFinding(
                    pair.span,
                    f"{verb} FLAGS on a credential, leaving {title(statement)} without {pair.value.text}",
                    help=f"write {flags_name(statement)}={pair.value.text}",
                    meant=flags_name(statement),
                )
