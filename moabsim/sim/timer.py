"""When polls happen: on a fixed grid, or at events and when the timer runs out."""

import attrs

from moabsim.policy.dialect import Behaviour
from moabsim.policy.model import Policy
from moabsim.sim.options import Options
from moabsim.workload.model import Workload

NEVER = 1 << 62
"""Later than any instant, even the end of a job whose walltime is `FOREVER`."""


@attrs.frozen
class Timer:
    interval: int  # the longest wait for a poll when nothing happens; 0: there is no timer
    step: int = 0  # of the grid; 0: events wake the scheduler
    aggregation: int = 0  # the wait after an event
    least_gap: int = 0  # between two polls

    @property
    def longest_gap(self) -> int:
        """Between two polls, if there is a timer."""
        return self.interval + max(self.aggregation, self.least_gap)

    def soonest(self, event: int) -> int:
        """The first moment at which a poll might see the event."""
        return event + -event % self.step if self.step else event

    def latest(self, event: int) -> int:
        """The moment by which a poll has surely seen the event."""
        return self.soonest(event) + max(self.aggregation, self.least_gap)

    def next_poll(self, last: int, event: int, not_before: int) -> int:
        """The poll after `last`, passing over any that the timer alone would call before `not_before`."""
        if self.step:
            due = max(min(event, not_before), last + 1)
            return due + -due % self.step if due < NEVER else NEVER
        if self.interval and not_before < event:
            due = max(not_before, last + 1)
            if (due := due + (last - due) % self.interval) < event:
                return due
        if event < NEVER and (self.aggregation or self.least_gap):
            return max(event + self.aggregation, self.last_by(last, event, event) + self.least_gap)
        return event if event > last else last

    def last_by(self, last: int, event: int, time: int) -> int:
        """The latest poll up to `time` that the timer calls after `last`; or else `last` itself."""
        if self.step:
            return max(last, time - time % self.step)
        time = min(time, event - 1)
        return time - (time - last) % self.interval if self.interval and time > last else last

    def kill_time(self, limit: int) -> int:
        """On a grid, the first poll past the limit cancels a job, and the next one finds it ended."""
        return (limit // self.step + 2) * self.step if self.step else limit


def timer_for(policy: Policy, workload: Workload, options: Options) -> Timer:
    if options.poll is not None:
        return Timer(options.poll, options.poll)
    interval = policy.poll_interval.value
    if options.on_grid or (policy.dialect.has(Behaviour.TABLES_ON_A_GRID) and not workload.from_scheduler):
        return Timer(interval, interval)
    return Timer(interval, 0, policy.job_aggregation_time.value, policy.min_poll_interval.value)
