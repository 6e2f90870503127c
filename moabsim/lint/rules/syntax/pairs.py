"""Pairs and the spaces between them."""

import re
from collections.abc import Iterator

from moabsim.catalog.names import attribute
from moabsim.diagnostics import Edit, Fix, Span
from moabsim.lint.context import Context
from moabsim.lint.registry import ERROR, WARNING, DraftFinding, Example, replace, rule
from moabsim.lint.rules.syntax.strays import Cause, Stray, strays
from moabsim.policy.dialect import Behaviour
from moabsim.policy.read.written import WrittenSetting, title
from moabsim.syntax.statements import Pair, Word

_ONE_WORD = ("bool", "int", "float", "duration", "limit-pair", "duration-pair", "fs-target", "enum")
_HOLD_PAIRS = ("TRIGGER", "JOBTRIGGER", "RESOURCES", "VARIABLE", "COMMENT", "ENV")
_MAY_JOIN = re.compile(r"[,;](?![-0-9])")
_NEXT_PAIR = re.compile(r"[,;](?=([A-Za-z][\w.]*+)(?:\[[^\[\]]*+\])?[-+]?=)")


def _strays(context: Context, cause: Cause) -> Iterator[Stray]:
    return (stray for stray in strays(context) if stray.cause is cause)


def _texts(stray: Stray, context: Context) -> list[str]:
    return [context.source.under(item.span) for item in stray.items]


def _close_up(stray: Stray) -> Fix | None:
    return Fix(tuple(Edit(gap, "") for gap in stray.gaps), safe=False) if stray.gaps else None


def _name(text: str) -> str:
    return re.split(r"[\[=+-]", text)[0].upper()


@rule(
    "space-in-pair",
    moab=ERROR,
    maui=ERROR,
    bad=["USERCFG[ann] MAXJOB = 4", "USERCFG[ann] MAXJOB= 4", "USERCFG[ann] MAXPROC=8 MAXJOB =4"],
    good=["USERCFG[ann] MAXJOB=4", "QUEUETIMEWEIGHT = 10", "SYSCFG PLIST= PDEF=main"],
    misread=True,
)
def space_in_pair(context: Context) -> Iterator[DraftFinding]:
    """An attribute has a space beside its `=`.

    White space ends a pair, so the setting is lost. A plain parameter may be written `NAME = value`.

    Fix: close up the spaces (`--unsafe-fixes`).
    """
    for stray in _strays(context, Cause.SPLIT_PAIR):
        texts = _texts(stray, context)
        yield DraftFinding(
            stray.span,
            f"{title(stray.statement)} does not get {' '.join(texts)}, because a space ends a pair",
            help=f"write {''.join(texts)}",
            fix=None if texts[-1].endswith("=") else _close_up(stray),
            meant=_name(texts[0]),
        )


@rule(
    "space-in-value",
    moab=ERROR,
    maui=ERROR,
    bad=[
        "USERCFG[ann] MAXJOB=4, 8",
        "USERCFG[ann] QLIST=a b",
        "NODECFG[DEFAULT] PRIORITYF=SPEED - LOAD",
        "RMPOLLINTERVAL 10, 30",
        Example('USERCFG[ann] QLIST="a b"', dialect="maui"),
        Example(r"SRCFG[lab] HOSTLIST=n\d+", dialect="maui"),
    ],
    good=["USERCFG[ann] MAXJOB=4,8", "NODECFG[DEFAULT] PRIORITYF='SPEED - LOAD'", "ADMIN1 root ann"],
    misread=True,
)
def space_in_value(context: Context) -> Iterator[DraftFinding]:
    """A value is cut short by a space.

    The rest is lost. In `MAXJOB=4, 8` that leaves a hard limit of 0, which removes the whole limit.
    In Maui quotes protect a space only on `NODECFG`, and a backslash in mid-line acts as a space.

    Fix: remove the space, or quote a formula. `--unsafe-fixes` removes spaces beside commas.
    """
    for stray in _strays(context, Cause.SPLIT_VALUE):
        yield _split_value(stray, context)
    for setting in context.settings:
        if setting.templated:
            continue
        if setting.pair is None and _is_split_pair_of_numbers(setting):
            yield _split_value(Stray(Cause.SPLIT_VALUE, setting.statement, setting.words), context)
        elif (
            context.has(Behaviour.MAUI_VOCABULARY)
            and setting.parent not in ("", "NODECFG")
            and " " in setting.text
        ):
            message = f"{setting.name} ends at its first space: Maui honours quotes only on NODECFG"
            yield DraftFinding(setting.span, message, "remove the spaces", meant=setting.name)


def _is_split_pair_of_numbers(setting: WrittenSetting) -> bool:
    return setting.known.type.endswith("-pair") and re.search(r", | ,", setting.text) is not None


def _split_value(stray: Stray, context: Context) -> DraftFinding:
    first, *rest = texts = _texts(stray, context)
    head = stray.items[0]
    name = (head if isinstance(head, Pair) else stray.statement).name.text.upper()
    message = f"the value ends at the space, so {first} is read and {' '.join(rest)} is lost"
    if any("\\" in context.source.under(gap) for gap in stray.gaps):
        message = f"Maui takes the backslash for a space, so the value ends after {first}"
        return DraftFinding(
            stray.span, message, "do without it: [0-9] for a digit, [.] for a dot", meant=name
        )
    if all(left.endswith(",") != right.startswith(",") for left, right in zip(texts, rest, strict=False)):
        return DraftFinding(stray.span, message, f"write {''.join(texts)}", fix=_close_up(stray), meant=name)
    if re.search(r"""["']""", first) and not re.search(r"""(["']).*\1""", first):
        help = "close the quote"
    elif name == "PRIORITYF":
        help = "put the formula in plain single quotes"
    else:
        help = "join the items of a list with commas; start a remark with #"
    return DraftFinding(stray.span, message, help, meant=name)


@rule(
    "stray-word",
    moab=WARNING,
    maui=ERROR,
    bad=["RMCFG[base] PBS", "USERCFG[ann] MAXPROC=8 MAXJOB 4", "QUEUETIMEWEIGHT 10 FSWEIGHT 2"],
    good=["RMCFG[base] TYPE=PBS", "NODESETLIST fast slow", "SRCFG[a] TASKCOUNT=1 PROCLIMIT<=8"],
    misread=True,
)
def stray_word(context: Context) -> Iterator[DraftFinding]:
    """A word stands where the scheduler expects a pair, or nothing more.

    A `*CFG` line takes only `NAME=value` pairs, and most plain parameters take one value. Other words
    are skipped. After a plain parameter's value this is a warning, as the value itself is read.

    Fix: write a pair, start a new line, or put `#` before a remark.
    """
    for stray in _strays(context, Cause.NOT_A_PAIR):
        first, *rest = texts = _texts(stray, context)
        parent = stray.statement.name.text.upper()
        known = attribute(parent, _name(first)) is not None
        if known:
            help = f"write {first}={rest[0] if rest else '...'}"
        elif parent in ("RMCFG", "AMCFG") and first.isalpha():
            help = f"did you mean TYPE={first}?"
        else:
            help = "write NAME=value, or put # before a remark"
        message = f"'{' '.join(texts)}' is not a NAME=value pair, so {title(stray.statement)} skips it"
        harmless = first in ",;" and not rest
        yield DraftFinding(
            stray.span,
            message,
            help,
            severity=WARNING if harmless else None,
            meant=_name(first) if known else "",
        )
    for setting in context.settings:
        if extra := _surplus(setting):
            message = f"{setting.name} takes one value, so the rest of this line is skipped"
            yield DraftFinding(
                extra.span, message, "write one setting a line; put # before a remark", severity=WARNING
            )


def _surplus(setting: WrittenSetting) -> Word | Pair | None:
    if setting.pair or setting.known.type not in _ONE_WORD or setting.templated:
        return None
    if _is_split_pair_of_numbers(setting) or setting.text.startswith("["):
        return None
    extra: tuple[Word | Pair, ...] = (*setting.words[1:], *setting.statement.pairs)
    return min(extra, key=lambda item: item.span, default=None)


@rule(
    "comma-between-attributes",
    moab=ERROR,
    maui=ERROR,
    bad=[
        "USERCFG[ann] MAXJOB=4,MAXPROC=64",
        "USERCFG[ann] MAXJOB=4, MAXPROC=64",
        "USERCFG[ann] QLIST=a,b;QDEF=a",
    ],
    good=[
        "USERCFG[ann] MAXJOB=4 MAXPROC=64",
        "SRCFG[a] TASKCOUNT=2 RESOURCES=PROCS=1,MEM=512",
        Example("NODECFG[n1] TRIGGER=AType=exec,Priority=1", dialect="moab"),
    ],
    misread=True,
)
def comma_between_attributes(context: Context) -> Iterator[DraftFinding]:
    """Pairs are separated by a comma or semicolon.

    Only spaces separate them, so the second pair, or the comma, is read as part of the first value.

    Fix: put a space in its place (`--unsafe-fixes`).
    """
    for setting in context.settings:
        pair = setting.pair
        if pair is None or not _MAY_JOIN.search(pair.value.text) or not _holds_no_pairs(setting, context):
            continue
        span, text = pair.value.span, pair.value.text
        joint = next((m for m in _NEXT_PAIR.finditer(text) if attribute(setting.parent, m[1])), None)
        if joint:
            column = span.column + joint.start()
            yield DraftFinding(
                pair.span,
                f"{joint[1]} is not set: it is read as part of the value of {setting.name}",
                help=f"put a space, not '{joint[0]}', before {joint[1]}",
                fix=replace(Span(span.file, span.line, column, column + 1), " "),
                meant=joint[1].upper(),
            )
        elif text[-1] in ",;" and not setting.known.type.endswith("list") and not setting.statement.words:
            lost = ", which leaves a hard limit of 0 and so no limit" if _ends_in_no_limit(setting) else ""
            yield DraftFinding(
                pair.span,
                f"the '{text[-1]}' is read as part of the value of {setting.name}{lost}",
                help=f"write {setting.spelt(text.rstrip(',;'))}",
                fix=replace(Span(span.file, span.line, span.end_column - 1, span.end_column), ""),
                meant=setting.name,
            )


def _holds_no_pairs(setting: WrittenSetting, context: Context) -> bool:
    """Free text and quoted values may hold anything."""
    value = setting.words[0]
    return (
        setting.name not in _HOLD_PAIRS
        and setting.known.type != "url"
        and not value.templated
        and context.source.under(value.span) == value.text
    )


def _ends_in_no_limit(setting: WrittenSetting) -> bool:
    return setting.known.type == "limit-pair" and re.fullmatch(r"\d+,", setting.text) is not None
