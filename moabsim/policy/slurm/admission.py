"""Admission as Slurm does it. Of each kind of limit, only the first definition is checked."""

from collections.abc import Iterator

import attrs

from moabsim.policy.model import (
    Credential,
    Credentials,
    Kind,
    NodeAccess,
    Policy,
    PreemptPolicy,
    Setting,
)
from moabsim.policy.model.accounting import Accounting, Association, Partition, Qos, Quota
from moabsim.policy.model.entitlements import Entitlements, Flag, JobSize, Refusal
from moabsim.policy.model.slurm_rules import SlurmBound, SlurmLimit, SlurmRefusal
from moabsim.policy.model.tree import BRANCH
from moabsim.policy.slurm.names import BUDGETS, shut_out_reason
from moabsim.policy.slurm.order import Definition, in_submission_order, in_waiting_order

Source = tuple[tuple[Credential, ...], Quota]
"""Limits, and whose jobs they add up."""

_QUEUED_EARLIER = {"DRAIN": "may still start", "INACTIVE": "waits on"}


def route(policy: Policy, asked: Credentials, size: JobSize) -> Credentials | Refusal:
    accounting = policy.accounting
    assert accounting is not None
    name = asked.job_class.partition(",")[0] or accounting.default_partition
    partition = accounting.partitions.get(name)
    if partition is None:
        message = (
            f"there is no partition {name}" if name else "no partition is named, and none is the default"
        )
        return SlurmRefusal(message, None, slurm="InvalidPartition")
    if fate := _QUEUED_EARLIER.get(partition.state.value):
        message = f"partition {name} takes no new jobs, though one that was queued earlier {fate}"
        return SlurmRefusal(message, partition.state.span, slurm="PartitionInactive")
    asked = asked._replace(job_class=name, account=asked.account.lower(), qos=asked.qos.lower())
    association, enforced = _association(accounting, asked), accounting.enforced
    if association is None and accounting.users and "associations" in enforced.value:
        where = f"account {asked.account}" if asked.account else "any account"
        return SlurmRefusal(
            f"user {asked.user} has no association with {where}", enforced.span, slurm="InvalidAccount"
        )
    granted = association.qos_list if association else ()
    default = (association and association.default_qos) or (granted[0] if len(granted) == 1 else "normal")
    job = asked._replace(
        account=association.account if association else asked.account, qos=asked.qos or default
    )
    if "qos" in enforced.value:
        if asked.qos and accounting.qos and job.qos not in accounting.qos:
            return SlurmRefusal(f"there is no QOS {job.qos}", enforced.span, slurm="InvalidQOS")
        if association and granted and job.qos not in granted:
            message = f"user {job.user} may not use QOS {job.qos}, only {', '.join(granted)}"
            return SlurmRefusal(message, association.span, slurm="InvalidQOS")
    refusal = account_shut_out(accounting, job) or _shut_out(partition, Kind.QOS, job.qos, {job.qos})
    return attrs.evolve(refusal, rejects=True) if refusal and accounting.partition_limits_reject else job


def entitlements(policy: Policy, credentials: Credentials) -> Entitlements:
    accounting, job = policy.accounting, credentials
    assert accounting is not None
    partition, association = accounting.partitions.get(job.job_class), _association(accounting, job)
    if partition is None:  # the job was refused, though a queue listing may show it running
        shared, requeue = Setting(NodeAccess.SHARED), Setting(PreemptPolicy.REQUEUE)
        return Entitlements(job, frozenset(), (Setting(0),) * len(Kind), shared, Setting(0), requeue)
    job_qos = accounting.qos.get(job.qos) or Qos(job.qos)
    levels = [accounting.qos[partition.qos], job_qos] if partition.qos else [job_qos]
    if "overpartqos" in job_qos.flags:
        levels.reverse()
    ancestry = list(accounting.ancestry(job.account))
    memberships: set[Credential] = {(kind, name) for kind, name in zip(Kind, job, strict=True) if name}
    memberships |= {(Kind.QOS, level.name) for level in levels} | {(BRANCH, a.account) for a in ancestry}
    if association:
        memberships.add((BRANCH, association.key))
    preemptor, preempt_mode = _preemption(accounting, partition, job_qos)
    flags = {
        Flag.PREEMPTOR: preemptor,
        Flag.PREEMPTEE: preempt_mode,
        Flag.NORESERVATION: "noreserve" in job_qos.flags,
    }
    definitions = list(_first_definitions(job, levels, association, ancestry))
    if not accounting.tracks_memory.value:  # then the jobs that run hold none
        definitions = [each.for_one_job() if each.key.endswith("=mem") else each for each in definitions]
    rules = _in_order(definitions, accounting.enforced.value, levels)
    limits = [rule for rule in rules if isinstance(rule, SlurmLimit)]
    bounds = [
        *partition.capacity,
        *(bound for flag, bound in partition.bounds.items() if flag not in job_qos.flags),
        *(rule for rule in rules if isinstance(rule, SlurmBound)),
        *(attrs.evolve(bound, rank=len(rules) + 1) for bound in partition.capacity_up if bound.most),
    ]
    own_priority = Setting(association.priority or 0, association.span) if association else Setting(0)
    return Entitlements(
        credentials=job,
        memberships=frozenset(memberships),
        priorities=(
            own_priority,
            Setting(0),
            Setting(0),
            Setting(job_qos.priority, job_qos.span),
            partition.priority,
        ),
        node_access=partition.node_access,
        overrun=partition.overrun,
        preempt_policy=preempt_mode or Setting(PreemptPolicy.REQUEUE),
        limits=tuple(limits),
        bounds=tuple(sorted(bounds, key=lambda bound: not bound.rejects)),
        flags=frozenset(flag for flag, holds in flags.items() if holds),
        bucket=None if "noreserve" in job_qos.flags else 0,
        default_walltime=partition.default_walltime,
        hold=_closed(partition) or _shut_out(partition, Kind.QOS, job.qos, {job.qos}),
        branch=association.key if association else "",
    )


def _preemption(
    accounting: Accounting, partition: Partition, qos: Qos
) -> tuple[bool, Setting[PreemptPolicy] | None]:
    """Whether the job may preempt any other, and what becomes of it if any other may preempt it."""
    if accounting.preempt_by is Kind.QOS:
        exposed = any(qos.name in other.preempts for other in accounting.qos.values())
        return bool(qos.preempts), qos.preempt_mode if exposed else None
    if accounting.preempt_by is Kind.CLASS:
        tier, others = partition.tier.value, accounting.partitions.values()
        preempts = any(other.preempt_mode and other.tier.value < tier for other in others)
        return preempts, partition.preempt_mode if any(other.tier.value > tier for other in others) else None
    return False, None


def _closed(partition: Partition) -> Refusal | None:
    if partition.state.value == "DOWN":
        return SlurmRefusal(
            f"partition {partition.name} is down", partition.state.span, slurm="PartitionDown", rejects=False
        )
    if none_up := next((bound for bound in partition.capacity_up if bound.most == 0), None):
        message = f"every node of partition {partition.name} is down or drained"
        return SlurmRefusal(message, none_up.span, slurm=none_up.slurm, rejects=False)
    return None


def _association(accounting: Accounting, job: Credentials) -> Association | None:
    """One made for the job's partition comes first. A job with no account gets the user's first.

    sacctmgr keeps the names of partitions, and usually of users, in lower case.
    """
    candidates = [
        association
        for association in accounting.users.get(job.user) or accounting.users.get(job.user.lower(), ())
        if job.account in ("", association.account)
        and association.partition.lower() in ("", job.job_class.lower())
    ]
    return max(candidates, key=lambda association: bool(association.partition), default=None)


def account_shut_out(accounting: Accounting, job: Credentials) -> SlurmRefusal | None:
    """A partition's list of accounts covers those below them."""
    partition = accounting.partitions.get(job.job_class)
    names = {job.account, *(account.parent for account in accounting.ancestry(job.account))}
    return _shut_out(partition, Kind.ACCOUNT, job.account, names) if partition else None


def _shut_out(partition: Partition, kind: Kind, name: str, names: set[str]) -> SlurmRefusal | None:
    listed, allows = partition.allowed.get(kind) or partition.denied.get(kind), kind in partition.allowed
    if not listed or names.isdisjoint(listed.value) != allows:
        return None
    message = f"partition {partition.name} does not take jobs of {kind} {name}"
    reason = shut_out_reason(partition.name, kind, name, listed.value, allows=allows)
    return SlurmRefusal(message, listed.span, slurm=reason, rejects=False)


def _first_definitions(
    job: Credentials, levels: list[Qos], association: Association | None, ancestry: list[Association]
) -> Iterator[Definition]:
    """Each QOS hides what follows it. In the association tree, every Grp limit that is not hidden applies."""
    sources: list[Source] = [(((Kind.QOS, level.name),), level.quota) for level in levels]
    if association:
        scope: tuple[Credential, ...] = ((Kind.USER, job.user), (Kind.ACCOUNT, job.account))
        scope += ((Kind.CLASS, job.job_class),) if association.partition else ()
        sources.append((scope, association.quota))
    sources += [(((BRANCH, each.account),), _shared(each.quota)) for each in ancestry]
    names = dict(zip(Kind, job, strict=True))
    hidden: set[str] = set()
    for holder, (scope, quota) in enumerate(sources):
        rules: dict[str, SlurmLimit | SlurmBound] = {
            key: attrs.evolve(b, owner=scope[0]) for key, b in quota.bounds.items()
        }
        for key, total in quota.totals.items():
            each = [(total.per, names[total.per])] if total.per else []
            rules[key] = attrs.evolve(total.limit, scope=tuple(dict.fromkeys([*scope, *each])))
        on_qos = holder < len(levels)
        for key, rule in rules.items():
            if hidden.isdisjoint([key] if on_qos else hiding_an_association(key)):
                yield Definition(key, rule, holder, on_qos)
        hidden.update(rules if on_qos else ())


def hiding_an_association(key: str) -> tuple[str, ...]:
    """The limits of a QOS that do so. A count of each account's jobs hides the user's count too."""
    return (key, key.replace("PU", "PA")) if key in ("MaxJobsPU", "MaxSubmitPU") else (key,)


def _in_order(
    definitions: list[Definition], enforced: frozenset[str], levels: list[Qos]
) -> list[SlurmLimit | SlurmBound]:
    if "limits" not in enforced:
        return []
    # Without `safe`, a job starts although its budget will not last it.
    binding = [each for each in definitions if "safe" in enforced or each.column not in BUDGETS]
    denies = any("denyonlimit" in level.flags for level in levels)
    return [*in_submission_order(definitions, deny_on_limit=denies), *in_waiting_order(binding)]


def _shared(quota: Quota) -> Quota:
    """An account's Grp limits. Its Max limits are only defaults for its users."""
    return Quota(
        {key: total for key, total in quota.totals.items() if key.startswith("Grp")},
        {key: bound for key, bound in quota.bounds.items() if key.startswith("Grp")},
    )
