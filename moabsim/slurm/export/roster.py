"""Whom the Slurm set-up must provide for: those that the policy names, and those in the job log."""

from collections import Counter
from collections.abc import Iterable, Iterator

import attrs

from moabsim.policy.credentials import DEFAULT, CredentialConfig, config_of
from moabsim.policy.moab import grants
from moabsim.policy.model import Credentials, Kind, Policy
from moabsim.policy.standing import IsMember
from moabsim.slurm.export.setup import Seat

_NO_NAME = frozenset({DEFAULT, "", *grants.ALL})


@attrs.frozen
class Roster:
    account_kind: Kind  # GROUP where groups stand in for accounts
    seats: dict[Seat, list[Credentials]]  # a user's default account comes first
    accounts: list[str]
    qos: list[str]
    classes: list[str]  # an empty name if some jobs have none
    from_log: bool


def draw_roster(policy: Policy, jobs: Iterable[Credentials]) -> Roster:
    """`jobs` has the credentials of each job that the policy admits, with its defaults filled in."""
    logged = [credentials for credentials, _ in Counter(jobs).most_common()]
    named = {kind: list(dict.fromkeys(_named(policy, kind))) for kind in Kind}
    kind = Kind.GROUP if _groups_stand_in(policy, named[Kind.ACCOUNT]) else Kind.ACCOUNT
    people = [Credentials(each.user, each.group, each.account) for each in logged]
    people += _configured_people(policy, named, {each.user for each in logged})
    accounts = list(dict.fromkeys(["", *named[kind], *(seat_of(each, kind).account for each in people)]))
    newcomers = [Credentials(DEFAULT, **{kind.value: account}) for account in accounts]

    seats: dict[Seat, list[Credentials]] = {}
    for person in sorted(dict.fromkeys([*newcomers, *people]), key=lambda each: _place(policy, each)):
        seats.setdefault(seat_of(person, kind), []).append(person)
    classes = dict.fromkeys([*named[Kind.CLASS], *sorted(each.job_class for each in logged)])
    if policy.remap_class:
        classes.pop(policy.remap_class.value, None)
    qos = dict.fromkeys([*named[Kind.QOS], *sorted(each.qos for each in logged if each.qos), DEFAULT])
    return Roster(kind, seats, accounts, list(qos), list(classes), bool(logged))


def seat_of(job: Credentials, account_kind: Kind) -> Seat:
    return Seat(job.user, job.group if account_kind is Kind.GROUP else job.account)


def _place(policy: Policy, person: Credentials) -> tuple[str, bool]:
    default = config_of(policy, (Kind.USER, person.user)).default_account
    return person.user, bool(default and default.value != person.account)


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
        accounts = [name for name in [*listed, *joined.get(user, ())] if name not in _NO_NAME]
        for account in accounts or ([] if user in logged else [""]):
            yield Credentials(user, account=account)


def _named(policy: Policy, kind: Kind) -> Iterator[str]:
    names = [name for each, name in policy.credentials if each == kind]
    names += [name for config in policy.credentials.values() for name in _mentioned(config, kind)]
    tests = [entry.test for reservation in policy.standing for entry in reservation.access_list]
    names += [test.name for test in tests if isinstance(test, IsMember) and test.kind == kind]
    names += policy.remap_targets.value if kind is Kind.CLASS else ()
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
