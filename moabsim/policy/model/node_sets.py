"""Node sets, which keep a job on nodes that have a feature in common."""

from enum import StrEnum

import attrs

from moabsim.diagnostics import Span
from moabsim.policy.model.basics import Setting


class SetPolicy(StrEnum):
    ONEOF = "ONEOF"  # all its nodes share one of the features
    ANYOF = "ANYOF"  # each of its nodes has some one of them
    FIRSTOF = "FIRSTOF"  # only the first set that could ever hold the job


class SetOrder(StrEnum):
    """Which of the sets with room is taken."""

    FIRSTFIT = "FIRSTFIT"  # the first listed
    BESTFIT = "BESTFIT"  # the one with the fewest idle processors
    WORSTFIT = "WORSTFIT"


@attrs.frozen
class NodeSet:
    policy: SetPolicy
    features: tuple[str, ...]  # none: every feature makes a set
    span: Span | None = None


@attrs.frozen
class NodeSetRules:
    """A job's own request comes first, then its class's, then `default`."""

    default: NodeSet | None = None
    order: Setting[SetOrder] = attrs.field(default=Setting(SetOrder.FIRSTFIT))
    # How long a job waits for a set before it runs across them: 0 for a wish, INFINITY for a demand.
    delay: Setting[int] = attrs.field(default=Setting(0))


def parse_node_set(text: str, span: Span | None = None) -> NodeSet | None:
    """`ONEOF:FEATURE:a,b`, as a job or a class asks. None if it is malformed or is not by feature."""
    policy, attribute, *features = [*text.replace(",", ":").split(":"), ""]
    if policy.upper() not in SetPolicy.__members__ or attribute.upper() != "FEATURE":
        return None
    return NodeSet(SetPolicy[policy.upper()], tuple(dict.fromkeys(filter(None, features))), span)
