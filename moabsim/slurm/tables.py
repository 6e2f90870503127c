"""The output of `sacctmgr -P show qos`, `sacctmgr -P show assoc` and `sshare -P`."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

import attrs

from moabsim.diagnostics import InputError, Notice, Span
from moabsim.policy.model import Kind, Measure, Stage
from moabsim.policy.model.accounting import Association, Qos, Quota, Total
from moabsim.policy.model.slurm_rules import SlurmBound, SlurmLimit
from moabsim.policy.slurm.names import BUDGETS, bound_reason, resource_reason, total_reason
from moabsim.policy.slurm.resources import CPU, MEMORY, NODE, per_node, resource_name
from moabsim.slurm import harmless
from moabsim.slurm.options import ConfOptions, Option
from moabsim.slurm.selection import PreemptMode, read_preempt_mode
from moabsim.workload.files import InputFile
from moabsim.workload.headings import key_of
from moabsim.workload.table import Table, cell_text
from moabsim.workload.tally import RecordCount

_COLUMNS = {
    "name": "",
    "account": "",
    "user": "",
    "partition": "",
    "priority": "",
    "flags": "",
    "qos": "",
    "defqos": "default_qos",
    "parentname": "par_name",
    "grpjobs": "",
    "grptres": "",
    "grptresmins": "",
    "grptresrunmins": "",
    "grpwall": "",
    "maxtrespernode": "",
    "grpsubmit": "grp_submit_jobs",
    "maxjobs": "",
    "maxwall": "max_wall_duration_per_job",
    "maxsubmit": "max_submit_jobs",
    "maxtres": "max_tres_per_job",
    "mintres": "min_tres_per_job",
    "maxtresmins": "max_tres_mins_per_job",
    "maxtrespu": "max_tres_per_user",
    "maxtrespa": "max_tres_per_account",
    "maxtresrunminspu": "max_tres_run_mins_per_user",
    "maxtresrunminspa": "max_tres_run_mins_per_account",
    "share": "fair_share shares",
    "rawusage": "",
    "usagefactor": "",
    "preempt": "",
    "preemptmode": "",
    "maxjobspu": "max_jobs_per_user",
    "maxjobspa": "max_jobs_per_account",
    "maxsubmitpu": "max_submit_jobs_per_user max_submit_jobs_pu",
    "maxsubmitpa": "max_submit_jobs_per_account max_submit_jobs_pa",
}
_NAMES = ("name", "account", "user", "partition", "qos", "defqos", "parentname", "preempt")
_FLAGS = frozenset(
    {
        "denyonlimit",
        "overpartqos",
        "noreserve",
        "relative",
        "partitiontimelimit",
        "partitionmaxnodes",
        "partitionminnodes",
    }
)
_TRES = {CPU: Measure.PROC, MEMORY: Measure.MEM, NODE: Measure.NODE}
_MINUTES = {CPU: Measure.PS}


class _Column(NamedTuple):
    key: str  # its heading for a QOS, which also names the kind of limit
    measures: Measure | dict[str, Measure]  # by resource, for those that have a measure of their own
    per: Kind | None = None
    stage: Stage = Stage.ACTIVE


_TOTALS = (
    _Column("GrpSubmit", Measure.JOB, None, Stage.SUBMITTED),
    _Column("MaxSubmitPA", Measure.JOB, Kind.ACCOUNT, Stage.SUBMITTED),
    _Column("MaxSubmitPU", Measure.JOB, Kind.USER, Stage.SUBMITTED),
    _Column("GrpJobs", Measure.JOB),
    _Column("MaxJobsPA", Measure.JOB, Kind.ACCOUNT),
    _Column("MaxJobsPU", Measure.JOB, Kind.USER),
    _Column("GrpTRESMins", _MINUTES),
    _Column("GrpTRES", _TRES),
    _Column("GrpTRESRunMins", _MINUTES),
    _Column("MaxTRESPA", _TRES, Kind.ACCOUNT),
    _Column("MaxTRESPU", _TRES, Kind.USER),
    _Column("MaxTRESRunMinsPA", _MINUTES, Kind.ACCOUNT),
    _Column("MaxTRESRunMinsPU", _MINUTES, Kind.USER),
)
_BOUNDS = (
    _Column("GrpWall", Measure.WC),
    _Column("MaxWall", Measure.WC),
    _Column("MaxTRES", _TRES),
    _Column("MaxTRESMins", _MINUTES),
    _Column("MaxTRESPerNode", {CPU: Measure.PPN}),
    _Column("MinTRES", _TRES),
)


class _Amount(NamedTuple):
    key: str
    name: str
    measure: Measure
    resource: str
    value: int
    reason: str  # "" where the measure settles it


@attrs.define
class Tables:
    """A reader of both tables, which gathers what it has to say of them."""

    safe: bool  # a budget then keeps a job from starting, and does not merely end it
    preempt_mode: PreemptMode = None  # the cluster's
    resources_for: Callable[[str], Mapping[str, int]] = lambda qos: {}  # what Relative limits are a part of
    not_simulated: list[Notice] = attrs.field(factory=list)
    warnings: list[Notice] = attrs.field(factory=list)
    has_shares: bool = False

    def qos(self, text: str, file: str) -> dict[str, Qos]:
        levels: dict[str, Qos] = {}
        for row in _rows(text, file, "Name", "sacctmgr -P show qos"):
            name, flags = row.text("Name").lower(), row.take("Flags")
            if name in levels:
                raise InputError(f"QOS {name} is listed twice", row.span)
            words = frozenset(flags.words() if flags else ())
            self.not_simulated += [flags.left_out(word) for word in sorted(words - _FLAGS) if flags]
            preempts, factor = row.take("Preempt"), row.take("UsageFactor")
            levels[name] = Qos(
                name,
                row.span,
                self._quota(row, "qos", self.resources_for(name) if "relative" in words else None),
                row.count("Priority") or 0,
                words,
                frozenset(preempts.words() if preempts else ()),
                read_preempt_mode(row.take("PreemptMode"), self.preempt_mode, self.not_simulated),
                factor.number() if factor else 1,
            )
            self.not_simulated += row.left_out(harmless.TABLE)
        return levels

    def associations(self, text: str, file: str, cluster: str) -> list[Association]:
        rows = list(_rows(text, file, "Account", "sacctmgr -P show assoc"))
        clusters = [row.text("Cluster").lower() for row in rows]
        if len(set(clusters)) > 1:
            if cluster not in clusters:
                message = "this table covers several clusters, and ClusterName in slurm.conf picks none"
                raise InputError(message, Span(file), "add cluster=NAME to the sacctmgr command")
            rows = [row for row, name in zip(rows, clusters, strict=True) if name == cluster]
        has_parents = any("parentname" in row.untaken for row in rows)
        self.has_shares = any("share" in row.untaken for row in rows)
        found = [self._association(row) for row in rows]
        unplaced = (a for a in found if not has_parents and not a.user and a.parent and a.quota.totals)
        if first := next(unplaced, None):
            message = "there is no ParentName column, so no account's limits reach the accounts below it"
            self.warnings.append(Notice("no-account-tree", message, first.span))
        limited = next((each for each in found if each.quota != Quota()), None)
        if limited and not any(each.user for each in found):
            message = "no user is listed, so anyone is let in, and an account's Max limits reach nobody"
            self.warnings.append(Notice("no-users", message, limited.span))
        return found

    def usage(self, text: str, file: str) -> dict[str, float]:
        """By the key of the association."""
        return {
            key: cell.number() if (cell := row.take("RawUsage")) else 0 for key, row in _sshare(text, file)
        }

    def with_shares(self, associations: list[Association], text: str, file: str) -> list[Association]:
        """From sshare, for associations that were listed without them."""
        cells = {key: row.take("RawShares") for key, row in _sshare(text, file)}
        self.has_shares = any(cells.values())
        return [attrs.evolve(each, shares=_shares(cells.get(each.key))) for each in associations]

    def _association(self, row: ConfOptions) -> Association:
        account, qos = row.text("Account").lower(), row.take("QOS")
        association = Association(
            account=account,
            user=row.text("User"),
            partition=row.text("Partition"),
            parent=row.text("ParentName").lower() or ("" if account == "root" else "root"),
            span=row.span,
            quota=self._quota(row, "association"),
            priority=row.count("Priority"),
            qos_list=qos.words() if qos else (),
            default_qos=row.text("DefQOS").lower(),
            shares=_shares(row.take("Share")),
        )
        self.not_simulated += row.left_out(harmless.TABLE)
        return association

    def _quota(self, row: ConfOptions, holder: str, whole: Mapping[str, int] | None = None) -> Quota:
        """With `whole`, amounts of resources are percentages of it."""
        totals, bounds = {}, {}
        for column in _TOTALS:
            if holder == "qos":
                whose = f"qos {column.per}" if column.per else "qos"
            else:
                whose = "association" if column.per else "association tree"
            for key, name, measure, resource, value, reason in self._amounts(row, column, holder, whole):
                reason = reason or total_reason(whose, column.stage, measure)
                limit = SlurmLimit(name, column.stage, measure, (), value, value, row.span, resource, reason)
                totals[key] = Total(limit, column.per)
        for column in _BOUNDS:
            for key, name, measure, resource, value, reason in self._amounts(row, column, holder, whole):
                is_least = key.startswith("Min")
                reason = reason or bound_reason(holder, measure, least=is_least)
                least, most = (value, None) if is_least else (None, value)
                bounds[key] = SlurmBound(
                    name, measure, least, most, None, False, row.span, slurm=reason, resource=resource
                )
        return Quota(totals, bounds)

    def _amounts(
        self, row: ConfOptions, column: _Column, holder: str, whole: Mapping[str, int] | None
    ) -> Iterator[_Amount]:
        """The limits in one cell, each under the key of its kind. An association's columns lack the `PU`."""
        headings = (
            [column.key, column.key.removesuffix("PU")] if column.measures is Measure.JOB else [column.key]
        )
        cell = row.take(*headings)
        if cell is None:
            return
        if column.key in BUDGETS:
            self.not_simulated.append(cell.left_out("the time already used up" if self.safe else ""))
        if isinstance(column.measures, Measure):
            value = cell.seconds() if column.measures is Measure.WC else cell.count()
            if value is not None:
                yield _Amount(
                    column.key, cell.key, column.measures, "", value, _budget_reason(column, holder)
                )
            return
        in_minutes = column.measures is _MINUTES
        for tres, part in sorted(dict(cell.parts()).items(), key=lambda pair: _order_checked(pair[0])):
            if not part.text:
                raise cell.error("a list such as cpu=8,node=2")
            if not (name := resource_name(tres)):
                self.not_simulated.append(cell.left_out(tres))
                continue
            if (value := part.megabytes() if name == MEMORY else part.count()) is None:
                continue
            if in_minutes:
                value *= 60
            elif whole is not None:
                value = whole.get(name, 0) * min(value, 100) // 100
            measure = column.measures.get(name, Measure.GRES_SECONDS if in_minutes else Measure.GRES)
            resource = "" if name in column.measures else name
            reason = _budget_reason(column, holder)
            if resource or (in_minutes and column.per):
                reason = resource_reason(column.key, holder, tres)
            if resource and column.key == "MaxTRESPerNode":
                resource = per_node(resource)
            yield _Amount(f"{column.key}={tres}", part.key, measure, resource, value, reason)


def _shares(cell: Option | None) -> int | None:
    return 1 if not cell else None if cell.text.lower() == "parent" else cell.count() or 0


def _sshare(text: str, file: str) -> Iterator[tuple[str, ConfOptions]]:
    """Each row, with the key of its association."""
    for row in _rows(text, file, "Account", "sshare -a -m -P", "User", "RawUsage"):
        names = (row.text("Account").lower(), row.text("User"), row.text("Partition"))
        yield "/".join(filter(None, names)), row


def _order_checked(tres: str) -> int:
    first = ("cpu", "mem", "node", "billing")
    return first.index(tres) if tres in first else len(first)


def _budget_reason(column: _Column, holder: str) -> str:
    return ("QOS" if holder == "qos" else "Assoc") + BUDGETS[column.key] if column.key in BUDGETS else ""


def _rows(text: str, file: str, first_column: str, command: str, *others: str) -> Iterator[ConfOptions]:
    help = f"save the output of: {command}"
    source = InputFile(file, text.encode(errors="surrogateescape"))
    table = Table(source, _COLUMNS, RecordCount(strict=True), help=help)
    table.require(first_column, *others)
    header = table.header
    source.typed = not header.is_parsable
    for number, cells in table.rows():
        if cells[0].startswith("#"):
            continue
        row = ConfOptions(span := Span(file, number))
        for column, heading, cell in zip(
            header.columns, header.headings, map(cell_text, cells), strict=False
        ):
            if cell:
                plain = table.number(cell) if (column or "E+" in cell) and column not in _NAMES else cell
                row.untaken[column or key_of(heading)] = Option(heading, plain, span)
        if first_column.lower() not in row.untaken:
            raise InputError(f"this row has no {first_column}", span)
        yield row
