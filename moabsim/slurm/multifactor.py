"""Slurm's priority weights, as the components and parts of the typed policy."""

from collections.abc import Sequence

import attrs

from moabsim.diagnostics import Notice
from moabsim.policy.model import Accrual, Component, PriorityRules, Setting, Weighted
from moabsim.policy.slurm.accounting import Accounting
from moabsim.slurm.options import Option, Options
from moabsim.workload.model import Node

_WEEK = 7 * 86400
_NORMAL_FLAGS = {f"no_normal_{factor}" for factor in ("all", "assoc", "part", "qos", "tres")}


def read_multifactor(
    settings: Options, plain: PriorityRules, accounting: Accounting, nodes: Sequence[Node]
) -> tuple[PriorityRules, list[Notice]]:
    """`plain` with Slurm's weights, and what is left out. With no weights, jobs go in order of submission."""
    kind, flag_list = settings.take("PriorityType"), settings.take("PriorityFlags")
    if kind and kind.keyword("PRIORITY/BASIC", "PRIORITY/MULTIFACTOR") == "PRIORITY/BASIC":
        settings.take(*[key for key in settings.untaken if key.startswith("priority")])
    flags = set(flag_list.words() if flag_list else ())
    left_out = [flag_list.left_out(flag) for flag in sorted(flags - _NORMAL_FLAGS) if flag_list]

    def divisor(factor: str, largest: float) -> float:
        """Unless told not to, Slurm scales each factor to lie between 0 and 1."""
        return 1 if flags & {"no_normal_all", f"no_normal_{factor}"} else largest or 1

    def weighted(key: str, scale: float) -> Weighted:
        option = settings.take(key)
        return Weighted(Setting((option.count() or 0) / scale, option.span) if option else Setting(0))

    max_age = settings.take("PriorityMaxAge")
    minutes = ((max_age.seconds() if max_age else None) or _WEEK) / 60
    age = attrs.evolve(
        weighted("PriorityWeightAge", minutes), cap=Setting(minutes, max_age.span if max_age else None)
    )
    largest = {
        "assoc": max((a.priority or 0 for user in accounting.users.values() for a in user), default=0),
        "qos": max((level.priority for level in accounting.qos.values()), default=0),
        "part": max((partition.priority.value for partition in accounting.partitions.values()), default=0),
    }
    credential = {
        "USER": weighted("PriorityWeightAssoc", divisor("assoc", largest["assoc"])),
        "QOS": weighted("PriorityWeightQOS", divisor("qos", largest["qos"])),
        "CLASS": weighted("PriorityWeightPartition", divisor("part", largest["part"])),
    }
    totals = {
        "cpu": ("PROC", sum(node.procs for node in nodes)),
        "node": ("NODE", len(nodes)),
        "mem": ("MEM", sum(node.mem for node in nodes)),
    }
    resource = {}
    if tres := settings.take("PriorityWeightTRES"):
        for name, option in tres.parts():
            if name in totals:
                part, total = totals[name]
                resource[part] = Weighted(Setting(_tres_weight(option) / divisor("tres", total), tres.span))
            else:
                left_out.append(tres.left_out(name))
    rules = attrs.evolve(
        plain,
        service=_with(plain.service, {"QUEUETIME": age if age.weight.value else Weighted(Setting(0))}),
        credential=_with(plain.credential, credential),
        resource=_with(plain.resource, resource),
        accrual=Setting(Accrual.ALWAYS),
    )
    return rules, left_out


def _tres_weight(option: Option) -> float:
    """`Mem=250G` is a weight of 250 for each GB, where memory is counted in MB."""
    unit = option.text[-1:].upper()
    if not option.key.endswith("=mem") or unit not in tuple("KMGTP"):
        return option.number()
    return attrs.evolve(option, text=option.text[:-1]).number() / 1024.0 ** ("KMGTP".index(unit) - 1)


def _with(component: Component, parts: dict[str, Weighted]) -> Component:
    return attrs.evolve(component, parts={**component.parts, **parts})
