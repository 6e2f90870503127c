"""Who may use which QOS. Slurm grants one to an association, and a partition can only restrict."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import attrs

from moabsim.policy.moab import grants
from moabsim.policy.model import Credential, Credentials, Kind, Policy, Setting
from moabsim.policy.model.credentials import DEFAULT, SYSTEM, CredentialConfig, Grant
from moabsim.slurm.export.draft import Draft
from moabsim.slurm.export.entry import required
from moabsim.slurm.export.ledger import Topic
from moabsim.slurm.export.setup import LONG_LIST, PartitionLine, Seat, comma_list
from moabsim.slurm.export.subsets import union

_PEOPLE = (Kind.USER, Kind.GROUP, Kind.ACCOUNT, SYSTEM[0])
_NO_QOS = " "  # a name that none has


class _Way(NamedTuple):
    """Classes that go the same way differ only in the levels that they list."""

    mark: str | None  # None: it has no QLIST
    users: tuple[str, ...] | None  # None: anybody
    accounts: tuple[str, ...] | None


def export_access(draft: Draft) -> None:
    """Each person is asked about once for each way, and not once for each class."""
    setup, levels = draft.setup, draft.levels
    ways: dict[_Way, list[PartitionLine]] = defaultdict(list)
    for partition in setup.partitions:
        ways[_way(draft, draft.config(Kind.CLASS, partition.job_class))].append(partition)
    defaults = {seat: _default_qos(draft, people[0]) for seat, people in draft.roster.seats.items()}
    granted = {seat: _subset(draft, (name,)) for seat, name in defaults.items()}
    asker, seats = _Asker(draft), _Seats(draft)
    usable = {}
    for way, partitions in ways.items():
        lists = [_listed(draft, draft.config(Kind.CLASS, each.job_class)) for each in partitions]
        any_listed, always, if_listed = union(lists), 0, 0
        for seat in seats.admitted(way):
            for person in draft.roster.seats[seat]:
                unlisted, listed = asker.permitted(person, way.mark)
                granted[seat] |= unlisted | (listed & any_listed)
                always, if_listed = always | unlisted, if_listed | listed
        usable[way] = [always | (if_listed & own) for own in lists]
    spelled = cache(lambda subset: comma_list(levels.members(subset)))
    for seat, row in setup.users.items():
        row.granted = granted[seat]
        row.fields |= {"QOS": spelled(row.granted), "DefaultQOS": setup.job_qos[defaults[seat]].name}
    has_rivals = draft.policy.qos_by_member or any(
        each.qos_list or each.default_qos for each in _grantors(draft)
    )
    for way, partitions in ways.items():
        admitted = list(seats.admitted(way))
        held, usual = (
            union(granted[seat] for seat in admitted),
            _subset(draft, tuple(defaults[s] for s in admitted)),
        )
        for partition, allowed in zip(partitions, usable[way], strict=True):
            _export_class_qos(draft, partition, allowed, held, usual, has_rivals=bool(has_rivals))
    _note_grants(draft)


def _way(draft: Draft, config: CredentialConfig) -> _Way:
    users, accounts = required(config, Kind.USER), required(config, Kind.ACCOUNT)
    mark = config.qos_list.mark if config.qos_list else None
    return _Way(mark, users.value if users else None, accounts.value if accounts else None)


class _Seats:
    def __init__(self, draft: Draft) -> None:
        self._all = list(draft.roster.seats)
        self._of_user: dict[str, list[Seat]] = defaultdict(list)
        self._of_account: dict[str, list[Seat]] = defaultdict(list)
        for seat in self._all:
            self._of_user[seat.user].append(seat)
            self._of_account[seat.account].append(seat)

    def admitted(self, way: _Way) -> Iterator[Seat]:
        if way.users is not None:
            seats = (seat for user in way.users for seat in self._of_user[user])
            return (seat for seat in seats if way.accounts is None or seat.account in way.accounts)
        if way.accounts is not None:
            return (seat for account in way.accounts for seat in self._of_account[account])
        return iter(self._all)


class _Asker:
    """Asks the policy itself, through made-up classes that list no QOS and every QOS."""

    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        classes: dict[Credential, CredentialConfig] = {
            (Kind.CLASS, _probe(mark, name)): (
                CredentialConfig(default_qos=Setting(name))
                if mark is None
                else CredentialConfig(qos_list=Grant((name,), mark, None))
            )
            for mark in (None, "", "&", "^")
            for name in (_NO_QOS, "ALL")
        }
        self._policy: Policy = attrs.evolve(draft.policy, credentials={**draft.policy.credentials, **classes})
        self.permitted = cache(self._permitted)

    def _permitted(self, person: Credentials, mark: str | None) -> tuple[int, int]:
        """The levels that the person may use though a class does not list them, and if it does."""
        if self._policy.qos_open:
            return self._draft.levels.everything, 0
        unlisted, listed = (
            grants.permitted_qos(self._policy, _as_admitted(person)._replace(job_class=_probe(mark, name)))
            for name in (_NO_QOS, "ALL")
        )
        return _subset(self._draft, unlisted.names), _subset(self._draft, listed.names)


def _probe(mark: str | None, name: str) -> str:
    return f" {mark} {name}"


def _grantors(draft: Draft) -> Iterator[CredentialConfig]:
    yield from draft.written(*_PEOPLE)
    yield from (branch.config for branch in draft.policy.tree.branches.values())


def _class_names(config: CredentialConfig) -> set[str]:
    return {*(config.qos_list.names if config.qos_list else ())} | (
        {config.default_qos.value} if config.default_qos else set()
    )


def _listed(draft: Draft, config: CredentialConfig) -> int:
    return _subset(draft, tuple(_class_names(config)))


def _subset(draft: Draft, names: tuple[str, ...]) -> int:
    if not grants.ALL.isdisjoint(names):
        return draft.levels.everything
    rows = draft.setup.job_qos
    return draft.levels.subset(rows[name].name for name in names if name in rows)


def _as_admitted(job: Credentials) -> Credentials:
    """Every real job has a user and a group, so DEFAULT's grants reach it even where we know neither."""
    return job._replace(user=job.user or DEFAULT, group=job.group or DEFAULT)


def _default_qos(draft: Draft, person: Credentials) -> str:
    person = _as_admitted(person)
    chosen = grants.default_qos(draft.policy, person, grants.permitted_qos(draft.policy, person))
    return chosen if chosen in draft.setup.job_qos else DEFAULT


def _export_class_qos(
    draft: Draft, partition: PartitionLine, allowed: int, held: int, defaults: int, *, has_rivals: bool
) -> None:
    """Those who may enter have the levels `held`, with `defaults` for a job that names none."""
    ledger, rows, levels = draft.ledger, draft.setup.job_qos, draft.levels
    config = draft.config(Kind.CLASS, partition.job_class)
    if demanded := required(config, Kind.QOS):
        allowed &= _subset(draft, demanded.value)
        ledger.exact("`AllowQos` on the partition.", demanded)
    names = _class_names(config)
    binds = (config.qos_list and config.qos_list.mark == "^") or (config.default_qos and not has_rivals)
    if binds and len(names) == 1 and partition.qos is None and (only := rows.get(names.pop())):
        # As the partition's QOS it binds every job there, so a job that names no QOS need not be shut out.
        partition.qos, allowed = only, allowed | defaults
        text = (
            f"`QOS={only.name}` on the partition, so its limits bind every job there. "
            "Its priority and preemption count only for a job that asks for it with `--qos`."
        )
        ledger.approximate(text, config.qos_list, config.default_qos)
    else:
        text = "Granted to the users, and kept from other partitions by `AllowQos`. Jobs ask with `--qos`."
        ledger.approximate(text, config.qos_list)
        why = "A partition has no default QOS, so a job that names none gets its user's."
        nearest = "`--qos` on each job, or a `job_submit` plugin"
        ledger.lost(why, nearest, config.default_qos, topic=Topic.SUBMISSION)
    partition.job_qos = allowed & held
    if held and not allowed:
        partition.close("INACTIVE", "no QOS may use it")
    elif demanded or held & ~allowed:
        denied = levels.everything & ~allowed
        denies = not demanded and allowed.bit_count() > max(denied.bit_count(), LONG_LIST)
        partition.fields["DenyQos" if denies else "AllowQos"] = comma_list(
            levels.members(denied if denies else allowed)
        )


def _note_grants(draft: Draft) -> None:
    ledger = draft.ledger
    for config in _grantors(draft):
        text = "Part of `QOS` on the associations that it reaches. Each has one list, merged at export."
        ledger.approximate(text, config.qos_list)
        text = "`DefaultQOS` on the associations that it reaches, chosen at export and for every partition."
        ledger.approximate(text, config.default_qos)
    for config in draft.written(Kind.QOS):
        ledger.exact("In `QOS` on the associations of these users.", config.members)
    for config in draft.written(Kind.ACCOUNT):
        ledger.exact("These users have an association with the account.", config.members)
    for config in draft.written(Kind.USER):
        ledger.exact("The user has an association with each account.", config.account_list)
    for config in (*draft.written(Kind.USER), *(each.config for each in draft.policy.tree.branches.values())):
        ledger.exact("The user's first association, and so its default account.", config.default_account)
    if draft.policy.enforce_accounts.value:
        ledger.exact("`associations` in `AccountingStorageEnforce`.", draft.policy.enforce_accounts)
