"""What Slurm gives a job beyond what it asks for, and its limits on GPUs, as observed on Slurm 24.11.5."""

import pytest

from tests.slurm.running import job, names, simulation, starts, statuses

PLAIN = "NodeName=c[1-2] Sockets=2 CoresPerSocket=4 RealMemory=16000"
THREADED = "NodeName=t[1-2] Sockets=2 CoresPerSocket=2 ThreadsPerCore=2 RealMemory=16000"
GPUS = "NodeName=g1 CPUs=8 RealMemory=64000 Gres=gpu:a100:2,gpu:v100:2"
ENFORCED = "AccountingStorageEnforce=limits\nDefMemPerCPU=500\nLicenses=matlab:2"


def conf(*lines, partition=""):
    return "\n".join([*lines, f"PartitionName=p Nodes=ALL Default=YES {partition}"])


def gpus(count, kind="", **fields):
    return job(gres=(("gpu", count), *[(f"gpu:{kind}", count)] * bool(kind)), **fields)


def held(text, *jobs):
    schedule = simulation(text, jobs).run()
    return [schedule.nodes_of(outcome) for outcome in schedule.outcomes]


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("", [0, 0, 3600, 3600, 7200]),
        ("DefMemPerNode=6000", [0, 0, 0, 0, 3600]),
        ("DefMemPerCPU=1000", [0] * 5),
        ("SelectTypeParameters=CR_Core", [0] * 5),
    ],
)
def test_a_job_that_asks_for_no_memory_gets_the_default_or_all(lines, expected):
    assert starts(conf(PLAIN, lines), [job()] * 5) == expected


def test_taking_all_the_memory_is_said_with_its_cure():
    (notice,) = simulation(conf(PLAIN), [job()]).run().notices
    assert "DefMemPerCPU" in notice.message


def test_a_listing_without_memory_is_not_taken_to_ask_for_none():
    schedule = simulation(conf(PLAIN), [job(recorded_reason="Priority")] * 3).run()
    assert [each.start for each in schedule.outcomes] == [0, 0, 0]
    assert [each.code for each in schedule.notices] == ["slurm-memory-unlisted"]


def test_memory_for_each_node_is_needed_on_each_however_the_job_spreads():
    first = job(6, nodes=2, ppn=3, mem_per_node=10000)
    assert starts(conf(PLAIN), [first, job(8, mem_per_node=6000), job(2, mem_per_node=1)]) == [0, 0, 3600]


@pytest.mark.parametrize(
    ("lines", "asked", "given"),
    [
        ([THREADED], job(1), {"t1": 2}),
        ([THREADED], job(3), {"t1": 4}),
        ([THREADED], job(2, nodes=2), {"t1": 2, "t2": 2}),
        ([THREADED], job(10, nodes=2), {"t1": 8, "t2": 2}),
        ([THREADED, PLAIN], job(3), {"t1": 4}),
        ([f"{THREADED} CPUs=4"], job(1), {"t1": 1}),
        ([THREADED, "SelectTypeParameters=CR_CPU"], job(1), {"t1": 2}),
        ([THREADED, "SelectTypeParameters=CR_Core,CR_ONE_TASK_PER_CORE"], job(2), {"t1": 4}),
        ([PLAIN, "SelectTypeParameters=CR_Socket"], job(1), {"c1": 4}),
        ([f"{THREADED} CoreSpecCount=1"], job(8), {"t1": 6, "t2": 2}),
        ([f"{THREADED} CpuSpecList=0,6-7"], job(8), {"t1": 4, "t2": 4}),
        ([PLAIN, "MaxMemPerCPU=1000"], job(1, mem_per_node=2500), {"c1": 3}),
        ([PLAIN, "MaxMemPerCPU=1000"], job(1, mem_per_proc=2500), {"c1": 3}),
        ([PLAIN, "MaxMemPerCPU=4000"], job(1), {"c1": 4}),
        ([GPUS, "DefCpuPerGPU=3"], gpus(2), {"g1": 6}),
    ],
)
def test_the_processors_that_a_job_is_given(lines, asked, given):
    assert held(conf(*lines), asked) == [given]


def test_a_count_of_nodes_is_exact_but_the_spread_is_not():
    text = conf("NodeName=n[1-3] CPUs=8\nSelectTypeParameters=CR_CPU")
    busy = [job(5, hosts=("n2",)), job(5, hosts=("n3",))]
    assert starts(text, [*busy, job(11, nodes=2)]) == [0, 0, 0]
    assert starts(text, [*busy, job(12, nodes=2)]) == [0, 0, 3600]


def test_gpus_of_a_type_are_counted_apart():
    jobs = [gpus(2, "a100"), gpus(1, "a100", walltime=60), gpus(2, "v100")]
    assert starts(conf(GPUS, "DefMemPerCPU=1"), jobs) == [0, 3600, 0]


@pytest.mark.parametrize(
    ("column", "limit", "jobs", "expected"),
    [
        ("MaxTRES", "gres/gpu=1", [gpus(2), gpus(1)], "QOSMaxGRESPerJob -"),
        ("MaxTRESPerNode", "gres/gpu=1", [gpus(2)], "QOSMaxGRESPerNode"),
        ("MaxTRESPerNode", "mem=1000", [job(mem_per_node=2000)], "QOSMaxMemoryPerNode"),
        ("MinTRES", "gres/gpu=1", [job(), gpus(1)], "QOSMinGRES -"),
        (
            "MaxTRESPU",
            "gres/gpu:a100=1",
            [gpus(1, "a100"), gpus(1, "a100"), gpus(1)],
            "- QOSMaxGRESPerUser -",
        ),
        ("MaxTRESPU|Flags", "gres/gpu=1|DenyOnLimit", [gpus(2)], "!QOSMaxGRESPerUser"),
        ("MaxTRESMins", "gres/gpu=10", [gpus(1), job()], "QOSMaxGRESMinutesPerJob -"),
        ("MaxTRESRunMinsPU", "gres/gpu=100", [gpus(1), gpus(1), job()], "- MaxGRESRunMinsPerUser -"),
        ("MaxTRESRunMinsPU", "cpu=100", [job(2), job(user="bob")], "MaxCpuRunMinsPerUser -"),
        ("MaxTRESRunMinsPA", "cpu=100", [job(2, account="a")], "MaxCpuRunMinsPerAccount"),
        ("GrpTRESRunMins", "mem=1000", [job()], "QOSGrpMemoryRunMinutes"),
        ("MaxTRESPU", "license/matlab=1", [job(licences=(("matlab", 2),))], "QOSMaxLicensePerUser"),
        ("MaxTRESPU", "billing=2", [job(3)], "QOSMaxBillingPerUser"),
        ("GrpTRES|Flags", "cpu=60|Relative", [job(4), job()], "- QOSGrpCpuLimit"),
    ],
)
def test_limits_on_any_resource(column, limit, jobs, expected):
    assert names(conf(GPUS, ENFORCED), jobs, f"Name|{column}\nnormal|{limit}") == expected.split()


def test_running_minutes_of_gpus_come_free_as_time_passes():
    jobs = [gpus(1), gpus(1, submit=1200)]
    assert starts(conf(GPUS, ENFORCED), jobs, "Name|GrpTRESRunMins\nnormal|gres/gpu=100") == [0, 1200]


def test_a_partitions_relative_limit_is_a_part_of_the_partition():
    text = conf(PLAIN, THREADED, ENFORCED, "PartitionName=c Nodes=c[1-2] QOS=part")
    jobs = [job(4, job_class="c"), job(job_class="c")]
    assert names(text, jobs, "Name|GrpTRES|Flags\npart|cpu=30|Relative") == ["-", "QOSGrpCpuLimit"]


def test_a_limit_counts_whole_cores():
    assert names(conf(THREADED, ENFORCED), [job(3)], "Name|MaxTRES\nnormal|cpu=3") == ["QOSMaxCpuPerJobLimit"]


def test_where_memory_is_no_resource_a_total_of_it_binds_each_job_alone():
    text, jobs = conf(PLAIN, ENFORCED, "SelectTypeParameters=CR_Core"), [job(4), job(4), job(6)]
    assert names(text, jobs, "Name|GrpTRES\nnormal|mem=2500") == ["-", "-", "QOSGrpMemLimit"]


def test_a_hold_is_named_before_a_limit_that_will_never_pass():
    held = [job(held=True), job(held=True, recorded_reason="JobHeldAdmin"), job()]
    assert names(conf(PLAIN, partition="MaxTime=5"), held) == [
        "JobHeldUser",
        "JobHeldAdmin",
        "PartitionTimeLimit",
    ]


def test_running_jobs_that_an_even_spread_would_crowd_are_shifted():
    running = {"running": True, "recorded_start": 0, "mem": 100}
    jobs = [job(7, hosts=(("c1", 7),), **running), job(6, nodes=2, hosts=(("c1", 3), ("c2", 3)), **running)]
    schedule = simulation(conf(PLAIN), jobs, begin=0).run()
    assert schedule.nodes_of(schedule.outcomes[1]) == {"c1": 1, "c2": 5}


def test_too_much_memory_for_a_node_of_the_partition():
    assert names(conf(PLAIN, partition="MaxMemPerNode=5000"), [job(mem_per_node=6000)]) == ["MaxMemPerLimit"]


@pytest.mark.parametrize(("key", "expected"), [("Allow", "- PartitionConfig"), ("Deny", "PartitionConfig -")])
def test_a_list_of_accounts_reaches_subaccounts(key, expected):
    tree = "Account|User|ParentName\nscience||root\nphysics||science\nphysics|ann|\narts||root\narts|bob|"
    text = conf(PLAIN, partition=f"{key}Accounts=science")
    assert names(text, [job(), job(user="bob")], None, tree) == expected.split()


def test_an_account_that_is_shut_out_is_told_so_before_a_lack_of_nodes():
    (status,) = statuses(
        conf(PLAIN, partition="AllowAccounts=lab"), [job(features=("none",), account="arts")]
    )
    assert (status.reason.code, status.reason.slurm) == ("not-permitted", "PartitionConfig")


def test_on_whole_nodes_memory_is_needed_for_every_cpu_there():
    whole = job(mem_per_proc=3072, access="SINGLEJOB")
    assert held(conf(PLAIN, "NodeName=b1 CPUs=4 RealMemory=16000"), whole, whole) == [{"b1": 4}] * 2
    (status,) = statuses(conf(PLAIN), [whole])
    assert (status.reason.code, status.reason.lack) == ("never-fits", "memory")
