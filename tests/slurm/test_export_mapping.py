"""What each setting becomes. tests/real_slurm shows that Slurm takes these forms."""

import random

import pytest

from moabsim.policy.dialect import MOAB
from moabsim.policy.moab.grants import permitted_qos
from moabsim.policy.model import Credentials
from moabsim.policy.read.loading import read_policy
from tests.slurm.exporting import BY_CLASS, CLOSED, TREE, Exported, filled_cells


@pytest.mark.parametrize(
    ("policy", "option", "grade"),
    [
        ("QOSCFG[q] MAXJOB=4", "add qos Name=q GrpJobs=4", "exact"),
        ("QOSCFG[q] MAXPROC=24,48", "add qos Name=q GrpTRES=cpu=48", "approximate"),
        ("QOSCFG[q] MAXPROC=24,-1", "add qos Name=q\n", "lost"),
        ("QOSCFG[q] MAXJOB=0", "add qos Name=q\n", "exact"),  # Slurm's 0 would block every job
        ("QOSCFG[q] MAXPS=7230", "GrpTRESRunMins=cpu=121", "approximate"),
        ("QOSCFG[q] MAXPS[USER]=360000", "MaxTRESRunMinsPerUser=cpu=6000", "approximate"),
        ("CLASSCFG[c] MAXPS[ACCOUNT]=600", "MaxTRESRunMinsPerAccount=cpu=10", "approximate"),
        ("ACCOUNTCFG[lab] MAXJOB[USER]=2", "Name=lab QOS=normal DefaultQOS=normal MaxJobs=2", "exact"),
        ("CLASSCFG[c] MAXPROCPERNODE=2", "MaxCPUsPerNode=2", "exact"),
        ("MAXJOB 20000", "MaxJobCount=20000", "approximate"),
        ("QOSCFG[q] MAXWC=7200", "add qos Name=q\n", "lost"),
        ("QOSCFG[q] MAXJOB[USER]=2", "MaxJobsPerUser=2", "exact"),
        ("QOSCFG[q] MAXPROC[ACCOUNT]=8", "MaxTRESPerAccount=cpu=8", "exact"),
        ("QOSCFG[q] MAX.WCLIMIT=7200", "Flags=DenyOnLimit MaxWall=02:00:00", "exact"),
        ("QOSCFG[q] OMAXJOB=9", "Flags=OverPartQOS GrpJobs=9", "approximate"),
        ("QOSCFG[normal] MAXJOB=4", "modify qos where Name=normal set GrpJobs=4", "exact"),
        ("CLASSCFG[c] MAXPROC=8", "add qos Name=part-c GrpTRES=cpu=8", "exact"),
        ("CLASSCFG[c] MIN.PROC=2", "MinTRESPerJob=cpu=2", "exact"),
        ("ACCOUNTCFG[lab] MAXJOB=3", "Name=lab QOS=normal DefaultQOS=normal GrpJobs=3", "exact"),
        ("GROUPCFG[bio] MAXPROC=6", "Name=bio QOS=normal DefaultQOS=normal GrpTRES=cpu=6", "approximate"),
        ("USERCFG[ann] MAXJOB=3", "add user Name=ann Account=general MaxJobs=3", "approximate"),
        ("USERCFG[DEFAULT] MAXIJOB=5", "MaxJobsAccrue=5", "approximate"),
        ("USERCFG[DEFAULT] MAXPROC=8", "Name=normal set MaxTRESPerUser=cpu=8", "approximate"),
        ("CLASSCFG[c] MAX.WCLIMIT=1:00:00:00", "MaxTime=1-00:00:00", "exact"),
        ("CLASSCFG[c] MAX.WCLIMIT=90", "MaxTime=00:02:00", "approximate"),
        ("CLASSCFG[c] HOSTLIST=n1,n3", "PartitionName=c Nodes=n[1,3]", "exact"),
        ("CLASSCFG[c] MIN.NODE=2", "MinNodes=2", "exact"),
        ("BACKFILLPOLICY NONE", "SchedulerType=sched/builtin", "approximate"),
        ("NODEACCESSPOLICY SINGLEUSER", "ExclusiveUser=YES", "approximate"),
        ("JOBMAXOVERRUN 00:05:00", "OverTimeLimit=5", "exact"),
        ("NODECFG[n1] GRES=gpus:2", "NodeName=n1 CPUs=4 Gres=gpu:2", "approximate"),
    ],
)
def test_one_setting(tmp_path, policy, option, grade):
    export = Exported(tmp_path, policy)
    assert option in export.script + export.conf
    assert export.grades() == {policy: grade}


def test_negative_priorities_are_raised_so_that_the_gaps_stay(tmp_path):
    export = Exported(tmp_path, "QOSWEIGHT 3\nQOSCFG[high] PRIORITY=100\nQOSCFG[low] PRIORITY=-1000\n")
    priorities = {name: row["Priority"] for name, row in filled_cells(export.qos, "Name").items()}
    assert priorities == {"high": "1100", "normal": "1000", "low": "0"}
    assert "PriorityWeightQOS=3\n" in export.conf


def test_only_the_last_number_of_a_name_is_folded(tmp_path):
    (nodes := tmp_path / "nodes.csv").write_text("name,procs\nc1.lab,4\nc2.lab,4\nr1n1,4\nr1n2,4\nr2n1,4\n")
    assert "NodeName=c[1-2].lab,r1n[1-2],r2n1 CPUs=4" in Exported(tmp_path, "LOGLEVEL 1", nodes=nodes).conf


def test_victims_are_named_only_once_they_exist(tmp_path):
    export = Exported(tmp_path, "QOSCFG[a] QFLAGS=PREEMPTOR\nQOSCFG[z] QFLAGS=PREEMPTEE\n")
    assert export.script.index("add qos Name=z") < export.script.index("Name=a set Preempt=z")
    assert "PreemptType=preempt/qos\n" in export.conf


def test_an_account_does_not_hand_down_a_limit_that_one_of_its_users_lacks(tmp_path):
    export = Exported(
        tmp_path, "USERCFG[DEFAULT] MAXJOB=2\nUSERCFG[ann] MAXJOB=-1\nUSERCFG[bob] PRIORITY=1\n"
    )
    rows = filled_cells(export.assoc, "Account", "User")
    assert [rows[name].get("MaxJobs") for name in ("general", "general/ann", "general/bob")] == [
        None,
        None,
        "2",
    ]


@pytest.mark.parametrize(
    ("policy", "window"),
    [
        (
            "CLASSCFG[a] MAX.WCLIMIT=7:00:00:00\nCLASSCFG[b] MAX.WCLIMIT=60",
            "bf_window=10080,bf_resolution=420,",
        ),
        ("CLASSCFG[a] MAX.WCLIMIT=3600", "bf_window=1440,bf_job"),
        ("CLASSCFG[a] MAX.WCLIMIT=3600\nCLASSCFG[b] PRIORITY=1", "bf_window=43200,bf_resolution=600,"),
        ("SYSTEMMAXJOBWALLTIME 2:00:00:00", "bf_window=2880,"),
        ("SYSTEMMAXJOBWALLTIME 2:00:00:00\nQOSCFG[q] OMAXJWC=3:00:00:00", "bf_window=4320,"),
        ("SYSTEMMAXJOBWALLTIME 2:00:00:00\nQOSCFG[q] QFLAGS=IGNSYSTEM", "bf_window=43200,"),
    ],
)
def test_backfill_looks_as_far_ahead_as_the_longest_job(tmp_path, policy, window):
    assert window in Exported(tmp_path, policy).conf


def test_a_partition_that_admits_nobody_is_closed(tmp_path):
    export = Exported(tmp_path, CLOSED, nodes="2x4")
    assert export.partitions()["genome-west"] == {"Nodes": "n2", "State": "INACTIVE"}
    assert export.partitions()["genome-east"] == {"Nodes": "n1", "AllowAccounts": "bio"}
    assert "**No job can start in** `genome-west`" in export.opening()


def test_a_list_of_users_becomes_a_unix_group(tmp_path):
    export = Exported(tmp_path, "CLASSCFG[c] REQUIREDUSERLIST=ann,bob,cat EXCLUDEUSERLIST=bob")
    assert export.partitions()["c"]["AllowGroups"] == "slurm-c"
    assert "| `slurm-c` | `ann,cat` |" in export.section("Unix groups")


def test_suspension_is_kept_only_where_jobs_would_not_take_turns(tmp_path):
    by_qos = Exported(
        tmp_path, "PREEMPTPOLICY SUSPEND\nQOSCFG[a] QFLAGS=PREEMPTOR\nQOSCFG[z] QFLAGS=PREEMPTEE"
    )
    assert "PreemptMode=REQUEUE\n" in by_qos.conf
    assert "Preempted jobs start again" in by_qos.opening()
    by_class = Exported(tmp_path, BY_CLASS, "--force")
    assert "PreemptType=preempt/partition_prio\nPreemptMode=SUSPEND,GANG\n" in by_class.conf
    modes = {
        name: (each["PriorityTier"], each["PreemptMode"]) for name, each in by_class.partitions().items()
    }
    assert modes == {"urgent": ("3", "OFF"), "batch": ("1", "SUSPEND")}


def test_a_limit_on_gpus_waits_for_the_second_run_of_the_script(tmp_path):
    export = Exported(tmp_path, "NODECFG[n1] GRES=gpus:2\nQOSCFG[q] MAXGRES[gpus]=1 MAXPROC=4")
    assert "AccountingStorageTRES=gres/gpu\n" in export.conf
    second, _, first = export.script.partition("\nfi\n")
    assert "modify qos where Name=q set GrpTRES=gres/gpu=1\n" in second
    assert "add qos Name=q GrpTRES=cpu=4\n" in first
    assert "`sh sacctmgr.sh resources`" in export.section("What to do")


def test_gpus_with_a_type_are_counted_once(tmp_path):
    (nodes := tmp_path / "nodes.txt").write_text("NodeName=g1 CPUTot=4 Gres=gpu:a100:2 State=IDLE\n")
    assert "GresTypes=gpu\n" in (conf := Exported(tmp_path, "LOGLEVEL 1", nodes=nodes).conf)
    assert "Gres=gpu:a100:2\n" in conf


def test_a_share_tree_becomes_the_tree_of_accounts(tmp_path):
    rows = filled_cells(Exported(tmp_path, TREE).assoc, "Account", "User")
    assert {name: (row.get("ParentName"), row.get("Share")) for name, row in rows.items()} == {
        "root": (None, None),
        "chem": ("root", "20"),
        "organic": ("chem", "3"),
        "phys": ("root", "70"),
        "general": ("root", "10"),
        "organic/ann": (None, "2"),
        "phys/ann": (None, "5"),
        "chem/bob": (None, "1"),
        "general/cat": (None, "10"),
    }
    assert (rows["root"]["GrpJobs"], rows["chem"]["GrpTRES"], rows["organic/ann"]["MaxJobs"]) == (
        "30",
        "cpu=8",
        "4",
    )
    assert (rows["organic/ann"]["QOS"], rows["phys/ann"]["QOS"]) == ("fast,normal", "normal")


def test_a_logged_job_with_no_account_keeps_its_place_in_the_tree(tmp_path):
    policy = (
        "FSTREE[root] MEMBERLIST=a,b\nFSTREE[a] SHARES=0.5 MEMBERLIST=user:ann MAXJOB=1\nFSTREE[b] SHARES=2\n"
        "FSTREEISREQUIRED TRUE\n"
    )
    (jobs := tmp_path / "jobs.csv").write_text(
        "id,submit,procs,walltime,user\n1,0,1,60,ann\n2,0,1,60,ann\n3,0,1,60,eve\n"
    )
    export = Exported(tmp_path, policy, "--jobs", jobs)
    rows = filled_cells(export.assoc, "Account", "User")
    assert (rows["a"]["Share"], rows["b"]["Share"], rows["general/eve"]["GrpJobs"]) == ("500", "2000", "0")
    assert "general/ann" not in rows
    assert "No job starts at a different time" in export.opening()


def test_a_second_tree_is_named_as_lost(tmp_path):
    top = '<tnode partition="{}" name="root">\n<tnode name="lab" share="{}"/></tnode>\n'
    export = Exported(tmp_path, f"FSTREE[t]\n<fstree>\n{top.format('a', 7)}{top.format('b', 9)}</fstree>\n")
    assert "Name=lab Fairshare=7" in export.script
    assert [row[0] for row in export.rows("Every setting") if row[2] == "lost"] == ["5", "6"]


@pytest.mark.parametrize("seed", range(12))
def test_each_user_may_use_in_each_partition_the_qos_that_the_source_lets_it(tmp_path, seed):
    draw = random.Random(seed)
    lines = [
        f"{owner} QLIST={','.join(draw.sample('pqrs', draw.randint(1, 2)))}{draw.choice(['', '', '&', '^'])}"
        for owner in ("USERCFG[ann]", "USERCFG[bob]", "CLASSCFG[a]", "CLASSCFG[b]", "SYSCFG")
        if draw.random() < 0.7
    ]
    text = "\n".join(
        [
            *lines,
            "USERCFG[ann] PRIORITY=1",
            "USERCFG[bob] PRIORITY=1",
            "CLASSCFG[a] MAXJOB=1",
            "CLASSCFG[b] MAXJOB=1",
        ]
    )
    export, policy = Exported(tmp_path, text), read_policy(text, "moab.cfg", MOAB)
    rows = filled_cells(export.assoc, "Account", "User")
    for user in ("ann", "bob"):
        permitted = {
            job_class: set(permitted_qos(policy, Credentials(user, "DEFAULT", job_class=job_class)).names)
            - {"DEFAULT"}
            for job_class in "ab"
        }
        held = rows[f"general/{user}"]
        assert set(held["QOS"].split(",")) - {"normal"} == set().union(
            *permitted.values(), {held["Def QOS"]}
        ) - {"normal"}
        for job_class, partition in export.partitions().items():
            assert permitted[job_class] <= set(partition.get("AllowQos", "p,q,r,s").split(","))
