"""Numbers."""

import re
from collections.abc import Iterator

from moabsim.diagnostics import Severity
from moabsim.lint.context import Context
from moabsim.lint.registry import ERROR, NOTE, WARNING, DraftFinding, Example, replace, rule
from moabsim.lint.rules.syntax.strays import strays
from moabsim.policy.dialect import MAUI, MOAB, Behaviour
from moabsim.policy.read.values import read_float, read_integer
from moabsim.policy.read.written import WrittenSetting
from moabsim.syntax.statements import Word

_INTEGER = re.compile(r"[-+]?[0-9]+|0[xX][0-9a-fA-F]+")
_NUMBER = r"[-+]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_THOUSANDS = re.compile(r"[0-9]{1,3},0[0-9]{2}")
_LEADING_ZEROS = re.compile(r"(?<![0-9])0+(?=[0-9])")
_OCTAL_BY_CUSTOM = ("PERMISSIONS", "UMASK")


def typed_values(context: Context, *types: str) -> Iterator[tuple[WrittenSetting, Word]]:
    """The values of these types, but for those that the rules on pairs and indexes have to explain."""
    split = {item.span for stray in strays(context) for item in stray.items}
    for setting in context.settings:
        if setting.known.type not in types or setting.templated or not setting.text:
            continue
        word = setting.words[0]
        joined = setting.pair is not None and re.search(r"[,;](?:$|[A-Za-z].*=)", word.text)
        cut = word.text.endswith(",") and len(setting.words) > 1
        if not (joined or cut or word.text.startswith("[") or setting.span in split):
            yield setting, word


def _grade(setting: WrittenSetting, text: str, context: Context) -> Severity | None:
    """Moab's types are certain only where Maui has the same name, and Moab may know more spellings."""
    if context.has(Behaviour.MAUI_VOCABULARY):
        return None
    sized = re.search("MEM|DISK|SWAP|SIZE", setting.name) and re.fullmatch(r"[0-9,]+[A-Za-z]{1,2}", text)
    wordy = text.endswith("%") or text.upper() in ("INFINITY", "UNLIMITED", "NONE", "ALL")
    return WARNING if sized or wordy or not setting.known.read_by_maui else None


@rule(
    "not-an-integer",
    moab=ERROR,
    maui=ERROR,
    bad=[
        "XFACTORWEIGHT 0.5",
        "QOSCFG[a] PRIORITY=1,000",
        "USERCFG[ann] MAXPROC=1,000",
        "USERCFG[ann] MAXJOB=four",
        "USERCFG[ann] MAXJOB=2,4,8",
    ],
    good=["XFACTORWEIGHT 5", "FSDECAY 0.5", "USERCFG[ann] MAXPROC=64,-1", "XFACTORWEIGHT <%= @weight %>"],
    misread=True,
)
def not_an_integer(context: Context) -> Iterator[DraftFinding]:
    """A setting that takes a whole number has something else.

    Reading stops at the first odd character: `0.5` is 0 and `1,000` is 1. On a limit, `1,000` is a
    soft limit of 1 and a hard limit of 0. A harmless `2.0` is a note. For Moab this is a warning
    where we are unsure of the type, or of the units and words that Moab takes.

    Fix: write a whole number; in place of a fraction, scale the other weights up. `--fix` drops a `.0`.
    """
    for setting, word in typed_values(context, "int", "limit-pair"):
        is_limit = setting.known.type == "limit-pair"
        parts = word.text.split(",") if is_limit else [word.text]
        odd = [part for part in parts if not _INTEGER.fullmatch(part)]
        written = setting.spelt(word.text)
        severity = _grade(setting, word.text, context)
        if is_limit and _THOUSANDS.fullmatch(word.text):
            message = (
                f"{written} is a soft limit of {parts[0]} and a hard limit of {parts[1]}, not one number"
            )
            yield DraftFinding(
                word.span, message, f"write {setting.spelt(''.join(parts))}", severity=severity
            )
        elif len(parts) > 2:
            message = f"{written} has {len(parts)} numbers, but a limit takes HARD or SOFT,HARD"
            yield DraftFinding(word.span, message, "write large numbers without commas", severity=severity)
        elif odd and all(re.fullmatch(r"[-+]?[0-9]+\.0*", part) for part in odd):
            whole = re.sub(r"\.0*", "", word.text)
            plain = context.source.under(word.span) == word.text
            fix = replace(word.span, whole, safe=True) if plain else None
            message = f"{setting.name} takes a whole number, and reads {word.text} as {whole}"
            yield DraftFinding(word.span, message, f"write {setting.spelt(whole)}", fix=fix, severity=NOTE)
        elif odd:
            value = read_integer(odd[0], context.dialect)
            effect = f"cannot read '{odd[0]}'" if value is None else f"reads {odd[0]} as {value}"
            help = "write digits only" + ("; -1 means no limit" if is_limit else "")
            if "." in odd[0] and setting.name.endswith("WEIGHT"):
                help = "multiply all the weights by 10 or 100, so that this one is whole"
            message = f"{setting.name} takes a whole number, and {effect}"
            yield DraftFinding(word.span, message, help, severity=severity, meant=setting.name)


@rule(
    "not-a-number",
    moab=ERROR,
    maui=ERROR,
    bad=["FSDECAY 0,8", "USERCFG[ann] FSTARGET=high", "NODECFG[n1] SPEED=2.4GHz"],
    good=["FSDECAY 0.8", "USERCFG[ann] FSTARGET=12.5+", "NODECFG[n1] SPEED=.5"],
    misread=True,
)
def not_a_number(context: Context) -> Iterator[DraftFinding]:
    """A setting that takes a number has something else.

    Reading stops at the first odd character, so a decimal comma turns `0,8` into 0. For Moab this is a
    warning where we are unsure of the type.

    Fix: write digits, with a point before any fraction.
    """
    for setting, word in typed_values(context, "float", "fs-target"):
        marks = "[-+^%]?%?" if setting.known.type == "fs-target" else ""
        if not re.fullmatch(_NUMBER + marks, word.text):
            value = read_float(word.text, context.dialect)
            effect = f"cannot read '{word.text}'" if value is None else f"reads {word.text} as {value:g}"
            with_point = word.text.replace(",", ".")
            meant = (
                setting.spelt(with_point) if re.fullmatch(_NUMBER + marks, with_point) else "just the number"
            )
            yield DraftFinding(
                word.span,
                f"{setting.name} takes a number, and {effect}",
                help=f"write {meant}",
                severity=_grade(setting, word.text, context),
                meant=setting.name,
            )


@rule(
    "leading-zero",
    moab=NOTE,
    maui=WARNING,
    bad=["USERCFG[ann] MAXJOB=010", "USERCFG[ann] MAXJOB=4,09", "FSDEPTH 07"],
    good=[
        "USERCFG[ann] MAXJOB=10 MAX.WCLIMIT=08:09:00",
        "FSDECAY 0.80\nLOGLEVEL 0",
        Example("LOGPERMISSIONS 0644", dialect="moab"),
    ],
)
def leading_zero(context: Context) -> Iterator[DraftFinding]:
    """A whole number starts with a zero.

    Maui reads it as octal: `010` is 8 and `09` is 0. The fields of a duration are decimal. Where both
    readings agree, as in `07`, this is a note.

    Fix: drop the zero (`--fix` where both readings agree, else `--unsafe-fixes`).
    """
    for setting, word in typed_values(context, "int", "limit-pair"):
        parts = word.text.split(",")
        if setting.name.endswith(_OCTAL_BY_CUSTOM) or not re.fullmatch(r"[-+0-9,]+", word.text):
            continue
        plain = _LEADING_ZEROS.sub("", word.text)
        if plain == word.text:
            continue
        octal = [read_integer(part, MAUI) for part in parts]
        harmless = octal == [read_integer(part, MOAB) for part in parts]
        reader = context.scheduler_does(Behaviour.C_INTEGERS, "read")
        message = f"{reader} {setting.spelt(word.text)} as octal"
        message += ", though here that changes nothing" if harmless else f": {','.join(map(str, octal))}"
        whole = context.source.under(word.span) == word.text
        yield DraftFinding(
            word.span,
            message,
            help=f"write {setting.spelt(plain)}",
            fix=replace(word.span, plain, safe=harmless) if whole else None,
            severity=NOTE if harmless else None,
        )
