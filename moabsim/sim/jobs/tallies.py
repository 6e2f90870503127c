"""What running and waiting jobs count for against limits."""

from collections import Counter
from collections.abc import Sequence
from heapq import heappop, heappush
from typing import NamedTuple

from moabsim.policy.dialect import Behaviour, Dialect
from moabsim.policy.model import Measure, Member
from moabsim.sim.jobs.shapes import Check, Shape
from moabsim.sim.nodes.claims import Claim, Free
from moabsim.sim.nodes.masks import mask_of, refine
from moabsim.sim.nodes.timeline import Timeline

DWINDLING = (Measure.PS, Measure.WC)
"""These count what is left of a job's walltime, so they fall as it runs."""


class Pool(NamedTuple):
    """A total that some limit or priority looks at."""

    scope: tuple[Member, ...]
    measure: Measure
    resource: str = ""


class Usage:
    def __init__(self, dialect: Dialect, pools: Sequence[Pool], timeline: Timeline) -> None:
        self.timeline = timeline
        self.as_placed = dialect.has(Behaviour.NODES_AS_PLACED)
        # Running jobs hold `base - decay * now` of a pool.
        self.base = [0] * len(pools)
        self.decay = [0] * len(pools)
        self.waiting = [0] * len(pools)
        self.followers: list[set[int]] = []
        self.dwindling = {
            number: pool.measure for number, pool in enumerate(pools) if pool.measure in DWINDLING
        }
        self.expiries: list[tuple[int, int, int]] = []
        self.unexpired: dict[tuple[int, int], Claim] = {}
        self.node_pools = {
            number: _NodesHeld()
            for number, pool in enumerate(pools)
            if pool.measure is Measure.NODE and not dialect.has(Behaviour.NODES_AS_ASKED)
        }

    def follow_changes(self) -> set[int]:
        """A set, for the caller to clear, that gains the pools of each job that starts or ends."""
        self.followers.append(set())
        return self.followers[-1]

    def in_use(self, pool: int) -> int:
        return self.base[pool] - self.decay[pool] * self.timeline.now

    def blocker(self, shape: Shape, tier: int) -> Check | None:
        """The first active limit that the job would pass if it started now."""
        for check in shape.active[tier]:
            pool = check.pool
            # `base` is never below what is in use, and for most pools it is just that.
            if self.base[pool] > check.room and self.in_use(pool) > check.room:
                if self.as_placed and pool in self.node_pools:
                    reused = self._reusable_nodes(shape, pool, check.wanted)
                    check = Check(pool, check.room + reused, check.wanted - reused, check.limit)
                    if self.base[pool] <= check.room:
                        continue
                return check
        return None

    def exceeds(self, shape: Shape, tier: int) -> bool:
        """Whether a running job, which the pools already count, is past a limit."""
        return any(self.in_use(check.pool) > check.allowed for check in shape.active[tier])

    def amount(self, claim: Claim, pool: int) -> int:
        """What a running job counts for now."""
        if pool in self.dwindling:
            return self._rate(claim, pool) * max(0, claim.end - self.timeline.now)
        return dict(claim.shape.charges).get(pool, 0)

    def counted_in(self, pool: int) -> list[Claim]:
        return [claim for _, _, claim in self.timeline.running if pool in claim.shape.profile.pools]

    def count_waiting(self, shape: Shape, jobs: int) -> None:
        for pool, amount in shape.charges:
            self.waiting[pool] += jobs * amount

    def count_running(self, claim: Claim, sign: int) -> None:
        for changed in self.followers:
            changed.update(claim.shape.profile.pools)
        for pool, amount in claim.shape.charges:
            if pool in self.node_pools:
                self.base[pool] = self.node_pools[pool].count(claim, sign)
            elif pool not in self.dwindling:
                self.base[pool] += sign * amount
        if not self.dwindling:
            return
        if sign < 0:
            self._expire(claim.job, claim.start)
        else:
            self.unexpired[claim.job, claim.start] = claim
            heappush(self.expiries, (claim.end, claim.job, claim.start))
            self._count_time_left(claim, 1)

    def advance(self, now: int) -> None:
        """A job past its walltime has no time left, rather than less than none."""
        while self.expiries and self.expiries[0][0] <= now:
            self._expire(*heappop(self.expiries)[1:])

    def counted_nodes_first(self, shape: Shape, at: int, free: Free, nodes: int) -> list[int]:
        groups = [nodes]
        for check in shape.active[-1]:
            if held := self.node_pools.get(check.pool):
                sharing = mask_of(held.shared)
                groups = refine(groups, (sharing, ~sharing))
        return groups

    def _reusable_nodes(self, shape: Shape, pool: int, wanted: int) -> int:
        """How many of the job's nodes could be ones that the pool holds already."""
        held = mask_of(self.node_pools[pool].shared) & sum(shape.demand.areas)
        offers, total = self.timeline.offers(shape, held)
        return wanted if total >= shape.procs else min(wanted - 1, sum(m.bit_count() for m, _ in offers))

    def _rate(self, claim: Claim, pool: int) -> int:
        if self.dwindling[pool] is Measure.WC:
            return 1
        return claim.procs if self.as_placed else claim.shape.procs

    def _expire(self, job: int, start: int) -> None:
        if claim := self.unexpired.pop((job, start), None):
            self._count_time_left(claim, -1)

    def _count_time_left(self, claim: Claim, sign: int) -> None:
        for pool in claim.shape.profile.pools:
            if pool in self.dwindling:
                rate = sign * self._rate(claim, pool)
                self.base[pool] += rate * claim.end
                self.decay[pool] += rate


class _NodesHeld:
    """Distinct nodes: one that two jobs of the pool share counts once."""

    def __init__(self) -> None:
        self.whole = 0
        self.shared: Counter[int] = Counter()

    def count(self, claim: Claim, sign: int) -> int:
        self.whole += sign * claim.whole.bit_count()
        for node in claim.shared:
            self.shared[node] += sign
            if not self.shared[node]:
                del self.shared[node]
        return self.whole + len(self.shared)
