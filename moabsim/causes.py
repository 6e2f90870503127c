"""All the waiting in a run, split by the engine's reasons."""

import math
from collections.abc import Sequence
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

_LOOKS = 150  # at the queue, at about even steps of the waiting done
_JOBS_PER_LOOK = 6
_LEAST_MEAN_WAIT = 120  # seconds; what is expected of a run before any job has waited


@attrs.frozen
class Causes:
    """About the jobs that the simulation starts. The parts and `earlier` add up to their waits."""

    parts: tuple[tuple[Reason, float], ...]  # seconds of waiting
    earlier: int  # the waiting before the run begins, whose causes are unknown
    margin: float  # how far a sum of parts may be off, 19 times in 20; 0 if every job was followed


class _Look(NamedTuple):
    waiting: float  # the seconds of it that this look stands for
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

    timer, waits = source.timer, started.values()
    whole = sum(start - max(job.submit, begin) for job, start in waits)
    queueing = sum(max(0, start - max(timer.latest(job.submit), begin)) for job, start in waits)
    shares = [
        [(reason, look.waiting / len(look.reasons)) for n, reason in look.reasons if n in started]
        for look in looks
    ]
    weights = [sum(share for _, share in some) for some in shares]
    scale = queueing / sum(weights) if any(weights) else 0
    parts = [(reason, share * scale) for some in shares for reason, share in some]
    if rest := whole - (queueing if scale else 0):
        parts.append((NextPoll(slurm="None"), rest))
    return schedule, Causes(tuple(parts), earlier, scale * math.hypot(*weights))


def _run_and_look(simulation: Simulation, progress: Progress | None) -> list[_Look]:
    """How much waiting there will be is guessed from the jobs submitted so far."""
    state, looks = simulation.state, list[_Look]()
    waited = due = 0.0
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
            step = max(waited / state.submitted, _LEAST_MEAN_WAIT) * len(state.jobs) / _LOOKS
            steps = math.ceil((waited - due) / step)
            looks.append(_Look(steps * step, _reasons(simulation, len(looks))))
            due += steps * step
    return looks


def _reasons(simulation: Simulation, look: int) -> list[tuple[int, Reason]]:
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
    return [(n, aside.get(n) or reasons_for(state, rules, lanes[n])[0]) for n in waiting[look % step :: step]]
