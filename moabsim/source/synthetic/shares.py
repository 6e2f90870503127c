"""How much of the work each habit gets, so that no node or limit is asked for more than its part."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import reduce
from operator import or_

from moabsim.sim.jobs.shapes import Limits
from moabsim.sim.options import HARD
from moabsim.source.synthetic.habits import Habit

USED = 0.45  # of its walltime, by the average job
_ROUNDS = 30
_OF_A_LIMIT = 0.6  # on average, since jobs come in bursts
_OF_A_SUBMIT_LIMIT = 0.05  # which counts waiting jobs too, and turns jobs away
_MOST_OFTEN = 10  # a habit's jobs, against the average habit's


def processors_for(habits: Sequence[Habit], procs: Sequence[int], load: float, total: float) -> list[float]:
    """The processors that each habit keeps busy on average. `procs` are those of each node."""
    areas = [reduce(or_, habit.shape.suitable.areas) for habit in habits]
    masks = list(dict.fromkeys(areas))
    pools: dict[tuple[int, ...], int] = defaultdict(int)  # processors, by the masks that hold their nodes
    for node, size in enumerate(procs):
        pools[tuple(mask for mask in masks if mask >> node & 1)] += size
    sizes = [USED * habit.job.procs * habit.job.walltime for habit in habits]
    weights = [habit.activity * size for habit, size in zip(habits, sizes, strict=True)]
    most_often = _MOST_OFTEN * total / sum(weights) * max(habit.activity for habit in habits)
    for _ in range(_ROUNDS):
        by_mask: dict[int, float] = defaultdict(float)
        for area, weight in zip(areas, weights, strict=True):
            by_mask[area] += weight
        rates: dict[int, float] = defaultdict(float)
        for sharers, size in pools.items():
            for mask in sharers:
                rates[mask] += load * size / sum(by_mask[each] for each in sharers)
        busy = [weight * rates[area] for area, weight in zip(areas, weights, strict=True)]
        excess = [
            max(over, each / size / most_often, 1)
            for over, each, size in zip(_over_limits(habits, busy), busy, sizes, strict=True)
        ]
        weights = [weight / min(over, 10) for weight, over in zip(weights, excess, strict=True)]
    busy = [each / over for each, over in zip(busy, excess, strict=True)]
    scale = total / sum(busy)
    return [each * scale for each in busy]


def _over_limits(habits: Sequence[Habit], busy: Sequence[float]) -> list[float]:
    """For each habit, how many times its tightest limit is asked for."""
    used: dict[int, float] = defaultdict(float)
    for habit, procs in zip(habits, busy, strict=True):
        for tally, amount in habit.shape.limits.charges.items():
            used[tally] += amount * procs / habit.job.procs

    def times_over(limits: Limits) -> Iterator[float]:
        for tests, share in ((limits.active[HARD], _OF_A_LIMIT), (limits.submitted, _OF_A_SUBMIT_LIMIT)):
            yield from (used[test.tally] / (share * test.allowed) for test in tests if test.allowed > 0)

    return [max(times_over(habit.shape.limits), default=0) for habit in habits]
