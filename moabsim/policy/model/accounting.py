"""Slurm's partitions, QOS levels and association tree, which take the place of Moab's credential lines."""

from collections.abc import Iterator, Mapping

import attrs

from moabsim.diagnostics import Span
from moabsim.policy.model.basics import Kind, Setting
from moabsim.policy.model.credentials import Names
from moabsim.policy.model.limits import Bound, Limit
from moabsim.policy.model.scheduling import NodeAccess
from moabsim.policy.model.tree import BRANCH as BRANCH


@attrs.frozen
class Total:
    """A limit whose scope is filled in for each job."""

    limit: Limit
    per: Kind | None = None  # each user, or each account, has a total of its own


@attrs.frozen
class Quota:
    """The limits of a QOS or an association. Those under one key are of one kind, and hide each other."""

    totals: Mapping[str, Total] = attrs.field(factory=dict)
    bounds: Mapping[str, Bound] = attrs.field(factory=dict)


@attrs.frozen
class Qos:
    name: str
    span: Span | None = None
    quota: Quota = Quota()
    priority: int = 0
    flags: frozenset[str] = frozenset()  # in lower case


@attrs.frozen
class Association:
    """A user in an account or, with no user, the account itself. What it inherits is filled in."""

    account: str
    user: str
    partition: str
    parent: str  # of an account
    span: Span
    quota: Quota
    priority: int | None
    qos_list: tuple[str, ...]
    default_qos: str


@attrs.frozen
class Partition:
    name: str
    span: Span
    qos: str
    state: Setting[str]  # UP, DOWN, DRAIN or INACTIVE
    bounds: Mapping[str, Bound]  # by the QOS flag that lifts each
    capacity: tuple[Bound, ...]  # all its nodes and CPUs
    capacity_up: tuple[Bound, ...]  # those not down or drained, if any are
    allowed: Mapping[Kind, Names]
    denied: Mapping[Kind, Names]
    node_access: Setting[NodeAccess]
    priority: Setting[float]
    overrun: Setting[int | None]
    default_walltime: Setting[int] | None
    default_mem: Setting[int] | None


@attrs.frozen
class Accounting:
    partitions: Mapping[str, Partition]
    default_partition: str
    qos: Mapping[str, Qos]
    accounts: Mapping[str, Association]
    users: Mapping[str, tuple[Association, ...]]
    enforced: Setting[frozenset[str]]  # of associations, limits, qos and safe
    partition_limits_reject: bool

    def ancestry(self, account: str) -> Iterator[Association]:
        """An account, its parent, and so on up."""
        while found := self.accounts.get(account):
            yield found
            account = found.parent
