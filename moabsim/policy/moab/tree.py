"""Where a job sits in a share tree, and the limits that follow from that."""

from collections.abc import Iterator, Sequence

from moabsim.policy.moab.limits import limits_of
from moabsim.policy.model import Credentials, Kind, Limit, Policy
from moabsim.policy.model.credentials import LimitKey
from moabsim.policy.model.entitlements import Ground, Refusal
from moabsim.policy.model.tree import AccountTree, Branch


def path_of(tree: AccountTree, job: Credentials, partitions: Sequence[str] | None = None) -> list[Branch]:
    """From the top down; empty if it has no place. The trees of `partitions` are tried in that order."""
    if not tree.branches:
        return []
    paths = list(_paths(tree, job))
    if partitions is None:
        return paths[0] if paths else []
    order = {name: place for place, name in enumerate(dict.fromkeys([*partitions, ""]))}
    usable = [path for path in paths if path[0].partition in order]
    return min(usable, key=lambda path: order[path[0].partition], default=[])


def _paths(tree: AccountTree, job: Credentials) -> Iterator[list[Branch]]:
    """The user's leaf under the job's account, the nearest first; then the account; then the rest."""
    leaves = [tree.path(leaf.key) for leaf in tree.named(Kind.USER, job.user)]
    if job.account:
        accounts = tree.named(Kind.ACCOUNT, job.account)
        for height in range(2, max(map(len, leaves), default=0) + 1):
            yield from (path for path in leaves if len(path) >= height and path[-height] in accounts)
        yield from (tree.path(account.key) for account in accounts)
    else:
        yield from leaves
    for kind, name in ((Kind.GROUP, job.group), (Kind.QOS, job.qos), (Kind.CLASS, job.job_class)):
        for branch in tree.named(kind, name):
            below = [path for path in leaves if branch in path]
            yield below[0] if below else tree.path(branch.key)


def limits_on(policy: Policy, path: Sequence[Branch], job: Credentials) -> Iterator[Limit]:
    """The lowest branch's come first."""
    names: dict[str, str] = dict(zip(Kind, job, strict=True))
    hidden: set[LimitKey] = set()
    for branch in reversed(path):
        keys = [key for key in branch.config.limits if key not in hidden]
        yield from limits_of(branch.member, branch.config, keys, names)
        if policy.tree_rules.most_specific_limit.value:
            hidden.update(keys)


def lack_of_place(policy: Policy, path: Sequence[Branch], job: Credentials) -> Refusal | None:
    rules = policy.tree_rules
    if not policy.tree.branches:
        return None
    who = f"user {job.user}" + (f" under account {job.account}" if job.account else "")
    for demand, met in ((rules.required, path), (rules.user_required, path and path[-1].kind is Kind.USER)):
        if demand.value and not met:
            return Refusal(
                f"the share tree has no place for {who}", demand.span, Ground.ACCOUNT, rejects=False
            )
    return None
