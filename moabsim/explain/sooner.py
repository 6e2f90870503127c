"""The smallest changes to a job that start it sooner. Each is checked by running it."""

from collections.abc import Callable, Iterator

import attrs

from moabsim.explain.model import Sooner
from moabsim.policy.model import JobLimit, Kind, Measure
from moabsim.sim.reasons import Stuck
from moabsim.sim.results import Outcome
from moabsim.sim.timer import NEVER
from moabsim.source.model import Source
from moabsim.times import MINUTE
from moabsim.workload.model import FOREVER, Job

Change = dict[str, int | str]

SHORTEST_WALLTIME = MINUTE
LONGEST_TRIED = 366 * 24 * 60 * MINUTE
POLLS_FOR_EACH_SEARCH = 1_500
"""A search that has held this many polls gives the best change so far, which may not be the smallest."""

_FIELDS = {"class": "job_class"}


def sooner(source: Source, outcome: Outcome) -> tuple[Sooner, ...] | None:
    """`outcome` is the job's in `source`. A changed job keeps its submit time, as after qalter.

    None if the job does not wait, or no change to it could help.
    """
    job, begin = outcome.job, source.workload.begin or 0
    worthwhile = max(MINUTE, source.timer.longest_gap)
    if job.running or job.held or isinstance(outcome.reason, Stuck):
        return None
    if outcome.start is not None and outcome.start < max(job.submit, begin) + worthwhile:
        return None
    trials = _Trials(source, job, (NEVER if outcome.start is None else outcome.start) - worthwhile)
    shape = trials.base.tickets_for([job])[0].shape
    job_limits = shape.profile.entitlements.bounds

    shortest = max(SHORTEST_WALLTIME, _least(job_limits, Measure.WC))
    minutes = range(-(-shortest // MINUTE) * MINUTE, min(shape.walltime, LONGEST_TRIED), MINUTE)
    found = list(trials.smaller(minutes, lambda walltime: {"walltime": walltime}))
    found += trials.smaller(*_sizes(job, job_limits))
    if shape.mem:
        step = 1024 if shape.mem > 16 * 1024 else 64
        found += trials.smaller(range(step, shape.mem, step), lambda mem: {"mem": mem})
    for change in _other_credentials(source, job, trials):
        if (start := trials.start_with(change, trials.latest)) is not None:
            found.append(Sooner(change, start))
    return tuple(found)


def changed(job: Job, change: Change) -> Job:
    job = attrs.evolve(job, **{_FIELDS.get(name, name): value for name, value in change.items()})  # type: ignore[arg-type]
    if "walltime" in change:
        job.runtime = min(job.runtime, job.walltime)
    if change.keys() & {"procs", "mem"}:
        job.needs = job.needs._replace(mem_per_node=0, mem_per_proc=0, all_mem=False)
    return job


class _Trials:
    def __init__(self, source: Source, job: Job, latest: int) -> None:
        self.job, self.latest, self.polls = job, latest, 0
        self.base = source.simulation()
        self.base.run_until(job.submit - 1)

    def start_with(self, change: Change, latest: int) -> int | None:
        """None if that is later than `latest`."""
        trial = self.base.fork()
        trial.add(changed(self.job, change))
        state = trial.state
        number = state.number_of(self.job.id)
        trial.run_until_started([self.job.id], latest)
        # A run that is preempted and thrown away is no start, so follow the job to its end.
        while trial.rules.shortcuts.preemptor and number in state.running and trial.next_poll < NEVER:
            trial.run_until(trial.next_poll)
            trial.run_until_started([self.job.id], latest)
        self.polls += trial.state.polls - self.base.state.polls
        return trial.start_of(self.job.id)

    def smaller(self, amounts: range, change: Callable[[int], Change]) -> Iterator[Sooner]:
        """The most that still gives the soonest start; and before it, the most that gives any sooner one."""
        if not amounts or (soonest := self.start_with(change(amounts[0]), self.latest)) is None:
            return
        place, start = self._most(amounts, change, 0, soonest, soonest)
        nearer, later = self._most(amounts, change, place, start, self.latest)
        if later > start:
            yield Sooner(change(amounts[nearer]), later)
        yield Sooner(change(amounts[place if later > start else nearer]), min(start, later))

    def _most(
        self, amounts: range, change: Callable[[int], Change], good: int, start: int, latest: int
    ) -> tuple[int, int]:
        """By halving, the last place in `amounts` that starts by `latest`, and its start. `good` does."""
        bad, self.polls = len(amounts), 0
        while bad - good > 1 and self.polls < POLLS_FOR_EACH_SEARCH:
            middle = (good + bad) // 2
            if (found := self.start_with(change(amounts[middle]), latest)) is None:
                bad = middle
            else:
                good, start = middle, found
        return good, start


def _least(job_limits: tuple[JobLimit, ...], measure: Measure) -> int:
    return max((each.least or 0 for each in job_limits if each.measure is measure), default=0)


def _sizes(job: Job, job_limits: tuple[JobLimit, ...]) -> tuple[range, Callable[[int], Change]]:
    """Fewer nodes of the same width; on one node or with no layout, fewer processors."""
    if job.needs.parts:
        return range(0), lambda _: {}
    least, width = (
        max(1, _least(job_limits, Measure.PROC)),
        job.ppn or -(-job.procs // (job.nodes or job.procs)),
    )
    if width >= job.procs:
        return range(least, job.procs), lambda procs: {"procs": procs} | ({"ppn": procs} if job.ppn else {})
    fewest = max(-(-least // width), _least(job_limits, Measure.NODE) if job.nodes or job.ppn else 0)
    sizes = range(fewest * width, job.procs, width)
    return sizes, lambda procs: {"procs": procs} | ({"nodes": procs // width} if job.nodes else {})


def _other_credentials(source: Source, job: Job, trials: _Trials) -> Iterator[Change]:
    """The classes and QOS that the policy names, and that would take the job as it is."""
    own = trials.base.tickets_for([job])[0].shape
    others = [*source.workload.jobs, *source.workload.history]
    for kind, field in ((Kind.CLASS, "job_class"), (Kind.QOS, "qos")):
        names = {getattr(each, field) for each in others}
        names |= {name for of, name in source.policy.credentials if of == kind}
        for name in sorted(names - {"", "DEFAULT", getattr(own.credentials, field)}):
            (ticket,) = trials.base.tickets_for([changed(job, {kind: name})])
            granted = ticket.shape.profile.entitlements
            if ticket.refusal or getattr(granted.credentials, field) != name:
                continue
            # A queue's walltime limit may be in the resource manager alone, and then shows only in its jobs.
            limited = any(each.measure is Measure.WC and each.most for each in granted.bounds)
            longest = max((each.walltime for each in others if each.job_class == name), default=FOREVER)
            if kind is Kind.QOS or limited or not source.workload.from_scheduler or longest >= own.walltime:
                yield {str(kind): name}
