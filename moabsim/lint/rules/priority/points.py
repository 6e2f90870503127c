"""Priority weights."""

from collections.abc import Iterator

from moabsim.lint.context import Context
from moabsim.lint.registry import NOTE, DraftFinding, rule

_WEIGHTS = {"ATTR": "ATTRATTRWEIGHT", "STATE": "ATTRSTATEWEIGHT", "GRES": "ATTRGRESWEIGHT"}


@rule(
    "points-without-weight",
    moab=NOTE,
    maui=None,
    bad=["JOBPRIOF GRES[matlab]=400", "ATTRATTRWEIGHT 1\nJOBPRIOF ATTR[PREEMPTEE]=200 STATE[Running]=100"],
    good=["ATTRGRESWEIGHT 5\nJOBPRIOF GRES[matlab]=400"],
    from_absence=True,
)
def points_without_weight(context: Context) -> Iterator[DraftFinding]:
    """`JOBPRIOF` gives points of a kind that has no weight.

    `ATTR[...]` counts through `ATTRATTRWEIGHT`, `STATE[...]` through `ATTRSTATEWEIGHT` and `GRES[...]`
    through `ATTRGRESWEIGHT`. moabsim takes each to be 0 unless it is set; we could not check that
    against a manual.

    Fix: set the weight.
    """
    terms = context.policy.priority.attribute.parts
    pairs = {
        pair.name.text.upper(): pair for each in context.written("JOBPRIOF") for pair in each.statement.pairs
    }
    for kind, weight in _WEIGHTS.items():
        if kind in pairs and not (
            terms[weight.removesuffix("WEIGHT")].weight.value or context.unsure_of(weight)
        ):
            message = f"the {kind} points of JOBPRIOF may count for nothing, as {weight} is not above 0"
            yield DraftFinding(pairs[kind].span, message, f"write {weight} 1, or more")
