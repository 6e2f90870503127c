"""Says why a job is still waiting after a poll, by asking the parts that refused it."""

from typing import TYPE_CHECKING, cast

import attrs

from moabsim.policy.admission import reported_before
from moabsim.policy.dialect import Behaviour
from moabsim.policy.model import Measure
from moabsim.sim import reasons
from moabsim.sim.jobs.lanes import Lane
from moabsim.sim.jobs.shapes import LimitTest, Shape
from moabsim.sim.options import HARD, SOFT
from moabsim.sim.reasons import Reason
from moabsim.sim.rules.parts import Rules
from moabsim.sim.state import State
from moabsim.sim.why.nodes import ids_of, lack_of_nodes

if TYPE_CHECKING:
    from moabsim.sim.dialects.slurm.passes import WindowedPass


def reasons_for(state: State, rules: Rules, lane: Lane) -> tuple[Reason, Reason | None]:
    """The reason; and for a job over a soft limit, why what was left over did not serve it."""
    tallies, shape = state.tallies, lane.shape
    if test := tallies.blocker(shape, HARD):
        return over_active_limit(state, test, HARD), None
    if passed := shape.profile.caps and state.fairshare.cap_passed(shape):
        return reasons.OverFairshareCap(cap=passed[0], with_job=passed[1], span=passed[0].span), None
    if rules.eligibility.rejects_negative:
        priority = rules.ranker.explain(lane, lane.jobs[0], state.now)
        if priority.total < 0:
            lowest = min(priority.terms, key=lambda term: term.points)
            return reasons.NegativePriority(priority=priority.total, span=lowest.span), None
    if lane.idle_blocker and not (lane.on_hard or lane.on_soft):
        return _over_idle_limit(state, *lane.idle_blocker), None
    lack = lack_of_nodes(state, lane, rules.priority_pass.stopped_at)
    fits_in_slurm = isinstance(lack, reasons.NotReached) and state.policy.accounting
    if fits_in_slurm and (past := cast("WindowedPass", rules.priority_pass).overstep_now(lane)):
        return over_active_limit(state, past, HARD) if isinstance(past, LimitTest) else past, None
    if isinstance(lack, reasons.NotReached) and (large := rules.backfill.kept_for(lane)):
        span = state.policy.chunking.size.span if state.policy.chunking else None
        lack = attrs.evolve(lack, jobs=ids_of(state, large.jobs[:1]), kept_until=state.chunk_until, span=span)
    if lack.slurm in ("Resources", "Priority") and state.policy.dialect.has(Behaviour.PARTITIONS_QUEUE_APART):
        lack = attrs.evolve(lack, slurm=cast("WindowedPass", rules.priority_pass).name_of_turn(lane))
    if rules.first_tier == SOFT and (test := tallies.blocker(shape, SOFT)):
        over = over_active_limit(state, test, SOFT)
    elif lane.idle_blocker and not lane.on_soft:
        over = _over_idle_limit(state, *lane.idle_blocker)
    else:
        return lack, None
    if isinstance(over, reasons.OverSoftLimit) and not (rules.backfill.is_on and shape.profile.backfills):
        return attrs.evolve(over, backfill_off=True), None
    return over, lack


def named_first(state: State, shape: Shape, lasting: Reason | None) -> Reason | None:
    """A tally that is full for now, and that is named before the limit that the job can never meet."""
    test = state.tallies.blocker(shape, HARD)
    comes_last = isinstance(lasting, reasons.NotPermitted) and lasting.slurm == "PartitionConfig"
    if test and state.policy.accounting and isinstance(lasting, reasons.NeverFits):
        comes_last = test.limit.measure is Measure.JOB
    if test and (comes_last or reported_before(test.limit, reasons.limit_behind(lasting))):
        return over_active_limit(state, test, HARD)
    return None


def over_active_limit(state: State, test: LimitTest, tier: int) -> reasons.OverLimit:
    tallies, tally = state.tallies, test.tally
    counted = sorted(
        job
        for job, lane in state.running.items()
        if tally in lane.shape.limits.charges and tallies.amount(lane.shape, lane.claim, tally)
    )
    return test.reason(tier, tallies.in_use(tally), ids_of(state, counted))


def _over_idle_limit(state: State, test: LimitTest, tier: int, in_use: int) -> reasons.OverLimit:
    listed = [
        job
        for lane in state.queue.lanes
        if (lane.accrues if tier == HARD else lane.on_soft) and test.tally in lane.shape.limits.charges
        for job in lane.jobs
    ]
    # Those that this poll started had their places on the list too.
    listed += [
        claim.job for claim in state.started if test.tally in state.tickets[claim.job].shape.limits.charges
    ]
    return test.reason(tier, in_use, ids_of(state, sorted(listed)))
