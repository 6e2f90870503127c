"""Thresholds that make a comparison fail."""

from collections.abc import Iterator, Sequence

import attrs

from moabsim.compare.comparison import Comparison
from moabsim.compare.groups import Group
from moabsim.diagnostics import InputError
from moabsim.figures import Figure, Threshold, parse_threshold

COUNTS = ("moved", "earlier", "later", "only_first", "only_second")
"""The figures of a `Group` that only a comparison has."""

EACH = "*"


@attrs.frozen
class Check:
    threshold: Threshold
    figure: Figure  # the threshold's, with a real name in place of `*`
    values: tuple[float | None, float | None]
    failed: bool


def parse_guard(text: str) -> Threshold:
    threshold = parse_threshold(text, COUNTS)
    if threshold.relative and threshold.figure.name in COUNTS:
        raise InputError(f"{threshold.figure.name} is itself a change, so its amount takes no sign")
    return threshold


def check(comparison: Comparison, thresholds: Sequence[Threshold]) -> list[Check]:
    return [each for threshold in thresholds for each in _checks(comparison, threshold)]


def _checks(comparison: Comparison, threshold: Threshold) -> Iterator[Check]:
    for figure, group in _subjects(comparison, threshold):
        if figure.name in COUNTS:
            first, second = None, getattr(group, figure.name)
        else:
            first, second = (getattr(summary, figure.name) for summary in group.summaries)
        # Jobs that no longer start have no wait to measure, which must not pass for a short one.
        vanished = first is not None and second is None
        yield Check(threshold, figure, (first, second), vanished or bool(threshold.is_true(second, first)))


def _subjects(comparison: Comparison, threshold: Threshold) -> list[tuple[Figure, Group]]:
    figure = threshold.figure
    if figure.of is None:
        return [(figure, comparison.overall)]
    kind, name = figure.of
    known = [group for group in comparison.groups[kind] if group.name]
    if found := [group for group in known if name in (group.name, EACH)]:
        return [(Figure(figure.name, (kind, group.name)), group) for group in found]
    examples = ", ".join(group.name for group in known[:5])
    raise InputError(
        f"{threshold.text!r} could never fail: no job has {kind} {name} under {comparison.labels[0]}",
        help=f"names here are like {examples}" if known else f"these jobs have no {kind}",
    )
