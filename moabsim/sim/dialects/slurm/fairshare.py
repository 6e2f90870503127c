"""Usage that decays by a half-life, and the fairshare factors that Slurm works out from it."""

from collections import Counter
from collections.abc import Mapping
from math import inf, log
from typing import Self

from moabsim.policy.model import Credential, Kind, Policy
from moabsim.policy.model.tree import BRANCH, Branch
from moabsim.policy.slurm.resources import BILLING
from moabsim.sim.jobs.fairshare import EQUIVALENT_SCALE, EVERYBODY, FairshareUsage
from moabsim.sim.jobs.shapes import Shape


class HalfLifeUsage(FairshareUsage):
    """A window is one PriorityCalcPeriod. The factors go by `past`, and so hold until it ends."""

    def __init__(
        self,
        policy: Policy,
        numbers: Mapping[Credential, int],
        begin: int,
        listed: Mapping[str, float] | None,
    ) -> None:
        """`listed` is all the usage until `begin`, by branch, where that is known."""
        super().__init__(policy.fairshare, len(numbers), 0, begin)
        assert policy.accounting is not None
        self.accounting, self.tree, self.numbers = policy.accounting, policy.tree, numbers
        self.scale = EQUIVALENT_SCALE
        self.listed, self.listed_weight = listed, float(self.scale)
        users = (branch for branch in self.tree.branches.values() if branch.kind is Kind.USER)
        self.users_below = Counter(above.key for user in users for above in self.tree.path(user.key))
        self.all_users = sum(self.users_below[top.key] for top in self.tree.children(""))
        # For this window:
        self.factors: dict[str, float] = {}
        self.levels: dict[str, list[tuple[float, Branch]]] = {}

    def copy(self) -> Self:
        twin = super().copy()
        twin.past, twin.factors, twin.levels = self.past.copy(), {}, {}
        return twin

    def rate_of(self, shape: Shape, speed: float = 1) -> int:
        qos = self.accounting.qos.get(shape.credentials.qos)
        return round(
            dict(shape.gres).get(BILLING, shape.procs) * (qos.usage_factor if qos else 1) * self.scale
        )

    def charge_earlier(self, shape: Shape, start: int, end: int, speed: float = 1) -> None:
        if self.listed is not None:
            return
        rate, edge = self.rate_of(shape), self._edge(self.window)
        older = self._decayed(edge - min(start, edge)) - self._decayed(edge - min(end, edge))
        for member in shape.profile.charged:
            self.past[member] += rate * older
            self.offset[member] += rate * (max(end, edge) - max(start, edge))

    def add_up_past(self) -> None:
        self.factors, self.levels = {}, {}

    def _move_to(self, window: int) -> None:
        """No rate has changed since the open window."""
        edge, later = self._edge(self.window + 1), window - self.window - 1
        decay, kept, added = self.decay, self.decay**later, self._decayed(later * self.length)
        fresh = self._decayed(self.length) / self.length
        self.past = [
            (past * decay + (offset + rate * edge) * fresh) * kept + rate * added
            for past, offset, rate in zip(self.past, self.offset, self.rate, strict=True)
        ]
        self.listed_weight *= decay * kept
        self._open(window)
        self.add_up_past()

    def _decayed(self, seconds: int) -> float:
        """What is left of the last so many seconds."""
        if self.decay == 1:
            return seconds
        return float(self.decay ** (seconds / self.length) - 1) * self.length / log(self.decay)

    def factor(self, branch: str) -> float:
        """Of a user's association: from 0 to 1."""
        if branch not in self.factors:
            classic = "no_fair_tree" in self.accounting.multifactor.flags
            self.factors[branch] = (self._classic if classic else self._fair_tree)(self.tree.path(branch))
        return self.factors[branch]

    def _fair_tree(self, path: list[Branch]) -> float:
        """The user's rank. Accounts that tie pool their children, and a user ties with the best of those."""
        ahead = tied = 0
        accounts = [""]
        for own in path:
            level = [each for account in accounts for each in self._level(account)]
            standing = next(value for value, branch in level if branch is own)
            if better := sum([self.users_below[branch.key] for value, branch in level if value > standing]):
                ahead, tied = ahead + tied + better, 0
            equals = [branch for value, branch in level if value == standing]
            accounts = [branch.key for branch in equals if branch.kind is Kind.ACCOUNT]
            tied += len(equals) - len(accounts)
        return 1 - ahead / self.all_users

    def _level(self, account: str) -> list[tuple[float, Branch]]:
        """Each child, with sshare's LevelFS: its part of the shares over its part of the usage."""
        if account not in self.levels:
            whole, level = self._usage(account), []
            for child in self.tree.children(account):
                share, used = self.tree.share(child.key), self._usage(child.key)
                if child.key in self.accounting.multifactor.with_parent:
                    level.append((inf, child))
                else:
                    level.append((share and (share * whole / used if used else inf), child))
            self.levels[account] = level
        return self.levels[account]

    def _classic(self, path: list[Branch]) -> float:
        rules, total = self.accounting.multifactor, self._usage("")
        below_root = [each for each in path if each.key != "root" and each.key not in rules.with_parent]
        share, effective = 1.0, 0.0
        for depth, branch in enumerate(below_root):
            part, used = self.tree.share(branch.key), self._usage(branch.key) / total if total else 0
            share, effective = share * part, used + (effective - used) * part if depth else used
        return float(2 ** (-effective / share / rules.dampening)) if share else 0

    def _usage(self, key: str) -> float:
        """The whole tree has the key ""."""
        member = self.numbers.get((BRANCH, key)) if key else EVERYBODY
        used = self.past[member] if member is not None and member < len(self.past) else 0
        return used + self.listed.get(key or "root", 0) * self.listed_weight if self.listed else used
