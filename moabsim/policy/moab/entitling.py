"""All that follows from a job's credentials."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

from moabsim.policy.dialect import Behaviour
from moabsim.policy.moab import grants, tree
from moabsim.policy.moab.limits import Holders, applicable_bounds, applicable_limits, array_limits, places
from moabsim.policy.model import (
    INFINITY,
    Credential,
    Credentials,
    FairshareTarget,
    Kind,
    NodeAccess,
    Policy,
    PreemptPolicy,
    Setting,
    config_of,
)
from moabsim.policy.model.basics import KINDS
from moabsim.policy.model.credentials import DEFAULT, SYSTEM, CredentialConfig, Names
from moabsim.policy.model.entitlements import (
    ARRAY_MEMBER,
    ATTRIBUTE,
    NO_TRAITS,
    PARTITION,
    TEMPLATE,
    Entitlements,
    Flag,
    Ground,
    Refusal,
    Traits,
)
from moabsim.policy.model.standing import IsMember, Mark
from moabsim.policy.model.templates import Template
from moabsim.policy.model.tree import Branch

V = TypeVar("V")

_NO_CLASS = CredentialConfig()


class Entitling:
    """Most credentials have only DEFAULT's settings, so what does not depend on a name is worked out once."""

    def __init__(self, policy: Policy) -> None:
        self.policy = policy
        self.system = config_of(policy, SYSTEM)
        self.confines = any(entry.confines for entry in policy.access_entries)
        self._nameless: dict[Hashable, dict[str, Any]] = {}

    def of(self, credentials: Credentials, traits: Traits = NO_TRAITS) -> Entitlements:
        """For the credentials that `route` gave."""
        policy, system = self.policy, self.system
        holders = grants.holders(policy, credentials)
        key = (credentials.qos, traits, tuple([(member[0], id(config)) for member, config in holders]))
        if (shared := self._nameless.get(key)) is None:
            shared = self._nameless[key] = _nameless(policy, holders, credentials.qos, traits)
        qos = config_of(policy, (Kind.QOS, credentials.qos or DEFAULT))
        memberships = traits.union([member for member, _ in holders])
        limits = list(applicable_limits(holders, system, qos))
        hold, branch = next(_holds(policy, holders), None), ""
        if policy.tree.branches:
            path = _path(policy, credentials, traits, shared["default_partition"], shared["partitions"])
            memberships = memberships.union(each.member for each in path)
            limits += tree.limits_on(policy, path, credentials)
            hold, branch = hold or tree.lack_of_place(policy, path, credentials), path[-1].key if path else ""
        if ARRAY_MEMBER in traits:
            limits += array_limits(holders, system)
        if self.confines and not shared["confined_to"]:
            marked = _confinement(policy, memberships | {(ATTRIBUTE, name) for name in shared["attributes"]})
            shared = shared | {"confined_to": marked}
        queue_places = tuple(places(policy.queues, credentials, traits)) if policy.queues else ()
        return Entitlements(
            credentials=credentials,
            memberships=memberships,
            limits=queue_places if "IGNPOLICIES" in shared["attributes"] else (*limits, *queue_places),
            places=queue_places,
            bounds=tuple(applicable_bounds(holders, system, qos)),
            fairshare=tuple(_fairshare_targets(holders)) if policy.fairshare.metric.value else (),
            hold=hold,
            branch=branch,
            **shared,
        )


def _nameless(policy: Policy, holders: Holders, qos_name: str, traits: Traits) -> dict[str, Any]:
    """The fields of `Entitlements` that are the same for all credentials with these settings."""
    by_kind = {member[0]: config for member, config in holders}
    configs = list(by_kind.values())
    system, qos, job_class = config_of(policy, SYSTEM), by_kind[Kind.QOS], by_kind.get(Kind.CLASS, _NO_CLASS)
    templates = [template for name, template in policy.templates.items() if (TEMPLATE, name) in traits]
    flags = _flags([*configs, system], templates)
    known_flags = frozenset(flag for flag in Flag if flag in flags) if flags else frozenset()
    dedicated = flags.get("DEDICATED") or flags.get("DEDICATEDNODE")
    overrun = first_set(config.overrun for config in configs) or policy.overrun
    partition = first_set(config.default_partition for config in [*configs, system])
    access = Setting(NodeAccess.SINGLEJOB, dedicated.span) if dedicated else job_class.node_access
    return {
        "priorities": tuple((kind in by_kind and by_kind[kind].priority) or Setting(0) for kind in KINDS),
        "node_access": access or policy.node_access,
        "overrun": Setting(overrun.value if 0 <= overrun.value < INFINITY else None, overrun.span),
        "preempt_policy": _preempt_policy(policy, qos, suspendable="SUSPENDABLE" in flags),
        "fairshare_weight_offset": _total(config.fairshare_weight for config in configs),
        "queue_time_weight": _total(config.queue_time_weight for config in configs),
        "expansion_weight": _total(config.expansion_weight for config in configs),
        "queue_time_target": qos.queue_time_target,
        "expansion_target": qos.expansion_target,
        "flags": known_flags,
        "attributes": frozenset(flags).union(name for kind, name in traits if kind == ATTRIBUTE),
        "bucket": None if Flag.NORESERVATION in known_flags else _bucket(policy, qos_name or DEFAULT),
        "confined_to": flags.get("USERESERVED") or flags.get("ADVRES"),
        "partitions": grants.permitted_partitions(policy, configs),
        "default_partition": partition.value if partition else "",
        "features": job_class.features.value if job_class.features else (),
        "default_features": job_class.default_features.value if job_class.default_features else (),
        "default_walltime": first_set(config.default_walltime for config in [*reversed(configs), system]),
        "default_mem": job_class.default_mem,
        "node_formula": job_class.node_formula,
        "node_set": job_class.node_set or policy.node_sets.default,
        "procs_per_node": job_class.procs_per_node,
        "added_priority": first_set(template.priority for template in reversed(templates)),
    }


def _path(
    policy: Policy,
    credentials: Credentials,
    traits: Traits,
    default: str,
    allowed: Names | None,
) -> list[Branch]:
    """In the tree of the partition that the job asks for, or else of one that it may use."""
    partitions = [name for kind, name in traits if kind == PARTITION]
    if not partitions:
        partitions = [default] if default else []
        partitions += allowed.value if allowed else (top.partition for top in policy.tree.children(""))
    return tree.path_of(policy.tree, credentials, partitions)


def _confinement(policy: Policy, memberships: frozenset[Credential]) -> Setting[str] | None:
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
            yield Refusal(f"{kind} {name} is on hold", config.hold.span, Ground.HOLD, rejects=False)
        if policy.only_known and (known := policy.only_known.get(Kind(kind))) and name not in known.value:
            message = f"{kind} {name} is blocked, as the file of IDCFG does not list it"
            yield Refusal(message, known.span, Ground.ACCOUNT, rejects=False)


def first_set(settings: Iterable[Setting[V] | None]) -> Setting[V] | None:
    return next(filter(None, settings), None)


def _total(settings: Iterable[Setting[float] | None]) -> float:
    return sum(setting.value for setting in settings if setting)
