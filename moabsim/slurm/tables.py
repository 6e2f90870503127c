"""The output of `sacctmgr -P show qos` and `sacctmgr -P show assoc`."""

from collections.abc import Iterator
from typing import NamedTuple

import attrs

from moabsim.diagnostics import InputError, Notice, Span
from moabsim.policy.model import Bound, Kind, Limit, Measure, Stage
from moabsim.policy.slurm.accounting import Association, Qos, Quota, Total
from moabsim.policy.slurm.names import BUDGETS, bound_reason, total_reason
from moabsim.slurm import harmless
from moabsim.slurm.options import Option, Options
from moabsim.workload.files import Source
from moabsim.workload.headings import key_of
from moabsim.workload.table import Table, cell_text
from moabsim.workload.tally import Tally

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
    "maxjobspu": "max_jobs_per_user",
    "maxjobspa": "max_jobs_per_account",
    "maxsubmitpu": "max_submit_jobs_per_user max_submit_jobs_pu",
    "maxsubmitpa": "max_submit_jobs_per_account max_submit_jobs_pa",
}
_NAMES = ("name", "account", "user", "partition", "qos", "defqos", "parentname")
_FLAGS = frozenset(
    {
        "denyonlimit",
        "overpartqos",
        "noreserve",
        "partitiontimelimit",
        "partitionmaxnodes",
        "partitionminnodes",
    }
)
_TRES = {"cpu": Measure.PROC, "mem": Measure.MEM, "node": Measure.NODE}
_CPU_MINUTES = {"cpu": Measure.PS}


class _Column(NamedTuple):
    key: str  # its heading for a QOS, which also names the kind of limit
    measures: Measure | dict[str, Measure]  # the latter by TRES
    per: Kind | None = None
    stage: Stage = Stage.ACTIVE


_TOTALS = (
    _Column("GrpSubmit", Measure.JOB, None, Stage.SUBMITTED),
    _Column("MaxSubmitPA", Measure.JOB, Kind.ACCOUNT, Stage.SUBMITTED),
    _Column("MaxSubmitPU", Measure.JOB, Kind.USER, Stage.SUBMITTED),
    _Column("GrpJobs", Measure.JOB),
    _Column("MaxJobsPA", Measure.JOB, Kind.ACCOUNT),
    _Column("MaxJobsPU", Measure.JOB, Kind.USER),
    _Column("GrpTRESMins", _CPU_MINUTES),
    _Column("GrpTRES", _TRES),
    _Column("GrpTRESRunMins", _CPU_MINUTES),
    _Column("MaxTRESPA", _TRES, Kind.ACCOUNT),
    _Column("MaxTRESPU", _TRES, Kind.USER),
)
_BOUNDS = (
    _Column("GrpWall", Measure.WC),
    _Column("MaxWall", Measure.WC),
    _Column("MaxTRES", _TRES),
    _Column("MaxTRESMins", _CPU_MINUTES),
    _Column("MaxTRESPerNode", {"cpu": Measure.PPN}),
    _Column("MinTRES", _TRES),
)


@attrs.define
class Tables:
    """A reader of both tables, which gathers what it has to say of them."""

    safe: bool  # a budget then keeps a job from starting, and does not merely end it
    not_simulated: list[Notice] = attrs.field(factory=list)
    warnings: list[Notice] = attrs.field(factory=list)

    def qos(self, text: str, file: str) -> dict[str, Qos]:
        levels: dict[str, Qos] = {}
        for row in _rows(text, file, "Name", "qos"):
            name, flags = row.text("Name").lower(), row.take("Flags")
            if name in levels:
                raise InputError(f"QOS {name} is listed twice", row.span)
            words = frozenset(flags.words() if flags else ())
            self.not_simulated += [flags.left_out(word) for word in sorted(words - _FLAGS) if flags]
            levels[name] = Qos(name, row.span, self._quota(row, "qos"), row.count("Priority") or 0, words)
            self.not_simulated += row.left_out(harmless.TABLE)
        return levels

    def associations(self, text: str, file: str, cluster: str) -> list[Association]:
        rows = list(_rows(text, file, "Account", "assoc"))
        clusters = [row.text("Cluster").lower() for row in rows]
        if len(set(clusters)) > 1:
            if cluster not in clusters:
                message = "this table covers several clusters, and ClusterName in slurm.conf picks none"
                raise InputError(message, Span(file), "add cluster=NAME to the sacctmgr command")
            rows = [row for row, name in zip(rows, clusters, strict=True) if name == cluster]
        has_parents = any("parentname" in row.untaken for row in rows)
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

    def _association(self, row: Options) -> Association:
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
        )
        self.not_simulated += row.left_out(harmless.TABLE)
        return association

    def _quota(self, row: Options, holder: str) -> Quota:
        totals, bounds = {}, {}
        for column in _TOTALS:
            if holder == "qos":
                whose = f"qos {column.per}" if column.per else "qos"
            else:
                whose = "association" if column.per else "association tree"
            for key, option, measure, amount in self._amounts(row, column):
                reason = _budget_reason(column, holder) or total_reason(whose, column.stage, measure)
                resource = key.partition("/")[2]
                limit = Limit(
                    option.key, column.stage, measure, (), amount, amount, row.span, resource, reason
                )
                totals[key] = Total(limit, column.per)
        for column in _BOUNDS:
            for key, option, measure, amount in self._amounts(row, column):
                is_least = key.startswith("Min")
                reason = _budget_reason(column, holder) or bound_reason(holder, measure, least=is_least)
                least, most = (amount, None) if is_least else (None, amount)
                bounds[key] = Bound(option.key, measure, least, most, None, False, row.span, reason)
        return Quota(totals, bounds)

    def _amounts(self, row: Options, column: _Column) -> Iterator[tuple[str, Option, Measure, int]]:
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
            found = [(column.key, cell, column.measures)]
        else:
            parts = dict(cell.parts())
            measures = dict(column.measures)
            if column in _TOTALS and measures == _TRES:
                measures |= {name: Measure.GRES for name in parts if _is_plain_gres(name)}
            for name, part in parts.items():
                if not part.text:
                    raise cell.error("a list such as cpu=8,node=2")
                if name not in measures:
                    self.not_simulated.append(cell.left_out(name))
            found = [
                (f"{column.key}={name}", parts[name], measures[name]) for name in measures if name in parts
            ]
        for key, option, measure in found:
            if (amount := _amount(option, measure)) is not None:
                yield key, option, measure, amount


def _is_plain_gres(name: str) -> bool:
    """Jobs ask for `gpu`, so a limit on one type, `gres/gpu:a100`, cannot be told."""
    return name.startswith(("gres/", "license/")) and ":" not in name


def _budget_reason(column: _Column, holder: str) -> str:
    return ("QOS" if holder == "qos" else "Assoc") + BUDGETS[column.key] if column.key in BUDGETS else ""


def _amount(option: Option, measure: Measure) -> int | None:
    if measure is Measure.WC:
        return option.seconds()
    if measure is Measure.MEM:
        return option.megabytes()
    count = option.count()
    return count * 60 if count is not None and measure is Measure.PS else count


def _rows(text: str, file: str, first_column: str, subject: str) -> Iterator[Options]:
    help = f"save the output of: sacctmgr -P show {subject}"
    source = Source(file, text.encode(errors="surrogateescape"))
    table = Table(source, _COLUMNS, Tally(strict=True), help=help)
    table.require(first_column)
    header = table.header
    source.typed = not header.is_parsable
    for number, cells in table.rows():
        if cells[0].startswith("#"):
            continue
        row = Options(span := Span(file, number))
        for column, heading, cell in zip(
            header.columns, header.headings, map(cell_text, cells), strict=False
        ):
            if cell:
                plain = table.number(cell) if (column or "E+" in cell) and column not in _NAMES else cell
                row.untaken[column or key_of(heading)] = Option(heading, plain, span)
        if first_column.lower() not in row.untaken:
            raise InputError(f"this row has no {first_column}", span)
        yield row
