"""When the jobs of a snapshot are likely to start, from runs of many futures like the site's past."""

import math
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator, Sequence
from datetime import datetime
from random import Random
from statistics import quantiles

import attrs

from moabsim.explain.model import Likely
from moabsim.sim.simulation import Progress
from moabsim.source.model import Source
from moabsim.times import DAY, HOUR
from moabsim.workload.model import FOREVER, NO_CONDITIONS, Job

FUTURES = 29
WIDENING = 0.05
"""Each end of a range moves out by this share of its wait, for what the past does not show."""

LEAST_HISTORY = 20
"""With fewer finished jobs there is no forecast."""

DAYS_DRAWN_FROM = 28
DAYS_OF_ARRIVALS = 16
RECENT_JOBS = 60  # of one kind or one user: habits change


def forecast(source: Source, ids: Collection[str], progress: Progress | None = None) -> dict[str, Likely]:
    """For those of the waiting jobs that start in nine futures out of ten. `progress` counts futures."""
    if not ids or len(source.workload.history) < LEAST_HISTORY:
        return {}
    past, days = _Past(source), 1
    starts: dict[str, list[float]] = {id: [] for id in ids}
    for seed in range(FUTURES):
        while True:
            simulation = past.future(seed, days).simulation()
            whole = days >= DAYS_OF_ARRIVALS
            simulation.run_until_started(ids, source.begin + (FOREVER // 2 if whole else days * DAY - 1))
            found = {id: simulation.start_of(id) for id in ids}
            if whole or None not in found.values():
                break
            days *= 2
        for id, start in found.items():
            starts[id].append(FOREVER if start is None else start)
        if progress:
            progress(seed + 1)
    ranges = {id: _range_of(times, source.begin) for id, times in starts.items()}
    return {id: likely for id, likely in ranges.items() if likely}


def _range_of(starts: Sequence[float], now: int) -> Likely | None:
    low, _, _, _, middle, _, _, _, high = quantiles([start - now for start in starts], n=10)
    if high > FOREVER // 20:
        return None
    return Likely(
        now + int(low * (1 - WIDENING)), now + round(middle), now + math.ceil(high * (1 + WIDENING))
    )


def _kind(job: Job) -> Hashable:
    return job.user, job.walltime, job.procs, job.mem


def _length(job: Job) -> int:
    """The same for walltimes within a factor of about two: long jobs use another share of theirs."""
    return job.walltime.bit_length()


class _Past:
    """How long jobs ran, and what arrived on each day."""

    def __init__(self, source: Source) -> None:
        self.source, workload = source, source.workload
        self.finished = sorted(workload.history, key=lambda job: job.submit)
        self.of_kind: defaultdict[Hashable, list[Job]] = defaultdict(list)
        self.of_user: defaultdict[tuple[str, int], list[Job]] = defaultdict(list)
        self.of_length: defaultdict[int, list[Job]] = defaultdict(list)
        for job in self.finished:
            self.of_kind[_kind(job)].append(job)
            self.of_user[job.user, _length(job)].append(job)
            self.of_length[_length(job)].append(job)
        now = source.begin
        self.since, self.until = _covered(self.finished, now)
        # The log has only the jobs that are over, so the snapshot supplies the rest of what arrived.
        arrived = [*self.finished, *(job for job in workload.jobs if not job.held)]
        self.arrived = [job for job in arrived if self.since <= job.submit < self.until]
        rules = source.policy.fairshare
        remembered = now - rules.interval.value * (rules.depth.value + 1) if rules.metric.value else FOREVER
        self.charged = [job for job in self.finished if (job.recorded_start or 0) + job.runtime > remembered]

    def future(self, seed: int, days: int) -> Source:
        """With more days, a future goes on from the same beginning."""
        source, runtimes = self.source, self._runtimes(Random(seed))
        jobs = [attrs.evolve(job, runtime=runtimes[job.id]) for job in source.workload.jobs]
        for day in range(days):
            for number, (job, submit) in enumerate(self._arrivals(Random(f"{seed} {day}"), day)):
                jobs.append(
                    _arriving(job, f"future {day} {number}", submit, runtimes.get(job.id, job.runtime))
                )
        return attrs.evolve(source, workload=attrs.evolve(source.workload, jobs=jobs, history=self.charged))

    def _arrivals(self, rng: Random, day: int) -> Iterator[tuple[Job, int]]:
        """Those of the same hours of a past day, a weekday for a weekday. A shorter log is repeated."""
        begin = self.source.begin + day * DAY
        past_days = range(self.since + (begin - self.since) % DAY, self.until - DAY + 1, DAY)
        alike = [each for each in past_days if self._weekend(each) == self._weekend(begin)]
        if past_days:
            shifts: Sequence[int] = [begin - rng.choice(alike if len(alike) > 2 else past_days)]
        else:
            shifts = range(begin - self.since, begin - self.since + DAY, max(self.until - self.since, HOUR))
        for shift in shifts:
            moved = ((job, job.submit + shift) for job in self.arrived)
            yield from ((job, submit) for job, submit in moved if begin <= submit < begin + DAY)

    def _weekend(self, begin: int) -> bool:
        return datetime.fromtimestamp(begin + DAY // 2, self.source.zone).weekday() >= 5

    def _runtimes(self, rng: Random) -> dict[str, int]:
        """Jobs of one kind follow one model: the finished jobs of that kind, or of one like it.

        The first of a batch to finish are its shortest, so those that still run join the model in turn.
        """
        models: dict[Hashable, list[Job]] = {}
        now, runtimes = self.source.begin, {}
        for job in sorted(
            self.source.workload.jobs, key=lambda job: (job.running and job.recorded_start) or now
        ):
            so_far = now - (job.recorded_start or now) if job.running else 0
            users, as_long = self.of_user[job.user, _length(job)], self.of_length[_length(job)]
            anybody = as_long if len(as_long) >= LEAST_HISTORY else self.finished
            if _kind(job) not in models:
                own = self.of_kind[_kind(job)]
                like = rng.choice(users[-RECENT_JOBS:] if _trusted(rng, users) else anybody)
                models[_kind(job)] = (own if _trusted(rng, own) else self.of_kind[_kind(like)])[-RECENT_JOBS:]
            model, runtimes[job.id] = models[_kind(job)], job.runtime
            for examples in (model, users[-RECENT_JOBS:], anybody[-4 * RECENT_JOBS :]):
                if longer := [runtime for each in examples if (runtime := _scaled(each, job)) > so_far]:
                    runtimes[job.id] = rng.choice(longer)
                    break
            if job.running and len(model) < 2 * RECENT_JOBS:
                model.append(attrs.evolve(job, runtime=runtimes[job.id]))
        return runtimes


def _trusted(rng: Random, examples: Sequence[Job]) -> bool:
    return rng.random() < len(examples) / (len(examples) + 1)


def _scaled(example: Job, job: Job) -> int:
    """The runtime of `job`, if it used as much of its walltime as `example` did."""
    if not (0 < example.walltime < FOREVER and 0 < job.walltime < FOREVER):
        return example.runtime
    return max(1, min(job.walltime, example.runtime * job.walltime // example.walltime))


def _covered(finished: Sequence[Job], now: int) -> tuple[int, int]:
    """The latest weeks whose arrivals the log shows. Before its first end, it has only a few long jobs."""
    ends = [(job.recorded_start or job.submit) + job.runtime for job in finished]
    until = now if now - max(ends) < DAY // 2 else max(ends)
    since = min(ends) if min(ends) < until - DAY else finished[0].submit
    return max(since, until - DAYS_DRAWN_FROM * DAY), until


def _arriving(like: Job, id: str, submit: int, runtime: int) -> Job:
    return attrs.evolve(
        like,
        id=id,
        submit=submit,
        runtime=runtime,
        running=False,
        recorded_start=None,
        recorded_priority=None,
        uncounted=0,
        hosts=(),
        conditions=NO_CONDITIONS,
    )
