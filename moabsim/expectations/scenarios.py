"""A scenario's expectations, checked against a simulation and the linter."""

import inspect
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from pathlib import Path

import attrs

from moabsim.diagnostics import InputError, Span
from moabsim.expectations.cases import check_case
from moabsim.expectations.verdicts import Instant, Mismatch, Value, Verdict, cause_of_wait
from moabsim.scenario.clock import Clock
from moabsim.scenario.contents import clock_of
from moabsim.scenario.reading import ScenarioFile, read_scenario, suggestion
from moabsim.scenario.schema import KEYS, Expectation
from moabsim.sim import reasons
from moabsim.sim.options import Mode
from moabsim.sim.results import JobState, Outcome, Status
from moabsim.source.loading import scenario_source
from moabsim.source.model import Source
from moabsim.source.origins import ConfigText
from moabsim.source.request import SourceRequest

_BY_JOB = ("start", "end", "job_class", "qos", "state", "priority", "reason")
_CODES = [kind.code for _, kind in inspect.getmembers(reasons, inspect.isclass) if hasattr(kind, "code")]


def verdicts_of(request: SourceRequest) -> Iterator[Verdict]:
    """Of either kind of test: a scenario file or a case folder."""
    if Path(request.path).is_dir():
        yield check_case(request).on_whole_input(request.settings)
        return
    file = read_scenario(request.path)
    for index in range(len(runs_of(file))):
        yield check_run(file, index, request)


def runs_of(file: ScenarioFile) -> list[str]:
    """A label for each `[[expect]]`."""
    if not file.scenario.expect:
        help = 'add an [[expect]] section with, say, start = { A = "10m" }'
        raise InputError("this scenario expects nothing", Span(file.path), help)
    return [
        ", ".join([run.mode, *run.set, *([] if run.at is None else [f"at {run.at}"])])
        for run in file.scenario.expect
    ]


def check_run(file: ScenarioFile, index: int, request: SourceRequest) -> Verdict:
    expected = file.scenario.expect[index]
    about_jobs = bool(expected.order) or any(getattr(expected, key) for key in _BY_JOB)
    if not (about_jobs or expected.lint or expected.no_lint):
        help = "give order, start, end, class, qos, state, priority, reason, lint or no_lint"
        raise file.error(["expect", index], "this [[expect]] expects nothing", help)
    source = scenario_source(file, request, needs_jobs=about_jobs)
    source = source.with_mode(Mode(expected.mode)).with_settings(expected.set)
    run = _Run(file, index, expected, source, clock_of(file, request.timezone))
    run.refuse_unknown_names()
    checks = [*run.order(), *run.times(), *run.credentials(), *run.moment(), *run.findings()]
    return Verdict(runs_of(file)[index], source, len(checks), tuple(filter(None, checks))).on_whole_input(
        request.settings
    )


@attrs.define(slots=False)
class _Run:
    """Its checks yield None for each expectation that is met."""

    file: ScenarioFile
    index: int
    expected: Expectation
    source: Source
    clock: Clock

    @cached_property
    def outcomes(self) -> dict[str, Outcome]:
        return {outcome.job.id: outcome for outcome in self.source.simulation().run().outcomes}

    def refuse_unknown_names(self) -> None:
        ids = [job.id for job in self.source.workload.jobs]
        for key in ("order", *_BY_JOB):
            for job in set(getattr(self.expected, key)).difference(ids):
                raise self._error(KEYS.get(key, key), f"there is no job {job!r}", suggestion(job, ids))
        order = self.expected.order
        if len(order) == 1 or len(set(order)) < len(order):
            raise self._error("order", "an order names two or more jobs, once each")
        for state in self.expected.state.values():
            if state not in list(JobState):
                raise self._error("state", f"unknown state {state!r}", suggestion(state, JobState))
        for code in self.expected.reason.values():
            if code not in _CODES and not code[:1].isupper():  # Slurm's names begin with a capital
                raise self._error("reason", f"unknown reason {code!r}", suggestion(code, _CODES))

    def order(self) -> Iterator[Mismatch | None]:
        for first, second in pairwise(self.expected.order):
            early, late = self.outcomes[first].start, self.outcomes[second].start
            if early is not None and (late is None or early < late):
                yield None
                continue
            actual = f"{first} never starts" if early is None else f"{second} before {first}"
            if early is not None and early == late:
                actual = "they start together"
            mismatch = Mismatch(self._span("order"), "order", f"{first} before {second}", actual)
            yield self._with_cause(mismatch, first, late)

    def times(self) -> Iterator[Mismatch | None]:
        for key in ("start", "end"):
            for job, written in getattr(self.expected, key).items():
                with self.file.blaming("expect", self.index, key, job):
                    wanted = None if written == "never" else self.clock.instant(written)
                actual = getattr(self.outcomes[job], key)
                mismatch = self._compare(key, job, Instant(wanted), Instant(actual))
                if mismatch and key == "start":
                    earlier = min(time for time in (wanted, actual) if time is not None)
                    mismatch = self._with_cause(mismatch, job, earlier)
                yield mismatch

    def credentials(self) -> Iterator[Mismatch | None]:
        for key in ("job_class", "qos"):
            for job, name in getattr(self.expected, key).items():
                actual = getattr(self.outcomes[job].credentials, key)
                yield self._compare(KEYS.get(key, key), job, name, actual)

    def moment(self) -> Iterator[Mismatch | None]:
        if not (self.expected.state or self.expected.priority or self.expected.reason):
            return
        statuses = self._statuses()
        for key in ("state", "priority", "reason"):
            for job, wanted in getattr(self.expected, key).items():
                if job not in statuses:
                    yield self._compare(key, job, wanted, "not yet submitted (set a later `at`)")
                elif mismatch := self._compare(key, job, wanted, _shown(statuses[job], key, wanted)):
                    priority = statuses[job].priority if key == "priority" else None
                    yield attrs.evolve(mismatch, job=job, reason=statuses[job].reason, priority=priority)
                else:
                    yield None

    def findings(self) -> Iterator[Mismatch | None]:
        if not (self.expected.lint or self.expected.no_lint):
            return
        from moabsim.lint.check import Config, check
        from moabsim.lint.registry import find_rule

        origin = self.source.origin
        assert isinstance(origin, ConfigText)
        config = Config(origin.file, origin.text, origin.dialect.name, tuple(origin.settings))
        nodes = self.source.cluster if self.source.cluster.nodes else None
        found = {each.rule: each for each in check(config, nodes=nodes).findings}
        for name in self.expected.lint:
            rule = find_rule(name, self._span("lint")).id
            actual = ", ".join(found) or "no finding"
            yield None if rule in found else Mismatch(self._span("lint"), "lint", rule, actual)
        for name in self.expected.no_lint:
            finding = found.get(find_rule(name, self._span("no_lint")).id)
            yield Mismatch(self._span("no_lint"), "lint", f"no {name}", finding.message) if finding else None

    def _statuses(self) -> dict[str, Status]:
        with self.file.blaming("expect", self.index, "at"):
            at = self.source.at if self.expected.at is None else self.clock.instant(self.expected.at)
        simulation = self.source.simulation(watch=())
        simulation.run_until(self.clock.begin if at is None else at)
        return {status.job.id: status for status in simulation.statuses()}

    def _compare(self, key: str, job: str, wanted: Value, actual: Value) -> Mismatch | None:
        if wanted == actual:
            return None
        return Mismatch(self._span(key, job), f"{key} of {job}", wanted, actual)

    def _with_cause(self, mismatch: Mismatch, job: str, time: int | None) -> Mismatch:
        reason = self.outcomes[job].reason if time is None else cause_of_wait(self.source, job, time)
        return attrs.evolve(mismatch, job=job, reason=reason)

    def _span(self, *keys: str) -> Span:
        return self.file.span(["expect", self.index, *keys])

    def _error(self, key: str, message: str, help: str | None = None) -> InputError:
        return InputError(message, self._span(key), help)


def _shown(status: Status, key: str, wanted: Value) -> Value:
    if key == "state":
        return status.state.value
    if key == "priority":
        return status.priority.total if status.priority else None
    if status.reason is None:
        return f"none, as it is {status.state}"
    return status.reason.code if wanted in _CODES else status.reason.slurm or status.reason.code
