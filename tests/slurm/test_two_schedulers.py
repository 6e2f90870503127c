"""What Slurm's main and backfill schedulers make of a queue together, as observed on Slurm 24.11.5."""

import pytest

from moabsim.policy.slurm.names import NODES_UNAVAILABLE
from moabsim.sim import reasons
from tests.slurm.running import job, names, starts, statuses

HEAD = "SelectTypeParameters=CR_CPU\nAccountingStorageEnforce=limits\nLicenses=matlab:1\n"
ONE = f"{HEAD}NodeName=n1 CPUs=4\nPartitionName=p Nodes=n1 Default=YES\n"
TWO = f"{ONE}NodeName=n2 CPUs=4\nPartitionName=q Nodes=n2 "
CAPPED = "Name|GrpTRES\nnormal|\ncapped|cpu=4"
HOUR = 3600


def running(node, procs, **fields):
    return job(procs, running=True, recorded_start=0, hosts=((node, procs),), **fields)


def listed(procs, **fields):
    return job(procs, recorded_priority=1, **fields)


@pytest.mark.parametrize(("hours", "name"), [(1, "QOSGrpCpuLimit"), (30, "Priority")])
def test_a_limit_is_named_only_for_a_job_that_could_start_within_the_window(hours, name):
    jobs = [job(4, qos="capped"), job(4, walltime=hours * HOUR), job(4, qos="capped")]
    assert names(ONE, jobs, CAPPED) == ["-", "Resources", name]


def test_the_limit_that_slurm_has_not_tested_is_given_too():
    jobs = [job(4, qos="capped"), job(4, walltime=30 * HOUR), job(4, qos="capped")]
    status = statuses(ONE, jobs, CAPPED)[2]
    assert isinstance(status.reason, reasons.Shortage)
    assert status.also.slurm == "QOSGrpCpuLimit"


def test_only_the_main_scheduler_names_a_licence():
    licensed = job(licences=(("matlab", 1),))
    assert names(ONE, [licensed, licensed, job(4), licensed]) == ["-", "Licenses", "Resources", "Priority"]


def test_a_job_over_a_limit_on_the_nodes_planned_for_it_closes_no_partition():
    text = f"{HEAD}NodeName=big CPUs=8\nNodeName=small CPUs=4\n"
    text += "PartitionName=p Nodes=ALL Default=YES OverSubscribe=EXCLUSIVE"
    jobs = [job(8), job(4, walltime=2 * HOUR), job(qos="capped"), job()]
    assert names(text, jobs, CAPPED) == ["-", "-", "QOSGrpCpuLimit", "Resources"]


@pytest.mark.parametrize(("partitions", "name"), [("pq", "PartitionTimeLimit"), ("qp", "Priority")])
def test_the_last_of_a_jobs_partitions_leaves_its_reason(partitions, name):
    jobs = [job(4), job(4), job(classes=tuple(partitions))]
    assert names(f"{TWO}MaxTime=5", jobs) == ["-", "Resources", name]


def test_nodes_are_kept_for_a_job_whose_account_is_shut_out():
    text = f"{ONE}PartitionName=q Nodes=n1 AllowAccounts=science"
    jobs = [running("n1", 2), listed(2, job_class="q", account="arts"), listed(4), listed(1, walltime=60)]
    assert names(text, jobs, begin=0) == ["-", "PartitionConfig", "Resources", "Priority"]
    assert statuses(text, jobs, begin=0)[3].reason.jobs == ("2",)
    assert names(text, [*jobs[:2], jobs[3]], begin=0)[2] == "-"  # the main scheduler heeds no plan
    assert starts(text, jobs, begin=0)[1:3] == [None, HOUR]


def test_nodes_are_kept_in_each_of_a_jobs_partitions():
    late = listed(1, walltime=2 * HOUR, job_class="q")
    jobs = [running("n1", 4), running("n2", 2), listed(4, classes=("p", "q")), late]
    assert names(TWO, jobs, begin=0) == ["-", "-", "Resources", "Priority"]


def test_preemptors_are_sorted_as_slurm_sorts_them():
    """High outranks low, which outranks normal by priority, and normal outranks high."""
    text = f"{ONE}PartitionName=q Nodes=n1\nPreemptType=preempt/qos\nPreemptMode=CANCEL"
    table = "Name|Preempt\nnormal|\nlow|\nhigh|low"
    low, normal = job(4, qos="low", recorded_priority=30), job(4, recorded_priority=20, job_class="q")
    high, full = job(4, qos="high", recorded_priority=10), running("n1", 4)
    assert names(text, [full, low, normal, high], table, begin=0)[1:3] == ["Resources", NODES_UNAVAILABLE]
    assert names(text, [full, normal, low, high], table, begin=0)[1:3] == ["Resources", "Priority"]


def test_many_jobs_over_a_limit_do_not_cost_the_next_job_its_plan():
    flood = [listed(4, qos="capped")] * 150
    jobs = [running("n1", 2, qos="capped"), *flood, listed(4), listed(1, walltime=2 * HOUR)]
    assert names(ONE, jobs, CAPPED, begin=0)[-2:] == ["Resources", "Priority"]


def test_a_job_that_no_partition_takes_shows_the_reason_of_the_last():
    assert names(f"{TWO}MinNodes=2\nPartitionName=r Nodes=n1 MaxTime=5", [job(classes=("q", "r"))]) == [
        "PartitionTimeLimit"
    ]
