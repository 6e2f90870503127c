"""Fairshare usage, kept as `offset + rate * time` so it changes only at starts, ends and window edges."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from typing import Self

from moabsim.policy.model import FairshareMetric, FairshareRules, FairshareTarget, TargetKind
from moabsim.sim.jobs.shapes import Shape
from moabsim.sim.nodes.claims import Claim
from moabsim.sim.nodes.machine import Machine
from moabsim.sim.nodes.masks import nodes_in
from moabsim.workload.model import Counts

EVERYBODY = 0
"""The member to whom every job is charged. The others are credentials, known here by number."""

EQUIVALENT_SCALE = 1000  # whole thousandths, so that usage comes back to exactly 0


class FairshareUsage:
    def __init__(self, rules: FairshareRules, members: int, step: int, begin: int) -> None:
        """`step` is that of the grid of polls, or 0."""
        self.length = max(1, rules.interval.value)
        self.depth = max(1, rules.depth.value)
        self.decay = rules.decay.value
        self.by_equivalents = rules.metric.value is FairshareMetric.DEDICATEDPES
        self.by_speed = rules.by_speed
        self.scale = EQUIVALENT_SCALE if self.by_equivalents or self.by_speed else 1
        self.step = step
        self.now = begin
        self.window = (begin - step) // self.length
        self.offset = [0] * members
        self.rate = [0] * members
        self.closed = deque(([0] * members for _ in range(self.depth - 1)), maxlen=self.depth - 1)
        self.past = [0.0] * members
        self.total = 0.0

    def copy(self) -> Self:
        twin = copy(self)
        twin.offset, twin.rate, twin.closed = self.offset.copy(), self.rate.copy(), self.closed.copy()
        return twin

    def make_room(self, members: int) -> None:
        """For credentials that no job had before."""
        if more := [0] * (members - len(self.rate)):
            self.offset, self.rate, self.past = (
                self.offset + more,
                self.rate + more,
                self.past + [0.0] * len(more),
            )
            self.closed = deque((totals + more for totals in self.closed), self.closed.maxlen)

    def advance(self, now: int) -> None:
        """A poll charges the interval that ends with it to the window in which that interval begins."""
        self.now = now
        window = (now - self.step) // self.length
        if window != self.window:
            self._move_to(window)
        self.total = self.offset[EVERYBODY] + self.rate[EVERYBODY] * now + self.past[EVERYBODY]

    def _move_to(self, window: int) -> None:
        if window - self.window > self.depth:
            self._open(window - self.depth)
        while self.window < window:
            edge = self._edge(self.window + 1)
            self.closed.appendleft([a + b * edge for a, b in zip(self.offset, self.rate, strict=True)])
            self._open(self.window + 1)
        self.add_up_past()

    def used(self, member: int) -> float:
        return self.offset[member] + self.rate[member] * self.now + self.past[member]

    def part(self, member: int, whole: int) -> float:
        """One member's fraction of another's usage; 0 if that has none."""
        total = self.used(whole)
        return self.used(member) / total if total > 0 else 0

    def most_rate(self, machine: Machine) -> float:
        """A job's equivalents are its part of the processors or of the memory, whichever is more."""
        fastest = max((node.speed for node in machine.nodes), default=1) if self.by_speed else 1
        return machine.total_procs * self.scale * fastest * (2 if self.scale > 1 else 1)

    def speed_on(self, machine: Machine, held: Claim | Counts) -> float:
        """What a job's usage is multiplied by: the mean speed of its processors, given by node or by name."""
        if not self.by_speed:
            return 1
        if isinstance(held, Claim):
            whole = [(node, machine.procs[node]) for node in nodes_in(held.whole)]
            counts = [*whole, *held.shared.items()]
        else:
            counts = [(machine.numbers[name], procs) for name, procs in held if name in machine.numbers]
        total = sum(procs for _, procs in counts)
        return sum(machine.nodes[node].speed * procs for node, procs in counts) / total if total else 1

    def begin_charging(self, shape: Shape, speed: float = 1) -> None:
        self._change_rate(shape, self.rate_of(shape, speed), self.now)

    def stop_charging(self, shape: Shape, start: int, speed: float = 1, *, ended: bool) -> None:
        """A job that has ended is not charged for its last poll interval; one that is preempted is."""
        until = self.now
        if ended and self.step:
            until = min(until, max(start, until - self.step, self._edge(self.window)))
        self._change_rate(shape, -self.rate_of(shape, speed), until)
        if until < self.now:
            self.total = self.used(EVERYBODY)

    def charge_earlier(self, shape: Shape, start: int, end: int, speed: float = 1) -> None:
        """Usage from before the simulation begins. Call `add_up_past` after the last."""
        for totals, seconds in self._windows_between(start, end):
            amount = self.rate_of(shape, speed) * seconds
            for member in shape.profile.charged:
                totals[member] += amount

    def begin_again(self, used: Mapping[int, Sequence[float]], interval: int) -> None:
        """Usage until now, by member and window, the current one first. Those windows need not be ours."""
        self.offset = [-rate * self.now for rate in self.rate]
        self.closed = deque(([0] * len(self.rate) for _ in self.closed), self.closed.maxlen)
        interval = interval or self.length
        current = (self.now - self.step) // interval
        for age in range(max(map(len, used.values()))):
            start = (current - age) * interval
            end = start + interval if age else max(self.now, start + 1)
            for totals, seconds in self._windows_between(start, end):
                for member, amounts in used.items():
                    if age < len(amounts):
                        totals[member] += round(amounts[age] * self.scale * seconds / (end - start))
        self.add_up_past()

    def _windows_between(self, start: int, end: int) -> Iterator[tuple[list[int], int]]:
        """The totals of each window that is kept, and the seconds that fall in it."""
        newest = min(self.window, (end - 1) // self.length)
        for window in range(max(start // self.length, self.window - self.depth + 1), newest + 1):
            until = end if window == self.window else min(end, (window + 1) * self.length)
            totals = self.offset if window == self.window else self.closed[self.window - window - 1]
            yield totals, until - max(start, window * self.length)

    def add_up_past(self) -> None:
        self.past = [0.0] * len(self.past)
        for age, totals in enumerate(self.closed, 1):
            weight = self.decay**age
            self.past = [past + weight * total for past, total in zip(self.past, totals, strict=True)]

    def cap_passed(self, shape: Shape) -> tuple[FairshareTarget, float] | None:
        """The first cap that the job's request would pass, and the usage with that request."""
        for member, cap in shape.profile.caps:
            used = self.used(member) + self.rate_of(shape) * shape.walltime
            if cap.kind is TargetKind.CAP_PERCENT:
                used = used / self.total * 100 if self.total else 0
            else:
                used /= self.scale
            if used > cap.value:
                return cap, used
        return None

    def rate_of(self, shape: Shape, speed: float = 1) -> int:
        if self.scale == 1:
            return shape.procs
        return round((shape.equivalents if self.by_equivalents else shape.procs) * speed * self.scale)

    def _change_rate(self, shape: Shape, rate: int, at: int) -> None:
        rates, offsets, offset = self.rate, self.offset, rate * at
        for member in shape.profile.charged:
            rates[member] += rate
            offsets[member] -= offset

    def _edge(self, window: int) -> int:
        """The first poll in a window."""
        step = self.step or 1
        return -(-window * self.length // step) * step

    def _open(self, window: int) -> None:
        self.window = window
        edge = self._edge(window)
        self.offset = [-rate * edge for rate in self.rate]
