"""The fairshare targets and caps that a config writes out."""

from typing import NamedTuple

from moabsim.diagnostics import Span
from moabsim.policy.model import Kind, Policy, TargetKind
from moabsim.policy.model.credentials import DEFAULT, Target


class Share(NamedTuple):
    kind: Kind
    name: str
    target: Target
    span: Span

    @property
    def owner(self) -> str:
        return f"{self.kind.name}CFG[{self.name}]"

    @property
    def lowers_priority(self) -> bool:
        return self.target.kind in (TargetKind.TARGET, TargetKind.CEILING)


def shares(policy: Policy, *kinds: Kind) -> list[Share]:
    """In line order. One that is inherited appears once, under DEFAULT."""
    found: dict[Span, Share] = {}
    for (kind, name), config in policy.credentials.items():
        for target in (
            (config.fairshare_target, config.fairshare_cap) if kind in (kinds or tuple(Kind)) else ()
        ):
            if target and target.span and target.value > 0 and (name == DEFAULT or target.span not in found):
                found[target.span] = Share(Kind(kind), name, target, target.span)
    return [found[span] for span in sorted(found)]
