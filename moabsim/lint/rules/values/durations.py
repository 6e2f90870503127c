"""Durations."""

import re
from collections.abc import Iterator

from moabsim.lint.context import Context
from moabsim.lint.registry import ERROR, NOTE, WARNING, DraftFinding, Example, rule
from moabsim.lint.rules.values.numbers import typed_values
from moabsim.policy.dialect import Behaviour
from moabsim.policy.read.values import read_duration, read_keyword
from moabsim.policy.read.written import WrittenSetting
from moabsim.syntax.statements import Word
from moabsim.times import HOUR, UNIT_SECONDS, format_hours

_WELL_FORMED = re.compile(r"-1|[0-9]+(?::[0-9]+){0,3}|INFINITY")
_WITH_UNIT = re.compile(r"([0-9]{1,9}(?:\.[0-9]+)?)([smhdw])[a-z]*", re.IGNORECASE)
_NEVER_SECONDS = re.compile(
    r".*(?:WCLIMIT|WALLTIME|WC)|FSINTERVAL|(?:SRW?|W)?(?:START|END|MAX)TIME|TIMELIMIT"
)
_INTEGERS_IN_MAUI = re.compile(r"O?MAX[IJ]?WC|QTTARGET")
_ACCESS_MARKS = "*!^&~+-="


def _durations(context: Context) -> Iterator[tuple[WrittenSetting, Word, str]]:
    """Each duration, with the word that it is part of."""
    for setting, word in typed_values(context, "duration", "duration-pair"):
        if _read_as_integer(setting, context) and ":" in word.text:
            continue  # maxwc-read-as-seconds says more
        text = word.text
        if setting.name in ("MAXTIME", "TIMELIMIT", "SRMAXTIME") and text != "-1":
            text = text.strip(_ACCESS_MARKS)
        for part in text.split(",") if setting.known.type == "duration-pair" else [text]:
            yield setting, word, part


def _read_as_integer(setting: WrittenSetting, context: Context) -> bool:
    return context.has(Behaviour.WALLTIME_LIMITS_AS_INTEGERS) and bool(
        _INTEGERS_IN_MAUI.fullmatch(setting.name)
    )


def _best_form(setting: WrittenSetting, seconds: int, context: Context) -> str:
    return str(seconds) if _read_as_integer(setting, context) else format_hours(seconds)


@rule(
    "not-a-duration",
    moab=WARNING,
    maui=ERROR,
    bad=["CLASSCFG[long] MAX.WCLIMIT=2-00:00:00", "DEFERTIME never", "FSINTERVAL 1:00:00:00:00"],
    good=[
        "CLASSCFG[long] MAX.WCLIMIT=2:00:00:00",
        "JOBMAXOVERRUN -1\nDEFERTIME INFINITY",
        "SRCFG[a] TASKCOUNT=1 MAXTIME=00:30:00*",
        Example("SRCFG[a] TASKCOUNT=1 PERIOD=INFINITY STARTTIME=08:00:00_03/01/27", dialect="moab"),
    ],
    misread=True,
)
def not_a_duration(context: Context) -> Iterator[DraftFinding]:
    """A setting that takes a duration has something else.

    A duration is seconds, `HH:MM:SS`, `DD:HH:MM:SS` or `INFINITY`. Slurm's `2-00:00:00` is read as
    2 seconds.

    Fix: write one of those forms.
    """
    for setting, word, text in _durations(context):
        if _WELL_FORMED.fullmatch(read_keyword(text, context.dialect)) or _WITH_UNIT.fullmatch(text):
            continue
        dated = setting.name in ("STARTTIME", "ENDTIME") and re.search(r"[_/]|^[A-Za-z]{3}:", text)
        if not context.has(Behaviour.MAUI_VOCABULARY) and (dated or text.endswith("%")):
            continue
        seconds = read_duration(text, context.dialect)
        effect = (
            f"cannot read '{text}'"
            if seconds is None
            else f"reads {text} as {seconds} second{'s' * (seconds != 1)}"
        )
        slurm = re.fullmatch(r"[0-9]+-[0-9]+:[0-9]+:[0-9]+", text)
        help = f"write {text.replace('-', ':')}" if slurm else "write HH:MM:SS, DD:HH:MM:SS or INFINITY"
        yield DraftFinding(
            word.span, f"{setting.name} takes a duration, and {effect}", help, meant=setting.name
        )


@rule(
    "ambiguous-duration",
    moab=WARNING,
    maui=WARNING,
    bad=["CLASSCFG[short] MAX.WCLIMIT=30:00", "SRCFG[a] TASKCOUNT=1 MAXTIME=30:00*"],
    good=["CLASSCFG[short] MAX.WCLIMIT=00:30:00", "DEFERTIME 00:00"],
)
def ambiguous_duration(context: Context) -> Iterator[DraftFinding]:
    """A duration has two fields.

    The manuals say that this is `MM:SS`, but Maui reads `HH:MM`, which is 60 times as long. On a setting that
    only Moab has, this is a note, unless it is a walltime or a reservation's time.

    Fix: write three fields. This is not automatic, since either reading may be the one meant.
    """
    for setting, word, text in _durations(context):
        if (match := re.fullmatch(r"([0-9]{1,9}):([0-9]{1,9})", text)) and text.strip("0:"):
            seconds = int(match[1]) * 60 + int(match[2])
            short, long = format_hours(seconds), format_hours(seconds * 60)
            severity = None
            if context.has(Behaviour.HOURS_AND_MINUTES):
                message = f"Maui reads {text} in {setting.name} as {long}, though its manual says {short}"
            elif setting.known.read_by_maui:
                message = f"{text} in {setting.name} is {short} by Moab's manual, but {long} on Maui"
            else:
                message = f"{text} in {setting.name} is {short} by Moab's manual, not {long}"
                severity = None if _NEVER_SECONDS.fullmatch(setting.name) else NOTE
            help = f"write {short} or {long}, whichever is meant"
            yield DraftFinding(word.span, message, help, severity=severity)


@rule(
    "duration-in-seconds",
    moab=WARNING,
    maui=WARNING,
    bad=[
        "CLASSCFG[long] MAX.WCLIMIT=48",
        "DEFERTIME 2h",
        "FSINTERVAL 24",
        "SRCFG[a] TASKCOUNT=1 STARTTIME=8",
    ],
    good=["CLASSCFG[long] MAX.WCLIMIT=48:00:00\nRMPOLLINTERVAL 30", "CLASSCFG[short] MAX.WCLIMIT=1800"],
    misread=True,
)
def duration_in_seconds(context: Context) -> Iterator[DraftFinding]:
    """A duration that was probably meant in hours is read as seconds.

    A bare number is seconds, and a unit, as in `48h`, is ignored. Numbers from 1 to 99 are reported on
    walltime limits, `FSINTERVAL` and a reservation's times; units are reported anywhere.

    Fix: write `HH:MM:SS`.
    """
    for setting, word, text in _durations(context):
        if unit := _WITH_UNIT.fullmatch(text):
            meant, read = round(float(unit[1]) * UNIT_SECONDS[unit[2].lower()]), int(float(unit[1]))
            if meant != read:
                message = f"{setting.name} takes no units, so {text} is {read} second{'s' * (read != 1)}"
                yield DraftFinding(
                    word.span,
                    message,
                    f"write {_best_form(setting, meant, context)}",
                )
        elif re.fullmatch(r"0?[1-9][0-9]?", text) and _NEVER_SECONDS.fullmatch(setting.name):
            hours = _best_form(setting, int(text) * HOUR, context)
            yield DraftFinding(
                word.span, f"{setting.spelt(word.text)} is in seconds", f"for {text} hours, write {hours}"
            )
