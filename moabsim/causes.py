"""All the waiting in a run, split by the engine's reasons."""

import math
import random
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import attrs

from moabsim.sim.dialects.choice import rules_for
from moabsim.sim.poll import poll
from moabsim.sim.reasons import NextPoll, Reason, Unrecorded
from moabsim.sim.results import Schedule
from moabsim.sim.rules.plain import Shortcuts
from moabsim.sim.simulation import Progress, Simulation
from moabsim.sim.timer import NEVER
from moabsim.sim.why.reason import reasons_for
from moabsim.source.model import Source

JOBS_FOLLOWED = 400
"""Following a job costs a diagnosis at most polls of its wait, so the queue of a larger run is sampled."""

_LOOKS = 100  # at the queue, at about even steps of the waiting done
_JOBS_PER_LOOK = 6
_LEAST_MEAN_WAIT = 120  # seconds; what is expected of a run before any job has waited


@attrs.frozen
class Causes:
    """About the jobs that the simulation starts. The parts and `earlier` add up to their waits."""

    parts: tuple[tuple[Reason, float], ...]  # seconds of waiting
    earlier: int  # the waiting before the run begins, whose causes are unknown
    margin: float  # how far a sum of parts may be off, 19 times in 20; 0 if every job was followed


class _Look(NamedTuple):
    time: int
    reasons: Sequence[tuple[int, Reason]]  # of some of the waiting jobs, by number


def run_with_causes(source: Source, progress: Progress | None = None) -> tuple[Schedule, Causes]:
    """One run gives both."""
    jobs, begin = source.workload.jobs, source.begin
    if followed := len(jobs) <= JOBS_FOLLOWED:
        schedule = source.simulation(watch=(job.id for job in jobs)).run(progress)
    else:
        simulation = source.simulation()
        looks = _run_and_look(simulation, progress)
        schedule = simulation.schedule()
    started = {
        number: (each.job, each.start)
        for number, each in enumerate(schedule.outcomes)
        if each.start is not None and not each.job.running
    }
    earlier = sum(max(0, begin - job.submit) for job, _ in started.values())
    if followed:
        periods = (period for job, _ in started.values() for period in schedule.periods.get(job.id, ()))
        parts = [(e.reason, float(e.end - e.start)) for e in periods if not isinstance(e.reason, Unrecorded)]
        return schedule, Causes(tuple(parts), earlier, 0)

    timer = source.timer
    waits = [(min(start, max(timer.latest(job.submit), begin)), start) for job, start in started.values()]
    whole = sum(start - max(job.submit, begin) for job, start in started.values())
    looks = [
        _Look(time, some) for time, reasons in looks if (some := [e for e in reasons if e[0] in started])
    ]
    weights = _weights([look.time for look in looks], waits)
    parts = [
        (reason, weight / len(look.reasons))
        for look, weight in zip(looks, weights, strict=True)
        for _, reason in look.reasons
    ]
    if (rest := whole - sum(weights)) >= 1:
        parts.append((NextPoll(slurm="None"), rest))
    return schedule, Causes(tuple(parts), earlier, math.hypot(*weights))


def _run_and_look(simulation: Simulation, progress: Progress | None) -> list[_Look]:
    """How much waiting there will be is guessed from the jobs submitted so far."""
    state, looks = simulation.state, list[_Look]()
    waited, due, chance = 0.0, 0.0, random.Random(0)
    while (now := simulation.next_poll) < NEVER:
        simulation.run_until(now)
        queued = sum([len(lane.jobs) for lane in state.queue.lanes])
        if progress and not state.polls % 64:
            progress(state.submitted - queued)
        if simulation.next_poll >= NEVER:
            break
        if gate := simulation.gate:
            queued += len(gate.unmet) + sum(map(len, gate.in_line.values()))
        waited += queued * (simulation.next_poll - now)
        if waited > due:
            looks.append(_look(simulation, len(looks)))
            step = max(waited / state.submitted, _LEAST_MEAN_WAIT) * len(state.jobs) / _LOOKS
            while due < waited:  # uneven steps cannot fall in with a daily rhythm
                due += step * chance.uniform(0.5, 1.5)
    return looks


def _look(simulation: Simulation, number: int) -> _Look:
    """The reasons come from a poll that makes all its reservations, held on a copy."""
    state = simulation.state.copy()
    poll(state, rules := rules_for(state, simulation.options.mode, Shortcuts))
    lanes = {job: lane for lane in state.queue.lanes for job in lane.jobs}
    aside = {
        job: outcome.reason
        for job, outcome in enumerate(state.outcomes if simulation.gate else ())
        if outcome and outcome.reason and state.is_set_aside(outcome)
    }
    waiting = sorted([*lanes, *aside])
    step = max(1, len(waiting) // _JOBS_PER_LOOK)
    picked = waiting[number % step :: step]
    return _Look(
        simulation.now, [(n, aside.get(n) or reasons_for(state, rules, lanes[n])[0]) for n in picked]
    )


def _weights(times: Sequence[int], waits: Sequence[tuple[int, int]]) -> list[float]:
    """The waiting that each look stands for: from its own time to that of the next."""
    if not times:
        return []
    begins, ends = (sorted(edges) for edges in zip(*waits, strict=True))
    begin_sums, end_sums = (list(accumulate(edges, initial=0)) for edges in (begins, ends))

    def waited_by(time: int) -> int:
        begun, ended = bisect_right(begins, time), bisect_right(ends, time)
        return (begun - ended) * time - begin_sums[begun] + end_sums[ended]

    totals = [0, *map(waited_by, times[1:]), waited_by(ends[-1])]
    return [after - before for before, after in pairwise(totals)]
