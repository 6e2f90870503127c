import csv
import io

import pytest

from tests.cli.running import document, prose, run
from tests.explain.support import DAY, HOUR, NOW, codes, jobs_of, ran, running, site, waiting
from tests.support import SHARED, needs_shared


def test_jobs_that_fit_the_same_idle_node_are_all_stuck_and_hold_nothing(tmp_path):
    stuck = [waiting(f"old{n}", n, waited=60 * DAY, walltime=48 * HOUR) for n in (3, 4)]
    site(tmp_path, running("a", "n1=4"), *stuck, waiting("wide", 8, waited=HOUR))
    jobs = jobs_of(tmp_path)
    assert codes(tmp_path) == {"old3": "stuck", "old4": "stuck", "wide": "resources"}
    assert (jobs["old3"]["state"], jobs["old3"]["start"], jobs["old3"]["priority"]) == (
        "waiting",
        None,
        86_400,
    )
    assert (jobs["wide"]["reason"]["jobs"], jobs["wide"]["start"]) == (["a"], NOW + 9 * HOUR)
    assert document("explain", tmp_path)["idle_procs"] == 4


def test_a_job_just_submitted_waits_for_the_poll_and_counts_against_no_limit(tmp_path):
    fresh = [waiting(id, 1, waited=waited) for id, waited in (("first", 20), ("second", 10))]
    site(tmp_path, running("a", "n1=4"), *fresh, policy="USERCFG[bob] MAXJOB=1")
    jobs = jobs_of(tmp_path)
    assert codes(tmp_path) == {"first": "next-poll", "second": "priority"}
    assert [(job["rank"], job["start"]) for job in (jobs["first"], jobs["second"])] == [
        (1, NOW),
        (2, NOW + HOUR),
    ]


@pytest.mark.parametrize(("ended_ago", "code"), [(10, "next-poll"), (HOUR, "stuck")])
def test_a_job_is_not_stuck_if_its_node_has_only_just_come_free(tmp_path, ended_ago, code):
    over = ran("over", NOW - DAY, NOW - DAY, DAY - ended_ago, "n2=4")
    site(tmp_path, running("a", "n1=4"), over, waiting("next", 4, waited=5 * HOUR))
    assert codes(tmp_path) == {"next": code}


@pytest.mark.parametrize(
    ("more", "policy", "code"),
    [
        ({"waited": 74 * DAY, "walltime": 20 * HOUR}, "", "stuck"),  # first in line, so never backfilled past
        ({"waited": 2 * DAY}, "", "stuck"),
        ({"waited": 2 * HOUR, "recorded_reason": "server rejected request"}, "", "stuck"),
        ({"waited": 2 * HOUR}, "", "resources"),
        ({"waited": 2 * DAY, "walltime": 20 * HOUR}, "", "resources"),
        ({"waited": 2 * DAY}, "USERCFG[DEFAULT] MAXJOB=1", "resources"),  # its user may have had a job then
        ({"waited": 2 * DAY}, "USERCFG[ann] PRIORITY=99999", "resources"),
    ],
)
def test_on_a_full_cluster_a_job_is_stuck_only_on_evidence(tmp_path, more, policy, code):
    site(tmp_path, running("a", "n1=4"), waiting("w", 4, **more), policy=policy, nodes="n1,4,")
    assert codes(tmp_path) == {"w": code}
    assert ("No start can be promised" in prose("explain", tmp_path, "--job", "w")) == (code == "stuck")


def test_a_job_that_only_a_change_would_start_is_not_stuck(tmp_path):
    site(
        tmp_path,
        running("a", "n1=4", user="bob"),
        waiting("w", 4, waited=DAY),
        policy="USERCFG[bob] MAXJOB=1",
    )
    raised = (tmp_path, "--set", "USERCFG[bob] MAXJOB=2")
    assert (codes(tmp_path), jobs_of(*raised)["w"]["start"]) == ({"w": "hard-limit"}, NOW)
    assert prose("explain", *raised).startswith("This is a what-if")


def test_a_limit_given_with_set_explains_a_stuck_job(tmp_path):
    site(tmp_path, running("a", "n1=4", user="bob"), waiting("w", 4, waited=DAY))
    assert codes(tmp_path) == {"w": "stuck"}
    assert codes(tmp_path, "--set", "USERCFG[bob] MAXJOB=1") == {"w": "hard-limit"}


def test_a_node_that_no_user_gets_is_taken_to_be_closed(tmp_path):
    many = [waiting(f"w{n}", 4, waited=5 * HOUR - n, user=f"u{n}") for n in range(10)]
    site(tmp_path, running("a", "n1=4"), *many, waiting("forgotten", 4, waited=60 * DAY))
    jobs = jobs_of(tmp_path)
    assert codes(tmp_path) == {"forgotten": "stuck"} | {f"w{n}": "nodes-seem-closed" for n in range(10)}
    assert [jobs[id]["start"] for id in ("w0", "w1")] == [NOW + 9 * HOUR, NOW + 10 * HOUR]
    assert "1 idle node (n2) seems closed" in prose("explain", tmp_path)


@pytest.mark.parametrize(("nodes", "code"), [(2, "hosts-unknown"), (3, "stuck")])
def test_with_no_hosts_a_job_is_stuck_only_if_it_fits_wherever_the_others_run(tmp_path, nodes, code):
    halves = [running(id, "n1=2").replace("n1=2", "") for id in "ab"]
    listed = "\n".join(f"n{n},4," for n in range(nodes))
    site(tmp_path, *halves, waiting("w", 4, ppn=4, waited=HOUR), nodes=listed)
    assert codes(tmp_path) == {"w": code}


def test_a_log_shows_how_jobs_with_no_hosts_came_to_be_spread(tmp_path):
    over = ran("over", NOW - 9 * HOUR, NOW - 9 * HOUR, 5 * HOUR, "n1=2")
    halves = [
        running(id, "n1=2", since=hours * HOUR).replace("n1=2", "") for id, hours in (("a", 8), ("b", 7))
    ]
    site(tmp_path, over.replace("n1=2", ""), *halves, waiting("w", 4, ppn=4, waited=HOUR))
    assert codes(tmp_path) == {"w": "wrong-kind"}


def test_every_idle_node_is_accounted_for(tmp_path):
    nodes = "busy,4,big\nr1,4,big\nr2,4,\nplain,4,\nother,4,big\nsmall,2,big\nfine,4,big"
    policy = "SRCFG[debug] PERIOD=INFINITY HOSTLIST=r1,r2 CLASSLIST=debug\nNODECFG[other] PARTITION=far\n"
    policy += "".join(
        f"NODECFG[{name}] PARTITION=near\n" for name in ("busy", "r1", "r2", "plain", "small", "fine")
    )
    rows = running("a", "busy=4"), waiting("w", 8, ppn=4, waited=HOUR, features="big")
    site(tmp_path, *rows, policy=f"{policy}USERCFG[bob] PLIST=near", nodes=nodes)
    assert {group["why"]: group["nodes"] for group in jobs_of(tmp_path, "--job", "w")["w"]["idle"]} == {
        "reserved": ["r1", "r2"],
        "features": ["plain"],
        "partition": ["other"],
        "shape": ["small"],
        "open": ["fine"],
    }
    told = prose("explain", tmp_path, "--job", "w")
    assert (
        "6 nodes are idle: 2 are reserved for debug, 1 lacks a feature that it needs (big), 1 is in" in told
    )


def test_the_queue_opens_with_a_count_by_cause_and_can_be_cut_to_one_user(tmp_path):
    rows = [waiting(f"w{n}", 4, waited=HOUR) for n in range(50)]
    site(tmp_path, running("a", "n1=4 n2=4"), *rows, waiting("c", 9, waited=HOUR, user="cy"))
    told = prose("explain", tmp_path)
    assert "Why 51 jobs wait: JOBS PROCS CAUSE 50 200 waits for processors 1 9 never fits" in told
    assert ("w49" in told, "w49" in prose("explain", tmp_path, "--all")) == (False, True)
    assert list(jobs_of(tmp_path, "--user", "cy")) == ["c"]
    assert "users with jobs here: ann, bob and cy" in run("explain", tmp_path, "--user", "nobody").stderr


def test_a_start_is_unknown_behind_a_stuck_job_and_never_comes_in_a_circle(tmp_path):
    rows = [("stuck", ""), ("a", "stuck"), ("b", "a"), ("c", "d"), ("d", "c")]
    table = "".join(f"{id},0,1,60,{NOW},{f'afterok:{other}' if other else ''}\n" for id, other in rows)
    (site(tmp_path) / "jobs.csv").write_text(f"id,submit,procs,walltime,as_of,depend\n{table}")
    assert "When it starts is unknown" in prose("explain", tmp_path, "--job", "b")
    assert "It never starts" in prose("explain", tmp_path, "--job", "c")


def test_hosts_are_in_json_and_csv(tmp_path):
    site(tmp_path, running("a", "n1=1 n2=3"), waiting("w", 8, waited=HOUR))
    rows = csv.DictReader(io.StringIO(run("explain", tmp_path, "--format", "csv").stdout))
    assert [(row["state"], row["hosts"]) for row in rows] == [("running", "n1=1 n2=3"), ("waiting", "")]
    assert [job["hosts"] for job in jobs_of(tmp_path).values()] == [{"n1": 1, "n2": 3}, {}]


@needs_shared
def test_no_reason_on_the_leuven_snapshot_blames_a_stuck_job(tmp_path):
    torque = SHARED / "workloads" / "torque"
    files = (
        "--nodes",
        torque / "pbsnodes/leuven-genius.txt.gz",
        "--jobs",
        torque / "qstat/leuven-genius-f.txt.gz",
    )
    jobs = jobs_of(site(tmp_path) / "moab.cfg", *files)
    stuck = {id for id, job in jobs.items() if job["held_unseen"]}
    assert sum(job["state"] == "running" for job in jobs.values()) == 179
    assert not stuck & {id for job in jobs.values() if job["reason"] for id in job["reason"]["jobs"]}
    assert {job["start"] for job in jobs.values() if "AM request" in (job["recorded_reason"] or "")} == {None}
