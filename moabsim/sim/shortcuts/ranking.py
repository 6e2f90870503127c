"""Finds the top of the soft list without working out every priority, and says how long that order lasts."""

from collections.abc import Callable, Iterator, Sequence
from heapq import heapify, heappop, heappush
from itertools import chain
from math import inf
from typing import NamedTuple

from moabsim.policy.model import HIGHEST_PRIORITY
from moabsim.sim.jobs import terms
from moabsim.sim.jobs.lanes import Lane, Rank
from moabsim.sim.rules.priority import Ranker
from moabsim.sim.shortcuts.ceilings import ROUNDING, Ceiling, Ceilings
from moabsim.sim.shortcuts.overtaking import Overtaking
from moabsim.sim.state import State
from moabsim.sim.timer import NEVER

LOOSE = 4 * ROUNDING  # a ceiling that is further above a known priority is worth making again
FEW_LANES = 3  # too few to gain by their ceilings
MOST_LEADERS = 4  # the order of many is seldom sure


class Afresh:
    """Where nothing can be told of the order in advance."""

    def __init__(self, state: State, ranker: Ranker) -> None:
        self.state = state
        self.rank: Callable[[Lane], Rank] = ranker.rank

    def add(self, lane: Lane) -> None:
        pass

    def listed(self, lanes: Sequence[Lane]) -> None:
        pass

    def leaders(self) -> Sequence[Lane]:
        """Lanes that a walk in this poll would surely meet first, in that order."""
        return ()

    def soft_list(self) -> Iterator[Lane]:
        queue = self.state.queue
        return queue.best_first([lane for lane in queue.lanes if lane.on_soft], self.rank)

    def backfill_list(self, lanes: list[Lane]) -> Iterator[Lane]:
        """A lane is ranked only when its ceiling comes up, and if there are still processors for it."""
        free = self.state.timeline.free
        walk: list[Rank] = [(0, 0, lanes[0])] if len(lanes) == 1 else self._ranks_or_bounds(lanes)
        heapify(walk)
        while walk:
            _, job, lane = heappop(walk)
            if lane.procs > free.procs:
                continue
            if job < 0 and walk:
                heappush(walk, self.rank(lane))
                continue
            lane.split_off = None
            yield lane
            if (rest := lane.split_off) and rest.procs <= free.procs:
                heappush(walk, self.rank(rest) if walk else (0, 0, rest))

    def _ranks_or_bounds(self, lanes: list[Lane]) -> list[Rank]:
        """A bound has a negative number in place of the job's."""
        return [*map(self.rank, lanes)]

    def kept_until(self, horizon: int, count: int | None) -> int:
        """The last walk, or so many leaders, would be met in the same order. Past `horizon`, no matter."""
        return self.state.now


class ByAge(Afresh):
    """Where queue time alone decides and no clock ever stops, the order is that of submission."""

    def __init__(self, state: State) -> None:
        self.state = state
        self.rank = lambda lane: (0, lane.jobs[0], lane)
        self.met: list[Lane] = []  # in the last walk, but for those that it started

    def leaders(self) -> Sequence[Lane]:
        return self.met

    def soft_list(self) -> Iterator[Lane]:
        queue = self.state.queue
        self.met = []
        met = self.met
        while len(met) < len(queue.lanes):
            met.append(lane := queue.oldest_but(len(met)))
            yield lane
            if lane not in queue.lanes:
                met.pop()

    def kept_until(self, horizon: int, count: int | None) -> int:
        return NEVER


class Leader(NamedTuple):
    """A lane that the last walk met, with at least `base + slope * elapsed - per_share * growth`."""

    ceiling: Ceiling
    base: float
    slope: float
    follows: Lane | None  # the leader before it, if that stays ahead whatever happens


class ByCeilings(Afresh):
    """Works out only the priorities near the top; and not even those, while their leads are sure."""

    def __init__(self, state: State, overtaking: Overtaking) -> None:
        super().__init__(state, overtaking.ranker)
        self.overtaking = overtaking
        self.ranker = overtaking.ranker
        self.ceilings = Ceilings(overtaking)
        self.leading: dict[Lane, Leader] = {}  # in order; they are taken out of the ceilings
        self.met: list[Lane] = []  # in the last walk
        self.sure: list[Lane] = []  # the first of the leading lanes, which keep their places until:
        self.sure_until = -NEVER

    def add(self, lane: Lane) -> None:
        self.ceilings.of.pop(lane, None)
        self.leading.pop(lane, None)
        self.ceilings.newcomers[lane], self.sure_until = None, -NEVER

    def listed(self, lanes: Sequence[Lane]) -> None:
        for lane in lanes:
            if lane in self.leading:
                if not (lane.on_soft and lane.accrues):
                    self.add(lane)
            elif lane.on_soft and lane not in self.ceilings.of:
                self.add(lane)

    def leaders(self) -> Sequence[Lane]:
        if self.state.now >= self.sure_until:
            if alone := self._alone():
                self.sure = [alone] if alone.on_soft else []
            else:
                self._find_sure_leaders()
        return self.sure

    def soft_list(self) -> Iterator[Lane]:
        if alone := self._alone():
            self.met = [alone] if alone.on_soft else []
            return iter(self.met)
        self.met, sure = [], self.leaders()
        if self.ceilings.polls != self.state.polls and self.sure_until > self.state.now:
            self.ceilings.catch_up()
        return self._walk(sure)

    def kept_until(self, horizon: int, count: int | None) -> int:
        overtaking, ceilings, now = self.overtaking, self.ceilings, self.state.now
        met, waiting = self.met if count is None else self.sure[:count], self.state.queue.lanes
        if not met or self._alone():
            return NEVER
        if self.leaders()[: len(met)] == met and horizon <= self.sure_until:
            return horizon
        if ceilings.polls != self.state.polls:
            ceilings.catch_up()
        soon, last = now + self.state.timer.interval, overtaking.prospect(met[0], met[0].jobs[0])
        for lane in met[1:]:
            ahead, last = last, overtaking.prospect(lane, lane.jobs[0])
            if (horizon := min(horizon, overtaking.ahead_until(ahead, last))) <= soon:
                return now
        if drift := ceilings.per_share and 2 * ceilings.per_share * overtaking.share_speed():
            horizon = min(horizon, overtaking.window_end())
        floor = self.ranker.whole(last.floor) - ROUNDING if last.slope < inf else -inf
        for lane, key in chain([(lane, -inf) for lane in self.leading], ceilings.from_the_top()):
            # Most lanes are so far behind that their ceilings settle it.
            least, ceiling = floor - drift * (horizon - now), ceilings.of.get(lane)
            if ceilings.most_by_key(key, horizon) < least:
                break
            if ceiling and ceilings.most(ceiling, horizon) < least:
                continue
            if lane.on_soft and lane in waiting and lane not in met:
                behind = overtaking.prospect(lane, lane.jobs[0])
                if ceiling and ceilings.most(ceiling, now) > behind.priority + LOOSE:
                    ceilings.note(lane, behind.priority)
                if (horizon := min(horizon, overtaking.ahead_until(last, behind))) <= soon:
                    return now
        return horizon

    def _alone(self) -> Lane | None:
        """The lane of the only waiting job, which needs no rank."""
        if len(self.state.queue.lanes) != 1:
            return None
        (lane,) = self.state.queue.lanes
        return lane if len(lane.jobs) == 1 else None

    def _find_sure_leaders(self) -> None:
        now, ceilings = self.state.now, self.ceilings
        self.sure, self.sure_until = [], -NEVER
        if self.ranker.penalises:  # which may change at any time
            for ceiling in (*ceilings.of.values(), *[leader.ceiling for leader in self.leading.values()]):
                if ceiling.violating != ceiling.lane.violating:
                    self.add(ceiling.lane)
        if ceilings.advance():
            self.leading = {}
        until = self._compare_leaders() if self.leading and not ceilings.unbounded else now
        if not self.ranker.penalises:
            self.sure_until = until if until > now else now + 1

    def _compare_leaders(self) -> int:
        """From the last to the first, each with all that is behind it. Returns how long the result holds."""
        waiting, now, ceilings = self.state.queue.lanes, self.state.now, self.ceilings
        elapsed, growth, sure, ahead, lead = ceilings.elapsed, ceilings.growth, self.sure, None, inf
        rival, closing = ceilings.highest()
        for lane, (ceiling, base, slope, follows) in reversed(self.leading.items()):
            if lane not in waiting:
                continue
            if lane is not ahead:
                floor = base + slope * elapsed - ceilings.per_share * growth
                if (own_lead := (floor if floor < HIGHEST_PRIORITY else HIGHEST_PRIORITY) - rival) < lead:
                    lead = own_lead
            if lead > 0 and base > -inf:
                sure.insert(0, lane)
                ahead = follows
            else:
                sure.clear()
                ahead, lead = None, inf
            if (most := ceiling.base + ceiling.slope * elapsed + ceiling.rebound * growth) > rival:
                rival = most
            if ceiling.slope > closing:
                closing = ceiling.slope
        if not sure or (ceilings.per_share and not ceilings.total):
            return now
        until = ceilings.since + ceilings.ordered_until
        if ceilings.per_share:
            closing += 2 * ceilings.per_share * self.overtaking.share_speed()
            until = min(until, self.overtaking.window_end())
        return until if lead >= closing * (until - now) else now + int(lead / closing)

    def _walk(self, sure: Sequence[Lane]) -> Iterator[Lane]:
        waiting, ceilings, met, rest = self.state.queue.lanes, self.ceilings, self.met, None
        for lane in sure:
            if lane in waiting:
                met.append(lane)
                lane.split_off = None
                yield lane
                if rest := lane.split_off:
                    break
        unsure, self.leading, self.sure_until = self.leading, {}, -NEVER
        for lane in met:
            if lane in waiting:
                self.leading[lane] = unsure.pop(lane)
        exact = ceilings.ranks_at_hand()
        heapify(exact)
        for lane in [*unsure, rest] if rest else unsure:
            if lane in waiting:
                heappush(exact, ceilings.rank(lane))
        while True:
            while rival := ceilings.pop_rival(-exact[0][0] if exact else -inf):
                heappush(exact, ceilings.rank(rival))
            if not exact:
                return
            minus_priority, _, lane = heappop(exact)
            if lane in ceilings.of and len(self.leading) < MOST_LEADERS:
                self.leading[lane] = self._leader(lane, -minus_priority, met[-1] if met else None)
            met.append(lane)
            lane.split_off = None
            yield lane
            if lane not in waiting:
                self.leading.pop(lane, None)
            if rest := lane.split_off:
                heappush(exact, ceilings.rank(rest))

    def _leader(self, lane: Lane, priority: float, ahead: Lane | None) -> Leader:
        ceilings, overtaking = self.ceilings, self.overtaking
        ceiling = ceilings.of.pop(lane)
        if priority <= self.ranker.lowest or not lane.accrues:
            return Leader(ceiling, -inf, 0, None)
        if ahead is None or ahead not in self.leading or not overtaking.stays_ahead(ahead, lane):
            ahead = None
        slope = ceiling.slope if overtaking.gains[lane.shape.profile.formula].uncapped else 0
        lag = ceiling.slope * overtaking.lag(lane) if overtaking.lagging else 0
        base = priority - ROUNDING - lag - slope * ceilings.elapsed + ceilings.per_share * ceilings.growth
        return Leader(ceiling, base, slope, ahead)

    def _ranks_or_bounds(self, lanes: list[Lane]) -> list[Rank]:
        if len(lanes) < FEW_LANES or self.ceilings.polls != self.state.polls:
            return super()._ranks_or_bounds(lanes)
        ceilings, elapsed, growth = self.ceilings.of, self.ceilings.elapsed, self.ceilings.growth
        return [
            (-ceiling.base - ceiling.slope * elapsed - ceiling.rebound * growth, ~ceiling.serial, lane)
            if (ceiling := ceilings.get(lane)) and ceiling.violating == lane.violating
            else self.rank(lane)
            for lane in lanes
        ]


def ranking_for(state: State, overtaking: Overtaking, *, can_block: bool) -> Afresh:
    if not overtaking.ranker.is_foreseeable:
        return Afresh(state, overtaking.ranker)
    formulas = state.intake.profiles.formulas
    by_age = state.in_use.reads <= {terms.queue_minutes, terms.constant} and len(formulas) == 1
    clocks_differ = can_block or overtaking.lagging or state.in_use.holds
    if by_age and not clocks_differ and next(iter(formulas.values())).favours_age:
        return ByAge(state)
    return ByCeilings(state, overtaking)
