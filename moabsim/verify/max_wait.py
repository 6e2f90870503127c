"""The promise that no job, or only a few, wait longer than some time."""

import math
from collections import defaultdict
from collections.abc import Callable
from fractions import Fraction

import attrs

from moabsim.metrics import is_withdrawn
from moabsim.policy.model import Credential, Credentials
from moabsim.sim.results import Outcome, Schedule
from moabsim.source.model import Source
from moabsim.verify.results import PromiseCheck, Violation, WhyUnchecked, exemption_of, has_credential
from moabsim.verify.week_hours import WeekHours


@attrs.frozen
class MaxWait:
    seconds: int
    subject: Credential | None = None  # the credential whose jobs it covers; None for all jobs
    share: Fraction = Fraction(1)  # of those jobs, that must start in time
    during: tuple[WeekHours, ...] = ()  # when they are submitted; none: at any time

    @property
    def members(self) -> tuple[Credential, ...]:
        return (self.subject,) if self.subject else ()

    def covers(self, credentials: Credentials) -> bool:
        return self.subject is None or has_credential(credentials, self.subject)

    def check(
        self, source: Source, schedule: Schedule, progress: Callable[[int], None] | None = None
    ) -> PromiseCheck:
        """A job that never starts waits too long. One that is rejected does not wait."""
        checked, violations, zone = 0, [], source.zone
        recorded: list[bool] = []
        unchecked: dict[WhyUnchecked, list[str]] = defaultdict(list)
        for outcome in schedule.outcomes:
            if not self.covers(outcome.credentials):
                continue
            job, due = outcome.job, outcome.job.submit + self.seconds
            if self.during and not any(hours.include(job.submit, zone) for hours in self.during):
                continue
            if exemption := exemption_of(outcome) or _exemption(outcome, due):
                unchecked[exemption].append(job.id)
                continue
            checked += 1
            if job.recorded_start is not None:
                recorded.append(job.recorded_start > due)
            if outcome.start is None or outcome.start > due:
                violations.append(Violation(outcome, due))
        allowed = math.floor((1 - self.share) * checked)
        in_log = len(recorded), sum(recorded)
        return PromiseCheck(checked, tuple(violations), dict(unchecked), allowed=allowed, in_log=in_log)


def _exemption(outcome: Outcome, due: int) -> WhyUnchecked | None:
    if outcome.rejected:
        return WhyUnchecked.REJECTED
    deleted = outcome.job.conditions.deleted
    return WhyUnchecked.WITHDRAWN if is_withdrawn(outcome) and (deleted or 0) <= due else None
