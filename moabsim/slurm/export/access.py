"""Who may use which QOS, partition and account."""

from collections.abc import Iterable

from moabsim.policy.credentials import DEFAULT, SYSTEM, CredentialConfig
from moabsim.policy.moab import grants
from moabsim.policy.model import Credentials, Kind
from moabsim.slurm.export.draft import Draft
from moabsim.slurm.export.setup import PartitionLine, comma_list

_PEOPLE = (Kind.USER, Kind.GROUP, Kind.ACCOUNT, SYSTEM[0])


def export_access(draft: Draft) -> None:
    """Slurm grants a QOS to an association, whatever the partition, and a partition can only restrict."""
    setup = draft.setup
    alike = _first_alike(draft)
    usable: dict[str, set[str]] = {job_class: set() for job_class in alike.values()}
    defaults = set()
    for seat, people in draft.roster.seats.items():
        default = _default_qos(draft, people[0])
        granted = {default}
        for job_class, names in usable.items():
            for person in people:
                permitted = _permitted(draft, person._replace(job_class=job_class))
                granted |= permitted
                names |= permitted
        setup.users[seat].fields |= {"QOS": _list(draft, granted), "DefaultQOS": setup.job_qos[default].name}
        defaults.add(default)
    for partition in setup.partitions:
        config = draft.config(Kind.CLASS, partition.job_class)
        _export_class_qos(draft, partition, config, usable[alike[partition.job_class]], defaults)
        _export_required(draft, partition, config)
    _note_grants(draft)


def _first_alike(draft: Draft) -> dict[str, str]:
    """For each class, the first that has the same say in a job's QOS. Most have none."""
    first: dict[object, str] = {}
    configs = {each.job_class: draft.config(Kind.CLASS, each.job_class) for each in draft.setup.partitions}
    return {name: first.setdefault((each.qos_list, each.default_qos), name) for name, each in configs.items()}


def only_qos(draft: Draft, job_class: str) -> str | None:
    """The QOS in which a class puts all its jobs, if there is one."""
    config = draft.config(Kind.CLASS, job_class)
    listed = {*(config.qos_list.names if config.qos_list else ())}
    listed |= {config.default_qos.value} if config.default_qos else set()
    exclusive = config.qos_list is not None and config.qos_list.mark == "^"
    rivals = draft.policy.qos_by_member or any(c.qos_list or c.default_qos for c in draft.written(*_PEOPLE))
    binds = exclusive or (config.default_qos and not rivals)
    return listed.pop() if binds and len(listed) == 1 and listed <= set(draft.setup.job_qos) else None


def _as_admitted(job: Credentials) -> Credentials:
    """Every real job has a user and a group, so DEFAULT's grants reach it even where we know neither."""
    return job._replace(user=job.user or DEFAULT, group=job.group or DEFAULT)


def _permitted(draft: Draft, job: Credentials) -> set[str]:
    grant = grants.permitted_qos(draft.policy, _as_admitted(job))
    if draft.policy.qos_open or not grants.ALL.isdisjoint(grant.names):
        return set(draft.roster.qos)
    return {name for name in grant.names if name in draft.roster.qos}


def _default_qos(draft: Draft, person: Credentials) -> str:
    person = _as_admitted(person)
    chosen = grants.default_qos(draft.policy, person, grants.permitted_qos(draft.policy, person))
    return chosen if chosen in draft.setup.job_qos else DEFAULT


def _list(draft: Draft, names: Iterable[str]) -> str:
    return comma_list(draft.setup.job_qos[name].name for name in names)


def _export_class_qos(
    draft: Draft, partition: PartitionLine, config: CredentialConfig, allowed: set[str], defaults: set[str]
) -> None:
    ledger, levels = draft.ledger, draft.setup.job_qos
    required = config.required.get(Kind.QOS)
    if required and grants.ALL.isdisjoint(required.value):
        allowed = allowed & set(required.value)
        ledger.exact("`AllowQos` on the partition.", required)
    only = only_qos(draft, partition.job_class)
    if only and partition.qos is None:
        # As the partition's QOS it binds every job there, so a job that names no QOS need not be shut out.
        partition.qos, allowed = levels[only], allowed | defaults
        text = (
            f"`QOS={levels[only].name}` on the partition, so its limits bind every job there. "
            "Its priority and preemption count only for a job that asks for it with `--qos`."
        )
        ledger.approximate(text, config.qos_list, config.default_qos)
    else:
        text = "Granted to the users, and kept from other partitions by `AllowQos`. Jobs ask with `--qos`."
        ledger.approximate(text, config.qos_list)
        why = "A partition has no default QOS, so a job that names none gets its user's."
        ledger.lost(why, "`--qos` on each job, or a `job_submit` plugin", config.default_qos)
    partition.job_qos = [row for name, row in levels.items() if name in allowed]
    if not allowed:
        partition.fields["DenyQos"] = _list(draft, levels)
    elif _list(draft, allowed) != _list(draft, levels):
        partition.fields["AllowQos"] = _list(draft, allowed)


def _export_required(draft: Draft, partition: PartitionLine, config: CredentialConfig) -> None:
    fields = partition.fields
    lists = {kind: names for kind, names in config.required.items() if grants.ALL.isdisjoint(names.value)}
    if groups := lists.get(Kind.GROUP):
        fields["AllowGroups"] = comma_list(draft.names.of(Kind.GROUP, name) for name in groups.value)
        text = "`AllowGroups` on the partition, which looks at all of a user's Unix groups."
        draft.ledger.approximate(text, groups)
    if accounts := lists.get(Kind.ACCOUNT):
        names = {draft.names.of(Kind.ACCOUNT, name) for name in accounts.value}
        if "AllowAccounts" in fields:
            names &= set(fields["AllowAccounts"].split(","))
        fields["AllowAccounts"] = comma_list(names) or draft.setup.root.name
        draft.ledger.exact("`AllowAccounts` on the partition.", accounts)
    why = "A partition has no list of users, so anyone may enter."
    nearest = "a Unix group in `AllowGroups`, or an account in `AllowAccounts` or `DenyAccounts`"
    draft.ledger.lost(why, nearest, lists.get(Kind.USER), config.excluded_users)


def _note_grants(draft: Draft) -> None:
    ledger = draft.ledger
    for config in draft.written(*_PEOPLE):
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
        ledger.exact("The user's first association, and so its default account.", config.default_account)
    if draft.policy.enforce_accounts.value:
        ledger.exact("`associations` in `AccountingStorageEnforce`.", draft.policy.enforce_accounts)
