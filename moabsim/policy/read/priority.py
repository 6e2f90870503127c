"""Reading the priority weights and the fairshare parameters."""

import attrs

from moabsim.policy.dialect import Behaviour
from moabsim.policy.model import (
    Accrual,
    Component,
    FairshareMetric,
    FairshareRules,
    Kind,
    PriorityRules,
    Setting,
    Weighted,
)
from moabsim.policy.read import values
from moabsim.policy.read.sections import Section, members

_ACCRUALS = members(Accrual) | {
    "RESET": Accrual.QUEUEPOLICY,
    "QUEUEPOLICYRESET": Accrual.QUEUEPOLICY,
    "FULLPOLICYRESET": Accrual.FULLPOLICY,
}
_METRICS = members(FairshareMetric) | {"UTILIZEDPS": FairshareMetric.DEDICATEDPS}


def read_priority(plain: Section) -> PriorityRules:
    def cap(name: str) -> Setting[float] | None:
        found = plain.get(values.read_float, name)
        return found if found and found.value > 0 else None

    def component(weight: str, cap_name: str, parts: list[str], **defaults: int) -> Component:
        weighted = {
            part: Weighted(
                plain.parameter(f"{part}WEIGHT") or Setting(defaults.get(part, 0)), cap(f"{part}CAP")
            )
            for part in parts
        }
        return Component(plain.parameter(weight) or Setting(1), cap(cap_name), weighted)

    kinds, defaults = [kind.name for kind in Kind], plain.dialect.defaults
    service = ["QUEUETIME", "XFACTOR", "BYPASS", "SPVIOLATION", "STARTCOUNT"]
    fairshare = [f"FS{stem}" for stem in (*kinds, "JPU", "PPU", "PSPU")]
    resource = ["NODE", "PROC", "MEM", "PS", "PE", "WALLTIME", "UJOB", "UPROC"]
    allow = plain.boolean("ENABLENEGJOBPRIORITY") or Setting(False)
    reject = plain.boolean("REJECTNEGPRIOJOBS") or Setting(defaults.reject_negative)
    if plain.dialect.has(Behaviour.REJECTING_ALLOWS_NEGATIVE) and reject.value and not allow.value:
        allow = reject
    return PriorityRules(
        service=component("SERVICEWEIGHT", "SERVICEWCAP", service, QUEUETIME=1),
        credential=component(
            "CREDWEIGHT", "CREDCAP", kinds, **dict.fromkeys(kinds, defaults.credential_weight)
        ),
        fairshare=component("FSWEIGHT", "FSCAP", fairshare),
        resource=component("RESWEIGHT", "RESCAP", resource),
        target=component("TARGETWEIGHT", "TARGETCAP", ["TARGETXFACTOR", "TARGETQUEUETIME"]),
        expansion_min_walltime=plain.duration("XFMINWCLIMIT") or Setting(120),
        allow_negative=allow,
        reject_negative=attrs.evolve(reject, value=reject.value and allow.value),
        accrual=plain.choice(_ACCRUALS, "JOBPRIOACCRUALPOLICY")
        or Setting(Accrual(plain.dialect.defaults.accrual)),
    )


def read_fairshare(plain: Section) -> FairshareRules:
    metric: Setting[FairshareMetric | None] = Setting(None)
    relative = False
    for entry in plain.take("FSPOLICY"):
        word = values.read_keyword(entry.text, plain.dialect)
        switch = False if word in ("NONE", "[NONE]") else values.read_boolean(word, plain.dialect)
        stem = word.removesuffix("%")
        if switch is not None:
            metric, relative = Setting(FairshareMetric.DEDICATEDPS if switch else None, entry.span), False
        elif stem in _METRICS:
            metric, relative = Setting(_METRICS[stem], entry.span), word.endswith("%")
            if stem == "UTILIZEDPS":
                message = (
                    "UTILIZEDPS is simulated as DEDICATEDPS: jobs are taken to keep their processors busy"
                )
                plain.notices.assume("utilized-as-dedicated", message, entry.span)
        else:
            plain.unsupported(entry, word)
    interval = plain.duration("FSINTERVAL")
    depth = plain.parameter("FSDEPTH") or Setting(8)
    windows = max(1, min(depth.value, plain.dialect.defaults.most_fairshare_windows))
    if windows != depth.value:
        plain.notices.warn("misread-value", f"FSDEPTH is out of range, and is read as {windows}", depth.span)
    if interval and interval.value <= 0:
        plain.notices.warn("ignored-setting", "FSINTERVAL has no effect: it must be above 0", interval.span)
        interval = None
    return FairshareRules(
        metric=metric,
        relative=relative,
        interval=interval or Setting(12 * 3600),
        depth=Setting(windows, depth.span),
        decay=plain.get(values.read_float, "FSDECAY") or Setting(1.0),
    )
