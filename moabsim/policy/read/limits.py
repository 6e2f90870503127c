"""Reading the limits and per-job bounds of one credential."""

from functools import partial

from moabsim.policy.dialect import Behaviour, Dialect
from moabsim.policy.model import JobLimit, Kind, Measure, Stage
from moabsim.policy.model.credentials import DEFAULT, Exemption, LimitKey, LimitRule
from moabsim.policy.read import values
from moabsim.policy.read.sections import Section
from moabsim.policy.read.written import WrittenSetting

_MEASURES = {
    name: Measure[name] for name in ("JOB", "PROC", "NODE", "PE", "PS", "WC", "MEM")
}  # in the order in which they are checked
_STAGES = {"MAX": Stage.ACTIVE, "MAXI": Stage.IDLE}
_TOTALS = {
    prefix + stem: LimitKey(stage, measure)
    for prefix, stage in _STAGES.items()
    for stem, measure in _MEASURES.items()
}
_PER_USER = {
    f"MAX{stem}PERUSER": _TOTALS["MAX" + stem]._replace(per=Kind.USER) for stem in ("JOB", "PROC", "NODE")
}
_GENERIC = {f"{prefix}GRES": LimitKey(stage, Measure.GRES) for prefix, stage in _STAGES.items()}
_LIMITS = _TOTALS | _PER_USER | _GENERIC | {"MAXSUBMITJOBS": LimitKey(Stage.SUBMITTED, Measure.JOB)}
_BOUNDED = {
    "WCLIMIT": Measure.WC,
    "NODE": Measure.NODE,
    "PROC": Measure.PROC,
    "PS": Measure.PS,
    "MEM": Measure.MEM,
    "TPN": Measure.PPN,
}
_BOUNDS = {f"{end}.{stem}": measure for end in ("MAX", "MIN") for stem, measure in _BOUNDED.items()} | {
    "MAXPROCPERJOB": Measure.PROC,
    "MAXNODEPERJOB": Measure.NODE,
}
_SYSTEM_BOUNDS = {
    "SYSTEMMAXPROCPERJOB": Measure.PROC,
    "SYSTEMMAXJOBWALLTIME": Measure.WC,
    "SYSTEMMAXPROCSECONDPERJOB": Measure.PS,
}
_OLD_STEMS = {
    "JOB": "MAXJOB",
    "JOBQUEUED": "MAXIJOB",
    "PROC": "MAXPROC",
    "NODE": "MAXNODE",
    "PE": "MAXPE",
} | {"PROCSECOND": "MAXPS"}
_USER_FLAGS = {
    "IGNJOBPERUSER": ["MAXJOB"],
    "IGNPSPERUSER": ["MAXPS"],
    "IGNJOBQUEUEDPERUSER": ["MAXIJOB"],
    "IGNPROCPERUSER": ["MAXPROC"],
    "IGNNODEPERUSER": ["MAXNODE", "MAXPROC"],
}
_SYSTEM_FLAGS = {"IGNSYSMAXPROC": Measure.PROC, "IGNSYSMAXPS": Measure.PS, "IGNSYSMAXTIME": Measure.WC}
_KIND_FLAGS = {"IGNUSER": Kind.USER, "IGNGROUP": Kind.GROUP, "IGNACCOUNT": Kind.ACCOUNT}
EXEMPTION_FLAGS = frozenset({*_USER_FLAGS, *_SYSTEM_FLAGS, *_KIND_FLAGS, "IGNSYSTEM", "IGNALL"})


def read_limits(section: Section, kind: Kind | None) -> dict[LimitKey, LimitRule]:
    """`kind` is None for SYSCFG."""
    limits: dict[LimitKey, LimitRule] = {}
    for entry in section.take_all(*_LIMITS):
        key = _key(entry.name, entry.index, section.dialect)
        if key is None:
            section.notices.leave_out(entry)
        elif section.dialect.has(Behaviour.UNENFORCED_LIMITS) and maui_skips(entry.name, entry.index, kind):
            section.notices.ignore(entry, "Maui never checks this limit")
        else:
            _set_limit(limits, key, section, entry)
    order = list(Measure)
    return dict(sorted(limits.items(), key=lambda item: order.index(item[0].measure)))


def read_array_limit(section: Section) -> LimitRule | None:
    limits: dict[LimitKey, LimitRule] = {}
    for entry in section.take("MAXARRAYJOB"):
        _set_limit(limits, _TOTALS["MAXJOB"], section, entry)
    return limits.get(_TOTALS["MAXJOB"])


def read_overrides(section: Section) -> dict[LimitKey, LimitRule]:
    overrides: dict[LimitKey, LimitRule] = {}
    for entry in section.take(*("O" + name for name in _TOTALS)):
        key = _TOTALS[entry.name[1:]]
        if key.measure is Measure.MEM and section.dialect.has(Behaviour.UNENFORCED_LIMITS):
            section.notices.ignore(entry, "Maui never checks this limit")
        else:
            _set_limit(overrides, key, section, entry)
    return overrides


def read_old_style_limits(plain: Section, kind: Kind) -> dict[LimitKey, LimitRule]:
    """MAXJOBPERUSERCOUNT and its relatives, which set the limits of DEFAULT."""
    limits = {}
    for stem, name in _OLD_STEMS.items():
        family = f"MAX{stem}PER{kind.name}"
        written = plain.whole(values.read_limit, family + "COUNT")
        soft, enabled = plain.integer(f"S{family}COUNT"), plain.boolean(family + "POLICY")
        source = written or soft
        if source is None or (enabled and not enabled.value):
            continue
        pair = written.value if written else values.LimitPair(None, None)
        if soft and soft.value > 0:
            pair = values.limit_pair(soft.value, pair.hard or -1, plain.dialect)
        if pair != values.UNSET:
            limits[_TOTALS[name]] = LimitRule(family + "COUNT", pair.soft, pair.hard, source.span)
    return limits


def _key(name: str, index: str, dialect: Dialect) -> LimitKey | None:
    key = _LIMITS[name]
    if key.measure is Measure.GRES:
        return key._replace(resource=index) if index else None
    if not index:
        return key
    kind, _, member = index.partition(":")
    per = Kind.__members__.get(values.read_keyword(kind, dialect).replace("ACCT", "ACCOUNT"))
    return key._replace(per=per, per_name="" if member == DEFAULT else member) if per else None


def maui_skips(name: str, index: str, kind: Kind | None) -> bool:
    """Whether this attribute is a limit that Maui accepts and never checks. `kind` is None for SYSCFG."""
    if name == "MAX.WCLIMIT":
        return kind is Kind.QOS
    if (key := _LIMITS.get(name.removeprefix("O"))) is None:
        return False
    if kind is None or key.measure is Measure.MEM:
        return True
    if key.per is None and not index:
        return False
    return not (kind is Kind.CLASS and (name in _PER_USER or (name, index) == ("MAXJOB", "USER")))


def _set_limit(
    limits: dict[LimitKey, LimitRule], key: LimitKey, section: Section, entry: WrittenSetting
) -> None:
    pair = section.read_whole(entry, partial(values.read_limit, walltime=key.measure is Measure.WC))
    if pair == values.UNSET:
        section.notices.ignore(entry, "a hard limit of 0 unsets the limit; -1 means no hard limit")
        limits.pop(key, None)
    elif pair is not None:
        name = f"{entry.name}[{entry.index}]" if entry.index else entry.name
        limits[key] = LimitRule(name, pair.soft, pair.hard, entry.span)


def read_bounds(section: Section, kind: Kind | None) -> dict[str, JobLimit]:
    if kind is Kind.QOS and section.dialect.has(Behaviour.UNENFORCED_LIMITS):
        section.ignore("MAX.WCLIMIT", why="Maui never checks it on a QOS")
        return _bounds(section, {n: m for n, m in _BOUNDS.items() if n != "MAX.WCLIMIT"}, rejects=False)
    return _bounds(section, _BOUNDS, rejects=not section.dialect.has(Behaviour.OVERSIZED_JOBS_WAIT))


def read_system_bounds(plain: Section) -> dict[str, JobLimit]:
    return _bounds(plain, _SYSTEM_BOUNDS, rejects=False)


def read_bound_overrides(section: Section) -> dict[Measure, JobLimit]:
    names = {f"OMAXJ{stem}": _MEASURES[stem] for stem in ("PROC", "NODE", "PS", "WC", "MEM")}
    return {bound.measure: bound for bound in _bounds(section, names, rejects=False).values()}


def _bounds(section: Section, measures: dict[str, Measure], *, rejects: bool) -> dict[str, JobLimit]:
    """A negative value gives a bound with neither end, which lifts the one it would have inherited."""
    bounds = {}
    for name, measure in measures.items():
        if name not in section.entries:
            continue
        reader = values.read_duration if measure is Measure.WC else values.read_integer
        found = section.whole(values.read_walltime_total if name == "OMAXJWC" else reader, name)
        if found and found.value:
            amount = found.value if 0 < found.value < values.INFINITY else None
            least, most = (amount, None) if name.startswith("MIN") else (None, amount)
            bounds[name] = JobLimit(name, measure, least, most, None, rejects, found.span)
    return bounds


def exemptions(flags: frozenset[str], dialect: Dialect) -> frozenset[Exemption]:
    """The limits that a QOS's IGN* flags lift."""
    for_all = dialect.has(Behaviour.EXEMPTIONS_FOR_ALL)
    if "IGNALL" in flags:
        flags |= {"IGNUSER", "IGNSYSTEM"} if for_all else set(_KIND_FLAGS)
    if "IGNSYSTEM" in flags:
        flags |= set(_SYSTEM_FLAGS)
    if for_all:
        flags = (flags | set(_USER_FLAGS) if "IGNUSER" in flags else flags) - {"IGNSYSMAXTIME"}
    keys = [_TOTALS[name] for flag in flags & set(_USER_FLAGS) for name in _USER_FLAGS[flag]]
    measures = [_SYSTEM_FLAGS[flag] for flag in flags & set(_SYSTEM_FLAGS)]
    lifted = {Exemption("system", None, measure) for measure in measures}
    if for_all:
        keys += [LimitKey(Stage.ACTIVE, measure) for measure in measures]
        return frozenset(lifted | {Exemption(kind, key.stage, key.measure) for kind in Kind for key in keys})
    lifted |= {Exemption(Kind.USER, key.stage, key.measure) for key in keys}
    holders: list[str] = [_KIND_FLAGS[flag] for flag in flags & set(_KIND_FLAGS)]
    holders += ["system"] if "IGNSYSTEM" in flags else []
    return frozenset(
        lifted | {Exemption(h, stage, measure) for h in holders for stage in Stage for measure in Measure}
    )
