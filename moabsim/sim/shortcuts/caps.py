"""For how long a job stays on its side of a fairshare cap. The clock here is the usage of everybody."""

from math import inf

from moabsim.policy.model import TargetKind
from moabsim.sim.jobs.fairshare import EVERYBODY, FairshareUsage
from moabsim.sim.jobs.shapes import Shape

ROUNDING = 1e-9


def same_side_below(fairshare: FairshareUsage, shape: Shape) -> float:
    """Within this window, the job passes just the caps that it passes now, while the total is below this."""
    total, room = fairshare.total, inf
    # On a grid, a job that ends takes back what it was charged for its last interval.
    refund = fairshare.rate[EVERYBODY] * fairshare.step + total * ROUNDING
    for member, cap in shape.profile.caps:
        used = fairshare.used(member) + fairshare.rate_of(shape) * shape.walltime
        part = cap.value / 100 if cap.kind is TargetKind.CAP_PERCENT else 0
        allowed = part * total if cap.kind is TargetKind.CAP_PERCENT else cap.value * fairshare.scale
        if part and total <= refund:
            room = min(room, -1 if refund else 1)  # with no usage at all, nobody is over a percentage
        elif used <= allowed:
            room = min(room, allowed - used - refund * (1 + part))
        elif used - refund <= allowed:
            room = -1
        elif part:
            room = min(room, (used - refund - allowed) / part)
    return total + room
