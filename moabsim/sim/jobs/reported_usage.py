"""Fairshare usage as the scheduler itself reports it, for a snapshot that comes with no log."""

from collections.abc import Sequence
from itertools import zip_longest

from moabsim.policy.model import Credential, Kind
from moabsim.policy.model.tree import AccountTree, Branch
from moabsim.sim.jobs.fairshare import EVERYBODY, FairshareUsage
from moabsim.sim.jobs.profiles import Profiles
from moabsim.workload.model import FairshareReport

Windows = Sequence[float]


def take_reported_usage(fairshare: FairshareUsage, profiles: Profiles, report: FairshareReport) -> None:
    """It replaces all that has been charged so far, which the report counts too."""
    used: dict[Credential, Windows] = dict(report.used)
    for top in profiles.policy.tree.children(""):
        _add_up(profiles.policy.tree, top, used)
    by_number = {profiles.member(member): windows for member, windows in used.items()}
    fairshare.make_room(len(profiles.member_numbers))
    fairshare.begin_again(by_number | {EVERYBODY: report.totals}, report.interval)


def _add_up(tree: AccountTree, branch: Branch, used: dict[Credential, Windows]) -> Windows:
    """An account has its own usage and that of the accounts below it, or else that of its users."""
    below = [(child.kind, _add_up(tree, child, used)) for child in tree.children(branch.key)]
    own = used.get((branch.kind, branch.name))
    if branch.kind is Kind.USER:
        parts: list[Windows] = [[amount * _fraction_here(tree, branch, used) for amount in own or ()]]
    else:
        parts = [own or (), *(windows for kind, windows in below if own is None or kind is not Kind.USER)]
    used[branch.member] = [sum(amounts) for amounts in zip_longest(*parts, fillvalue=0)]
    return used[branch.member]


def _fraction_here(tree: AccountTree, leaf: Branch, used: dict[Credential, Windows]) -> float:
    """The report does not split a user's usage by account, so it is shared as theirs is."""

    def of_account(each: Branch) -> float:
        return sum(used.get((Kind.ACCOUNT, tree.branches[each.parent].name), ())) if each.parent else 0

    top = tree.path(leaf.key)[0]
    leaves = [each for each in tree.named(Kind.USER, leaf.name) if tree.path(each.key)[0] is top]
    total = sum(map(of_account, leaves))
    return of_account(leaf) / total if total else 1 / len(leaves)
