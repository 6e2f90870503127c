"""Credentials, nodes and the like, as a sentence names them."""

from collections.abc import Sequence

from moabsim.phrases import listed
from moabsim.policy.listing.fields import NODE
from moabsim.policy.listing.units import host_ranges
from moabsim.policy.model import Kind

_NAMED = 12
_LONGEST_RANGE = 300  # characters; scattered nodes make no short one


def kind_name(kind: str) -> str:
    return "QOS" if kind == Kind.QOS else str(kind)


def kind_plural(kind: str) -> str:
    return kind_name(kind) + ("" if kind.lower() == Kind.QOS else "es" if kind.endswith(("s", "ch")) else "s")


def subjects_named(kind: str, names: Sequence[str], *, bare: bool = False) -> str:
    """`users ann and bob`, `nodes n[01-16]`. With `bare`, only the names."""
    if (kind, *names) == (Kind.QOS, "") and not bare:
        return "jobs with no QOS"
    if kind == NODE and max(map(len, host_ranges(names)), default=0) > _LONGEST_RANGE:
        return f"{'' if bare else 'nodes '}{listed(names, _NAMED)}"
    told = listed(host_ranges(names) if kind == NODE else sorted(name or "(none)" for name in names), _NAMED)
    return told if bare else f"{kind_name(kind) if len(names) == 1 else kind_plural(kind)} {told}"
