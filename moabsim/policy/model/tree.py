"""The account tree: Moab's share tree, and Slurm's associations."""

from collections.abc import Mapping
from functools import cached_property

import attrs

from moabsim.diagnostics import Span
from moabsim.policy.model.basics import Credential, Kind, Setting
from moabsim.policy.model.credentials import CredentialConfig

BRANCH = "account tree"
"""The kind of membership that a job has in each branch on its path."""


@attrs.frozen
class Branch:
    """An account, or a user under one."""

    key: str  # unique, where a name need not be
    kind: Kind
    name: str
    parent: str  # a key; "" at the top
    shares: Setting[float]
    span: Span | None
    config: CredentialConfig = attrs.field(factory=CredentialConfig)  # Moab's limits and grants
    partition: str = ""  # of one of Moab's tops: the partition that it serves, if not all

    @property
    def member(self) -> Credential:
        """Usage and limits that are counted for this add up all that lies below."""
        return BRANCH, self.key


@attrs.frozen
class TreeRules:
    """How Moab uses its share tree."""

    multiplier: Setting[float] = attrs.field(default=Setting(1.0))  # from one level to the next below
    required: Setting[bool] = attrs.field(default=Setting(False))  # a job with no place may not run
    user_required: Setting[bool] = attrs.field(default=Setting(False))  # its place must be its user's own
    most_specific_limit: Setting[bool] = attrs.field(default=Setting(False))


@attrs.frozen
class AccountTree:
    branches: Mapping[str, Branch] = attrs.field(factory=dict)  # by key, in the order written

    def path(self, key: str) -> list[Branch]:
        """From the top down to this branch. Empty for an unknown key."""
        path = []
        while branch := self.branches.get(key):
            path.append(branch)
            key = branch.parent
        return path[::-1]

    def children(self, key: str) -> list[Branch]:
        """Those of "" are the tops."""
        return self._children.get(key, [])

    def named(self, kind: Kind, name: str) -> list[Branch]:
        return self._by_name.get((kind, name), [])

    def share(self, key: str) -> float:
        """Its fraction of the shares of its siblings and itself."""
        branch = self.branches[key]
        total = self._shares_below[branch.parent]
        return branch.shares.value / total if total else 0

    @cached_property
    def _children(self) -> dict[str, list[Branch]]:
        children: dict[str, list[Branch]] = {}
        for branch in self.branches.values():
            children.setdefault(branch.parent, []).append(branch)
        return children

    @cached_property
    def _by_name(self) -> dict[Credential, list[Branch]]:
        by_name: dict[Credential, list[Branch]] = {}
        for branch in self.branches.values():
            by_name.setdefault((branch.kind, branch.name), []).append(branch)
        return by_name

    @cached_property
    def _shares_below(self) -> dict[str, float]:
        return {key: sum(child.shares.value for child in below) for key, below in self._children.items()}
