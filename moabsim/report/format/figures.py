"""A figure as a cell of a table."""

from moabsim.figures import Figure, Unit
from moabsim.report.format.text import duration_or_dash


def figure_cell(figure: Figure, value: float | None) -> str:
    return duration_or_dash(value) if figure.unit is Unit.DURATION else figure.show(value)
