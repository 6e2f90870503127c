"""What each setting becomes. tests/real_slurm shows that Slurm takes these forms."""

import pytest

from tests.slurm.exporting import Exported, filled_cells


@pytest.mark.parametrize(
    ("policy", "option", "grade"),
    [
        ("QOSCFG[q] MAXJOB=4", "add qos Name=q GrpJobs=4", "exact"),
        ("QOSCFG[q] MAXPROC=24,48", "add qos Name=q GrpTRES=cpu=48", "approximate"),
        ("QOSCFG[q] MAXPROC=24,-1", "add qos Name=q\n", "lost"),
        ("QOSCFG[q] MAXJOB=0", "add qos Name=q\n", "exact"),  # Slurm's 0 would block every job
        ("QOSCFG[q] MAXPS=7230", "GrpTRESRunMins=cpu=121", "approximate"),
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


def test_only_a_number_that_ends_a_name_is_folded(tmp_path):
    """Slurm 22.05 refuses `c[1-2].lab`."""
    (nodes := tmp_path / "nodes.csv").write_text("name,procs\nc1.lab,4\nc2.lab,4\nr1n1,4\nr1n2,4\nr2n1,4\n")
    assert "NodeName=r1n[1-2],r2n1,c1.lab,c2.lab CPUs=4" in Exported(tmp_path, "LOGLEVEL 1", nodes=nodes).conf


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


def test_a_weekday_reservation_becomes_a_command(tmp_path):
    policy = "SRCFG[day] DAYS=MON,TUE,WED,THU,FRI STARTTIME=8:30:00 ENDTIME=17:00:00 TASKCOUNT=2 USERLIST=ann"
    assert "T08:30\" Duration=510 'Nodes=n[1-2]' Users=ann Flags=ignore_jobs,magnetic,weekday\n" in Exported(
        tmp_path, policy
    ).section("Reservations")
