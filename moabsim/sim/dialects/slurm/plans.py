"""What Slurm's backfill scheduler makes of one turn: a planned start, and the rule that holds the job."""

from collections.abc import Iterable
from typing import NamedTuple

import attrs

from moabsim.policy.admission import reported_before
from moabsim.policy.model import Measure
from moabsim.policy.model.slurm_rules import SlurmLimit
from moabsim.policy.slurm.names import NODES_UNAVAILABLE
from moabsim.sim import reasons
from moabsim.sim.dialects.slurm.as_placed import overstep
from moabsim.sim.dialects.slurm.intake import SlurmIntake
from moabsim.sim.dialects.slurm.turns import Turn
from moabsim.sim.jobs.shapes import LimitTest
from moabsim.sim.nodes.claims import Claim
from moabsim.sim.nodes.earliest import Future, earliest
from moabsim.sim.nodes.placement import Placement
from moabsim.sim.nodes.timeline import Timeline
from moabsim.sim.options import HARD
from moabsim.sim.reasons import Reason
from moabsim.sim.state import State

MOST_SEARCHES = 100  # Slurm makes up to 500, but the cost grows with the square

Rule = Reason | LimitTest


class Verdict(NamedTuple):
    rule: Rule | None = None
    claim: Claim | None = None  # where and when the job would start, were it not for the rule


class Planner:
    """It serves for one pass over the queue."""

    def __init__(self, state: State, intake: SlurmIntake, placement: Placement, timeline: Timeline) -> None:
        self.state = state
        self.placement = placement
        self.timeline = timeline
        self.latest = state.now + intake.accounting.backfill_window.value
        self.searches_left = min(state.policy.backfill_depth.value or MOST_SEARCHES, MOST_SEARCHES)
        self.spare_searches = MOST_SEARCHES  # so that jobs over a limit do not use up the others'

    def judge(self, turn: Turn) -> Verdict:
        """A limit on an amount is tested only once a start has been found within bf_window."""
        state, timeline, shape = self.state, self.timeline, turn.shape
        if rule := full_count_of_jobs(state, turn) or too_many_nodes(turn):
            return Verdict(rule)
        if lacking_licence(state, turn):
            return Verdict()
        limit = limit_as_asked(state, turn)
        if not self.searches_left or (limit and not self.spare_searches):
            return Verdict(limit)
        if limit:
            self.spare_searches -= 1
        else:
            self.searches_left -= 1
        opening = (
            earliest(timeline, Future(timeline), shape) if shape.suitable.capacity >= shape.procs else None
        )
        if opening is None or opening.time > self.latest:
            return Verdict()
        claim = self.placement.choose(turn.job, shape, *opening)
        return Verdict(overstep(state, shape, claim, planned=claim.start > state.now), claim)

    def kept(self, turn: Turn, verdict: Verdict) -> Claim | None:
        """Whole nodes are kept, even for a job whose account the partition shuts out."""
        claim = verdict.claim
        if claim is None or verdict.rule or turn.shape.profile.bucket is None:
            return None
        procs = self.timeline.machine.procs_of(claim.nodes)
        return attrs.evolve(claim, whole=claim.nodes, shared={}, touched=0, procs=procs, portions={})


def full_count_of_jobs(state: State, turn: Turn) -> LimitTest | None:
    tests = turn.shape.limits.active[HARD]
    return _first_full(state, (test for test in tests if test.limit.measure is Measure.JOB))


def lacking_licence(state: State, turn: Turn) -> LimitTest | None:
    tests = turn.shape.limits.active[HARD]
    return _first_full(state, (test for test in tests if not isinstance(test.limit, SlurmLimit)))


def too_many_nodes(turn: Turn) -> Reason | None:
    """For the job alone."""
    limit = reasons.limit_behind(refusal := _over_alone(turn))
    return refusal if limit and limit.measure is Measure.NODE else None


def limit_as_asked(state: State, turn: Turn) -> Rule | None:
    """Where no nodes have been chosen for the job."""
    test, refusal = _first_full(state, turn.shape.limits.active[HARD]), _over_alone(turn)
    if refusal and not (test and reported_before(test.limit, reasons.limit_behind(refusal))):
        return refusal
    return test


def _over_alone(turn: Turn) -> Reason | None:
    refusal = turn.refusal
    return (
        refusal if refusal and reasons.limit_behind(refusal) and refusal.slurm != NODES_UNAVAILABLE else None
    )


def _first_full(state: State, tests: Iterable[LimitTest]) -> LimitTest | None:
    return next((test for test in tests if state.tallies.in_use(test.tally) > test.room), None)
