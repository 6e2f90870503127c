"""Which QOS levels and partitions a job may use, from the lists of all its credentials."""

from collections.abc import Sequence

from moabsim.policy.dialect import Behaviour
from moabsim.policy.moab.tree import path_of
from moabsim.policy.model import Credential, Credentials, Kind, Policy, Setting, config_of
from moabsim.policy.model.basics import KINDS
from moabsim.policy.model.credentials import DEFAULT, SYSTEM, CredentialConfig, Grant

ALL = frozenset({"ALL", "[ALL]"})


def holders(policy: Policy, credentials: Credentials) -> list[tuple[Credential, CredentialConfig]]:
    """The credentials that a job has, with their settings. A job with no QOS is in the one called DEFAULT."""
    names = credentials if credentials.qos else credentials._replace(qos=DEFAULT)
    return [(member, config_of(policy, member)) for member in zip(KINDS, names, strict=True) if member[1]]


def permitted_qos(policy: Policy, credentials: Credentials) -> Grant:
    configs = [config for member, config in holders(policy, credentials) if member[0] != Kind.QOS]
    configs += [*tree_configs(policy, credentials), config_of(policy, SYSTEM)]
    configs = [config for config in configs if config.qos_list or config.default_qos]
    joined = [qos for user in (credentials.user, *sorted(ALL)) for qos in policy.qos_by_member.get(user, ())]
    lists = [_listed(config.qos_list, config.default_qos) for config in configs]
    written = [config.qos_list for config in configs] + [Grant(tuple(joined), "", None)]
    return _combined(policy, [Grant((DEFAULT, *joined), "", None), *lists], written)


def tree_configs(policy: Policy, credentials: Credentials) -> list[CredentialConfig]:
    """Of the job's path in the share tree, from the bottom up."""
    return [branch.config for branch in reversed(path_of(policy.tree, credentials))]


def default_qos(policy: Policy, credentials: Credentials, permitted: Grant) -> str | None:
    """The QOS for a job that names none: "" for the built-in one, and None if none is permitted."""
    members = [
        (kind, name)
        for kind, own in zip(KINDS, credentials, strict=True)
        if own and kind is not Kind.QOS
        for name in (own, DEFAULT)
    ]
    configs = [*(config_of(policy, member) for member in members), *tree_configs(policy, credentials)]
    settings = [config.default_qos for config in [*configs, config_of(policy, SYSTEM)]]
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
    grant = _combined(policy, lists, [config.partition_list for config in [*configs, system]])
    if not ALL.isdisjoint(grant.names):
        return None
    return Setting(grant.names if grant.names or grant.mark else (DEFAULT,), grant.span)


def _listed(grant: Grant | None, default: Setting[str] | None) -> Grant:
    """A credential's default counts as listed."""
    grant = grant or Grant((), "", default.span if default else None)
    return Grant((*grant.names, default.value), grant.mark, grant.span) if default else grant


def _combined(policy: Policy, lists: Sequence[Grant], written: Sequence[Grant | None]) -> Grant:
    """The first list marked `^`; or else the union of the unmarked ones, cut by each one marked `&`.

    `written` are the lists without the defaults, which alone are nothing to cut.
    """
    if exclusive := next((grant for grant in lists if grant.mark == "^"), None):
        return Grant(tuple(dict.fromkeys(exclusive.names)), "^", exclusive.span)
    marked = [grant for grant in lists if grant.mark == "&"]
    counted, cuts = marked or lists, marked
    cuts_unmarked = marked and not policy.dialect.has(Behaviour.MARKED_LISTS_ALONE)
    if cuts_unmarked and any(grant and grant.names and not grant.mark for grant in written):
        union = tuple(name for grant in lists if not grant.mark for name in grant.names)
        cuts = [*marked, Grant(union, "", None)]
    names = dict.fromkeys(name for grant in cuts or lists for name in grant.names)
    common = tuple(names)
    for grant in cuts:
        common = tuple(name for name in common if allows(grant, name))
    return Grant(common, "&" if marked else "", next((grant.span for grant in counted if grant.span), None))
