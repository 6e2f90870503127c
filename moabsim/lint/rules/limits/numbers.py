"""The numbers of a limit."""

import re
from collections.abc import Iterator

from moabsim.diagnostics import Fix
from moabsim.lint.citing import last_settings, quoted
from moabsim.lint.context import Context
from moabsim.lint.registry import ERROR, NOTE, WARNING, DraftFinding, Example, replace, rule
from moabsim.lint.rules.limits.written import written_limits
from moabsim.lint.wording import cited
from moabsim.policy.dialect import MOAB, Behaviour
from moabsim.policy.model import INFINITY
from moabsim.policy.model.credentials import DEFAULT
from moabsim.policy.read.values import read_duration, read_integer
from moabsim.policy.read.written import WrittenSetting

_INTEGERS_IN_MAUI = re.compile(r"O?MAX[IJ]?WC|QTTARGET")
_DURATIONS = re.compile(r"(?:-1|[0-9]+(?::[0-9]+){0,3})(?:,(?:-1|[0-9]+(?::[0-9]+){0,3}))?")


def _new_value(context: Context, setting: WrittenSetting, text: str) -> Fix | None:
    word = setting.words[0]
    return replace(word.span, text) if context.source.under(word.span) == word.text else None


def _what_is_left(setting: WrittenSetting) -> str:
    inherits = setting.object_name not in ("", DEFAULT) and not setting.name.startswith("O")
    return "only DEFAULT's applies, if it has one" if inherits else "it limits nothing"


@rule(
    "soft-above-hard",
    moab=ERROR,
    maui=ERROR,
    bad=[
        "USERCFG[DEFAULT] MAXPROC=128,64",
        "QOSCFG[burst] OMAXJOB=9,8",
        Example("MAXJOBPERUSERCOUNT 4\nSMAXJOBPERUSERCOUNT 8", dialect="maui"),
    ],
    good=["USERCFG[DEFAULT] MAXPROC=128,-1", "USERCFG[DEFAULT] MAXPROC=64,128 MAXJOB=8,8"],
)
def soft_above_hard(context: Context) -> Iterator[DraftFinding]:
    """A soft limit is larger than its hard limit.

    The order is soft, then hard. The manual says that the soft value is lowered to the hard one;
    observed on Maui, jobs start up to the soft value and so break the hard limit.

    Fix: swap them, if that was meant. This is not automatic, since either number may be the mistake.
    """
    for limit in written_limits(context):
        if 0 < limit.hard < limit.soft < INFINITY:
            setting, (soft, hard) = limit.setting, limit.texts
            effect = (
                f"Maui starts jobs up to {soft}"
                if context.has(Behaviour.LIMIT_PAIRS_AS_WRITTEN)
                else f"by the manual both act as {hard}"
            )
            yield DraftFinding(
                setting.span,
                f"{setting.name} has a soft limit of {soft}, above its hard limit of {hard}, so {effect}",
                help=f"the soft limit comes first; did you mean {setting.spelt(f'{hard},{soft}')}?",
            )
    yield from _old_style_soft_above_hard(context)


def _old_style_soft_above_hard(context: Context) -> Iterator[DraftFinding]:
    counts = {
        (each.name, each.statement.branch): (read_integer(each.text, context.dialect) or 0, each.span)
        for each in last_settings(context)
        if not each.pair and re.fullmatch(r"S?MAX\w+COUNT", each.name)
    }
    for (name, branch), (hard, hard_span) in counts.items():
        soft, soft_span = counts.get((f"S{name}", branch), (0, hard_span))
        if 0 < hard < soft:
            message = f"the soft limit {quoted(context, soft_span)} is above {quoted(context, hard_span)}"
            yield DraftFinding(
                soft_span, message, "swap the two numbers", cited([hard_span], "the hard limit")
            )


@rule(
    "zero-hard-limit",
    moab=ERROR,
    maui=ERROR,
    bad=["USERCFG[ann] MAXPROC=24,0", "CLASSCFG[batch] MAXJOB[USER]=2,0"],
    good=["USERCFG[ann] MAXPROC=24,-1", "USERCFG[ann] MAXPROC=24,100"],
)
def zero_hard_limit(context: Context) -> Iterator[DraftFinding]:
    """A soft limit is followed by a hard limit of 0.

    0 does not mean "no hard limit". Observed on Maui, it unsets the whole limit, soft part included;
    Moab's users report that it misbehaves there too.

    Fix: write -1 for no hard limit (`--unsafe-fixes`).
    """
    for limit in written_limits(context):
        if limit.hard == 0 and limit.soft > 0:
            setting, meant = limit.setting, f"{limit.texts[0]},-1"
            yield DraftFinding(
                setting.span,
                f"{setting.spelt(setting.text)} has a hard limit of 0, which unsets the soft limit of "
                f"{limit.texts[0]} too; for no hard limit, write {meant}",
                help=f"write {setting.spelt(meant)}",
                fix=_new_value(context, setting, meant),
            )


@rule(
    "zero-limit",
    moab=WARNING,
    maui=WARNING,
    bad=["USERCFG[banned] MAXJOB=0", "GROUPCFG[guests] MAXPROC=0,8"],
    good=["USERCFG[banned] MAXJOB=1", "USERCFG[ann] MAXJOB=-1"],
)
def zero_limit(context: Context) -> Iterator[DraftFinding]:
    """A limit is 0.

    0 means "unset", so it blocks nobody. Observed on Maui, `0,8` even lets jobs past 8.

    Fix: for no limit, write -1. In Moab, `HOLD=TRUE` stops a user's jobs.
    """
    for limit in written_limits(context):
        setting = limit.setting
        if limit.soft != 0 or not setting.pair:
            continue
        written = quoted(context, setting.span)
        if limit.hard == 0:
            stop = (
                "the lowest limit is 1"
                if context.has(Behaviour.MAUI_VOCABULARY)
                else "to stop these jobs, write HOLD=TRUE"
            )
            message = f"{written} blocks nothing: 0 unsets the limit, so {_what_is_left(setting)}"
            yield DraftFinding(setting.span, message, f"{stop}; for no limit, write -1")
        else:
            hard = limit.texts[1]
            message = f"{written} has no soft limit, as 0 means unset"
            if context.has(Behaviour.LIMIT_PAIRS_AS_WRITTEN) and limit.hard > 0:
                message += f", and Maui then starts jobs past {hard}"
            help = f"write {setting.spelt(hard)}, or {setting.spelt(f'1,{hard}')} for a soft limit"
            yield DraftFinding(setting.span, message, help)


@rule(
    "soft-idle-limit",
    moab=NOTE,
    maui=NOTE,
    bad=["USERCFG[DEFAULT] MAXIJOB=4,8"],
    good=["USERCFG[DEFAULT] MAXIJOB=8 MAXJOB=4,8", "USERCFG[DEFAULT] MAXIJOB=8,8"],
)
def soft_idle_limit(context: Context) -> Iterator[DraftFinding]:
    """A limit on waiting jobs has a soft value.

    Maui's manual says that idle limits have a hard value only, though Maui does apply the soft one in
    its first pass. What Moab does is not known.

    Fix: write one value.
    """
    for limit in written_limits(context):
        setting = limit.setting
        is_soft = limit.soft > 0 and (limit.hard < 0 or limit.soft < limit.hard)
        if is_soft and setting.name.removeprefix("O").startswith("MAXI"):
            soft, hard = limit.texts
            yield DraftFinding(
                setting.span,
                f"by the manual, {setting.name} has a hard value only, so do not rely on the soft {soft}",
                help=f"write {setting.spelt(hard if limit.hard > 0 else soft)}",
            )


@rule(
    "maxwc-read-as-seconds",
    moab=None,
    maui=ERROR,
    bad=["USERCFG[DEFAULT] MAXWC=72:00:00", "QOSCFG[a] OMAXWC=1:00:00,2:00:00:00 QTTARGET=00:30:00"],
    good=["USERCFG[DEFAULT] MAXWC=259200", "CLASSCFG[long] MAX.WCLIMIT=72:00:00"],
    misread=True,
)
def maxwc_read_as_seconds(context: Context) -> Iterator[DraftFinding]:
    """`MAXWC` or one of its relatives is written as a duration.

    Despite its manual, Maui reads a plain integer: `MAXWC=72:00:00` is 72 seconds, and longer jobs never
    start. The same goes for `MAXIWC`, `OMAXWC`, `OMAXIWC`, `OMAXJWC` and `QTTARGET`.

    Fix: write seconds (`--unsafe-fixes`, but for a duration of two fields, which is ambiguous).
    """
    for each in last_settings(context):
        if not (":" in each.text and _INTEGERS_IN_MAUI.fullmatch(each.name) and each.pair):
            continue
        parts = each.text.split(",")
        read = read_integer(parts[-1], context.dialect)
        effect = f"{read} second{'' if read == 1 else 's'}" if read else "0, which is unset"
        message = f"Maui reads {each.spelt(each.text)} as an integer: {effect}"
        if _DURATIONS.fullmatch(each.text) and all(part.count(":") != 1 for part in parts):
            seconds = ",".join(str(read_duration(part, MOAB)) for part in parts)
            help, fix = f"write {each.spelt(seconds)}", _new_value(context, each, seconds)
        else:
            help, fix = "write a number of seconds", None
        yield DraftFinding(each.span, message, help, fix=fix, meant=each.name)
