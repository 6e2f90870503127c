"""Jobs as the scheduler sees them. Jobs that it cannot tell apart share one shape, and are judged once."""

from collections.abc import Callable
from typing import Any

import attrs

from moabsim.diagnostics import Span
from moabsim.policy.entitlements import Entitlements
from moabsim.policy.model import Credentials, FairshareTarget, Limit, Stage
from moabsim.policy.standing import Access
from moabsim.sim.constant import Constant
from moabsim.sim.nodes.request import Demand
from moabsim.sim.options import SOFT
from moabsim.sim.reasons import (
    OverHardLimit,
    OverIdleLimit,
    OverLimit,
    OverSoftLimit,
    OverSubmitLimit,
    Reason,
)

_REFUSALS: dict[Stage, type[OverLimit]] = {
    Stage.ACTIVE: OverHardLimit,
    Stage.IDLE: OverIdleLimit,
    Stage.SUBMITTED: OverSubmitLimit,
}


@attrs.frozen
class Part:
    """One part of a priority formula. Its value is `read(ranker, lane, queue time, argument)`."""

    read: Callable[..., float]
    argument: Any
    weight: float
    cap: float
    name: str
    span: Span | None


@attrs.frozen
class Sum:
    """One component of a priority formula."""

    parts: tuple[Part, ...]
    weight: float
    cap: float
    cap_name: str
    cap_span: Span | None
    is_fairshare: bool = False  # then it is the same for all jobs of a profile


@attrs.define(eq=False)
class Check(Constant):
    """A limit, ready to test: the job is within it while the pool holds at most `room`."""

    pool: int
    room: int
    wanted: int
    limit: Limit

    @property
    def allowed(self) -> int:
        return self.room + self.wanted

    def refusal(self, tier: int, in_use: int, jobs: tuple[str, ...] = ()) -> OverLimit:
        limit = self.limit
        kind = OverSoftLimit if tier == SOFT else _REFUSALS[limit.stage]
        return kind(
            limit=limit,
            allowed=self.allowed,
            in_use=in_use,
            wanted=self.wanted,
            jobs=jobs,
            span=limit.span,
            slurm=limit.slurm,
        )


@attrs.define(eq=False)
class Profile(Constant):
    """What follows from a job's credentials."""

    rights: Entitlements  # of one of the sets of credentials that are treated alike
    formula: tuple[Sum, ...]
    pools: tuple[int, ...]  # those that the job counts towards, whether or not it is limited by them
    accounts: tuple[int, ...]  # the fairshare accounts that it is charged to
    caps: tuple[tuple[int, FairshareTarget], ...]
    overrun: int
    owns: tuple[int, ...]  # the standing reservations in which it may preempt


@attrs.define(eq=False)
class Shape(Constant):
    profile: Profile
    demand: Demand
    procs: int
    walltime: int
    nodes: int  # the count asked for, if one is
    mem: int
    equivalents: float
    access: tuple[Access, ...] = ()  # to each standing reservation
    confined_to: str | None = None
    charges: tuple[tuple[int, int], ...] = ()  # each pool, and what the job adds to it
    active: tuple[tuple[Check, ...], ...] = ((), ())  # by tier
    idle: tuple[tuple[Check, ...], ...] = ((), ())
    submitted: tuple[Check, ...] = ()


@attrs.define(eq=False)
class Ticket(Constant):
    """The verdict on a submission."""

    shape: Shape
    credentials: Credentials
    refusal: Reason | None = None  # why it can never start
    rejected: bool = False
