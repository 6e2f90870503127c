"""Who may enter a partition. Where Slurm has no list of the kind, the partition stays shut, not open."""

from collections.abc import Iterable

from moabsim.policy.moab import grants
from moabsim.policy.model import Kind
from moabsim.policy.model.credentials import CredentialConfig, Names
from moabsim.slurm.export.draft import Draft
from moabsim.slurm.export.ledger import Topic
from moabsim.slurm.export.roster import listed_names
from moabsim.slurm.export.setup import PartitionLine, comma_list

_ANYBODY = frozenset({"", "*", *grants.ALL})


def export_entry(draft: Draft) -> None:
    for partition in draft.setup.partitions:
        config = draft.config(Kind.CLASS, partition.job_class)
        _export_accounts(draft, partition, config)
        _export_people(draft, partition, config)


def required(config: CredentialConfig, kind: Kind) -> Names | None:
    """A class's list of those whom it is for, unless that is everybody."""
    names = config.required.get(kind)
    return names if names and grants.ALL.isdisjoint(names.value) else None


def _export_accounts(draft: Draft, partition: PartitionLine, config: CredentialConfig) -> None:
    setup, accounts = draft.setup, partition.accounts
    if names := required(config, Kind.ACCOUNT):
        accounts = frozenset(name for name in names.value if accounts is None or name in accounts)
        draft.ledger.exact("`AllowAccounts` on the partition.", names)
    if accounts is None:
        return
    partition.accounts = accounts = frozenset(name for name in accounts if name in setup.accounts)
    if not accounts:  # an empty list would admit everybody, and so would `root`
        partition.close("INACTIVE", "no account may use it")
        return
    partition.fields["AllowAccounts"] = comma_list(setup.accounts[name].name for name in accounts)
    if any(child not in accounts for name in accounts for child in draft.subaccounts.get(name, ())):
        text = "`AllowAccounts` admits the accounts below those that it lists, too."
        lists = [draft.config(Kind.ACCOUNT, name).partition_list for name in sorted(accounts)]
        draft.ledger.approximate(text, *([names] if names else lists), topic=Topic.ACCESS)


def _export_people(draft: Draft, partition: PartitionLine, config: CredentialConfig) -> None:
    ledger, queues = draft.ledger, draft.policy.queues
    queue = queues.by_name.get(partition.job_class) if queues else None
    of_queue = dict(queue.access) if queue else {}
    either = bool(queue and queue.either_list.value and len(of_queue) > 1)
    user_lists = [each for each in (config.required.get(Kind.USER), of_queue.get(Kind.USER)) if each]
    group_lists = [each for each in (config.required.get(Kind.GROUP), of_queue.get(Kind.GROUP)) if each]
    users, groups = _admitted(user_lists), _admitted(group_lists)
    if either and None in (users, groups):
        users, groups = _admitted(filter(None, [config.required.get(Kind.USER)])), None
    either = either and groups is not None and Kind.USER not in config.required
    allowed = {draft.names.of(Kind.GROUP, name) for name in groups or ()}
    if users is not None:
        users -= set(config.excluded_users.value if config.excluded_users else ())
        group = draft.names.fresh(Kind.GROUP, f"slurm-{partition.name}")
        draft.setup.groups[group] = sorted(draft.names.of(Kind.USER, name) for name in users)
        text = f"A partition has no list of users, so `AllowGroups` names a new Unix group, `{group}`."
        ledger.approximate(text, *user_lists, config.excluded_users)
        if groups is not None and not either:
            why = f"`AllowGroups` cannot demand two groups, so only `{group}` is tested."
            ledger.lost(why, "leave out of it whoever is in none of these", *group_lists, topic=Topic.ACCESS)
        allowed = {group, *(allowed if either else ())}
    if groups is not None and (users is None or either):
        text = "`AllowGroups` on the partition, which looks at all of a user's Unix groups."
        ledger.approximate(text, *group_lists)
    if allowed:
        partition.fields["AllowGroups"] = comma_list(allowed)
    elif groups is not None:
        partition.close("INACTIVE", "no group may use it")
    for lists, admitted in ((user_lists, users), (group_lists, groups)):
        denying = [each for each in lists if admitted is None and _denied(each)]
        denying += (
            [config.excluded_users] if lists is user_lists and users is None and config.excluded_users else []
        )
        why = "A partition can shut out no user or group, so they may enter."
        ledger.lost(why, "an account of their own in `DenyAccounts`", *denying, topic=Topic.ACCESS)
        if admitted is None:
            ledger.exact("It keeps nobody out.", *(each for each in lists if each not in denying))
    if queue:
        ledger.exact("Decides which groups are in `AllowGroups`.", queue.either_list)


def _admitted(lists: Iterable[Names]) -> set[str] | None:
    """Those whom all the lists admit; None if that is not a few names."""
    admitted, denied = None, set()
    for each in lists:
        names = set(listed_names(each.value))
        denied |= _denied(each)
        if names and _ANYBODY.isdisjoint(names):
            admitted = names if admitted is None else admitted & names
    return None if admitted is None else admitted - denied


def _denied(names: Names) -> set[str]:
    return {each[1:].partition("@")[0] for each in names.value if each.startswith("-")}
