"""Reading the priority weights and the fairshare parameters."""

import attrs

from moabsim.policy.dialect import Behaviour
from moabsim.policy.model import (
    Accrual,
    Component,
    Credential,
    FairshareMetric,
    FairshareRules,
    Kind,
    PriorityRules,
    Setting,
    WeightedTerm,
)
from moabsim.policy.model.entitlements import ATTRIBUTE, RESOURCE, STATE
from moabsim.policy.read import values
from moabsim.policy.read.sections import Section, members

_ACCRUALS = members(Accrual) | {
    "RESET": Accrual.QUEUEPOLICY,
    "QUEUEPOLICYRESET": Accrual.QUEUEPOLICY,
    "FULLPOLICYRESET": Accrual.FULLPOLICY,
}
_METRICS = members(FairshareMetric) | {"UTILIZEDPS": FairshareMetric.DEDICATEDPS}
_BY_SPEED = {"SDEDICATEDPES": FairshareMetric.DEDICATEDPES, "PDEDICATEDPS": FairshareMetric.DEDICATEDPS}
_USAGE_PARTS = ("CONSUMED", "REMAINING", "EXECUTIONTIME", "PERCENT")
_POINTS_FOR = {"ATTR": ATTRIBUTE, "GRES": RESOURCE, "STATE": STATE}


def read_priority(plain: Section) -> PriorityRules:
    def cap(name: str) -> Setting[float] | None:
        found = plain.get(values.read_float, name)
        return found if found and found.value > 0 else None

    def component(weight: str, cap_name: str, parts: list[str], **defaults: int) -> Component:
        weighted = {
            part: WeightedTerm(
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
        attribute=component("ATTRWEIGHT", "ATTRCAP", ["ATTRATTR", "ATTRSTATE", "ATTRGRES"]),
        usage=component("USAGEWEIGHT", "USAGECAP", [f"USAGE{stem}" for stem in _USAGE_PARTS]),
        points=_read_points(plain),
        expansion_min_walltime=plain.duration("XFMINWCLIMIT") or Setting(120),
        allow_negative=allow,
        reject_negative=attrs.evolve(reject, value=reject.value and allow.value),
        accrual=plain.choice(_ACCRUALS, "JOBPRIOACCRUALPOLICY")
        or Setting(Accrual(plain.dialect.defaults.accrual)),
    )


def _read_points(plain: Section) -> dict[Credential, Setting[float]]:
    """JOBPRIOF. Its lines add up."""
    points: dict[Credential, Setting[float]] = {}
    for entry in plain.take("JOBPRIOF"):
        if entry.statement.words:
            plain.notices.warn(
                "stray-text", "text outside NAME[...]=value pairs is lost from JOBPRIOF", entry.span
            )
        for pair in entry.statement.pairs:
            kind, name = _POINTS_FOR.get(pair.name.text.upper()), pair.index.text if pair.index else ""
            name = name if kind == RESOURCE else name.upper()
            value = values.read_float(pair.value.text, plain.dialect)
            if not kind or not name or value is None:
                message = "a part of JOBPRIOF cannot be read: write ATTR, STATE or GRES, then [name]=points"
                plain.notices.warn("unreadable-value", message, pair.span)
            elif kind == STATE and name not in ("IDLE", "RUNNING"):
                plain.notices.leave_out(entry, "a state other than Idle or Running")
            else:
                points[kind, name] = Setting(points.get((kind, name), Setting(0.0)).value + value, pair.span)
    return points


def read_fairshare(plain: Section) -> FairshareRules:
    metric: Setting[FairshareMetric | None] = Setting(None)
    relative = by_speed = False
    for entry in plain.take("FSPOLICY"):
        word = values.read_keyword(entry.text, plain.dialect)
        switch = False if word in ("NONE", "[NONE]") else values.read_boolean(word, plain.dialect)
        stem = word.removesuffix("%")
        by_speed = stem in _BY_SPEED and plain.knows(entry, stem)
        if by_speed:
            metric, relative = Setting(_BY_SPEED[stem], entry.span), word.endswith("%")
            message = (
                f"{stem} is taken to multiply usage by each node's SPEED, which is 1 where none is given"
            )
            plain.notices.assume("usage-by-speed", message, entry.span)
        elif switch is not None:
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
        by_speed=by_speed,
        interval=interval or Setting(12 * 3600),
        depth=Setting(windows, depth.span),
        decay=plain.get(values.read_float, "FSDECAY") or Setting(1.0),
    )
