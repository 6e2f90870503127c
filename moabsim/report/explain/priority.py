"""A priority, term by term."""

from collections.abc import Iterator

from moabsim.report.format.text import table
from moabsim.sim.results import Priority, Term
from moabsim.times import format_duration

QUEUE_TIME = "queuetime"


def priority_lines(priority: Priority, indent: str) -> Iterator[str]:
    per_minute = sum(term.weight for term in priority.terms if term.name == QUEUE_TIME)
    rows = [
        (
            term.name,
            *map(_number, (term.value, term.weight, term.points)),
            _worth(term, per_minute),
            term.span,
        )
        for term in priority.terms
    ]
    rows.append(("total", "", "", f"{priority.total:,}", "", ""))
    yield from table(("TERM", ">VALUE", ">WEIGHT", ">POINTS", ">AS WAITING", "SET AT"), rows, indent)
    points = sum(term.points for term in priority.terms)
    if points < priority.total - 1e-6 and priority.total == 1:
        yield f"{indent}The terms add up to {_number(points)}, and any total below 1 is raised to 1."
    elif points >= priority.total + 1:
        yield f"{indent}The terms add up to {_number(points)}, which is above the ceiling."


def _worth(term: Term, per_minute: float) -> str:
    """The exchange rate: how long a job must wait to gain as many points."""
    if per_minute <= 0 or term.name == QUEUE_TIME or not term.points:
        return ""
    return format_duration(term.points / per_minute * 60)


def _number(value: float) -> str:
    return (
        f"{round(value, 2) + 0:,.2f}".rstrip("0").rstrip(".") if abs(value) >= 0.005 else f"{value + 0:.2g}"
    )
