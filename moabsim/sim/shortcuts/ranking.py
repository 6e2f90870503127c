"""Finds the top of the soft list without working out every priority, and says how long that order lasts."""

from collections.abc import Iterator
from itertools import pairwise
from math import inf, log

from sortedcontainers import SortedList

from moabsim.sim.jobs import terms
from moabsim.sim.jobs.lanes import Lane
from moabsim.sim.rules.priority import Ranker
from moabsim.sim.shortcuts.overtaking import Overtaking
from moabsim.sim.state import State
from moabsim.sim.timer import NEVER

ROUNDING = 2  # priorities are cut to whole numbers, and the sums here are not exact


class ByAge:
    """Where queue time alone decides and no clock ever stops, the order is that of submission."""

    def __init__(self, state: State) -> None:
        self.soft_list = state.queue.oldest_first

    def forget(self, lane: Lane) -> None:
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

    def forget(self, lane: Lane) -> None:
        pass

    def kept_until(self, horizon: int) -> int:
        return self.state.now


class ByCeilings:
    """A job's priority is at most `base + slope * elapsed + rise`, so only those near the top are needed."""

    def __init__(self, state: State, overtaking: Overtaking) -> None:
        self.state = state
        self.overtaking = overtaking
        self.ranker = overtaking.ranker
        self.ceilings: dict[
            int, tuple[float, float, bool]
        ] = {}  # by job: base, slope, and if it is violating
        self.per_share = 0.0  # the most of any formula met so far
        self.window: int | None = None
        self.since = self.elapsed = 0
        self.total = self.rise = 0.0  # everybody's usage at `since`
        self.met: list[Lane] = []  # in the last walk

    def forget(self, lane: Lane) -> None:
        self.ceilings.pop(lane.jobs[0], None)

    def soft_list(self) -> Iterator[Lane]:
        self._advance()
        self.met = met = []
        lanes = [lane for lane in self.state.queue.lanes if lane.on_soft]
        ranked = SortedList([(-self._ceiling(lane), lane.jobs[0], lane) for lane in lanes])
        exact: set[Lane] = set()
        while ranked:
            lane = ranked.pop(0)[2]
            if ranked and lane not in exact:
                rank = self.ranker.rank(lane)
                self._note(lane, -rank[0])
                if rank > ranked[0]:
                    exact.add(lane)
                    ranked.add(rank)
                    continue
            met.append(lane)
            lane.split_off = None
            yield lane
            if rest := lane.split_off:
                ranked.add((-inf, rest.jobs[0], rest))

    def kept_until(self, horizon: int) -> int:
        """The last walk would meet the same jobs in the same order. Past `horizon` it does not matter."""
        overtaking, now, met = self.overtaking, self.state.now, self.met
        if not met:
            return NEVER
        pairs = list(pairwise(met))
        last, seen = met[-1], set(met)
        others = [lane for lane in self.state.queue.lanes if lane.on_soft and lane not in seen]
        if others:
            # Most are so far behind that their ceilings settle it.
            if self.per_share:
                horizon = min(horizon, overtaking.window_end())
            drift = 2 * self.per_share * overtaking.share_speed() if self.per_share else 0
            job = last.jobs[0]
            setback = overtaking.clocks.queue_time(last, job, now) - overtaking.course(last, job).least
            fall = overtaking.slope(last.shape) * max(0, setback) if setback else 0
            floor = -self.ranker.rank(last)[0] - ROUNDING - fall - drift * (horizon - now)
            pairs += [(last, lane) for lane in others if not self._ceiling(lane, horizon - now) < floor]
        for ahead, behind in pairs:
            horizon = min(horizon, overtaking.ahead_until(ahead, ahead.jobs[0], behind, behind.jobs[0]))
            if horizon <= now + self.state.timer.interval:
                return now
        return horizon

    def _ceiling(self, lane: Lane, ahead: int = 0) -> float:
        known = self.ceilings.get(lane.jobs[0])
        if known is None or known[2] != lane.violating:
            return inf
        return known[0] + known[1] * (self.elapsed + ahead) + self.rise

    def _advance(self) -> None:
        fairshare, now = self.state.fairshare, self.state.now
        if fairshare.window != self.window or (self.per_share and not self.total):
            self._restart()
        elif self.total:
            # Within a window nobody's usage falls, so no share falls by more than this logarithm.
            self.rise = self.per_share * log(fairshare.total / self.total)
        self.elapsed = now - self.since

    def _restart(self) -> None:
        fairshare = self.state.fairshare
        self.since, self.window, self.total = self.state.now, fairshare.window, fairshare.total
        self.elapsed, self.rise = 0, 0.0
        self.ceilings.clear()

    def _note(self, lane: Lane, priority: float) -> None:
        overtaking, job = self.overtaking, lane.jobs[0]
        if (slope := overtaking.slope(lane.shape)) == inf:
            return
        per_share = overtaking.gains_of(lane.shape.profile.formula).per_share
        if per_share > self.per_share:
            self.per_share = per_share
            self._restart()
        arrears = overtaking.arrears(lane, job)
        base = priority + ROUNDING + slope * (arrears - self.elapsed) - self.rise
        self.ceilings[job] = base, slope, lane.violating


def ranking_for(state: State, overtaking: Overtaking, *, can_block: bool) -> Afresh | ByAge | ByCeilings:
    if not overtaking.ranker.is_foreseeable:
        return Afresh(state, overtaking.ranker)
    formulas = state.intake.profiles.formulas
    by_age = state.in_use.reads <= {terms.queue_minutes, terms.constant} and len(formulas) == 1
    clocks_differ = can_block or overtaking.lagging or state.in_use.holds
    if by_age and not clocks_differ and next(iter(formulas.values())).favours_age:
        return ByAge(state)
    return ByCeilings(state, overtaking)
