"""A lane holds, oldest first, waiting jobs of one shape whose order can never change."""

from collections.abc import Callable, Iterable
from heapq import heapify, heappop, heapreplace

import attrs

from moabsim.sim.jobs.shapes import LimitTest, Shape
from moabsim.sim.nodes.claims import Claim
from moabsim.sim.timer import NEVER

LONG_AGO = -NEVER


@attrs.frozen
class Past:
    """What a preempted job brings back to the queue."""

    starts: int
    work_kept: int = 0  # seconds
    first_start: int | None = None  # of a job that carries on where it stopped


@attrs.define(eq=False, weakref_slot=False)
class Lane:
    """The rules judge only the first job. A job that starts keeps its lane, which then never changes."""

    shape: Shape
    procs: int
    jobs: list[int]  # places in submission order
    # For `Clocks`: when the queue time last restarted, and for how long it has stood still.
    blocked_at: int = LONG_AGO
    paused: int = 0
    noted: tuple[int, int] = (LONG_AGO, LONG_AGO)  # for a dialect whose priorities lag
    # As the last poll left them:
    on_soft: bool = True
    on_hard: bool = True
    accrues: bool = True
    violating: bool = False  # it takes the SPVIOLATIONWEIGHT penalty
    idle_blocker: tuple[LimitTest, int, int] | None = None  # the limit, its tier and the tally that it met
    split_off: "Lane | None" = None  # the lane to which its other jobs last went
    # The rest is only ever set on a lane of one job.
    bypassed: int = 0
    past: Past | None = None
    reservation: Claim | None = None
    backfilled: bool = False
    started: int = NEVER
    claim: Claim = attrs.field(init=False, repr=False)  # once it has started

    def with_jobs(self, jobs: list[int]) -> "Lane":
        return Lane(
            self.shape,
            self.procs,
            jobs,
            self.blocked_at,
            self.paused,
            self.noted,
            self.on_soft,
            self.on_hard,
            self.accrues,
            self.violating,
            self.idle_blocker,
        )

    def copy(self) -> "Lane":
        twin = self.with_jobs(self.jobs.copy())
        twin.bypassed, twin.past, twin.reservation = self.bypassed, self.past, self.reservation
        return twin


Rank = tuple[float, int, Lane]
"""Minus the priority, then the job's place in submission order, which breaks ties."""


class BestFirst:
    """Goes through every job of some lanes in order of rank, without ranking all those that come in a row."""

    def __init__(self, lanes: Iterable[Lane], rank: Callable[[Lane, int], Rank]) -> None:
        self.rank = rank
        self.left = [(rank(lane, 0), 0) for lane in lanes]
        heapify(self.left)

    def next(self) -> tuple[Lane, int]:
        """The best job that is left, by its lane and its place there."""
        (_, _, lane), place = self.left[0]
        return lane, place

    def take(self, most: int) -> int:
        """Pass that job, and perhaps some that follow it in its lane. Returns how many in all."""
        left = self.left
        (_, _, lane), place = left[0]
        count = remaining = len(lane.jobs) - place
        if count > most:
            count = most
        while count > 1 and len(left) > 1 and min(left[1:3])[0] < self.rank(lane, place + count - 1):
            count //= 2
        if count < remaining:
            heapreplace(left, (self.rank(lane, place + count), place + count))
        else:
            heappop(left)
        return count

    def skip_lane(self) -> None:
        heappop(self.left)
