"""The priority formula of one set of credentials. `terms` builds it, and `rules.priority` works it out."""

from collections.abc import Callable
from typing import Any

import attrs

from moabsim.diagnostics import Span


@attrs.frozen
class FormulaTerm:
    """Its value is `read(figures, lane, queue time, argument)`."""

    read: Callable[..., float]
    argument: Any
    weight: float
    cap: float
    name: str
    span: Span | None


@attrs.frozen(cache_hash=True)
class FormulaComponent:
    terms: tuple[FormulaTerm, ...]
    weight: float
    cap: float
    cap_name: str
    cap_span: Span | None
    is_fairshare: bool = False  # then it is the same for all jobs with this formula
    is_constant: bool = False  # likewise, and for ever; a formula has at most one of each


@attrs.define(eq=False)
class PriorityFormula:
    """Equal formulas are one object."""

    components: tuple[FormulaComponent, ...]
    reads: frozenset[Callable[..., float]]
    favours_age: bool  # of two jobs that differ only in age, the older never ranks lower
