"""Finds the top of the soft list without working out every priority, and says how long that order lasts."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from heapq import heapify, heappop, heappush
from itertools import chain, count, takewhile
from math import inf, log
from typing import NamedTuple

from sortedcontainers import SortedList

from moabsim.policy.model import HIGHEST_PRIORITY
from moabsim.sim.jobs import terms
from moabsim.sim.jobs.lanes import Lane, Rank
from moabsim.sim.jobs.shapes import Shape
from moabsim.sim.rules.priority import Ranker
from moabsim.sim.shortcuts.overtaking import Overtaking
from moabsim.sim.state import State
from moabsim.sim.timer import NEVER

ROUNDING = 2  # priorities are cut to whole numbers, and the sums here are not exact
ORDER_LASTS = 1800  # seconds; the longer, the looser the bounds of lanes that age at different rates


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
        self.met = met = []
        while len(met) < len(queue.lanes):
            met.append(lane := queue.oldest_but(len(met)))
            yield lane
            if lane not in queue.lanes:
                met.pop()

    def kept_until(self, horizon: int, count: int | None) -> int:
        return NEVER


class Ceiling(NamedTuple):
    """A lane's priority is at most `base + slope * elapsed + rise`, until its penalty changes."""

    key: float  # minus a bound that holds until `ordered_until`, leaving out what all lanes gain alike
    serial: int
    lane: Lane
    base: float
    slope: float
    violating: bool


class Leader(NamedTuple):
    """A lane that the last walk met. Its priority is at least `base + slope * elapsed - rise`."""

    ceiling: Ceiling
    base: float
    slope: float
    follows: Lane | None  # the leader before it, if that stays ahead whatever happens


class ByCeilings(Afresh):
    """Keeps the lanes in order of their ceilings, so that only the priorities near the top are needed.

    Each lane of the soft list is among the `newcomers`, the `unbounded`, the `leading` or the `ceilings`.
    """

    def __init__(self, state: State, overtaking: Overtaking) -> None:
        super().__init__(state, overtaking.ranker)
        self.overtaking = overtaking
        self.ranker = overtaking.ranker
        self.newcomers = state.queue.lanes.copy()  # yet to be ranked
        self.unbounded: dict[Lane, None] = {}  # their priorities have no ceiling
        self.leading: dict[Lane, Leader] = {}  # in order
        self.ceilings: dict[Lane, Ceiling] = {}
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
        self.sure: list[Lane] = []  # the leaders, in the poll of this number:
        self.sure_in = -1

    def add(self, lane: Lane) -> None:
        self.ceilings.pop(lane, None)
        self.leading.pop(lane, None)
        self.newcomers[lane] = None

    def listed(self, lanes: Sequence[Lane]) -> None:
        for lane in lanes:
            if lane in self.leading:
                if not (lane.on_soft and lane.accrues):
                    self.add(lane)
            elif lane.on_soft and lane not in self.ceilings:
                self.newcomers[lane] = None

    def leaders(self) -> Sequence[Lane]:
        self.sure, self.sure_in = self._sure_leaders(), self.state.polls
        return self.sure

    def soft_list(self) -> Iterator[Lane]:
        sure = self.sure if self.sure_in == self.state.polls else self._sure_leaders()
        self.sure_in, self.met = -1, []
        return self._walk(sure)

    def _sure_leaders(self) -> list[Lane]:
        waiting = self.state.queue.lanes
        if len(waiting) == 1:
            (lane,) = waiting
            if len(lane.jobs) == 1:
                return [lane] if lane.on_soft else []
        self._advance()
        if self.unbounded or not self.leading:
            return []
        elapsed, rise, rival = self.elapsed, self.rise, self._best_behind()
        sure: list[Lane] = []
        ahead = None
        for lane, (ceiling, base, slope, follows) in reversed(self.leading.items()):
            if lane in waiting:
                if (rival < base + slope * elapsed - rise and rival < HIGHEST_PRIORITY) or lane is ahead:
                    sure.append(lane)
                    ahead = follows
                else:
                    sure, ahead = [], None
                if (most := ceiling.base + ceiling.slope * elapsed + rise) > rival:
                    rival = most
        sure.reverse()
        return sure

    def _best_behind(self) -> float:
        """The most that the priority of any lane but the leaders can be."""
        ceilings, waiting, elapsed, best = self.ceilings, self.state.queue.lanes, self.elapsed, -inf
        for ceiling in self.noted:
            if (most := ceiling.base + ceiling.slope * elapsed) > best:
                best = most
        gain, gone = self.common_slope * elapsed, []
        for ceiling in self.order:
            if gain - ceiling.key <= best:
                break
            lane = ceiling.lane
            if ceilings.get(lane) is not ceiling or lane not in waiting or not lane.on_soft:
                gone.append(ceiling)
            elif (most := ceiling.base + ceiling.slope * elapsed) > best:
                best = most
        for ceiling in gone:
            self.order.remove(ceiling)
            if ceilings.get(ceiling.lane) is ceiling:
                del ceilings[ceiling.lane]
        return best + self.rise

    def _walk(self, sure: list[Lane]) -> Iterator[Lane]:
        waiting, ceilings, met, rest = self.state.queue.lanes, self.ceilings, self.met, None
        is_alone = len(waiting) == 1 and len(next(iter(waiting)).jobs) == 1
        for lane in sure:
            met.append(lane)
            lane.split_off = None
            yield lane
            if rest := lane.split_off:
                break
        if is_alone:
            return
        leading, self.leading = self.leading, {}
        for lane in met:
            self.leading[lane] = leading.pop(lane)
        self.unbounded = {lane: None for lane in self.unbounded if lane in waiting and lane.on_soft}
        unsure = [*leading, *self.unbounded, rest] if rest else [*leading, *self.unbounded]
        fresh, self.noted = self.noted, []
        exact = [self._rank(lane) for lane in unsure if lane in waiting]
        for ceiling in fresh:
            exact.append(self.rank(ceiling.lane))
        self.noted += fresh
        heapify(exact)
        order, gain = self.order, self._common_gain(0)
        while True:
            while order and not (exact and order[0].key - gain > exact[0][0]):
                lane = (ceiling := order.pop(0)).lane
                if ceilings.get(lane) is ceiling:
                    del ceilings[lane]
                    if lane in waiting and lane.on_soft:
                        heappush(exact, self._rank(lane))
            if not exact:
                return
            minus_priority, _, lane = heappop(exact)
            if lane in ceilings:
                self.leading[lane] = self._leader(lane, -minus_priority, met[-1] if met else None)
            met.append(lane)
            lane.split_off = None
            yield lane
            if rest := lane.split_off:
                heappush(exact, self._rank(rest))

    def _leader(self, lane: Lane, priority: float, ahead: Lane | None) -> Leader:
        ceiling, overtaking = self.ceilings.pop(lane), self.overtaking
        if ahead not in self.leading or not overtaking.stays_ahead(ahead, lane):
            ahead = None
        if priority <= self.ranker.lowest or not lane.accrues:
            return Leader(ceiling, -inf, 0, None)
        slope = ceiling.slope if overtaking.gains_of(lane.shape.profile.formula).uncapped else 0
        lag = ceiling.slope * overtaking.lag(lane) if overtaking.lagging else 0
        return Leader(ceiling, priority - ROUNDING - lag - slope * self.elapsed + self.rise, slope, ahead)

    def kept_until(self, horizon: int, count: int | None) -> int:
        overtaking, now = self.overtaking, self.state.now
        met = self.met if count is None else self.sure[:count]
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
        near = chain([leader.ceiling for leader in self.leading.values()], near)
        lanes = [each.lane for each in near if not each.base + each.slope * elapsed + self.rise < floor]
        others = (*lanes, *self.unbounded, *self.newcomers)
        return [lane for lane in others if lane.on_soft and lane in waiting]

    def _common_gain(self, ahead: int) -> float:
        return self.rise + (self.common_slope * (self.elapsed + ahead) if self.common_slope < inf else 0)

    def _advance(self) -> None:
        """Bring the bounds up to now, and rank the newcomers."""
        state, ceilings = self.state, self.ceilings
        fairshare, waiting = state.fairshare, state.queue.lanes
        if self.ranker.penalises:
            for ceiling in (*ceilings.values(), *[leader.ceiling for leader in self.leading.values()]):
                if ceiling.violating != ceiling.lane.violating:
                    self.add(ceiling.lane)
        is_new = fairshare.window != self.window
        for lane in self.newcomers:
            if lane.shape not in self.slopes:
                is_new |= self._meet(lane.shape)
        if is_new or (self.per_share and not self.total):
            self.since, self.window, self.total, self.rise = state.now, fairshare.window, fairshare.total, 0.0
            self.newcomers, self.leading, self.ordered_until = waiting.copy(), {}, -1
            ceilings.clear()
        elif self.total:
            # Within a window nobody's usage falls, so no share moves by more than this logarithm.
            self.rise = self.per_share * log(fairshare.total / self.total)
        self.elapsed = state.now - self.since
        if self.elapsed > self.ordered_until:
            self.ordered_until = self.elapsed + ORDER_LASTS
            known = [ceiling for lane, ceiling in ceilings.items() if lane in waiting]
            ceilings.clear()
            self.order = SortedList([self._bound(each.lane, each.base, each.slope) for each in known])
            self.noted = []
        elif self.noted:
            for ceiling in self.noted:
                if ceiling.lane in waiting and ceilings.get(ceiling.lane) is ceiling:
                    self.order.add(ceiling)
            self.noted = []
        if newcomers := self.newcomers:
            self.newcomers = {}
            for lane in newcomers:
                if lane.on_soft and lane in waiting:
                    if self.slopes[lane.shape] < inf:
                        self._rank(lane)
                    else:
                        self.unbounded[lane] = None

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
            self.newcomers.pop(lane, None)
        return rank

    def _bound(self, lane: Lane, base: float, slope: float) -> Ceiling:
        key = -base - (slope - self.common_slope) * self.ordered_until
        ceiling = self.ceilings[lane] = Ceiling(key, next(self.serials), lane, base, slope, lane.violating)
        return ceiling


def ranking_for(state: State, overtaking: Overtaking, *, can_block: bool) -> Afresh:
    if not overtaking.ranker.is_foreseeable:
        return Afresh(state, overtaking.ranker)
    formulas = state.intake.profiles.formulas
    by_age = state.in_use.reads <= {terms.queue_minutes, terms.constant} and len(formulas) == 1
    clocks_differ = can_block or overtaking.lagging or state.in_use.holds
    if by_age and not clocks_differ and next(iter(formulas.values())).favours_age:
        return ByAge(state)
    return ByCeilings(state, overtaking)
