import re
from itertools import pairwise

import pytest

from tests.cli.running import document, prose, run
from tests.support import FIXTURES, SHARED, needs_shared

FOUNDING = FIXTURES / "soft-violation.toml"
BEGIN = 1_704_700_800
GOOD_TOOL_SAYS = {
    "01": [
        "QOS special has a soft limit of 1 processor (MAXPROC=1,-1)",
        "No weight can move it ahead of job B",
        "passes it: B",
    ],
    "03": ["soft limit of 4 processors (MAXPROC=4,8), and this job alone needs 8", "17 later jobs pass it"],
    "05": [
        "(MAXIJOB=3), and jobs wait1, wait2 and wait3 already fill it",
        "enough in number to fit this job now",
    ],
    "11": ["would overlap the reservation of job wide", "walltime of up to 01:50:00 (110 minutes)"],
    "15": ["needs 16 processors with feature normal, and the whole cluster has 12", "It never starts"],
    "20": [
        "14 processors are idle, but no node where it could run has 8,000 MB of memory left",
        "jobs fat1 and fat2",
    ],
}


def report(number):
    return next((FIXTURES / "gallery").glob(f"{number}-*.toml"))


def jobs_of(*arguments):
    return {job["id"]: job for job in document("explain", *arguments)["jobs"]}


@pytest.mark.parametrize("number", GOOD_TOOL_SAYS)
def test_the_ordinary_output_answers_the_report(number):
    told = prose("explain", report(number))
    assert [words for words in GOOD_TOOL_SAYS[number] if words not in told] == []


@needs_shared
@pytest.mark.parametrize("number", GOOD_TOOL_SAYS)
def test_so_it_does_for_the_report_s_own_folder(number):
    told = prose("explain", next((SHARED / "reports").glob(f"{number}-*")), "--dialect", "maui")
    assert [words for words in GOOD_TOOL_SAYS[number] if words not in told] == []


@pytest.mark.parametrize(
    ("number", "limit"), [("01", "MAXPROC=1,-1"), ("03", "MAXPROC=4,8"), ("05", "MAXIJOB=3")]
)
def test_the_line_cited_is_the_one_that_sets_the_limit(number, limit):
    (cited,) = set(re.findall(r"See \S+\.toml:(\d+)", prose("explain", report(number))))
    assert limit in report(number).read_text().splitlines()[int(cited) - 1]


@pytest.mark.parametrize(
    ("number", "words"),
    [
        ("04", "gains no queue time while it is blocked"),
        ("06", "any total below 1 is raised to 1"),
        ("12", "Standing reservation maint does not admit it"),
        ("13", "9 processors are idle, but it needs 4 on one node"),
        ("14", "with feature licensed"),
        ("17", "It ran, but was preempted by job regular"),
        ("19", "14 processors are idle, but NODEACCESSPOLICY SINGLEJOB keeps it off"),
    ],
)
def test_further_reports_are_answered(number, words):
    assert words in prose("explain", report(number))


def test_the_founding_scenario_term_by_term():
    jobs = jobs_of(FOUNDING)
    a, b = jobs["A"], jobs["B"]
    assert (a["state"], a["priority"], a["start"]) == ("waiting", 100, BEGIN + 3600)
    assert {"queuetime": 100, "qos": 100_000, "spviolation": -100_000}.items() <= a["terms"].items()
    assert {"code": "soft-limit", "file": str(FOUNDING), "line": 8}.items() <= a["reason"].items()
    assert (b["state"], b["priority"], b["reason"]) == ("running", 10, None)


def test_the_floating_partition_in_plain_words():
    told = prose("explain", FIXTURES / "floating" / "at-the-cap.toml")
    assert "Class scc-cpu may use any of 40 nodes, but QOS scc may hold only 10 at once (MAXNODE=10)" in told
    assert "Slurm calls this QOSGrpNodeLimit" in told
    assert "(10 whole nodes)" in told
    assert "It starts at 2024-01-08 09:00:00" in told


def test_a_slurm_folder_is_explained_in_slurm_s_words(tmp_path):
    (tmp_path / "slurm.conf").write_text(
        "AccountingStorageEnforce=limits\nNodeName=n[1-6] CPUs=1\nPartitionName=float Nodes=n[1-4] QOS=cap\n"
    )
    (tmp_path / "qos.txt").write_text("Name|GrpTRES\nnormal|\ncap|node=1\n")
    (tmp_path / "jobs.csv").write_text(
        "id,submit,nodes,runtime,user,class\n1,0,1,60,a,float\n2,0,1,60,a,float\n"
    )
    told = prose("explain", tmp_path)
    assert "Partition float may use any of 4 nodes, but QOS cap may hold only 1 at once" in told
    assert jobs_of(tmp_path)["2"]["reason"]["slurm"] == "QOSGrpNodeLimit"


@pytest.mark.parametrize("at", [str(BEGIN + 3600), "2024-01-08T09:00:59", "1h", "Mon 09:00"])
def test_at_picks_the_last_poll(at):
    states = {id: job["state"] for id, job in jobs_of(report("03"), "--at", at).items()}
    assert (states["s01"], states["s07"], states["wide"]) == ("finished", "running", "waiting")
    assert "s08" not in states


def test_one_job_s_periods_cover_its_whole_wait():
    (job,) = jobs_of(report("05"), "--job", "small").values()
    periods = job["periods"]
    assert (periods[0]["start"], periods[-1]["end"]) == (BEGIN + 300, BEGIN + 7800)
    assert all(first["end"] == second["start"] for first, second in pairwise(periods))
    assert periods[0]["reason"]["code"] == "idle-limit"


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--job", "nobody"], "there is no job 'nobody'"),
        (["--job", "small", "--at", "1m"], "first sees job small at 2024-01-08 08:05:00"),
        (["--at", "2001-01-01"], "the simulation begins at"),
        (["--at", "teatime"], "is not a time"),
    ],
)
def test_a_question_with_no_answer_is_refused(options, words):
    result = run("explain", report("05"), *options)
    assert result.exit_code == 2
    assert words in result.stderr


@pytest.fixture
def snapshot(tmp_path):
    (tmp_path / "moab.cfg").write_text("QUEUETIMEWEIGHT 1\n")
    (tmp_path / "nodes.csv").write_text("name,procs\nn1,4\n")
    (tmp_path / "jobs.csv").write_text(
        "id,submit,procs,walltime,recorded_start,recorded_priority,state,as_of,recorded_reason\n"
        "1.pbs,0,3,9000,0,,running,6000,\n"
        "2.pbs,0,4,600,,100,waiting,6000,\n"
        "3.pbs,3000,4,600,,999,waiting,6000,\n"
        "4.pbs,5400,1,600,,10,waiting,6000,out of credits\n"
    )
    return tmp_path


def test_a_snapshot_sets_moab_s_priority_beside_ours(snapshot):
    jobs = jobs_of(snapshot)
    assert [(job["priority"], job["priority_disagrees"]) for job in (jobs["2.pbs"], jobs["3.pbs"])] == [
        (100, False),
        (50, True),
    ]
    assert "disagrees with the scheduler's own for 1 of 3 waiting jobs (3)" in prose("explain", snapshot)
    assert "should start at 1970-01-01 02:30:00" in prose("explain", snapshot, "--job", "2")


def test_a_snapshot_job_that_could_start_is_held_by_something_unseen(snapshot):
    assert [id for id, job in jobs_of(snapshot).items() if job["held_unseen"]] == ["4.pbs"]
    assert "Something that moabsim cannot see holds these back" in prose("explain", snapshot)
    assert "something that moabsim cannot see holds it back" in prose("explain", snapshot, "--job", "4")


def test_a_snapshot_is_counted_as_listed_and_quotes_the_listing(snapshot):
    told = prose("explain", snapshot)
    assert "1 running, 3 waiting, 1 of 4 processors idle" in told
    assert "THE LISTING SAYS 4 1 10 10 1970-01-01 01:30:00 out of credits" in told
    assert 'The listing says: "out of credits"' in prose("explain", snapshot, "--job", "4")
    assert jobs_of(snapshot, "--at", "6300")["4.pbs"]["reason"]["code"] == "stuck"


def test_the_wait_of_a_job_that_can_never_start_ends_in_that_reason(snapshot):
    (snapshot / "nodes.csv").write_text("name,procs,state\nn1,3,\nn2,4,down\n")
    (job,) = jobs_of(snapshot, "--job", "2").values()
    assert [period["reason"]["code"] for period in job["periods"]] == ["before-simulation", "never-fits"]
    assert job["reason"]["message"].endswith(
        "has 3. That leaves out 1 node that is down, and is taken to stay so."
    )


@pytest.mark.parametrize("dialect", ["moab", "maui"])
@pytest.mark.parametrize(
    ("running", "start"),
    [
        ("4,9000,", 9000),  # no hosts
        ("4,9000,elsewhere=4", 9000),  # on an unknown node
        ("4,9000,n2=4", 6000),  # on a node that is down
        ("9,9000,n1=9", 9000),  # overbooking its node
        ("4,60,n1=4", 6030),  # past its walltime
    ],
)
def test_a_running_job_that_does_not_fit_the_listing_still_runs(snapshot, dialect, running, start):
    (snapshot / "nodes.csv").write_text("name,procs,state\nn1,4,\nn2,4,down\n")
    (snapshot / "jobs.csv").write_text(
        "id,submit,recorded_start,state,as_of,procs,walltime,hosts\n"
        f"odd,0,0,running,6000,{running}\nnext,5990,,,6000,4,600,\n"
    )
    jobs = jobs_of(snapshot, "--dialect", dialect, "--poll", "30")
    assert (jobs["odd"]["state"], jobs["next"]["start"]) == ("running", start)


def test_a_log_given_with_a_snapshot_supplies_fairshare_usage():
    site = FIXTURES / "site"
    fairshare = ["FSPOLICY DEDICATEDPS", "FSWEIGHT 1", "FSUSERWEIGHT 1", "USERCFG[DEFAULT] FSTARGET=20"]
    source = [
        site / "moab.cfg",
        "--nodes",
        site / "pbsnodes.txt",
        "--jobs",
        site / "qstat.txt",
        "--job",
        "1034",
    ]
    source += [word for line in fairshare for word in ("--set", line)]
    (alone,), (with_log,) = (
        jobs_of(*source).values(),
        jobs_of(*source, "--jobs", site / "accounting").values(),
    )
    assert with_log["terms"]["fsuser"] < alone["terms"]["fsuser"] == 20  # eli has run jobs only in the log


def test_a_job_keeps_to_the_partition_that_it_asks_for_if_a_node_is_in_it(tmp_path):
    site = FIXTURES / "site"
    asking = "Job Id: 1033.head.example.org\n    Resource_List.partition = big\n"
    listing = (site / "qstat.txt").read_text().replace("Job Id: 1033.head.example.org\n", asking)
    (tmp_path / "qstat.txt").write_text(listing)
    source = [site / "moab.cfg", "--nodes", site / "pbsnodes.txt", "--jobs", tmp_path / "qstat.txt"]
    source += ["--job", "1033", "--set", "USERCFG[ada] MAXPROC=99"]
    assert "No node is known to be in the partition asked for by 1 job (big)" in prose("explain", *source)
    assert jobs_of(*source)["1033.head.example.org"]["reason"]["code"] == "next-poll"
    (job,) = jobs_of(*source, "--set", "NODECFG[c01] PARTITION=big").values()
    assert job["reason"]["code"] == "wrong-kind"
    assert "within one partition that it may use (big)" in job["reason"]["message"]


def test_each_move_of_a_reservation_is_told():
    told = prose("explain", report("10"), "--job", "wide")
    assert len(set(re.findall(r"it has a reservation for (\S+ \S+)", told))) == 3
    assert told.count("reservation lost") == 2
