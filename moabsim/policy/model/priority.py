"""The priority formula, and fairshare."""

from collections.abc import Mapping
from enum import StrEnum

import attrs

from moabsim.diagnostics import Span
from moabsim.policy.model.basics import Credential, Setting

HIGHEST_PRIORITY = 1_000_000_000


@attrs.frozen
class WeightedTerm:
    """One part of the priority: weight * min(cap, value)."""

    weight: Setting[float]
    cap: Setting[float] | None = None

    def of(self, value: float) -> float:
        return self.weight.value * (min(self.cap.value, value) if self.cap else value)


@attrs.frozen
class Component(WeightedTerm):
    """A weighted, capped sum of parts. Parts are keyed by the stem of their weight: QUEUETIME, FSUSER."""

    parts: Mapping[str, WeightedTerm] = attrs.field(factory=dict)


_NO_COMPONENT = Component(Setting(1))


class Accrual(StrEnum):
    """What happens to a job's queue time while it is blocked."""

    ALWAYS = "ALWAYS"
    QUEUEPOLICY = "QUEUEPOLICY"  # restarts while a hard limit blocks it
    FULLPOLICY = "FULLPOLICY"  # likewise, and also under a fairshare cap
    ACCRUE = "ACCRUE"  # pauses


@attrs.frozen
class PriorityRules:
    """Every component has all its simulated parts, with their defaults where the file is silent."""

    service: Component  # QUEUETIME XFACTOR BYPASS SPVIOLATION STARTCOUNT
    credential: Component  # USER GROUP ACCOUNT QOS CLASS
    fairshare: Component  # FSUSER FSGROUP FSACCOUNT FSQOS FSCLASS FSJPU FSPPU FSPSPU
    resource: Component  # NODE PROC MEM PS PE WALLTIME UJOB UPROC
    target: Component  # TARGETXFACTOR TARGETQUEUETIME
    expansion_min_walltime: Setting[int]
    allow_negative: Setting[bool]
    reject_negative: Setting[bool]  # true only where it takes effect
    accrual: Setting[Accrual]
    attribute: Component = _NO_COMPONENT  # ATTRATTR ATTRSTATE ATTRGRES
    usage: Component = _NO_COMPONENT  # USAGECONSUMED USAGEREMAINING USAGEEXECUTIONTIME USAGEPERCENT
    points: Mapping[Credential, Setting[float]] = attrs.field(
        factory=dict
    )  # JOBPRIOF, by a job's trait or state

    @property
    def components(self) -> dict[str, Component]:
        """By the name of their weight."""
        return {
            "SERVICEWEIGHT": self.service,
            "CREDWEIGHT": self.credential,
            "FSWEIGHT": self.fairshare,
            "RESWEIGHT": self.resource,
            "TARGETWEIGHT": self.target,
            "ATTRWEIGHT": self.attribute,
            "USAGEWEIGHT": self.usage,
        }


class FairshareMetric(StrEnum):
    DEDICATEDPS = "DEDICATEDPS"
    DEDICATEDPES = "DEDICATEDPES"


@attrs.frozen
class FairshareRules:
    metric: Setting[FairshareMetric | None]  # None: fairshare is off
    relative: bool  # FSPOLICY ends in %
    interval: Setting[int]
    depth: Setting[int]
    decay: Setting[float]
    by_speed: bool = False  # usage is multiplied by the speed of the nodes


class TargetKind(StrEnum):
    TARGET = ""
    FLOOR = "+"
    CEILING = "-"
    CAP_SECONDS = "^"
    CAP_PERCENT = "%"


@attrs.frozen
class FairshareTarget:
    owner: Credential
    value: float
    kind: TargetKind
    span: Span | None
