"""The waiting jobs. A poll judges only the first job of each lane, so a deep queue costs little."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from sortedcontainers import SortedList

from moabsim.sim.jobs.clocks import Clocks
from moabsim.sim.jobs.lanes import Lane
from moabsim.sim.jobs.shapes import Shape


class Queue:
    def __init__(self, clocks: Clocks) -> None:
        self.clocks = clocks
        self.lanes: dict[Lane, None] = {}
        self.youngest: dict[Shape, Lane] = {}  # the lane that a newcomer of each shape may join
        self.by_age: SortedList[tuple[int, Lane]] | None = None  # an index, made when first needed
        self.on_add: Callable[[Lane], None] | None = None  # is told of each new lane, split off or not

    def copy(self, clocks: Clocks) -> tuple["Queue", dict[Lane, Lane]]:
        """The copy, and each lane's twin in it."""
        twins = {lane: lane.copy() for lane in self.lanes}
        queue = Queue(clocks)
        queue.lanes = dict.fromkeys(twins.values())
        queue.youngest = {shape: twins[lane] for shape, lane in self.youngest.items()}
        return queue, twins

    def submit(self, job: int, shape: Shape, now: int) -> Lane:
        lane = self.youngest.get(shape)
        if lane and self.clocks.take_in(lane, job, now):
            lane.jobs.append(job)
            return lane
        lane = Lane(shape, shape.procs, [job])
        if shape.profile.formula.favours_age:
            self.youngest[shape] = lane
        self.add(lane)
        return lane

    def add(self, lane: Lane) -> None:
        self.lanes[lane] = None
        if self.on_add:
            self.on_add(lane)
        if self.by_age is not None:
            self.by_age.add((lane.jobs[0], lane))

    def remove(self, lane: Lane) -> None:
        del self.lanes[lane]
        if not self.lanes:
            self.by_age = None
        elif self.by_age is not None:
            self.by_age.remove((lane.jobs[0], lane))

    def split(self, lane: Lane, count: int = 1) -> Lane | None:
        """Leave the lane its first `count` jobs, and return the lane of the others, if there are any."""
        jobs = lane.jobs
        is_youngest = self.youngest.get(lane.shape) is lane
        if len(jobs) <= count:
            if is_youngest:
                del self.youngest[lane.shape]
            return None
        lane.jobs = jobs[:count]
        del jobs[:count]
        lane.split_off = rest = lane.with_jobs(jobs)
        if is_youngest:
            self.youngest[lane.shape] = rest
        self.add(rest)
        return rest

    def lane_alone(self, job: int) -> Lane | None:
        """Give the job a lane of its own, if it is in the queue."""
        for lane in self.lanes:
            if lane.jobs[0] <= job <= lane.jobs[-1] and job in lane.jobs:
                ahead = lane.jobs.index(job)
                alone = (ahead and self.split(lane, ahead)) or lane
                self.split(alone)
                return alone
        return None

    def best_first(self, lanes: Iterable[Lane], rank: Callable[[Lane], tuple[Any, ...]]) -> Iterator[Lane]:
        """If the lane just given is split, its other jobs come up in their turn. A rank ends in its lane."""
        ranked = SortedList(map(rank, lanes))
        while ranked:
            lane = ranked.pop(0)[-1]
            lane.split_off = None
            yield lane
            if lane.split_off:
                ranked.add(rank(lane.split_off))

    def oldest_but(self, older: int) -> Lane:
        """The lane whose first job is the oldest, but for those of so many lanes."""
        if len(self.lanes) == 1:
            (lane,) = self.lanes
            return lane
        if self.by_age is None:
            self.by_age = SortedList([(lane.jobs[0], lane) for lane in self.lanes])
        return self.by_age[older][1]

    def merge(self, now: int) -> None:
        """Join the lanes that splitting has left alike."""
        ahead: dict[Shape, Lane] = {}
        for _, lane in sorted([(lane.jobs[0], lane) for lane in self.lanes]):
            if lane.reservation or lane.past or not lane.shape.profile.formula.favours_age:
                continue
            first = ahead.get(lane.shape)
            if not (first and _alike(first, lane) and self.clocks.take_over(first, lane, now)):
                ahead[lane.shape] = lane
                continue
            first.jobs += lane.jobs
            self.remove(lane)
            if self.youngest.get(lane.shape) is lane:
                self.youngest[lane.shape] = first
            elif self.youngest.get(lane.shape) is first:
                del self.youngest[lane.shape]


def _alike(first: Lane, second: Lane) -> bool:
    return first.jobs[-1] < second.jobs[0] and (first.on_soft, first.on_hard, first.accrues) == (
        second.on_soft,
        second.on_hard,
        second.accrues,
    )
