"""Slurm takes the exported files, and holds the values that were meant."""

import re
import time

import pytest

from moabsim.slurm.tables import Tables
from tests.real_slurm.throwaway import real_slurm
from tests.slurm.exporting import (
    AWKWARD,
    BY_CLASS,
    CLOSED,
    QUEUES,
    TREE,
    Exported,
    filled_cells,
    nodes_named_in,
)
from tests.support import FIXTURES, SHARED, needs_shared

FLOATING = FIXTURES / "floating/floating.cfg"
SITES = SHARED / "configs/sites"
EVERY_FORM = """\
QOSWEIGHT 2
USERWEIGHT 1
RESWEIGHT 1
PROCWEIGHT 5
BACKFILLDEPTH 50
NODEACCESSPOLICY SINGLEUSER
SYSTEMMAXJOBWALLTIME 2:00:00:00
QOSCFG[high] PRIORITY=100 QFLAGS=PREEMPTOR,IGNUSER MAXPS=7200 MAXIJOB=3 MAXJOB[USER]=2 MAXPROC[ACCOUNT]=8
QOSCFG[low] PRIORITY=-50 QFLAGS=PREEMPTEE MAXMEM=4096 MAX.WCLIMIT=90 OMAXNODE=3
CLASSCFG[short] MAXJOB=4 MIN.PROC=2 MAX.PROC=8 MAX.PS=600 DEFAULT.WCLIMIT=600 QLIST=high
ACCOUNTCFG[lab] MAXNODE=3 MAXIJOB=7 MAXGRES[matlab]=3
QOSCFG[low] MAXPS[USER]=600 MAXPS[ACCOUNT]=1200 MAXGRES[gpus]=1 PREEMPTPOLICY=CANCEL
USERCFG[ann] MAXGRES[gpus]=2 ADEF=lab MAXJOB=2,5 MAXPROC=12 PRIORITY=9 QDEF=low
NODECFG[n1] GRES=gpus:2 FEATURES=big
NODECFG[GLOBAL] GRES=matlab:4
SRCFG[day] DAYS=MON,TUE,WED,THU,FRI STARTTIME=8:30:00 ENDTIME=17:00:00 TASKCOUNT=2 ACCOUNTLIST=lab
SRCFG[cores] PERIOD=INFINITY HOSTLIST=n4 TASKCOUNT=2 RESOURCES=PROCS:1 USERLIST=ann
"""


def newcomer(export):
    """The commands at the end of the script, for an account and a user that are both called `new`."""
    return "\n".join(re.findall(r"(?m)^# (sacctmgr .*)", export.script)).replace("NAME", "new")


def amounts(row):
    quota = row.quota
    return {key: total.limit.hard for key, total in quota.totals.items()} | {
        key: (bound.least, bound.most) for key, bound in quota.bounds.items()
    }


def meaning(qos, assoc):
    """Slurm has its own spelling of sizes and lists. It also fills in what a user inherits."""
    tables = Tables(safe=False)
    levels = tables.qos(qos, "qos").values()
    users = [row for row in tables.associations(assoc, "assoc", "") if row.user not in ("root", "new")]
    return {each.name: (each.priority, each.flags, amounts(each)) for each in levels} | {
        (each.account, each.user): (each.priority or 0, set(each.qos_list), each.default_qos, amounts(each))
        for each in users
        if each.account not in ("root", "new")
    }


def read_back(export, users=(), run_jobs=False):
    """What Slurm holds, as `{holder: {field: value}}`, once the scripts have run."""
    with real_slurm(export.conf, export.script, users=["new", *users], run_jobs=run_jobs) as slurm:
        slurm.run("sh", stdin=export.reservations)
        if "sacctmgr.sh resources" in export.report:
            slurm.run("sh", "-s", "resources", stdin=export.script)
        slurm.run("sh", "-e", stdin=newcomer(export))
        qos, assoc = slurm.tables()
        assert meaning(qos, assoc) == meaning(export.qos, export.assoc)
        assert not re.findall(r"(?i)error: .*(?:invalid|ignor|pars).*", slurm.log("slurmctld"))
        held = filled_cells(qos, "Name") | filled_cells(assoc, "Account", "User")
        held["config"] = dict(re.findall(r"(?m)^(\w+) += (.*)", slurm.run("scontrol", "show", "config")))
        for entity in ("partition", "reservation"):
            for line in slurm.run("scontrol", "--oneliner", "show", entity).splitlines():
                held[line.split()[0]] = dict(re.findall(r"(\w+)=(\S*)", line))
        return held


def check(held, intended):
    for holder, fields in intended.items():
        wanted = dict(pair.split("=", 1) for pair in fields.split())
        assert {key: held[holder].get(key) for key in wanted} == wanted, holder


def test_floating(tmp_path):
    intended = {
        "scc": "GrpTRES=node=10",
        "PartitionName=scc-cpu": "QoS=scc MaxNodes=10 TotalNodes=40 OverSubscribe=EXCLUSIVE",
        "PartitionName=medium96s": "AllowQos=normal MaxNodes=UNLIMITED TotalCPUs=3840",
        "config": "AccountingStorageEnforce=associations,limits,qos EnforcePartLimits=ALL",
    }
    check(read_back(Exported(tmp_path, FLOATING, nodes="40x96")), intended)


def test_kids(tmp_path):
    intended = {
        "PartitionName=dev": "MaxNodes=12 MaxTime=04:00:00",
        "PartitionName=capacity": "MaxTime=2-00:00:00 Default=YES",
        "PartitionName=capability": "MinNodes=24 MaxTime=2-00:00:00",
        "ReservationName=maintenance": "Duration=04:00:00 NodeCnt=120 Users=root",
        "new": "Share=1000",
        "general/new": "Share=500",
        "config": "PriorityWeightFairShare=9000 PriorityDecayHalfLife=3-02:33:00",
    }
    check(read_back(Exported(tmp_path, FIXTURES / "kids/kids.cfg", nodes="120x12")), intended)


@needs_shared
def test_dccn(tmp_path):
    intended = {
        "general/new": "MaxJobs=300 MaxJobsAccrue=200 GrpTRES=mem=1100G GrpTRESRunMins=cpu=950400",
        "normal": "MaxTRESPU=mem=1100G MaxTRESRunMinsPU=cpu=950400",
        "PartitionName=interactive": "PriorityJobFactor=100 TotalNodes=46",
        "PartitionName=verylong": "TotalNodes=46",
        "config": "PriorityWeightPartition=2000 OverTimeLimit=UNLIMITED",
    }
    nodes = SHARED / "workloads/moab/checknode-dccn.xml"
    check(read_back(Exported(tmp_path, SITES / "moab-dccn.cfg", nodes=nodes)), intended)


@needs_shared
def test_corvix(tmp_path):
    intended = {
        "groupaaa": "GrpTRES=cpu=160",
        "groupbbb": "GrpTRES=cpu=60",
        "general/useraa": "MaxJobs=160 QOS=fast,high,low,normal",
        "general/userabcd": "MaxJobs=3 GrpTRES=cpu=8",
        "PartitionName=groupaaa": "Nodes=r1n[1-25] AllowAccounts=groupaaa",
        "PartitionName=groupbbb": "Nodes=r2n[1-15] AllowAccounts=groupaaa,groupbbb",
    }
    policy = SITES / "maui-corvix.cfg"
    check(read_back(Exported(tmp_path, policy, nodes=nodes_named_in(policy, tmp_path))), intended)


def test_every_form_of_limit(tmp_path):
    intended = {
        "high": "Priority=150 Preempt=low GrpTRESRunMins=cpu=120 MaxJobsPU=2 MaxTRESPA=cpu=8",
        "low": "Priority=0 GrpTRES=gres/gpu=1,mem=4G,node=3 MaxWall=00:02:00 MaxTRESRunMinsPU=cpu=10 "
        "MaxTRESRunMinsPA=cpu=20 PreemptMode=cancel",
        "part-short": "GrpJobs=4 MinTRES=cpu=2 MaxTRES=cpu=8",
        "lab": "GrpTRES=license/matlab=3,node=3 GrpJobsAccrue=7",
        "lab/ann": "MaxJobs=5 GrpTRES=cpu=12,gres/gpu=2 MaxWall=2-00:00:00 Priority=9",
        "PartitionName=short": "DefaultTime=00:10:00 ExclusiveUser=YES QoS=part-short",
        "ReservationName=day": "Duration=08:30:00 NodeCnt=2 Accounts=lab",
        "ReservationName=cores": "CoreCnt=2 Duration=3650-00:00:00",
        "config": "PriorityWeightQOS=2 PriorityWeightTRES=CPU=5 PreemptType=preempt/qos Licenses=matlab:4",
    }
    check(read_back(Exported(tmp_path, EVERY_FORM), ["ann"], run_jobs=True), intended)


def test_awkward_names(tmp_path):
    intended = {"qos12": "GrpJobs=9", "root-2": "GrpJobs=4", "general/where": "MaxJobs=1"}
    check(read_back(Exported(tmp_path, AWKWARD), users=["a_b"]), intended)


@pytest.mark.parametrize("qos", [[], ["--qos=scc"]])
def test_a_job_waits_beside_idle_nodes(tmp_path, qos):
    export = Exported(tmp_path, FLOATING, nodes="12x2")
    with real_slurm(export.conf, export.script + newcomer(export), users=["new"], run_jobs=True) as slurm:
        for nodes in (10, 1):
            options = f"--uid=new --partition=scc-cpu --nodes={nodes} --time=10 --chdir=/ --output=/dev/null"
            slurm.run("sbatch", *options.split(), *qos, "--wrap=sleep 500")
        assert slurm.comes_true("squeue -h -o %r | grep -qx QOSGrpNodeLimit"), slurm.run("squeue")
        assert slurm.run("squeue", "-h", "--sort=i", "-o", "%T").split() == ["RUNNING", "PENDING"]
        assert slurm.run("sinfo", "-h", "-p", "scc-cpu", "-t", "idle", "-o", "%D") == "2\n"


def submit(slurm, user, options):
    common = f"--uid={user} --chdir=/ --output=/dev/null"
    return slurm.attempt("sbatch", *common.split(), *options.split(), "--wrap=sleep 500")


def test_queues(tmp_path):
    export = Exported(tmp_path, "LOGLEVEL 1\n", queues=QUEUES)
    with real_slurm(export.conf, export.script, users=["ann"]) as slurm:
        wishes = ["-p short -t 61", "-p old", "-p staff", "-p short,long -t 61", "-t 61", "-t 61", "-p short"]
        assert [submit(slurm, "ann", each).returncode for each in wishes] == [1, 1, 1, 0, 0, 1, 0]
        assert "bf_window=10080" in slurm.run("scontrol", "show", "config")


@needs_shared
def test_a_real_sites_queues(tmp_path):
    queues = SHARED / "workloads/torque/qmgr/fzu-print-server.txt"
    intended = {"PartitionName=gridatlas": "MaxTime=7-12:00:00", "PartitionName=d0prod": "State=INACTIVE"}
    intended |= {"part-gridatlas": "GrpJobs=1200"}
    check(read_back(Exported(tmp_path, "LOGLEVEL 1\n", "--queues", queues)), intended)


def test_a_share_tree(tmp_path):
    intended = {
        "chem": "ParentName=root Share=20 GrpTRES=cpu=8",
        "organic": "ParentName=chem Share=3",
        "organic/ann": "Share=2 MaxJobs=4 QOS=fast,normal",
        "root": "GrpJobs=30",
    }
    check(read_back(Exported(tmp_path, TREE)), intended)


def test_a_long_list_of_qos_reaches_users_from_root(tmp_path):
    names = [f"q{n:02}" for n in range(12)]
    export = Exported(
        tmp_path, "".join(f"QOSCFG[{name}] MAXJOB=1\n" for name in names) + "USERCFG[ann] ADEF=lab"
    )
    with real_slurm(export.conf, export.script) as slurm:
        held = filled_cells(slurm.tables()[1], "Account", "User")["lab/ann"]
    assert (held["QOS"].split(","), export.script.count("q10,q11")) == (["normal", *names], 1)


def test_nobody_enters_a_closed_partition(tmp_path):
    export = Exported(tmp_path, CLOSED, nodes="2x4")
    with real_slurm(export.conf, export.script, users=["ann", "bob"]) as slurm:
        tries = [(user, f"-p genome-{side}") for user in ("ann", "bob") for side in ("east", "west")]
        assert [submit(slurm, *each).returncode for each in tries] == [0, 1, 1, 1]


def test_a_reservation_under_way_admits_a_job_that_outlasts_it_and_no_other(tmp_path):
    policy = "SRCFG[r] HOSTLIST=n1 USERLIST=ann STARTTIME=0:00:00 ENDTIME=23:59:00\nUSERCFG[bob] PRIORITY=0\n"
    export = Exported(tmp_path, policy, nodes="1x2")
    with real_slurm(export.conf, export.script, users=["ann", "bob"], run_jobs=True) as slurm:
        slurm.run("sh", stdin=export.reservations)
        assert [submit(slurm, user, "-t 2-0").returncode for user in ("bob", "ann")] == [0, 0]
        assert slurm.comes_true("squeue -h -u ann -o %T | grep -qx RUNNING"), slurm.run("squeue")
        assert slurm.run("squeue", "-h", "-u", "bob", "-o", "%T") == "PENDING\n"


def test_an_urgent_class_suspends_the_other(tmp_path):
    export = Exported(tmp_path, BY_CLASS, nodes="1x2")
    with real_slurm(export.conf, export.script + newcomer(export), users=["new"], run_jobs=True) as slurm:
        submit(slurm, "new", "-p batch -n 2 -t 10")
        assert slurm.comes_true("squeue -h -o %T | grep -qx RUNNING")
        submit(slurm, "new", "-p urgent -n 2 -t 10")
        assert slurm.comes_true("squeue -h -p batch -o %T | grep -qx SUSPENDED"), slurm.run("squeue")
        time.sleep(40)  # longer than a time slice
        assert slurm.run("squeue", "-h", "--sort=i", "-o", "%T").split() == ["SUSPENDED", "RUNNING"]
