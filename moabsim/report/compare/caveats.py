"""What the two runs leave out: settings, assumptions and jobs that never start."""

from collections.abc import Iterator, Sequence

import attrs

from moabsim.compare.comparison import Comparison
from moabsim.compare.sides import Sides
from moabsim.diagnostics import Notice
from moabsim.metrics import is_withdrawn
from moabsim.phrases import counted
from moabsim.report.caveats import caveat_lines
from moabsim.report.format.text import agreeing
from moabsim.report.never_started import cause_lines
from moabsim.source.model import Source


def with_both_caveats(comparison: Comparison) -> Source:
    return standing_for_both(comparison.sides)


def standing_for_both(sides: Sides) -> Source:
    """The first source, standing for both where caveats are told, so that those in common come once."""
    first, second = (side.source for side in sides)
    one, other = first.policy, second.policy
    policy = attrs.evolve(
        one,
        warnings=_once(one.warnings, other.warnings),
        not_simulated=_once(one.not_simulated, other.not_simulated),
        assumptions=_once(one.assumptions, other.assumptions),
    )
    cluster = attrs.evolve(first.cluster, notices=_once(first.cluster.notices, second.cluster.notices))
    workload = attrs.evolve(first.workload, notices=_once(first.workload.notices, second.workload.notices))
    return attrs.evolve(first, policy=policy, cluster=cluster, workload=workload)


def _once(first: Sequence[Notice], second: Sequence[Notice]) -> tuple[Notice, ...]:
    """A copy of a file says the same at other places."""
    told = {notice.message for notice in first}
    return *first, *(notice for notice in second if notice.message not in told)


def closing_lines(comparison: Comparison) -> Iterator[str]:
    """Each section comes after an empty line."""
    yield from _unstarted_lines(comparison)
    yield from caveat_lines(with_both_caveats(comparison), *comparison.schedules)


def _unstarted_lines(comparison: Comparison) -> Iterator[str]:
    first, second = comparison.labels
    moved = comparison.moved
    neither = [one for one, other in comparison.pairs if one.start is None and other.start is None]
    sections = (
        (f"only under {first}. Under {second}", 1, [p.second for p in moved]),
        (f"only under {second}. Under {first}", 0, [p.first for p in moved]),
        (f"in neither run. Under {first}", 0, neither),
    )
    for where, run, outcomes in sections:
        if stuck := [outcome for outcome in outcomes if outcome.start is None and not is_withdrawn(outcome)]:
            yield from (
                "",
                f"{counted(len(stuck), 'job')} {agreeing(len(stuck), 'starts', 'start')} {where}:",
            )
            yield from cause_lines(comparison.sides[run].source, stuck)
