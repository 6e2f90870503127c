"""Reading the access list of a standing reservation."""

from collections.abc import Iterator

import attrs

from moabsim.policy.dialect import Behaviour
from moabsim.policy.model import Kind, Measure
from moabsim.policy.model.entitlements import ATTRIBUTE
from moabsim.policy.model.standing import COMPARISONS, AccessEntry, HasSize, IsMember, Mark, OverlapsAtMost
from moabsim.policy.read import values
from moabsim.policy.read.sections import Section
from moabsim.policy.read.written import WrittenSetting

_LISTS: dict[str, str] = {f"{kind.name}LIST": kind for kind in Kind} | {"JOBATTRLIST": "attribute"}
_SIZES = {"PROCLIMIT": Measure.PROC, "PSLIMIT": Measure.PS}
_TIMES = ("MAXTIME", "TIMELIMIT")
_AFFINITIES = {"+": 1, "=": 0, "-": -1}
_LEADING, _TRAILING = "!*^&~", "!*^&~+=-"


def read_access_list(section: Section) -> tuple[tuple[AccessEntry, ...], bool]:
    """The entries, and whether a job that passes the marked ones needs to match nothing more."""
    entries: list[AccessEntry] = []
    for source in section.take(*_LISTS, *_SIZES, *_TIMES):
        new = list(_entries(section, source))
        if source.name in _TIMES and new:  # one value, where the lists add up
            entries = [entry for entry in entries if not isinstance(entry.test, OverlapsAtMost)]
        if source.operator == "-=" and not section.dialect.has(Behaviour.ADDITION_REPLACES):
            entries = [entry for entry in entries if entry.test not in [each.test for each in new]]
        else:
            entries += new
    if section.dialect.has(Behaviour.ACCESS_LIST_QUIRKS):
        return _as_maui_reads(section, entries)
    marked_only = bool(entries) and not any(map(_is_alternative, entries))
    if marked_only:
        message = "an access list of only ! and * entries is taken to admit whoever passes them"
        section.notices.assume("marked-entries-only", message, entries[0].span)
    return tuple(entries), marked_only


def _is_alternative(entry: AccessEntry) -> bool:
    return entry.mark in (Mark.ALTERNATIVE, Mark.ALL_BUT)


def _as_maui_reads(section: Section, entries: list[AccessEntry]) -> tuple[tuple[AccessEntry, ...], bool]:
    place = next((n for n, entry in enumerate(entries) if isinstance(entry.test, OverlapsAtMost)), None)
    if place is None:
        return tuple(entries), False
    before, time, after = entries[:place], entries[place], entries[place + 1 :]
    if time.mark is Mark.REQUIRED:
        return tuple(entries), not any(map(_is_alternative, before))
    drops_time = not any(map(_is_alternative, before + after)) and (
        before or any(entry.mark is Mark.REQUIRED for entry in after)
    )
    if not drops_time:
        return tuple(entries), False
    section.notices.warn(
        "misread-value", "Maui drops this time limit, as the other entries are marked", time.span
    )
    return (*before, *after), True


def _entries(section: Section, source: WrittenSetting) -> Iterator[AccessEntry]:
    for item in values.read_list(source.text, ",:|" if source.name in _LISTS else ","):
        body = item.lstrip(_LEADING)
        name = body.rstrip(_TRAILING)
        marks = item[: len(item) - len(body)] + body[len(name) :]
        mark = next((mark for mark in Mark if mark and mark in marks), Mark.ALTERNATIVE)
        in_maui = section.dialect.has(Behaviour.ACCESS_LIST_QUIRKS)
        confines = "&" in marks and source.name in _LISTS and mark is not Mark.DENIED and not in_maui
        if "~" in marks or ("&" in marks and not confines):
            section.notices.leave_out(source, "the mark ~" if "~" in marks else "the mark &")
        if source.name in _TIMES and mark in (Mark.DENIED, Mark.ALL_BUT):
            section.notices.leave_out(source, f"the mark {mark}")
        elif test := _test(section, source, name):
            affinity = next((_AFFINITIES[char] for char in marks if char in _AFFINITIES), 1)
            yield AccessEntry(test, mark, affinity, source.span, confines)


def _test(section: Section, source: WrittenSetting, text: str) -> IsMember | HasSize | OverlapsAtMost | None:
    quirks = section.dialect.has(Behaviour.ACCESS_LIST_QUIRKS)
    if source.name == "JOBATTRLIST":
        text = values.read_keyword(text, section.dialect)
        return IsMember(ATTRIBUTE, text)
    if source.name in _LISTS:
        anyone = text in ("ALL", "[ALL]") and not quirks
        return IsMember(_LISTS[source.name], "" if anyone else text) if text else None
    number = text.lstrip("<>=")
    reader = values.read_duration if source.name in _TIMES else values.read_integer
    amount = section.read_whole(attrs.evolve(source, text=number), reader)
    if amount is None or amount <= 0:
        return None
    if source.name in _TIMES:
        return OverlapsAtMost(amount)
    comparison = (text.removesuffix(number) or source.operator).replace("==", "=")
    if quirks and comparison != "<=":
        section.misread(source, f"at most {amount}")
    return HasSize(
        _SIZES[source.name], comparison if comparison in COMPARISONS and not quirks else "<=", amount
    )
