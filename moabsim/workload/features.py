"""The features that a job asks of its nodes, with Moab's or Slurm's marks for a choice or an exclusion."""

import re
import sys
from functools import lru_cache
from itertools import product
from typing import NamedTuple

from moabsim.workload import values
from moabsim.workload.model import Job
from moabsim.workload.tally import BadRecord

_Clauses = list[tuple[str, ...]]
"""One feature of each is needed. A name that starts with `!` is a feature that the node must lack."""

_MOST_CLAUSES = 64
_HELP = "write a:b for both, a|b for either, and !a for not"


class Features(NamedTuple):
    needed: tuple[str, ...] = ()
    choices: tuple[tuple[str, ...], ...] = ()
    excluded: tuple[str, ...] = ()

    def give_to(self, job: Job) -> None:
        job.features = self.needed
        if self.choices or self.excluded:
            job.needs = job.needs._replace(choices=self.choices, not_features=self.excluded)


@lru_cache(maxsize=4096)
def read_features(text: str) -> Features:
    """All the terms of a list such as `ib:old|new:!knl`. Within one, `&` and `|` act from left to right."""
    if not re.search(r"[|&!()*]", text):
        return Features(values.names(text))
    clauses: _Clauses = []
    for term in re.findall(r"[^\s:,;]+", re.sub(r"\s*([|&])\1?\s*", r"\1", text)):
        tokens = re.findall(r"[|&()]|[^|&()]+", term.replace("[", "(").replace("]", ")"))[::-1]
        try:
            clauses += _expression(tokens)
        except (IndexError, ValueError, RecursionError):
            tokens = [term]
        if tokens or any(name[0] == "!" for clause in clauses if len(clause) > 1 for name in clause):
            raise BadRecord("the features are not understood", text, _HELP)
    alone = dict.fromkeys(clause[0] for clause in clauses if len(clause) == 1)
    return Features(
        tuple(name for name in alone if name[0] != "!"),
        tuple(dict.fromkeys(clause for clause in clauses if len(clause) > 1)),
        tuple(name[1:] for name in alone if name[0] == "!"),
    )


def _expression(tokens: list[str]) -> _Clauses:
    """Takes tokens from the end of the list."""
    clauses = _operand(tokens)
    while tokens and tokens[-1] in "&|":
        if tokens.pop() == "&":
            clauses += _operand(tokens)
        else:
            clauses = [tuple(dict.fromkeys(a + b)) for a, b in product(clauses, _operand(tokens))]
        if len(clauses) > _MOST_CLAUSES:
            raise ValueError
    return clauses


def _operand(tokens: list[str]) -> _Clauses:
    if re.fullmatch(r"!?[^|&()!*]+", token := tokens.pop()):
        return [(sys.intern(token),)]
    if token == "(":
        clauses = _expression(tokens)
        if tokens.pop() == ")":
            return clauses
    raise ValueError


def features_text(job: Job) -> str:
    if not (job.needs.choices or job.needs.not_features):
        return ":".join(job.features)
    excluded = (f"!{name}" for name in job.needs.not_features)
    return ":".join((*job.features, *map("|".join, job.needs.choices), *excluded))
