"""The promise that a job in one QOS starts no later than if it alone had asked for another."""

from collections import defaultdict
from collections.abc import Callable

import attrs

from moabsim.diagnostics import InputError
from moabsim.policy.model import Credential, Credentials, Kind
from moabsim.policy.model.credentials import DEFAULT
from moabsim.sim.jobs.shapes import Ticket
from moabsim.sim.reasons import NotPermitted
from moabsim.sim.results import Outcome, Schedule
from moabsim.sim.rules.preemption import preempts
from moabsim.sim.simulation import Simulation
from moabsim.source.model import Source
from moabsim.verify.results import PromiseCheck, Violation, WhyUnchecked, exemption_of, has_credential
from moabsim.workload.model import FOREVER, Job


@attrs.frozen
class NoLaterThan:
    qos: str
    otherwise: str

    @property
    def subject(self) -> Credential:
        return Kind.QOS, self.qos

    @property
    def members(self) -> tuple[Credential, ...]:
        return self.subject, (Kind.QOS, self.otherwise)

    def covers(self, credentials: Credentials) -> bool:
        return has_credential(credentials, self.subject)

    def check(
        self, source: Source, schedule: Schedule, progress: Callable[[int], None] | None = None
    ) -> PromiseCheck:
        """Replays the run once, and forks it just before each job's submission.

        `progress` is told how many of the run's jobs have been passed.
        """
        asked = "" if self.otherwise == DEFAULT else self.otherwise
        variants = [attrs.evolve(o.job, qos=asked) for o in schedule.outcomes if self.covers(o.credentials)]
        trunk = source.simulation()
        tickets = {job.id: ticket for job, ticket in zip(variants, trunk.tickets_for(variants), strict=True)}
        checked, violations, unstartable = 0, [], []
        unchecked: dict[WhyUnchecked, list[str]] = defaultdict(list)
        for passed, outcome in enumerate(schedule.outcomes):
            job = outcome.job
            if not (self.covers(outcome.credentials) or job.qos == self.qos):
                continue
            if exemption := self._exemption(outcome, tickets.get(job.id)):
                unchecked[exemption].append(job.id)
                continue
            checked += 1
            if tickets[job.id].refusal or tickets[job.id].hold:
                unstartable.append(job.id)
            elif (start := _earlier_start(trunk, outcome, attrs.evolve(job, qos=asked), source)) is not None:
                violations.append(Violation(outcome, start))
            if progress:
                progress(passed)
        return PromiseCheck(checked, tuple(violations), dict(unchecked), tuple(unstartable))

    def _exemption(self, outcome: Outcome, ticket: Ticket | None) -> WhyUnchecked | None:
        """`ticket` is that of the job's variant, if it has one."""
        if ticket is None:
            return WhyUnchecked.OTHER_QOS_GIVEN
        forbidden = ticket.rejected and isinstance(ticket.refusal, NotPermitted)
        same_again = self.covers(
            ticket.shape.credentials
        )  # Maui gives the default in place of a forbidden QOS
        return exemption_of(outcome) or (WhyUnchecked.NO_ALTERNATIVE if forbidden or same_again else None)


def parse_no_later_than(text: str) -> NoLaterThan:
    names = [name.strip() for name in text.split("=")]
    if len(names) != 2 or not all(names) or names[0] == names[1]:
        help = "write special=normal to check that QOS special never starts a job later than normal would"
        raise InputError(f"{text!r} does not name two different QOS levels", help=help)
    return NoLaterThan(*names)


def _earlier_start(trunk: Simulation, outcome: Outcome, variant: Job, source: Source) -> int | None:
    """When the job's variant starts, if that is before the job itself does."""
    job = outcome.job
    latest = FOREVER if outcome.start is None else outcome.start - 1
    if latest < source.timer.soonest(job.submit) and job.submit > source.begin:
        return None  # it started at the first poll that saw it
    trunk.run_until(job.submit - 1)
    fork = trunk.fork()
    fork.add(variant)
    return _lasting_start(fork, job, latest)


def _lasting_start(fork: Simulation, job: Job, latest: int) -> int | None:
    """A requeued job counts from its last start, so where jobs are preempted a run is followed to its end."""
    while True:
        fork.run_until_started([job.id], latest)
        start = fork.start_of(job.id)
        if start is None or start > latest:
            return None
        if not preempts(fork.state):
            return start
        fork.run_until(start + job.runtime)
        if fork.start_of(job.id) == start:
            return start
