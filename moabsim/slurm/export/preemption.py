"""Preemption, by QOS or else by partition, and the other flags of jobs."""

from moabsim.policy.dialect import Behaviour
from moabsim.policy.model import Kind, PreemptPolicy
from moabsim.policy.model.credentials import CredentialConfig, Names
from moabsim.policy.model.entitlements import Flag
from moabsim.policy.read.limits import EXEMPTION_FLAGS
from moabsim.slurm.export.draft import Draft
from moabsim.slurm.export.ledger import Topic
from moabsim.slurm.export.setup import comma_list

_ROLES = frozenset({Flag.PREEMPTOR, Flag.PREEMPTEE})
_EXCLUSIVE = "`sbatch --exclusive`, or a partition with `OverSubscribe=EXCLUSIVE`"
_RESERVED = "`ReqResv=YES` on a partition, with `sbatch --reservation`"
_FOR_ROLES = "that flag on a QOS, or else on a class, for both sides"
_NEAREST = {
    "PREEMPTOR": (_FOR_ROLES, Topic.PREEMPTION),
    "PREEMPTEE": (_FOR_ROLES, Topic.PREEMPTION),
    "PREEMPTSPV": ("a preemptable QOS for the jobs beyond the limit", Topic.PREEMPTION),
    "NOBF": ("`SchedulerType=sched/builtin`, for all jobs", Topic.BACKFILL),
    "RESERVEALWAYS": ("a larger `bf_job_part_count_reserve`", Topic.BACKFILL),
    "DEDICATED": (_EXCLUSIVE, Topic.PLACEMENT),
    "DEDICATEDNODE": (_EXCLUSIVE, Topic.PLACEMENT),
    "USERESERVED": (_RESERVED, Topic.ACCESS),
    "ADVRES": (_RESERVED, Topic.ACCESS),
    "IGNPOLICIES": ("a QOS with limits too large to reach, and `OverPartQOS`", Topic.LIMIT),
}


def export_flags(draft: Draft) -> None:
    """A flag that is not known to be carried over is named as lost."""
    by = Kind.QOS if _preempt_by_qos(draft) else Kind.CLASS if _preempt_by_partition(draft) else None
    for row, config in draft.job_qos():
        row.flags |= {"NoReserve"} if Flag.NORESERVATION in _flags(config) else set()
    ledger, roles = (
        draft.ledger,
        {flag for each in draft.policy.credentials.values() for flag in _flags(each)},
    )
    if by is None and not roles >= _ROLES:
        ledger.exact("No job is preempted in the source.", draft.policy.preempt_policy)
    for (kind, _), config in draft.policy.credentials.items():
        for flags in _lists(config):
            for flag in (each.partition(":")[0] for each in flags.value):
                if flag in _ROLES and kind == by:
                    how = "Each preempting QOS lists its victims in `Preempt`"
                    how = how if by is Kind.QOS else "A higher `PriorityTier` goes first, and preempts"
                    ledger.approximate(f"{how}, whatever the jobs' total priorities.", flags)
                elif flag == Flag.NORESERVATION and kind == Kind.QOS:
                    ledger.exact("`NoReserve` on the QOS.", flags)
                elif flag in ("RESTARTABLE", "SUSPENDABLE"):
                    ledger.approximate(f"`{flag}` counts only in the choice of `PreemptMode`.", flags)
                elif flag not in EXEMPTION_FLAGS:
                    nearest, topic = _NEAREST.get(flag, ("an option of `sbatch`", Topic.OTHER))
                    ledger.lost(f"`{flag}` is not carried over.", nearest, flags, topic=topic)


def _lists(config: CredentialConfig) -> list[Names]:
    return [flags for flags in (config.qos_flags, config.job_flags) if flags]


def _flags(config: CredentialConfig) -> set[str]:
    return {flag for flags in _lists(config) for flag in flags.value}


def _priority(config: CredentialConfig) -> float:
    return config.priority.value if config.priority else 0


def _preempt_by_qos(draft: Draft) -> bool:
    victims = [(row, config) for row, config in draft.job_qos() if Flag.PREEMPTEE in _flags(config)]
    is_used = False
    for row, config in draft.job_qos():
        if Flag.PREEMPTOR in _flags(config):
            # Slurm refuses a circle, so of two that may preempt each other only the higher does.
            row.fields["Preempt"] = comma_list(
                other.name
                for other, theirs in victims
                if Flag.PREEMPTOR not in _flags(theirs) or _priority(theirs) < _priority(config)
            )
            is_used |= bool(row.fields["Preempt"])
    if not is_used:
        return False
    usual = draft.policy.preempt_policy
    mode = _mode(usual.value)
    draft.setup.settings |= {"PreemptType": "preempt/qos", "PreemptMode": mode}
    for wanted in (usual, *(config.preempt_policy for _, config in victims)):
        if wanted and wanted.value is PreemptPolicy.SUSPEND:
            why = "`PreemptMode=REQUEUE`. Under `SUSPEND,GANG`, two jobs in one partition would take turns."
            nearest = (
                "`preempt/partition_prio`, with the urgent jobs in a partition of a higher `PriorityTier`"
            )
            draft.ledger.lost(why, nearest, wanted, topic=Topic.SUSPENSION)
        elif wanted:
            draft.ledger.approximate(f"`PreemptMode={_mode(wanted.value)}`.", wanted)
    for row, config in victims:
        if config.preempt_policy and _mode(config.preempt_policy.value) != mode:
            row.fields["PreemptMode"] = _mode(config.preempt_policy.value).lower()
    return True


def _preempt_by_partition(draft: Draft) -> bool:
    flags = [(each, _flags(draft.config(Kind.CLASS, each.job_class))) for each in draft.setup.partitions]
    roles = {frozenset(own & _ROLES) for _, own in flags}
    if not any(Flag.PREEMPTOR in own for own in roles) or frozenset({Flag.PREEMPTEE}) not in roles:
        return False
    wanted, suspends_any = draft.policy.preempt_policy, draft.policy.dialect.has(Behaviour.SUSPENDS_ANY_JOB)
    modes = set()
    for partition, own in flags:
        suspends = wanted.value is PreemptPolicy.SUSPEND and (suspends_any or "SUSPENDABLE" in own)
        mode = "OFF" if Flag.PREEMPTEE not in own else "SUSPEND" if suspends else _mode(wanted.value)
        tier = 1 if Flag.PREEMPTOR not in own else 2 if Flag.PREEMPTEE in own else 3
        partition.fields |= {"PriorityTier": str(tier), "PreemptMode": mode}
        modes.add(mode)
    usual = "SUSPEND,GANG" if "SUSPEND" in modes else _mode(wanted.value)
    draft.setup.settings |= {"PreemptType": "preempt/partition_prio", "PreemptMode": usual}
    draft.ledger.approximate("`PreemptMode` on the partitions whose jobs may be preempted.", wanted)
    return True


def _mode(policy: PreemptPolicy) -> str:
    return "CANCEL" if policy is PreemptPolicy.CANCEL else "REQUEUE"
