import pytest

from tests.cli.running import document, prose
from tests.explain.support import HOUR, jobs_of, ran, site
from tests.support import SHARED, needs_shared


@pytest.fixture
def log(tmp_path):
    """Node n2 is out of use until hour 3, and job `late` waits beside it."""
    return site(
        tmp_path,
        ran("long", 0, 5, 9 * HOUR, "n1=4"),
        ran("late", HOUR, 3 * HOUR, 2 * HOUR, "n2=4", user="bob"),
        ran("next", 2 * HOUR, 5 * HOUR + 20, HOUR, "n2=4", user="cy"),
    )


def periods(job):
    return [(each["start"], each["end"], each["reason"]["code"]) for each in job["periods"]]


def test_a_wait_that_the_policy_does_not_explain_is_told_as_recorded(log):
    job = jobs_of(log, "--job", "late")["late"]
    assert (job["state"], job["start"], job["hosts"]) == ("waiting", 3 * HOUR, {"n2": 4})
    assert periods(job) == [(HOUR, 3 * HOUR, "unexplained")]
    told = prose("explain", log, "--job", "late")
    assert "It really waited 2 h" in told
    assert "Nothing ran on n2 at the time" in told


def test_reasons_come_from_the_true_state_and_a_launch_delay_is_no_period(log):
    job = jobs_of(log, "--job", "next")["next"]
    assert periods(job) == [(2 * HOUR, 3 * HOUR, "unexplained"), (3 * HOUR, 5 * HOUR + 20, "resources")]
    assert job["periods"][1]["reason"]["jobs"] == ["long", "late"]
    assert jobs_of(log, "--job", "long")["long"]["reason"]["code"] == "next-poll"


def test_a_known_outage_explains_the_wait(log):
    job = jobs_of(log, "--job", "late", "--events", "down nodes=n2 end=1970-01-01T03:00")["late"]
    assert periods(job) == [(HOUR, 3 * HOUR, "outage")]


@pytest.mark.parametrize("change", [("--set", "XFACTORWEIGHT 1"), ("--mode", "soft-first")])
def test_with_a_change_it_is_a_what_if_that_keeps_the_record_beside_it(log, change):
    found = document("explain", log, "--job", "late", *change)
    assert (found["basis"], found["jobs"][0]["start"], found["jobs"][0]["recorded_start"]) == (
        "what-if",
        HOUR,
        3 * HOUR,
    )
    told = prose("explain", log, "--job", "late", *change)
    assert told.startswith("This is a what-if")
    assert "It really started at 1970-01-01 03:00:00" in told


def test_a_job_is_tried_from_the_true_state(log):
    # Left to the policy from the beginning, n2 would be free at hour 4.
    job = jobs_of(log, "--try", "procs=4 walltime=1h", "--at", 4 * HOUR + 60)["try"]
    assert (job["reason"]["jobs"], job["start"]) == (["long", "late"], 6 * HOUR)


@needs_shared
def test_the_worst_wait_of_g0rg0n():
    torque = SHARED / "workloads" / "torque"
    files = "--nodes", torque / "nodes/g0rg0n", "--jobs", torque / "accounting/g0rg0n"
    told = prose("explain", SHARED / "configs/sites/maui-g0rg0n.cfg", *files, "--job", "80")
    assert "It really waited 4 h 22 min" in told
    assert "Nothing ran on csg10 and csg17" in told


def test_the_moment_chosen_is_one_of_real_queueing_and_not_of_slow_launches(tmp_path):
    prompt = [ran(f"p{n}", 0, 5, 60, "n1=1") for n in range(3)]
    assert (
        document("explain", site(tmp_path, *prompt, ran("late", HOUR, 3 * HOUR, 60, "n2=4")))["time"] == HOUR
    )
