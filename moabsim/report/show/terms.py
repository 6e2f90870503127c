"""The priority formula, with its weights multiplied out."""

from math import inf

import attrs

from moabsim.diagnostics import Span
from moabsim.policy.model import Policy
from moabsim.policy.model.entitlements import Entitlements
from moabsim.sim.jobs.terms import components_for, constant


@attrs.frozen
class TermWeight:
    name: str  # as `explain` names it: queuetime, qos, fsuser
    weight: float  # its own times its component's
    cap: float | None  # on its value
    value: float | None  # known only for the PRIORITY of a given credential
    spans: tuple[Span, ...]


@attrs.frozen
class ComponentWeights:
    """The terms of one component."""

    terms: tuple[TermWeight, ...]
    most: float | None  # the points at which the component's cap stops their sum
    cap_span: Span | None


def general_formula(policy: Policy) -> list[ComponentWeights]:
    """Every term that has a weight."""
    groups = []
    for component in policy.priority.components.values():
        weight, cap = component.weight, component.cap
        terms = tuple(
            TermWeight(
                stem.lower(),
                weight.value * part.weight.value,
                part.cap.value if part.cap else None,
                None,
                _lines(weight.span, part.weight.span, part.cap.span if part.cap else None),
            )
            for stem, part in component.parts.items()
            if weight.value and part.weight.value
        )
        if terms:
            groups.append(
                ComponentWeights(terms, weight.value * cap.value if cap else None, cap.span if cap else None)
            )
    return groups


def job_formula(policy: Policy, rights: Entitlements) -> list[ComponentWeights]:
    """The very formula that the simulation gives to jobs with these credentials."""
    lines = {
        stem.lower(): (component.weight.span, part.weight.span, part.cap.span if part.cap else None)
        for component in policy.priority.components.values()
        for stem, part in component.parts.items()
    }
    groups = []
    for component in components_for(policy, rights, lambda _: 0, lambda _: 0):
        terms = tuple(
            TermWeight(
                part.name,
                component.weight * part.weight,
                None if part.cap == inf else part.cap,
                min(part.argument, part.cap) if part.read is constant else None,
                _lines(*lines.get(part.name.partition("[")[0], ()), part.span),
            )
            for part in component.terms
        )
        most = None if component.cap == inf else component.weight * component.cap
        groups.append(ComponentWeights(terms, most, component.cap_span))
    return groups


def _lines(*spans: Span | None) -> tuple[Span, ...]:
    return tuple(sorted(set(filter(None, spans))))
