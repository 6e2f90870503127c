"""Backfill, the pace of scheduling, overrun and preemption."""

from moabsim.policy.credentials import CredentialConfig
from moabsim.policy.entitlements import Flag
from moabsim.policy.model import BackfillPolicy, PreemptPolicy, ReservationPolicy
from moabsim.policy.read.values import INFINITY
from moabsim.slurm.export.draft import Draft
from moabsim.slurm.export.partitions import overtime, rounding
from moabsim.slurm.export.setup import comma_list

_LONGEST_INTERVAL, _MOST_TESTED, _MOST_RESERVED = 10_800, 1_000_000, 100_000  # what Slurm accepts
_MODES = {
    PreemptPolicy.REQUEUE: "REQUEUE",
    PreemptPolicy.CANCEL: "CANCEL",
    PreemptPolicy.SUSPEND: "SUSPEND,GANG",
    PreemptPolicy.CHECKPOINT: "REQUEUE",
}
_LOST_FLAGS = {
    "PREEMPTSPV": "a preemptable QOS for the jobs beyond the limit",
    "NOBF": "`SchedulerType=sched/builtin`, for all jobs",
    "RESERVEALWAYS": "a larger `bf_job_part_count_reserve`",
    "DEDICATED": "`sbatch --exclusive`, or a partition with `OverSubscribe=EXCLUSIVE`",
    "DEDICATEDNODE": "`sbatch --exclusive`, or a partition with `OverSubscribe=EXCLUSIVE`",
    "USERESERVED": "`ReqResv=YES` on a partition, with `sbatch --reservation`",
    "ADVRES": "`ReqResv=YES` on a partition, with `sbatch --reservation`",
    "RESTARTABLE": "`JobRequeue=1`, which is Slurm's default",
    "SUSPENDABLE": "`PreemptMode=suspend` on a QOS",
}


def export_scheduling(draft: Draft) -> None:
    policy, settings = draft.policy, draft.setup.settings
    tuning = [*_backfill(draft), *_reservations(draft)]
    if interval := min(policy.poll_interval.value, _LONGEST_INTERVAL):
        tuning += [f"sched_interval={interval}", f"bf_interval={interval}"]
    text = "`sched_interval` and `bf_interval`. Slurm also schedules whenever a job arrives or ends."
    draft.ledger.approximate(text, policy.poll_interval)
    settings["SchedulerParameters"] = ",".join(tuning)
    settings["OverTimeLimit"] = overtime(policy.overrun.value)
    text = f"`OverTimeLimit={settings['OverTimeLimit']}`."
    draft.ledger.carried(text, rounding(policy.overrun.value), policy.overrun)
    _export_preemption(draft)
    _export_flags(draft)


def _backfill(draft: Draft) -> list[str]:
    policy, ledger = draft.policy, draft.ledger
    if policy.backfill.value is BackfillPolicy.NONE:
        draft.setup.settings["SchedulerType"] = "sched/builtin"
        ledger.approximate(
            "`SchedulerType=sched/builtin`, which keeps order within each partition.", policy.backfill
        )
    else:
        draft.setup.settings["SchedulerType"] = "sched/backfill"
        text = "`SchedulerType=sched/backfill`, which tries jobs in order of priority, on a timer of its own."
        ledger.approximate(text, policy.backfill)
    depth = min(policy.backfill_depth.value, _MOST_TESTED)
    if not depth:
        ledger.approximate("Slurm's default holds: backfill tries the first 500 jobs.", policy.backfill_depth)
        return []
    ledger.approximate(f"`bf_max_job_test={depth}`, which counts blocked jobs too.", policy.backfill_depth)
    return [f"bf_max_job_test={depth}"]


def _reservations(draft: Draft) -> list[str]:
    rule, buckets, ledger = draft.policy.reservation_policy, draft.policy.buckets, draft.ledger
    depth = sum(bucket.depth.value for bucket in buckets)
    depths = [bucket.depth for bucket in buckets]
    if rule.value is ReservationPolicy.NEVER or not depth:
        for row in draft.setup.job_qos.values():
            row.flags.add("NoReserve")
        ledger.approximate("`NoReserve` on every QOS, so backfill plans a start for no job.", rule, *depths)
        return []
    ledger.approximate("Slurm plans afresh in each backfill cycle, for the jobs then highest.", rule)
    if depth >= min(INFINITY, _MOST_RESERVED):
        ledger.approximate(
            "Slurm's default holds: it plans a start for every job that backfill tries.", *depths
        )
        return []
    ledger.approximate(f"`bf_job_part_count_reserve={depth}`, which counts in each partition.", *depths)
    return [f"bf_job_part_count_reserve={depth}"]


def _flags(config: CredentialConfig) -> set[str]:
    return {flag for flags in (config.qos_flags, config.job_flags) if flags for flag in flags.value}


def _export_preemption(draft: Draft) -> None:
    levels = list(draft.job_qos())
    for row, config in levels:
        if Flag.PREEMPTOR in _flags(config):
            # Slurm refuses a circle, so of two that may preempt each other only the higher does.
            row.fields["Preempt"] = comma_list(
                other.name
                for other, theirs in levels
                if Flag.PREEMPTEE in _flags(theirs)
                and (Flag.PREEMPTOR not in _flags(theirs) or _priority(theirs) < _priority(config))
            )
    wanted = draft.policy.preempt_policy
    if any(row.fields.get("Preempt") for row, _ in levels):
        draft.setup.settings |= {"PreemptType": "preempt/qos", "PreemptMode": _MODES[wanted.value]}
        draft.ledger.approximate(f"`PreemptMode={_MODES[wanted.value]}`, for every QOS alike.", wanted)


def _priority(config: CredentialConfig) -> float:
    return config.priority.value if config.priority else 0


def _export_flags(draft: Draft) -> None:
    for row, config in draft.job_qos():
        for flags in filter(None, (config.qos_flags, config.job_flags)):
            if Flag.NORESERVATION in flags.value:
                row.flags.add("NoReserve")
                draft.ledger.exact("`NoReserve` on the QOS.", flags)
            if not {Flag.PREEMPTOR, Flag.PREEMPTEE}.isdisjoint(flags.value):
                text = (
                    "Each preempting QOS lists its victims in `Preempt`, whatever the jobs' total priorities."
                )
                draft.ledger.approximate(text, flags)
    for config in draft.policy.credentials.values():
        for flags in filter(None, (config.qos_flags, config.job_flags)):
            for flag in (each.partition(":")[0] for each in flags.value):
                if flag in _LOST_FLAGS:
                    draft.ledger.lost(f"Slurm has no flag like `{flag}`.", _LOST_FLAGS[flag], flags)
