"""Which trials qualify, and which of those are worth a look. Waits of held-out jobs have no say."""

import math
from collections import defaultdict
from collections.abc import Sequence

import attrs

from moabsim.figures import Figure, Threshold
from moabsim.metrics import Summary
from moabsim.tune.axes import Axis
from moabsim.tune.results import Failure, Goal, Reading, Readings, Trial


def cost(figure: Figure, reading: Reading) -> float:
    """Less is better, and a figure that does not exist is worst."""
    value = reading.of(figure)
    return math.inf if value is None else -value if figure.more_is_better else value


def unmet(goal: Goal, reading: Reading, current: Reading) -> tuple[Threshold, ...]:
    return tuple(
        each
        for each in goal.constraints
        if not each.is_true(reading.of(each.figure), current.of(each.figure))
    )


def disproved(goal: Goal, reading: Reading, current: Reading) -> tuple[Threshold, ...]:
    """The held-out jobs may have none that a constraint is about, and then they say nothing of it."""
    return tuple(
        each
        for each in goal.constraints
        if each.is_true(reading.of(each.figure), current.of(each.figure)) is False
    )


def judged(trials: Sequence[Trial | Failure], goal: Goal, current: Readings) -> tuple[Trial | Failure, ...]:
    """A job that never starts is in no wait figure, so turning jobs away would otherwise pay."""
    broken = {
        number: unmet(goal, trial.readings.chosen_on, current.chosen_on)
        for number, trial in enumerate(trials)
        if isinstance(trial, Trial)
    }
    rivals = [t.readings for n, t in enumerate(trials) if isinstance(t, Trial) and not broken[n]]
    most: dict[int, int] = defaultdict(int)  # by the number of jobs, which differs with the load
    for summary in (readings.whole.summary for readings in [current, *rivals]):
        most[summary.jobs] = max(most[summary.jobs], summary.started + summary.withdrawn)

    def stranded(summary: Summary) -> int:
        return max(0, most[summary.jobs] - summary.started - summary.withdrawn)

    return tuple(
        attrs.evolve(trial, unmet=broken[number], stranded=stranded(trial.readings.whole.summary))
        if isinstance(trial, Trial)
        else trial
        for number, trial in enumerate(trials)
    )


def front(trials: Sequence[Trial], figures: Sequence[Figure], *, thrifty: bool = False) -> tuple[Trial, ...]:
    """Best first. Of trials that tie on every figure, the one listed first stands for all.

    Fewer processors and more load count as gains too. If `thrifty`, they count before any figure.
    """
    by_costs: dict[tuple[float, ...], Trial] = {}
    for trial in trials:
        if trial.qualifies and trial.readings.chosen_on.of(figures[0]) is not None:
            costs = tuple(cost(figure, trial.readings.chosen_on) for figure in figures)
            size = trial.readings.procs, -(trial.choice.load or 0)
            by_costs.setdefault((*size, *costs) if thrifty else (*costs, *size), trial)
    unbeaten: list[tuple[float, ...]] = []
    for costs in sorted(by_costs):
        if not any(all(a <= b for a, b in zip(earlier, costs, strict=True)) for earlier in unbeaten):
            unbeaten.append(costs)
    return tuple(by_costs[costs] for costs in unbeaten)


def makes_no_difference(axis: Axis, trials: Sequence[Trial]) -> bool:
    """Whether trials that differ only on this axis exist, and always agree in every figure."""
    alike: dict[tuple[str, ...], list[Readings]] = defaultdict(list)
    for trial in trials:
        others = tuple(value for name, value in trial.choice.settings.items() if name != axis.name)
        alike[others].append(trial.readings)
    agreements = [each == group[0] for group in alike.values() for each in group[1:]]
    return bool(agreements) and all(agreements)
