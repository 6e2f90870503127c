"""Keeps the lanes in order of a ceiling on their priorities, so that few priorities need working out."""

from collections.abc import Iterator
from itertools import count
from math import inf, log
from typing import NamedTuple

from sortedcontainers import SortedList

from moabsim.sim.jobs.lanes import Lane, Rank
from moabsim.sim.jobs.shapes import Shape
from moabsim.sim.shortcuts.overtaking import Overtaking

ROUNDING = 2  # priorities are cut to whole numbers, and the sums here are not exact
ORDER_LASTS = 1800  # seconds; the longer, the looser the bounds of lanes that age at different rates
GROWTH_ALLOWED = 0.02  # likewise, of usage


class Ceiling(NamedTuple):
    """A lane's priority is at most `base + slope * elapsed + rebound * growth`, until its penalty changes."""

    key: float  # minus a bound that holds as long as the order does, leaving out what all lanes gain alike
    serial: int
    lane: Lane
    base: float
    slope: float
    rebound: float  # what its own shares cost it, and so the most that it can win back
    violating: bool


class Ceilings:
    """A lane of the soft list is among the `newcomers` or the `unbounded`, has a ceiling, or is taken out."""

    def __init__(self, overtaking: Overtaking) -> None:
        self.state = overtaking.state
        self.overtaking = overtaking
        self.ranker = overtaking.ranker
        self.waiting = self.state.queue.lanes
        self.newcomers = self.waiting.copy()  # yet to be ranked
        self.unbounded: dict[Lane, None] = {}  # their priorities have no ceiling
        self.of: dict[Lane, Ceiling] = {}
        self.order: SortedList[Ceiling] = SortedList()  # with some that are out of date
        self.noted: list[Ceiling] = []  # in this poll, and yet to join `order`
        self.serials = count()
        self.slopes: dict[Shape, float] = {}
        self.common_slope = inf  # the least so far, by queue time alone
        self.per_share = 0.0  # the most of any formula met so far
        self.window: int | None = None
        self.since, self.total = 0, 0.0  # when all the ceilings were last made anew, and the usage then
        self.polls = -1  # the one for which the following hold
        self.elapsed = self.ordered_until = 0
        self.growth = self.growth_allowed = 0.0  # the logarithm of the usage, over that at `since`

    def advance(self) -> bool:
        """Catch up, and rank the newcomers. Returns whether all have had to be ranked anew."""
        state, waiting = self.state, self.waiting
        anew = state.fairshare.window != self.window or bool(self.per_share and not self.total)
        for lane in self.newcomers:
            if lane.shape not in self.slopes:
                anew |= self._meet(lane.shape)
        if anew:
            self.since, self.window, self.total = state.now, state.fairshare.window, state.fairshare.total
            self.newcomers, self.of, self.ordered_until, self.growth = waiting.copy(), {}, -1, 0.0
        if anew or self.polls != state.polls:
            self.catch_up()
        if newcomers := self.newcomers:
            self.newcomers = {}
            for lane in newcomers:
                if lane.on_soft and lane in waiting:
                    if self.slopes[lane.shape] < inf:
                        self.note(lane, -self.ranker.rank(lane)[0])
                    else:
                        self.unbounded[lane] = None
        return anew

    def catch_up(self) -> None:
        """To this poll, which is in the same fairshare window if shares matter."""
        state, current, waiting = self.state, self.of, self.waiting
        self.polls, self.elapsed = state.polls, state.now - self.since
        if self.per_share and self.total:
            # Within a window nobody's usage falls, so no share loses more than this part of itself.
            self.growth = log(state.fairshare.total / self.total)
        if self.elapsed > self.ordered_until or self.growth > self.growth_allowed:
            self.ordered_until = until = self.elapsed + ORDER_LASTS
            self.growth_allowed = growth = self.growth + GROWTH_ALLOWED
            common = self.common_slope
            self.of = {
                lane: Ceiling(
                    -base - (slope - common) * until - rebound * growth,
                    serial,
                    lane,
                    base,
                    slope,
                    rebound,
                    penalty,
                )
                for _, serial, lane, base, slope, rebound, penalty in current.values()
                if lane in waiting
            }
            self.order = SortedList(self.of.values())
        else:
            for ceiling in self.noted:
                if ceiling.lane in waiting and current.get(ceiling.lane) is ceiling:
                    self.order.add(ceiling)
        self.noted = []

    def note(self, lane: Lane, priority: float) -> None:
        """Make its ceiling from the priority that it has now."""
        slope, overtaking = self.slopes[lane.shape], self.overtaking
        arrears = overtaking.arrears(lane, lane.jobs[0]) if overtaking.lagging else 0
        rebound, formula = 0.0, lane.shape.profile.formula
        if (gains := overtaking.gains[formula]).per_share:
            rebound = min(
                gains.per_share, max(0, gains.fairshare_at_most - self.ranker.fairshare_points[formula])
            )
        base = ROUNDING + priority + slope * (arrears - self.elapsed) - rebound * self.growth
        key = -base - (slope - self.common_slope) * self.ordered_until - rebound * self.growth_allowed
        self.of[lane] = ceiling = Ceiling(key, next(self.serials), lane, base, slope, rebound, lane.violating)
        self.noted.append(ceiling)

    def rank(self, lane: Lane) -> Rank:
        """Which gives it a new ceiling."""
        rank = self.ranker.rank(lane)
        if self.slopes[lane.shape] < inf:
            self.note(lane, -rank[0])
            self.newcomers.pop(lane, None)
        return rank

    def ranks_at_hand(self) -> list[Rank]:
        """Of the lanes that are not in `order`."""
        current, waiting, rank = self.of, self.waiting, self.ranker.rank
        ranks = [rank(c.lane) for c in self.noted if current.get(c.lane) is c and c.lane in waiting]
        if self.unbounded:
            self.unbounded = {lane: None for lane in self.unbounded if lane in waiting and lane.on_soft}
            ranks += map(rank, self.unbounded)
        return ranks

    def pop_rival(self, priority: float) -> Lane | None:
        """Take from `order` a lane of the soft list that may have as much."""
        order, current = self.order, self.of
        while order and self.common_slope * self.elapsed - order[0].key >= priority:
            lane = (ceiling := order.pop(0)).lane
            if current.get(lane) is ceiling:
                del current[lane]
                if lane.on_soft and lane in self.waiting:
                    return lane
        return None

    def highest(self) -> tuple[float, float]:
        """The most that a priority with a ceiling can be now, and that this can gain in a second."""
        current, waiting, elapsed, growth = self.of, self.waiting, self.elapsed, self.growth
        best, steepest, gone = -inf, self.common_slope, []
        gain = steepest * elapsed
        for ceiling in self.order:
            key, _, lane, base, slope, rebound, _ = ceiling
            if gain - key <= best:
                break
            if current.get(lane) is not ceiling or lane not in waiting or not lane.on_soft:
                gone.append(ceiling)
                continue
            if (most := base + slope * elapsed + rebound * growth) > best:
                best = most
            if slope > steepest:
                steepest = slope
        for _, _, _, base, slope, rebound, _ in self.noted:
            if (most := base + slope * elapsed + rebound * growth) > best:
                best = most
            if slope > steepest:
                steepest = slope
        for ceiling in gone:
            self.order.remove(ceiling)
            if current.get(ceiling.lane) is ceiling:
                del current[ceiling.lane]
        return best, steepest

    def most(self, ceiling: Ceiling, time: int) -> float:
        """Leaving out how shares may move from now on."""
        return ceiling.base + ceiling.slope * (time - self.since) + ceiling.rebound * self.growth

    def from_the_top(self) -> Iterator[tuple[Lane, float]]:
        """Every lane, with a `key` that also holds for all that follow it."""
        for lane in (*self.unbounded, *self.newcomers, *[ceiling.lane for ceiling in self.noted]):
            yield lane, -inf
        for ceiling in self.order:
            yield ceiling.lane, ceiling.key

    def most_by_key(self, key: float, time: int) -> float:
        elapsed = time - self.since
        return self.common_slope * elapsed - key if elapsed <= self.ordered_until else inf

    def _meet(self, shape: Shape) -> bool:
        """Returns whether the ceilings so far rest on something that is not true of it."""
        self.slopes[shape] = slope = self.overtaking.slope(shape)
        gains = self.overtaking.gains_of(shape.profile.formula)
        if slope == inf or (gains.per_share <= self.per_share and gains.per_second >= self.common_slope):
            return False
        self.per_share = max(self.per_share, gains.per_share)
        self.common_slope = min(self.common_slope, gains.per_second)
        return True
