"""One log under audit, and the testing of explanations against it."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from typing import NamedTuple

import attrs

from moabsim.audit.findings import Inference, simulation_with
from moabsim.audit.verdicts import Verdicts, judge, seconds_in
from moabsim.diagnostics import InputError, Span
from moabsim.metrics import percentile
from moabsim.sim.replay import Moment
from moabsim.source.model import Source
from moabsim.times import MINUTE

LEAST_GAIN = 3  # fewer jobs than this may agree by chance
LONG_DUE = 15 * MINUTE  # a shorter wait beside idle nodes is no sign of an outage
_LONGEST_LAUNCH = 5 * MINUTE
_NEARLY_ALL = 0.95
_ONE_SITTING = 10 * MINUTE
# The search ends after so much effort, or that of following the whole log so often if that is more. Effort
# is counted, in jobs started by trials, and not timed: the same log must always give the same findings.
_MOST_EFFORT, _MOST_LOGS = 800_000, 3
_EFFORT_OF_A_TRIAL = 6

Progress = Callable[[str, int], AbstractContextManager[Callable[[int], None]]]


class Run(NamedTuple):
    """A job's run, as the log has it."""

    start: int
    end: int
    job: int


@attrs.frozen
class Account:
    """Some findings, and the verdicts once they are taken into account."""

    findings: tuple[Inference, ...]
    verdicts: Verdicts

    @property
    def misses(self) -> int:
        return len(self.verdicts.missed)


class Inquiry:
    def __init__(self, source: Source, progress: Progress) -> None:
        self.source, self.progress = source, progress
        state = source.simulation().state
        self.jobs, self.machine = state.jobs, state.timeline.machine
        self.shapes = [ticket.shape for ticket in state.tickets]
        self.runs = sorted(
            Run(job.recorded_start, job.recorded_start + job.runtime, number)
            for number, job in enumerate(self.jobs)
            if job.recorded_start is not None
        )
        self.starts = {run.job: run.start for run in self.runs if not self.jobs[run.job].running}
        if not self.starts:
            raise InputError(
                "there is nothing to audit: no job has a recorded start",
                Span(source.origin.file),
                "give a scheduler's log with --jobs, or a table with a recorded_start column",
            )
        # Outside the time that the log covers, jobs ran of which it knows nothing.
        self.begin, self.end = source.begin, max(self.starts.values()) + 1
        if covers := source.workload.covers:
            self.begin, self.end = max(self.begin, covers[0]), min(self.end, covers[1] + 1)
        self.effort = 0
        self.grace = 2 * (source.timer.interval or MINUTE)
        first = self._judge((), self.begin, self.end, "Following the log")
        self.most_effort = max(_MOST_EFFORT, _MOST_LOGS * self.effort)
        self.grace = max(self.grace, _launch_delay(first, len(self.starts)))
        self.as_given = Account((), attrs.evolve(first, grace=self.grace))

    @property
    def exhausted(self) -> bool:
        return self.effort > self.most_effort

    @property
    def knows_hosts(self) -> bool:
        """Whether a node that the log does not name can be taken to have run nothing."""
        known = self.machine.known_names
        placed = sum(any(name in known for name, _ in self.jobs[run.job].hosts) for run in self.runs)
        return placed >= _NEARLY_ALL * len(self.runs)

    @property
    def judged(self) -> list[int]:
        return [job for job, start in self.starts.items() if self.begin <= start < self.end]

    @property
    def queued(self) -> frozenset[int]:
        return frozenset(
            job
            for job in self.judged
            if self.starts[job] - max(self.begin, self.jobs[job].submit) > self.grace
        )

    def revised(
        self, account: Account, add: Sequence[Inference] = (), drop: Sequence[Inference] = ()
    ) -> Account:
        """The state is always the true one, so only the period that the change touches is judged again."""
        findings = (*(each for each in account.findings if each not in drop), *add)
        periods = [each.period for each in (*add, *drop)]
        start = max(self.begin, min(start or 0 for start, _ in periods))
        end = min(self.end, max(end or self.end for _, end in periods))
        verdicts = self._judge(findings, start, end, f"Testing a finding ({(*add, *drop)[0].kind})")
        return Account(findings, account.verdicts.renewed(verdicts, start, end))

    def checked(self, findings: tuple[Inference, ...]) -> Account:
        """From the whole log."""
        return Account(findings, self._judge(findings, self.begin, self.end, "Checking the findings"))

    def witnesses(self, jobs: Iterable[int]) -> int:
        """Jobs that one user submitted together may share a hold that no log shows, and so count once."""
        return len({(self.jobs[job].user, self.jobs[job].submit // _ONE_SITTING) for job in jobs})

    def _judge(self, findings: Sequence[Inference], start: int, end: int, label: str) -> Verdicts:
        simulation = simulation_with(self.source, findings)
        state = simulation.state

        def watch(moment: Moment) -> None:
            tried = moment.asked and moment.time >= start and (moment.started or state.queue.lanes)
            self.effort += 1 + (_EFFORT_OF_A_TRIAL + len(moment.due) if tried else 0)
            report(state.submitted)

        with self.progress(label, len(self.jobs)) as report:
            return judge(simulation, self.grace, start, end, watch)


def _launch_delay(verdicts: Verdicts, jobs: int) -> int:
    """How long this scheduler takes, at worst, over a job that is due: in whole minutes."""
    delays = [seconds_in(spells) for spells in verdicts.spells.values()]
    short = sorted(delay for delay in delays if delay <= _LONGEST_LAUNCH)
    usual = percentile([0] * (jobs - len(delays)) + short, 95) or 0
    return usual + -usual % MINUTE
