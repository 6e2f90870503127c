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
    assert "On an empty cluster it would start at once" in told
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


def test_with_no_jobs_the_owner_is_told_of_no_idle_node_and_no_unconditional_start(busy):
    asked = "explain", busy / "moab.cfg", "--nodes", "2x4", "--mail", "--try"
    assert "On an empty cluster it would start at once. There it would run" in prose(*asked, "procs=2")
    told = prose(*asked, "procs=5 ppn=5")
    assert "idle" not in told
    assert "On an empty cluster, it would start with any one of these:" in told


def _listing(folder, *partitions):
    """Job n runs on node n, in the nth partition. The last node is idle, and like the one before it."""
    (folder / "moab.cfg").write_text("QUEUETIMEWEIGHT 1\n")
    (folder / "nodes.csv").write_text("name,procs\nn0,4\nn1,4\nn2,8\nn3,8\n")
    (folder / "qstat.txt").write_text(
        "".join(
            f"Job Id: {n}.head\n    Job_Owner = ann@head\n    job_state = R\n    queue = batch\n"
            f"    qtime = Fri Apr 24 10:00:00 2020\n    start_time = Fri Apr 24 10:00:00 2020\n"
            f"    exec_host = n{n}/0-3\n    Resource_List.nodes = 1:ppn=4\n"
            f"    Resource_List.walltime = 01:00:00\n    Resource_List.partition = {partition}\n\n"
            for n, partition in enumerate(partitions)
        )
    )
    return folder / "moab.cfg", "--nodes", folder / "nodes.csv", "--jobs", folder / "qstat.txt"


def test_where_every_job_has_a_partition_a_tried_job_gets_the_commonest(tmp_path):
    source = _listing(tmp_path, "plain", "plain", "big")
    told = prose("explain", *source, "--try", "procs=4 walltime=1h")
    assert "In partition plain, it could run on 2 of the 4 nodes" in told
    assert "It would have to wait" in told
    job = jobs_of(*source, "--try", "procs=4 walltime=1h partition=big")["try"]
    assert (job["state"], job["class"] or "") == ("running", "")
    result = run("explain", *source, "--try", "partition=batch")
    assert result.exit_code == 2
    assert "no node is known to be in partition batch" in result.stderr


def test_local_times_of_an_unknown_zone_are_not_called_utc(tmp_path):
    asked = "explain", *_listing(tmp_path, "plain"), "--job", "0"
    assert "2020-04-24 10:00:00. Times are in the cluster's local time." in prose(*asked, "--mail")
    assert "times in the cluster's local time" in prose(*asked)
    assert "Times are in UTC." in prose(*asked, "--mail", "--tz", "UTC")


def test_each_of_several_outages_names_its_node(tmp_path):
    site(tmp_path, running("a", "n3=4"), waiting("b", 8, waited=60), nodes="n1,4,\nn2,4,\nn3,4,")
    events = [
        f"--events=down start={NOW - HOUR} end={NOW + n * HOUR} nodes=n{n} name={name}"
        for n, name in ((1, "down"), (2, "offline"))
    ]
    told = prose("explain", tmp_path, *events, "--job", "b", "--mail")
    assert "The outage of n1 lasts from 1970-04-10 23:00:00 to 1970-04-11 01:00:00." in told
    assert "The outage of n2 (offline) lasts from 1970-04-10 23:00:00 to 1970-04-11 02:00:00." in told


_SIX_OF_EIGHT_IN_USE = {
    "pbsnodes": "n1\n  state = free\n  np = 8\n  jobs = 0-3,6/17.head, 7/18.head\n",
    "pbsnodes -x": "<Data><Node><name>n1</name><np>8</np><jobs>0-5/17.head</jobs></Node></Data>",
    "PBS Pro": "n1\n  state = free\n  resources_available.ncpus = 8\n  resources_assigned.ncpus = 6\n",
    "checknode": "node n1\n\nState: Running\nConfigured Resources: PROCS: 8  MEM: 8G\n"
    "Dedicated  Resources: PROCS: 6  MEM: 6G\n",
    "checknode --xml": '<Data><node NODEID="n1" NODESTATE="Running" RCPROC="8" RAPROC="2"></node></Data>',
    "scontrol": "NodeName=n1 CPUAlloc=6 CPUTot=8 RealMemory=8192 AllocMem=6144 State=MIXED\n",
}


@pytest.mark.parametrize("listing", _SIX_OF_EIGHT_IN_USE)
def test_with_no_jobs_what_the_node_listing_shows_in_use_is_counted(busy, listing):
    (nodes := busy / "listing").write_text(_SIX_OF_EIGHT_IN_USE[listing])
    asked = "explain", busy / "moab.cfg", "--nodes", nodes, "--try"
    assert "6 of 8 processors in use, and what is free has room" in prose(*asked, "procs=2 mem=2gb")
    told = prose(*asked, "procs=3")
    assert ("what is free has no room" in told, "taken to be idle" in told) == (True, False)
    shows_memory = listing in ("checknode", "scontrol")
    assert ("has no room" if shows_memory else "memory is not counted") in prose(*asked, "procs=1 mem=3gb")


def test_a_node_in_use_has_no_room_where_jobs_do_not_share_nodes(busy):
    (nodes := busy / "listing").write_text(_SIX_OF_EIGHT_IN_USE["pbsnodes"])
    asked = "explain", busy / "moab.cfg", "--nodes", nodes, "--try", "procs=1"
    assert "has no room" in prose(*asked, "--set", "NODEACCESSPOLICY SINGLEJOB")


def test_the_size_of_a_slurm_partition_is_not_told_as_a_setting(tmp_path):
    (tmp_path / "slurm.conf").write_text("NodeName=n[1-2] CPUs=24\nPartitionName=p Nodes=ALL Default=YES\n")
    told = prose("explain", tmp_path, "--try", "procs=50")
    assert "takes only jobs of at most 48 processors (all its CPUs)" in told
    assert "its largest node partition p at most 24 processors per node /" in told
