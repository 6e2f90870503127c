"""What a test of a scenario or a case folder found."""

import attrs

from moabsim.diagnostics import Span, refuse_to_pass
from moabsim.sim.reasons import Reason
from moabsim.sim.results import Priority
from moabsim.source.model import Source


@attrs.frozen
class Instant:
    time: int | None  # None: never


Value = Instant | str | int | None


@attrs.frozen
class Mismatch:
    span: Span  # where the expectation is written
    subject: str  # start of A
    expected: Value
    actual: Value
    job: str = ""  # the job whose `reason` for waiting, if it has one, is the cause
    reason: Reason | None = None
    priority: Priority | None = None


@attrs.frozen
class Verdict:
    """The result of one run."""

    label: str  # what tells it from the other runs of its file
    source: Source
    checked: int
    mismatches: tuple[Mismatch, ...]

    def on_whole_input(self, typed_settings: tuple[str, ...]) -> "Verdict":
        """Raises InputError where this would pass on lost input, or on a `--set` that is passed over."""
        if not self.mismatches:
            refuse_to_pass(self.source.losses)
            self.source.refuse_unheeded(typed_settings)
        return self


def cause_of_wait(source: Source, job: str, time: int) -> Reason | None:
    """What held a job back at `time`, or last before it."""
    simulation = source.simulation(watch=[job])
    simulation.run_until(time)
    status = next((status for status in simulation.statuses() if status.job.id == job), None)
    if status is None or status.reason:
        return status.reason if status else None
    periods = simulation.schedule().periods.get(job, ())
    return periods[-1].reason if periods else None
