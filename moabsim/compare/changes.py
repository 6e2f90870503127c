"""What differs in effect between two policies, and for whom. It needs no jobs."""

from collections.abc import Iterator, Sequence

import attrs

from moabsim.compare.written import Difference, WrittenPolicy, differences, unrelated_differences
from moabsim.diagnostics import Finding, InputError, Span
from moabsim.policy.listing.entries import (
    INHERITING,
    Entry,
    Listing,
    listing_of,
    named_nodes,
)
from moabsim.policy.listing.fields import NODE, RESERVATION
from moabsim.policy.listing.values import Plain, Value
from moabsim.policy.model import Credential, Kind, Policy
from moabsim.policy.model.credentials import DEFAULT, SYSTEM
from moabsim.source.model import Source
from moabsim.source.origins import ConfigText


@attrs.frozen
class Change:
    setting: str  # empty where a whole reservation, queue or the like comes or goes
    kind: str  # of its subjects
    names: tuple[str, ...]
    all_but: bool  # it is for every subject of the kind but `names`
    before: Entry | None
    after: Entry | None
    span: Span | None  # in the new policy; or in the old one, for a line that is gone
    simulated: bool = True
    note: str = ""  # why it may not do what it seems to

    def covers(self, name: str) -> bool:
        return (name in self.names) != self.all_but


@attrs.frozen
class PolicyChanges:
    changes: tuple[Change, ...] = ()
    unsimulated: tuple[Span, ...] = ()  # the lines that differ in a way that no run can show
    unrelated: tuple[str, ...] = ()  # settings that differ, and have no bearing on scheduling
    new_findings: tuple[Finding, ...] = ()
    compared: bool = False  # there are two policies, and they are for one scheduler


def changes_between(old: Source, new: Source) -> PolicyChanges:
    """A Moab policy and a Slurm one have no settings in common, so nothing is listed for them."""
    if old.origin == new.origin:
        return PolicyChanges()
    written = WrittenPolicy.of(old), WrittenPolicy.of(new)
    doubtful = list(differences(*written))
    lines = dict.fromkeys(Span(span.file, span.line) for each in doubtful for span in each.unshown)
    if type(old.origin) is not type(new.origin):
        return PolicyChanges(unsimulated=tuple(lines))
    nodes = named_nodes(old.cluster)
    listings = listing_of(old.policy, nodes), listing_of(new.policy, nodes)
    typed = [
        attrs.evolve(each, span=each.span or _line_of(each, written), note=_dormant(each, new.policy))
        for each in _typed_changes(*listings)
        if not _cancels_out(each, old.policy, new.policy)
    ]
    changes = sorted(_joined(typed, doubtful), key=_order)
    return PolicyChanges(
        tuple(changes),
        tuple(lines),
        tuple(unrelated_differences(*written)),
        _new_findings(old, new),
        compared=True,
    )


def listed_changes(old: Source, new: Source) -> PolicyChanges:
    """For an answer that has nothing else to go on."""
    if type(old.origin) is not type(new.origin):
        message = "a Moab policy and a Slurm one have no settings in common to compare"
        raise InputError(message, help="give --jobs, to compare what they do")
    return changes_between(old, new)


def _order(change: Change) -> tuple[bool, Span]:
    return not change.simulated, Span("", change.span.line, change.span.column) if change.span else Span("")


def _typed_changes(old: Listing, new: Listing) -> Iterator[Change]:
    kinds: dict[str, dict[str, None]] = {}
    for kind, name in (*new.subjects, *old.subjects):
        kinds.setdefault(kind, {})[name] = None
    for kind, names in kinds.items():
        alike: dict[tuple[str, Plain, Plain], dict[str, tuple[Entry | None, Entry | None]]] = {}
        for name in names:
            before, after = old.of((kind, name)), new.of((kind, name))
            if ((kind, name) in old.things) != ((kind, name) in new.things):
                whole = _whole((kind, name), old), _whole((kind, name), new)
                yield Change("", kind, (name,), False, *whole, _place(*whole))
                continue
            for setting in {**after, **before}:
                pair = _set(before.get(setting)), _set(after.get(setting))
                was, now = (entry.effect if entry else None for entry in pair)
                if was != now:
                    alike.setdefault((setting, was, now), {})[name] = pair
        for (setting, _, _), pairs in alike.items():
            all_but = kind in INHERITING and DEFAULT in pairs
            pair = pairs[DEFAULT] if all_but else next(iter(pairs.values()))
            told = [name for name in names if (name in pairs) != all_but]
            yield Change(setting, kind, tuple(told), all_but, *pair, _place(*pair))


def _set(entry: Entry | None) -> Entry | None:
    return None if entry is None or entry.unset else entry


def _whole(subject: Credential, listing: Listing) -> Entry | None:
    if (thing := listing.things.get(subject)) is None:
        return None
    told = [entry for entry in listing.of(subject).values() if not entry.unset]
    words = "; ".join(f"{entry.name} {entry.value.words}" for entry in told)
    span = getattr(thing, "span", None) or min(filter(None, (entry.span for entry in told)), default=None)
    return Entry(subject, "", Value(words, words), span, thing)


def _place(before: Entry | None, after: Entry | None) -> Span | None:
    return (after and after.span) or (before and before.span) or None


def _line_of(change: Change, written: Sequence[WrittenPolicy]) -> Span | None:
    """For a value that does not know its line."""
    name = change.setting.partition(" ")[0]
    label = f"SRCFG[{change.names[0]}] {name}" if change.kind == RESERVATION else name
    return next((each.settings[label].span for each in reversed(written) if label in each.settings), None)


def _joined(typed: Sequence[Change], doubtful: Sequence[Difference]) -> Iterator[Change]:
    """A line that is simulated only in part is one change, with a note."""
    notes: dict[Span | None, str] = {each.span: each.note for each in doubtful}
    written = {(each.subject, each.name): each.span for each in doubtful if each.values[1]}
    told = set()
    for change in typed:
        span = change.span
        if change.after is None:  # a new line may be there, with a value that is read as "unset"
            name = change.names[0] if change.names and not change.all_but else DEFAULT
            span = written.get(((change.kind, name), change.setting), span)
        told.add(span)
        yield attrs.evolve(change, span=span, note=notes.get(span) or change.note)
    for each in doubtful:
        if each.span not in told:
            (kind, name), setting = each.subject, each.name
            before, after = (
                value and Entry(each.subject, setting, value, each.span) for value in each.values
            )
            all_but = name == DEFAULT and kind in INHERITING
            names = () if all_but else (name,)
            yield Change(setting, kind, names, all_but, before, after, each.span, False, each.note)


def _points(policy: Policy) -> dict[str, float]:
    """What one unit of each term of the priority is worth."""
    return {
        stem: component.weight.value * part.weight.value
        for component in policy.priority.components.values()
        for stem, part in component.parts.items()
    }


def _cancels_out(change: Change, old: Policy, new: Policy) -> bool:
    """A component's weight is multiplied, and those of its terms are divided by as much."""
    for name, component in new.priority.components.items():
        weights = {name, *(f"{stem}WEIGHT" for stem in component.parts)}
        if change.kind == SYSTEM[0] and change.setting in weights:
            offsets = any(
                config.fairshare_weight or config.queue_time_weight or config.expansion_weight
                for config in new.credentials.values()
            )
            before, after = _points(old), _points(new)
            same = all(before.get(stem) == after[stem] for stem in component.parts)
            return same and any(after[stem] for stem in component.parts) and not (component.cap or offsets)
    return False


def _dormant(change: Change, policy: Policy) -> str:
    """Why the new value does nothing as the rest of the policy stands."""
    setting, points = change.setting, _points(policy)
    if change.after is None or policy.accounting:
        return ""
    if setting.startswith("FS") and not policy.fairshare.metric.value:
        return (
            ""
            if setting.startswith(("FSPOLICY", "FSJPU", "FSPPU", "FSPSPU"))
            else "it has no effect while FSPOLICY is NONE"
        )
    stems = {"PRIORITY": change.kind.upper(), "FSTARGET": f"FS{change.kind.upper()}"}
    if change.kind in list(Kind) and setting in stems and not points[stems[setting]]:
        return f"it has no effect while {stems[setting]}WEIGHT, or its component's weight, is 0"
    if change.kind == NODE and setting == "PRIORITYF" and policy.allocation.value != "PRIORITY":
        return "it has no effect unless NODEALLOCATIONPOLICY is PRIORITY"
    return ""


def _new_findings(old: Source, new: Source) -> tuple[Finding, ...]:
    if not (isinstance(old.origin, ConfigText) and isinstance(new.origin, ConfigText)):
        return ()
    from moabsim.lint.baseline import new_findings  # the rules are slow to load
    from moabsim.lint.check import Checked
    from moabsim.lint.runner import lint_document
    from moabsim.lint.settings import settings_for

    settings, dialect = settings_for(new.origin.file), new.origin.dialect
    nodes = new.cluster if new.cluster.nodes and not new.cluster.inferred else None
    checked = [
        Checked(
            each, lint_document(each, dialect, nodes=nodes, select=settings.select, ignore=settings.ignore)
        )
        for each in (old.origin.document(), new.origin.document())
    ]
    lost = {loss.message for loss in new.losses}  # these are told first
    return tuple(
        finding
        for finding in new_findings(*checked)
        if finding.message not in lost
        and (finding.rule, finding.span.file) != ("overridden-setting", "--set-other")  # that is its purpose
    )
