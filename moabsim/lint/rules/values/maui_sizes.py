"""Maui's fixed sizes."""

from collections import defaultdict
from collections.abc import Iterator

from moabsim.diagnostics import Span
from moabsim.lint.context import Context
from moabsim.lint.registry import ERROR, WARNING, DraftFinding, rule
from moabsim.policy.read.sheet import CREDENTIAL_PARAMETERS
from moabsim.policy.read.values import read_list
from moabsim.policy.read.written import title
from moabsim.syntax.statements import Statement

_LINE_LENGTH = 1023
_VALUE_LENGTH = 63
_TABLES = {"CLASSCFG": ("classes", 16), "QOSCFG": ("QOS", 128)}
_ACCESS_LISTS = ("USERLIST", "GROUPLIST", "ACCOUNTLIST", "CLASSLIST", "QOSLIST")
_ACCESS_ENTRIES = 32


def _names(stem: str, count: int) -> list[str]:
    return [f"{stem}{number:02}" for number in range(1, count + 1)]


@rule(
    "value-cut-off",
    moab=None,
    maui=ERROR,
    bad=[f"USERCFG[ann] QLIST={','.join(_names('project', 7))}", f"ADMIN3 {' '.join(_names('user', 170))}"],
    good=[f"USERCFG[ann] QLIST={','.join(_names('project', 6))}", f"ADMIN3 {' '.join(_names('user', 99))}"],
    misread=True,
)
def value_cut_off(context: Context) -> Iterator[DraftFinding]:
    """A value is longer than Maui can hold.

    Maui keeps 1023 characters after a parameter's name, and 63 of a credential's attribute. The rest is
    dropped without a word.

    Fix: use shorter names, or spread the pairs over several lines.
    """
    for statement, _ in context.statements:
        if (length := _length_of_values(statement, context)) > _LINE_LENGTH:
            message = f"{title(statement)} has {length} characters of values, and Maui keeps {_LINE_LENGTH}"
            yield DraftFinding(statement.span, message, "shorten it, or spread its pairs over several lines")
    for setting in context.settings:
        if (
            setting.parent in CREDENTIAL_PARAMETERS
            and len(setting.text) > _VALUE_LENGTH
            and not setting.templated
        ):
            message = f"Maui keeps {_VALUE_LENGTH} characters of {setting.name}, "
            message += f"so it ends at '{setting.text[_VALUE_LENGTH - 12 : _VALUE_LENGTH]}'"
            yield DraftFinding(setting.span, message, "use fewer or shorter names")


def _length_of_values(statement: Statement, context: Context) -> int:
    """From the first value to the last, on each physical line."""
    if not statement.backslashes and len(context.source.written(statement.span)) <= _LINE_LENGTH:
        return 0
    lines: dict[int, list[Span]] = defaultdict(list)
    for span in [word.span for word in statement.words] + [pair.span for pair in statement.pairs]:
        lines[span.line].append(span)
    length = sum(max(s.end_column for s in spans) - min(spans).column + 1 for spans in lines.values()) - 1
    return 0 if statement.templated else length


@rule(
    "table-overflow",
    moab=None,
    maui=WARNING,
    bad=[
        "\n".join(f"CLASSCFG[{name}] MAXJOB=9" for name in _names("queue", 17)),
        f"SRCFG[lab] TASKCOUNT=1 USERLIST={','.join(_names('u', 33))}",
    ],
    good=[
        "\n".join(f"CLASSCFG[{name}] MAXJOB=9" for name in _names("queue", 16)),
        f"SRCFG[lab] TASKCOUNT=1 USERLIST={','.join(_names('u', 32))}",
    ],
)
def table_overflow(context: Context) -> Iterator[DraftFinding]:
    """The config names more objects than a stock Maui has room for.

    Its tables hold 16 classes, 128 QOS and 32 entries for each reservation's access list. These sizes
    are set when Maui is compiled, so ignore this rule if your build raises them.

    Fix: merge some, admit a group in place of its users, or rebuild Maui.
    """
    seen: dict[str, dict[str, Span]] = defaultdict(dict)
    for statement, known in context.statements:
        if known.name in _TABLES and statement.index and statement.index.text != "DEFAULT":
            seen[known.name].setdefault(statement.index.text, statement.index.span)
    for parameter, names in seen.items():
        plural, size = _TABLES[parameter]
        if len(names) > size:
            name, span = list(names.items())[size]
            message = (
                f"a stock Maui holds {size} {plural}, and this file has {len(names)}; {name} is one too many"
            )
            yield DraftFinding(span, message, "merge some, or rebuild Maui with a larger table")
    entries: dict[str, int] = defaultdict(int)
    for setting in context.settings:
        if setting.parent == "SRCFG" and setting.name in _ACCESS_LISTS and not setting.templated:
            owner = title(setting.statement)
            before = entries[owner]
            entries[owner] += len(read_list(setting.text, ",:|"))
            if before <= _ACCESS_ENTRIES < entries[owner]:
                message = (
                    f"a stock Maui holds {_ACCESS_ENTRIES} access entries, and {owner} has {entries[owner]}"
                )
                yield DraftFinding(setting.span, message, "admit a group or account in place of its members")
