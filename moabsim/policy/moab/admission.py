"""What is decided once, at submission: a job's credentials, and all that follows from them."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

from moabsim.policy.dialect import Behaviour
from moabsim.policy.moab import grants, tree
from moabsim.policy.moab.limits import Holders, applicable_bounds, applicable_limits, array_limits, places
from moabsim.policy.model import (
    INFINITY,
    Credentials,
    FairshareTarget,
    Kind,
    Member,
    NodeAccess,
    Policy,
    PreemptPolicy,
    Setting,
    config_of,
)
from moabsim.policy.model.credentials import DEFAULT, SYSTEM, CredentialConfig, Names
from moabsim.policy.model.entitlements import (
    ARRAY_MEMBER,
    ATTRIBUTE,
    NO_TRAITS,
    PARTITION,
    TEMPLATE,
    Entitlements,
    Flag,
    JobSize,
    Refusal,
    Traits,
)
from moabsim.policy.model.entitlements import broken_bound as broken_bound
from moabsim.policy.model.standing import IsMember, Mark
from moabsim.policy.model.templates import Template
from moabsim.policy.model.tree import Branch

V = TypeVar("V")


def routes_by_size(policy: Policy) -> bool:
    """Whether `route` looks at a job's size at all."""
    return policy.remap_class is not None


def route(policy: Policy, asked: Credentials, size: JobSize) -> Credentials | Refusal:
    """The credentials under which a job runs, with defaults filled in and its class remapped."""
    if policy.accounting:
        from moabsim.policy.slurm import (
            admission as first_definition,  # a Moab policy need not wait for Slurm's rules to load
        )

        return first_definition.route(policy, asked, size)
    if not asked.job_class:
        named = _first(config.default_class for _, config in grants.holders(policy, asked))
        asked = asked._replace(job_class=named.value if named else "")
    if policy.remap_class is None or asked.job_class != policy.remap_class.value:
        return _admit(policy, asked)
    for job_class in policy.remap_targets.value:
        admitted = _admit(policy, asked._replace(job_class=job_class))
        bounds = config_of(policy, (Kind.CLASS, job_class)).bounds.values()
        if isinstance(admitted, Credentials) and not broken_bound(bounds, size):
            return admitted
    tried = ", ".join(policy.remap_targets.value) or "there are none"
    message = (
        f"class {asked.job_class} passes its jobs on, and none of those classes takes this one ({tried})"
    )
    return Refusal(message, policy.remap_targets.span or policy.remap_class.span)


def _admit(policy: Policy, asked: Credentials) -> Credentials | Refusal:
    if not asked.account:
        configs = [config for _, config in grants.holders(policy, asked)] + grants.tree_configs(policy, asked)
        named = _first(config.default_account for config in configs)
        asked = asked._replace(account=named.value if named else "")
    qos = _qos(policy, asked)
    if isinstance(qos, Refusal):
        return qos
    credentials = asked._replace(qos=qos)
    return _account_refusal(policy, credentials) or _class_refusal(policy, credentials) or credentials


def _qos(policy: Policy, asked: Credentials) -> str | Refusal:
    if policy.qos_open:
        return asked.qos
    # Every real job has a user and a group, so one whose log omits them still gets DEFAULT's grants.
    asked = asked._replace(user=asked.user or DEFAULT, group=asked.group or DEFAULT)
    permitted = grants.permitted_qos(policy, asked)
    if asked.qos and grants.allows(permitted, asked.qos):
        return asked.qos
    default = grants.default_qos(policy, asked, permitted)
    if policy.dialect.has(Behaviour.FORBIDDEN_QOS_REPLACED):
        return default or ""
    if default is not None and not asked.qos:
        return default
    offer = ", ".join(name for name in permitted.names if name != DEFAULT)
    message = f"the job may not use QOS {asked.qos or DEFAULT}; " + (
        f"it may use {offer}" if offer else "no QLIST, QDEF or MEMBERULIST grants it one"
    )
    return Refusal(message, permitted.span or config_of(policy, (Kind.QOS, asked.qos)).span, "InvalidQOS")


def _account_refusal(policy: Policy, credentials: Credentials) -> Refusal | None:
    if not credentials.account:
        return None
    if members := config_of(policy, (Kind.ACCOUNT, credentials.account)).members:
        allowed, span = _lists(members.value, credentials.user), members.span
    elif policy.enforce_accounts.value:
        configs = [config for _, config in grants.holders(policy, credentials)]
        configs += grants.tree_configs(policy, credentials)
        names = [name for config in configs if config.account_list for name in config.account_list.value]
        names += [config.default_account.value for config in configs if config.default_account]
        allowed, span = _lists(names, credentials.account), policy.enforce_accounts.span
    else:
        return None
    message = f"user {credentials.user} may not use account {credentials.account}"
    return None if allowed else Refusal(message, span, "InvalidAccount")


def _class_refusal(policy: Policy, credentials: Credentials) -> Refusal | None:
    if not credentials.job_class:
        return None
    config = config_of(policy, (Kind.CLASS, credentials.job_class))
    if config.excluded_users and credentials.user in config.excluded_users.value:
        message = f"class {credentials.job_class} shuts out user {credentials.user}"
        return Refusal(message, config.excluded_users.span)
    for kind, name in zip(Kind, credentials, strict=True):
        if (required := config.required.get(kind)) and not _lists(required.value, name):
            message = f"class {credentials.job_class} is only for {kind} {', '.join(required.value)}"
            return Refusal(message, required.span)
    return None


def _lists(names: Sequence[str], name: str) -> bool:
    return name in names or not grants.ALL.isdisjoint(names)


def entitlements(policy: Policy, credentials: Credentials, traits: Traits = NO_TRAITS) -> Entitlements:
    """All that the policy grants to, and demands of, the jobs with the credentials that `route` gave."""
    if policy.accounting:
        from moabsim.policy.slurm import admission as first_definition

        return first_definition.entitlements(policy, credentials)
    holders = grants.holders(policy, credentials)
    by_kind = {member[0]: config for member, config in holders}
    configs = list(by_kind.values())
    system, qos = config_of(policy, SYSTEM), by_kind[Kind.QOS]
    job_class = by_kind.get(Kind.CLASS) or CredentialConfig()
    templates = [template for name, template in policy.templates.items() if (TEMPLATE, name) in traits]
    flags = _flags([*configs, system], templates)
    known_flags = frozenset(flag for flag in Flag if flag in flags)
    dedicated = flags.get("DEDICATED") or flags.get("DEDICATEDNODE")
    overrun = _first(config.overrun for config in configs) or policy.overrun
    partition = _first(config.default_partition for config in [*configs, system])
    partitions = grants.permitted_partitions(policy, configs)
    path = _path(policy, credentials, traits, partition, partitions)
    memberships = traits.union((member for member, _ in holders), (branch.member for branch in path))
    attributes = frozenset(flags).union(name for kind, name in traits if kind == ATTRIBUTE)
    limits = [*applicable_limits(holders, system, qos), *tree.limits_on(policy, path, credentials)]
    limits += array_limits(holders, system) if ARRAY_MEMBER in traits else ()
    queue_places = tuple(places(policy.queues, credentials, traits))
    return Entitlements(
        credentials=credentials,
        memberships=memberships,
        priorities=tuple((kind in by_kind and by_kind[kind].priority) or Setting(0) for kind in Kind),
        node_access=(
            Setting(NodeAccess.SINGLEJOB, dedicated.span)
            if dedicated
            else job_class.node_access or policy.node_access
        ),
        overrun=Setting(overrun.value if 0 <= overrun.value < INFINITY else None, overrun.span),
        preempt_policy=_preempt_policy(policy, qos, suspendable="SUSPENDABLE" in flags),
        limits=(*(() if "IGNPOLICIES" in flags else limits), *queue_places),
        places=queue_places,
        bounds=tuple(applicable_bounds(holders, system, qos)),
        fairshare=tuple(_fairshare_targets(holders)) if policy.fairshare.metric.value else (),
        fairshare_weight_offset=_total(config.fairshare_weight for config in configs),
        queue_time_weight=_total(config.queue_time_weight for config in configs),
        expansion_weight=_total(config.expansion_weight for config in configs),
        queue_time_target=qos.queue_time_target,
        expansion_target=qos.expansion_target,
        flags=known_flags,
        attributes=attributes,
        bucket=None if Flag.NORESERVATION in known_flags else _bucket(policy, credentials.qos or DEFAULT),
        confined_to=flags.get("USERESERVED")
        or flags.get("ADVRES")
        or _confinement(policy, memberships | {(ATTRIBUTE, name) for name in attributes}),
        partitions=partitions,
        default_partition=partition.value if partition else "",
        features=job_class.features.value if job_class.features else (),
        default_features=job_class.default_features.value if job_class.default_features else (),
        default_walltime=_first(config.default_walltime for config in [*reversed(configs), system]),
        default_mem=job_class.default_mem,
        node_formula=job_class.node_formula,
        node_set=job_class.node_set or policy.node_sets.default,
        procs_per_node=job_class.procs_per_node,
        hold=next(_holds(policy, holders), None) or tree.lack_of_place(policy, path, credentials),
        added_priority=_first(template.priority for template in reversed(templates)),
        branch=path[-1].key if path else "",
    )


def _path(
    policy: Policy,
    credentials: Credentials,
    traits: Traits,
    default: Setting[str] | None,
    allowed: Names | None,
) -> list[Branch]:
    """In the tree of the partition that the job asks for, or else of one that it may use."""
    if not policy.tree.branches:
        return []
    partitions = [name for kind, name in traits if kind == PARTITION]
    if not partitions:
        partitions = [default.value] if default else []
        partitions += allowed.value if allowed else (top.partition for top in policy.tree.children(""))
    return tree.path_of(policy.tree, credentials, partitions)


def _confinement(policy: Policy, memberships: frozenset[Member]) -> Setting[str] | None:
    """By the mark & in an access list. A job so marked in several reservations may use any of its own."""
    marked = {
        reservation.name: entry.span
        for reservation in policy.standing
        for entry in reservation.access_list
        if entry.confines and isinstance(test := entry.test, IsMember)
        if (not test.name or (test.kind, test.name) in memberships) != (entry.mark is Mark.ALL_BUT)
    }
    return next((Setting(name if len(marked) == 1 else "", span) for name, span in marked.items()), None)


def _flags(configs: Sequence[CredentialConfig], templates: Sequence[Template]) -> dict[str, Setting[str]]:
    """Each flag that the job has, with its argument."""
    lists = [flags for config in configs for flags in (config.job_flags, config.qos_flags) if flags]
    lists += [template.flags for template in templates if template.flags]
    return {
        flag.partition(":")[0]: Setting(flag.partition(":")[2], flags.span)
        for flags in lists
        for flag in flags.value
    }


def _preempt_policy(policy: Policy, qos: CredentialConfig, *, suspendable: bool) -> Setting[PreemptPolicy]:
    wanted = qos.preempt_policy or policy.preempt_policy
    if wanted.value is PreemptPolicy.SUSPEND and not (
        suspendable or policy.dialect.has(Behaviour.SUSPENDS_ANY_JOB)
    ):
        return Setting(PreemptPolicy.REQUEUE, wanted.span)
    return wanted


def _fairshare_targets(holders: Holders) -> Iterator[FairshareTarget]:
    for member, config in holders:
        for target in (config.fairshare_target, config.fairshare_cap):
            if target and target.value > 0:
                yield FairshareTarget(member, target.value, target.kind, target.span)


def _bucket(policy: Policy, qos: str) -> int | None:
    for number, bucket in enumerate(policy.buckets):
        if bucket.qos.value is None or qos in bucket.qos.value:
            return number
    return None


def _holds(policy: Policy, holders: Holders) -> Iterator[Refusal]:
    for (kind, name), config in holders:
        if config.hold and config.hold.value:
            yield Refusal(f"{kind} {name} is on hold", config.hold.span, "JobHeldAdmin", rejects=False)
        if (known := policy.only_known.get(Kind(kind))) and name not in known.value:
            message = f"{kind} {name} is blocked, as the file of IDCFG does not list it"
            yield Refusal(message, known.span, "InvalidAccount", rejects=False)


def _first(settings: Iterable[Setting[V] | None]) -> Setting[V] | None:
    return next(filter(None, settings), None)


def _total(settings: Iterable[Setting[float] | None]) -> float:
    return sum(setting.value for setting in settings if setting)
