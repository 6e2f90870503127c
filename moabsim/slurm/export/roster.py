"""Whom the Slurm set-up must provide for: those that the policy, the nodes or the job log name."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import attrs

from moabsim.policy.moab import grants
from moabsim.policy.moab.tree import path_of
from moabsim.policy.model import Credentials, Kind, Policy, config_of
from moabsim.policy.model.credentials import DEFAULT, CredentialConfig
from moabsim.policy.model.standing import IsMember
from moabsim.policy.model.tree import AccountTree, Branch
from moabsim.slurm.export.setup import Seat
from moabsim.workload.model import Node

_NO_NAME = frozenset({DEFAULT, "", *grants.ALL})


@attrs.frozen
class Roster:
    account_kind: Kind  # GROUP where groups stand in for accounts
    seats: dict[Seat, list[Credentials]]  # a user's default account comes first
    accounts: list[str]  # a parent comes before its children
    qos: list[str]
    classes: list[str]  # an empty name if some jobs have none
    from_log: bool


def draw_roster(policy: Policy, nodes: Sequence[Node], jobs: Iterable[Credentials]) -> Roster:
    """`jobs` has the credentials of each job that the policy admits, with its defaults filled in."""
    logged = [credentials for credentials, _ in Counter(jobs).most_common()]
    named = {kind: list(dict.fromkeys(_named(policy, kind))) for kind in Kind}
    kind = Kind.GROUP if _groups_stand_in(policy, named[Kind.ACCOUNT]) else Kind.ACCOUNT
    people = [Credentials(each.user, each.group, each.account) for each in logged]
    people += _configured_people(policy, named, {each.user for each in logged})
    in_tree = [account_of(policy.tree, branch) for branch in policy.tree.branches.values()]
    in_use = [seat_of(policy, each, kind).account for each in people]
    accounts = list(dict.fromkeys(["", *in_tree, *named[kind], *in_use]))

    newcomers = [(Seat(DEFAULT, name), Credentials(DEFAULT, **{kind.value: name})) for name in accounts]
    placed = dict.fromkeys([*newcomers, *((seat_of(policy, each, kind), each) for each in people)])
    seats: dict[Seat, list[Credentials]] = {}
    for seat, person in sorted(placed, key=lambda each: _place(policy, each[1])):
        seats.setdefault(seat, []).append(person)
    served = [name for node in nodes for name in node.classes]
    classes = dict.fromkeys([*named[Kind.CLASS], *served, *sorted(each.job_class for each in logged)])
    qos = dict.fromkeys([*named[Kind.QOS], *sorted(each.qos for each in logged if each.qos), DEFAULT])
    running = [name for name in classes if not passes_jobs_on(policy, name)]
    return Roster(kind, seats, accounts, list(qos), running, bool(logged))


def passes_jobs_on(policy: Policy, job_class: str) -> bool:
    queue = policy.queues.by_name.get(job_class) if policy.queues else None
    is_remapped = policy.remap_class is not None and policy.remap_class.value == job_class
    return is_remapped or (queue is not None and queue.routes.value)


def seat_of(policy: Policy, job: Credentials, account_kind: Kind) -> Seat:
    """Where a share tree has a place for the job, that is its account."""
    own, path = job.group if account_kind is Kind.GROUP else job.account, path_of(policy.tree, job)
    if path and (not job.account or any(branch.name == job.account for branch in path)):
        return Seat(job.user, account_of(policy.tree, path[-1]) or own)
    return Seat(job.user, own)


def account_of(tree: AccountTree, branch: Branch) -> str:
    """The account that a branch becomes, or that a user's leaf is in. Empty at the top."""
    while branch.parent and branch.kind is Kind.USER:
        branch = tree.branches[branch.parent]
    return branch.name if branch.parent else ""


def listed_names(entries: Iterable[str]) -> list[str]:
    """Those that an access list of Torque's admits. An empty name or `*` stands for anybody."""
    return [each.removeprefix("+").partition("@")[0] for each in entries if not each.startswith("-")]


def _place(policy: Policy, person: Credentials) -> tuple[str, bool]:
    default = _default_account(policy, person.user)
    return person.user, bool(default and default != person.account)


def _default_account(policy: Policy, user: str) -> str:
    configs = [config_of(policy, (Kind.USER, user)), *grants.tree_configs(policy, Credentials(user))]
    return next((each.default_account.value for each in configs if each.default_account), "")


def _groups_stand_in(policy: Policy, accounts: list[str]) -> bool:
    """Slurm keeps nothing for Unix groups, but a policy with no accounts leaves those free for them."""
    kinds = {kind for kind, _ in policy.credentials}
    has_groups = Kind.GROUP in kinds or policy.inherited[Kind.GROUP].limits
    return bool(has_groups) and not (accounts or Kind.ACCOUNT in kinds)


def _configured_people(
    policy: Policy, named: dict[Kind, list[str]], logged: set[str]
) -> Iterator[Credentials]:
    """Each user with the accounts that the policy gives it. One with none, and no job, has the empty one."""
    joined: dict[str, list[str]] = {}
    for account in named[Kind.ACCOUNT]:
        members = config_of(policy, (Kind.ACCOUNT, account)).members
        for user in members.value if members else ():
            joined.setdefault(user, []).append(account)
    for user in dict.fromkeys([*named[Kind.USER], *sorted(logged)]):
        listed = _mentioned(config_of(policy, (Kind.USER, user)), Kind.ACCOUNT)
        names = [*listed, _default_account(policy, user), *joined.get(user, ())]
        people = [Credentials(user, account=name) for name in names if name not in _NO_NAME]
        for leaf in policy.tree.named(Kind.USER, user):
            above = policy.tree.branches.get(leaf.parent)
            is_named = above and above.parent and above.kind in (Kind.ACCOUNT, Kind.GROUP)
            people.append(Credentials(user, **({above.kind.value: above.name} if above and is_named else {})))
        yield from people or ([] if user in logged else [Credentials(user)])


def _named(policy: Policy, kind: Kind) -> Iterator[str]:
    branches = policy.tree.branches.values()
    configs = [*policy.credentials.values(), *(branch.config for branch in branches)]
    names = [name for each, name in policy.credentials if each == kind]
    names += [name for config in configs for name in _mentioned(config, kind)]
    names += [branch.name for branch in branches if branch.parent and branch.kind is kind]
    tests = [entry.test for entry in policy.access_entries]
    names += [test.name for test in tests if isinstance(test, IsMember) and test.kind == kind]
    names += policy.remap_targets.value if kind is Kind.CLASS else ()
    if kind in (Kind.QOS, Kind.CLASS):  # jobs have to ask for what a template gave them
        given = (template.credentials.get(kind) for template in policy.templates.values())
        names += [name for each in given if each for name in each.value]
    if kind is Kind.USER and (queues := policy.queues):
        lists = [queues.users, *(queue.access.get(kind) for queue in queues.by_name.values())]
        names += [name for each in lists if each for name in listed_names(each.value) if name != "*"]
    return (name for name in names if name not in _NO_NAME)


def _mentioned(config: CredentialConfig, kind: Kind) -> Iterator[str]:
    default = {
        Kind.ACCOUNT: config.default_account,
        Kind.QOS: config.default_qos,
        Kind.CLASS: config.default_class,
    }.get(kind)
    yield from [default.value] if default else ()
    yield from config.qos_list.names if kind is Kind.QOS and config.qos_list else ()
    listed = {Kind.USER: config.members, Kind.ACCOUNT: config.account_list}.get(kind)
    for names in (listed, config.required.get(kind)):
        yield from names.value if names else ()
