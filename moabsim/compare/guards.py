"""Thresholds that make a comparison fail."""

from collections.abc import Iterator, Sequence

import attrs

from moabsim.catalog.spelling import nearest
from moabsim.compare.comparison import Comparison
from moabsim.compare.groups import JobGroup
from moabsim.compare.sides import Side
from moabsim.diagnostics import InputError
from moabsim.figures import Figure, Threshold, parse_threshold
from moabsim.policy.model import Kind

COUNTS = ("moved", "earlier", "later", "only_first", "only_second")
"""The figures of a `Group` that only a comparison has."""

UNSIMULATED = "unsimulated"  # the lines that differ in a way that the runs cannot show
EACH = "*"


@attrs.frozen
class GuardResult:
    threshold: Threshold
    figure: Figure  # the threshold's, with a real name in place of `*`
    values: tuple[float | None, float | None]
    failed: bool
    on_whole_input: bool = True  # if not, it can fail but never pass


def parse_guard(text: str) -> Threshold:
    changes = (*COUNTS, UNSIMULATED)
    threshold = parse_threshold(text, changes)
    if threshold.relative and threshold.figure.name in changes:
        raise InputError(f"{threshold.figure.name} is itself a change, so its amount takes no sign")
    if threshold.figure.name == UNSIMULATED and threshold.figure.of:
        raise InputError(f"{UNSIMULATED} counts config lines, so it takes no credential")
    return threshold


def refuse_absent_credentials(first: Side, thresholds: Sequence[Threshold]) -> None:
    """A threshold on no jobs would pass for ever. This tells so before a long run."""
    named = [(threshold.text, *threshold.figure.of) for threshold in thresholds if threshold.figure.of]
    admitted = first.source.simulation().schedule().outcomes if named else ()
    for text, kind, name in named:
        index = list(Kind).index(Kind(kind))
        names = sorted({outcome.credentials[index] for outcome in admitted} - {""})
        if not names or name not in (*names, EACH):
            raise InputError(
                f"{text!r} could never fail: under {first.label}, no job has {kind} {name}",
                help=f"names here are like {', '.join((nearest(name, names) or names)[:5])}"
                if names
                else None,
            )


def check(comparison: Comparison, thresholds: Sequence[Threshold]) -> list[GuardResult]:
    """A change that the runs cannot show fails, unless a threshold says how many may pass."""
    if thresholds and comparison.unsimulated and all(each.figure.name != UNSIMULATED for each in thresholds):
        thresholds = [parse_guard(f"{UNSIMULATED}>0"), *thresholds]
    return [each for threshold in thresholds for each in _checks(comparison, threshold)]


def _checks(comparison: Comparison, threshold: Threshold) -> Iterator[GuardResult]:
    whole = not any(side.source.losses for side in comparison.sides)
    for figure, group in _subjects(comparison, threshold):
        if figure.name == UNSIMULATED:
            first, second = None, len(comparison.unsimulated)
        elif figure.name in COUNTS:
            first, second = None, getattr(group, figure.name)
        else:
            first, second = (getattr(summary, figure.name) for summary in group.summaries)
        # Jobs that no longer start have no wait to measure, which must not pass for a short one.
        vanished = first is not None and second is None
        failed = vanished or bool(threshold.is_true(second, first))
        yield GuardResult(threshold, figure, (first, second), failed, whole)


def _subjects(comparison: Comparison, threshold: Threshold) -> list[tuple[Figure, JobGroup]]:
    figure = threshold.figure
    if figure.of is None:
        return [(figure, comparison.overall)]
    kind, name = figure.of
    found = (group for group in comparison.groups[kind] if group.name and name in (group.name, EACH))
    return [(Figure(figure.name, (kind, group.name)), group) for group in found]
