"""Settings that are given twice."""

import re
from collections.abc import Iterator

from moabsim.diagnostics import Related, Span
from moabsim.lint.context import Context
from moabsim.lint.registry import NOTE, WARNING, DraftFinding, Example, rule
from moabsim.lint.wording import line_of
from moabsim.policy.dialect import Behaviour
from moabsim.policy.read.sheet import CREDENTIAL_PARAMETERS
from moabsim.policy.read.values import read_list
from moabsim.policy.read.written import WrittenSetting, title

# Each further line adds to these, or may.
_ADDS_UP = re.compile(
    r"(?:JOB)?TRIGGER|VARIABLE|RESOURCELIMIT(?:POLICY|MULTIPLIER)|NODEAVAILABILITYPOLICY|JOBPRIOF|TRAP\w+"
    r"|SR(?:USER|GROUP|ACCOUNT|CLASS|QOS)LIST"
)
_ACCESS_ENTRY = re.compile(r"(?!HOSTLIST)\w+(?:LIST|LIMIT)|MAXTIME")


def _repeats(context: Context) -> Iterator[tuple[WrittenSetting, WrittenSetting]]:
    """Each setting that is read after another with the same slot, behind that other."""
    latest: dict[tuple[object, ...], WrittenSetting] = {}
    for setting in context.settings:
        statement = setting.statement
        if not setting.text or setting.templated or _adds_up(setting):
            continue
        if statement.index is None and (
            setting.parent in CREDENTIAL_PARAMETERS or setting.text.startswith("[")
        ):
            continue  # a malformed index, or a placeholder such as [NONE]
        key = (setting.slot, statement.span.file if context.document.templated else "")
        earlier = latest.get(key)
        latest[key] = setting
        if (
            earlier
            and earlier.span != setting.span
            and (context.has(Behaviour.ADDITION_REPLACES) or not _amends(setting))
        ):
            yield earlier, setting


def _adds_up(setting: WrittenSetting) -> bool:
    in_reservation = setting.parent in ("SRCFG", "RSVPROFILE")
    return bool(
        _ADDS_UP.fullmatch(setting.name) or (in_reservation and _ACCESS_ENTRY.fullmatch(setting.name))
    )


def _amends(setting: WrittenSetting) -> bool:
    return setting.pair is not None and setting.pair.operator in ("+=", "-=")


def _same(earlier: WrittenSetting, later: WrittenSetting) -> bool:
    keyword = later.known.type in ("bool", "enum", "enum-list")
    return earlier.text.upper() == later.text.upper() if keyword else earlier.text == later.text


def _lost_items(earlier: WrittenSetting, later: WrittenSetting) -> list[str]:
    if later.known.type not in ("list", "enum-list"):
        return []
    separators = "," if later.name in ("GRES", "HOSTLIST") else ",:"
    kept = set(read_list(later.text.rstrip("^&"), separators))
    return [item for item in read_list(earlier.text.rstrip("^&"), separators) if item not in kept]


def _label(setting: WrittenSetting) -> str:
    owner = title(setting.statement)
    return f"{owner} {title(setting.pair)}" if setting.pair else owner


def _include_above(own: WrittenSetting, other: WrittenSetting, context: Context) -> Span | None:
    """The #INCLUDE above `own`, in its file, through which `other` is read."""
    file = other.span.file
    if file == own.span.file:
        return None
    for include in reversed(context.document.includes):
        if include.file == file:
            file = include.span.file
            if file == own.span.file:
                return include.span if include.span.line < own.span.line else None
    return None


def _across_include(
    earlier: WrittenSetting, later: WrittenSetting, context: Context
) -> tuple[WrittenSetting, WrittenSetting, Span] | None:
    """The line below an #INCLUDE, the included line that differs from it, and the #INCLUDE."""
    own, included = (earlier, later) if context.has(Behaviour.MAUI_VOCABULARY) else (later, earlier)
    include = None if _same(earlier, later) else _include_above(own, included, context)
    return (own, included, include) if include else None


@rule(
    "include-overrides-later-line",
    moab=NOTE,
    maui=WARNING,
    bad=[Example("#INCLUDE site.cfg\nRESERVATIONDEPTH 4", {"site.cfg": "RESERVATIONDEPTH 1"})],
    good=[
        Example("#INCLUDE site.cfg\nQUEUETIMEWEIGHT 4", {"site.cfg": "RESERVATIONDEPTH 1"}),
        Example("RESERVATIONDEPTH 4\n#INCLUDE site.cfg", {"site.cfg": "RESERVATIONDEPTH 1"}),
    ],
)
def include_overrides_later_line(context: Context) -> Iterator[DraftFinding]:
    """A line below an `#INCLUDE` sets something that the included file also sets.

    Maui reads included text last of all, so the included value wins although it looks overridden.
    Moab's order is unknown; moabsim reads its includes in place.

    Fix: set the value in one file only.
    """
    for earlier, later in _repeats(context):
        if found := _across_include(earlier, later, context):
            own, included, include = found
            verb = (
                "Maui reads includes last, so"
                if context.has(Behaviour.MAUI_VOCABULARY)
                else "if Moab, like Maui, reads includes last,"
            )
            yield DraftFinding(
                own.span,
                f"{verb} {_label(own)} is {included.text} from {included.span}, not {own.text}",
                help="set it in one file only",
                related=(Related(included.span, "the included value"), Related(include, "included here")),
            )


@rule(
    "overridden-setting",
    moab=WARNING,
    maui=WARNING,
    bad=[
        "USERCFG[ann] MAXJOB=4\nUSERCFG[ann] MAXJOB=8",
        "FSDEPTH 7\nFSDEPTH[0] 7",
        "USERCFG[ann] MAXJOB=4 MAXJOB=8",
    ],
    good=[
        "USERCFG[ann] MAXJOB=4\nUSERCFG[ann] MAXPROC=8",
        "CLASSCFG[a] MAXJOB=8 MAXJOB[USER]=4",
        "SRCFG[a] TASKCOUNT=1 USERLIST=ann\nSRCFG[a] USERLIST=bob",
        "<% if @big %>\nFSDEPTH 14\n<% else %>\nFSDEPTH 7\n<% end %>",
    ],
)
def overridden_setting(context: Context) -> Iterator[DraftFinding]:
    """A setting is given twice.

    The last value wins, so the first is dead, and whoever edits it changes nothing. Repeating the same
    value, or a list with more added, is a note. A reservation's access lists and triggers add up.

    Fix: delete one of the two.
    """
    for earlier, later in _repeats(context):
        if _lost_items(earlier, later) or _across_include(earlier, later, context):
            continue
        where = line_of(earlier.span, later.span)
        if _same(earlier, later):
            message = f"{_label(later)} is already {later.text}, from {where}"
        else:
            message = (
                f"{_label(later)} is {later.text} from here on, so the {earlier.text} on {where} is dead"
            )
        harmless = _same(earlier, later) or later.known.type in ("list", "enum-list")
        yield DraftFinding(
            later.span,
            message,
            help="delete one of the two",
            related=(Related(earlier.span, "first set here"),),
            severity=NOTE if harmless else None,
        )


@rule(
    "list-replaced",
    moab=WARNING,
    maui=WARNING,
    bad=[
        "USERCFG[ann] QLIST=a\nUSERCFG[ann] QLIST=b",
        "QOSCFG[a] QFLAGS=NOBF\nQOSCFG[a] QFLAGS=DEDICATED",
        Example("USERCFG[ann] QLIST=a\nUSERCFG[ann] QLIST+=b", dialect="maui"),
        Example("USERCFG[ann] QLIST-=a", dialect="maui"),
    ],
    good=["USERCFG[ann] QLIST=a,b", Example("USERCFG[ann] QLIST=a\nUSERCFG[ann] QLIST+=b", dialect="moab")],
)
def list_replaced(context: Context) -> Iterator[DraftFinding]:
    """A second list replaces the first, where it looks like an addition.

    Maui reads `+=` and `-=` as `=` too; in Moab they work. Outside credentials and reservations we do
    not know that every list is replaced, so there this is a note.

    Fix: merge the lists.
    """
    for earlier, later in _repeats(context):
        lost = _lost_items(earlier, later)
        if not lost or _removes(later) or _across_include(earlier, later, context):
            continue
        certain = later.parent in (*CREDENTIAL_PARAMETERS, "SYSCFG", "SRCFG")
        verb = "replaces" if certain else "may replace"
        separator = "," if later.pair else " "
        merged = separator.join([*lost, later.text])
        where = line_of(earlier.span, later.span)
        yield DraftFinding(
            later.span,
            f"this {verb} the {_label(later)} on {where}, losing {', '.join(lost)}",
            help=f"write one list: {later.name}{'=' if later.pair else ' '}{merged}",
            related=(Related(earlier.span, "the first list"),),
            severity=None if certain else NOTE,
        )
    for setting in context.settings if context.has(Behaviour.ADDITION_REPLACES) else ():
        if _removes(setting):
            message = f"Maui reads -= as =, so {_label(setting)} becomes just {setting.text}"
            yield DraftFinding(setting.span, message, "write out the list that should remain")


def _removes(setting: WrittenSetting) -> bool:
    return setting.pair is not None and setting.pair.operator == "-="
