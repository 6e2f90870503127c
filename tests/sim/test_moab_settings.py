"""Settings that only Moab has, on cases that can be worked out on paper."""

import attrs
import pytest

from moabsim.policy.dialect import MAUI, MOAB
from moabsim.policy.model.entitlements import Refusal
from tests.policy.support import cited, policy_of, routed
from tests.sim.small import hosts, job, nodes, priorities, starts


def test_attribute_points():
    policy = """JOBPRIOF STATE[Running]=100 ATTR[PREEMPTEE]=200 GRES[matlab]=400
        JOBPRIOF ATTR[big]=3 STATE[Idle]=1
        NODETOJOBATTRMAP big
        QUEUETIMEWEIGHT 0
        ATTRWEIGHT 100
        ATTRATTRWEIGHT 1
        ATTRGRESWEIGHT 5
        USERCFG[bob] JOBFLAGS=PREEMPTEE"""
    jobs = [
        job("a"),
        job("b", 1, user="bob", gres=(("matlab", 3),)),
        job("c", 1, features=("big",)),
        job("d", 1),
    ]
    cluster = nodes(1, features=("big",))
    assert priorities(policy, cluster, *jobs, at=2) == {"a": 1, "b": 220_000, "c": 300, "d": 1}
    assert priorities(policy + "\nATTRSTATEWEIGHT 1", cluster, *jobs, at=2)["d"] == 100


@pytest.mark.parametrize(
    ("weight", "at", "start"),
    [
        ("", 45, 45),
        ("USAGEPERCENTWEIGHT 10", 45, 60),
        ("USAGEPERCENTWEIGHT 10", 15, 15),
        ("USAGEEXECUTIONTIMEWEIGHT 1", 9, 60),
        ("USAGEEXECUTIONTIMEWEIGHT 1", 8, 8),
        ("USAGECONSUMEDWEIGHT 1", 5, 60),
        ("USAGEREMAININGWEIGHT 1", 45, 56),
        ("ATTRSTATEWEIGHT 1\nJOBPRIOF STATE[Running]=600", 45, 60),
    ],
)
def test_a_running_job_gains_against_a_preemptor_that_leads_by_500(weight, at, start):
    policy = "QOSCFG[high] QFLAGS=PREEMPTOR PRIORITY=500\nQOSCFG[low] QFLAGS=PREEMPTEE\n"
    policy += f"QUEUETIMEWEIGHT 0\n{weight}"
    assert starts(policy, nodes(2), job("a", procs=2, qos="low"), job("b", at, qos="high"))[1] == start


def test_array_members_of_all_arrays_are_limited_together():
    jobs = [job("7[1]"), job("7[2]"), job("8[1]"), job("9"), job("10[1]", user="bob")]
    assert starts("USERCFG[DEFAULT] MAXARRAYJOB=2", nodes(8), *jobs) == [0, 0, 60, 0, 0]


@pytest.mark.parametrize(
    ("dialect", "group", "allowed"),
    [
        (MOAB, "QLIST=q:r", "q"),
        (MOAB, "PRIORITY=1", "pq"),
        (MOAB, "QLIST=ALL", "pq"),
        (MAUI, "QLIST=q:r", "pq"),
    ],
)
def test_a_marked_list_cuts_the_others(dialect, group, allowed):
    text = f"USERCFG[ann] QLIST=p:q& / GROUPCFG[g] {group}"
    verdicts = {qos: routed(text, dialect, group="g", qos=qos) for qos in "pqr"}
    assert (
        "".join(q for q, each in verdicts.items() if not isinstance(each, Refusal) and each.qos == q)
        == allowed
    )


@pytest.mark.parametrize(("users", "second"), [("ann", 0), ("&ann", 60), ("ann&", 60)])
def test_a_mark_confines_jobs_to_their_reservation(users, second):
    policy = f"SRCFG[pen] HOSTLIST=n1 PERIOD=INFINITY USERLIST={users}"
    assert starts(policy, nodes(1, 1), job("a"), job("b")) == [0, second]


def test_a_feature_that_is_an_attribute_opens_a_reservation():
    policy = "SRCFG[fat] HOSTLIST=n1 PERIOD=INFINITY JOBATTRLIST=big"
    jobs = [job("plain"), job("big", features=("big",))]
    assert starts(policy + "\nNODETOJOBATTRMAP big", nodes(2, features=("big",)), *jobs) == [None, 0]
    assert cited(policy_of(policy).not_simulated) == [("JOBATTRLIST", 1)]


@pytest.mark.parametrize(("metric", "gap"), [("DEDICATEDPS", 0), ("SDEDICATEDPES", 25), ("PDEDICATEDPS", 25)])
def test_usage_can_be_scaled_by_the_speed_of_nodes(metric, gap):
    policy = f"FSPOLICY {metric}\nFSUSERWEIGHT 10\nUSERCFG[DEFAULT] FSTARGET=60\n"
    policy += "QUEUETIMEWEIGHT 0\nNODECFG[n2] SPEED=3"
    jobs = [job("fast"), job("slow", user="bob"), job("next", 1, user="bob")]
    assert priorities(policy, nodes(1, 1), *jobs, at=30)["next"] == 10 * (10 + gap)


def test_a_class_gives_resources_and_shuns_features():
    policy = "NODECFG[GLOBAL] GRES=matlab:3\nCLASSCFG[batch] DEFAULT.GRES=matlab:2 EXCL.FEATURES=gpu"
    first, second = nodes(8, 8)
    case = (
        policy,
        [first, attrs.evolve(second, features=("gpu",))],
        job("a"),
        job("b"),
        job("c", gres=(("matlab", 1),)),
    )
    assert (starts(*case), hosts(*case)) == ([0, 60, 0], ["n1"] * 3)


def test_the_scheduler_runs_no_more_jobs_than_its_table_holds():
    assert starts("MAXJOB 2", nodes(8), job("a"), job("b", user="bob"), job("c")) == [0, 0, 60]


@pytest.mark.parametrize(
    ("line", "assumed"),
    [
        ("DEFERCOUNT 3", []),
        ("NODEAVAILABILITYPOLICY DEDICATED:PROCS COMBINED:MEM", []),
        ("NODEAVAILABILITYPOLICY UTILIZED", ["utilized-as-asked"]),
        ("RESOURCELIMITPOLICY MEM:ALWAYS:CANCEL", []),
    ],
)
def test_what_changes_no_start_is_no_gap(line, assumed):
    policy = policy_of(line)
    assert (policy.not_simulated, cited(policy.no_effect)) == ((), [(line.split()[0], 1)])
    assert [each.code for each in policy.assumptions] == assumed


def test_a_name_that_maui_skips_is_a_warning_and_no_gap():
    policy = policy_of("ADMINHOST head / GROUPCFG[chem] MAXNODES=4", MAUI)
    assert (policy.not_simulated, cited(policy.warnings)) == (
        (),
        [("ignored-setting", 1), ("ignored-setting", 2)],
    )


def test_a_class_may_hold_only_so_many_processors_on_a_node():
    jobs = [job("a", procs=4), job("b", procs=3), job("c", procs=2), job("d", procs=2, job_class="other")]
    assert starts("CLASSCFG[batch] MAXPROCPERNODE=6", nodes(8), *jobs) == [0, 60, 0, 0]
    assert starts("CLASSCFG[batch] MAXPROCPERNODE=6", nodes(8), job("wide", procs=7)) == [None]


def test_a_node_may_limit_the_jobs_of_each_group():
    jobs = [job(name, user=name, group=group) for name, group in zip("abc", "ggh", strict=True)]
    assert starts("NODECFG[DEFAULT] MAXJOBPERGROUP=1", nodes(8), *jobs) == [0, 60, 0]


def test_memory_counts_towards_a_node_s_processor_equivalents():
    jobs = [job("three", mem=3000), job("two", procs=2), job("one")]
    assert starts("NODECFG[n1] MAXPE=4", nodes(8, mem=8000), *jobs) == [0, 60, 0]


@pytest.mark.parametrize(("pool", "third"), [("", 0), ("POOL=p", 60)])
def test_the_nodes_of_a_pool_count_their_jobs_together(pool, third):
    assert starts(
        f"NODECFG[DEFAULT] MAXJOB=2 {pool}", nodes(2, 2), job("a", procs=2), job("b"), job("c")
    ) == [0, 0, third]


CHUNKS = "BFCHUNKSIZE 4\nBFCHUNKDURATION 00:05:00"


@pytest.mark.parametrize("timing", [{}, {"poll": 0}])
@pytest.mark.parametrize(
    ("policy", "second_pair", "mid", "small"),
    [("", 12, 70, 10), (CHUNKS, 12, 12, 72), (CHUNKS, 300, 300, 15)],
)
def test_processors_that_come_free_are_kept_for_a_large_job_for_a_time(
    policy, second_pair, mid, small, timing
):
    running = [
        job("long", procs=2, asks=600),
        job("a", procs=2, asks=10),
        job("b", procs=2, asks=second_pair),
    ]
    waiting = [job("top", 1, procs=6), job("mid", 2, procs=4), job("small", 3, procs=2)]
    assert starts(policy, nodes(6), *running, *waiting, **timing)[3:] == [600, mid, small]
