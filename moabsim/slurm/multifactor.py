"""Slurm's priority weights, and the shares and decay that its fairshare rests on."""

from collections.abc import Iterator, Mapping, Sequence

import attrs

from moabsim.diagnostics import Notice
from moabsim.policy.model import (
    Accrual,
    Component,
    FairshareMetric,
    FairshareRules,
    Kind,
    Policy,
    PriorityRules,
    Setting,
    WeightedTerm,
)
from moabsim.policy.model.accounting import Accounting, Association, Multifactor
from moabsim.policy.model.tree import AccountTree, Branch
from moabsim.slurm.options import ConfOptions, Option

_WEEK = 7 * 86400
_CALC_PERIOD = 300
_FLAGS = {
    *(f"no_normal_{factor}" for factor in ("all", "assoc", "part", "qos", "tres")),
    *("fair_tree", "no_fair_tree", "max_tres", "small_relative_to_time", "calculate_running"),
}


def with_priorities(
    policy: Policy, settings: ConfOptions, usage: Mapping[str, float] | None, left_out: list[Notice]
) -> Policy:
    """With no weights, jobs go in order of submission."""
    accounting = policy.accounting
    assert accounting is not None
    kind, flag_list = settings.take("PriorityType"), settings.take("PriorityFlags")
    if kind and kind.keyword("PRIORITY/BASIC", "PRIORITY/MULTIFACTOR") == "PRIORITY/BASIC":
        settings.take(*[key for key in settings.untaken if key.startswith("priority")])
    flags = set(flag_list.words() if flag_list else ())
    left_out += [flag_list.left_out(flag) for flag in sorted(flags - _FLAGS) if flag_list]
    if (small := settings.take("PriorityFavorSmall")) and small.is_yes():
        flags.add("favor_small")
    if "depth_oblivious" in flags:
        flags.add("no_fair_tree")

    fairshare = _weight(settings, "PriorityWeightFairshare")
    if fairshare.value and not accounting.users:
        message = "PriorityWeightFairshare is not simulated, since no assoc.txt lists the users"
        left_out.append(Notice("PriorityWeightFairshare", message, fairshare.span))
        fairshare = Setting(0)
    tres = settings.take("PriorityWeightTRES")
    users = [each for own in accounting.users.values() for each in own]
    multifactor = Multifactor(
        fairshare,
        _weight(settings, "PriorityWeightJobSize"),
        {name: Setting(weight, tres.span) for name, weight in tres.weights(left_out).items()} if tres else {},
        frozenset(flags),
        settings.count("FairShareDampeningFactor") or 1,
        frozenset(each.key for each in users if each.shares is None),
        usage,
    )
    return attrs.evolve(
        policy,
        priority=_rules(settings, policy.priority, accounting, flags),
        fairshare=_decay(settings, policy.fairshare, left_out) if fairshare.value else policy.fairshare,
        tree=AccountTree({branch.key: branch for branch in _branches(accounting, users)}),
        accounting=attrs.evolve(accounting, multifactor=multifactor),
    )


def _weight(settings: ConfOptions, key: str, scale: float = 1) -> Setting[float]:
    option = settings.take(key)
    return Setting((option.count() or 0) / scale, option.span) if option else Setting(0)


def _rules(
    settings: ConfOptions, plain: PriorityRules, accounting: Accounting, flags: set[str]
) -> PriorityRules:
    def weighted(key: str, factor: str, largest: float) -> WeightedTerm:
        """Unless told not to, Slurm scales each factor to lie between 0 and 1."""
        return WeightedTerm(
            _weight(settings, key, 1 if flags & {"no_normal_all", f"no_normal_{factor}"} else largest or 1)
        )

    max_age = settings.take("PriorityMaxAge")
    minutes = ((max_age.seconds() if max_age else None) or _WEEK) / 60
    age = WeightedTerm(
        _weight(settings, "PriorityWeightAge", minutes), Setting(minutes, max_age.span if max_age else None)
    )
    of_users = (each.priority or 0 for own in accounting.users.values() for each in own)
    of_levels = (level.priority for level in accounting.qos.values())
    of_partitions = (partition.priority.value for partition in accounting.partitions.values())
    credential = {
        "USER": weighted("PriorityWeightAssoc", "assoc", max(of_users, default=0)),
        "QOS": weighted("PriorityWeightQOS", "qos", max(of_levels, default=0)),
        "CLASS": weighted("PriorityWeightPartition", "part", max(of_partitions, default=0)),
    }
    return attrs.evolve(
        plain,
        service=_with(plain.service, {"QUEUETIME": age if age.weight.value else WeightedTerm(Setting(0))}),
        credential=_with(plain.credential, credential),
        accrual=Setting(Accrual.ALWAYS),
    )


def _with(component: Component, parts: dict[str, WeightedTerm]) -> Component:
    return attrs.evolve(component, parts={**component.parts, **parts})


def _decay(settings: ConfOptions, plain: FairshareRules, left_out: list[Notice]) -> FairshareRules:
    """Each PriorityCalcPeriod is a window, and none is ever forgotten."""
    period = _time(settings.take("PriorityCalcPeriod"), _CALC_PERIOD)
    half_life = _time(settings.take("PriorityDecayHalfLife"), _WEEK)
    if (reset := settings.take("PriorityUsageResetPeriod")) and reset.text.upper() != "NONE":
        left_out.append(reset.left_out())
    length = period.value or _CALC_PERIOD
    return attrs.evolve(
        plain,
        metric=Setting(FairshareMetric.DEDICATEDPS),
        interval=Setting(length, period.span),
        depth=Setting(1),
        decay=Setting(0.5 ** (length / half_life.value) if half_life.value else 1, half_life.span),
    )


def _time(option: Option | None, default: int) -> Setting[int]:
    return Setting(option.seconds() or 0, option.span) if option else Setting(default)


def _branches(accounting: Accounting, users: Sequence[Association]) -> Iterator[Branch]:
    """An account whose shares are its parent's hands its children to that parent."""
    for each in (*accounting.accounts.values(), *users):
        if each.user or each.shares is not None:
            above = accounting.ancestry(each.account if each.user else each.parent)
            parent = next((account.key for account in above if account.shares is not None), "")
            kind, name = (Kind.USER, each.user) if each.user else (Kind.ACCOUNT, each.account)
            yield Branch(each.key, kind, name, parent, Setting(each.shares or 0, each.span), each.span)
