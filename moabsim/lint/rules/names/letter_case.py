"""Names of parameters and attributes."""

from collections.abc import Iterator

from moabsim.lint.context import Context
from moabsim.lint.registry import ERROR, NOTE, WARNING, DraftFinding, replace, rule
from moabsim.lint.rules.names.known import known_names
from moabsim.policy.dialect import Behaviour


@rule(
    "lower-case-name",
    moab=None,
    maui=ERROR,
    bad=["queuetimeweight 10", "USERCFG[ann] MaxJob=4", "usercfg[ann] maxjob=4"],
    good=["QUEUETIMEWEIGHT 10"],
    misread=True,
)
def lower_case_name(context: Context) -> Iterator[DraftFinding]:
    """A parameter or attribute is not in capitals.

    Maui skips it, although its manual says that case does not matter.

    Fix: write capitals (`--unsafe-fixes`).
    """
    for word, known, _ in known_names(context):
        if word.text != known.name and known.read_by_maui:
            whole = context.source.under(word.span) == word.text
            yield DraftFinding(
                word.span,
                f"Maui skips {word.text}: it knows the name only in capitals",
                help=f"write {known.name}",
                fix=replace(word.span, known.name) if whole else None,
                meant=known.name,
            )


@rule(
    "lower-case-default",
    moab=NOTE,
    maui=WARNING,
    bad=["USERCFG[default] MAXJOB=4", "NODECFG[Default] MAXJOB=4"],
    good=["USERCFG[DEFAULT] MAXJOB=4", "CLASSCFG[default] MAXJOB=4"],
)
def lower_case_default(context: Context) -> Iterator[DraftFinding]:
    """`DEFAULT` is not in capitals.

    To Maui this is a user, group, account or node called "default". Moab's manual writes it this way
    once. A class or QOS may really have that name, and is not reported.

    Fix: write `DEFAULT` (`--unsafe-fixes`).
    """
    for statement, known in context.statements:
        index = statement.index
        if known.name not in ("USERCFG", "GROUPCFG", "ACCOUNTCFG", "NODECFG") or index is None:
            continue
        if index.text != "DEFAULT" and index.text.upper() == "DEFAULT":
            kind = known.name.removesuffix("CFG").lower()
            verb = "Maui applies" if context.has(Behaviour.EXACT_SPELLING) else "Moab may apply"
            yield DraftFinding(
                index.span,
                f"{verb} this only to the {kind} named '{index.text}', not to every {kind}",
                help=f"write {known.name}[DEFAULT]",
                fix=replace(index.span, "DEFAULT")
                if context.source.under(index.span) == index.text
                else None,
            )
