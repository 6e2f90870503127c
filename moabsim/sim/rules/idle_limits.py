"""Keeps off the lists the waiting jobs that are past an idle limit, taking jobs in priority order."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from moabsim.sim.jobs.lanes import BestFirst, Lane
from moabsim.sim.options import HARD
from moabsim.sim.rules.priority import Ranker
from moabsim.sim.state import State


def crowded_tallies(state: State, lanes: Iterable[Lane]) -> set[int]:
    """Those of the lanes' tallies in which all the waiting jobs together pass an idle limit."""
    least, waiting = state.in_use.idle_tallies, state.tallies.waiting
    return {
        tally
        for lane in lanes
        for tally in lane.shape.profile.tallies
        if tally in least and waiting[tally] > least[tally]
    }


class IdleLimits:
    exempts_holders = False  # whether a job with a priority reservation joins both lists untested

    def __init__(self, state: State, ranker: Ranker, first_tier: int) -> None:
        self.state = state
        self.ranker = ranker
        self.first_tier = first_tier

    def apply(self, lanes: list[Lane], barred: Collection[Lane]) -> None:
        if crowded := crowded_tallies(self.state, lanes):
            for hard_list in (True, False):
                rivals = [
                    lane
                    for lane in lanes
                    if ((lane.accrues if hard_list else lane.on_soft) or self._is_exempt(lane))
                    and lane not in barred
                    and not crowded.isdisjoint(lane.shape.profile.tallies)
                ]
                lanes += self._narrow(rivals, hard_list=hard_list)

    def missed_hard_list(self, lane: Lane) -> None:
        pass

    def _is_exempt(self, lane: Lane) -> bool:
        return self.exempts_holders and lane.reservation is not None

    def _narrow(self, lanes: list[Lane], *, hard_list: bool) -> list[Lane]:
        """Each job is tested against those already on the list. Returns the lanes split off."""
        walk, tier = BestFirst(lanes, self.ranker.rank), HARD if hard_list else self.first_tier
        listed: defaultdict[int, int] = defaultdict(int)
        split_off = []
        while walk.left:
            lane, place = walk.next()
            limits, room_for = lane.shape.limits, len(lane.jobs)
            if exempt := self._is_exempt(lane):
                lane.accrues = True
            for test in () if exempt else limits.idle[tier]:
                if listed[test.tally] > test.room:
                    walk.skip_lane()
                    if place and (rest := self.state.queue.split(lane, place)):
                        split_off.append(lane := rest)
                    lane.idle_blocker = lane.idle_blocker or (test, tier, listed[test.tally])
                    if hard_list:
                        lane.on_hard = lane.accrues = False
                        self.missed_hard_list(lane)
                    else:
                        lane.on_soft = False
                    break
                if room_for > 1 and test.wanted:
                    room_for = min(room_for, (test.room - listed[test.tally]) // test.wanted + 1)
            else:
                count = walk.take(room_for)
                for tally, amount in limits.charges.items():
                    listed[tally] += count * amount
        return split_off
