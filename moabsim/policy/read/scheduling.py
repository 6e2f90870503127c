"""Reading how the scheduler polls, reserves and backfills."""

from moabsim.policy.dialect import Behaviour, Dialect
from moabsim.policy.moab.grants import ALL
from moabsim.policy.model import (
    BackfillPolicy,
    Bucket,
    Setting,
)
from moabsim.policy.model.credentials import DEFAULT
from moabsim.policy.model.scheduling import Chunking
from moabsim.policy.read import values
from moabsim.policy.read.credentials import read_flags
from moabsim.policy.read.sections import Section, members

_BACKFILL = members(BackfillPolicy) | {"OFF": BackfillPolicy.NONE, "ON": BackfillPolicy.FIRSTFIT}


def last_duration(text: str, dialect: Dialect) -> int | None:
    """Of `least,most` or `soft,hard`, the second."""
    return values.read_duration(text.rpartition(",")[2], dialect)


def not_negative(setting: Setting[int] | None, default: int) -> Setting[int]:
    return setting if setting and setting.value >= 0 else Setting(default)


def read_min_poll_interval(plain: Section, most: Setting[int]) -> Setting[int]:
    """The MIN of `RMPOLLINTERVAL MIN,MAX`, from the line that gave the MAX. Maui has no such form."""
    entry = next((each for each in plain.take("RMPOLLINTERVAL") if each.span == most.span), None)
    if entry is None or "," not in entry.text or plain.dialect.has(Behaviour.MAUI_VOCABULARY):
        return Setting(0)
    least = values.read_duration(entry.text.partition(",")[0], plain.dialect)
    if least is None or least < 0:
        return Setting(0)
    if least > most.value:
        plain.misread(entry, f"{most.value},{most.value}, as MIN cannot exceed MAX")
    return Setting(min(least, most.value), entry.span)


def read_backfill(plain: Section) -> Setting[BackfillPolicy]:
    backfill = plain.choice(_BACKFILL, "BACKFILLPOLICY") or Setting(BackfillPolicy.FIRSTFIT)
    if backfill.value is not BackfillPolicy.GREEDY or plain.dialect.has(Behaviour.GREEDY_STARTS_NOTHING):
        return backfill
    plain.notices.assume("greedy-as-bestfit", "GREEDY backfill is approximated by BESTFIT", backfill.span)
    return Setting(BackfillPolicy.BESTFIT, backfill.span)


def read_buckets(plain: Section) -> tuple[Bucket, ...]:
    """Named buckets first, then numbered ones. Bucket 0 always exists."""
    depths: dict[str, Setting[int]] = {}
    lists: dict[str, Setting[frozenset[str] | None]] = {}
    names = {"0": None}
    for entry in plain.take_all("RESERVATIONDEPTH", "RESERVATIONQOSLIST"):
        name = entry.index if entry.index not in ("", DEFAULT) else "0"
        if not name.isdecimal() and plain.dialect.has(Behaviour.NUMBERED_BUCKETS):
            plain.misread(entry, "a setting of bucket 0")
            name = "0"
        names[name] = None
        if entry.name == "RESERVATIONQOSLIST":
            listed = frozenset(values.read_list(entry.text))
            lists[name] = Setting(listed if ALL.isdisjoint(listed) else None, entry.span)
        elif depth := plain.parameter(entry.name, index=entry.index):
            depths[name] = Setting(depth.value if depth.value >= 0 else values.INFINITY, depth.span)
    ordered = sorted(names, key=lambda name: (len(name), name) if name.isdecimal() else (0, ""))
    return tuple(
        Bucket(name, depths.get(name, Setting(1)), lists.get(name, Setting(None))) for name in ordered
    )


def read_chunking(plain: Section, backfill: BackfillPolicy) -> Chunking | None:
    names = ("BFCHUNKSIZE", "BFCHUNKDURATION")
    size, duration = plain.parameter(names[0]), plain.duration(names[1])
    if not any(each and each.value > 0 for each in (size, duration)):
        return None
    if size and duration and min(size.value, duration.value) > 0 and backfill is BackfillPolicy.FIRSTFIT:
        return Chunking(size, duration)
    plain.ignore(*names, why="chunking needs a size, a duration and FIRSTFIT backfill")
    return None


def blocks_dependents(plain: Section) -> bool:
    return bool((read_flags(plain, frozenset({"DEPEND"}), "BLOCKLIST") or Setting(())).value)
