"""SchedulerType, SchedulerParameters and PreemptParameters."""

import attrs

from moabsim.diagnostics import Notice
from moabsim.policy.model import BackfillPolicy, Bucket, Policy, Setting
from moabsim.slurm import harmless
from moabsim.slurm.options import ConfOptions

_RESERVATIONS = 10  # Slurm plans a start for every job it tests, which a long replay could not afford


def with_scheduler(policy: Policy, settings: ConfOptions, left_out: list[Notice]) -> Policy:
    accounting, kind = policy.accounting, settings.take("SchedulerType")
    assert accounting is not None
    if kind and kind.keyword("SCHED/BACKFILL", "SCHED/BUILTIN") == "SCHED/BUILTIN":
        policy = attrs.evolve(policy, backfill=Setting(BackfillPolicy.NONE, kind.span))
    depth = Setting(_RESERVATIONS)
    for listed in filter(None, map(settings.take, ("SchedulerParameters", "PreemptParameters"))):
        for name, option in listed.parts():
            if name == "bf_max_job_test":
                policy = attrs.evolve(policy, backfill_depth=Setting(option.count() or 0, option.span))
            elif name == "bf_job_part_count_reserve":
                depth = Setting(option.count() or _RESERVATIONS, option.span)
            elif name == "bf_window":
                if minutes := option.count():
                    accounting = attrs.evolve(accounting, backfill_window=Setting(minutes * 60, option.span))
            elif not harmless.SCHEDULER.fullmatch(f"{name}={option.text}"):
                left_out.append(listed.left_out(name))
    return attrs.evolve(policy, buckets=(Bucket("0", depth, Setting(None)),), accounting=accounting)
