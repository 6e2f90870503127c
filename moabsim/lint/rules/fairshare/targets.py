"""Fairshare."""

from collections.abc import Iterator

from moabsim.lint.context import Context
from moabsim.lint.registry import NOTE, WARNING, DraftFinding, rule
from moabsim.lint.rules.fairshare.shares import Share, shares
from moabsim.lint.wording import cited
from moabsim.phrases import listed
from moabsim.policy.model import Kind, Setting
from moabsim.policy.model.credentials import DEFAULT

_WEIGHTED = "FSPOLICY DEDICATEDPS\nFSUSERWEIGHT 100\n"
_WORKING = _WEIGHTED + "USERCFG[DEFAULT] FSTARGET=10\n"


def _weight(context: Context, kind: Kind) -> Setting[float]:
    return context.policy.priority.fairshare.parts[f"FS{kind.name}"].weight


def _weighted_kinds(context: Context) -> list[Kind]:
    return [kind for kind in Kind if _weight(context, kind).value]


def _is_off(context: Context) -> bool:
    """Surely so: no FSPOLICY is written that we cannot read, or that is for one partition."""
    metric = context.policy.fairshare.metric
    read = all(each.span == metric.span for each in context.written("FSPOLICY")[-1:])
    return metric.value is None and read and not context.unsure_of("FSPOLICY")


def _counts_targets(context: Context) -> bool:
    """Whether priority depends on FSTARGET, and the file shows all the targets."""
    return bool(
        context.policy.fairshare.metric.value
        and context.policy.priority.fairshare.weight.value
        and not context.unsure_of("FSTARGET")
        and not any(each.name.text.upper() == "FSTREE" for each in context.document.statements)
    )


@rule(
    "fairshare-without-policy",
    moab=WARNING,
    maui=WARNING,
    bad=[
        "FSUSERWEIGHT 100\nUSERCFG[DEFAULT] FSTARGET=10",
        "GROUPCFG[chem] FSTARGET=30%",
        "FSPOLICY [NONE]\nFSUSERWEIGHT 100",
    ],
    good=[_WORKING, "FSWEIGHT 1\nFSUSERWEIGHT 0\nFSDEPTH 7", "FSPOLICY[main] DEDICATEDPS\nFSUSERWEIGHT 100"],
    from_absence=True,
)
def fairshare_without_policy(context: Context) -> Iterator[DraftFinding]:
    """Fairshare has weights or targets, but no `FSPOLICY`.

    No usage is recorded, so they do nothing. Where the file switches fairshare off in so many words,
    with `FSPOLICY [NONE]` or `FSWEIGHT 0`, this is a note.

    Fix: set `FSPOLICY`.
    """
    if not _is_off(context):
        return
    kinds, written = _weighted_kinds(context), shares(context.policy)
    spans = [span for kind in kinds if (span := _weight(context, kind).span)] + [s.span for s in written]
    if not spans:
        return
    idle = [f"FS{kind.name}WEIGHT" for kind in kinds] + [f"the target of {s.owner}" for s in written]
    switch = context.policy.fairshare.metric.span
    unweighted = dict.fromkeys(s.kind for s in written if not s.target.is_cap and s.kind not in kinds)
    yield DraftFinding(
        spans[0],
        f"FSPOLICY is {'off' if switch else 'not set'}, so no usage is recorded, "
        f"and {listed(idle, 4)} {'does' if len(idle) == 1 else 'do'} nothing",
        help=f"write {listed(['FSPOLICY DEDICATEDPS', *(f'FS{k.name}WEIGHT 1' for k in unweighted)])}",
        related=cited([switch], "switched off here") + cited(spans[1:], "also without effect"),
        severity=NOTE if switch or not context.policy.priority.fairshare.weight.value else None,
    )


@rule(
    "fairshare-target-without-weight",
    moab=WARNING,
    maui=WARNING,
    bad=[
        _WORKING + "GROUPCFG[chem] FSTARGET=30",
        "FSPOLICY DEDICATEDPS\nFSWEIGHT 100\nUSERCFG[DEFAULT] FSTARGET=10",
    ],
    good=[
        _WORKING + "FSGROUPWEIGHT 100\nGROUPCFG[chem] FSTARGET=30",
        _WORKING + "GROUPCFG[chem] FSTARGET=30%",
        "USERCFG[DEFAULT] FSTARGET=10",
    ],
    from_absence=True,
)
def fairshare_target_without_weight(context: Context) -> Iterator[DraftFinding]:
    """A kind of credential has fairshare targets, and a fairshare weight of 0.

    Each kind needs its own weight, such as `FSGROUPWEIGHT`; `FSWEIGHT` only multiplies their sum. Caps
    (`^`, `%`) need none. This is a note under `FSWEIGHT 0`, and for Moab if no kind has a weight, since
    later versions may not default them to 0.

    Fix: set the matching weight.
    """
    component = context.policy.priority.fairshare
    some_weighted = bool(_weighted_kinds(context))
    if _is_off(context) or not (context.policy.fairshare.metric.value or some_weighted):
        return
    for kind in Kind:
        name, weight = f"FS{kind.name}WEIGHT", _weight(context, kind)
        idle = [share for share in shares(context.policy, kind) if not share.target.is_cap]
        if not idle or weight.value or context.unsure_of(name) or _discarded(context, name):
            continue
        cause = f"{name} is {'0' if weight.span else 'not set, and defaults to 0'}"
        effect = f"the FSTARGET of {listed([share.owner for share in idle], 4)} has no effect on priority"
        place = idle[0].span
        if component.weight.span and component.weight.value and not some_weighted:
            place, effect = component.weight.span, f"FSWEIGHT multiplies nothing and {effect}"
        yield DraftFinding(
            place,
            f"{cause}, so {effect}",
            help=f"write {name} 1, or more"
            + ("" if component.weight.value else ", and raise FSWEIGHT from 0"),
            related=cited([weight.span], "the weight")
            + cited((share.span for share in idle if share.span != place), "a target without effect"),
            severity=None if component.weight.value and (context.observed or some_weighted) else NOTE,
        )


def _discarded(context: Context, weight: str) -> bool:
    """Written, but for one partition only, or as the -1 that Maui drops."""
    return any(each.index or each.text == "-1" for each in context.sheet.plain.entries.get(weight, ()))


@rule(
    "fairshare-weight-without-target",
    moab=WARNING,
    maui=WARNING,
    bad=[_WEIGHTED, _WORKING + "FSGROUPWEIGHT 10"],
    good=[_WORKING, _WEIGHTED + "FSTREE[root] SHARES=100", _WEIGHTED + "USERCFG[DEFAULT] FSTARGT=10"],
    from_absence=True,
)
def fairshare_weight_without_target(context: Context) -> Iterator[DraftFinding]:
    """A kind of credential has a fairshare weight, and no targets.

    The weight multiplies target minus usage. With no target that is taken as 0, however much was used.
    A file with `FSTREE` is not reported.

    Fix: give `DEFAULT` a target, or delete the weight.
    """
    for kind in _weighted_kinds(context) if _counts_targets(context) else ():
        weight = _weight(context, kind)
        if weight.span and not shares(context.policy, kind):
            yield DraftFinding(
                weight.span,
                f"no {kind.name}CFG line has an FSTARGET, so FS{kind.name}WEIGHT {weight.value} "
                "multiplies 0, however much is used",
                help=f"write {kind.name}CFG[DEFAULT] FSTARGET=10, or whatever percentage is fair",
            )


@rule(
    "fairshare-default-without-target",
    moab=NOTE,
    maui=NOTE,
    bad=[_WEIGHTED + "USERCFG[ann] FSTARGET=20"],
    good=[
        _WORKING + "USERCFG[ann] FSTARGET=20",
        _WEIGHTED + "USERCFG[ann] FSTARGET=20+",
        _WORKING + "FSCLASSWEIGHT 1\nCLASSCFG[long] FSTARGET=60\nCLASSCFG[short] FSTARGET=40",
    ],
    from_absence=True,
)
def fairshare_default_without_target(context: Context) -> Iterator[DraftFinding]:
    """Some credentials have a fairshare target, and the others of their kind escape fairshare.

    One with no target, its own or `DEFAULT`'s, never loses priority, however much it uses. Classes and
    QOS are reported only if the file names one that has no target.

    Fix: give `DEFAULT` a target.
    """
    for kind in _weighted_kinds(context) if _counts_targets(context) else ():
        written, weight = shares(context.policy, kind), _weight(context, kind)
        bound = [share for share in written if share.lowers_priority]
        if not bound or not weight.span or any(share.name == DEFAULT for share in written):
            continue
        if others := _others(context, kind, written):
            yield DraftFinding(
                weight.span,
                f"only {listed([share.owner for share in bound], 4)} can lose priority through "
                f"FS{kind.name}WEIGHT; with no FSTARGET, use by {others} costs nothing",
                help=f"write {kind.name}CFG[DEFAULT] FSTARGET={min(s.target.value for s in bound):g}, "
                "or whatever percentage is fair",
                related=cited((share.span for share in bound), "has a target"),
            )


def _others(context: Context, kind: Kind, written: list[Share]) -> str:
    if kind not in (Kind.QOS, Kind.CLASS):
        return f"any other {kind}"
    covered = {DEFAULT, *(share.name for share in written)}
    return listed([name for each, name in context.policy.credentials if each == kind and name not in covered])
