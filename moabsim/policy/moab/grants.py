"""Which QOS levels and partitions a job may use, from the lists of all its credentials."""

from collections.abc import Sequence

from moabsim.policy.dialect import Behaviour
from moabsim.policy.model import Credentials, Kind, Member, Policy, Setting, config_of
from moabsim.policy.model.credentials import DEFAULT, SYSTEM, CredentialConfig, Grant

ALL = frozenset({"ALL", "[ALL]"})


def holders(policy: Policy, credentials: Credentials) -> list[tuple[Member, CredentialConfig]]:
    """The credentials that a job has, with their settings. A job with no QOS is in the one called DEFAULT."""
    names = credentials._replace(qos=credentials.qos or DEFAULT)
    members = [(kind, name) for kind, name in zip(Kind, names, strict=True) if name]
    return [(member, config_of(policy, member)) for member in members]


def permitted_qos(policy: Policy, credentials: Credentials) -> Grant:
    configs = [config for member, config in holders(policy, credentials) if member[0] != Kind.QOS]
    configs.append(config_of(policy, SYSTEM))
    joined = [qos for user in (credentials.user, *sorted(ALL)) for qos in policy.qos_by_member.get(user, ())]
    lists = [_listed(config.qos_list, config.default_qos) for config in configs]
    return _combined([Grant((DEFAULT, *joined), "", None), *lists])


def default_qos(policy: Policy, credentials: Credentials, permitted: Grant) -> str | None:
    """The QOS for a job that names none: "" for the built-in one, and None if none is permitted."""
    members = [
        (kind, name)
        for kind, own in zip(Kind, credentials, strict=True)
        if own and kind is not Kind.QOS
        for name in (own, DEFAULT)
    ]
    settings = [config_of(policy, member).default_qos for member in [*members, SYSTEM]]
    candidates = [*(setting.value for setting in settings if setting), DEFAULT, *permitted.names]
    chosen = next((name for name in candidates if allows(permitted, name)), None)
    return "" if chosen == DEFAULT else chosen


def allows(grant: Grant, name: str) -> bool:
    return name in grant.names or not ALL.isdisjoint(grant.names)


def permitted_partitions(
    policy: Policy, configs: Sequence[CredentialConfig]
) -> Setting[tuple[str, ...]] | None:
    """None if every partition is allowed. Nodes that are in no partition are in the one called DEFAULT."""
    system = config_of(policy, SYSTEM)
    if not any(config.partition_list for config in [*configs, system]):
        return None
    lists = [_listed(config.partition_list, config.default_partition) for config in [*configs, system]]
    if system.partition_list is None and policy.dialect.has(Behaviour.PARTITIONS_OPEN):
        lists.append(Grant(("ALL",), "", None))
    grant = _combined(lists)
    if not ALL.isdisjoint(grant.names):
        return None
    return Setting(grant.names if grant.names or grant.mark else (DEFAULT,), grant.span)


def _listed(grant: Grant | None, default: Setting[str] | None) -> Grant:
    """A credential's default counts as listed."""
    grant = grant or Grant((), "", default.span if default else None)
    return Grant((*grant.names, default.value), grant.mark, grant.span) if default else grant


def _combined(lists: Sequence[Grant]) -> Grant:
    """The first list marked `^`; or else what those marked `&` have in common; or else the union."""
    if exclusive := next((grant for grant in lists if grant.mark == "^"), None):
        return Grant(tuple(dict.fromkeys(exclusive.names)), "^", exclusive.span)
    marked = [grant for grant in lists if grant.mark == "&"]
    counted = marked or lists
    names = dict.fromkeys(name for grant in counted for name in grant.names)
    common = tuple(name for name in names if all(allows(grant, name) for grant in marked))
    return Grant(common, "&" if marked else "", next((grant.span for grant in counted if grant.span), None))
