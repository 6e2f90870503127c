"""Seats the jobs that are already running when a simulation begins."""

from collections import Counter

from moabsim.diagnostics import Notice
from moabsim.phrases import counted
from moabsim.sim.jobs.lanes import Lane
from moabsim.sim.nodes.claims import Claim, claim_on
from moabsim.sim.nodes.placement import take
from moabsim.sim.nodes.request import Offers
from moabsim.sim.runner import Runner

CITED = 3


def seat_running_jobs(runner: Runner, numbers: list[int], *, snapshot: bool) -> list[Notice]:
    """A snapshot shows them running at the first poll; otherwise they may end by then."""
    now = runner.timeline.now
    machine = runner.timeline.machine
    tenants = Counter(name for number in numbers for name in dict(runner.jobs[number].hosts))
    crowded = machine.named([name for name, jobs in tenants.items() if jobs > 1 and name in machine.numbers])
    squeezed = []
    # Those with known hosts go first, so that the others do not take their places.
    for number in sorted(numbers, key=lambda number: not runner.jobs[number].hosts):
        job, shape = runner.jobs[number], runner.tickets[number].shape
        start = now if job.recorded_start is None else min(now, job.recorded_start)
        claim = _seat(runner, number, start, crowded)
        if claim.procs < job.procs:
            squeezed.append(job.id)
        runner.fairshare.charge_earlier(shape, claim.start, now)
        runner.run(Lane(shape, shape.procs, [number]), claim, now + snapshot)
    if not squeezed:
        return []
    message = (
        f"The node list lacks, or has down, processors held by {counted(len(squeezed), 'running job')} "
        f"(such as {', '.join(name.partition('.')[0] for name in squeezed[:CITED])}). Such jobs count "
        "against limits in full, but take only what is there."
    )
    return [Notice("running-jobs-off-the-cluster", message)]


def _seat(runner: Runner, number: int, start: int, crowded: int) -> Claim:
    """`crowded` are the nodes found to hold several jobs, whatever the access policy says."""
    job, shape, timeline = runner.jobs[number], runner.tickets[number].shape, runner.timeline
    machine, free = timeline.machine, timeline.free
    wanted: dict[int, int] = {}
    for name, procs in job.hosts:
        if (node := machine.numbers.get(name)) is not None:
            wanted[node] = wanted.get(node, 0) + procs
    taken: Offers = [
        (1 << node, min(procs, free.on(node))) for node, procs in wanted.items() if free.on(node)
    ]
    if not any(name in machine.known_names for name, _ in job.hosts):
        for area in shape.demand.areas:
            offers, total = timeline.offers(shape, area)
            if total >= shape.procs:
                chosen = runner.placement.choose(
                    runner.placement.for_starts, number, shape, timeline.now, offers, free
                )
                taken = [(mask & chosen.whole, procs) for procs, mask in machine.by_procs.items()]
                taken += [(1 << node, procs) for node, procs in chosen.shared.items()]
                break
        else:
            anywhere = [
                (mask & free.idle, procs) for procs, mask in machine.by_procs.items() if mask & free.idle
            ]
            take(anywhere + [(mask, procs) for procs, mask in free.by_spare.items()], shape.procs, taken)
    return claim_on(machine, taken, number, shape, start, shape.demand.exclusive & free.idle & ~crowded)
