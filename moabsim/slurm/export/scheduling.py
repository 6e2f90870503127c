"""Backfill, the pace of scheduling, and overrun."""

from moabsim.policy.model import BackfillPolicy, Kind, Measure, ReservationPolicy, config_of
from moabsim.policy.model.credentials import SYSTEM, CredentialConfig, Exemption
from moabsim.policy.read.values import INFINITY
from moabsim.slurm.export.draft import Draft
from moabsim.slurm.export.partitions import overtime, rounding
from moabsim.slurm.export.setup import minutes

_LONGEST_INTERVAL, _MOST_TESTED, _MOST_RESERVED = 10_800, 1_000_000, 100_000  # what Slurm accepts
_WIDEST_WINDOW = 30 * 24 * 60  # likewise, in minutes
_USUAL_WINDOW = 24 * 60


def export_scheduling(draft: Draft) -> None:
    policy, settings = draft.policy, draft.setup.settings
    tuning = [*_window(draft), *_backfill(draft), *_reservations(draft)]
    if interval := min(policy.poll_interval.value, _LONGEST_INTERVAL):
        tuning += [f"sched_interval={interval}", f"bf_interval={interval}"]
    text = "`sched_interval` and `bf_interval`. Slurm also schedules whenever a job arrives or ends."
    draft.ledger.approximate(text, policy.poll_interval)
    settings["SchedulerParameters"] = ",".join(tuning)
    settings["OverTimeLimit"] = overtime(policy.overrun.value)
    text = f"`OverTimeLimit={settings['OverTimeLimit']}`."
    draft.ledger.carried(text, rounding(policy.overrun.value), policy.overrun)
    if most := policy.max_jobs:
        settings["MaxJobCount"] = str(most.value)
        text = (
            f"`MaxJobCount={most.value}`. Slurm refuses the jobs beyond it, and counts each task of an array."
        )
        draft.ledger.approximate(text, most)


def _window(draft: Draft) -> list[str]:
    """Backfill protects no start that lies beyond its window, so that must cover the longest job."""
    policy = draft.policy
    classes = [draft.config(Kind.CLASS, each.job_class) for each in draft.setup.partitions if each.is_open]
    lifted = [config.bound_overrides.get(Measure.WC) for _, config in draft.job_qos()]
    by_system = max(
        [_longest(config_of(policy, SYSTEM)), *(each.most or INFINITY for each in lifted if each)]
    )
    exemption = Exemption(SYSTEM[0], None, Measure.WC)
    by_system = (
        INFINITY if any(exemption in (each.exemptions or ()) for _, each in draft.job_qos()) else by_system
    )
    by_qos = max(_longest(config) for _, config in draft.job_qos())
    longest = min(max(map(_longest, classes), default=0), by_system, by_qos)
    window = max(_USUAL_WINDOW, min(minutes(longest), _WIDEST_WINDOW))
    draft.setup.backfill_window = window
    # A wider window is planned in coarser steps, or a cycle of backfill takes too long.
    resolution = min(60 * (window // _USUAL_WINDOW), 600)
    return [f"bf_window={window}", *([f"bf_resolution={resolution}"] if resolution > 60 else [])]


def _longest(config: CredentialConfig) -> int:
    bounds = config.bounds.values()
    return min((each.most for each in bounds if each.measure is Measure.WC and each.most), default=INFINITY)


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
