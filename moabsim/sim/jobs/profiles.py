"""Turns each set of credentials into a profile. Sets that the scheduler would treat alike share one."""

from collections import defaultdict
from collections.abc import Collection, Hashable

from moabsim.policy.entitlements import Entitlements
from moabsim.policy.moab.admission import entitlements
from moabsim.policy.model import (
    Credentials,
    Limit,
    Measure,
    Member,
    NodeAccess,
    Policy,
    Stage,
    TargetKind,
)
from moabsim.sim.jobs.fairshare import EVERYBODY
from moabsim.sim.jobs.formula import formula_for
from moabsim.sim.jobs.shapes import Profile, Sum
from moabsim.sim.jobs.tallies import Pool
from moabsim.sim.nodes.bookings import ENDLESS
from moabsim.sim.nodes.machine import EXCLUSIVE_ACCESS, Machine
from moabsim.workload.model import Cluster

CAPS = (TargetKind.CAP_SECONDS, TargetKind.CAP_PERCENT)


class Profiles:
    def __init__(
        self, policy: Policy, cluster: Cluster, machine: Machine, holders: Collection[Credentials]
    ) -> None:
        self.policy = policy
        self.rights = {credentials: entitlements(policy, credentials) for credentials in holders}
        self.pool_numbers: dict[Pool, int] = {}
        self.account_numbers: dict[Member, int] = {("", ""): EVERYBODY}
        # The cluster's own generic resources behave as limits on all jobs together.
        self.global_limits = tuple(
            Limit(
                "GRES",
                Stage.ACTIVE,
                Measure.GRES,
                (),
                count,
                count,
                policy.global_gres.span,
                name,
                "Licenses",
            )
            for name, count in (dict(cluster.gres) | dict(policy.global_gres.value)).items()
        )
        self.tenants_matter = machine.ruled or any(
            rights.node_access.value not in (NodeAccess.SHARED, *EXCLUSIVE_ACCESS)
            for rights in self.rights.values()
        )

        # A job counts towards a pool that only limits others, so every pool must be known first.
        formulas = {}
        for credentials, rights in self.rights.items():
            formulas[credentials] = formula_for(policy, rights, self._account, self._pool)
            for limit in (*rights.limits, *self.global_limits):
                self.pool_of(limit)
            for target in rights.fairshare:
                if target.kind in CAPS:
                    self._account(target.owner)
        self.pools = list(self.pool_numbers)
        self._pools_by_member: defaultdict[Member | None, list[int]] = defaultdict(list)
        for pool, number in self.pool_numbers.items():
            self._pools_by_member[pool.scope[0] if pool.scope else None].append(number)

        self.distinct: dict[Hashable, Profile] = {}
        self.of = {held: self._profile(rights, formulas[held]) for held, rights in self.rights.items()}

    def pool_of(self, limit: Limit) -> int:
        return self._pool(Pool(limit.scope, limit.measure, limit.resource))

    def _pool(self, pool: Pool) -> int:
        return self.pool_numbers.setdefault(pool, len(self.pool_numbers))

    def _account(self, member: Member) -> int:
        return self.account_numbers.setdefault(member, len(self.account_numbers))

    def _profile(self, rights: Entitlements, formula: tuple[Sum, ...]) -> Profile:
        members = rights.memberships
        pools = tuple(
            sorted(
                number
                for member in (None, *members)
                for number in self._pools_by_member.get(member, ())
                if members.issuperset(self.pools[number].scope)
            )
        )
        accounts = sorted(
            self.account_numbers[member] for member in members if member in self.account_numbers
        )
        charged = (EVERYBODY, *accounts) if len(self.account_numbers) > 1 else ()
        caps = tuple((self._account(cap.owner), cap) for cap in rights.fairshare if cap.kind in CAPS)
        overrun = ENDLESS if rights.overrun.value is None else rights.overrun.value
        owns = tuple(
            number
            for number, reservation in enumerate(self.policy.standing)
            if reservation.owner_preempts and reservation.owner in members
        )
        likeness = (
            (formula, pools, charged, caps, overrun, owns),
            (rights.limits, rights.flags, rights.bucket, rights.preempt_policy, rights.node_formula),
            (rights.confined_to, rights.partitions, rights.node_access),
            rights.credentials if self.tenants_matter else None,
        )
        return self.distinct.setdefault(
            likeness, Profile(rights, formula, pools, charged, caps, overrun, owns)
        )
