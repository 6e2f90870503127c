"""What orders Slurm's queue, as observed on Slurm 24.11.5."""

import csv

import pytest

from moabsim.policy.slurm.names import NODES_RESERVED, NODES_UNAVAILABLE
from moabsim.sim.reasons import Shortage
from tests.slurm.running import job, names, simulation, starts, statuses
from tests.support import FIXTURES

SHARES = FIXTURES / "slurm-shares"
NODES = "SelectTypeParameters=CR_CPU\nNodeName=n[1-2] CPUs=4\n"
POOL = f"{NODES}PartitionName=p Nodes=ALL Default=YES\n"
TIERS = f"{POOL}PartitionName=owner Nodes=ALL PriorityTier=5\n"
FAIR = f"{POOL}PriorityWeightFairshare=1000000\n"
TWO_ACCOUNTS = "Account|User|ParentName|Share\na||root|1\na|ann||1\nb||root|1\nb|bob||1"
LEVELS = "Name|Priority|Preempt|PreemptMode\nnormal|0||\nlow|1||requeue\nmid|5||\ntop|0|low,mid|"


@pytest.mark.parametrize("shares_from", ["assoc.txt", "sshare.txt"])
@pytest.mark.parametrize(("flags", "listing"), [("", "fair-tree.txt"), ("NO_FAIR_TREE", "classic.txt")])
def test_fairshare_factors_are_those_of_sshare(flags, listing, shares_from):
    usage, assoc = (SHARES / listing).read_text(), (SHARES / "assoc.txt").read_text()
    if shares_from == "sshare.txt":
        assoc = "\n".join(line.rpartition("|")[0] for line in assoc.splitlines())
    rows = [row for row in csv.DictReader(usage.splitlines(), delimiter="|") if row["User"]]
    jobs = [job(user=r["User"], account=r["Account"].strip(), job_class=r["Partition"]) for r in rows]
    conf = f"{FAIR}PartitionName=dear Nodes=ALL\nPriorityFlags={flags}"
    found = statuses(conf, jobs, None, assoc, usage)
    # sshare cuts the usage to whole numbers, which only a rank does not feel.
    assert [status.priority.terms[0].value for status in found] == pytest.approx(
        [float(row["FairShare"]) for row in rows], abs=2e-3 if flags else 1e-6
    )


@pytest.mark.parametrize(("half_life", "first"), [("7-0", "bob"), ("60", "ann")])
def test_old_usage_fades_by_the_half_life(half_life, first):
    jobs = [job(8, walltime=36000), job(8, 36000, 7200, user="bob"), job(8, 40000), job(8, 40000, user="bob")]
    found = starts(f"{FAIR}PriorityDecayHalfLife={half_life}", jobs, None, TWO_ACCOUNTS)
    assert jobs[found.index(43200)].user == first


def test_usage_is_what_is_billed():
    conf = f"{FAIR}PartitionName=dear Nodes=ALL TRESBillingWeights=CPU=4"
    jobs = [job(2, job_class="dear"), job(6, user="bob"), job(8, 1), job(8, 2, user="bob")]
    assert starts(conf, jobs, None, TWO_ACCOUNTS) == [0, 0, 7200, 3600]


@pytest.mark.parametrize(
    ("lines", "asked", "priority"),
    [
        ("PriorityWeightJobSize=10000", job(4), 2500),
        ("PriorityWeightJobSize=10000 PriorityFavorSmall=YES", job(3, nodes=3), 5312),
        ("PriorityWeightJobSize=120000 PriorityFlags=SMALL_RELATIVE_TO_TIME", job(1), 500),
        ("PriorityWeightTRES=CPU=1000,Node=100", job(4, job_class="half"), 550),
        ("PriorityWeightTRES=GRES/gpu=2000", job(gres=(("gpu", 1),)), 500),
        ("PriorityWeightTRES=CPU=32 PriorityFlags=NO_NORMAL_TRES", job(4), 128),
    ],
)
def test_size_in_the_priority(lines, asked, priority):
    conf = f"{NODES}NodeName=m1 CPUs=4\nNodeName=g1 CPUs=4 Gres=gpu:4\nPartitionName=half Nodes=n[1-2]\n"
    (status,) = statuses(f"{conf}PartitionName=p Nodes=ALL Default=YES\n{lines}", [asked])
    assert status.priority.total == priority


def test_a_higher_tier_goes_first_whatever_the_priorities():
    jobs = [job(8), job(8, 1), job(5, 2, job_class="owner")]
    assert starts(f"{TIERS}PriorityWeightJobSize=1000", jobs) == [0, 7200, 3600]
    assert [status.rank for status in statuses(f"{TIERS}PriorityWeightJobSize=1000", jobs, at=2)] == [
        None,
        2,
        1,
    ]


def test_a_listing_of_the_queue_is_ordered_by_its_own_priorities():
    jobs = [job(8, recorded_priority=priority) for priority in (5, 4_000_000_000, 5, 70)]
    assert starts(POOL, jobs, begin=0) == [7200, 0, 10800, 3600]


def test_a_listed_priority_goes_on_ageing():
    conf = f"{POOL}PriorityWeightAge=600 PriorityMaxAge=60"
    jobs = [job(8, recorded_priority=900), job(8, recorded_priority=800)]
    assert statuses(conf, jobs, begin=1800, at=5400)[1].priority.total == 1100


@pytest.mark.parametrize(
    ("mode", "expected"), [("REQUEUE", [4200, 600]), ("CANCEL", [0, 600]), ("OFF", [0, 3600])]
)
def test_preemption_by_partition(mode, expected):
    conf = f"PreemptType=preempt/partition_prio PreemptMode={mode}\n{TIERS}"
    assert starts(conf, [job(8), job(4, 600, job_class="owner")]) == expected


@pytest.mark.parametrize(
    ("running", "procs", "victims"),
    [
        ("mid low", 4, [("2", "REQUEUE")]),
        ("mid low", 8, [("2", "REQUEUE"), ("1", "CANCEL")]),
        ("mid normal", 8, []),
    ],
)
def test_preemption_by_qos_takes_the_lowest_first(running, procs, victims):
    jobs = [*(job(4, qos=level) for level in running.split()), job(procs, 600, qos="top")]
    schedule = simulation(f"PreemptType=preempt/qos PreemptMode=CANCEL\n{POOL}", jobs, LEVELS).run()
    assert [(each.victim, each.policy) for each in schedule.preemptions] == victims


def test_a_job_goes_before_those_that_it_may_preempt():
    conf = f"PreemptType=preempt/qos PreemptMode=CANCEL PriorityWeightQOS=100\n{POOL}"
    jobs = [job(8), job(8, 1, qos="mid"), job(4, 2, qos="top")]
    assert names(conf, jobs, LEVELS, at=2) == ["-", "Priority", "Resources"]


@pytest.mark.parametrize(("window", "expected"), [(1440, [0, 6, 0]), (10080, [0, 3, 4])])
def test_backfill_protects_only_the_starts_within_its_window(window, expected):
    jobs = [job(4, walltime=3 * 86400), job(8, walltime=86400), job(4, walltime=6 * 86400)]
    assert starts(f"{POOL}SchedulerParameters=bf_window={window}", jobs) == [86400 * day for day in expected]


def test_backfill_keeps_whole_nodes():
    conf = "SelectTypeParameters=CR_CPU\nNodeName=n1 CPUs=4\nPartitionName=p Nodes=ALL Default=YES"
    assert starts(conf, [job(2), job(3), job(1, walltime=7200), job(1, walltime=600)]) == [0, 3600, 3600, 0]


def test_a_job_starts_in_whichever_of_its_partitions_is_free_first():
    conf = f"{NODES}PartitionName=a Nodes=n1\nPartitionName=b Nodes=n2"
    either = job(4, job_class="a", classes=("a", "b"))
    jobs = [job(4, walltime=36000, job_class="a"), job(4, walltime=1800, job_class="b"), either, either]
    assert starts(conf, jobs) == [0, 0, 1800, 5400]
    assert simulation(conf, jobs).run().outcomes[2].credentials.job_class == "b"


def test_a_job_starts_under_whichever_of_its_qos_has_room():
    either = job(qos="high", qoses=("high", "normal"))
    table = "Name|Priority|GrpJobs\nhigh|9|1\nnormal|0|1"
    assert starts(f"{POOL}AccountingStorageEnforce=limits", [either] * 3, table) == [0, 0, 3600]


@pytest.mark.parametrize(
    ("waiting", "expected"),
    [
        ([job(4, job_class="one"), job(8), job(4)], ["Resources", NODES_RESERVED, "Resources"]),
        ([job(8), job(job_class="one"), job(job_class="one")], ["Resources", NODES_UNAVAILABLE, "Priority"]),
        ([job(with_hosts=("n1",)), job(4), job(4)], ["Resources", "Resources", "Priority"]),
    ],
)
def test_a_waiting_job_closes_its_nodes_to_those_behind(waiting, expected):
    assert names(f"{POOL}PartitionName=one Nodes=n1", [job(8), *waiting]) == ["-", *expected]


def test_a_cap_on_nodes_is_not_blamed_where_it_holds_all_that_the_job_could_use():
    conf, table = f"{POOL}AccountingStorageEnforce=limits", "Name|GrpTRES\nnormal|node=2"
    reason = statuses(conf, [job(3, nodes=1)] * 3, table)[2].reason
    assert isinstance(reason, Shortage)
    assert reason.slurm == "QOSGrpNodeLimit"  # as Slurm 24.11.5 names it all the same
