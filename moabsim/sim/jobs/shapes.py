"""Jobs as the scheduler sees them. Jobs that it cannot tell apart share one shape, and are judged once."""

from typing import NamedTuple

import attrs

from moabsim.policy.model import Credential, FairshareTarget, Limit, Measure, Stage
from moabsim.policy.model.entitlements import Entitlements
from moabsim.policy.slurm.names import slurm_name
from moabsim.sim import reasons
from moabsim.sim.jobs.formula import PriorityFormula
from moabsim.sim.nodes.request import Footprint
from moabsim.sim.options import SOFT
from moabsim.workload.model import Counts

_REASONS: dict[Stage, type[reasons.OverLimit]] = {
    Stage.ACTIVE: reasons.OverHardLimit,
    Stage.IDLE: reasons.OverIdleLimit,
    Stage.SUBMITTED: reasons.OverSubmitLimit,
}


class Tally(NamedTuple):
    """A total over jobs that some limit or priority term looks at. The engine knows each by its number."""

    scope: tuple[Credential, ...]
    measure: Measure
    resource: str = ""


@attrs.define(eq=False)
class LimitTest:
    """A limit, ready to test: the job is within it while the tally is at most `room`."""

    tally: int
    room: int
    wanted: int
    limit: Limit

    @property
    def allowed(self) -> int:
        return self.room + self.wanted

    def reason(self, tier: int, in_use: int, jobs: tuple[str, ...] = ()) -> reasons.OverLimit:
        kind = reasons.OverSoftLimit if tier == SOFT else _REASONS[self.limit.stage]
        return kind(
            limit=self.limit,
            allowed=self.allowed,
            in_use=in_use,
            wanted=self.wanted,
            jobs=jobs,
            span=self.limit.span,
            slurm=slurm_name(self.limit),
        )


@attrs.define(eq=False)
class Limits:
    """What a job counts for, and the tests that it must pass."""

    charges: dict[int, int] = attrs.Factory(dict)  # by tally
    # The same tallies, by what a running job adds: a fixed amount; its nodes; or the time that it has left.
    fixed: tuple[tuple[int, int], ...] = ()
    by_node: tuple[int, ...] = ()
    by_time_left: tuple[tuple[int, Measure], ...] = ()
    active: tuple[tuple[LimitTest, ...], ...] = ((), ())  # by tier
    idle: tuple[tuple[LimitTest, ...], ...] = ((), ())
    submitted: tuple[LimitTest, ...] = ()


NO_LIMITS = Limits()


@attrs.define(eq=False)
class Profile:
    """What follows from a job's credentials."""

    entitlements: Entitlements
    formula: PriorityFormula
    tallies: tuple[int, ...]  # those that the job counts towards, whether or not it is limited by them
    charged: tuple[int, ...]  # whose fairshare usage it adds to
    caps: tuple[tuple[int, FairshareTarget], ...]
    overrun: int
    owns: tuple[int, ...]  # the standing reservations in which it may preempt
    bucket: int | None
    reserves_always: bool
    backfills: bool
    preempts: bool


@attrs.define(eq=False)
class Shape(Footprint):
    profile: Profile
    nodes: int  # the count asked for, if one is
    mem: int
    gres: Counts
    equivalents: float
    limits: Limits = NO_LIMITS
    relaxed: "Shape | None" = None  # what the job becomes once it has waited NODESETDELAY
    components: "tuple[tuple[str, Shape], ...]" = ()  # by id: the jobs, itself too, for which it stands


@attrs.define(eq=False)
class Ticket:
    """The verdict on a submission."""

    shape: Shape
    refusal: reasons.Reason | None = None  # why it can never start
    rejected: bool = False
    hold: reasons.Reason | None = None  # why it stays out of the queue until it is released
    overflow: tuple["Ticket", ...] = ()  # of a routed job: for each further queue, should this one be full
