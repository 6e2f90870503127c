"""Fairshare: the share tree, and usage against shares and targets."""

from collections.abc import Iterator, Mapping

import attrs

from moabsim.diagnostics import place_json
from moabsim.policy.listing import units
from moabsim.policy.listing.entries import Listing
from moabsim.policy.listing.fields import TREE_BRANCH
from moabsim.policy.model import Credential, Kind, Policy, config_of
from moabsim.policy.model.credentials import Target
from moabsim.policy.model.tree import Branch
from moabsim.report.format.text import table
from moabsim.report.reasons import Wording
from moabsim.report.show.subjects import kind_name
from moabsim.sim.jobs.fairshare import EVERYBODY
from moabsim.source.model import Source
from moabsim.syntax.secrets import mask_value

_TARGETS_LISTED = 40


@attrs.frozen
class Usage:
    """As fractions, with decay."""

    when: str  # in words
    of_branches: Mapping[str, float]  # of the parent's, by key
    of_credentials: Mapping[Credential, float]  # of everybody's


def usage_of(source: Source) -> Usage:
    """That of a snapshot; or that of a replay, as its last job is submitted."""
    simulation, workload = source.simulation(), source.workload
    time = source.begin if workload.snapshot else max(source.begin, *(job.submit for job in workload.jobs))
    if not workload.snapshot:
        simulation.run_until(time)
    profiles, fairshare = simulation.state.intake.profiles, simulation.state.fairshare
    credentials = {
        member: fairshare.part(number, EVERYBODY)
        for member, number in profiles.member_numbers.items()
        if member[0] in list(Kind)
    }
    when = f"at {Wording(source).time(time)}{'' if workload.snapshot else ', in a replay of the jobs'}"
    return Usage(when, profiles.usage_in_tree(fairshare), credentials)


def _branches(policy: Policy) -> Iterator[tuple[str, Branch]]:
    """Depth first, each after the lines that lead to it."""
    pending = [("", "", top) for top in reversed(policy.tree.children(""))]
    while pending:
        lead, below, branch = pending.pop()
        yield lead, branch
        for number, child in enumerate(reversed(policy.tree.children(branch.key))):
            pending.append(
                (below + ("|- " if number else "`- "), below + ("|  " if number else "   "), child)
            )


def tree_lines(
    policy: Policy, listing: Listing, usage: Usage | None, path: frozenset[str] | None
) -> Iterator[str]:
    """With `path`, only those branches."""
    rows = [
        (
            lead + mask_value(branch.name),
            branch.kind,
            units.number(branch.shares.value),
            f"{policy.tree.share(branch.key):.1%}",
            usage and f"{usage.of_branches[branch.key]:.1%}",
            _settings(listing, branch),
            branch.span,
        )
        for lead, branch in _branches(policy)
        if path is None or branch.key in path
    ]
    if rows:
        yield from ("", f"Share tree{f', with usage {usage.when}' if usage else ''}:")
        yield from table(("BRANCH", "KIND", ">SHARES", ">SHARE", ">USAGE", "SETTINGS", "SET AT"), rows)
        yield "  Percentages are of the branch above. A limit counts all that lies below it."


def _settings(listing: Listing, branch: Branch) -> str:
    entries = listing.of((TREE_BRANCH, branch.key)).values()
    told = (
        f"{e.name} {e.value.words}" for e in entries if not e.unset and e.name not in ("SHARES", "parent")
    )
    return mask_value("; ".join(told))


def _targets(policy: Policy, usage: Usage) -> list[tuple[Credential, Target, float]]:
    """The heaviest users first."""
    targets = ((member, config_of(policy, member).fairshare_target) for member in usage.of_credentials)
    rows = [(member, target, usage.of_credentials[member]) for member, target in targets if target]
    return sorted(rows, key=lambda row: (-row[2], row[0]))


def usage_lines(policy: Policy, usage: Usage | None, held: frozenset[Credential] | None) -> Iterator[str]:
    """With `held`, only for those credentials."""
    if usage is None:
        return
    rows = [
        (f"{kind_name(kind)} {name}", f"{target.value:g}%{target.kind}", f"{used:.1%}", target.span)
        for (kind, name), target, used in _targets(policy, usage)
        if held is None or (kind, name) in held
    ]
    if rows:
        yield from ("", f"Fairshare usage {usage.when}:")
        yield from table(("CREDENTIAL", ">TARGET", ">USAGE", "SET AT"), rows[:_TARGETS_LISTED])
    if len(rows) > _TARGETS_LISTED:
        yield f"  {len(rows) - _TARGETS_LISTED:,} more: --format json lists them all."


def shares_json(policy: Policy, usage: Usage | None) -> dict[str, object]:
    return {
        "share_tree": [
            {"key": mask_value(branch.key), "parent": mask_value(branch.parent) or None, "kind": branch.kind}
            | {"shares": branch.shares.value, "share": policy.tree.share(branch.key)}
            | {"usage": usage and usage.of_branches[branch.key], **place_json(branch.span)}
            for _, branch in _branches(policy)
        ],
        "usage": [
            {"kind": kind, "name": name, "target": target.value / 100, "mark": target.kind, "usage": used}
            for (kind, name), target, used in (_targets(policy, usage) if usage else ())
        ],
    }
