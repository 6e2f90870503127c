"""What running and waiting jobs count for against limits."""

from collections import defaultdict
from copy import copy
from heapq import heappop, heappush
from typing import Self

from moabsim.policy.model import Measure
from moabsim.sim.jobs.counting import Counting
from moabsim.sim.jobs.shapes import Limits, LimitTest, Shape
from moabsim.sim.nodes.claims import Claim
from moabsim.sim.nodes.masks import mask_of
from moabsim.sim.nodes.timeline import Timeline


class Tallies:
    def __init__(self, counting: Counting, timeline: Timeline, *, counts_waiting: bool) -> None:
        self.counting = counting
        self.counts_waiting = counts_waiting
        self.timeline = timeline
        # Running jobs count for `base - decay * now`, since MAXPS and MAXWC count the time that is left.
        self.base: defaultdict[int, int] = defaultdict(int)
        self.decay: defaultdict[int, int] = defaultdict(int)
        self.waiting: defaultdict[int, int] = defaultdict(int)
        self.with_time_left: dict[int, tuple[Claim, Limits]] = {}  # by job
        self.walltime_ends: list[tuple[int, int]] = []  # a heap, of those jobs
        self.tenants: dict[int, dict[int, int]] = {}  # by node tally: the jobs on each of its shared nodes

    def copy(self, timeline: Timeline) -> Self:
        twin = copy(self)
        twin.timeline = timeline
        twin.base, twin.decay, twin.waiting = self.base.copy(), self.decay.copy(), self.waiting.copy()
        twin.with_time_left, twin.walltime_ends = self.with_time_left.copy(), self.walltime_ends.copy()
        twin.tenants = {tally: nodes.copy() for tally, nodes in self.tenants.items()}
        return twin

    def in_use(self, tally: int) -> int:
        return self.base[tally] - self.decay[tally] * self.timeline.now

    def all_in_use(self) -> defaultdict[int, int]:
        totals = self.base.copy()
        for tally in filter(self.decay.get, self.decay):
            totals[tally] = self.in_use(tally)
        return totals

    def blocker(self, shape: Shape, tier: int) -> LimitTest | None:
        """The first active limit that the job would pass if it started now."""
        base = self.base
        for test in shape.limits.active[tier]:
            tally = test.tally
            if base[tally] > test.room and base[tally] - self.decay[tally] * self.timeline.now > test.room:
                if self.counting.reuses_nodes and tally in shape.limits.by_node:
                    counted = self.shared_nodes(tally)
                    reused = self.counting.reusable_nodes(self.timeline, shape, counted, test.wanted)
                    test = LimitTest(tally, test.room + reused, test.wanted - reused, test.limit)
                    if base[tally] <= test.room:
                        continue
                return test
        return None

    def exceeds(self, shape: Shape, tier: int) -> bool:
        """Whether a running job, which the tallies already count, is past a limit."""
        for test in shape.limits.active[tier]:  # noqa: SIM110 - a generator is slower
            if self.in_use(test.tally) > test.room + test.wanted:
                return True
        return False

    def amount(self, shape: Shape, claim: Claim, tally: int) -> int:
        """What a running job counts for now."""
        for each, measure in shape.limits.by_time_left:
            if each == tally:
                return self._rate(claim, shape.limits, tally, measure) * max(0, claim.end - self.timeline.now)
        return shape.limits.charges.get(tally, 0)

    def shared_nodes(self, tally: int) -> int:
        return mask_of(self.tenants.get(tally, ()))

    def count_waiting(self, limits: Limits, jobs: int) -> None:
        waiting = self.waiting
        for tally, amount in limits.charges.items() if self.counts_waiting else ():
            waiting[tally] += jobs * amount

    def count_running(self, limits: Limits, claim: Claim, sign: int) -> None:
        base = self.base
        for tally, amount in limits.fixed:
            base[tally] += sign * amount
        for tally in limits.by_node:
            self._count_nodes(tally, claim, sign)
        if not limits.by_time_left:
            return
        if sign > 0:
            self.with_time_left[claim.job] = claim, limits
            heappush(self.walltime_ends, (claim.end, claim.job))
            self._count_time_left(claim, limits, 1)
        elif counted := self.with_time_left.pop(claim.job, None):
            self._count_time_left(*counted, -1)

    def advance(self) -> None:
        """A job past its walltime has no time left, rather than less than none."""
        now, ends = self.timeline.now, self.walltime_ends
        while ends and ends[0][0] <= now:
            job = heappop(ends)[1]
            if (counted := self.with_time_left.get(job)) and counted[0].end <= now:
                self._count_time_left(*self.with_time_left.pop(job), -1)

    def _rate(self, claim: Claim, limits: Limits, tally: int, measure: Measure) -> int:
        if measure is Measure.GRES_SECONDS:
            return limits.charges[tally] // claim.footprint.walltime
        return 1 if measure is Measure.WC else self.counting.procs_held(claim)

    def _count_time_left(self, claim: Claim, limits: Limits, sign: int) -> None:
        for tally, measure in limits.by_time_left:
            rate = sign * self._rate(claim, limits, tally, measure)
            self.base[tally] += rate * claim.end
            self.decay[tally] += rate

    def _count_nodes(self, tally: int, claim: Claim, sign: int) -> None:
        """A node that two of the tally's jobs share counts once."""
        tenants = self.tenants.setdefault(tally, {})
        before = len(tenants)
        for node in claim.shared:
            tenants[node] = tenants.get(node, 0) + sign
            if not tenants[node]:
                del tenants[node]
        self.base[tally] += sign * claim.whole.bit_count() + len(tenants) - before
