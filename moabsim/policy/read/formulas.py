"""PRIORITYF, the sum by which nodes are ranked. It is parsed, and never evaluated as Python."""

from functools import cache

from lark import Lark, LarkError, Token, Tree

from moabsim.policy.model import NodeTerm

_GRAMMAR = r"""
start: first (PLUS_OR_MINUS term)*
first: PLUS_OR_MINUS? factor ("*" PLUS_OR_MINUS? factor)* -> term
term: PLUS_OR_MINUS? factor ("*" PLUS_OR_MINUS? factor)*
?factor: NUMBER | VARIABLE | FEATURE

PLUS_OR_MINUS: "+" | "-"
NUMBER: /[0-9]{1,15}(\.[0-9]*)?|\.[0-9]+/
FEATURE: /FEATURE\[[^\]\s]+\]/i
VARIABLE: /APROCS|CPROCS|AMEM|CMEM|JOBCOUNT|LOAD|SPEED|PRIORITY/i
%ignore /\s+/
"""


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr")


def read_formula(text: str) -> tuple[NodeTerm, ...] | None:
    """The terms of a sum of weighted variables, or None for a formula of any other form."""
    try:
        tree = _parser().parse(text)
    except LarkError:
        return None
    terms = []
    coefficient = 1.0
    for child in tree.children:
        if not isinstance(child, Tree):
            coefficient = -1.0 if child == "-" else 1.0
            continue
        variables = []
        for token in child.scan_values(lambda value: isinstance(value, Token)):
            if token.type == "NUMBER":
                coefficient *= float(token)
            elif token.type == "PLUS_OR_MINUS":
                coefficient *= -1 if token == "-" else 1
            else:
                variables.append(str(token))
        if len(variables) > 1:
            return None
        if variables:  # a constant ranks no node above another
            name, _, feature = variables[0].removesuffix("]").partition("[")
            terms.append(NodeTerm(coefficient, name.upper(), feature))
    return tuple(terms)
