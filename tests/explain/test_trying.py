from random import Random

import pytest

from tests.cli.running import prose, run
from tests.explain.support import HOUR, NOW, jobs_of, running, site, waiting
from tests.support import FIXTURES

POLICY = "QOSCFG[high] PRIORITY=9000\nQOSCFG[secret] PRIORITY=9999\nUSERCFG[DEFAULT] QLIST=high MAXPROC=8\n"
POLICY += "CLASSCFG[short] MAX.WCLIMIT=1:00:00"


@pytest.fixture
def busy(tmp_path):
    """Node n2 is idle, and kept for `wide` from two hours on."""
    rows = running("a", "n1=4", walltime=3 * HOUR), waiting("wide", 8, waited=HOUR, walltime=5 * HOUR)
    return site(tmp_path, *rows, policy=POLICY)


def tried(source, job):
    return jobs_of(source, "--try", job)["try"]


def test_a_job_that_fits_starts_at_once(busy):
    job = tried(busy, "user=ann procs=2 walltime=1h")
    assert (job["state"], job["start"], job["hosts"], job["suitable_nodes"]) == ("running", NOW, {"n2": 2}, 2)
    assert [(each["name"], each["hard"], each["in_use"]) for each in job["limits"]] == [("MAXPROC", 8, 4)]


def test_the_longest_walltime_that_starts_now_and_only_a_qos_that_is_granted(busy):
    job = tried(busy, "user=cy procs=4 walltime=4h")
    assert job["start"] == NOW + 7 * HOUR
    assert job["sooner"] == [{"change": "walltime=7200", "start": NOW}, {"change": "qos=high", "start": NOW}]


def test_a_job_that_is_too_long_for_its_class_is_told_what_would_be_taken(busy):
    job = tried(busy, "user=cy class=short walltime=90m")
    assert (job["reason"]["code"], job["start"]) == ("job-size-limit", None)
    assert {"change": "walltime=3600", "start": NOW} in job["sooner"]


@pytest.mark.parametrize("seed", range(4))
def test_each_change_can_be_added_as_it_stands_and_gives_its_start(tmp_path, seed):
    rng = Random(seed)
    rows = [
        running(f"r{n}", f"n{n}={rng.randint(1, 4)}", walltime=rng.randint(2, 9) * HOUR) for n in range(4)
    ]
    rows += [waiting(f"w{n}", rng.randint(13, 16), waited=HOUR, user=f"u{n}") for n in range(2)]
    site(
        tmp_path, *rows, policy=POLICY.replace("MAXPROC=8", ""), nodes="\n".join(f"n{n},4," for n in range(4))
    )
    asked = (
        f"user=cy walltime=20h {rng.choice(['nodes=3 ppn=2', 'procs=7', 'nodes=1:ppn=4', 'nodes=2 procs=6'])}"
    )
    job = tried(tmp_path, asked)
    assert job["sooner"]
    for each in job["sooner"]:
        assert tried(tmp_path, f"{asked} {each['change']}")["start"] == each["start"] < job["start"]


def test_a_submitted_job_gets_its_changes_too():
    report = FIXTURES / "gallery" / "11-idle-node-held-for-wide-job.toml"
    assert jobs_of(report, "--job", "long")["long"]["sooner"] == [
        {"change": "walltime=6600", "start": 1_704_701_400}
    ]


def test_with_no_jobs_the_cluster_is_empty_and_an_unknown_class_is_doubted(busy):
    told = prose("explain", busy / "moab.cfg", "--nodes", "2x4", "--try", "class=shrot procs=8 walltime=2h")
    assert "It would start at once" in told
    assert "would be accepted only if its queue exists" in told
    assert "all 8 processors are taken to be idle" in told


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--try", "prcs=8"], "did you mean procs?"),
        (["--try", "procs=8", "--job", "a"], "give --job or --try, not both"),
        (["--try", "submit=5"], "cannot be submitted before the moment explained"),
        (["--try", ""], "--try describes no job"),
        (["--forecast"], "a forecast needs a queue listing, and a log"),
        (["--mail"], "--mail is for one owner"),
    ],
)
def test_a_question_that_cannot_be_answered_is_refused(busy, options, words):
    result = run("explain", busy, *options)
    assert (result.exit_code, words in result.stderr) == (2, True)


def test_a_start_that_preemption_throws_away_is_not_a_sooner_one(tmp_path):
    policy = "QOSWEIGHT 1\nSYSCFG QLIST=lo\nUSERCFG[boss] QLIST=hi\nQOSCFG[lo] QFLAGS=PREEMPTEE\n"
    site(tmp_path, policy=f"{policy}QOSCFG[hi] QFLAGS=PREEMPTOR PRIORITY=999", nodes="n1,1,")
    (tmp_path / "jobs.csv").write_text(
        "id,submit,procs,walltime,qos,user\na,0,1,9000,lo,ann\nh,630,1,600,hi,boss\n"
    )
    job = jobs_of(tmp_path, "--job", "a")["a"]
    assert (job["start"], job["sooner"]) == (1230, [{"change": "walltime=600", "start": 0}])
