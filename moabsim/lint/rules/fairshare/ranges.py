"""Fairshare."""

from collections.abc import Iterator
from itertools import accumulate

from moabsim.lint.context import Context
from moabsim.lint.registry import ERROR, NOTE, WARNING, DraftFinding, Example, rule
from moabsim.lint.rules.fairshare.shares import shares
from moabsim.lint.wording import cited
from moabsim.phrases import listed
from moabsim.policy.dialect import Behaviour
from moabsim.policy.model import Kind, TargetKind
from moabsim.policy.model.credentials import DEFAULT
from moabsim.times import format_duration

_GROUPS = "FSPOLICY DEDICATEDPS\nFSGROUPWEIGHT 100\n"


def _targets_are_percentages(context: Context) -> bool:
    absolute = context.sheet.plain.boolean("FSTARGETISABSOLUTE")
    return not (absolute and absolute.value) and not context.unsure_of("FSTARGETISABSOLUTE")


@rule(
    "fairshare-targets-over-100",
    moab=NOTE,
    maui=NOTE,
    bad=[
        _GROUPS + "GROUPCFG[chem] FSTARGET=70\nGROUPCFG[bio] FSTARGET=60",
        _GROUPS + "GROUPCFG[DEFAULT] FSTARGET=200",
    ],
    good=[
        _GROUPS + "GROUPCFG[chem] FSTARGET=70\nGROUPCFG[bio] FSTARGET=60-",
        _GROUPS + "GROUPCFG[DEFAULT] FSTARGET=60\nGROUPCFG[chem] MAXJOB=9\nGROUPCFG[bio] FSTARGET=60",
        _GROUPS + "GROUPCFG[chem] FSTARGET=66.7\nGROUPCFG[bio] FSTARGET=33.4",
        Example(_GROUPS + "FSTARGETISABSOLUTE TRUE\nGROUPCFG[chem] FSTARGET=5000", dialect="moab"),
    ],
)
def fairshare_targets_over_100(context: Context) -> Iterator[DraftFinding]:
    """The fairshare targets of one kind add up to more than 100.

    Targets are percentages of what was delivered, so they cannot all be met. Ceilings, caps and
    `DEFAULT` are not counted. A single target above 100 is a warning: it is a standing bonus.

    Fix: scale them to 100.
    """
    for kind in Kind if _targets_are_percentages(context) else ():
        added = []
        for share in shares(context.policy, kind):
            if share.target.value > 100 and share.target.kind is not TargetKind.CAP_SECONDS:
                yield DraftFinding(
                    share.span,
                    f"a target is a percentage, so {share.owner} can never reach {share.target.value:g}",
                    help="write a share of at most 100; to rank credentials, use PRIORITY",
                    severity=WARNING,
                )
            elif share.name != DEFAULT and share.target.kind in (TargetKind.TARGET, TargetKind.FLOOR):
                added.append(share)
        totals = list(accumulate(share.target.value for share in added))
        if last := next((s for s, total in zip(added, totals, strict=True) if round(total) > 100), None):
            yield DraftFinding(
                last.span,
                f"the targets of {listed([share.owner for share in added], 4)} add up to {totals[-1]:g}%, "
                "so they cannot all be met",
                help=f"to keep their proportions, multiply each by {100 / totals[-1]:.2g}",
                related=cited((share.span for share in added if share is not last), "counted too"),
            )


@rule(
    "fairshare-cap-in-seconds",
    moab=WARNING,
    maui=ERROR,
    bad=[
        _GROUPS + "GROUPCFG[chem] FSTARGET=25^",
        Example(_GROUPS + "GROUPCFG[DEFAULT] FSTARGET=25%", dialect="maui"),
    ],
    good=[
        _GROUPS + "GROUPCFG[chem] FSTARGET=25-",
        _GROUPS + "GROUPCFG[chem] FSTARGET=25%",
        _GROUPS + "GROUPCFG[chem] FSTARGET=3600000^",
    ],
)
def fairshare_cap_in_seconds(context: Context) -> Iterator[DraftFinding]:
    """A fairshare cap looks like a percentage, but counts processor-seconds.

    With `^`, a job is blocked if its request and past use together pass the cap, so a value of up to 100
    blocks nearly every job for good. Maui also ignores any cap on `DEFAULT`, which is a warning.

    Fix: write `25-` to lower priority above 25%, or `25%` to block jobs there.
    """
    for share in shares(context.policy):
        size = f"{share.target.value:g}"
        tiny = share.target.kind is TargetKind.CAP_SECONDS and share.target.value <= 100
        if context.has(Behaviour.PATCHY_INHERITANCE) and share.name == DEFAULT and share.target.is_cap:
            yield DraftFinding(
                share.span,
                f"Maui hands no cap down from {share.owner}, so this one blocks nobody",
                help=f"cap each {share.kind} by name, or give DEFAULT a ceiling, marked with -",
                severity=None if tiny else WARNING,
            )
        elif tiny:
            yield DraftFinding(
                share.span,
                f"{size}^ caps {share.owner} at {size} processor-seconds, not {size}%, "
                "so nearly all its jobs are blocked for good",
                help=f"write {size}- to lower priority above {size}%, or {size}% to block jobs there",
            )


@rule(
    "fairshare-window-out-of-range",
    moab=WARNING,
    maui=WARNING,
    bad=["FSDECAY 80", "FSDECAY 0", "FSDEPTH 0", "FSDEPTH 60", "FSDEPTH 1\nFSDECAY 0.5"],
    good=["FSDECAY 0.80", "FSDECAY 1\nFSDEPTH 24", Example("FSDEPTH 30", dialect="moab")],
)
def fairshare_window_out_of_range(context: Context) -> Iterator[DraftFinding]:
    """`FSDECAY` or `FSDEPTH` is out of range.

    Each older window counts `FSDECAY` times as much as the next, so above 1 old use counts more than new,
    and at 0 it is forgotten. Maui keeps at most 24 windows. Moab is said to keep 32, and more is a note;
    so is a decay with only one window to apply to.

    Fix: keep the decay between 0 and 1; lengthen `FSINTERVAL` rather than the depth.
    """
    yield from _decay_faults(context)
    depth, kept = context.sheet.plain.parameter("FSDEPTH"), context.policy.fairshare.depth.value
    if not depth or not depth.span or depth.value == kept:
        return
    if depth.value < 1:
        yield DraftFinding(
            depth.span, f"FSDEPTH {depth.value} leaves no window to count usage in", "write 1 or more"
        )
        return
    interval = format_duration(context.policy.fairshare.interval.value * depth.value / kept)
    yield DraftFinding(
        depth.span,
        f"{'Maui keeps' if context.observed else 'Moab may keep'} only {kept} of these {depth.value} windows",
        help=f"to look back as far, write FSDEPTH {kept} and FSINTERVAL {interval}",
        severity=None if context.observed else NOTE,
    )


def _decay_faults(context: Context) -> Iterator[DraftFinding]:
    decay, depth = context.policy.fairshare.decay, context.sheet.plain.parameter("FSDEPTH")
    if not decay.span:
        return
    written = f"FSDECAY {decay.value:g}"
    if decay.value > 1:
        help = f"did you mean {decay.value / 100:g}?" if 10 <= decay.value <= 100 else "write at most 1"
        yield DraftFinding(decay.span, f"{written} makes old use count more than new", help)
    elif decay.value <= 0:
        effect = "forgets all but the current window" if decay.value == 0 else "turns old use into credit"
        yield DraftFinding(
            decay.span, f"{written} {effect}", "write a fraction such as 0.8, or 1 for no decay"
        )
    elif decay.value < 1 and depth and depth.span and depth.value == 1:
        yield DraftFinding(
            depth.span,
            f"with one window, {written} is never applied: all use is forgotten at once when the window ends",
            help="raise FSDEPTH",
            related=cited([decay.span], "the decay"),
            severity=NOTE,
        )
