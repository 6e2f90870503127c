"""Runs both sides, and sets the results beside each other."""

from collections.abc import Mapping, Sequence

import attrs

from moabsim.compare.changes import PolicyChanges, changes_between
from moabsim.compare.groups import GROUPINGS, Grouper, JobGroup, Unpaired
from moabsim.compare.noise import Periods
from moabsim.compare.parting import Parting, parting_of
from moabsim.compare.price import Price, prices_of
from moabsim.compare.reach import BothRuns, Reach
from moabsim.compare.sides import JobPair, Sides
from moabsim.diagnostics import Span
from moabsim.metrics import Extent, extent_of
from moabsim.sim.results import Outcome, Schedule


@attrs.frozen
class Comparison:
    """Every change is that from the first run to the second."""

    sides: Sides
    schedules: tuple[Schedule, Schedule]
    extents: tuple[Extent, Extent]
    pairs: Sequence[JobPair]  # the jobs that both runs have, by submit time
    overall: JobGroup
    groups: Mapping[str, tuple[JobGroup, ...]]  # for each of `GROUPINGS`
    parting: Parting | None  # None if every start is the same, or the jobs are not
    policy_changes: PolicyChanges
    reaches: Sequence[Reach]  # one for each of those changes
    prices: Sequence[Price]  # of the events that only the second run has

    @property
    def unsimulated(self) -> tuple[Span, ...]:
        """Where the policies differ in a way that the runs cannot show."""
        return self.policy_changes.unsimulated

    @property
    def labels(self) -> tuple[str, str]:
        return self.sides[0].label, self.sides[1].label

    @property
    def moved(self) -> list[JobPair]:
        return [pair for pair in self.pairs if pair.moved]


def compare(sides: Sides) -> Comparison:
    first, second = (side.source.simulation().run() for side in sides)
    return comparison_of(sides, first, second)


def comparison_of(sides: Sides, first: Schedule, second: Schedule) -> Comparison:
    """`first` and `second` are the runs of the two sides."""
    source, schedules = sides[0].source, (first, second)
    pairs, unpaired = _paired(first.outcomes, second.outcomes)
    one, other = (
        extent_of(schedule, side.source.workload.begin, side.source.workload.covers)
        for side, schedule in zip(sides, schedules, strict=True)
    )
    periods = Periods.spanning(one.covered[0], first.outcomes[-1].job.submit if pairs else 0, source.zone)
    grouper = Grouper(pairs, unpaired, (one, other), periods)
    found = changes_between(source, sides[1].source)
    return Comparison(
        sides,
        schedules,
        (one, other),
        pairs,
        grouper.group("", pairs, unpaired),
        {grouping: grouper.by(grouping) for grouping in GROUPINGS},
        None if any(unpaired) else parting_of(sides, schedules, pairs),
        found,
        list(map(BothRuns(schedules, pairs).reach_of, found.changes)),
        list(prices_of(sides, schedules, (one, other), pairs)),
    )


def _paired(first: Sequence[Outcome], second: Sequence[Outcome]) -> tuple[list[JobPair], Unpaired]:
    """Under another load, one run has jobs that the other lacks."""
    if len(first) == len(second):
        return list(map(JobPair._make, zip(first, second, strict=True))), ((), ())
    others = {outcome.job.id: outcome for outcome in second}
    alone = [outcome for outcome in first if outcome.job.id not in others]
    pairs = [JobPair(one, other) for one in first if (other := others.pop(one.job.id, None))]
    return pairs, (alone, list(others.values()))
