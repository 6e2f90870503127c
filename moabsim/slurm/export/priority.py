"""The priority weights. With NO_NORMAL_ALL, Slurm adds weight * value for each factor, as the source does."""

import math
from collections.abc import Sequence

import attrs

from moabsim.policy.model import Component, Kind, Setting, WeightedTerm
from moabsim.policy.model.credentials import DEFAULT
from moabsim.slurm.export.draft import Draft
from moabsim.slurm.export.ledger import Topic
from moabsim.slurm.export.setup import LARGEST, clock_time

NO_WEIGHT = "Adds nothing to any priority, as its weight comes to 0."

_LARGEST_PARTITION_FACTOR = 65533
_USUAL_MAX_AGE = 30 * 24 * 60  # minutes
_TRES = {"PROC": "CPU", "NODE": "Node", "MEM": "Mem"}
_NEAREST = {
    "XFACTOR": "`PriorityWeightAge`, or `PriorityWeightJobSize` with `PriorityFlags=SMALL_RELATIVE_TO_TIME`",
    "BYPASS": "`PriorityWeightAge`",
    "ATTRATTR": "a QOS with that priority, which such jobs ask for",
    "ATTRGRES": "`PriorityWeightTRES=GRES/NAME=`, which counts each unit",
    **dict.fromkeys(
        ("ATTRSTATE", "USAGECONSUMED", "USAGEREMAINING", "USAGEEXECUTIONTIME", "USAGEPERCENT"),
        "`PreemptExemptTime`, or `PreemptParameters=youngest_first`, to spare jobs that have run long",
    ),
    "SPVIOLATION": "fairshare, which also puts heavy users behind the rest",
}


@attrs.frozen
class _Factor:
    """The points of one or more credentials, as a weight times values that Slurm can hold."""

    key: str
    field: str
    holders: Sequence[tuple[dict[str, str], dict[Kind, str]]]  # the fields to fill, and the credentials
    weight: int
    values: list[int]
    differences: list[str]


def export_priority(draft: Draft) -> int:
    """Gives the number by which all the weights had to be divided."""
    rules, ledger = draft.policy.priority, draft.ledger
    draft.setup.settings |= {"PriorityType": "priority/multifactor", "PriorityFlags": "NO_NORMAL_ALL"}
    factors = _factors(draft)
    divisor = max(1, -(-sum(factor.weight * max(factor.values) for factor in factors) // LARGEST))
    if divisor > 1:
        ledger.duties.append(
            f"Every priority weight is divided by {divisor}, to stay within Slurm's 32 bits."
        )
    _export_age(draft, divisor)
    for factor in factors:
        _export_factor(draft, factor, scaled(factor.weight, divisor))
    _export_resources(draft, divisor)
    for component in rules.components.values():
        ledger.exact("Multiplied into the weights of its parts.", component.weight)
        for name, part in component.parts.items():
            if not weight_of(component, name):
                ledger.exact(NO_WEIGHT, part.weight, part.cap)
            elif part.weight.span not in ledger.notes and component is not rules.fairshare:
                nearest = _NEAREST.get(name, "a `site_factor` plugin")
                ledger.lost("Slurm's priority has no such term.", nearest, part.weight)
    for switch in (rules.allow_negative, rules.reject_negative):
        if switch.value and switch is rules.allow_negative:
            ledger.approximate(
                "Slurm has no priority below 0, so negative values are all raised alike.", switch
            )
        elif switch.value:
            why = "Slurm has no priority below 0, and holds no job back for a low one."
            ledger.lost(why, "`GrpJobs=0` on those whose jobs are not to start", switch, topic=Topic.LIMIT)
        else:
            ledger.exact("Slurm has no priority below 0, and holds no job back for a low one.", switch)
    return divisor


def weight_of(component: Component, part: str) -> int:
    return round(component.weight.value * component.parts[part].weight.value)


def scaled(weight: int, divisor: int) -> int:
    """A weight that counted for something still does."""
    return min(max(1, round(weight / divisor)), LARGEST) if weight else 0


def _export_age(draft: Draft, divisor: int) -> None:
    rules, ledger = draft.policy.priority, draft.ledger
    part, per_minute = rules.service.parts["QUEUETIME"], weight_of(rules.service, "QUEUETIME")
    if per_minute < 0:
        ledger.lost("Slurm has no negative weights.", "`PriorityWeightAge=0`, its default", part.weight)
    if per_minute <= 0:
        ledger.exact("Age adds nothing to the exported priority.", rules.accrual)
        return
    wanted = math.ceil(part.cap.value) if part.cap else _USUAL_MAX_AGE
    longest = max(1, min(wanted, LARGEST * divisor // per_minute, LARGEST // 60))
    weight, age = scaled(per_minute * longest, divisor), clock_time(longest)
    draft.setup.settings |= {"PriorityWeightAge": str(weight), "PriorityMaxAge": age}
    text = (
        f"`PriorityWeightAge={weight}`, reached after `PriorityMaxAge={age}`. "
        "It stops growing then, and is worked out every 5 minutes."
    )
    ledger.approximate(text, part.weight, part.cap)
    ledger.approximate(
        "Slurm's jobs keep gaining age while a limit on running jobs blocks them.", rules.accrual
    )


def _factors(draft: Draft) -> list[_Factor]:
    setup = draft.setup
    levels = [(row.fields, {Kind.QOS: name}) for name, row in setup.job_qos.items()]
    classes = [(partition.fields, {Kind.CLASS: partition.job_class}) for partition in setup.partitions]
    seats = [
        (
            setup.users[seat].fields,
            {Kind.USER: seat.user, Kind.GROUP: person.group or DEFAULT, Kind.ACCOUNT: person.account},
        )
        for seat, (person, *_) in draft.roster.seats.items()
    ]
    return [
        _fitted(draft, "PriorityWeightQOS", "Priority", levels, LARGEST),
        _fitted(draft, "PriorityWeightPartition", "PriorityJobFactor", classes, _LARGEST_PARTITION_FACTOR),
        _fitted(draft, "PriorityWeightAssoc", "Priority", seats, LARGEST),
    ]


def _fitted(
    draft: Draft, key: str, field: str, holders: Sequence[tuple[dict[str, str], dict[Kind, str]]], most: int
) -> _Factor:
    rules = draft.policy.priority
    weights = {kind: weight_of(rules.credential, kind.name) for kind in holders[0][1]}
    points = [
        sum(
            weights[kind] * _capped(draft.config(kind, name).priority, rules.credential.parts[kind.name])
            for kind, name in credentials.items()
        )
        for _, credentials in holders
    ]
    differences = []
    if (lowest := min(points)) < 0:
        points = [each - lowest for each in points]
        differences.append(f"Slurm has no negative values, so every job gains {-lowest} points.")
        differences += [] if rules.allow_negative.value else ["Jobs no longer tie at the floor of 1."]
    unit = math.gcd(*weights.values())
    weight = max(unit, -(-max(points) // most)) if any(points) else 0
    if weight > unit:
        differences.append(f"The values are scaled down to at most {most}, and rounded.")
    return _Factor(key, field, holders, weight, [round(each / (weight or 1)) for each in points], differences)


def _capped(priority: Setting[float] | None, part: WeightedTerm) -> int:
    value = priority.value if priority else 0
    return round(min(value, part.cap.value) if part.cap else value)


def _export_factor(draft: Draft, factor: _Factor, weight: int) -> None:
    component, ledger = draft.policy.priority.credential, draft.ledger
    draft.setup.settings[factor.key] = str(weight or "")
    for (fields, credentials), value in zip(factor.holders, factor.values, strict=True):
        fields[factor.field] = str(value) if weight else ""
        for kind, name in credentials.items():
            part, priority = component.parts[kind.name], draft.config(kind, name).priority
            if not weight_of(component, kind.name):
                ledger.exact(NO_WEIGHT, priority)
            elif not weight:
                ledger.exact(
                    "Nothing is written: it tells no two jobs apart.", part.weight, part.cap, priority
                )
            else:
                by_group = (
                    ["A user's association takes that of one group only."] if kind is Kind.GROUP else []
                )
                ledger.carried(f"`{factor.key}={weight}`.", factor.differences, part.weight)
                text = f"Goes into `{factor.field}`, which `{factor.key}` multiplies."
                ledger.carried(text, factor.differences + by_group, part.cap, priority)


def _export_resources(draft: Draft, divisor: int) -> None:
    component, terms = draft.policy.priority.resource, []
    for name, tres in _TRES.items():
        if weight := weight_of(component, name):
            terms.append(f"{tres}={weight if divisor == 1 else format(weight / divisor, 'f')}")
            draft.ledger.exact(f"`{terms[-1]}` in `PriorityWeightTRES`.", component.parts[name].weight)
    draft.setup.settings["PriorityWeightTRES"] = ",".join(terms)
