"""A queue listing made ready for a replay: what `explain` finds stuck or closed stays so."""

import attrs

from moabsim.sim.options import Mode
from moabsim.sim.reasons import Stuck
from moabsim.source.model import Source
from moabsim.times import HOUR

LEAST_WAIT = HOUR
"""A job that has been passed for less may only be slow to launch, and "never" would say too much."""


def as_it_stands(source: Source) -> Source:
    """Judged by the policy in its file, which made the listing. So every what-if leaves out the same jobs."""
    if not (source.workload.snapshot and source.workload.from_scheduler):
        return source
    from moabsim.explain.placing import placed_by_log, unplaced_jobs
    from moabsim.explain.stuck import closing, unseen_in

    origin = attrs.evolve(source.origin, settings=())
    listed = attrs.evolve(source, origin=origin, policy=origin.read()).with_mode(Mode.SOFT_FIRST).with_load(1)
    unplaced = unplaced_jobs(listed)
    found, closed = unseen_in(placed_by_log(listed, unplaced), unplaced)
    stuck = {
        id: why.refused
        for id, status in sorted(found.items())
        if isinstance(why := status.reason, Stuck)
        and (why.refused or status.job.submit < source.begin - LEAST_WAIT)
    }
    return attrs.evolve(closing(source, closed), options=attrs.evolve(source.options, stuck=stuck))
