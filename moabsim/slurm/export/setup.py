"""The Slurm set-up being made: what slurm.conf and the accounting database are to hold."""

from collections.abc import Iterable
from typing import NamedTuple

import attrs

from moabsim.policy.model import Setting

LARGEST = 2**31 - 1  # sacctmgr takes a larger count without complaint, and stores something else


class Cell(NamedTuple):
    """One kind of limit, under the heading that `sacctmgr show qos` gives it."""

    column: str
    tres: str = ""

    @property
    def is_inherited(self) -> bool:
        """Whether an account's value is a default for its users, as opposed to their total."""
        return self.column.startswith("Max")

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
    nodes: list[str]  # by the source's names
    qos: Row | None = None
    job_qos: list[Row] = attrs.field(factory=list)  # those that its jobs may have
    fields: dict[str, str] = attrs.field(factory=dict)


@attrs.define
class Setup:
    """Keys are the source's names."""

    settings: dict[str, str] = attrs.field(factory=dict)
    nodes: dict[str, dict[str, str]] = attrs.field(factory=dict)
    partitions: list[PartitionLine] = attrs.field(factory=list)
    job_qos: dict[str, Row] = attrs.field(factory=dict)
    class_qos: dict[str, Row] = attrs.field(factory=dict)
    root: Row = attrs.field(factory=lambda: Row("root"))
    accounts: dict[str, Row] = attrs.field(factory=dict)  # DEFAULT stands for any added later
    users: dict[Seat, Row] = attrs.field(factory=dict)
    commands: dict[str, list[str]] = attrs.field(factory=dict)  # for scontrol, by reservation

    def all_qos(self) -> list[Row]:
        """Two of the source's may have become one."""
        return list({row.name: row for row in (*self.job_qos.values(), *self.class_qos.values())}.values())

    def beyond_simulation(self) -> list[str]:
        """The parts of it that a simulation of Slurm leaves out."""
        rows = (self.root, *self.all_qos(), *self.accounts.values(), *self.users.values())
        parts = {
            "fairshare": self.settings.get("PriorityWeightFairshare"),
            "preemption": self.settings.get("PreemptType"),
            "reservations": self.commands,
            "limits on accruing age": any("Accrue" in cell.column for row in rows for cell in row.limits),
            "lists of Unix groups": any("AllowGroups" in each.fields for each in self.partitions),
        }
        return [name for name, is_there in parts.items() if is_there]


def minutes(seconds: int) -> int:
    return -(-seconds // 60)


def clock_time(whole_minutes: int) -> str:
    days, rest = divmod(whole_minutes, 24 * 60)
    return f"{f'{days}-' if days else ''}{rest // 60:02}:{rest % 60:02}:00"


def comma_list(names: Iterable[str]) -> str:
    return ",".join(sorted(set(names)))


def host_range(names: Iterable[str]) -> str:
    """Only a number that ends a name is folded, since Slurm takes no text after a bracket."""
    from ClusterShell.NodeSet import RESOLVER_NOGROUP, NodeSet

    unique = set(names)
    numbered = {name for name in unique if name[-1].isdigit()}
    folded = NodeSet(",".join(numbered), resolver=RESOLVER_NOGROUP, fold_axis=[-1])
    return ",".join(filter(None, [str(folded), *sorted(unique - numbered)]))
