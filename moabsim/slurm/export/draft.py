"""An export under way: what it starts from, and what has been decided so far."""

from collections.abc import Iterator
from functools import cached_property

import attrs

from moabsim.policy.model import Kind, Policy, config_of
from moabsim.policy.model.credentials import DEFAULT, CredentialConfig
from moabsim.slurm.export.hosts import HostIndex
from moabsim.slurm.export.ledger import Ledger
from moabsim.slurm.export.names import Names
from moabsim.slurm.export.roster import Roster
from moabsim.slurm.export.setup import Row, Setup
from moabsim.slurm.export.subsets import Numbering
from moabsim.workload.model import Cluster, Node

NORMAL = "normal"  # the QOS that every Slurm database starts with


@attrs.frozen
class Draft:
    policy: Policy
    cluster: Cluster  # with what NODECFG says of each node
    roster: Roster
    names: Names = attrs.field(factory=Names)
    setup: Setup = attrs.field(factory=Setup)
    ledger: Ledger = attrs.field(factory=Ledger)

    @property
    def nodes(self) -> tuple[Node, ...]:
        return self.cluster.nodes

    @cached_property
    def node_named(self) -> dict[str, Node]:
        return {node.name: node for node in self.nodes}

    @cached_property
    def tracks_memory(self) -> bool:
        return all(node.mem for node in self.nodes)

    @cached_property
    def levels(self) -> Numbering:
        """Slurm's names of the QOS levels that jobs may ask for, once the rows are open."""
        return Numbering(row.name for row in self.setup.job_qos.values())

    @cached_property
    def whole_nodes(self) -> set[bool]:
        """Whether jobs have their nodes to themselves, in each partition, once those are made."""
        return {each.fields.get("OverSubscribe") == "EXCLUSIVE" for each in self.setup.partitions}

    @cached_property
    def subaccounts(self) -> dict[str, list[str]]:
        """Once the share tree is exported."""
        below: dict[str, list[str]] = {}
        for child, parent in self.setup.parents.items():
            below.setdefault(parent, []).append(child)
        return below

    @cached_property
    def users_in(self) -> dict[str, dict[str, Row]]:
        """The users' associations, by account and user."""
        users: dict[str, dict[str, Row]] = {}
        for seat, row in self.setup.users.items():
            users.setdefault(seat.account, {})[seat.user] = row
        return users

    @cached_property
    def hosts(self) -> HostIndex:
        return HostIndex(list(self.node_named))

    def config(self, kind: Kind, name: str) -> CredentialConfig:
        """A job that lacks a credential gets nothing from DEFAULT's."""
        return config_of(self.policy, (kind, name)) if name else CredentialConfig()

    def written(self, *kinds: str) -> Iterator[CredentialConfig]:
        """The settings of all credentials of these kinds that have a line."""
        return (config for (kind, _), config in self.policy.credentials.items() if kind in kinds)

    def job_qos(self) -> Iterator[tuple[Row, CredentialConfig]]:
        return ((row, self.config(Kind.QOS, name)) for name, row in self.setup.job_qos.items())

    def open_rows(self) -> None:
        """Give each QOS, account and user its name and an empty row."""
        names, setup = self.names, self.setup
        for qos in sorted(self.roster.qos, key=lambda name: name != NORMAL):
            if qos != DEFAULT:
                setup.job_qos[qos] = Row(names.of(Kind.QOS, qos), is_qos=True)
        normal = next((name for name, row in setup.job_qos.items() if row.name == NORMAL), None)
        if normal and self._is_plain(normal) and self._is_plain(DEFAULT):
            setup.job_qos[DEFAULT] = setup.job_qos[normal]
        else:
            setup.job_qos[DEFAULT] = Row(names.fresh(Kind.QOS, "default" if normal else NORMAL), is_qos=True)
        for account in filter(None, self.roster.accounts):
            setup.accounts[account] = Row(names.of(Kind.ACCOUNT, account))
        setup.accounts[""] = Row(names.fresh(Kind.ACCOUNT, "general"))
        setup.accounts[DEFAULT] = Row("NAME")
        for seat in self.roster.seats:
            name = "NAME" if seat.user == DEFAULT else names.of(Kind.USER, seat.user or "nobody")
            setup.users[seat] = Row(name)

    def _is_plain(self, qos: str) -> bool:
        config = self.config(Kind.QOS, qos)
        priority = config.priority if config.priority and config.priority.value else None
        return attrs.evolve(config, span=None, priority=priority) == CredentialConfig()
