"""Works out what a shape counts for in each tally, and the tests that its limits come to."""

from collections.abc import Hashable
from math import ceil

from moabsim.policy.model import Measure, Stage
from moabsim.sim.jobs.counting import Counting
from moabsim.sim.jobs.profiles import Profiles
from moabsim.sim.jobs.shapes import Limits, LimitTest, Shape, Tally
from moabsim.sim.nodes.machine import Machine
from moabsim.sim.options import HARD, SOFT
from moabsim.sim.reasons import Reason

STAGES = tuple(Stage)
BY_TIME_LEFT = (Measure.PS, Measure.WC, Measure.GRES_SECONDS)


class LimitTable:
    def __init__(self, profiles: Profiles, machine: Machine, counting: Counting) -> None:
        self.profiles = profiles
        self.machine = machine
        self.counting = counting
        self.known: dict[Hashable, Limits] = {}

    def of(self, shape: Shape) -> Limits:
        tallies = self.profiles.tallies
        charges = {number: self._amount(shape, tallies[number]) for number in shape.profile.tallies}
        key = (shape.profile, *charges.values())
        return self.known.get(key) or self.known.setdefault(key, self._limits(shape, charges))

    def _amount(self, shape: Shape, tally: Tally) -> int:
        match tally.measure:
            case Measure.JOB:
                return 1
            case Measure.PROC:
                return self.counting.procs(self.machine, shape)
            case Measure.NODE:
                return self.counting.nodes(shape)
            case Measure.PE:
                return ceil(shape.equivalents)
            case Measure.PS:
                return self.counting.procs(self.machine, shape) * shape.walltime
            case Measure.WC:
                return shape.walltime
            case Measure.MEM:
                return shape.mem
            case Measure.GRES_SECONDS:
                return dict(shape.gres).get(tally.resource, 0) * shape.walltime
        return sum(count for name, count in shape.gres if tally.resource in (name, ""))

    def _limits(self, shape: Shape, charges: dict[int, int]) -> Limits:
        tests: dict[Stage, tuple[list[LimitTest], list[LimitTest]]] = {stage: ([], []) for stage in STAGES}
        for limit in (*shape.profile.entitlements.limits, *self.profiles.global_limits):
            tally = self.profiles.tally_of(limit)
            wanted = charges[tally]
            if wanted or limit.measure not in (Measure.GRES, Measure.GRES_SECONDS, Measure.MEM):
                for tier, allowed in ((SOFT, limit.soft), (HARD, limit.hard)):
                    if allowed is not None:
                        tests[limit.stage][tier].append(LimitTest(tally, allowed - wanted, wanted, limit))
        fixed, by_node, by_time_left = [], [], []
        for tally, amount in charges.items():
            measure = self.profiles.tallies[tally].measure
            if measure in BY_TIME_LEFT:
                by_time_left.append((tally, measure))
            elif measure is Measure.NODE and self.counting.distinct_nodes:
                by_node.append(tally)
            else:
                fixed.append((tally, amount))
        return Limits(
            charges,
            tuple(fixed),
            tuple(by_node),
            tuple(by_time_left),
            active=tuple(map(tuple, tests[Stage.ACTIVE])),
            idle=tuple(map(tuple, tests[Stage.IDLE])),
            submitted=tuple(tests[Stage.SUBMITTED][HARD]),
        )


def over_limit_alone(limits: Limits) -> Reason | None:
    """A limit that keeps the job off both lists even when it has the cluster to itself."""
    for test in limits.active[HARD] + limits.idle[HARD]:
        if test.room < 0 and any(soft.room < 0 for soft in limits.active[SOFT] + limits.idle[SOFT]):
            return test.reason(HARD, 0)
    return None
