"""Keeps off the lists the waiting jobs that are past an idle limit, taking jobs in priority order."""

from collections import defaultdict
from collections.abc import Collection
from heapq import heapify, heappop, heappush
from math import inf

from moabsim.policy.model import HIGHEST_PRIORITY
from moabsim.sim.jobs.lanes import Entry, Lane
from moabsim.sim.jobs.queue import Queue
from moabsim.sim.jobs.shapes import Check, Profile, Sum
from moabsim.sim.jobs.tallies import Usage
from moabsim.sim.options import HARD
from moabsim.sim.shortcuts.ranking import ROUNDING


class IdleLimits:
    def __init__(
        self,
        profiles: Collection[Profile],
        queue: Queue,
        usage: Usage,
        first_tier: int,
        *,
        exempts_reserved: bool,
    ) -> None:
        self.queue = queue
        self.usage = usage
        self.first_tier = first_tier
        self.exempts_reserved = exempts_reserved
        ranker, clocks = queue.ranker, queue.ranker.clocks
        self.poll_interval = ranker.fairshare.poll_interval
        # Then a refused job's priority stands still and a listed job's never falls, fairshare aside.
        self.may_last = (
            ranker.ceilings.bounded
            and (clocks.restarts or clocks.pauses)
            and self.poll_interval > 0
            and not (clocks.lag or exempts_reserved or (ranker.penalises and usage.dwindling))
        )
        numbers: dict[tuple[Sum, ...], int] = {(): 0}
        self.fairshare_of = {
            profile: numbers.setdefault(tuple(s for s in profile.formula if s.is_fairshare), len(numbers))
            for profile in profiles
        }

    def binding_pools(self) -> set[int]:
        """An idle limit that all the waiting jobs together do not reach needs no ranking."""
        waiting = self.usage.waiting
        return {
            check.pool
            for lane in self.queue.lanes
            for checks in lane.shape.idle
            for check in checks
            if waiting[check.pool] > check.room + check.wanted
        }

    def apply(self, binding: set[int], barred: Collection[Lane]) -> float:
        """Returns the leeway: while no job arrives, starts or ends, later polls would find the same
        unless fairshare moves a priority by so much."""
        hard = self._narrow(binding, barred, hard_list=True)
        soft = self._narrow(binding, barred, hard_list=False)
        leeway = self._leeway(*hard, HARD) if self.may_last else 0
        leeway = leeway and min(leeway, self._leeway(*soft, self.first_tier))
        return inf if leeway > self.queue.ranker.ceilings.per_share else leeway

    def _narrow(
        self, binding: set[int], barred: Collection[Lane], *, hard_list: bool
    ) -> tuple[list[Entry], list[tuple[Entry, Check]], dict[int, int]]:
        """Returns the jobs kept, those refused, and the tally of those kept."""
        queue, entry = self.queue, self.queue.ranker.entry
        tier = HARD if hard_list else self.first_tier
        exempt = {lane for lane in queue.lanes if lane.reservation} if self.exempts_reserved else set()
        walk = [
            lane.entry or entry(lane)
            for lane in queue.lanes
            if ((lane.accrues if hard_list else lane.on_soft) or lane in exempt)
            and lane not in barred
            and not binding.isdisjoint(lane.shape.profile.pools)
        ]
        heapify(walk)
        for lane in exempt:
            lane.accrues = True
        kept, refused = [], []
        tally: dict[int, int] = defaultdict(int)
        while walk:
            turn = heappop(walk)
            lane = turn[2]
            for check in () if lane in exempt else lane.shape.idle[tier]:
                if tally[check.pool] > check.room:
                    lane.idle_blocker = lane.idle_blocker or (check, tier, tally[check.pool])
                    if hard_list:
                        lane.on_hard = lane.accrues = False
                    else:
                        lane.on_soft = False
                    refused.append((turn, check))
                    break
            else:
                kept.append(turn)
                for pool, amount in lane.shape.charges:
                    tally[pool] += amount
                if len(lane.jobs) > 1 and (rest := queue.split(lane)):
                    heappush(walk, entry(rest))
        return kept, refused, tally

    def _leeway(
        self, kept: list[Entry], refused: list[tuple[Entry, Check]], tally: dict[int, int], tier: int
    ) -> float:
        """0 unless those kept would be kept in any order, and no refused job gains on one of them."""
        ranker, fairshare_of = self.queue.ranker, self.fairshare_of
        queue_time, now = ranker.clocks.queue_time, ranker.now
        ahead: defaultdict[int, list[Entry]] = defaultdict(list)
        for turn in kept:
            _, job, lane = turn
            if not lane.accrues and queue_time(lane, job, now) > self.poll_interval:
                return 0  # its clock is about to be set back
            for check in lane.shape.idle[tier]:
                if tally[check.pool] > check.room + check.wanted:
                    return 0
            for pool in lane.shape.profile.pools:
                ahead[pool].append(turn)
        rivals = {
            pool: (
                ahead[pool][-1],
                max(job for _, job, _ in ahead[pool]),
                {fairshare_of[lane.shape.profile] for _, _, lane in ahead[pool]},
            )
            for pool in {check.pool for _, check in refused} & ahead.keys()
        }
        leeway = inf
        for turn, check in refused:
            rank, job, lane = turn
            if lane.accrues or queue_time(lane, job, now) < self.poll_interval:
                return 0
            if check.pool not in rivals:
                continue
            lowest, youngest, fairshares = rivals[check.pool]
            own = fairshare_of[lane.shape.profile]
            if fairshares != {own} or turn < lowest:
                return 0
            # Fairshare moves both alike, but rounding or a bound may bring a tie, which the older wins.
            if own and rank - lowest[0] < (ROUNDING if job < youngest else 1):
                return 0
            if own and job < youngest:
                leeway = min(
                    leeway, -lowest[0] - ranker.lowest - ROUNDING, HIGHEST_PRIORITY + rank - ROUNDING
                )
        return max(leeway, 0)
