"""What a running job takes up on each of its nodes, which a listing does not say in full."""

from collections import Counter, defaultdict

import attrs

from moabsim.policy.model.accounting import Accounting
from moabsim.sim.dialects.slurm.placement import rounded_up
from moabsim.sim.nodes.machine import Machine
from moabsim.workload.model import Job

Move = tuple[int, str, str]
"""A job's place in the list, the node that it gives a CPU back to, and the one where it takes another."""


def as_seated(jobs: list[Job], machine: Machine, accounting: Accounting) -> list[Job]:
    """Where a job is listed with only some of a core's threads, it takes up the others too."""
    jobs, grains = _without_overfull_nodes(jobs, machine), accounting.grains
    if accounting.counts_grains or not grains:
        return jobs
    return [
        attrs.evolve(job, hosts=tuple((name, rounded_up(n, grains.get(name, 1))) for name, n in job.hosts))
        if job.running
        else job
        for job in jobs
    ]


def _room_on_nodes(jobs: list[Job], machine: Machine) -> dict[str, int]:
    """The CPUs that the node listing has in use, if they add up to the jobs'. Otherwise, all the CPUs."""
    nodes = {name: machine.nodes[number] for name, number in machine.numbers.items()}
    shares = [share for job in jobs if job.running for share in job.hosts if share[0] in nodes]
    spread = {name for job in jobs if job.running and len(job.hosts) > 1 for name, _ in job.hosts}
    busy = {name: nodes[name].busy or 0 for name in spread & nodes.keys()}
    if sum(busy.values()) == sum(procs for name, procs in shares if name in busy):
        return busy
    return {name: machine.procs[number] for name, number in machine.numbers.items()}


def _without_overfull_nodes(jobs: list[Job], machine: Machine) -> list[Job]:
    """squeue's text gives no CPUs by node, so the reader spreads them evenly.

    Jobs on several nodes shift their CPUs among them, until each node has room or no shift will help.
    """
    spare = Counter(_room_on_nodes(jobs, machine))
    spreads: dict[int, dict[str, int]] = {}
    movable: defaultdict[str, list[int]] = defaultdict(list)
    for place, job in enumerate(jobs):
        for name, procs in job.hosts if job.running else ():
            spare[name] -= procs
            if len(job.hosts) > 1 and not job.ppn:
                spreads.setdefault(place, {})[name] = procs
                movable[name].append(place)
    mended = jobs.copy() if spreads else jobs
    for name in filter(machine.numbers.__contains__, movable):
        while spare[name] < 0 and (moves := _way_out(name, spare, spreads, movable)):
            for place, source, target in moves:
                for node, change in ((source, -1), (target, 1)):
                    spreads[place][node] += change
                    spare[node] -= change
                mended[place] = attrs.evolve(jobs[place], hosts=tuple(spreads[place].items()))
    return mended


def _way_out(
    full: str, spare: Counter[str], spreads: dict[int, dict[str, int]], movable: dict[str, list[int]]
) -> list[Move]:
    """The fewest moves that take one CPU from this node to one with room."""
    ways: dict[str, list[Move]] = {full: []}
    reached = [full]
    for source in reached:
        for place in movable[source]:
            for target in spreads[place] if spreads[place][source] > 1 else ():
                if target not in ways:
                    ways[target] = [*ways[source], (place, source, target)]
                    if spare[target] > 0:
                        return ways[target]
                    reached.append(target)
    return []
