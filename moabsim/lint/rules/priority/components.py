"""The weights of the priority formula by the names that a file gives them, unsimulated ones included."""

from collections.abc import Iterator, Mapping

import attrs

from moabsim.lint.citing import last_settings
from moabsim.lint.context import Context, once_per_config
from moabsim.policy.model import Kind, Policy, Setting
from moabsim.policy.read.values import read_integer

_UNSIMULATED_PARTS = {
    "SERVICEWEIGHT": ("DEADLINE", "USERPRIO"),
    "FSWEIGHT": ("FSGUSER", "FSGGROUP", "FSGACCOUNT", "WCACCURACY"),
    "RESWEIGHT": ("SWAP", "DISK"),
    "USAGEWEIGHT": ("CONSUMED", "REMAINING", "PERCENT"),
    "ATTRWEIGHT": ("JOBID", "JOBNAME"),
}


@attrs.frozen
class Weights:
    """One component of the priority."""

    name: str
    weight: Setting[float]
    parts: Mapping[str, Setting[float]]  # by parameter name, such as PROCWEIGHT


def components(context: Context) -> Iterator[Weights]:
    """But for those with a weight that is misspelt or differs by partition: their sum is not known."""
    simulated = context.policy.priority.components
    plain = [each for each in last_settings(context) if not each.pair and each.name.endswith("WEIGHT")]
    unknown = context.botched | {each.name for each in plain if each.object_name not in ("", "0")}
    written = {each.name: Setting(read_integer(each.text, context.dialect) or 0, each.span) for each in plain}
    for name, component in simulated.items():
        parts = {f"{stem}WEIGHT": part.weight for stem, part in component.parts.items()}
        for stem in _UNSIMULATED_PARTS.get(name, ()):
            parts[f"{stem}WEIGHT"] = written.get(f"{stem}WEIGHT", Setting(0))
        if unknown.isdisjoint([name, *parts]):
            yield Weights(name, component.weight, parts)


def component_named(context: Context, name: str) -> Weights | None:
    return next((each for each in components(context) if each.name == name), None)


@once_per_config
def priorities(context: Context) -> Mapping[Kind, list[Setting[float]]]:
    """Each PRIORITY in force that is not 0, once however many credentials inherit it."""
    found: dict[str, dict[Setting[float], None]] = {kind: {} for kind in Kind}
    for (kind, _), config in context.policy.credentials.items():
        if config.priority and config.priority.value:
            found[kind][config.priority] = None
    return {kind: list(found[kind]) for kind in Kind}


def points(policy: Policy, kind: Kind, priority: float) -> float:
    """What a credential's PRIORITY adds to a job whose other credentials have none."""
    component = policy.priority.credential
    return component.of(component.parts[kind.name].of(priority))


def service_offsets(policy: Policy) -> list[Setting[float]]:
    """Each QTWEIGHT and XFWEIGHT that is not 0: these are parts of the service component too."""
    offsets = (
        offset
        for config in policy.credentials.values()
        for offset in (config.queue_time_weight, config.expansion_weight)
    )
    return list(dict.fromkeys(offset for offset in offsets if offset and offset.value))
