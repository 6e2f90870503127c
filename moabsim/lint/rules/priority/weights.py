"""Priority weights."""

from collections.abc import Iterator

from moabsim.diagnostics import Span
from moabsim.lint.citing import and_more, hold_together, last_settings, quoted
from moabsim.lint.context import Context
from moabsim.lint.registry import ERROR, NOTE, WARNING, DraftFinding, Example, rule
from moabsim.lint.rules.priority.components import (
    Weights,
    component_named,
    components,
    priorities,
    service_offsets,
)
from moabsim.lint.wording import cited
from moabsim.policy.dialect import Behaviour
from moabsim.policy.model import Policy, Setting
from moabsim.policy.read.values import read_integer

_PLAIN_PARTS = {"FSWEIGHT": "FSUSERWEIGHT", "RESWEIGHT": "PROCWEIGHT", "CREDWEIGHT": "QOSWEIGHT"}


def _service_targets(policy: Policy) -> dict[str, list[Span]]:
    """The lines of each kind of target, by the weight that they need."""
    configs = policy.credentials.values()
    targets: dict[str, list[Setting[float] | None]] = {
        "TARGETXFACTORWEIGHT": [config.expansion_target for config in configs],
        "TARGETQUEUETIMEWEIGHT": [config.queue_time_target for config in configs],
    }
    return {
        weight: list(dict.fromkeys(each.span for each in found if each and each.value > 0 and each.span))
        for weight, found in targets.items()
    }


def _lines_weighted_by(context: Context, component: Weights) -> list[Span]:
    """The lines that are meant to count through this component."""
    settings = list(component.parts.values())
    if component.name == "SERVICEWEIGHT":
        settings += service_offsets(context.policy)
    elif component.name == "CREDWEIGHT":
        for kind, written in priorities(context).items():
            settings += written if component.parts[f"{kind.name}WEIGHT"].value else []
    return [setting.span for setting in settings if setting.value and setting.span]


@rule(
    "component-weight-zero",
    moab=WARNING,
    maui=WARNING,
    bad=["RESWEIGHT 0\nPROCWEIGHT 10", Example("CREDWEIGHT 0\nUSERCFG[ann] PRIORITY=50", dialect="moab")],
    good=["PROCWEIGHT 10", "RESWEIGHT 0\nPROCWEIGHT 0", "RESWEIGHT 0\nRESWEIGHT[big] 5\nPROCWEIGHT 10"],
)
def component_weight_zero(context: Context) -> Iterator[DraftFinding]:
    """A part of the priority has a weight, but its component's weight is 0.

    Each part is multiplied by the weight of its component, such as `RESWEIGHT` for `PROCWEIGHT`.
    A component's weight that is not written is 1.

    Fix: raise the component's weight, or delete the part.
    """
    offset = any(config.fairshare_weight for config in context.policy.credentials.values())
    for component in components(context):
        span = component.weight.span
        if component.weight.value or not span or (offset and component.name == "FSWEIGHT"):
            continue
        lines = [
            line for line in _lines_weighted_by(context, component) if hold_together(context, span, line)
        ]
        if lines:
            yield DraftFinding(
                span,
                f"{quoted(context, span)} cancels {quoted(context, lines[0])}"
                f"{and_more(len(lines), 'setting', 'settings')}: each part is multiplied by it",
                help=f"write {component.name} 1, or delete what it cancels",
                related=cited(lines, "this adds nothing to any priority"),
            )


@rule(
    "component-without-parts",
    moab=WARNING,
    maui=WARNING,
    bad=["RESWEIGHT 100", "FSPOLICY DEDICATEDPS\nFSWEIGHT 100\nFSUSERWEIGHT 0"],
    good=["RESWEIGHT 100\nPROCWEIGHT 1", "RESWEIGHT 1\nSERVICEWEIGHT 100", "RESWEIGHT 100\nDISKWEIGHT 1"],
    from_absence=True,
)
def component_without_parts(context: Context) -> Iterator[DraftFinding]:
    """A component of the priority has a weight above 1, but all its parts have weight 0.

    The weight multiplies a sum of nothing. Of the parts, only `QUEUETIMEWEIGHT` is on by default, and
    for Moab perhaps the five credential weights. Later versions of Moab may turn the fairshare parts on
    too, so there it is a note if none of them is written.

    Fix: give one part a weight.
    """
    policy = context.policy
    said_elsewhere = {
        "CREDWEIGHT": any(priorities(context).values()),  # by priority-without-weight
        "FSWEIGHT": any(
            config.fairshare_target for config in policy.credentials.values()
        ),  # by fairshare-target-without-weight
        "TARGETWEIGHT": any(_service_targets(policy).values()),  # by service-target-inert
    }
    for component in components(context):
        name, span, parts = component.name, component.weight.span, component.parts
        if component.weight.value <= 1 or not span or said_elsewhere.get(name):
            continue
        if any(part.value for part in parts.values()) or _lines_weighted_by(context, component):
            continue
        zeros = cited((part.span for part in parts.values()), "this part is off")
        unsure = name == "FSWEIGHT" and not context.has(Behaviour.MAUI_VOCABULARY) and not zeros
        example = _PLAIN_PARTS.get(name) or next(iter(parts))
        yield DraftFinding(
            span,
            f"{quoted(context, span)} multiplies 0: none of its parts, such as {example}, has a weight"
            + (", unless your Moab turns them on by default" if unsure else ""),
            help=f"give a part a weight, as in {example} 1",
            related=zeros,
            severity=NOTE if unsure else None,
        )


@rule(
    "weight-of-minus-one",
    moab=None,
    maui=ERROR,
    bad=["PROCWEIGHT -1"],
    good=["PROCWEIGHT -2", "PROCWEIGHT -10"],
    misread=True,
)
def weight_of_minus_one(context: Context) -> Iterator[DraftFinding]:
    """A priority weight is exactly -1.

    Maui takes -1 to mean "unreadable", and keeps the weight that it had. Other negative weights work.

    Fix: write -2, and double the other weights to keep their proportions.
    """
    for each in last_settings(context):
        is_weight = each.known.area == "priority" and each.name.endswith("WEIGHT") and not each.pair
        if is_weight and each.text.lstrip("-").isdecimal() and read_integer(each.text, context.dialect) == -1:
            yield DraftFinding(
                each.span,
                f"Maui discards {each.spelt(each.text)}: it takes -1 to mean unreadable",
                help=f"write {each.spelt('-2')}, and double the other weights",
                meant=each.name,
            )


@rule(
    "service-target-inert",
    moab=WARNING,
    maui=WARNING,
    bad=["QOSCFG[fast] XFTARGET=3", "TARGETXFACTORWEIGHT 100\nQOSCFG[fast] QTTARGET=3600"],
    good=["TARGETXFACTORWEIGHT 100\nQOSCFG[fast] XFTARGET=3"],
    from_absence=True,
)
def service_target_inert(context: Context) -> Iterator[DraftFinding]:
    """A QOS has a service target, but the target has no weight.

    `XFTARGET` needs `TARGETXFACTORWEIGHT`, and `QTTARGET` needs `TARGETQUEUETIMEWEIGHT`. Both default to 0.

    Fix: set the weight.
    """
    if not (component := component_named(context, "TARGETWEIGHT")):
        return
    for name, lines in _service_targets(context.policy).items():
        weight = component.parts[name]
        if lines and not weight.value:
            yield DraftFinding(
                lines[0],
                f"{quoted(context, lines[0])}{and_more(len(lines), 'target', 'targets')} will raise no "
                f"priority: {name} is {'0' if weight.span else 'unset, and defaults to 0'}",
                help=f"give it a weight, as in {name} 100",
                related=cited([weight.span], "the weight") + cited(lines[1:], "likewise"),
            )


@rule(
    "no-ageing",
    moab=NOTE,
    maui=NOTE,
    bad=["QUEUETIMEWEIGHT 0\nPROCWEIGHT 10", "SERVICEWEIGHT 0"],
    good=[
        "QUEUETIMEWEIGHT 0\nXFACTORWEIGHT 10\nPROCWEIGHT 10",
        "PROCWEIGHT 10",
        "QUEUETIMEWEIGHT 0\nQOSCFG[normal] QTWEIGHT=5",
    ],
    from_absence=True,
)
def no_ageing(context: Context) -> Iterator[DraftFinding]:
    """Nothing in the priority grows as a job waits.

    A job can then be passed over for ever by newer ones with a higher priority.

    Fix: give a weight to queue time or to the expansion factor.
    """
    policy = context.policy
    if not (service := component_named(context, "SERVICEWEIGHT")):
        return
    if not service.weight.value and _lines_weighted_by(context, service):
        return  # component-weight-zero says so
    growing = [service.parts[f"{stem}WEIGHT"] for stem in ("QUEUETIME", "XFACTOR", "BYPASS", "DEADLINE")]
    ages = any(service.weight.value * part.value > 0 for part in [*growing, *service_offsets(policy)])
    target = policy.priority.target
    nears_target = target.weight.value and any(part.weight.value for part in target.parts.values())
    span = service.parts["QUEUETIMEWEIGHT"].span if service.weight.value > 0 else service.weight.span
    if span and not ages and not (nears_target and any(_service_targets(policy).values())):
        yield DraftFinding(
            span,
            f"with {quoted(context, span)} no priority grows as a job waits, so one may wait for ever",
            help="weight the wait, with SERVICEWEIGHT and either QUEUETIMEWEIGHT or XFACTORWEIGHT above 0",
        )
