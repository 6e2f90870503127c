"""Finds the top of the soft list without working out every priority, and says how long that order lasts."""

from collections.abc import Iterable, Iterator
from heapq import heapify, heappop, heappush
from itertools import chain, count, takewhile
from math import inf, log
from typing import NamedTuple

from sortedcontainers import SortedList

from moabsim.sim.jobs import terms
from moabsim.sim.jobs.lanes import Lane, Rank
from moabsim.sim.jobs.shapes import Shape
from moabsim.sim.rules.priority import Ranker
from moabsim.sim.shortcuts.overtaking import Overtaking
from moabsim.sim.state import State
from moabsim.sim.timer import NEVER

ROUNDING = 2  # priorities are cut to whole numbers, and the sums here are not exact
ORDER_LASTS = 1800  # seconds; the longer, the looser the bounds of lanes that age at different rates


class ByAge:
    """Where queue time alone decides and no clock ever stops, the order is that of submission."""

    def __init__(self, state: State) -> None:
        self.soft_list = state.queue.oldest_first

    def add(self, lane: Lane) -> None:
        pass

    def kept_until(self, horizon: int) -> int:
        return NEVER


class Afresh:
    """Where nothing can be told of the order in advance."""

    def __init__(self, state: State, ranker: Ranker) -> None:
        self.state = state
        self.rank = ranker.rank

    def soft_list(self) -> Iterator[Lane]:
        queue = self.state.queue
        return queue.best_first([lane for lane in queue.lanes if lane.on_soft], self.rank)

    def add(self, lane: Lane) -> None:
        pass

    def kept_until(self, horizon: int) -> int:
        return self.state.now


class Ceiling(NamedTuple):
    """A lane's priority is at most `base + slope * elapsed + rise`, until its penalty changes."""

    key: float  # minus a bound that holds until `ordered_until`, leaving out what all lanes gain alike
    serial: int
    lane: Lane
    base: float
    slope: float
    violating: bool


class ByCeilings:
    """Keeps the lanes in order of their ceilings, so that only the priorities near the top are needed."""

    def __init__(self, state: State, overtaking: Overtaking) -> None:
        self.state = state
        self.overtaking = overtaking
        self.ranker = overtaking.ranker
        self.ceilings: dict[Lane, Ceiling] = {}
        self.unbounded = dict.fromkeys(state.queue.lanes)  # the lanes with no ceiling
        self.order: SortedList[Ceiling] = SortedList()  # with some that are out of date
        self.noted: list[Ceiling] = []  # yet to join `order`
        self.serials = count()
        self.slopes: dict[Shape, float] = {}
        self.common_slope = inf  # the least so far, by queue time alone
        self.per_share = 0.0  # the most of any formula met so far
        self.window: int | None = None
        self.since = self.elapsed = self.ordered_until = 0
        self.total = self.rise = 0.0  # everybody's usage at `since`
        self.met: list[Lane] = []  # in the last walk

    def add(self, lane: Lane) -> None:
        self.ceilings.pop(lane, None)
        self.unbounded[lane] = None

    def soft_list(self) -> Iterator[Lane]:
        waiting = self.state.queue.lanes
        if len(waiting) == 1 and len((lane := next(iter(waiting))).jobs) == 1:
            self.met = [lane] if lane.on_soft else []
            return iter(self.met)
        return self._walk()

    def _walk(self) -> Iterator[Lane]:
        waiting, ceilings = self.state.queue.lanes, self.ceilings
        self.met = met = []
        self._advance()
        order, gain = self.order, self._common_gain(0)
        exact = [self._rank(lane) for lane in [lane for lane in self.unbounded if lane.on_soft]]
        heapify(exact)
        while True:
            while order and not (exact and order[0].key - gain > exact[0][0]):
                lane = (ceiling := order.pop(0)).lane
                if ceilings.get(lane) is ceiling:
                    del ceilings[lane]
                    if lane in waiting:
                        self.unbounded[lane] = None
                        if lane.on_soft:
                            heappush(exact, self._rank(lane))
            if not exact:
                return
            lane = heappop(exact)[2]
            met.append(lane)
            lane.split_off = None
            yield lane
            if rest := lane.split_off:
                heappush(exact, self._rank(rest))

    def kept_until(self, horizon: int) -> int:
        """The last walk would meet the same jobs in the same order. Past `horizon` it does not matter."""
        overtaking, now, met = self.overtaking, self.state.now, self.met
        soon = now + self.state.timer.interval
        if not met or (len(self.state.queue.lanes) == 1 and len(met[0].jobs) == 1):
            return NEVER
        last = overtaking.prospect(met[0], met[0].jobs[0])
        for lane in met[1:]:
            ahead, last = last, overtaking.prospect(lane, lane.jobs[0])
            if (horizon := min(horizon, overtaking.ahead_until(ahead, last))) <= soon:
                return now
        if self.per_share:
            horizon = min(horizon, overtaking.window_end())
        drift = 2 * self.per_share * overtaking.share_speed() if self.per_share else 0
        floor = overtaking.ranker.whole(last.floor) - ROUNDING - drift * (horizon - now)
        for lane in self._might_reach(floor if last.slope < inf else -inf, horizon - now):
            if lane not in met:
                behind = overtaking.prospect(lane, lane.jobs[0])
                if (horizon := min(horizon, overtaking.ahead_until(last, behind))) <= soon:
                    return now
        return horizon

    def _might_reach(self, floor: float, ahead: int) -> list[Lane]:
        """Most lanes are so far behind that their ceilings settle it."""
        elapsed, waiting = self.elapsed + ahead, self.state.queue.lanes
        near: Iterable[Ceiling] = self.ceilings.values()
        if elapsed <= self.ordered_until:
            most = self._common_gain(ahead) - floor
            near = chain(self.noted, takewhile(lambda ceiling: not ceiling.key > most, self.order))
        lanes = [each.lane for each in near if not each.base + each.slope * elapsed + self.rise < floor]
        return [lane for lane in (*lanes, *self.unbounded) if lane.on_soft and lane in waiting]

    def _common_gain(self, ahead: int) -> float:
        return self.rise + (self.common_slope * (self.elapsed + ahead) if self.common_slope < inf else 0)

    def _advance(self) -> None:
        state, ceilings = self.state, self.ceilings
        fairshare, waiting = state.fairshare, state.queue.lanes
        if self.ranker.penalises:
            for lane in [lane for lane, ceiling in ceilings.items() if ceiling.violating != lane.violating]:
                self.add(lane)
        self.unbounded = {lane: None for lane in self.unbounded if lane in waiting}
        newcomers = [self._meet(lane.shape) for lane in self.unbounded if lane.shape not in self.slopes]
        if any(newcomers) or fairshare.window != self.window or (self.per_share and not self.total):
            self.since, self.window, self.total, self.rise = state.now, fairshare.window, fairshare.total, 0.0
            self.unbounded, self.ordered_until = dict.fromkeys(waiting), -1
            ceilings.clear()
        elif self.total:
            # Within a window nobody's usage falls, so no share falls by more than this logarithm.
            self.rise = self.per_share * log(fairshare.total / self.total)
        self.elapsed = state.now - self.since
        if self.elapsed > self.ordered_until:
            self.ordered_until = self.elapsed + ORDER_LASTS
            known = [ceiling for lane, ceiling in ceilings.items() if lane in waiting]
            ceilings.clear()
            self.order = SortedList([self._bound(each.lane, each.base, each.slope) for each in known])
        else:
            for ceiling in self.noted:
                if ceiling.lane in waiting:
                    self.order.add(ceiling)
        self.noted = []

    def _meet(self, shape: Shape) -> bool:
        """Returns whether the ceilings so far rest on something that is not true of it."""
        self.slopes[shape] = slope = self.overtaking.slope(shape)
        gains = self.overtaking.gains_of(shape.profile.formula)
        if slope == inf or (gains.per_share <= self.per_share and gains.per_second >= self.common_slope):
            return False
        self.per_share = max(self.per_share, gains.per_share)
        self.common_slope = min(self.common_slope, gains.per_second)
        return True

    def _rank(self, lane: Lane) -> Rank:
        rank = self.ranker.rank(lane)
        if (slope := self.slopes[lane.shape]) < inf:
            arrears = self.overtaking.arrears(lane, rank[1]) if self.overtaking.lagging else 0
            base = ROUNDING - rank[0] + slope * (arrears - self.elapsed) - self.rise
            self.noted.append(self._bound(lane, base, slope))
            del self.unbounded[lane]
        return rank

    def _bound(self, lane: Lane, base: float, slope: float) -> Ceiling:
        key = -base - (slope - self.common_slope) * self.ordered_until
        ceiling = self.ceilings[lane] = Ceiling(key, next(self.serials), lane, base, slope, lane.violating)
        return ceiling


def ranking_for(state: State, overtaking: Overtaking, *, can_block: bool) -> Afresh | ByAge | ByCeilings:
    if not overtaking.ranker.is_foreseeable:
        return Afresh(state, overtaking.ranker)
    formulas = state.intake.profiles.formulas
    by_age = state.in_use.reads <= {terms.queue_minutes, terms.constant} and len(formulas) == 1
    clocks_differ = can_block or overtaking.lagging or state.in_use.holds
    if by_age and not clocks_differ and next(iter(formulas.values())).favours_age:
        return ByAge(state)
    return ByCeilings(state, overtaking)
