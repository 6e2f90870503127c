"""Keywords."""

import re
from collections.abc import Iterator

import attrs

from moabsim.catalog.names import attribute
from moabsim.catalog.spelling import did_you_mean, nearest
from moabsim.diagnostics import Severity, Span
from moabsim.lint.context import Context
from moabsim.lint.registry import ERROR, NOTE, WARNING, DraftFinding, Example, rule
from moabsim.lint.rules.names.known import flags_name, is_misnamed_flags
from moabsim.policy.dialect import MOAB, Behaviour
from moabsim.policy.read.values import read_boolean
from moabsim.policy.read.written import WrittenSetting

# Words from old manuals, sample files and plain English, too far from the real ones to be found by spelling.
_OLD_WORDS = {
    "PSDEDICATED": "DEDICATEDPS",
    "PESDEDICATED": "DEDICATEDPES",
    "PSUTILIZED": "UTILIZEDPS",
    "DEDICATED": "SINGLEJOB",
    "DAILY": "DAY",
    "WEEKLY": "WEEK",
    "PREEMPTABLE": "PREEMPTEE",
    "PREEMPTIBLE": "PREEMPTEE",
    "IGNMAXJOB": "IGNJOBPERUSER",
}
_FOUND_BY_SUBSTRING = ("QFLAGS", "JOBFLAGS", "DAYS")
_FLAG_ARGUMENT = re.compile(r"\b(ADVRES|USERESERVED):[^,\s]*", re.IGNORECASE)
_VARIABLES = ("TOOLSDIR", "MOABHOMEDIR", "REQUESTGEOMETRY")


@rule(
    "unknown-keyword",
    moab=WARNING,
    maui=ERROR,
    bad=[
        "BACKFILLPOLICY FIRSTFITT",
        "FSPOLICY PSDEDICATED",
        "QOSCFG[a] QFLAGS=NOBF,PREEMPTEEE:DEDICATD",
        "ENABLENEGJOBPRIORITY maybe",
        Example("BACKFILLPOLICY none", dialect="maui"),
        Example("ENABLENEGJOBPRIORITY on", dialect="maui"),
        Example("ADMIN3 all", dialect="maui"),
    ],
    good=[
        "BACKFILLPOLICY FIRSTFIT",
        "FSPOLICY [NONE]",
        "CLASSCFG[a] JOBFLAGS=ADVRES:course",
        "SRCFG[a] TASKCOUNT=1 DAYS=Mon:Tue",
        Example("BACKFILLPOLICY none", dialect="moab"),
    ],
    misread=True,
)
def unknown_keyword(context: Context) -> Iterator[DraftFinding]:
    """A value is not one of the words that the setting takes.

    It is ignored, and the default stays. Maui also minds letter case: `none` and `on` mean nothing to
    it. `FSPOLICY PSDEDICATED`, from Maui's own sample file, leaves fairshare off. For Moab this is a
    note where Maui knows the word, or where our list is known to be incomplete and no word is close.

    Fix: use one of the keywords.
    """
    for setting in (*context.settings, *_misnamed_flags(context)):
        if setting.templated or not setting.text or setting.text.startswith("[NONE]"):
            continue
        if setting.known.type == "bool":
            yield from _boolean(setting, context)
        elif setting.known.type in ("enum", "enum-list") and setting.known.keywords(context.dialect.name):
            yield from _keywords(setting, context)
        elif context.has(Behaviour.MAUI_VOCABULARY) and not setting.pair:
            yield from _words_in_maui_lists(setting)


def _misnamed_flags(context: Context) -> Iterator[WrittenSetting]:
    """What Maui would make of FLAGS= once it had the right name."""
    for statement, known in context.statements if context.has(Behaviour.MAUI_VOCABULARY) else ():
        for pair in statement.pairs:
            if is_misnamed_flags(statement, pair) and (meant := attribute(known.name, flags_name(statement))):
                yield WrittenSetting(statement, pair, meant)


def _boolean(setting: WrittenSetting, context: Context) -> Iterator[DraftFinding]:
    word = setting.words[0]
    if read_boolean(word.text, context.dialect) is None and not _is_other_rules(word.text):
        meant = {True: "TRUE", False: "FALSE", None: "TRUE or FALSE"}[read_boolean(word.text, MOAB)]
        message = f"{word.text} is not read as true or false, so {setting.name} keeps its default"
        yield DraftFinding(word.span, message, f"write {meant}", meant=setting.name)


def _is_other_rules(text: str) -> bool:
    """A detached index, or a comma before the next pair."""
    return text.startswith("[") or "=" in text or text.endswith((",", ";"))


def _keywords(setting: WrittenSetting, context: Context) -> Iterator[DraftFinding]:
    known, dialect = setting.known, context.dialect.name
    keywords = known.keywords(dialect)
    for item in _items(setting, context):
        if _accepted(item, keywords, known.name, context) or _is_other_rules(item):
            continue
        old = _OLD_WORDS.get(item.upper())
        close = [old] if old in keywords and old else nearest(item, keywords)
        if close:
            help = did_you_mean(close)
        else:
            help = f"it takes {', '.join(keywords[:12])}{', ...' if len(keywords) > 12 else ''}"
        default = known.default(dialect)
        effect = "" if known.type == "enum-list" else f", leaving {default or 'it unset'}"
        if context.has(Behaviour.MAUI_VOCABULARY):
            message = f"Maui does not know {item} as a value of {known.name}, and ignores it{effect}"
        else:
            message = f"{item} is not a known value of {known.name}; Moab may ignore it{effect}"
        severity = _grade(setting, item, bool(close), context)
        meant = "" if severity is NOTE else known.name
        yield DraftFinding(_place(setting, item, context), message, help, severity=severity, meant=meant)


def _items(setting: WrittenSetting, context: Context) -> list[str]:
    if setting.known.type == "enum":
        word = setting.words[0].text
        return [word if context.has(Behaviour.MAUI_VOCABULARY) else word.partition(":")[0]]
    if "=" in setting.text:
        return []
    separators = "," if context.has(Behaviour.MAUI_VOCABULARY) and setting.name == "FLAGS" else r"[\s,:;|]"
    return [item for item in re.split(separators, _FLAG_ARGUMENT.sub(r"\1", setting.text)) if item]


def _accepted(item: str, keywords: tuple[str, ...], name: str, context: Context) -> bool:
    if name == "DAYS":  # day-range judges ranges and letter case
        return any(keyword in item.upper() for keyword in keywords)
    if not context.has(Behaviour.EXACT_SPELLING):
        return item.lstrip("!").upper() in map(str.upper, keywords)
    return any(keyword in item for keyword in keywords) if name in _FOUND_BY_SUBSTRING else item in keywords


def _grade(setting: WrittenSetting, item: str, close: bool, context: Context) -> Severity | None:
    known = setting.known
    if item.upper() in ("NONE", "OFF") and not known.default(context.dialect.name):
        return NOTE  # unset is what was wanted
    if context.has(Behaviour.MAUI_VOCABULARY):
        return None
    if item.upper() in known.keywords("maui") or not (close or known.keywords_complete("moab")):
        return NOTE
    return None


def _place(setting: WrittenSetting, item: str, context: Context) -> Span:
    for word in setting.words:
        if match := re.search(rf"(?<!\w){re.escape(item)}(?!\w)", context.source.under(word.span)):
            start = word.span.column + match.start()
            return attrs.evolve(word.span, column=start, end_column=start + len(item))
    return setting.span


def _words_in_maui_lists(setting: WrittenSetting) -> Iterator[DraftFinding]:
    for word in setting.words:
        if setting.name.startswith("ADMIN") and word.text != "ALL" and word.text.upper() == "ALL":
            message = f"Maui takes '{word.text}' for one name, so {setting.name} does not cover everybody"
            yield DraftFinding(word.span, message, "write ALL")
        elif setting.name == "NODEAVAILABILITYPOLICY" and word.text.endswith(":PROCS"):
            message = f"Maui calls the resource PROC, and takes {word.text} as the policy for all resources"
            yield DraftFinding(word.span, message, f"write {word.text.removesuffix('S')}", severity=WARNING)


@rule(
    "misspelt-variable",
    moab=WARNING,
    maui=None,
    bad=["RMCFG[lic] CLUSTERQUERYURL=exec://$TOOLDIR/licences.sh"],
    good=["RMCFG[lic] CLUSTERQUERYURL=exec://$TOOLSDIR/licences.sh", "RMCFG[lic] SUBMITCMD=$SITE/qsub"],
)
def misspelt_variable(context: Context) -> Iterator[DraftFinding]:
    """A `$VARIABLE` is nearly, but not quite, one that Moab fills in.

    The script that it points to would not be found. Variables that resemble none of Moab's are left alone.

    Fix: correct the name.
    """
    for setting in context.settings:
        for name in re.findall(r"\$([A-Z]+)\b", "" if setting.templated else setting.text):
            if name not in _VARIABLES and (close := nearest(name, _VARIABLES)):
                message = f"${name} is not a variable that Moab is known to fill in"
                yield DraftFinding(_place(setting, name, context), message, f"did you mean ${close[0]}?")
