"""Finds the top of the soft list without working out every priority, and says how long that order lasts."""

from collections.abc import Callable, Iterator, Sequence
from heapq import heapify, heappop, heappush
from itertools import chain, count
from math import inf, log
from operator import attrgetter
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
LOOSE = 4 * ROUNDING  # a ceiling that is further above a known priority is worth making again
FEW_LANES = 3  # too few to gain by their ceilings
MOST_LEADERS = 4  # the order of many is seldom sure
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


_key_and_lane = attrgetter("key", "lane")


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
        self.noted: list[Ceiling] = []  # in this poll, and yet to join `order`
        self.serials = count()
        self.slopes: dict[Shape, float] = {}
        self.common_slope = inf  # the least so far, by queue time alone
        self.per_share = 0.0  # the most of any formula met so far
        self.window: int | None = None
        self.polls = -1  # the one for which the following hold
        self.since = self.elapsed = self.ordered_until = 0
        self.total = self.rise = 0.0  # everybody's usage at `since`
        self.met: list[Lane] = []  # in the last walk
        self.sure: list[Lane] = []  # the first of the leading lanes, which keep their places until:
        self.sure_until = -NEVER

    def add(self, lane: Lane) -> None:
        self.ceilings.pop(lane, None)
        self.leading.pop(lane, None)
        self.newcomers[lane], self.sure_until = None, -NEVER

    def listed(self, lanes: Sequence[Lane]) -> None:
        for lane in lanes:
            if lane in self.leading:
                if not (lane.on_soft and lane.accrues):
                    self.add(lane)
            elif lane.on_soft and lane not in self.ceilings:
                self.add(lane)

    def leaders(self) -> Sequence[Lane]:
        if self.state.now >= self.sure_until:
            self._find_sure_leaders()
        return self.sure

    def soft_list(self) -> Iterator[Lane]:
        self.met, sure = [], self.leaders()
        if self.polls != self.state.polls and self.sure_until > self.state.now:
            self._catch_up()
        return self._walk(sure)

    def _find_sure_leaders(self) -> None:
        waiting, now = self.state.queue.lanes, self.state.now
        self.sure, self.sure_until = [], -NEVER
        if len(waiting) == 1:
            (lane,) = waiting
            if len(lane.jobs) == 1:
                self.sure = [lane] if lane.on_soft else []
                return
        self._advance()
        if self.unbounded or not self.leading:
            return
        elapsed, rise, sure, ahead, lead = self.elapsed, self.rise, self.sure, None, inf
        rival, steepest = self._best_behind()
        for lane, (ceiling, base, slope, follows) in reversed(self.leading.items()):
            if lane not in waiting:
                continue
            if lane is not ahead:
                floor = base + slope * elapsed - rise
                lead = min(lead, (floor if floor < HIGHEST_PRIORITY else HIGHEST_PRIORITY) - rival)
            if lead > 0:
                sure.append(lane)
                ahead = follows
            else:
                sure.clear()
                ahead, lead = None, inf
            if (most := ceiling.base + ceiling.slope * elapsed + rise) > rival:
                rival = most
            if ceiling.slope > steepest:
                steepest = ceiling.slope
        sure.reverse()
        if sure and not self.ranker.penalises and (self.total or not self.per_share):
            until = self.since + self.ordered_until
            if self.per_share:
                steepest += 2 * self.per_share * self.overtaking.share_speed()
                until = min(until, self.overtaking.window_end())
            self.sure_until = until if lead >= steepest * (until - now) else now + int(lead / steepest)

    def _best_behind(self) -> tuple[float, float]:
        """The most that the priority of any lane but the leading ones can be, and can gain in a second."""
        ceilings, waiting, elapsed = self.ceilings, self.state.queue.lanes, self.elapsed
        best, steepest, gone = -inf, self.common_slope, []
        gain = steepest * elapsed
        for _, _, _, base, slope, _ in self.noted:
            best, steepest = max(best, base + slope * elapsed), max(steepest, slope)
        for ceiling in self.order:
            key, _, lane, base, slope, _ = ceiling
            if gain - key <= best:
                break
            if ceilings.get(lane) is ceiling and lane in waiting and lane.on_soft:
                best, steepest = max(best, base + slope * elapsed), max(steepest, slope)
            else:
                gone.append(ceiling)
        for ceiling in gone:
            self.order.remove(ceiling)
            if ceilings.get(ceiling.lane) is ceiling:
                del ceilings[ceiling.lane]
        return best + self.rise, steepest

    def _walk(self, sure: Sequence[Lane]) -> Iterator[Lane]:
        waiting, ceilings, met, rest = self.state.queue.lanes, self.ceilings, self.met, None
        is_alone = len(waiting) == 1 and len(next(iter(waiting)).jobs) == 1
        for lane in sure:
            if lane not in waiting:
                continue
            met.append(lane)
            lane.split_off = None
            yield lane
            if rest := lane.split_off:
                break
        if is_alone:
            return
        leading, self.leading, self.sure_until = self.leading, {}, -NEVER
        for lane in met:
            if lane in waiting:
                self.leading[lane] = leading.pop(lane)
        if self.unbounded:
            self.unbounded = {lane: None for lane in self.unbounded if lane in waiting and lane.on_soft}
        unsure = [*leading, rest] if rest else leading
        exact = [self.rank(c.lane) for c in self.noted if ceilings.get(c.lane) is c and c.lane in waiting]
        exact += [self._rank(lane) for lane in unsure if lane in waiting]
        exact += map(self.rank, self.unbounded)
        heapify(exact)
        order, gain = self.order, self.rise + (self.common_slope * self.elapsed if self.order else 0)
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
            if lane in ceilings and len(self.leading) < MOST_LEADERS:
                self.leading[lane] = self._leader(lane, -minus_priority, met[-1] if met else None)
            met.append(lane)
            lane.split_off = None
            yield lane
            if lane not in waiting:
                self.leading.pop(lane, None)
            if rest := lane.split_off:
                heappush(exact, self._rank(rest))

    def _ranks_or_bounds(self, lanes: list[Lane]) -> list[Rank]:
        if len(lanes) < FEW_LANES or self.polls != self.state.polls:
            return super()._ranks_or_bounds(lanes)
        ceilings, elapsed, rise = self.ceilings, self.elapsed, self.rise
        return [
            (-ceiling.base - ceiling.slope * elapsed - rise, ~ceiling.serial, lane)
            if (ceiling := ceilings.get(lane)) and ceiling.violating == lane.violating
            else self.rank(lane)
            for lane in lanes
        ]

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
        if self.leaders()[: len(met)] == met and horizon <= self.sure_until:
            return horizon
        if self.polls != self.state.polls:
            self._catch_up()
        last = overtaking.prospect(met[0], met[0].jobs[0])
        for lane in met[1:]:
            ahead, last = last, overtaking.prospect(lane, lane.jobs[0])
            if (horizon := min(horizon, overtaking.ahead_until(ahead, last))) <= soon:
                return now
        if self.per_share:
            horizon = min(horizon, overtaking.window_end())
        drift = 2 * self.per_share * overtaking.share_speed() if self.per_share else 0
        floor = overtaking.ranker.whole(last.floor) - ROUNDING if last.slope < inf else -inf
        is_bounded, waiting, ceilings = floor > -inf, self.state.queue.lanes, self.ceilings
        others = [*self.leading, *self.unbounded, *self.newcomers, *[ceiling.lane for ceiling in self.noted]]
        for key, lane in chain([(-inf, lane) for lane in others], map(_key_and_lane, self.order)):
            # Most lanes are so far behind that their ceilings settle it.
            elapsed, least = horizon - self.since, floor - drift * (horizon - now) - self.rise
            if is_bounded and elapsed <= self.ordered_until and self.common_slope * elapsed - key < least:
                break
            ceiling = ceilings.get(lane)
            if ceiling and is_bounded and ceiling.base + ceiling.slope * elapsed < least:
                continue
            if lane.on_soft and lane in waiting and lane not in met:
                behind = overtaking.prospect(lane, lane.jobs[0])
                if ceiling and ceiling.base + ceiling.slope * self.elapsed + self.rise > behind.priority + LOOSE:
                    self.noted.append(self._ceiling(lane, behind.priority))
                if (horizon := min(horizon, overtaking.ahead_until(last, behind))) <= soon:
                    return now
        return horizon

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
        if self.polls != state.polls or self.ordered_until < 0:
            self._catch_up()
        if newcomers := self.newcomers:
            self.newcomers = {}
            for lane in newcomers:
                if lane.on_soft and lane in waiting:
                    if self.slopes[lane.shape] < inf:
                        self._rank(lane)
                    else:
                        self.unbounded[lane] = None

    def _catch_up(self) -> None:
        state, ceilings, waiting = self.state, self.ceilings, self.state.queue.lanes
        self.polls, self.elapsed = state.polls, state.now - self.since
        if self.total:
            # Within a window nobody's usage falls, so no share moves by more than this logarithm.
            self.rise = self.per_share * log(state.fairshare.total / self.total)
        if self.elapsed > self.ordered_until:
            self.ordered_until = self.elapsed + ORDER_LASTS
            known = [ceiling for lane, ceiling in ceilings.items() if lane in waiting]
            ceilings.clear()
            self.order = SortedList([self._bound(each.lane, each.base, each.slope) for each in known])
        else:
            for ceiling in self.noted:
                if ceiling.lane in waiting and ceilings.get(ceiling.lane) is ceiling:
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
        if self.slopes[lane.shape] < inf:
            self.noted.append(self._ceiling(lane, -rank[0]))
            self.newcomers.pop(lane, None)
        return rank

    def _ceiling(self, lane: Lane, priority: float) -> Ceiling:
        slope = self.slopes[lane.shape]
        arrears = self.overtaking.arrears(lane, lane.jobs[0]) if self.overtaking.lagging else 0
        return self._bound(lane, ROUNDING + priority + slope * (arrears - self.elapsed) - self.rise, slope)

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
