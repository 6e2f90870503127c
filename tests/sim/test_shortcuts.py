"""The engine's shortcuts, under rules that the literal ones lack: a run equals one in which none applies."""

import attrs
import pytest

from moabsim.workload.model import FOREVER, Cluster, Job, Node
from tests.sim.scenarios import MONDAY_EVENING, rich_case, tangled_case, times

NEVER_TELL = [
    "ACCOUNTCFG[a] MAXJOB=9999",  # with a limit, the queue is ranked at every poll
    "TARGETXFACTORWEIGHT 1\nQOSCFG[DEFAULT] XFTARGET=1000000000",  # adds 1e-18, but has no ceiling
]


def beside(case, walltime):
    """Adds a job that runs throughout, on a node that is of no use to the others."""
    nodes = [attrs.evolve(node, features=(*node.features, "main")) for node in case.cluster.nodes]
    jobs = [attrs.evolve(job, features=(*job.features, "main")) for job in case.jobs]
    start = MONDAY_EVENING - 600
    bystander = Job(
        "by", start, 1, walltime, 86400, "other", features=("apart",), recorded_start=start, running=True
    )
    return case._replace(
        lines=[*case.lines, "USERCFG[other] OVERRUN=INFINITY"],
        cluster=Cluster((*nodes, Node("apart", 1, features=("apart",)))),
        jobs=[bystander, *jobs],
    )


@pytest.mark.parametrize(
    ("generate", "seed"), [(generate, seed) for generate in (tangled_case, rich_case) for seed in range(40)]
)
def test_what_makes_the_engine_work_everything_out_afresh_changes_nothing(generate, seed):
    case = generate(seed)
    # While any job is past its walltime, no reservation or refusal is remembered from poll to poll.
    plodding = beside(case._replace(lines=[*case.lines, *NEVER_TELL]), walltime=1)
    assert times(beside(case, FOREVER).simulation().run()) == times(plodding.simulation().run())
