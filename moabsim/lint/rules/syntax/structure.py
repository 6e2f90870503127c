"""The shape of a line."""

import re
from collections.abc import Iterator

import attrs

from moabsim.diagnostics import Related, Span
from moabsim.lint.context import Context
from moabsim.lint.continuations import swallowed
from moabsim.lint.registry import ERROR, WARNING, DraftFinding, Example, replace, rule
from moabsim.lint.rules.syntax.strays import Cause, strays
from moabsim.policy.dialect import Behaviour
from moabsim.policy.read.sheet import CREDENTIAL_PARAMETERS
from moabsim.policy.read.written import title
from moabsim.syntax.statements import Statement

_NEED_AN_INDEX = {*CREDENTIAL_PARAMETERS, "NODECFG", "SRCFG"}


def problems(context: Context, code: str, help: str | None = None) -> Iterator[DraftFinding]:
    """What the parser itself could not read."""
    return (DraftFinding(p.span, p.message, help) for p in context.document.problems if p.code == code)


@rule(
    "syntax-error",
    moab=ERROR,
    maui=ERROR,
    bad=["; weights\nQUEUETIMEWEIGHT 10", "// weights", "[limits]", "FSDEPTH 7\rFSDECAY 0.5\r"],
    good=["# weights\nQUEUETIMEWEIGHT 10"],
    misread=True,
)
def syntax_error(context: Context) -> Iterator[DraftFinding]:
    """A line is neither a setting nor a comment.

    The scheduler skips it. The lines after it are still read, and still checked.

    Fix: start it with `#`, or delete it.
    """
    return problems(context, "syntax-error")


@rule(
    "indented-parameter",
    moab=None,
    maui=ERROR,
    bad=["USERCFG[ann] MAXJOB=4\n  QUEUETIMEWEIGHT 10", "\tFSDEPTH 7"],
    good=["  USERCFG[ann] MAXJOB=4\nQUEUETIMEWEIGHT 10", "ADMIN1 root \\\n  ann"],
    misread=True,
)
def indented_parameter(context: Context) -> Iterator[DraftFinding]:
    """A plain parameter does not start in column 1.

    Maui does not find it there. Indented `*CFG` lines and continuation lines are read.

    Fix: remove the indent (`--unsafe-fixes`).
    """
    for statement, known in context.statements:
        if statement.indented and known.type != "attributes":
            span = statement.span
            start = 2 if context.source.written(span).startswith("\ufeff") else 1
            yield DraftFinding(
                span,
                f"Maui ignores {known.name} here, because the line is indented",
                help="start it in column 1",
                fix=replace(Span(span.file, span.line, start, span.column), ""),
                meant=known.name,
            )


@rule(
    "malformed-index",
    moab=ERROR,
    maui=ERROR,
    bad=[
        "USERCFG [ann] MAXJOB=4",
        "USERCFG[ann,bob] MAXJOB=4",
        "USERCFG[ann MAXJOB=4",
        "USERCFG MAXJOB=4",
        "USERCFG[] MAXJOB=4",
        "USERCFG(ann) MAXJOB=4",
        "RESERVATIONDEPTH [1] 4",
        Example("NODECFG[n[01-16]] SPEED=2", dialect="maui"),
    ],
    good=[
        "USERCFG[ann] MAXJOB=4",
        "SYSCFG PLIST=\nFSPOLICY [NONE]",
        Example("NODECFG[n[01-16],gpu1] SPEED=2", dialect="moab"),
    ],
    misread=True,
)
def malformed_index(context: Context) -> Iterator[DraftFinding]:
    """The name in brackets is detached, unclosed, missing or more than one name.

    Such a line configures nobody: `[ann,bob]` is a single user with a comma in the name. `SYSCFG`
    needs no index, and Moab's `NODECFG` takes ranges.

    Fix: one name, in brackets, directly after the parameter. `--unsafe-fixes` closes up a gap.
    """
    yield from problems(context, "malformed-index", "add the closing ]")
    detached = {stray.statement.span for stray in strays(context) if stray.cause is Cause.DETACHED_INDEX}
    for statement, known in context.statements:
        if statement.span in detached or _plain_and_detached(statement, known.type):
            yield _detached(statement)
        elif known.name in _NEED_AN_INDEX and (draft := _bad_name(statement, known.name, context)):
            yield draft


def _plain_and_detached(statement: Statement, type: str) -> bool:
    return (
        type != "attributes"
        and statement.index is None
        and len(statement.words) > 1
        and re.fullmatch(r"\[(?!ALL\]|NONE\])[\w.-]+\]", statement.words[0].text) is not None
    )


def _detached(statement: Statement) -> DraftFinding:
    name, word = statement.name, statement.words[0]
    certain = word.span.line == name.span.line and re.fullmatch(r"\[[^\[\]]+\]", word.text)
    gap = attrs.evolve(name.span, column=name.span.end_column, end_column=word.span.column)
    return DraftFinding(
        statement.span,
        f"{word.text} is not read as the index of {name.text}, so this line misses what it names",
        help=f"write {name.text}[{word.text.strip('[](){}<>')}]",
        fix=replace(gap, "") if certain else None,
    )


def _bad_name(statement: Statement, parameter: str, context: Context) -> DraftFinding | None:
    index = statement.index
    if index is None or not index.text.strip():
        help = f"write {parameter}[name]" + (
            "" if parameter == "SRCFG" else f", or {parameter}[DEFAULT] for all"
        )
        return DraftFinding(
            statement.span, f"{parameter} names nothing, so this line configures nothing", help
        )
    takes_ranges = parameter == "NODECFG" and not context.has(Behaviour.HOSTS_ARE_PATTERNS)
    if index.templated or takes_ranges or not re.search(r"[\s,\[]", index.text):
        return None
    return DraftFinding(
        index.span,
        f"{title(statement)} is taken as one name, '{index.text}', which nothing has",
        help="write one line for each name, with no spaces in the brackets",
    )


@rule(
    "dangling-continuation",
    moab=ERROR,
    maui=ERROR,
    bad=[
        "USERCFG[ann] MAXJOB=4 \\\nUSERCFG[bob] MAXJOB=8",
        "FSDEPTH 7\\\nFSDECAY 0.5",
        "USERCFG[ann] MAXJOB=4 \\\n",
        "USERCFG[ann] MAXJOB=4 \\\n\n# weights\nQUEUETIMEWEIGHT 10",
    ],
    good=["USERCFG[ann] MAXJOB=4 \\\n  MAXPROC=64", "# C:\\\nFSDEPTH 7"],
    misread=True,
)
def dangling_continuation(context: Context) -> Iterator[DraftFinding]:
    """A backslash joins the next statement to this one, or has nothing to join.

    The statement that is swallowed is lost, and its pairs may land on the wrong object. Maui reaches
    across blank lines and comments. Whether Moab does is unknown, so there that is a warning.

    Fix: remove the backslash (`--fix` at the end of a file, else `--unsafe-fixes`).
    """
    yield from problems(context, "dangling-continuation", "remove it")
    last = {statement.span.file: statement for statement in context.document.statements}
    for statement in context.document.statements:
        for mark in statement.backslashes:
            if victim := swallowed(statement, mark, context.source):
                name = context.source.under(victim)
                yield DraftFinding(
                    mark,
                    f"this backslash makes the {name} on line {victim.line} part of {title(statement)}",
                    help="remove the backslash",
                    related=(Related(victim, "not read as a statement of its own"),),
                    fix=replace(mark, ""),
                    meant=name.upper(),
                )
        if statement.backslashes and _continues_nothing(statement, context):
            ends_file = statement is last[statement.span.file]
            yield DraftFinding(
                statement.backslashes[-1],
                "this backslash continues nothing, and would swallow a line added below it",
                help="remove the backslash",
                fix=replace(statement.backslashes[-1], "", safe=ends_file),
                severity=None if ends_file else WARNING,
            )


def _continues_nothing(statement: Statement, context: Context) -> bool:
    mark = statement.backslashes[-1]
    below = context.source.written(Span(mark.file, mark.line + 1))
    return not below.partition("#")[0].strip() and statement.last_line <= mark.line


@rule(
    "missing-value",
    moab=WARNING,
    maui=WARNING,
    bad=["QUEUETIMEWEIGHT", "USERCFG[ann] MAXJOB= MAXPROC=64", "FSDEPTH #7"],
    good=["QUEUETIMEWEIGHT 10", "SYSCFG PLIST=", "USERCFG[ann] MAXJOB= 4"],
)
def missing_value(context: Context) -> Iterator[DraftFinding]:
    """A parameter or attribute has no value.

    This often comes from a template variable that was empty. An empty list, as in `PLIST=`, is allowed.

    Fix: give it a value, or delete it.
    """
    for setting in context.settings:
        has_pairs = setting.pair is None and setting.statement.pairs
        if not (setting.text or has_pairs or setting.known.type in ("list", "enum-list")):
            yield DraftFinding(setting.span, f"{setting.name} has no value", "give it one, or delete it")
