"""Why many late jobs waited. To follow each through every poll would cost ten replays."""

from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise

from moabsim.sim.reasons import NextPoll, Reason
from moabsim.sim.results import Period
from moabsim.sim.simulation import Simulation
from moabsim.sim.timer import NEVER
from moabsim.source.model import Source

LOOKS = 21
"""At each wait that is sampled: one in the middle of each equal part."""


def periods_of(
    source: Source,
    followed: Sequence[str],
    sampled: Mapping[str, tuple[int, int]],
    progress: Callable[[int], None],
) -> dict[str, tuple[Period, ...]]:
    """Exact for the `followed` jobs. `sampled` has the start and end of the other waits."""
    simulation = source.simulation(watch=followed)
    state, found = simulation.state, {id: list[Period]() for id in sampled}
    looks = sorted(
        (
            ((start + end) // 2, start, end, id)
            for id, (first, last) in sampled.items()
            for start, end in pairwise(first + (last - first) * n // LOOKS for n in range(LOOKS + 1))
            if end > start
        ),
        reverse=True,
    )
    while simulation.next_poll < NEVER:
        simulation.run_until(simulation.next_poll)
        if not state.polls % 64:
            progress(state.submitted - sum([len(lane.jobs) for lane in state.queue.lanes]))
        due = []
        while looks and looks[-1][0] < simulation.next_poll:
            due.append(looks.pop())
        reasons = _reasons(simulation, {id for *_, id in due}) if due else {}
        for _, start, end, id in due:
            found[id].append(Period(start, end, reasons.get(id) or NextPoll(slurm="None")))
    return {**simulation.schedule().periods, **{id: tuple(some) for id, some in found.items()}}


def _reasons(simulation: Simulation, ids: set[str]) -> dict[str, Reason | None]:
    state, history = simulation.state, simulation.history
    jobs = {job: id for id in ids if (job := state.number_of(id)) is not None}
    reasons = {id: outcome.reason for job, id in jobs.items() if (outcome := state.outcomes[job])}
    for lane in state.queue.lanes:
        if history and (own := jobs.keys() & lane.jobs):
            reasons |= dict.fromkeys((jobs[job] for job in own), history.reasons_of(lane)[0])
    return reasons
