"""Puts on the nodes a job that the policy did not start: it runs already, or was started from outside."""

from collections import Counter

from moabsim.diagnostics import Notice
from moabsim.phrases import counted
from moabsim.sim.jobs.lanes import Lane
from moabsim.sim.nodes.claims import Claim, claim_on
from moabsim.sim.nodes.fit import offers_now
from moabsim.sim.nodes.masks import ALL_NODES
from moabsim.sim.nodes.placement import Placement, take
from moabsim.sim.nodes.request import Offers
from moabsim.sim.rules.parts import Rules
from moabsim.sim.state import State
from moabsim.workload.model import Counts

CITED = 3


def seat_running_jobs(state: State, rules: Rules, notices: list[Notice]) -> list[Claim]:
    """Those that are running when the simulation begins."""
    jobs, machine, now = state.jobs, state.timeline.machine, state.now
    numbers = [number for number, job in enumerate(jobs) if job.running]
    tenants = Counter(name for number in numbers for name in dict(jobs[number].hosts))
    crowded = machine.named(
        [name for name, count in tenants.items() if count > 1 and name in machine.numbers]
    )
    claims = []
    # Those with known hosts go first, so that the others do not take their places.
    for number in sorted(numbers, key=lambda number: not jobs[number].hosts):
        job, shape = jobs[number], state.tickets[number].shape
        start = now if job.recorded_start is None else min(now, job.recorded_start)
        claims.append(
            seat(state, rules.placement, Lane(shape, shape.procs, [number]), job.hosts, start, crowded)
        )
    if squeezed := [jobs[claim.job].id for claim in claims if claim.procs < jobs[claim.job].procs]:
        message = (
            f"The node list lacks, or has down, processors held by {counted(len(squeezed), 'running job')} "
            f"(such as {', '.join(name.partition('.')[0] for name in squeezed[:CITED])}). Such jobs count "
            "against limits in full, but take only what is there."
        )
        notices.append(Notice("running-jobs-off-the-cluster", message))
    return claims


def seat(
    state: State,
    placement: Placement,
    lane: Lane,
    hosts: Counts,
    start: int,
    crowded: int = 0,
    within: int = ALL_NODES,
) -> Claim:
    """It takes only what is free. `crowded` nodes hold several jobs, whatever the policy says."""
    job, shape, timeline = lane.jobs[0], lane.shape, state.timeline
    machine, free = timeline.machine, timeline.free
    ignored, timeline.reservations = timeline.reservations, []
    wanted: dict[int, int] = {}
    for name, procs in hosts:
        if (node := machine.numbers.get(name)) is not None:
            wanted[node] = wanted.get(node, 0) + procs
    taken: Offers = [
        (1 << node, min(procs, free.on(node))) for node, procs in wanted.items() if free.on(node)
    ]
    if not any(name in machine.known_names for name, _ in hosts):
        for area in shape.suitable.areas:
            offers, total = offers_now(timeline, shape, area & within)
            if total >= shape.procs:
                chosen = placement.choose(job, shape, timeline.now, offers, free)
                taken = [(mask & chosen.whole, procs) for procs, mask in machine.by_procs.items()]
                taken += [(1 << node, procs) for node, procs in chosen.shared.items()]
                break
        else:
            anywhere = [
                (mask & free.idle, procs) for procs, mask in machine.by_procs.items() if mask & free.idle
            ]
            take(anywhere + [(mask, procs) for procs, mask in free.by_spare.items()], shape.procs, taken)
    timeline.reservations = ignored
    claim = claim_on(machine, taken, job, shape, start, shape.suitable.exclusive & free.idle & ~crowded)
    if shape.profile.charged and start < state.now:
        state.fairshare.charge_earlier(shape, start, state.now, state.fairshare.speed_on(machine, claim))
    state.run(lane, claim)
    return claim
