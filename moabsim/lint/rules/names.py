"""Names of parameters and attributes."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from moabsim.catalog.names import Entry, attribute, attributes, parameter, parameters, parents_of
from moabsim.catalog.spelling import nearest
from moabsim.diagnostics import Span
from moabsim.lint.assignments import CREDENTIALS, maui_reads, title
from moabsim.lint.context import Context
from moabsim.lint.registry import ERROR, NOTE, WARNING, Example, Fault, replace, rule
from moabsim.syntax.statements import Pair, Statement, Word

_ADVICE = {
    "ENFORCERESOURCELIMITS": "delete it: RESOURCELIMITPOLICY alone turns enforcement on",
    "INCLUDE": "write #INCLUDE and one path",
}
_MAUI_EQUIVALENTS = {"MAX.PROC": "MAXPROCPERJOB", "MAX.NODE": "MAXNODEPERJOB", "KEY": "CSKEY"}
# In Maui's tables, but never acted on.
_INERT_IN_MAUI = re.compile(
    r"JOBPRIOF|RESLIMITPOLICY|WCVIOLATIONACTION|USECPUTIME|ATTR(ATTR|STATE)?(WEIGHT|CAP)|NODEDOWNSTATEDELAYTIME"
    r"|BACKFILLTYPE|FSCONFIGFILE|FSENFORCEMENT|DEFAULTACCOUNT|SRTIMELOGIC|S?MAXPEPERUSER\w+"
    r"|RESOURCE(COLLECTIONPOLICY|DAEMON|DATAFILE|LOCKFILE|PORT|REPORTWAIT|SAMPLEINTERVAL)"
)


class _Name(NamedTuple):
    word: Word
    entry: Entry
    span: Span  # of the whole statement or pair


def _known_names(context: Context) -> Iterator[_Name]:
    """Every name that is in the catalogue, but for the attributes of a parameter that Maui lacks."""
    for statement in context.document.statements:
        if entry := parameter(statement.name.text):
            yield _Name(statement.name, entry, statement.span)
            if context.maui and not maui_reads(entry):
                continue
            for pair in statement.pairs:
                inner = attribute(entry.name, pair.name.text)
                if inner and not is_misnamed_flags(statement, pair):
                    yield _Name(pair.name, inner, pair.span)


def is_misnamed_flags(statement: Statement, pair: Pair) -> bool:
    return pair.name.text.upper() == "FLAGS" and statement.name.text.upper() in (*CREDENTIALS, "SYSCFG")


def flags_name(statement: Statement) -> str:
    return "QFLAGS" if statement.name.text.upper() == "QOSCFG" else "JOBFLAGS"


@cache
def _suggestions(name: str, parent: str, maui: bool) -> list[str]:
    entries = attributes(parent) if parent else parameters()
    usable = (e.name for e in entries.values() if (maui_reads(e) if maui else "moab" in e.dialects))
    return nearest(name, usable)


def _did_you_mean(names: list[str]) -> str:
    return f"did you mean {' or '.join(names[:3])}?"


@rule(
    "unknown-parameter",
    moab=WARNING,
    maui=ERROR,
    bad=["QUEUETIMEWIEGHT 10", "USRCFG[ann] MAXJOB=4", "FSTARGET 10", "ENFORCERESOURCELIMITS ON"],
    good=["QUEUETIMEWEIGHT 10", "<%= name %> 10"],
    misread=True,
)
def unknown_parameter(context: Context) -> Iterator[Fault]:
    """A line starts with a name that the scheduler does not know.

    The line is skipped without a word. Our list of Moab's parameters is incomplete, so for Moab this
    is a warning only if a known name is close, and otherwise a note.

    Fix: correct the name.
    """
    for statement in context.document.statements:
        name = statement.name.text
        if statement.name.templated or parameter(name):
            continue
        close = _suggestions(name.upper(), "", context.maui)
        misplaced = attribute("USERCFG", name) or attribute("CLASSCFG", name)
        if misplaced:
            close = []
            help = f"{misplaced.name} is an attribute: write it as {misplaced.name}=... on a line such as "
            help += f"{misplaced.parents[0]}[name], or end the line above with a backslash"
        else:
            help = (
                _did_you_mean(close) if close else _ADVICE.get(name.upper(), "check it against your manual")
            )
        if context.maui:
            message = f"Maui has no parameter {name}, and skips this line"
        else:
            message = f"{name} is not a known parameter; unless Moab knows it, this line is skipped"
        severity = None if context.maui or close or misplaced else NOTE
        yield Fault(statement.name.span, message, help, severity=severity, meant=close[0] if close else "")


@rule(
    "unknown-attribute",
    moab=WARNING,
    maui=ERROR,
    bad=["GROUPCFG[chem] MAXJOBS=40", "QOSCFG[fast] PRIOTIRY=10", "USERCFG[ann] QFLAGS=NOBF"],
    good=["GROUPCFG[chem] MAXJOB=40", "GROUPCFG[chem] {{ limit }}=40"],
    misread=True,
)
def unknown_attribute(context: Context) -> Iterator[Fault]:
    """A `*CFG` line has an attribute that this kind of object does not take.

    The pair is skipped, so the limit or priority does not exist; the rest of the line applies. For
    Moab this is a warning only if a known name is close, and otherwise a note.

    Fix: correct the name, or move the pair to a line that takes it.
    """
    for statement, entry in context.statements:
        for pair in statement.pairs if entry.type == "attributes" else ():
            name = pair.name.text
            if pair.name.templated or attribute(entry.name, name):
                continue
            homes = parents_of(name)
            if homes == ["QOSCFG"] and name.upper().startswith("OMAX") and entry.name in CREDENTIALS:
                continue  # override-outside-qos says more
            on_other_credential = entry.name in CREDENTIALS and not CREDENTIALS.isdisjoint(homes)
            close = [] if on_other_credential else _suggestions(name.upper(), entry.name, context.maui)
            if homes and not close:
                help = f"it belongs on {', '.join(homes)}"
            elif parameter(name) and not close:
                help = f"{name.upper()} is a parameter: give it a line of its own"
            else:
                help = _did_you_mean(close) if close else "check it against your manual"
            if context.maui:
                message = (
                    f"Maui has no attribute {name} on {entry.name}, so {title(statement)} does not get it"
                )
            else:
                message = (
                    f"{name} is not a known attribute of {entry.name}; unless Moab knows it, it is skipped"
                )
            severity = None if context.maui or close else NOTE
            yield Fault(pair.name.span, message, help, severity=severity, meant=close[0] if close else "")


def _maui_equivalent(entry: Entry) -> str:
    return _MAUI_EQUIVALENTS.get(entry.name) or entry.replacement("maui").partition(" ")[0]


def _is_moabs(entry: Entry) -> bool:
    """Besides Moab's own names, these are the other spellings that only Moab takes, such as SERVWEIGHT."""
    both = len(entry.dialects) == 2
    return not maui_reads(entry) and ("maui" not in entry.dialects or (both and bool(entry.replaced_by)))


@rule(
    "moab-only-setting",
    moab=None,
    maui=ERROR,
    bad=["CLASSCFG[small] MAX.PROC=16", "SERVWEIGHT 2", "REMAPCLASS batch", "QOSCFG[a] MEMBERULIST=ann"],
    good=["CLASSCFG[small] MAXPROCPERJOB=16"],
    misread=True,
)
def moab_only_setting(context: Context) -> Iterator[Fault]:
    """A Maui config uses a name that only Moab reads.

    Maui skips it. If the file is in fact for Moab, lint it with `--dialect moab`.

    Fix: use Maui's equivalent, where there is one.
    """
    for word, entry, span in _known_names(context):
        if _is_moabs(entry):
            other = _maui_equivalent(entry)
            help = (
                f"write {other}" if other else "delete it, or lint with --dialect moab if this file is Moab's"
            )
            yield Fault(span, f"Maui does not know Moab's {word.text}, and skips it", help, meant=other)


@rule(
    "maui-only-setting",
    moab=NOTE,
    maui=None,
    bad=["CLASSCFG[small] MAXPROCPERJOB=16", "RESCTLPOLICY ANY"],
    good=["CLASSCFG[small] MAX.PROC=16"],
)
def maui_only_setting(context: Context) -> Iterator[Fault]:
    """A Moab config uses a name that we know only from Maui.

    Moab descends from Maui and probably still reads many such names, but its manuals do not promise it.

    Fix: use Moab's name, where there is one.
    """
    moab_names = {maui: moab for moab, maui in _MAUI_EQUIVALENTS.items()}
    for word, entry, _ in _known_names(context):
        if "moab" not in entry.dialects and not entry.replacement("moab"):
            other = moab_names.get(entry.name)
            help = f"write {other}" if other else "check it with mdiag -C"
            yield Fault(word.span, f"{word.text} is Maui's name; Moab may or may not read it", help)


@rule(
    "ignored-setting",
    moab=None,
    maui=WARNING,
    bad=["RESLIMITPOLICY ON", "ATTRWEIGHT 5", "MAXPSPERUSER 3600", "CLASSCFG[wide] MIN.PROC=64"],
    good=["RESOURCELIMITPOLICY MEM:ALWAYS:CANCEL"],
    misread=True,
)
def ignored_setting(context: Context) -> Iterator[Fault]:
    """Maui's manual or tables list this name, but Maui 3.3.1 never acts on it.

    The line looks right and does nothing.

    Fix: delete it, or use the form that replaced it.
    """
    for word, entry, span in _known_names(context):
        unread = not maui_reads(entry) and not _is_moabs(entry)
        if unread or (not entry.parents and _INERT_IN_MAUI.fullmatch(entry.name)):
            help = _modern_form(entry, "maui") if entry.replacement("maui") else "delete it"
            yield Fault(span, f"{word.text} has no effect: Maui 3.3.1 never acts on it", help)


@rule(
    "lower-case-name",
    moab=None,
    maui=ERROR,
    bad=["queuetimeweight 10", "USERCFG[ann] MaxJob=4", "usercfg[ann] maxjob=4"],
    good=["QUEUETIMEWEIGHT 10"],
    misread=True,
)
def lower_case_name(context: Context) -> Iterator[Fault]:
    """A parameter or attribute is not in capitals.

    Maui skips it, although its manual says that case does not matter.

    Fix: write capitals (`--unsafe-fixes`).
    """
    for word, entry, _ in _known_names(context):
        if word.text != entry.name and maui_reads(entry):
            whole = context.source.under(word.span) == word.text
            yield Fault(
                word.span,
                f"Maui skips {word.text}: it knows the name only in capitals",
                help=f"write {entry.name}",
                fix=replace(word.span, entry.name) if whole else None,
                meant=entry.name,
            )


@rule(
    "lower-case-default",
    moab=NOTE,
    maui=WARNING,
    bad=["USERCFG[default] MAXJOB=4", "NODECFG[Default] MAXJOB=4"],
    good=["USERCFG[DEFAULT] MAXJOB=4", "CLASSCFG[default] MAXJOB=4"],
)
def lower_case_default(context: Context) -> Iterator[Fault]:
    """`DEFAULT` is not in capitals.

    To Maui this is a user, group, account or node called "default". Moab's manual writes it this way
    once. A class or QOS may really have that name, and is not reported.

    Fix: write `DEFAULT` (`--unsafe-fixes`).
    """
    for statement, entry in context.statements:
        index = statement.index
        if entry.name not in ("USERCFG", "GROUPCFG", "ACCOUNTCFG", "NODECFG") or index is None:
            continue
        if index.text != "DEFAULT" and index.text.upper() == "DEFAULT":
            kind = entry.name.removesuffix("CFG").lower()
            verb = "Maui applies" if context.maui else "Moab may apply"
            yield Fault(
                index.span,
                f"{verb} this only to the {kind} named '{index.text}', not to every {kind}",
                help=f"write {entry.name}[DEFAULT]",
                fix=replace(index.span, "DEFAULT")
                if context.source.under(index.span) == index.text
                else None,
            )


@rule(
    "flags-attribute",
    moab=WARNING,
    maui=ERROR,
    bad=["QOSCFG[whole] FLAGS=DEDICATED", "CLASSCFG[spare] FLAGS=PREEMPTEE"],
    good=["QOSCFG[whole] QFLAGS=DEDICATED", "SRCFG[a] TASKCOUNT=1 FLAGS=SPACEFLEX"],
    misread=True,
)
def flags_attribute(context: Context) -> Iterator[Fault]:
    """A credential has `FLAGS=`.

    Maui's manual and sample file show it, but Maui ignores it on credentials. On `SRCFG`, `RMCFG` and
    `SCHEDCFG` it is the right name.

    Fix: write `QFLAGS` on a QOS and `JOBFLAGS` on other credentials.
    """
    for statement, _ in context.statements:
        for pair in statement.pairs:
            if is_misnamed_flags(statement, pair):
                verb = "Maui ignores" if context.maui else "Moab may, like Maui, ignore"
                yield Fault(
                    pair.span,
                    f"{verb} FLAGS on a credential, leaving {title(statement)} without {pair.value.text}",
                    help=f"write {flags_name(statement)}={pair.value.text}",
                    meant=flags_name(statement),
                )


@rule(
    "deprecated-parameter",
    moab=NOTE,
    maui=NOTE,
    bad=["RMTYPE[0] PBS", "SRHOSTLIST[0] n1", Example("ADMIN1 root", dialect="moab")],
    good=["RMCFG[base] TYPE=PBS", Example("ADMIN1 root", dialect="maui")],
)
def deprecated_parameter(context: Context) -> Iterator[Fault]:
    """A parameter has been replaced, mostly by a `*CFG` form.

    It may well still work, but the manuals describe only the newer form.

    Fix: use the newer form.
    """
    for word, entry, _ in _known_names(context):
        if entry.replacement(context.dialect.name):
            yield Fault(word.span, f"{word.text} is an old form", _modern_form(entry, context.dialect.name))


def _modern_form(entry: Entry, dialect: str) -> str:
    name, _, inner = entry.replacement(dialect).partition(" ")
    return f"write {name}[...] {inner}=..." if inner else f"use {name}"
