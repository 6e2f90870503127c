"""Fairshare usage, kept as `offset + rate * time` so it changes only at starts, ends and window edges."""

from collections import deque

from moabsim.policy.model import FairshareMetric, FairshareRules, FairshareTarget, TargetKind
from moabsim.sim.jobs.shapes import Shape

EVERYBODY = 0
"""The account to which every job is charged."""

EQUIVALENT_SCALE = 1000  # whole thousandths, so that an account comes back to exactly 0


class Fairshare:
    def __init__(self, rules: FairshareRules, accounts: int, poll_interval: int, begin: int) -> None:
        self.length = max(1, rules.interval.value)
        self.depth = max(1, rules.depth.value)
        self.decay = rules.decay.value
        self.by_equivalents = rules.metric.value is FairshareMetric.DEDICATEDPES
        self.poll_interval = poll_interval
        self.now = begin
        self.window = (begin - poll_interval) // self.length
        self.offset = [0] * accounts
        self.rate = [0] * accounts
        self.closed = deque(([0] * accounts for _ in range(self.depth - 1)), maxlen=self.depth - 1)
        self.past = [0.0] * accounts
        self.total = 0.0

    def advance(self, now: int) -> None:
        """A poll charges the interval that ends with it to the window in which that interval begins."""
        self.now = now
        window = (now - self.poll_interval) // self.length
        if window == self.window:
            return
        if window - self.window > self.depth:
            self._open(window - self.depth)
        while self.window < window:
            edge = self._edge(self.window + 1)
            self.closed.appendleft([a + b * edge for a, b in zip(self.offset, self.rate, strict=True)])
            self._open(self.window + 1)
        self.add_up_past()

    def settle(self) -> None:
        """Fix everybody's usage for this poll, once its ended jobs are accounted for."""
        self.total = self.used(EVERYBODY)

    def used(self, account: int) -> float:
        return self.offset[account] + self.rate[account] * self.now + self.past[account]

    def begin_charging(self, shape: Shape) -> None:
        self._change_rate(shape, self._rate_of(shape), self.now)

    def stop_charging(self, shape: Shape, start: int, *, ended: bool) -> None:
        """A job that has ended is not charged for its last poll interval; one that is preempted is."""
        until = max(start, self.now - self.poll_interval, self._edge(self.window)) if ended else self.now
        self._change_rate(shape, -self._rate_of(shape), min(until, self.now))

    def charge_earlier(self, shape: Shape, start: int, end: int) -> None:
        """Usage from before the simulation begins. Call `add_up_past` after the last."""
        newest = min(self.window, (end - 1) // self.length)
        for window in range(max(start // self.length, self.window - self.depth + 1), newest + 1):
            until = end if window == self.window else min(end, (window + 1) * self.length)
            amount = self._rate_of(shape) * (until - max(start, window * self.length))
            totals = self.offset if window == self.window else self.closed[self.window - window - 1]
            for account in shape.profile.accounts:
                totals[account] += amount

    def add_up_past(self) -> None:
        self.past = [0.0] * len(self.past)
        for age, totals in enumerate(self.closed, 1):
            weight = self.decay**age
            self.past = [past + weight * total for past, total in zip(self.past, totals, strict=True)]

    def cap_passed(self, shape: Shape) -> tuple[FairshareTarget, float] | None:
        """The first cap that the job's request would pass, and the usage with that request."""
        for account, cap in shape.profile.caps:
            used = self.used(account) + self._rate_of(shape) * shape.walltime
            if cap.kind is TargetKind.CAP_PERCENT:
                used = used / self.total * 100 if self.total else 0
            elif self.by_equivalents:
                used /= EQUIVALENT_SCALE
            if used > cap.value:
                return cap, used
        return None

    def _rate_of(self, shape: Shape) -> int:
        return round(shape.equivalents * EQUIVALENT_SCALE) if self.by_equivalents else shape.procs

    def _change_rate(self, shape: Shape, rate: int, at: int) -> None:
        for account in shape.profile.accounts:
            self.rate[account] += rate
            self.offset[account] -= rate * at

    def _edge(self, window: int) -> int:
        """The first poll in a window."""
        step = self.poll_interval or 1
        return -(-window * self.length // step) * step

    def _open(self, window: int) -> None:
        self.window = window
        edge = self._edge(window)
        self.offset = [-rate * edge for rate in self.rate]
