"""Each case was run on Slurm 22.05.8. Its expected.csv is the queue two minutes after the last submission."""

import pytest

from moabsim.expectations.cases import check_case
from moabsim.source.request import SourceRequest
from tests.slurm.submitting import POOL, reasons
from tests.support import FIXTURES

CASES = sorted(path.parent for path in (FIXTURES / "slurm").glob("*/expected.csv"))


def test_no_case_is_missing():
    assert len(CASES) == 25


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_every_job_has_the_observed_state_and_reason(case):
    assert check_case(SourceRequest(str(case))).mismatches == ()


MEMORY = f"{POOL}\nSelectTypeParameters=CR_CPU_Memory\nDefMemPerCPU=1000"


@pytest.mark.parametrize(
    ("conf", "limit", "jobs", "expected"),
    [
        (POOL, "GrpJobs=0", "1x1", "QOSGrpJobsLimit"),
        (MEMORY, "GrpTRES=mem=5G", "1x4 1x2 1x1", "- QOSGrpMemLimit -"),
        (MEMORY, "MaxTRESPU=mem=4000M", "1x4 1x1", "- QOSMaxMemoryPerUser"),
        (MEMORY, "MaxTRESPA=mem=4000M", "1x4 1x1", "- MaxMemoryPerAccount"),
        (MEMORY, "MaxTRES=mem=3000M", "1x4 1x3", "QOSMaxMemoryPerJob -"),
        (POOL, "GrpTRESMins=cpu=300", "1x4 1x2 1x1", "- QOSGrpCPUMinutesLimit -"),
        (POOL, "GrpWall=59", "1x1", "QOSGrpWallLimit"),
        (POOL, "MaxTRESMins=cpu=120", "1x3 1x2", "QOSMaxCpuMinutesPerJobLimit -"),
        (POOL, "MaxTRESPerNode=cpu=2", "1x3 2x2", "QOSMaxCpuPerNode -"),
        (POOL, "MinTRES=node=2", "1x4 2x1", "QOSMinNode -"),
        (POOL, "GrpTRES=cpu=4,node=1", "1x4 1x1", "- QOSGrpCpuLimit"),
        (POOL, "MaxTRESPU=node=1", "1x2 1x2 1x1", "- - QOSMaxNodePerUserLimit"),
        (POOL, "Priority=0", "5x4 4x4 1x1 1x1 1x1", "PartitionConfig - Resources Priority Priority"),
        (POOL, "Priority=0", "5x1", "PartitionNodeLimit"),  # PartitionConfig in Slurm 22.05
        (f"{POOL} State=DOWN", "Priority=0", "1x1", "PartitionDown"),
        ("PartitionName=p Nodes=ALL", "Priority=0", "1x1", "!InvalidPartition"),
        (f"{POOL} State=INACTIVE", "Priority=0", "1x1", "!PartitionInactive"),
        (f"{POOL} MinNodes=2", "Priority=0", "1x1 2x1", "PartitionNodeLimit -"),
        (f"{POOL} OverSubscribe=EXCLUSIVE", "MaxTRES=cpu=6", "2x1 1x1", "QOSMaxCpuPerJobLimit -"),
        (f"{POOL}\nSelectTypeParameters=CR_CPU,CR_LLN", "GrpTRES=node=1", "1x1 1x1", "- QOSGrpNodeLimit"),
    ],
)
def test_the_other_limits_and_their_reasons(conf, limit, jobs, expected):
    assert reasons(jobs, limit, conf=conf) == expected


@pytest.mark.parametrize(
    ("qos", "user", "account", "expected"),
    [
        ("MaxTRESPU=node=1 MaxTRES=node=1", "", "", "QOSMaxNodePerJobLimit"),
        ("MaxTRESPA=node=1 MaxTRES=node=1", "", "", "MaxNodePerAccount"),
        ("MaxTRESPU=node=1 GrpTRES=node=1", "", "", "QOSMaxNodePerUserLimit"),
        ("GrpTRES=node=2", "MaxTRES=node=1", "", "AssocMaxNodePerJobLimit"),
        ("MaxTRESPU=node=2", "MaxTRES=node=1", "", "QOSMaxNodePerUserLimit"),
        ("MaxTRESPU=node=2", "", "GrpTRES=node=1", "AssocGrpNodeLimit"),
        ("", "MaxTRES=node=2", "GrpTRES=node=2", "AssocMaxNodePerJobLimit"),
        ("", "MaxTRES=cpu=3 GrpTRES=node=3", "GrpTRES=node=1", "AssocMaxCpuPerJobLimit"),
        ("Flags=DenyOnLimit", "MaxTRES=cpu=3 MaxTRESMins=cpu=9", "", "!AssocMaxCpuPerJobLimit"),
        ("Flags=DenyOnLimit", "", "GrpTRESRunMins=cpu=9", "!AssocGrpCPURunMinutesLimit"),
        ("Flags=DenyOnLimit GrpJobs=0", "", "", "QOSGrpJobsLimit"),
    ],
)
def test_which_limit_is_named_for_a_job_that_is_past_several(qos, user, account, expected):
    assert reasons("3x4", qos, user, account) == expected


@pytest.mark.parametrize("count", ["MaxJobs", "MaxSubmit"])
def test_a_count_for_each_account_hides_the_users_own(count):
    assert reasons("1x1 1x1", f"{count}PA=5", f"{count}=1") == "- -"


def test_the_size_of_a_partition_comes_before_its_limits():
    assert reasons("5x4 2x1 1x5", conf=f"{POOL} MaxNodes=1 MaxTime=30") == (
        "PartitionConfig PartitionNodeLimit !BadConstraints"
    )
