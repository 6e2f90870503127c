"""Limits on the total of several jobs, on the QOS or association that counts the same jobs."""

from collections import Counter
from collections.abc import Mapping

import attrs

from moabsim.policy.dialect import Behaviour
from moabsim.policy.model import Kind, Measure, Setting, Stage, config_of
from moabsim.policy.model.credentials import DEFAULT, SYSTEM, CredentialConfig, LimitKey, LimitRule
from moabsim.slurm.export.draft import Draft
from moabsim.slurm.export.ledger import Grade, Note, Topic, loss
from moabsim.slurm.export.nodes import tracked_resource
from moabsim.slurm.export.partitions import rounding
from moabsim.slurm.export.setup import Cell, Row, minutes

_JOB_COLUMNS = {
    Stage.ACTIVE: ("GrpJobs", "MaxJobs"),
    Stage.IDLE: ("GrpJobsAccrue", "MaxJobsAccrue"),
    Stage.SUBMITTED: ("GrpSubmit", "MaxSubmit"),
}
TRES = {Measure.PROC: "cpu", Measure.NODE: "node", Measure.MEM: "mem"}
NO_MEMORY = "It binds only once every node has `RealMemory`, and `CR_CPU_Memory` is set."
_EACH_USER = {"GrpTRES": "MaxTRESPU", "GrpTRESRunMins": "MaxTRESRunMinsPU"}
_LABELS = {
    None: "the root account",
    Kind.QOS: "the QOS",
    Kind.CLASS: "the partition's QOS",
    Kind.ACCOUNT: "the account",
    Kind.USER: "the user's association",
}
_NEAREST = {
    Measure.WC: "`GrpTRESRunMins`, since `GrpWall` is a budget of time used and not of time outstanding",
    Measure.PE: "`GrpTRES=billing=`, with `TRESBillingWeights` and `PriorityFlags=MAX_TRES`",
    Measure.GRES: "`GrpTRES=gres/NAME=`; export again with a listing in which some node has the resource",
}


@attrs.frozen
class Holder:
    """A row, and what the report says of any limit put on it."""

    row: Row
    kind: Kind | None  # None: the whole system
    differences: tuple[str, ...] = ()
    account: str = ""  # the source's name, of an account

    @property
    def label(self) -> str:
        return _LABELS[self.kind]


def export_limits(draft: Draft) -> None:
    setup, kind = draft.setup, draft.roster.account_kind
    export_totals(draft, Holder(setup.root, None), config_of(draft.policy, SYSTEM))
    for row, config in draft.job_qos():
        export_totals(draft, Holder(row, Kind.QOS), config)
    for partition in setup.partitions:
        row = setup.class_qos.get(partition.job_class) or Row("", is_qos=True)
        export_totals(draft, Holder(row, Kind.CLASS), draft.config(Kind.CLASS, partition.job_class))
        setup.class_qos[partition.job_class] = row
    for name, row in setup.accounts.items():
        differences = ["An account stands in for the group."] if kind is Kind.GROUP else []
        differences += ["An account added later needs it set too."] if name == DEFAULT else []
        export_totals(draft, Holder(row, Kind.ACCOUNT, tuple(differences), name), draft.config(kind, name))
    accounts = Counter(seat.user for seat in setup.users)
    for seat, row in setup.users.items():
        differences = []
        if seat.user == DEFAULT or accounts[seat.user] > 1 or not draft.roster.from_log:
            differences.append("A user with several accounts gets that much in each.")
        holder = Holder(row, Kind.USER, tuple(differences))
        export_totals(draft, holder, draft.config(Kind.USER, seat.user))
    _export_unknown(draft)


def _export_unknown(draft: Draft) -> None:
    """BLOCKCREDLIST holds the jobs of those whom the file of IDCFG does not list."""
    for kind, known in draft.policy.only_known.items():
        if kind not in (Kind.USER, draft.roster.account_kind):
            why = "Slurm keeps nothing for a Unix group."
            draft.ledger.lost(why, "`AllowGroups` on the partitions", known, topic=Topic.ACCESS)
            continue
        for seat, row in draft.setup.users.items():
            name = seat.user if kind is Kind.USER else seat.account
            if name not in ("", DEFAULT) and name not in known.value:
                row.limit(Cell("GrpJobs"), Setting(0, known.span))
        draft.ledger.approximate("`GrpJobs=0` for those that the file does not list. Add no others.", known)


def total_cell(key: LimitKey, each: str = "", resource: str = "") -> Cell | None:
    """`each` is PU or PA where every user or account has a total of its own. `resource` is Slurm's name."""
    if key.measure is Measure.JOB:
        together, apart = _JOB_COLUMNS[key.stage]
        return Cell(apart + each if each else together)
    if key.stage is not Stage.ACTIVE:
        return None
    if tres := TRES.get(key.measure, resource):
        return Cell(f"MaxTRES{each}" if each else "GrpTRES", tres)
    if key.measure is Measure.PS:
        return Cell(f"MaxTRESRunMins{each}" if each else "GrpTRESRunMins", "cpu")
    return None


def total_amount(key: LimitKey, hard: int) -> int:
    return minutes(hard) if key.measure is Measure.PS else hard


def note_soft_limit(draft: Draft, rule: LimitRule) -> None:
    if rule.soft is None or rule.soft == rule.hard:
        return
    if rule.hard is None:
        why = f"The soft limit of {rule.soft} is lost and there is no hard one, so nothing limits these jobs."
        nearest = f"a hard limit of {rule.soft}, and a QOS of low priority for the jobs beyond it"
        draft.ledger.add(loss(why, nearest, Topic.SOFT_LIMIT), rule)
    else:
        text = (
            f"The soft limit of {rule.soft} is lost: up to {rule.hard}, these jobs no longer yield to others."
        )
        draft.ledger.add(Note(Grade.APPROXIMATE, text, Topic.SOFT_LIMIT), rule)


def note_no_such_limit(draft: Draft, key: LimitKey, rule: LimitRule) -> None:
    if key.stage is Stage.IDLE:
        why = "Of waiting jobs, Slurm limits only the number that gain priority with age."
        draft.ledger.lost(
            why,
            "`MaxJobsAccrue`, or `MaxSubmitJobs`, which refuses the surplus",
            rule,
            topic=Topic.IDLE_LIMIT,
        )
    else:
        draft.ledger.lost(
            "Slurm has no such limit to set here.", _NEAREST[key.measure], rule, topic=Topic.LIMIT
        )


def export_totals(draft: Draft, holder: Holder, config: CredentialConfig) -> None:
    for key, rule in config.limits.items():
        if rule.hard is not None:
            _export_total(draft, holder, key, config.limits)
        elif rule.soft is None:
            draft.ledger.exact("No limit is set.", rule)
        note_soft_limit(draft, rule)
    why = "Slurm limits the running tasks of one array, and only if it is submitted so."
    draft.ledger.lost(why, "`sbatch --array=1-100%N`, or `MaxJobs`", config.array_limit, topic=Topic.LIMIT)
    if config.hold and config.hold.value and holder.kind is not Kind.CLASS:  # a partition is set DOWN
        holder.row.limit(Cell("GrpJobs"), Setting(0, config.hold.span))
        draft.ledger.exact(f"`GrpJobs=0` on {holder.label}.", config.hold)


def _export_total(draft: Draft, holder: Holder, key: LimitKey, limits: Mapping[LimitKey, LimitRule]) -> None:
    rule, hard = limits[key], limits[key].hard
    assert hard is not None
    each = {None: "", Kind.USER: "PU", draft.roster.account_kind: "PA"}.get(key.per)
    rows, label, differences = [holder.row], holder.label, [*holder.differences]
    if key.per is Kind.USER and holder.kind is Kind.ACCOUNT and holder.account not in draft.subaccounts:
        users = draft.users_in.get(holder.account, {}).items()
        rows = [
            row
            for name, row in users
            if key.per_name == (name if key._replace(per_name=name) in limits else "")
        ]
        label, each = "each user's association with the account", "PU" * (key.measure is Measure.JOB)
    elif key.per and (each is None or key.per_name or not holder.row.is_qos):
        why = "Slurm's two-way limits are on a QOS, and alike for every user or every account."
        nearest = "an association for that user with `Partition=`, or a QOS of its own"
        draft.ledger.lost(why, nearest, rule, topic=Topic.LIMIT)
        return
    elif holder.kind is Kind.USER and key.measure is Measure.JOB:
        each = "PU"
    cell = total_cell(key, each or "", tracked_resource(draft, key.resource))
    if cell is None:
        note_no_such_limit(draft, key, rule)
        return
    amount = Setting(total_amount(key, hard), rule.span)
    for row in rows:
        row.limit(cell, amount)
    if rows:
        text = f"`{holder.row.spelled(cell, amount.value)}` on {label}."
        draft.ledger.carried(text, [*_differences(draft, key, hard), *differences], rule)
    if key.stage is Stage.IDLE:
        text = "Surplus jobs stop gaining priority with age, but may still start."
        draft.ledger.approximate(text, rule, topic=Topic.IDLE_LIMIT)


def _differences(draft: Draft, key: LimitKey, hard: int) -> list[str]:
    whole_nodes = draft.whole_nodes
    match key.measure:
        case Measure.NODE if not all(whole_nodes) or draft.policy.dialect.has(Behaviour.NODES_AS_ASKED):
            return ["Slurm counts the distinct nodes in use, so a shared node counts once."]
        case Measure.PROC if any(whole_nodes):
            return ["A job that has its nodes to itself counts for all their CPUs."]
        case Measure.MEM if not draft.tracks_memory:
            return [NO_MEMORY]
        case Measure.PS:
            return ["Slurm counts CPU-minutes, and updates them every few minutes.", *rounding(hard)]
    return []


def cover_unlisted_users(draft: Draft) -> None:
    """A user inherits no Grp limit. With no log to list the users, a QOS's per-user limit holds the rest."""
    users = draft.setup.users
    newcomer = next(row for seat, row in users.items() if seat.user == DEFAULT)
    for cell, amount in newcomer.limits.items():
        if cell.is_inherited:
            continue
        own = [row.limits.get(cell) for row in users.values()]
        nobody_has_more = all(each and each.value <= amount.value for each in own)
        if cell.column in _EACH_USER and nobody_has_more and not draft.roster.from_log:
            each_user = Cell(_EACH_USER[cell.column], cell.tres)
            for row, config in draft.job_qos():
                if not (config.overrides or config.exemptions):
                    row.limit(each_user, amount)
                    text = f"Also `{row.spelled(each_user, amount.value)}` on each QOS, counted by QOS."
                    draft.ledger.approximate(text, amount)
        else:
            draft.ledger.approximate("A user added later needs it set too.", amount)
