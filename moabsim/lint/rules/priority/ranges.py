"""The range of priorities."""

from collections.abc import Iterator
from typing import NamedTuple

from moabsim.diagnostics import Span
from moabsim.lint.citing import and_more, hold_together, last_settings, quoted
from moabsim.lint.context import Context
from moabsim.lint.registry import NOTE, WARNING, DraftFinding, Example, rule
from moabsim.lint.rules.priority.components import component_named, points, priorities
from moabsim.lint.wording import cited
from moabsim.policy.model import HIGHEST_PRIORITY, Kind, Policy, TargetKind, config_of
from moabsim.policy.model.credentials import DEFAULT
from moabsim.policy.read.sheet import CREDENTIAL_PARAMETERS
from moabsim.policy.read.values import read_integer

_TWO_PENALTIES = "QOSWEIGHT 1\nQOSCFG[low] PRIORITY=-5000\nQOSCFG[idle] PRIORITY=-9000"
_FAIRSHARE = "FSPOLICY DEDICATEDPS\nFSUSERWEIGHT 100\nUSERCFG[DEFAULT] FSTARGET=10"
_NEGATIVE_ALLOWED = "ENABLENEGJOBPRIORITY TRUE\nREJECTNEGPRIOJOBS FALSE"


@rule(
    "cap-flattens-priorities",
    moab=WARNING,
    maui=WARNING,
    bad=[
        "QOSWEIGHT 1\nCREDCAP 100\nQOSCFG[gold] PRIORITY=900\nQOSCFG[silver] PRIORITY=500",
        "USERWEIGHT 1\nUSERCAP 10\nUSERCFG[ann] PRIORITY=10\nUSERCFG[bob] PRIORITY=20",
    ],
    good=[
        "QOSWEIGHT 1\nCREDCAP 1000\nQOSCFG[gold] PRIORITY=900\nQOSCFG[silver] PRIORITY=500",
        "QOSWEIGHT 100\nQOSCAP 600\nQOSCFG[gold] PRIORITY=900\nQOSCFG[silver] PRIORITY=500",
    ],
)
def cap_flattens_priorities(context: Context) -> Iterator[DraftFinding]:
    """Different priorities all reach a cap, and so come out equal.

    A cap applies before its own weight: `QOSCAP` bounds the `PRIORITY` itself, and `CREDCAP` the sum of
    the weighted priorities.

    Fix: raise the cap.
    """
    component = context.policy.priority.credential
    for kind, written in priorities(context).items():
        part = component.parts[kind.name]
        if not (part.weight.value and component.weight.value):
            continue
        for cap, scale in ((part.cap, 1), (component.cap, part.weight.value)):
            if cap is None or cap.span is None:
                continue
            capped = [
                each
                for each in written
                if each.value * scale >= cap.value
                and hold_together(context, cap.span, part.weight.span, each.span)
            ]
            if len({each.value for each in capped}) > 1:
                low, high = (pick(capped, key=lambda each: each.value * scale) for pick in (min, max))
                yield DraftFinding(
                    cap.span,
                    f"{quoted(context, cap.span)} makes {quoted(context, high.span)} worth no more than "
                    f"{quoted(context, low.span)}: both reach the cap",
                    help=f"raise the cap to {high.value * scale:.0f} or more",
                    related=cited((each.span for each in (high, low, *capped)), "this reaches the cap")
                    + cited([part.weight.span], "their weight"),
                )
                break


@rule(
    "priority-overflow",
    moab=WARNING,
    maui=WARNING,
    bad=["CREDWEIGHT 1000\nQOSWEIGHT 1000\nQOSCFG[gold] PRIORITY=5000"],
    good=[
        "CREDWEIGHT 1\nQOSWEIGHT 1000\nQOSCFG[gold] PRIORITY=5000",
        "CREDWEIGHT 1000\nQOSWEIGHT 1000\nQOSCAP 100\nQOSCFG[gold] PRIORITY=5000",
    ],
    from_absence=True,
)
def priority_overflow(context: Context) -> Iterator[DraftFinding]:
    """A credential's priority, times its weights, reaches the highest priority that there is.

    Priority is cut off at 1,000,000,000. Jobs that reach it tie, and neither waiting nor fairshare
    tells them apart.

    Fix: scale the weights down.
    """
    policy = context.policy
    component = policy.priority.credential
    for kind, written in priorities(context).items():
        over = [each for each in written if points(policy, kind, each.value) >= HIGHEST_PRIORITY]
        if not over:
            continue
        top = max(over, key=lambda each: abs(each.value))
        factors = [each for each in (component.weight, component.parts[kind.name].weight, top) if each.span]
        span = max(factors, key=lambda each: abs(each.value)).span
        if span:
            yield DraftFinding(
                span,
                f"{' x '.join(quoted(context, each.span) for each in factors)} comes to "
                f"{points(policy, kind, top.value):,.0f}, and priority stops at {HIGHEST_PRIORITY:,}: "
                "such jobs tie, however long they have waited",
                help="scale the weights down",
                related=cited((each.span for each in (*factors, *over) if each.span != span), "a factor"),
            )


class _Low(NamedTuple):
    """A line that can take a job's total down, and how far."""

    span: Span
    total: float


def _sure_points(policy: Policy) -> dict[Kind, float]:
    """The least that every job gets from the credentials that it cannot be without."""
    least = dict.fromkeys(Kind, 0.0)
    for kind in (Kind.USER, Kind.GROUP, Kind.CLASS):
        configs = [config for member, config in policy.credentials.items() if member[0] == kind]
        values = {each.priority.value if each.priority else 0 for each in (policy.inherited[kind], *configs)}
        least[kind] = max(0, min(points(policy, kind, value) for value in values))
    return least


def _lows_by_priority(context: Context) -> Iterator[list[_Low]]:
    """For each kind of credential, the priorities that leave a new job's total below 0."""
    if not component_named(context, "CREDWEIGHT"):
        return
    sure = _sure_points(context.policy)
    for kind, written in priorities(context).items():
        rest = sum(sure.values()) - sure[kind]
        lows = (_Low(e.span, points(context.policy, kind, e.value) + rest) for e in written if e.span)
        yield [low for low in lows if low.total < 0]


def _low_by_fairshare(context: Context) -> _Low | None:
    """The fairshare weight that costs most to a credential that alone has used the cluster."""
    policy = context.policy
    if not policy.fairshare.metric.value or not component_named(context, "FSWEIGHT"):
        return None
    component, sure = policy.priority.fairshare, sum(_sure_points(policy).values())
    smallest: dict[str, float] = {}
    for (kind, _), config in policy.credentials.items():
        target = config.fairshare_target
        if target and target.value > 0 and target.kind is not TargetKind.FLOOR:
            smallest[kind] = min(target.value, smallest.get(kind, 100))
    lows = []
    for kind, share in smallest.items():
        part = component.parts[f"FS{kind.upper()}"]
        total = component.of(part.of(1 - 100 / share if policy.fairshare.relative else share - 100)) + sure
        if total < 0 and part.weight.span:
            lows.append(_Low(part.weight.span, total))
    return min(lows, key=lambda low: low.total, default=None)


@rule(
    "negative-priority-floored",
    moab=NOTE,
    maui=NOTE,
    bad=[_TWO_PENALTIES, _FAIRSHARE],
    good=[
        f"{_TWO_PENALTIES}\n{_NEGATIVE_ALLOWED}",
        "QOSWEIGHT 1\nQOSCFG[low] PRIORITY=-5000",
        f"{_FAIRSHARE}+",
        f"{_FAIRSHARE} PRIORITY=10000\nUSERWEIGHT 1",
    ],
    from_absence=True,
)
def negative_priority_floored(context: Context) -> Iterator[DraftFinding]:
    """Totals can fall below 1, where they all become 1.

    Two negative priorities then look alike until the jobs have waited them off. So do two users who
    are both over their fairshare target, however much more one of them has used.

    Fix: write `ENABLENEGJOBPRIORITY TRUE`, and `REJECTNEGPRIOJOBS FALSE` so that such jobs still start.
    """
    if context.policy.priority.allow_negative.value or "ENABLENEGJOBPRIORITY" in context.botched:
        return
    help = "write ENABLENEGJOBPRIORITY TRUE and REJECTNEGPRIOJOBS FALSE"
    for lows in _lows_by_priority(context):
        if other := next((low for low in lows if low.total != lows[0].total), None):
            yield DraftFinding(
                lows[0].span,
                f"{quoted(context, lows[0].span)} and {quoted(context, other.span)} both leave a new job "
                "with priority 1, since totals below 1 are raised to it",
                help,
                cited((low.span for low in (other, *lows[1:])), "likewise"),
            )
    if low := _low_by_fairshare(context):
        yield DraftFinding(
            low.span,
            f"with {quoted(context, low.span)}, fairshare can take a priority down to {low.total:,.0f}, but "
            "totals below 1 are raised to 1: all who are well over their target then rank alike",
            help,
        )


@rule(
    "negative-priority-blocks",
    moab=WARNING,
    maui=WARNING,
    bad=[
        "ENABLENEGJOBPRIORITY TRUE\nREJECTNEGPRIOJOBS TRUE\nQOSWEIGHT 1\nQOSCFG[low] PRIORITY=-5000",
        Example(f"ENABLENEGJOBPRIORITY TRUE\n{_FAIRSHARE}", dialect="moab"),
    ],
    good=[
        f"{_NEGATIVE_ALLOWED}\nQOSWEIGHT 1\nQOSCFG[low] PRIORITY=-5000",
        "ENABLENEGJOBPRIORITY TRUE\nREJECTNEGPRIOJOBS TRUE\nQOSWEIGHT 1\nQOSCFG[high] PRIORITY=5000",
    ],
    from_absence=True,
)
def negative_priority_blocks(context: Context) -> Iterator[DraftFinding]:
    """Priorities can be negative, and a job with a negative priority may not start.

    Such a job waits even on an empty cluster. Moab's manual has `REJECTNEGPRIOJOBS` true by default, so
    there `ENABLENEGJOBPRIORITY TRUE` is enough to cause this.

    Fix: write `REJECTNEGPRIOJOBS FALSE`.
    """
    rules = context.policy.priority
    span = rules.reject_negative.span or rules.allow_negative.span
    if not (rules.reject_negative.value and span) or "REJECTNEGPRIOJOBS" in context.botched:
        return
    lows = [low for of_kind in _lows_by_priority(context) for low in of_kind]
    lows += filter(None, [_low_by_fairshare(context)])
    if lows:
        why = quoted(context, span) if rules.reject_negative.span else "REJECTNEGPRIOJOBS, true by default,"
        yield DraftFinding(
            span,
            f"{quoted(context, lows[0].span)}{and_more(len(lows), 'setting', 'settings')} can make a "
            f"priority negative, and {why} keeps such a job from starting even on an empty cluster",
            help="write REJECTNEGPRIOJOBS FALSE",
            related=cited((low.span for low in lows), "this can make a priority negative"),
        )


@rule(
    "zero-priority-inherits",
    moab=None,
    maui=WARNING,
    bad=["USERWEIGHT 1\nUSERCFG[DEFAULT] PRIORITY=500\nUSERCFG[guest] PRIORITY=0"],
    good=[
        "USERWEIGHT 1\nUSERCFG[DEFAULT] PRIORITY=500\nUSERCFG[guest] PRIORITY=1",
        "QOSWEIGHT 1\nQOSCFG[DEFAULT] PRIORITY=500\nQOSCFG[low] PRIORITY=0",
    ],
)
def zero_priority_inherits(context: Context) -> Iterator[DraftFinding]:
    """A credential has `PRIORITY=0`, and `DEFAULT` has another priority.

    Maui takes 0 to mean "unset", so the credential gets `DEFAULT`'s priority after all. This does not
    happen to a QOS.

    Fix: write 1.
    """
    for each in last_settings(context):
        kind, name = CREDENTIAL_PARAMETERS.get(each.parent), each.object_name
        if each.name != "PRIORITY" or not kind or name == DEFAULT or read_integer(each.text, context.dialect):
            continue
        priority = config_of(context.policy, (kind, name)).priority
        inherits = priority is context.policy.inherited[kind].priority
        if priority and priority.value and inherits and hold_together(context, each.span, priority.span):
            yield DraftFinding(
                each.span,
                f"Maui takes PRIORITY=0 as unset, so {kind} {name} gets DEFAULT's {priority.value:.0f}",
                help="write PRIORITY=1",
                related=cited([priority.span], "this applies instead"),
            )
