"""Reasons that depend on the other jobs in the queue, as observed on Slurm 22.05.8."""

import pytest

from moabsim.policy.slurm.names import NODES_UNAVAILABLE
from tests.slurm.submitting import POOL, reasons

WHOLE = f"{POOL} OverSubscribe=EXCLUSIVE"


@pytest.mark.parametrize(
    ("qos", "expected"),
    [
        ("GrpJobs=1 MaxTRES=node=1", "QOSGrpJobsLimit"),
        ("MaxJobsPU=1 GrpTRES=node=1", "QOSMaxJobsPerUserLimit"),
        ("GrpTRES=cpu=8 MaxTRES=cpu=4", "QOSGrpCpuLimit"),
        ("GrpTRES=cpu=8 MaxTRES=node=1", "QOSMaxNodePerJobLimit"),
        ("Flags=DenyOnLimit GrpSubmit=1 MaxTRES=cpu=4", "!QOSGrpSubmitJobsLimit"),
        ("Flags=DenyOnLimit MaxSubmitPU=1 MaxTRES=cpu=4", "!QOSMaxCpuPerJobLimit"),
    ],
)
def test_a_total_that_is_full_may_be_named_before_a_limit_on_one_job(qos, expected):
    assert reasons("1x4 2x4", qos) == f"- {expected}"


@pytest.mark.parametrize(("nodes", "first_of_p"), [("n[1-2]", "Resources"), ("ALL", NODES_UNAVAILABLE)])
def test_a_waiting_job_takes_its_partitions_nodes_from_the_others(nodes, first_of_p):
    conf = f"{POOL}\nPartitionName=other Nodes={nodes}"
    assert reasons("4x4 1x4@other 1x4 1x4", conf=conf) == f"- Resources {first_of_p} Priority"


def test_whole_nodes_count_towards_cpu_minutes():
    assert reasons("1x1 1x1", "GrpTRESRunMins=cpu=400", conf=WHOLE) == "- QOSGrpCPURunMinutesLimit"


def test_a_submission_is_judged_by_the_cpus_that_it_asks_for():
    assert (
        reasons("2x3", "Flags=DenyOnLimit MaxTRESMins=cpu=400", conf=WHOLE) == "QOSMaxCpuMinutesPerJobLimit"
    )
