"""A lane holds, oldest first, waiting jobs of one shape whose order can never change."""

from math import inf

import attrs

from moabsim.sim.jobs.shapes import Check, Shape
from moabsim.sim.nodes.bookings import ENDLESS
from moabsim.sim.nodes.claims import Claim

LONG_AGO = -ENDLESS


@attrs.frozen
class Past:
    """What a preempted job brings back to the queue."""

    starts: int
    work_kept: int = 0  # seconds
    first_start: int | None = None  # of a job that carries on where it stopped


@attrs.define(eq=False, weakref_slot=False)
class Lane:
    shape: Shape
    procs: int
    jobs: list[int]  # places in submission order
    blocked_at: int = LONG_AGO  # a job's clock is this or its submit time, whichever is later
    # For stale queue times: the last poll on a list, and `blocked_at` as it was then.
    noted_at: int = LONG_AGO
    noted_blocked_at: int = LONG_AGO
    on_soft: bool = True
    on_hard: bool = True
    accrues: bool = True
    violating: bool = False  # it takes the SPVIOLATIONWEIGHT penalty
    idle_blocker: tuple[Check, int, int] | None = None  # the limit, its tier and the tally that it met
    within_limits: tuple[bool, bool] | None = None  # its active ones, by tier, when they were last tested
    unfit_since: int = -1  # `Timeline.loosened` when it last failed to fit, with no reservation in its way
    refused: object = None  # the situation in which backfill last refused it
    # The rest is only ever set on a lane of one job.
    paused: int = 0
    bypassed: int = 0
    past: Past | None = None
    reservation: Claim | None = None
    started: int = ENDLESS
    entry: "Entry | None" = None  # where its first job ranks in this poll
    headroom: float = inf  # with `slope`, a bound on its first job's priority; see `Ceilings`
    slope: float = 0.0

    def with_jobs(self, jobs: list[int]) -> "Lane":
        return Lane(
            self.shape,
            self.procs,
            jobs,
            self.blocked_at,
            self.noted_at,
            self.noted_blocked_at,
            self.on_soft,
            self.on_hard,
            self.accrues,
            self.violating,
            self.idle_blocker,
            self.within_limits,
            self.unfit_since,
            self.refused,
        )


Entry = tuple[float, int, Lane]
"""Minus the priority, then the job's place in submission order, which breaks ties."""
