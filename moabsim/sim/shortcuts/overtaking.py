"""How long the priority pass is sure to meet the same jobs in the same order, if nothing else happens."""

from collections.abc import Sequence
from itertools import pairwise

from moabsim.policy.standing import DAY
from moabsim.sim.jobs.fairshare import EVERYBODY
from moabsim.sim.jobs.lanes import Lane
from moabsim.sim.jobs.queue import Queue
from moabsim.sim.shortcuts.ranking import ROUNDING


def lull(queue: Queue, leaders: Sequence[Lane]) -> int:
    """In seconds. `leaders` are the lanes that this poll's pass has met."""
    ranker = queue.ranker
    ceilings, clocks, fairshare, now = ranker.ceilings, ranker.clocks, ranker.fairshare, ranker.now
    seconds: float = DAY
    drift = 0.0  # the most by which fairshare closes a gap in a second
    if ceilings.per_share:
        if not fairshare.total:
            return 0
        drift = 2 * ceilings.per_share * fairshare.rate[EVERYBODY] / fairshare.total
        seconds = (fairshare.window + 1) * fairshare.length - now
    if any(map(clocks.may_go_back, leaders)):
        return 0
    rivals = list(pairwise(leaders))
    rivals += [
        (last, lane) for last in leaders[-1:] for lane in queue.lanes if lane.on_soft and lane not in leaders
    ]
    for ahead, behind in rivals:
        if ahead.shape is behind.shape and queue.keeps_behind(behind, ahead):
            continue
        if entry := behind.entry:
            ceiling = behind.slope * clocks.arrears(behind, entry[1], now) - entry[0] + ROUNDING
        else:
            ceiling = behind.headroom + behind.slope * ceilings.elapsed + ceilings.rise
        gap = -(ahead.entry or ranker.entry(ahead))[0] - ceiling
        if gap <= 0:
            return 0
        if gap < seconds * (behind.slope + drift):
            seconds = gap / (behind.slope + drift)
    return max(0, int(seconds))
