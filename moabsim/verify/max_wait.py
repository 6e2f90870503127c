"""The promise that no job waits longer than some time."""

from collections import defaultdict
from collections.abc import Callable

import attrs

from moabsim.policy.model import Credentials, Member
from moabsim.sim.results import Schedule
from moabsim.source.model import Source
from moabsim.verify.results import Breach, Exemption, Findings, exemption_of
from moabsim.verify.subjects import has


@attrs.frozen
class MaxWait:
    seconds: int
    subject: Member | None = None  # the credential whose jobs it covers; None for all jobs

    @property
    def members(self) -> tuple[Member, ...]:
        return (self.subject,) if self.subject else ()

    def covers(self, credentials: Credentials) -> bool:
        return self.subject is None or has(credentials, self.subject)

    def check(
        self, source: Source, schedule: Schedule, progress: Callable[[int], None] | None = None
    ) -> Findings:
        """A job that never starts waits too long. One that is rejected does not wait."""
        checked, breaches = 0, []
        unchecked: dict[Exemption, list[str]] = defaultdict(list)
        for outcome in schedule.outcomes:
            if not self.covers(outcome.credentials):
                continue
            if exemption := exemption_of(outcome) or (Exemption.REJECTED if outcome.rejected else None):
                unchecked[exemption].append(outcome.job.id)
                continue
            checked += 1
            due = outcome.job.submit + self.seconds
            if outcome.start is None or outcome.start > due:
                breaches.append(Breach(outcome, due))
        return Findings(checked, tuple(breaches), dict(unchecked))
