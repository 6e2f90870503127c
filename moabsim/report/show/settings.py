"""Every setting that no section of its own tells: access and defaults, nodes, queues and the rest."""

import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence

from moabsim.diagnostics import Span
from moabsim.phrases import listed
from moabsim.policy.listing.entries import Entry
from moabsim.policy.listing.fields import NODE, RESERVATION, TREE_BRANCH
from moabsim.policy.model import Credential, JobLimit, Kind
from moabsim.policy.model.credentials import DEFAULT, SYSTEM, LimitKey
from moabsim.report.format.text import capitalised, paragraph, table
from moabsim.report.show.subjects import kind_name, kind_plural, subjects_named
from moabsim.report.show.view import ANYONE, View
from moabsim.syntax.secrets import mask_value

_WIDEST_CELL = 40
_IN_PRIORITY = ("PRIORITY", "FSTARGET", "FSCAP")
_MEANINGS = {
    "QLIST": "may ask for these QOS",
    "QDEF": "the QOS if none is asked for",
    "PLIST": "may run in these partitions",
    "PDEF": "the partition tried first",
    "ALIST": "may use these accounts",
    "ADEF": "the account if none is named",
    "CDEF": "the class if none is named",
    "MEMBERULIST": "these users may use it",
    "HOSTLIST": "runs only on these nodes",
    "HOLD": "its jobs do not start",
    "EXCLUDEUSERLIST": "these users may not use it",
    "REQ.FEATURES": "runs only on nodes with these",
    "DEFAULT.WCLIMIT": "the walltime if none is asked for",
    "DEFAULT.MEM": "per processor, if none is asked for",
    "OVERRUN": "may run this long past the walltime",
    "PRIORITYF": "ranks the nodes for its jobs",
} | {f"REQUIRED{kind.name}LIST": "only these may use it" for kind in Kind}


def credential_lines(view: View) -> Iterator[str]:
    """Of the whole policy, each setting where it is written. Of some jobs, all that they have."""
    listing = view.listing
    members: list[Credential]
    if view.rights:
        held = zip(Kind, view.rights.credentials, strict=True)
        members = [
            (kind, DEFAULT if name == ANYONE else name) for kind, name in held if name or kind is Kind.QOS
        ]
        entries = [(member, entry) for member in members for entry in listing.of(member).values()]
    else:
        members = [member for member in listing.subjects if member[0] in list(Kind)]
        entries = [(member, entry) for member in members for entry in listing.own(member)]
    rows = [
        (_subject(member), entry.name, _words(entry), _MEANINGS.get(entry.name, ""), entry.span)
        for member, entry in entries
        if not _is_limit(entry) and entry.name not in _IN_PRIORITY
    ]
    if rows:
        yield from ("", "Access, defaults and flags:")
        yield from _wrapped_table(("FOR", "SETTING", "VALUE", "MEANS", "SET AT"), rows, 2)
    if not view.rights:
        yield from _qos_users(view)


def _qos_users(view: View) -> Iterator[str]:
    """The lists above, turned round."""
    users: dict[str, list[str]] = {}
    for member, entries in view.listing.subjects.items():
        own = {entry.name: entry for entry in view.listing.own(member) if entry.name in entries}
        who = "every job" if member == SYSTEM else _subject(member)
        for name in {*_items(own.get("QLIST")), *_items(own.get("QDEF"))}:
            users.setdefault(name, []).append(who)
        for user in _items(own.get("MEMBERULIST")) if member[0] == Kind.QOS else ():
            users.setdefault(member[1], []).append(f"user {user}")
    if users:
        yield from ("", "Who is granted each QOS:")
        defined = {name for kind, name in view.listing.subjects if kind == Kind.QOS} - {"", DEFAULT}
        for name in sorted({*users, *defined}):
            told = listed(users[name], 20) if name in users else "nobody by name"
            yield from paragraph(mask_value(f"{name}: {told}"), "  ", "    ")


def _items(entry: Entry | None) -> Sequence[str]:
    if entry is None or entry.unset:
        return ()
    return getattr(entry.typed, "names", None) or entry.value.items or [entry.value.words]


def node_lines(view: View) -> Iterator[str]:
    """Nodes that have one value share a row."""
    alike: dict[tuple[str, str], list[Entry]] = {}
    for member in view.listing.subjects:
        for entry in view.listing.own(member) if member[0] == NODE else ():
            alike.setdefault((entry.name, _words(entry)), []).append(entry)
    rows = []
    for (name, words), entries in sorted(alike.items()):
        names = [entry.subject[1] for entry in entries]
        nodes = "any other" if DEFAULT in names else mask_value(subjects_named(NODE, names, bare=True))
        rows.append((name, words, nodes, _cited([entry.span for entry in entries if entry.span])))
    if rows:
        yield from ("", "Nodes:", *_wrapped_table(("SETTING", "VALUE", "NODES", "SET AT"), rows, 2))


def other_lines(view: View) -> Iterator[str]:
    """A section for each further kind of thing that the policy holds."""
    kinds: dict[str, dict[str, Mapping[str, Entry]]] = {}
    for (kind, name), entries in view.listing.subjects.items():
        if kind not in (*Kind, NODE, RESERVATION, TREE_BRANCH, SYSTEM[0]) and view.concerns((kind, name)):
            kinds.setdefault(kind, {})[name] = entries
    for kind, subjects in kinds.items():
        rows = [
            ("" if number else mask_value(name), entry.name, _words(entry), entry.span)
            for name, entries in subjects.items()
            for number, entry in enumerate(each for each in entries.values() if not each.unset)
        ]
        yield from ("", f"{capitalised(kind_plural(kind))}:")
        yield from _wrapped_table((kind.upper(), "SETTING", "VALUE", "SET AT"), rows, 2)


def scheduling(view: View) -> list[Entry]:
    """The settings of the scheduler as a whole, defaults too, but for weights and limits."""
    policy = view.policy
    in_use = {
        "FSTREE": policy.tree.branches,
        "FS": policy.fairshare.metric.value,
        "NODESET": policy.node_sets.default,
    }
    idle = tuple(prefix for prefix, used in in_use.items() if not used)
    return [
        entry
        for entry in view.listing.of(SYSTEM).values()
        if not (_is_limit(entry) or entry.name.endswith(("WEIGHT", "CAP", "dialect")))
        if entry.span or entry.name == "FSPOLICY" or (entry.effect and not entry.name.startswith(idle))
    ]


def scheduling_lines(view: View) -> Iterator[str]:
    rows = [(entry.name, _words(entry), entry.span or "default") for entry in scheduling(view)]
    yield from ("", "Scheduling:", *_wrapped_table(("SETTING", "VALUE", "SET AT"), rows, 1))


def _is_limit(entry: Entry) -> bool:
    typed = entry.typed
    return isinstance(typed, JobLimit) or (
        isinstance(typed, tuple) and any(isinstance(e, LimitKey) for e in typed)
    )


def _subject(member: Credential) -> str:
    kind, name = member
    return f"{kind_name(kind)} DEFAULT" if name == DEFAULT else mask_value(subjects_named(kind, [name]))


def _words(entry: Entry) -> str:
    return mask_value(entry.value.words)


def _cited(spans: Sequence[Span]) -> str:
    lines = sorted({Span(span.file, span.line) for span in spans})
    more = f" and {len(lines) - 1:,} more" if len(lines) > 1 else ""
    return f"{lines[0]}{more}" if lines else ""


def _wrapped_table(columns: Sequence[str], rows: Iterable[Sequence[object]], long: int) -> list[str]:
    """The cells of column `long` go on over further rows."""
    cells: list[Sequence[object]] = []
    for row in rows:
        first, *rest = textwrap.wrap(
            str(row[long]), _WIDEST_CELL, break_long_words=False, break_on_hyphens=False
        ) or [""]
        cells += [(*row[:long], first, *row[long + 1 :])]
        cells += [[part if n == long else "" for n in range(len(row))] for part in rest]
    return table(columns, cells)
