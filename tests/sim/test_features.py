"""One small case for each rule that the runs observed on Maui do not reach. The dialect is moab."""

import pytest

from moabsim.sim.options import Mode
from moabsim.workload.model import Node
from tests.sim.small import hosts, job, nodes, priorities, simulation, spans, starts

GPU = (("gpu", 1),)
TWO_GPUS = (("gpu", 2),)

# Limits


@pytest.mark.parametrize(
    ("limit", "asked"),
    [
        ("MAXMEM=4000", {"procs": 2, "mem": 2000}),
        ("MAXGRES[gpu]=4", {"procs": 2, "gres": TWO_GPUS}),
        ("MAXPE=4", {"mem": 4000}),  # an eighth of the memory is worth two of the sixteen processors
        ("MAXNODE=2", {"procs": 4}),
    ],
)
def test_each_measure_has_room_for_two_of_these_jobs(limit, asked):
    cluster = nodes(4, 4, 4, 4, mem=8000, gres=TWO_GPUS)
    assert starts(f"USERCFG[ann] {limit}", cluster, *(job(name, **asked) for name in "abc")) == [0, 0, 60]


def test_a_limit_on_one_generic_resource_ignores_the_others():
    jobs = [job("a", gres=GPU), job("b", gres=(("tape", 1),)), job("c", gres=GPU)]
    cluster = nodes(4, gres=(("gpu", 4), ("tape", 4)))
    assert starts("USERCFG[ann] MAXGRES[gpu]=1", cluster, *jobs) == [0, 0, 60]


def test_a_shared_node_counts_once_against_maxnode():
    assert starts("USERCFG[ann] MAXNODE=2", nodes(4, 4), *map(job, "abcd")) == [0, 0, 0, 0]


@pytest.mark.parametrize("limit", ["MAXWC=01:30:00", "MAXPS=10800"])
def test_a_limit_on_time_counts_what_is_left(limit):
    assert starts(f"USERCFG[ann] {limit}", nodes(4), job("a", procs=2), job("b", procs=2)) == [0, 30]


def test_a_limit_for_a_named_user_replaces_the_one_for_each_user():
    jobs = [*map(job, "abc"), job("d", user="bob"), job("e", user="bob")]
    assert starts("CLASSCFG[batch] MAXJOB[USER]=1 MAXJOB[USER:ann]=2", nodes(8), *jobs) == [0, 0, 60, 0, 60]


@pytest.mark.parametrize(
    ("policy", "expected"),
    [
        ("SYSCFG MAXJOB=2", [0, 0, 60]),
        ("USERCFG[DEFAULT] MAXJOB=1\nQOSCFG[q] QFLAGS=IGNJOBPERUSER", [0, 0, 0]),
        ("GROUPCFG[g] MAXJOB=1\nQOSCFG[q] QFLAGS=IGNJOBPERUSER", [0, 60, 120]),
        ("GROUPCFG[g] MAXJOB=1\nQOSCFG[q] QFLAGS=IGNALL", [0, 0, 0]),
        ("GROUPCFG[g] MAXJOB=1\nQOSCFG[q] OMAXJOB=2", [0, 0, 60]),
        ("USERCFG[ann] MAXIMEM=2000", [0, 0, 1]),
        ("USERCFG[ann] HOLD=TRUE", [None, None, None]),
    ],
)
def test_which_limit_applies(policy, expected):
    jobs = [job(name, group="g", qos="q", mem=1000) for name in "abc"]
    assert starts(policy, nodes(4, mem=8000), *jobs) == expected


def test_a_job_goes_to_the_first_class_that_takes_it_or_is_rejected():
    policy = "REMAPCLASS batch\nCLASSCFG[small] MAX.PROC=1\nCLASSCFG[wide] MIN.PROC=3 MAX.PROC=4"
    jobs = [job("a", procs=1), job("b", procs=3), job("c", procs=2)]
    small, wide, neither = simulation(policy, nodes(8), *jobs).run().outcomes
    assert (small.credentials.job_class, wide.credentials.job_class) == ("small", "wide")
    assert (small.rejected, wide.rejected, neither.rejected) == (False, False, True)


@pytest.mark.parametrize(
    ("policy", "end"),
    [
        ("", 20),
        ("JOBMAXOVERRUN 00:05:00", 15),
        ("CLASSCFG[batch] OVERRUN=00:02:00", 12),
        ("JOBMAXOVERRUN -1", 99),
    ],
)
def test_a_job_is_killed_when_its_grace_runs_out(policy, end):
    assert spans(policy, nodes(1), job("a", asks=10, runs=99), poll=0) == [(0, end)]


# Priority


@pytest.mark.parametrize(("accrual", "waited"), [("ALWAYS", 50), ("ACCRUE", 30), ("RESET", 21)])
def test_queue_time_while_a_limit_blocks_the_job(accrual, waited):
    # While `small` runs, it blocks `wide` at the twenty polls from 10 to 29.
    policy = f"JOBPRIOACCRUALPOLICY {accrual}\nUSERCFG[ann] MAXJOB=1"
    jobs = [job("filler", asks=99, user="bob"), job("wide", procs=2), job("small", at=9, asks=21)]
    assert priorities(policy, nodes(2), *jobs, at=50)["wide"] == waited


@pytest.mark.parametrize(
    ("weight", "points"),
    [
        ("FSJPUWEIGHT 10", 10 * 2),
        ("FSPPUWEIGHT 10", 10 * 3),
        ("FSJPUWEIGHT 10\nUSERCFG[ann] FSWEIGHT=4", (1 + 4) * 10 * 2),
        ("NODEWEIGHT 10", 10 * 2),
        ("MEMWEIGHT 2", 2 * 6000),
        ("PEWEIGHT 10", 10 * 6),  # three quarters of the memory
        ("MEMWEIGHT 2\nMEMCAP 100", 2 * 100),
        ("RESWEIGHT 3\nMEMWEIGHT 2\nRESCAP 100", 3 * 100),
        ("QOSCFG[DEFAULT] PRIORITY=7", 7),
        ("USERCFG[DEFAULT] PRIORITY=7\nUSERCFG[ann] PRIORITY=0", 0),
        ("TARGETXFACTORWEIGHT 100\nQOSCFG[q] XFTARGET=3.5", 100 / (3.5 - 1.5) ** 2),
        ("TARGETQUEUETIMEWEIGHT 7200\nQOSCFG[q] QTTARGET=00:31:00", 7200 / 60**2),
    ],
)
def test_what_a_part_adds_to_half_an_hour_in_the_queue(weight, points):
    jobs = [job("a"), job("b", procs=2), job("c", procs=5, user="bob")]
    waiting = job("waiting", at=1, procs=4, ppn=2, mem=6000, qos="q")
    assert priorities(weight, nodes(4, 4, mem=4000), *jobs, waiting, at=31)["waiting"] == 30 + points


@pytest.mark.parametrize(("reject", "start"), [("TRUE", 10), ("FALSE", 0)])
def test_a_job_may_have_to_wait_until_its_priority_is_not_negative(reject, start):
    policy = f"ENABLENEGJOBPRIORITY TRUE\nREJECTNEGPRIOJOBS {reject}\nUSERCFG[ann] PRIORITY=-10"
    assert starts(policy, nodes(1), job("a")) == [start]


def test_in_priority_only_the_penalty_follows_each_start():
    policy = "SPVIOLATIONWEIGHT -1000\nQOSCFG[special] PRIORITY=1000 MAXPROC=1,-1"
    jobs = [job("filler", procs=2), job("normal"), job("a", 1, qos="special"), job("b", 1, qos="special")]
    assert starts(policy, nodes(2), *jobs, mode=Mode.PRIORITY_ONLY) == [0, 60, 60, 120]


# Fairshare

FAIRSHARE = "FSPOLICY DEDICATEDPS\nFSUSERWEIGHT 1\n"


@pytest.mark.parametrize(
    ("setting", "gap"),
    [
        ("USERCFG[ann] FSTARGET=10", -15),
        ("USERCFG[ann] FSTARGET=10+", 0),
        ("USERCFG[ann] FSTARGET=40+", 15),
        ("USERCFG[ann] FSTARGET=10-", -15),
        ("USERCFG[ann] FSTARGET=40-", 0),
        ("USERCFG[ann] FSTARGET=40\nFSCAP 5", 5),
        ("USERCFG[ann] FSTARGET=50\nFSPOLICY DEDICATEDPS%\nFSUSERWEIGHT 10", 10 * (1 - 25 / 50)),
        # Ann's memory is worth 3 processors, beside Bob's 3.
        ("USERCFG[ann] FSTARGET=40\nFSPOLICY DEDICATEDPES", -10),
    ],
)
def test_the_gap_of_a_user_with_a_quarter_of_the_processors(setting, gap):
    jobs = [job("a", mem=3000), job("b", procs=3, user="bob"), job("waiting")]
    assert priorities(FAIRSHARE + setting, nodes(4, mem=4000), *jobs, at=30)["waiting"] == 30 + gap


# Ann has used some 30 of her 80 minutes. Her long job must wait until that window is forgotten.
CAPPED = FAIRSHARE + "FSINTERVAL 02:00:00\nFSDEPTH 1\nUSERCFG[ann] PRIORITY=100 "
CAPPED_JOBS = [job("used", asks=30), job("long", at=40), job("short", at=40, asks=10)]


@pytest.mark.parametrize("cap", ["FSTARGET=4800^", "FSCAP=4800^"])
def test_a_fairshare_cap_counts_the_request_too(cap):
    assert starts(CAPPED + cap, nodes(4), *CAPPED_JOBS) == [0, 121, 40]


@pytest.mark.parametrize(("accrual", "waited"), [("QUEUEPOLICY", 81), ("FULLPOLICY", 1)])
def test_queue_time_while_a_cap_blocks_the_job(accrual, waited):
    policy = f"{CAPPED}FSCAP=4800^\nJOBPRIOACCRUALPOLICY {accrual}"
    assert priorities(policy, nodes(4), *CAPPED_JOBS, at=121)["long"] == 100 + waited


# Priority reservations


@pytest.mark.parametrize(
    ("policy", "start"),
    [
        ("RESERVATIONQOSLIST[0] q", 60),
        ("RESERVATIONQOSLIST[0] other", 122),
        ("RESERVATIONDEPTH[0] 0\nRESERVATIONDEPTH[big] 1\nRESERVATIONQOSLIST[big] q", 60),
        ("QOSCFG[q] QFLAGS=NORESERVATION", 122),
        ("RESERVATIONDEPTH 0\nQOSCFG[q] QFLAGS=RESERVEALWAYS", 60),
        ("RESERVATIONDEPTH 0\nQOSCFG[other] QFLAGS=NOBF", 60),
    ],
)
def test_whether_a_wide_job_is_kept_from_being_overtaken(policy, start):
    jobs = [job("a"), job("wide", at=1, procs=2, qos="q"), job("long", at=2, asks=120, qos="other")]
    assert starts(policy, nodes(2), *jobs)[1] == start


@pytest.mark.parametrize(
    ("policy", "expected"), [("HIGHEST", [0, 60, 120]), ("CURRENTHIGHEST", [0, 120, 60])]
)
def test_whether_a_reservation_outlasts_a_higher_job(policy, expected):
    jobs = [job("a"), job("early", at=1), job("high", at=2, user="vip")]
    assert starts(f"RESERVATIONPOLICY {policy}\nUSERCFG[vip] PRIORITY=500", nodes(1), *jobs) == expected


# Standing reservations

MORNING = "SRCFG[r] HOSTLIST=n1 STARTTIME=01:00:00 ENDTIME=03:00:00 "


@pytest.mark.parametrize(
    ("access", "start"),
    [
        ("USERLIST=bob", 180),
        ("USERLIST=!bob", 30),
        ("USERLIST=!ann CLASSLIST=batch", 180),
        ("USERLIST=ann*", 30),
        ("USERLIST=ann CLASSLIST=other*", 180),
        ("USERLIST=^bob", 30),
        ("USERLIST=^ann", 180),
        ("PROCLIMIT>=2", 30),
        ("PROCLIMIT>=3", 180),
        ("MAXTIME=00:30:00", 30),
        ("MAXTIME=00:20:00", 160),
        ("USERLIST=ann FLAGS=BYNAME", 180),
        ("USERLIST=bob OWNER=USER:ann", 180),
        ("USERLIST=bob DISABLE=TRUE", 30),
    ],
)
def test_who_may_run_into_a_window(access, start):
    assert starts(MORNING + access, nodes(2), job("a", at=30, procs=2)) == [start]


@pytest.mark.parametrize(("mark", "order"), [("+", "n2 n3 n1"), ("=", "n3 n2 n1"), ("-", "n3 n1 n2")])
def test_affinity(mark, order):
    policy = f"SRCFG[r] HOSTLIST=n2 PERIOD=INFINITY USERLIST=ann{mark}"
    assert hosts(policy, nodes(1, 1, 1), *map(job, "abc")) == order.split()


@pytest.mark.parametrize(("at", "start"), [(0, 60), (120, 120), (121, 24 * 60 + 60)])
def test_a_confined_job_is_inside_a_window_for_all_its_walltime(at, start):
    case = (MORNING + "USERLIST=ann\nCLASSCFG[batch] JOBFLAGS=ADVRES", nodes(1, 1), job("a", at))
    assert (starts(*case), hosts(*case)) == ([start], ["n1"])


def test_a_reservation_of_tasks_holds_just_those_and_spills_over_from_its_hosts():
    policy = "SRCFG[r] HOSTLIST=n1 TASKCOUNT=3 RESOURCES=PROCS:2 PERIOD=INFINITY USERLIST=bob"
    assert starts(policy, nodes(4, 4), *map(job, "abc"), job("d", procs=6, user="bob")) == [0, 0, 60, 0]


def test_a_reservation_holds_the_memory_of_its_tasks():
    policy = "SRCFG[r] TASKCOUNT=1 RESOURCES=PROCS:1;MEM:3000 PERIOD=INFINITY USERLIST=bob"
    assert starts(policy, nodes(4, mem=4000), job("a", mem=1000), job("b", mem=1000)) == [0, 60]


@pytest.mark.parametrize(("taken", "left"), [("n1", "n2"), ("n2", "n1")])
def test_a_reservation_avoids_the_nodes_of_another(taken, left):
    policy = f"SRCFG[a] TASKCOUNT=1 PERIOD=INFINITY\nSRCFG[b] HOSTLIST={taken} PERIOD=INFINITY"
    windows = simulation(policy, nodes(1, 1), job("a")).run().windows
    assert {window.name: window.nodes for window in windows} == {"a": (left,), "b": (taken,)}


def test_a_weekly_window_counts_days_from_sunday():
    policy = "SRCFG[r] HOSTLIST=n1 PERIOD=WEEK STARTTIME=1:00:30:00 ENDTIME=2:01:00:00"
    assert starts(policy, nodes(1), job("a")) == [25 * 60]


# Preemption

PREEMPTION = (
    "QOSCFG[now] QFLAGS=PREEMPTOR PRIORITY=100000\nQOSCFG[spare] QFLAGS=PREEMPTEE PRIORITY=1000\n"
    "USERCFG[bob] PRIORITY=500\n"
)
SUSPEND = "PREEMPTPOLICY SUSPEND\nQOSCFG[spare] JOBFLAGS=SUSPENDABLE"


def victims(*case):
    return [entry.victim for entry in simulation(*case).run().preemptions]


@pytest.mark.parametrize(
    ("policy", "span"),
    [
        ("", (30, 90)),
        ("PREEMPTPOLICY CANCEL", (0, 20)),
        ("QOSCFG[spare] PREEMPTPOLICY=CANCEL", (0, 20)),
        ("PREEMPTPOLICY CHECKPOINT", (0, 70)),
        (SUSPEND, (0, 70)),
        ("PREEMPTPOLICY SUSPEND", (30, 90)),  # not suspendable, so it is requeued
    ],
)
def test_what_becomes_of_a_victim(policy, span):
    jobs = [job("victim", qos="spare"), job("urgent", at=20, asks=10, qos="now")]
    assert spans(PREEMPTION + policy, nodes(1), *jobs) == [span, (20, 30)]


@pytest.mark.parametrize(("policy", "end"), [(SUSPEND, 90), ("PREEMPTPOLICY CHECKPOINT", 70)])
def test_a_suspended_job_waits_for_its_own_nodes(policy, end):
    jobs = [job("victim", qos="spare"), job("other", asks=30), job("urgent", at=20, asks=30, qos="now")]
    assert spans(PREEMPTION + policy, nodes(1, 1), *jobs)[0] == (0, end)


def test_the_victim_has_the_lowest_priority_for_each_processor():
    jobs = [job("wide", procs=2, user="bob", qos="spare"), job("narrow", qos="spare")]  # 750 against 1000
    assert victims(PREEMPTION, nodes(3), *jobs, job("urgent", at=5, qos="now")) == ["wide"]


def test_a_lower_job_is_spared_if_the_next_victim_is_enough():
    jobs = [job("wide", procs=2, user="cy", qos="spare"), job("narrow", qos="spare")]  # 1500 against 1000
    urgent = job("urgent", at=5, procs=2, qos="now")
    assert victims(PREEMPTION + "USERCFG[cy] PRIORITY=2000", nodes(3), *jobs, urgent) == ["wide"]


def test_nobody_is_preempted_in_vain_or_by_a_lower_job():
    jobs = [job("a", qos="spare"), job("b")]
    assert victims(PREEMPTION, nodes(2), *jobs, job("urgent", at=5, procs=2, qos="now")) == []
    lower = PREEMPTION + "QOSCFG[now] PRIORITY=900"
    assert victims(lower, nodes(2), *jobs, job("urgent", at=5, qos="now")) == []


def test_a_requeued_job_has_a_new_queue_time_and_a_start_to_its_name():
    jobs = [job("victim", qos="spare"), job("urgent", at=20, qos="now")]
    assert priorities(PREEMPTION + "STARTCOUNTWEIGHT 200", nodes(1), *jobs, at=25)["victim"] == 1000 + 200 + 5


@pytest.mark.parametrize(("limit", "count"), [("1,2", 1), ("2,3", 0)])
def test_preemptspv_exposes_a_job_only_over_its_soft_limit(limit, count):
    policy = f"{PREEMPTION}QOSCFG[q] QFLAGS=PREEMPTSPV MAXJOB={limit}"
    jobs = [job("a", qos="q"), job("b", qos="q"), job("urgent", at=5, qos="now")]
    assert len(victims(policy, nodes(2), *jobs)) == count


@pytest.mark.parametrize(("flags", "expected"), [("FLAGS=OWNERPREEMPT", ["inside"]), ("", [])])
def test_an_owner_preempts_higher_jobs_but_only_inside_its_reservation(flags, expected):
    lab = f"SRCFG[lab] HOSTLIST=n1 PERIOD=INFINITY USERLIST=lab JOBATTRLIST=PREEMPTEE OWNER=USER:lab {flags}"
    jobs = [job("inside", user="bob", qos="spare"), job("outside", qos="spare"), job("own", at=5, user="lab")]
    assert victims(PREEMPTION + lab, nodes(1, 1), *jobs) == expected


def test_backfill_by_preempt_takes_back_what_it_lent():
    jobs = [job("a"), job("wide", at=1, procs=2), job("long", at=2, asks=120)]
    assert starts("BACKFILLPOLICY PREEMPT", nodes(2), *jobs) == [0, 60, 120]
    assert victims("BACKFILLPOLICY PREEMPT", nodes(2), *jobs) == ["long"]


# Nodes


@pytest.mark.parametrize(
    ("access", "sharers"),
    [
        ("SHARED", {"user", "group", "account", "job_class"}),
        ("SINGLEJOB", set()),
        ("SINGLEUSER", {"group", "account", "job_class"}),
        ("SINGLEGROUP", {"user", "account", "job_class"}),
        ("SINGLEACCOUNT", {"user", "group", "job_class"}),
        ("SINGLECLASS", {"user", "group", "account"}),
        ("UNIQUEUSER", {"user"}),
    ],
)
@pytest.mark.parametrize("line", ["NODEACCESSPOLICY {}", "NODECFG[n1] ACCESS={}"])
def test_in_which_credential_a_second_job_on_a_node_may_differ(line, access, sharers):
    alike = {"user": "ann", "group": "g", "account": "a", "job_class": "batch"}
    pairs = {kind: (job("a", **alike), job("b", **alike | {kind: "other"})) for kind in alike}
    assert {
        kind for kind in alike if starts(line.format(access), nodes(2), *pairs[kind]) == [0, 0]
    } == sharers


@pytest.mark.parametrize("classes", [("private", "batch"), ("batch", "private")])
def test_the_stricter_policy_holds_whichever_job_comes_first(classes):
    jobs = [job("a", job_class=classes[0]), job("b", user="bob", job_class=classes[1])]
    assert starts("CLASSCFG[private] NODEACCESSPOLICY=SINGLEUSER", nodes(2), *jobs) == [0, 60]


@pytest.mark.parametrize(
    ("limit", "expected"),
    [
        ("MAXJOB=1", [0, 60, 120]),
        ("MAXPROC=4", [0, 0, 60]),
        ("MAXJOBPERUSER=1", [0, 60, 0]),
        ("MAXPROCPERUSER=3", [0, 60, 0]),
    ],
)
def test_the_limits_of_one_node(limit, expected):
    jobs = [job("a", procs=2), job("b", procs=2), job("c", procs=2, user="bob")]
    assert starts(f"NODECFG[n1] {limit}", nodes(8), *jobs) == expected


@pytest.mark.parametrize(
    ("policy", "asked"),
    [
        ("", {"mem": 3000}),
        ("CLASSCFG[batch] DEFAULT.MEM=3000", {}),
        ("NODECFG[n1] GRES=gpu:2", {"gres": GPU}),
        ("NODECFG[GLOBAL] GRES=gpu:2", {"gres": GPU}),
    ],
)
def test_a_consumable_runs_out_before_the_processors(policy, asked):
    assert starts(policy, nodes(4, mem=8000), *(job(name, **asked) for name in "abc")) == [0, 0, 60]


def test_a_resource_that_is_only_on_a_down_node_is_lacking_rather_than_undeclared():
    schedule = simulation("", [Node("n1", 4), Node("n2", 4, gres=GPU, down=True)], job("a", gres=GPU)).run()
    assert (schedule.outcomes[0].reason.code, schedule.notices) == ("never-fits", ())


@pytest.mark.parametrize(
    ("policy", "expected"),
    [
        ("", "n3"),
        ("JOBNODEMATCHPOLICY EXACTNODE", "n2 n3"),
        ("NODEACCESSPOLICY SINGLETASK", "n2 n3"),
        ("JOBNODEMATCHPOLICY EXACTPROC", "n1 n2"),
        ("CLASSCFG[batch] HOSTLIST=n1,n2", "n1 n2"),
    ],
)
def test_where_two_chunks_of_two_go(policy, expected):
    assert hosts(policy, nodes(2, 2, 4), job("a", procs=4, ppn=2)) == [expected]


BY_FORMULA = "NODEALLOCATIONPOLICY PRIORITY\nNODECFG[DEFAULT] PRIORITYF="


@pytest.mark.parametrize(
    ("policy", "order"),
    [
        ("NODEALLOCATIONPOLICY FASTEST", "n2 n2 n2"),
        ("NODEALLOCATIONPOLICY FASTEST\nNODECFG[n1] SPEED=3", "n1 n1 n1"),
        ("NODEALLOCATIONPOLICY CPULOAD", "n3 n2 n1"),
        (BY_FORMULA + "'AMEM'", "n1 n2 n1"),
        (BY_FORMULA + "'CMEM'", "n1 n1 n1"),
        (BY_FORMULA + "'SPEED - .6*JOBCOUNT'", "n2 n2 n3"),
        (BY_FORMULA + "'FEATURE[big]'", "n1 n1 n1"),
        (BY_FORMULA + "'CMEM'\nCLASSCFG[batch] PRIORITYF='SPEED'", "n2 n2 n2"),
    ],
)
def test_the_order_of_nodes(policy, order):
    cluster = [Node("n1", 4, 8000, ("big",)), Node("n2", 4, 7500, speed=2), Node("n3", 4, 4000)]
    assert hosts(policy, cluster, *(job(name, mem=1000) for name in "abc")) == order.split()


PARTITIONS = "NODECFG[n1] PARTITION=old\nNODECFG[n2] PARTITION=new\n"


@pytest.mark.parametrize(
    ("policy", "asked", "expected"),
    [
        ("", {"partition": "new"}, ["n2", "n2"]),
        ("", {"partition": "old"}, ["n1", "n1"]),
        ("", {"procs": 2}, ["", ""]),
        ("USERCFG[ann] PLIST=new", {}, ["n2", "n2"]),
        ("USERCFG[ann] PLIST=new", {"partition": "old"}, ["", ""]),
        ("USERCFG[ann] PLIST=old PDEF=new", {}, ["n2", "n1"]),
    ],
)
def test_partitions(policy, asked, expected):
    assert hosts(PARTITIONS + policy, nodes(1, 1), job("a", **asked), job("b", **asked)) == expected
