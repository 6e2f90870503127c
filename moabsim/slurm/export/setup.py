"""The Slurm set-up being made: what slurm.conf and the accounting database are to hold."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import attrs

from moabsim.policy.model import Setting

LARGEST = 2**31 - 1  # sacctmgr takes a larger count without complaint, and stores something else
LONG_LIST = 10  # more names than this are not repeated, where Slurm has a shorter way to say it


class Cell(NamedTuple):
    """One kind of limit, under the heading that `sacctmgr show qos` gives it."""

    column: str
    tres: str = ""

    @property
    def is_inherited(self) -> bool:
        """Whether an account's value is a default for its users, as opposed to their total."""
        return self.column.startswith("Max")

    @property
    def is_generic(self) -> bool:
        """Whether it counts a resource that sacctmgr knows only once slurmctld has run."""
        return "/" in self.tres

    def option(self, *, on_qos: bool) -> str:
        """Its name on sacctmgr's command line."""
        name = self.column.replace("Submit", "SubmitJobs").replace("PA", "PerAccount")
        name = name.replace("PU", "PerUser" if on_qos else "")
        return f"{name}PerJob" if name in ("MaxTRES", "MinTRES", "MaxTRESMins") else name

    def value(self, amount: int) -> str:
        if self.tres:
            return f"{self.tres}={amount}{'M' if self.tres == 'mem' else ''}"
        return clock_time(amount) if self.column == "MaxWall" else str(amount)


@attrs.define
class Row:
    """A QOS or an association."""

    name: str  # of the QOS, the account or the user
    is_qos: bool = False
    limits: dict[Cell, Setting[int]] = attrs.field(factory=dict)  # times are in minutes
    fields: dict[str, str] = attrs.field(factory=dict)  # the rest, by sacctmgr's option
    flags: set[str] = attrs.field(factory=set)
    granted: int = 0  # of a user: its subset of `Draft.levels`

    def limit(self, cell: Cell, amount: Setting[int]) -> None:
        """Where two settings meet in one cell, the tighter stands for both."""
        amount = attrs.evolve(amount, value=min(amount.value, LARGEST))
        tighter = max if cell.column.startswith("Min") else min
        self.limits[cell] = tighter(self.limits.get(cell, amount), amount, key=lambda each: each.value)

    def spelled(self, cell: Cell, amount: int) -> str:
        return f"{cell.option(on_qos=self.is_qos)}={cell.value(min(amount, LARGEST))}"


class Seat(NamedTuple):
    """A user in an account, by the source's names. The user DEFAULT stands for anyone added later."""

    user: str
    account: str  # or the group that stands in for one; empty for a job with none


@attrs.define
class PartitionLine:
    name: str
    job_class: str  # the source's
    area: str  # the source's partition, where each gets a Slurm partition of its own
    nodes: frozenset[str]  # by the source's names
    qos: Row | None = None
    job_qos: int = 0  # the subset of `Draft.levels` that its jobs may have
    accounts: frozenset[str] | None = None  # those that may enter; None: all
    fields: dict[str, str] = attrs.field(factory=dict)
    why_closed: list[str] = attrs.field(factory=list)

    @property
    def is_open(self) -> bool:
        return not self.why_closed

    def close(self, state: str, why: str) -> None:
        """DOWN starts no job, DRAIN takes none, and INACTIVE does neither."""
        self.fields["State"] = state if self.fields.get("State", state) == state else "INACTIVE"
        self.why_closed.append(why)


@attrs.define
class Setup:
    """Keys are the source's names."""

    settings: dict[str, str] = attrs.field(factory=dict)
    nodes: dict[str, dict[str, str]] = attrs.field(factory=dict)
    partitions: list[PartitionLine] = attrs.field(factory=list)
    of_class: dict[str, list[PartitionLine]] = attrs.field(factory=dict)  # the same, by class
    job_qos: dict[str, Row] = attrs.field(factory=dict)
    class_qos: dict[str, Row] = attrs.field(factory=dict)
    root: Row = attrs.field(factory=lambda: Row("root"))
    accounts: dict[str, Row] = attrs.field(factory=dict)  # DEFAULT stands for any added later
    parents: dict[str, str] = attrs.field(factory=dict)  # of the accounts that are not just below root
    users: dict[Seat, Row] = attrs.field(factory=dict)
    commands: dict[str, list[str]] = attrs.field(factory=dict)  # for scontrol, by reservation
    backfill_window: int = 0  # in minutes
    routes: dict[str, list[PartitionLine]] = attrs.field(factory=dict)  # where a class passes its jobs on to
    groups: dict[str, list[str]] = attrs.field(factory=dict)  # Unix groups to be made, by Slurm's names

    def ancestry(self, account: str) -> Iterator[str]:
        """An account, its parent, and so on up to below root."""
        yield account
        while account := self.parents.get(account, ""):
            yield account

    def all_qos(self) -> list[Row]:
        """Two of the source's may have become one."""
        return list({row.name: row for row in (*self.job_qos.values(), *self.class_qos.values())}.values())


def minutes(seconds: int) -> int:
    return -(-seconds // 60)


def clock_time(whole_minutes: int) -> str:
    days, rest = divmod(whole_minutes, 24 * 60)
    return f"{f'{days}-' if days else ''}{rest // 60:02}:{rest % 60:02}:00"


def comma_list(names: Iterable[str]) -> str:
    return ",".join(sorted(set(names)))


def host_range(names: Iterable[str]) -> str:
    """Only the last number of a name is folded."""
    from ClusterShell.NodeSet import RESOLVER_NOGROUP, NodeSet

    unique = set(names)
    numbered = {name for name in unique if any(map(str.isdigit, name))}
    folded = NodeSet(",".join(numbered), resolver=RESOLVER_NOGROUP, fold_axis=[-1])
    return ",".join(filter(None, [str(folded), *sorted(unique - numbered)]))
