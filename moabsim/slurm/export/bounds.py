"""Limits on the size of one job."""

from moabsim.policy.model import JobLimit, Kind, Measure, Setting, config_of
from moabsim.policy.model.credentials import SYSTEM
from moabsim.slurm.export.draft import Draft
from moabsim.slurm.export.ledger import Topic
from moabsim.slurm.export.limits import NO_MEMORY, TRES
from moabsim.slurm.export.partitions import rounding
from moabsim.slurm.export.setup import Cell, PartitionLine, Row, clock_time, minutes

MOST = {measure: Cell("MaxTRES", tres) for measure, tres in TRES.items()} | {
    Measure.WC: Cell("MaxWall"),
    Measure.PS: Cell("MaxTRESMins", "cpu"),
    Measure.PPN: Cell("MaxTRESPerNode", "cpu"),
}
_LEAST = {measure: Cell("MinTRES", tres) for measure, tres in TRES.items()}
_TIMES = (Measure.WC, Measure.PS)


def export_bounds(draft: Draft) -> None:
    setup = draft.setup
    for row, config in draft.job_qos():
        for bound in config.bounds.values():
            _put_on_row(draft, row, "the QOS", bound)
    for partition in setup.partitions:
        bounds = draft.config(Kind.CLASS, partition.job_class).bounds.values()
        for bound in sorted(
            bounds, key=lambda bound: (-(bound.most or 0), bound.least or 0)
        ):  # the tightest is last
            if not _put_on_partition(draft, partition, bound):
                _put_on_row(draft, setup.class_qos[partition.job_class], "the partition's QOS", bound)
    # A user's value replaces its account's, so each association gets the tightest of all that reach it.
    system = config_of(draft.policy, SYSTEM)
    for seat, row in setup.users.items():
        account = draft.config(draft.roster.account_kind, seat.account)
        for config in (draft.config(Kind.USER, seat.user), account, system):
            for bound in config.bounds.values():
                _put_on_row(draft, row, "the associations that it reaches", bound)


def bound_amount(measure: Measure, amount: int) -> int:
    return minutes(amount) if measure in _TIMES else amount


def _put_on_partition(draft: Draft, partition: PartitionLine, bound: JobLimit) -> bool:
    if bound.measure is Measure.WC and bound.most:
        key, value = "MaxTime", clock_time(minutes(bound.most))
    elif bound.measure is Measure.NODE and (amount := bound.most or bound.least):
        key, value = "MaxNodes" if bound.most else "MinNodes", str(amount)
    else:
        return False
    partition.fields[key] = value
    differences = rounding(bound.most or 0) if bound.measure is Measure.WC else []
    draft.ledger.carried(f"`{key}={value}` on the partition.", differences, bound)
    return True


def _put_on_row(draft: Draft, row: Row, label: str, bound: JobLimit) -> None:
    amount = bound.most or bound.least
    if amount is None:
        draft.ledger.exact("No limit is set.", bound)
        return
    cell = (MOST if bound.most else _LEAST if row.is_qos else {}).get(bound.measure)
    if cell is None:
        why = "Slurm has a least size only for CPUs, nodes and memory, and only on a QOS."
        draft.ledger.lost(why, "a check in a `job_submit` plugin", bound, topic=Topic.LIMIT)
        return
    value = bound_amount(bound.measure, amount)
    row.limit(cell, Setting(value, bound.span))
    text = f"`{row.spelled(cell, value)}` on {label}."
    differences = rounding(amount) if bound.measure in _TIMES else []
    differences += [NO_MEMORY] if bound.measure is Measure.MEM and not draft.tracks_memory else []
    if bound.rejects and row.is_qos:
        row.flags.add("DenyOnLimit")
        text += " `DenyOnLimit` refuses a job that breaks it, or that is alone past any other limit."
    elif bound.rejects:
        differences.append("A job that breaks it is not refused, but waits for ever.")
    draft.ledger.carried(text, differences, bound)
