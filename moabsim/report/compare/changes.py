"""What differs between two policies: in words, as Markdown and as JSON."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest

from moabsim.compare.changes import Change, PolicyChanges
from moabsim.compare.reach import Reach, admitted_differently
from moabsim.compare.written import LINE, STRAY_TEXT
from moabsim.diagnostics import Finding, place_json
from moabsim.phrases import counted, listed
from moabsim.policy.listing.entries import Entry
from moabsim.policy.listing.fields import RESERVATION
from moabsim.policy.model.credentials import SYSTEM
from moabsim.report.format import markdown
from moabsim.report.format.text import agreeing, paragraph
from moabsim.report.lint.formats import finding_record
from moabsim.report.show import week
from moabsim.report.show.subjects import kind_name, subjects_named
from moabsim.syntax.secrets import mask_value

_THINGS_LISTED = {"QLIST": "QOS", "PLIST": "partition", "ALIST": "account"}


def affects(change: Change) -> str:
    """`every user but zed`."""
    if change.kind == SYSTEM[0]:
        return "all jobs"
    if members := admitted_differently(change):
        return mask_value(subjects_named(members[0][0].kind, [test.name for test, _ in members]))
    if not change.all_but:
        return mask_value(subjects_named(change.kind, change.names))
    but = f" but {subjects_named(change.kind, change.names, bare=True)}" if change.names else ""
    return mask_value(f"every {kind_name(change.kind)}{but}")


def sentence(change: Change) -> str:
    """`every user but zed: MAXJOB 300 to 150`, with no full stop."""
    if members := admitted_differently(change):
        reservation, told = subjects_named(change.kind, change.names), []
        for admitted, verbs in ((True, ("gains", "gain")), (False, ("loses", "lose"))):
            if names := [test.name for test, now in members if now == admitted]:
                who = subjects_named(members[0][0].kind, names)
                told.append(f"{who} {agreeing(len(names), *verbs)} {reservation}")
        return mask_value("; ".join(told))
    return f"{affects(change)}: {_what(change)}"


def _what(change: Change) -> str:
    before, after, setting = change.before, change.after, change.setting
    if setting == LINE:
        return f"a new line, {_words(after)}" if after else f"a line removed, {_words(before)}"
    if setting == STRAY_TEXT:
        return f"{setting}, {_words(after)}" if after else f"{setting} removed, {_words(before)}"
    if not setting:
        return f"new ({_words(after)})" if after else f"removed (was {_words(before)})"
    if before and after and before.value.items and after.value.items and _only_items_differ(before, after):
        thing = f"{_THINGS_LISTED[setting]} " if setting in _THINGS_LISTED else ""
        was, now = set(before.value.items), set(after.value.items)
        moves = {"gains": sorted(now - was), "loses": sorted(was - now)}
        told = [f"{verb} {thing}{listed(items, 12)}" for verb, items in moves.items() if items]
        return mask_value(f"{setting} {', and '.join(told)}")
    if before and after:
        hidden = "***" in _words(before) + _words(after)
        return f"{setting} changes" if hidden else f"{setting} {_words(before)} to {_words(after)}"
    return f"{setting} set to {_words(after)}" if after else f"{setting} removed (was {_words(before)})"


def _only_items_differ(before: Entry, after: Entry) -> bool:
    """A list's mark follows its items."""
    marks = {each.value.words.removeprefix(", ".join(each.value.items)) for each in (before, after)}
    return len(marks) == 1


def _words(entry: Entry | None) -> str:
    if entry is None:
        return "none"
    if entry.subject[0] == RESERVATION and not entry.name:
        return week.summary(entry.typed)
    return mask_value(entry.value.words)


def remark(change: Change, reach: Reach | None) -> str:
    """Whole sentences; empty if there is nothing to add."""
    told = [f"{change.note[:1].upper()}{change.note[1:]}."] if change.note else []
    if not change.simulated:
        told = told or ["Not simulated."]
    elif reach and reach.untested:
        told.append(f"Not tested: {reach.untested}.")
    elif reach and reach.jobs:
        told.append(f"It applies to {counted(reach.jobs, 'job')}.")
    return " ".join(told)


def headline(found: PolicyChanges, labels: Sequence[str]) -> str:
    if not found.changes:
        return f"Nothing differs in effect between {labels[0]} and {labels[1]}."
    return f"{counted(len(found.changes), 'change')} from {labels[0]} to {labels[1]}:"


def _with_reach(found: PolicyChanges, reaches: Sequence[Reach]) -> Iterator[tuple[Change, Reach | None]]:
    return zip_longest(found.changes, reaches)


def change_lines(found: PolicyChanges, labels: Sequence[str], reaches: Sequence[Reach] = ()) -> Iterator[str]:
    yield from paragraph(headline(found, labels))
    for change, reach in _with_reach(found, reaches):
        yield from paragraph(sentence(change) + (f" ({change.span})" if change.span else ""), "  ", "      ")
        yield from paragraph(remark(change, reach), "      ")
    if found.unrelated:
        yield from paragraph(_unrelated(found))
    yield from finding_lines(found)


def finding_lines(found: PolicyChanges) -> Iterator[str]:
    """After an empty line; nothing if there are none."""
    if found.new_findings:
        yield from ("", f"{counted(len(found.new_findings), 'new lint finding')}:")
    for finding in found.new_findings:
        yield from paragraph(f"{finding.span}: {_finding(finding)}", "  ", "      ")


def change_markdown(
    found: PolicyChanges, labels: Sequence[str], reaches: Sequence[Reach] = ()
) -> Iterator[str]:
    yield f"**{markdown.plain(headline(found, labels))}**"
    if found.changes:
        yield ""
    for change, reach in _with_reach(found, reaches):
        place = f" ({markdown.code(str(change.span))})" if change.span else ""
        told = remark(change, reach)
        yield f"- {markdown.plain(sentence(change))}{place}" + (f". *{markdown.plain(told)}*" if told else "")
    if found.unrelated:
        yield from ("", markdown.plain(_unrelated(found)))
    if found.new_findings:
        yield from ("", f"**{counted(len(found.new_findings), 'new lint finding')}:**", "")
    for finding in found.new_findings:
        yield f"- {markdown.code(str(finding.span))}: {markdown.plain(_finding(finding))}"


def _unrelated(found: PolicyChanges) -> str:
    return f"Changed too, with no bearing on scheduling: {listed(found.unrelated, 12)}."


def _finding(finding: Finding) -> str:
    return f"{finding.severity}: {finding.message} [{finding.rule}]"


def changes_json(found: PolicyChanges, reaches: Sequence[Reach] = ()) -> dict[str, object]:
    return {
        "changes": [
            {
                "setting": change.setting or _title(change),
                "before": _plain(change.before),
                "after": _plain(change.after),
                "affects": affects(change),
                **place_json(change.span),
                "message": sentence(change),
                "simulated": change.simulated,
                "note": change.note or None,
                "jobs": reach and reach.jobs,
                "untested": (reach and reach.untested) or None,
            }
            for change, reach in _with_reach(found, reaches)
        ],
        "new_findings": list(map(finding_record, found.new_findings)),
        "unrelated_changes": list(found.unrelated),
    }


def _title(change: Change) -> str:
    name = mask_value(change.names[0])
    return f"SRCFG[{name}]" if change.kind == RESERVATION else f"{change.kind} {name}"


def _plain(entry: Entry | None) -> str | float | None:
    plain = entry.value.plain if entry else None
    return mask_value(plain) if isinstance(plain, str) else plain
