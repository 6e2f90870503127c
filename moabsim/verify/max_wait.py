"""The promise that no job waits longer than some time."""

from collections import defaultdict
from collections.abc import Callable

import attrs

from moabsim.policy.model import Credentials, Member
from moabsim.sim.results import Schedule
from moabsim.source.model import Source
from moabsim.verify.results import PromiseCheck, Violation, WhyUnchecked, exemption_of, has_credential


@attrs.frozen
class MaxWait:
    seconds: int
    subject: Member | None = None  # the credential whose jobs it covers; None for all jobs

    @property
    def members(self) -> tuple[Member, ...]:
        return (self.subject,) if self.subject else ()

    def covers(self, credentials: Credentials) -> bool:
        return self.subject is None or has_credential(credentials, self.subject)

    def check(
        self, source: Source, schedule: Schedule, progress: Callable[[int], None] | None = None
    ) -> PromiseCheck:
        """A job that never starts waits too long. One that is rejected does not wait."""
        checked, violations = 0, []
        unchecked: dict[WhyUnchecked, list[str]] = defaultdict(list)
        for outcome in schedule.outcomes:
            if not self.covers(outcome.credentials):
                continue
            if exemption := exemption_of(outcome) or (WhyUnchecked.REJECTED if outcome.rejected else None):
                unchecked[exemption].append(outcome.job.id)
                continue
            checked += 1
            due = outcome.job.submit + self.seconds
            if outcome.start is None or outcome.start > due:
                violations.append(Violation(outcome, due))
        return PromiseCheck(checked, tuple(violations), dict(unchecked))
