"""Each case was run on Slurm 22.05.8. Its expected.csv is the queue two minutes after the last submission."""

import pytest

from moabsim.scenario.cases import check_case
from moabsim.scenario.request import Request
from moabsim.sim.options import Options
from moabsim.sim.simulation import Simulation
from moabsim.slurm.reader import read_slurm
from moabsim.workload.model import Job, Workload
from tests.support import FIXTURES

CASES = sorted(path.parent for path in (FIXTURES / "slurm").glob("*/expected.csv"))


def test_no_case_is_missing():
    assert len(CASES) == 25


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_every_job_has_the_observed_state_and_reason(case):
    assert check_case(Request(str(case))).mismatches == ()


HEAD = "AccountingStorageEnforce=safe,qos\nNodeName=n[1-4] CPUs=4 RealMemory=8000\n"
POOL = "PartitionName=p Nodes=ALL Default=YES"
MEMORY = f"{POOL}\nSelectTypeParameters=CR_CPU_Memory\nDefMemPerCPU=1000"


@pytest.mark.parametrize(
    ("conf", "limit", "jobs", "expected"),
    [
        (POOL, "GrpJobs 0", "1x1", "QOSGrpJobsLimit"),
        (MEMORY, "GrpTRES mem=5G", "1x4 1x2 1x1", "- QOSGrpMemLimit -"),
        (MEMORY, "MaxTRESPU mem=4000M", "1x4 1x1", "- QOSMaxMemoryPerUser"),
        (MEMORY, "MaxTRESPA mem=4000M", "1x4 1x1", "- MaxMemoryPerAccount"),
        (MEMORY, "MaxTRES mem=3000M", "1x4 1x3", "QOSMaxMemoryPerJob -"),
        (POOL, "GrpTRESMins cpu=300", "1x4 1x2 1x1", "- QOSGrpCPUMinutesLimit -"),
        (POOL, "GrpWall 59", "1x1", "QOSGrpWallLimit"),
        (POOL, "MaxTRESMins cpu=120", "1x3 1x2", "QOSMaxCpuMinutesPerJobLimit -"),
        (POOL, "MaxTRESPerNode cpu=2", "1x3 2x2", "QOSMaxCpuPerNode -"),
        (POOL, "MinTRES node=2", "1x4 2x1", "QOSMinNode -"),
        (POOL, "GrpTRES cpu=4,node=1", "1x4 1x1", "- QOSGrpCpuLimit"),
        (POOL, "MaxTRESPU node=1", "1x2 1x2 1x1", "- - QOSMaxNodePerUserLimit"),
        (POOL, "Priority 0", "5x1 4x4 1x1 1x1 1x1", "PartitionConfig - Resources Priority Priority"),
        (f"{POOL} State=DOWN", "Priority 0", "1x1", "PartitionDown"),
        ("PartitionName=p Nodes=ALL", "Priority 0", "1x1", "InvalidPartition"),
        (f"{POOL} State=INACTIVE", "Priority 0", "1x1", "PartitionInactive"),
        (f"{POOL} MinNodes=2", "Priority 0", "1x1 2x1", "PartitionNodeLimit -"),
        (f"{POOL} OverSubscribe=EXCLUSIVE", "MaxTRES cpu=6", "2x1 1x1", "QOSMaxCpuPerJobLimit -"),
        (f"{POOL}\nSelectTypeParameters=CR_CPU,CR_LLN", "GrpTRES node=1", "1x1 1x1", "- QOSGrpNodeLimit"),
    ],
)
def test_the_other_limits_and_their_reasons(conf, limit, jobs, expected):
    """Jobs are nodes x CPUs on each, an hour long and five seconds apart. A dash stands for running."""
    column, value = limit.split()
    policy, cluster = read_slurm(HEAD + conf, f"Name|{column}\nnormal|{value}\n")
    sizes = [map(int, job.split("x")) for job in jobs.split()]
    queue = [
        Job(str(n), 5 * n, nodes * ppn, 3600, 3000, "ann", account="lab", ppn=ppn, nodes=nodes)
        for n, (nodes, ppn) in enumerate(sizes)
    ]
    simulation = Simulation(policy, cluster, Workload(queue), Options(watch=frozenset()))
    simulation.run_until(140)
    statuses = sorted(simulation.statuses(), key=lambda status: status.job.submit)
    assert [status.reason.slurm if status.reason else "-" for status in statuses] == expected.split()
