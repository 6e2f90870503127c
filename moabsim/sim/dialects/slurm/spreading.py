"""squeue's text names a running job's nodes, but not its CPUs on each. The reader spreads them evenly."""

from collections import Counter, defaultdict

import attrs

from moabsim.sim.nodes.machine import Machine
from moabsim.workload.model import Job

Move = tuple[int, str, str]
"""A job's place in the list, the node that it gives a CPU back to, and the one where it takes another."""


def without_overfull_nodes(jobs: list[Job], machine: Machine) -> list[Job]:
    """Jobs on several nodes shift their CPUs among them, until each node has room or no shift will help."""
    spare = Counter({name: machine.procs[node] for name, node in machine.numbers.items()})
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
