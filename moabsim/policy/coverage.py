"""Whether a name in the catalogue is simulated. A line that sets it is read, so the answer cannot drift."""

from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

import attrs

from moabsim.catalog import names
from moabsim.catalog.names import KnownName
from moabsim.phrases import listed
from moabsim.policy.dialect import Dialect
from moabsim.policy.features import FEATURES, Feature
from moabsim.policy.read.builder import build_policy
from moabsim.syntax.parser import parse


class Support(StrEnum):
    """The most that is done with it comes first."""

    SIMULATED = "simulated"
    PARTLY = "partly simulated"
    NOT_SIMULATED = "not simulated"
    NO_EFFECT = "changes no simulated start"
    IGNORED = "ignored by the scheduler"
    NO_BEARING = "has no bearing on when jobs start"


@attrs.frozen
class Coverage:
    status: Support
    detail: str = ""  # why, or which part is left out
    features: tuple[Feature, ...] = ()  # each with its evidence; several, where that depends on the value

    def __str__(self) -> str:
        return f"{self.status}: {self.detail}" if self.detail else self.status


class _Trial(NamedTuple):
    parent: str
    keyword: str  # empty for a value of another type
    status: Support
    why: str = ""


# What some settings need beside them to have any effect, by the beginning of their line.
_BESIDE: dict[str | tuple[str, ...], str] = {
    "BFCHUNK": "BFCHUNKSIZE 2\nBFCHUNKDURATION 2",
    "NODESET": "NODESETPOLICY ONEOF\nNODESETATTRIBUTE FEATURE",
    "REMAP": "REMAPCLASS a",
    "JOBMATCH": "JOBCFG[a] TASKS=1",
    ("SRW", "SRCFG[x] W"): "SRCFG[x] PERIOD=WEEK",
}
_SAMPLES = {
    "PRIORITYF": "APROCS",
    "JOBPRIOF": "STATE[Idle]=1",
    "JOBATTRLIST": "PREEMPTEE",
    "RESOURCES": "PROCS:1",
    "OWNER": "USER:a",
    "FLAGS": "PREEMPTEE",
    "SERVER": "file://a",
    "NODEAVAILABILITYPOLICY": "DEDICATED",
    "DAYS": "MON",
    **dict.fromkeys(("NODESET", "DEFAULT.NODESET"), "ONEOF:FEATURE:a"),
    **dict.fromkeys(("JMIN", "JMAX", "JDEF", "JSET"), "a"),
}
_INDEXED = ("MAXGRES", "MAXIGRES")


def coverage(known: KnownName, dialect: Dialect) -> Coverage:
    if known.type == "attributes":
        return _of_object(known, dialect)
    trials = [trial for parent in known.parents or ("",) for trial in _trials(known, parent, dialect)]
    best = min(trials, key=lambda trial: list(Support).index(trial.status))
    if best.status is not Support.SIMULATED:
        spared = [each.keyword for each in trials if each.status is Support.NO_EFFECT and each.keyword]
        return Coverage(best.status, best.why or (f"{_all(spared)} changes no start" if spared else ""))
    done = [trial for trial in trials if trial.status is Support.SIMULATED]
    features = _features([_label(known, trial.parent, dialect) for trial in done], dialect)
    gaps = [trial for trial in trials if trial.status is Support.NOT_SIMULATED]
    words, parents = {trial.keyword for trial in done}, {trial.parent for trial in done}
    remarks = {
        "not": [trial.keyword for trial in gaps if trial.keyword not in words],
        "not on": [trial.parent for trial in gaps if trial.parent not in parents],
    }
    status = Support.PARTLY if any(remarks.values()) else Support.SIMULATED
    remarks["it does nothing on"] = [t.parent for t in trials if t.parent not in parents and t not in gaps]
    return Coverage(
        status, "; ".join(f"{lead} {_all(rest)}" for lead, rest in remarks.items() if rest), features
    )


def _of_object(known: KnownName, dialect: Dialect) -> Coverage:
    """USERCFG and the like are as far simulated as their attributes."""
    each = {
        name: coverage(attribute._replace(parents=(known.name,)), dialect)
        for name, attribute in names.attributes(known.name).items()
    }
    best = min((found.status for found in each.values()), key=list(Support).index)
    if best not in (Support.SIMULATED, Support.PARTLY):
        return Coverage(best)
    gaps = [name for name, found in each.items() if found.status is Support.NOT_SIMULATED]
    features = tuple(
        feature for feature in FEATURES if any(feature in found.features for found in each.values())
    )
    return Coverage(Support.PARTLY if gaps else best, f"not {_all(gaps)}" if gaps else "", features)


def _trials(known: KnownName, parent: str, dialect: Dialect) -> Iterator[_Trial]:
    match known.replacement(dialect.name).split():
        case [newer_parent, name] if not parent and (newer := names.attribute(newer_parent, name)):
            like = newer  # an old one-line form takes the same values
        case _:
            like = known
    keywords = like.keywords(dialect.name)
    if like.type == "bool":
        samples: tuple[str, ...] = ("TRUE",)
    else:
        samples = keywords or (_SAMPLES.get(like.name, "2"),)
    for sample in samples:
        index = "[a]" if parent and known.name in _INDEXED else ""
        line = f"{parent}[x] {known.name}{index}={sample}" if parent else f"{known.name} {sample}"
        if not parent and like.parents:
            line = f"{known.name}[x] {sample}"
        yield _Trial(parent, sample if keywords else "", *_outcome(known, line, dialect))


def _outcome(known: KnownName, line: str, dialect: Dialect) -> tuple[Support, str]:
    if not known.affects_scheduling and known.name != "TRIGGER":
        return Support.NO_BEARING, ""
    setting = "".join(f"{lines}\n" for start, lines in _BESIDE.items() if line.startswith(start))
    policy = build_policy(parse(setting + line, "", read=lambda _: "", maui=dialect.name == "maui"), dialect)
    number = setting.count("\n") + 1
    ignored = [notice for notice in policy.warnings if notice.code == "ignored-setting"]
    for status, notices in (
        (Support.NOT_SIMULATED, policy.not_simulated),
        (Support.IGNORED, ignored),
        (Support.NO_EFFECT, policy.no_effect),
    ):
        for notice in notices:
            if notice.span and notice.span.line == number:
                return status, notice.message.partition(": ")[2]
    return Support.SIMULATED if known.affects_scheduling else Support.NO_BEARING, ""


def _label(known: KnownName, parent: str, dialect: Dialect) -> tuple[str, str]:
    return f"{parent} {known.name}".strip(), known.replacement(dialect.name)


def _features(labels: list[tuple[str, str]], dialect: Dialect) -> tuple[Feature, ...]:
    """By its own name, or else by that of the setting which replaces it."""
    usable = [feature for feature in FEATURES if feature.settings and dialect.name in feature.dialects]
    own, newer = (tuple(f for f in usable if any(f.has(pair[place]) for pair in labels)) for place in (0, 1))
    return own or newer


def _all(words: list[str]) -> str:
    distinct = list(dict.fromkeys(words))
    return listed(distinct, len(distinct))
