"""From a value of the effective policy back to the line that set it."""

from collections.abc import Callable, Mapping
from functools import wraps
from typing import TypeVar
from weakref import WeakKeyDictionary

from moabsim.diagnostics import Span
from moabsim.lint.assignments import Assignment, title
from moabsim.lint.context import Context

V = TypeVar("V")


def once_per_config(work: Callable[[Context], V]) -> Callable[[Context], V]:
    """Share a result between rules. It must not refer to the context, or neither is ever freed."""
    results: WeakKeyDictionary[Context, V] = WeakKeyDictionary()

    @wraps(work)
    def shared(context: Context) -> V:
        if context not in results:
            results[context] = work(context)
        return results[context]

    return shared


@once_per_config
def assignment_at(context: Context) -> Mapping[Span, Assignment]:
    return {assignment.span: assignment for assignment in context.assignments}


@once_per_config
def last_assignments(context: Context) -> tuple[Assignment, ...]:
    """In reading order, without placeholders and without those that a later line replaces."""
    last: dict[tuple[object, ...], Assignment] = {}
    for each in context.assignments:
        scope = each.pair.index.text if each.pair and each.pair.index else ""
        key = (each.parent, object_name(each), each.name, scope, each.statement.branch)
        last.pop(key, None)
        last[key] = each
    return tuple(each for each in last.values() if not each.templated)


def object_name(assignment: Assignment) -> str:
    """What stands in the brackets at the start of its line."""
    return assignment.statement.index.text if assignment.statement.index else ""


def quoted(context: Context, span: Span | None) -> str:
    """The setting as the file has it: `USERCFG[ann] MAXJOB=4` or `FSDEPTH 7`."""
    if span is None:
        return "the default"
    if (assignment := assignment_at(context).get(span)) is None:
        return context.source.under(span)
    written = assignment.spelt(assignment.text)
    return f"{title(assignment.statement)} {written}" if assignment.pair else written


def and_more(count: int, singular: str, plural: str) -> str:
    """The words that follow the first of `count` like things: nothing, or ` and 2 more limits`."""
    return "" if count < 2 else f" and {count - 1:,} more {singular if count == 2 else plural}"


def hold_together(context: Context, *spans: Span | None) -> bool:
    """Whether no placeholder can take the place of one of these settings. A default has no span."""
    if not context.document.templated:
        return True
    found = [assignment_at(context).get(span) if span else None for span in spans]
    return all(each and each.name not in _left_open(context) for each in found)


@once_per_config
def _left_open(context: Context) -> frozenset[str]:
    """The names that are given a placeholder, or are set on an object whose name is one."""
    return frozenset(
        each.name
        for each in context.assignments
        if each.templated or (each.statement.index and each.statement.index.templated)
    )
