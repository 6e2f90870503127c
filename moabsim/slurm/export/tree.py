"""A share tree becomes the tree of accounts, with its shares and limits."""

import attrs

from moabsim.policy.moab.tree import lack_of_place, path_of
from moabsim.policy.model import Kind, Setting
from moabsim.policy.model.credentials import DEFAULT
from moabsim.policy.model.tree import Branch
from moabsim.slurm.export.draft import Draft
from moabsim.slurm.export.ledger import Topic, loss, spans_in
from moabsim.slurm.export.limits import Holder, export_totals
from moabsim.slurm.export.roster import account_of
from moabsim.slurm.export.setup import LARGEST, Cell, Row, Seat

_FINER = 1000  # Slurm's shares are whole numbers


def export_tree(draft: Draft) -> None:
    tree, setup, ledger = draft.policy.tree, draft.setup, draft.ledger
    rules = draft.policy.tree_rules
    if not tree.branches:
        ledger.exact("There is no share tree for it to act on.", *attrs.astuple(rules, recurse=False))
        return
    scale = 1 if all(branch.shares.value % 1 == 0 for branch in tree.branches.values()) else _FINER
    taken: set[int] = set()
    placed: dict[str, Row] = {}
    for branch in tree.branches.values():
        row = _row_of(draft, branch)
        if row is None or id(row) in taken:
            why = "Slurm has one tree for all partitions, with each name in one place. The first is kept."
            nearest = "an account of another name, or associations with `Partition=`"
            ledger.add(loss(why, nearest, Topic.FAIRSHARE), *spans_in(branch))
        else:
            taken.add(id(row))
            placed[branch.key] = row
            _export_branch(draft, branch, row, scale)
    for key, row in placed.items():  # only now is it known which accounts have others below them
        branch = tree.branches[key]
        kind = None if row is setup.root else Kind.USER if branch.kind is Kind.USER else Kind.ACCOUNT
        export_totals(draft, Holder(row, kind, account=account_of(tree, branch)), branch.config)
    # Users just below the top are in the general account, which competes with all their shares.
    general = [row for seat, row in setup.users.items() if not seat.account and id(row) in taken]
    if shares := sum(int(row.fields["Fairshare"]) for row in general):
        setup.accounts[""].fields["Fairshare"] = str(min(shares, LARGEST))
    _export_demands(draft)
    ledger.approximate("Under Fair Tree, a higher level always decides before a lower one.", rules.multiplier)
    if rules.most_specific_limit.value:
        why = "Slurm checks the totals of every account on a job's path."
        ledger.lost(why, "higher totals on the upper accounts", rules.most_specific_limit, topic=Topic.LIMIT)
    else:
        ledger.exact("Slurm checks the totals of every account on a job's path.", rules.most_specific_limit)


def _row_of(draft: Draft, branch: Branch) -> Row | None:
    setup, account = draft.setup, account_of(draft.policy.tree, branch)
    if branch.kind is Kind.USER:
        return setup.users.get(Seat(branch.name, account))
    return setup.accounts[account] if account else setup.root


def _export_branch(draft: Draft, branch: Branch, row: Row, scale: int) -> None:
    setup, ledger, tree = draft.setup, draft.ledger, draft.policy.tree
    if row is setup.root:
        whole = ["It serves every partition."] if branch.partition else []
        ledger.carried("The root account.", whole, branch, branch.shares)
        return
    shares = min(max(round(branch.shares.value * scale), bool(branch.shares.value)), LARGEST)
    row.fields["Fairshare"] = str(shares)
    if branch.kind is not Kind.USER and (parent := account_of(tree, tree.branches[branch.parent])):
        setup.parents[branch.name] = parent
    differences = []
    if branch.kind not in (Kind.USER, Kind.ACCOUNT):
        differences.append(f"An account stands in for the {branch.kind}, and counts only its own jobs.")
    holder = "the user's association" if branch.kind is Kind.USER else "the account"
    ledger.carried(f"`Fairshare={shares}` on {holder}.", differences, branch.shares)
    if branch.span and branch.span not in ledger.notes:
        ledger.carried("It has its place in the tree of accounts.", differences, branch)


def _export_demands(draft: Draft) -> None:
    policy = draft.policy
    for seat, people in draft.roster.seats.items():
        lacks = [lack_of_place(policy, path_of(policy.tree, person), person) for person in people]
        if seat.user != DEFAULT and all(lacks) and lacks[0]:
            draft.setup.users[seat].limit(Cell("GrpJobs"), Setting(0, lacks[0].span))
    for demand in (policy.tree_rules.required, policy.tree_rules.user_required):
        text = "Slurm refuses a user with no association. A known user outside the tree has `GrpJobs=0`."
        draft.ledger.exact(text if demand.value else "Users outside the tree are added too.", demand)
