"""One trial as a worker gets it: complete in itself, so that any worker can take it and none reads a file."""

import hashlib
import pickle
import zlib
from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path

import attrs

from moabsim.figures import Figure
from moabsim.metrics import extent_of, fidelity_of, summarise
from moabsim.policy.model import Policy
from moabsim.process import collector_paused
from moabsim.sim.options import Options
from moabsim.sim.results import Outcome, Schedule
from moabsim.sim.simulation import Simulation
from moabsim.tune.results import Reading, Readings
from moabsim.workload.model import Cluster, Workload

_DECIDING_CODE = ("catalog/*.tsv", "syntax/*.py", "policy/**/*.py", "sim/**/*.py", "metrics.py", "figures.py")


@attrs.frozen
class Task:
    policy: Policy
    options: Options
    trace: bytes = attrs.field(repr=False)  # see `packed`
    figures: tuple[Figure, ...]
    hold_out: int  # the percentage of the jobs, last submitted, that have no part in the choice
    code: str  # the sender's `code_digest`


@cache
def code_digest() -> str:
    """Tells apart installs that could give different figures, even under one version number."""
    package = Path(__file__).parent.parent
    files = [file for pattern in _DECIDING_CODE for file in sorted(package.glob(pattern))]
    return hashlib.sha256(b"".join(file.read_bytes() for file in [*files, Path(__file__)])).hexdigest()


def packed(cluster: Cluster, workload: Workload) -> bytes:
    """Packed once for all trials, and unpacked once by each worker."""
    return zlib.compress(pickle.dumps((cluster, workload)), 1)


@lru_cache(maxsize=1)
def _unpacked(trace: bytes) -> tuple[Cluster, Workload]:
    both: tuple[Cluster, Workload] = pickle.loads(zlib.decompress(trace))
    return both


@collector_paused(for_good=False)
def perform(task: Task) -> Readings:
    if task.code != code_digest():
        raise RuntimeError("the worker has another version of moabsim; install the same one there")
    cluster, workload = _unpacked(task.trace)
    schedule = Simulation(task.policy, cluster, workload, task.options).run()
    outcomes, procs = schedule.outcomes, sum(node.procs for node in schedule.nodes)
    whole = _reading(task, schedule, outcomes, workload.begin, workload.covers)
    held_out = len(outcomes) * task.hold_out // 100
    if not held_out:
        return Readings(whole, whole, None, procs, fidelity_of(schedule))
    first, last = outcomes[:-held_out], outcomes[-held_out:]
    since = max(last[0].job.submit, workload.begin or 0)
    chosen_on = _reading(task, schedule, first, workload.begin, workload.covers)
    later = _reading(task, schedule, last, since, workload.covers)
    return Readings(whole, chosen_on, later, procs, fidelity_of(schedule))


def _reading(
    task: Task,
    schedule: Schedule,
    outcomes: Sequence[Outcome],
    begin: int | None,
    covers: tuple[int, int] | None,
) -> Reading:
    extent = extent_of(attrs.evolve(schedule, outcomes=outcomes), begin, covers)
    summary = summarise(outcomes, extent)
    return Reading(
        summary,
        {
            str(figure): figure.value(outcomes, extent) if figure.of else getattr(summary, figure.name)
            for figure in task.figures
        },
    )
