import re

import pytest

from tests.cli.running import document, prose, run
from tests.explain.support import DAY, HOUR, jobs_of, running, site, waiting

POLICY = """
SRCFG[annika-lab] PERIOD=INFINITY HOSTLIST=n2 USERLIST=annika
GROUPCFG[DEFAULT] MAXJOB=1
USERCFG[bob] MAXPROC=5
"""


@pytest.mark.parametrize(
    "asked", [("--user", "bob"), ("--job", "7003"), ("--try", "user=bob procs=2 walltime=1h")]
)
def test_a_mail_names_no_file_no_other_user_and_none_of_their_jobs(tmp_path, asked):
    remark = "cannot start after 7001.head of annika; see /var/spool/moab/log"
    rows = [running("7001.head", "n1=3", user="annika"), running("7002.head", "n1=1", user="bob")]
    rows += [waiting(f"700{n}.head", n, waited=HOUR) for n in range(3, 9)]
    site(tmp_path, *rows, waiting("7009.head", 1, waited=DAY, recorded_reason=remark), policy=POLICY)
    assert {"annika", "moab.cfg"} <= set(re.findall(r"annika|moab\.cfg", prose("explain", tmp_path, *asked)))
    mail = run("explain", tmp_path, *asked, "--mail").stdout
    assert mail.startswith("Your job")
    assert re.findall(r"annika|7001|moab\.cfg|/var|/tmp", mail) == []


def test_a_mail_keeps_the_owner_s_own_jobs(tmp_path):
    rows = running("7001", "n1=4"), running("7002", "n2=4", user="bob"), waiting("7003", 4, waited=HOUR)
    assert "held by your job 7002, and another job" in prose(
        "explain", site(tmp_path, *rows), "--job", "7003", "--mail"
    )


def test_only_the_notices_that_bear_on_the_job_are_shown_until_all_are_asked_for(tmp_path):
    policy = "USERCFG[bob] NOSUCHA=1\nUSERCFG[ann] NOSUCHB=1"
    site(tmp_path, running("a", "n1=4 n2=4"), waiting("w", 4, waited=HOUR), policy=policy)
    few, every = (prose("explain", tmp_path, "--job", "w", *more) for more in ((), ("--all",)))
    assert few.startswith("Job w ")
    assert [(name in few, name in every) for name in ("NOSUCHA", "NOSUCHB")] == [(True, True), (False, True)]


@pytest.mark.parametrize(("dialect", "printed"), [("moab", 137), ("maui", 136)])
def test_moab_rounds_the_priority_that_it_prints(tmp_path, dialect, printed):
    site(tmp_path, running("a", "n1=4 n2=4"), waiting("w", 4, waited=136 * 60 + 48))
    assert jobs_of(tmp_path, "--dialect", dialect, "--poll", "0")["w"]["priority"] == printed


def test_a_job_that_no_node_ever_takes_is_told_the_longest_limit(tmp_path):
    policy = "SRCFG[a] HOSTLIST=n1 PERIOD=INFINITY MAXTIME=24:00:00\n"
    policy += "SRCFG[b] HOSTLIST=n2 PERIOD=INFINITY MAXTIME=168:00:00"
    site(tmp_path, running("busy", "n2=4"), waiting("w", 1, waited=60, walltime=200 * HOUR), policy=policy)
    assert "can have a walltime of at most 7:00:00:00" in prose("explain", tmp_path, "--job", "w")


def test_a_job_that_maui_requeued_needlessly_is_told_so(tmp_path):
    (tmp_path / "maui.cfg").write_text(
        "PREEMPTPOLICY REQUEUE\nQOSWEIGHT 1\nQOSCFG[hi] QFLAGS=PREEMPTOR PRIORITY=999\n"
        "QOSCFG[lo] QFLAGS=PREEMPTEE\nUSERCFG[DEFAULT] QLIST=hi,lo\n"
    )
    rows = "".join(f"lo{n},0,1,9000,lo\n" for n in range(3))
    (tmp_path / "jobs.csv").write_text(f"id,submit,procs,walltime,qos\n{rows}hi,600,2,600,hi\n")
    source = tmp_path / "maui.cfg", "--nodes", "4x1", "--jobs", tmp_path / "jobs.csv"
    events = document("explain", *source, "--job", "hi")["jobs"][0]["preemptions"]
    (needless,) = (event["victim"] for event in events if event["needless"])
    assert "Maui requeued it for job hi, which was needless" in prose("explain", *source, "--job", needless)
    assert "Maui requeues 1 job more than the preemptor needed" in prose("explain", *source)
    assert "needless" not in prose("explain", *source, "--dialect", "moab", "--job", "hi")


def test_a_preemptor_that_maui_starts_a_poll_late_is_behind_nobody(tmp_path):
    (tmp_path / "maui.cfg").write_text(
        "PREEMPTPOLICY REQUEUE\nQOSWEIGHT 1\nSYSCFG QLIST=lo,hi\nQOSCFG[lo] QFLAGS=PREEMPTEE\n"
        "QOSCFG[hi] QFLAGS=PREEMPTOR PRIORITY=999\n"
    )
    (tmp_path / "jobs.csv").write_text(
        "id,submit,procs,walltime,qos\na,0,2,9000,lo\nb,0,2,9000,lo\nh,600,4,600,hi\n"
    )
    told = prose(
        "explain", tmp_path / "maui.cfg", "--nodes", "1x4", "--jobs", tmp_path / "jobs.csv", "--job", "h"
    )
    assert "It has just preempted jobs a and b, and fits now, but waits for the next poll" in told
    assert "Maui requeued jobs" in told
    assert "and then did not start it" in told


@pytest.mark.parametrize(
    "policy",
    [
        "CLASSCFG[c] REQUIREDUSERLIST=zqone,zqtwo",
        "SRCFG[zqone-lab] PERIOD=INFINITY HOSTLIST=ALL USERLIST=zqone",
    ],
)
def test_a_mail_names_no_user_whom_only_an_access_list_knows(tmp_path, policy):
    asked = "explain", site(tmp_path, waiting("w", 1, waited=0), policy=policy), "--try", "user=bob class=c"
    assert "zqone" in prose(*asked)
    assert "zq" not in prose(*asked, "--mail")
