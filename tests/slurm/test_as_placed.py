"""What follows from the nodes that Slurm chooses for a job, as observed on Slurm 24.11.5."""

import pytest

from moabsim.sim import reasons
from tests.slurm.running import job, names, simulation, starts, statuses

HEAD = "SelectTypeParameters=CR_CPU_Memory\nDefMemPerCPU=100\nAccountingStorageEnforce=limits\n"
HOUR = 3600


def conf(nodes, partition=""):
    return f"{HEAD}NodeName={nodes} RealMemory=8000\nPartitionName=p Nodes=ALL Default=YES {partition}"


def on(node, procs, **fields):
    return job(procs, hosts=(node,), **fields)


@pytest.mark.parametrize(("most", "start"), [(1, HOUR), (2, HOUR), (3, 0)])
def test_a_job_is_spread_over_no_more_nodes_than_its_limits_allow(most, start):
    jobs = [on("c1", 3), on("c2", 3), on("c3", 3), job(3)]
    assert starts(conf("c[1-3] CPUs=4", f"MaxNodes={most}"), jobs)[-1] == start
    assert starts(conf("c[1-3] CPUs=4"), jobs, f"Name|MaxTRES\nnormal|node={most}")[-1] == start


def test_a_job_with_memory_for_each_node_takes_one_node_if_it_can():
    schedule = simulation(conf("c[1-2] CPUs=4"), [on("c1", 3), job(2, mem_per_node=1000)]).run()
    assert schedule.nodes_of(schedule.outcomes[1]) == {"c2": 2}


def test_under_cr_cpu_a_job_keeps_others_off_its_cores_but_counts_for_its_threads():
    text = conf("t1 Sockets=1 CoresPerSocket=2 ThreadsPerCore=2")
    jobs = [job(mem_per_proc=3000), job(mem_per_proc=3000), job()]
    assert names(text, jobs, "Name|GrpTRES\nnormal|cpu=3") == ["-", "-", "Resources"]
    listed = [job(running=True, recorded_start=0, hosts=(("t1", 1),))] * 2
    assert names(text, [*listed, job()], begin=0) == ["-", "-", "Resources"]


def test_a_limit_counts_all_the_whole_nodes_that_a_job_needs():
    text, table = conf("c[1-2] CPUs=4", "OverSubscribe=EXCLUSIVE"), "Name|MaxTRES\nnormal|cpu=6"
    assert starts(text, [job(5)], table) == [None]
    (status,) = statuses(text, [job(5)], table)
    assert (status.reason.slurm, status.reason.wanted) == ("QOSMaxCpuPerJobLimit", 8)


def test_whole_nodes_count_for_their_type_of_gpu():
    text = conf("g1 CPUs=4 Gres=gpu:a100:2", "OverSubscribe=EXCLUSIVE")
    table = "Name|MaxTRESPU\nnormal|gres/gpu:a100=1"
    assert names(text, [job(gres=(("gpu", 1),))], table) == ["QOSMaxGRESPerUser"]


def test_a_job_does_not_pass_a_node_limit_because_the_nodes_counted_are_kept_for_another():
    text, table = conf("c[1-2] CPUs=4"), "Name|GrpTRES\nnormal|\ncapped|node=1"
    jobs = [on("c1", 2, qos="capped"), on("c1", 4), job(walltime=2 * HOUR, qos="capped")]
    assert starts(text, jobs, table)[2] == HOUR
    assert isinstance(statuses(text, jobs, table)[2].reason, reasons.OverHardLimit)


def test_memory_for_each_node_goes_by_the_nodes_of_the_jobs_partition():
    text = f"{HEAD}NodeName=big CPUs=16 RealMemory=16000\nNodeName=c[1-2] CPUs=4 RealMemory=8000\n"
    text += "PartitionName=p Nodes=big\nPartitionName=q Nodes=c[1-2]"
    jobs = [job(6, mem_per_proc=1500, job_class=partition) for partition in "pq"]
    assert names(text, jobs, "Name|MaxTRESPerNode\nnormal|mem=6G") == ["QOSMaxMemoryPerNode", "-"]


def test_whole_nodes_do_not_make_a_job_too_large_in_cpus_for_its_partition():
    text = conf("c1 CPUs=4", "OverSubscribe=EXCLUSIVE")
    assert names(text, [job(2, nodes=2)]) == ["PartitionNodeLimit"]


@pytest.mark.parametrize(("procs", "name"), [(1, "-"), (6, "QOSGrpMemLimit")])
def test_memory_for_each_node_counts_once_on_each_whole_node(procs, name):
    text = conf("c[1-2] CPUs=4", "OverSubscribe=EXCLUSIVE")
    assert names(text, [job(procs, mem_per_node=4000)], "Name|GrpTRES\nnormal|mem=5000") == [name]
