"""Runs both sides, and sets the results beside each other."""

from collections.abc import Callable, Mapping, Sequence

import attrs

from moabsim.compare.changes import PolicyChanges, changes_between
from moabsim.compare.groups import GROUPINGS, Grouper, JobGroup
from moabsim.compare.noise import Periods
from moabsim.compare.parting import Parting, parting_of
from moabsim.compare.reach import Reach, Runs
from moabsim.compare.sides import JobPair, Sides
from moabsim.diagnostics import Span
from moabsim.metrics import Extent, extent_of
from moabsim.sim.results import Schedule


@attrs.frozen
class Comparison:
    """Every change is that from the first run to the second."""

    sides: Sides
    schedules: tuple[Schedule, Schedule]
    extents: tuple[Extent, Extent]
    pairs: Sequence[JobPair]  # by submit time
    overall: JobGroup
    groups: Mapping[str, tuple[JobGroup, ...]]  # for each of `GROUPINGS`
    parting: Parting | None  # None if every start is the same
    policy_changes: PolicyChanges
    reaches: Sequence[Reach]  # one for each of those changes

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


def compare(sides: Sides, progress: Callable[[int], None] | None = None) -> Comparison:
    """`progress` is told the jobs submitted so far in both runs together."""
    source = sides[0].source
    jobs, begin = len(source.workload.jobs), source.workload.begin
    first = source.simulation().run(progress)
    second = sides[1].source.simulation().run(progress and (lambda done: progress(jobs + done)))
    pairs = list(map(JobPair._make, zip(first.outcomes, second.outcomes, strict=True)))

    extents = extent_of(first, begin), extent_of(second, begin)
    last_submit = pairs[-1].first.job.submit if pairs else 0
    grouper = Grouper(pairs, extents, Periods.spanning(extents[0].begin, last_submit, source.zone))
    found = changes_between(source, sides[1].source)
    return Comparison(
        sides,
        (first, second),
        extents,
        pairs,
        grouper.group("", pairs),
        {grouping: grouper.by(grouping) for grouping in GROUPINGS},
        parting_of(sides, (first, second), pairs),
        found,
        list(map(Runs((first, second), pairs).reach_of, found.changes)),
    )
