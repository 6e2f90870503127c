import pytest

from tests.cli.running import run
from tests.support import FIXTURES, SHARED, needs_shared

FOUNDING = FIXTURES / "soft-violation.toml"


@pytest.fixture
def case(tmp_path):
    (tmp_path / "moab.cfg").write_text("RMPOLLINTERVAL 60\nUSERCFG[DEFAULT] MAXJOB=1\n")
    (tmp_path / "nodes.csv").write_text("name,procs\nn1,2\n")
    (tmp_path / "jobs.csv").write_text("id,submit,procs,runtime,user\na,0,1,60,u\nb,0,1,60,u\nc,0,3,60,v\n")
    return tmp_path


def test_a_scenario_passes_in_each_mode():
    result = run("test", FOUNDING)
    assert (result.exit_code, result.stdout.splitlines()[-1]) == (0, "2 passed")


def test_a_failure_shows_expected_beside_actual_and_why():
    result = run("test", FOUNDING, "--set", "QOSCFG[special] MAXPROC=1")
    assert result.exit_code == 1
    assert "expected A before B actual A never starts why A: QOS special has a hard limit" in " ".join(
        result.stdout.split()
    )


@pytest.mark.parametrize(
    ("rows", "status", "words"),
    [
        ("a,0,60\nb,60,120\nc,,\n", 0, "1 passed"),
        ("a,0,60\nb,0,60\nc,,\n", 1, "b: User u has a hard limit of 1 job"),
        ("a,0,61\nb,60,120\nc,,\n", 1, "expected.csv:2: end of a"),
        ("a,0,60\nb,60,120\nc,0,60\n", 1, "actual    never"),
        ("a,0,60\nb,60,120\n", 1, "job c"),
        ("a,0,60\nb,60,120\nc,,\nd,0,60\n", 2, "expected.csv:5: error: job 'd' is not in jobs.csv"),
        ("a,soon,60\nb,60,120\nc,,\n", 2, "expected.csv:2: error: start is not a time"),
    ],
)
def test_a_case_folder_is_held_to_expected_csv(case, rows, status, words):
    (case / "expected.csv").write_text(f"id,start,end\n{rows}")
    result = run("test", case)
    assert result.exit_code == status
    assert words in result.output


@pytest.mark.parametrize(("reason", "status"), [("AssocMaxJobsLimit", 0), ("Priority", 1)])
def test_states_and_reasons_are_read_two_minutes_after_the_last_submission(case, reason, status):
    (case / "jobs.csv").write_text("id,submit,runtime,user\na,0,120,u\nb,0,600,u\nc,0,600,u\n")
    (case / "expected.csv").write_text(f"id,state,reason\na,COMPLETED,\nb,RUNNING,\nc,PENDING,{reason}\n")
    assert run("test", case).exit_code == status


def test_a_folder_is_searched_and_one_bad_file_hides_no_other(tmp_path):
    (tmp_path / "deep").mkdir()
    (tmp_path / "deep" / "good.toml").write_text(FOUNDING.read_text())
    (tmp_path / "bad.toml").write_text(FOUNDING.read_text().replace("waited", "wated"))
    (tmp_path / "other.toml").write_text("answer = 42\n")
    result = run("test", tmp_path)
    assert (result.exit_code, result.stdout.splitlines()[-1]) == (2, "2 passed, 1 unusable")
    assert "other.toml: it has no moabsim_scenario key" in result.stderr


def test_finding_nothing_to_test_is_no_success(case):
    result = run("test", case)
    assert result.exit_code == 2
    assert "it has no expected.csv" in result.stderr


@needs_shared
def test_the_reports_pass_as_observed():
    result = run("test", SHARED / "reports", "--dialect", "maui")
    assert (result.exit_code, result.stdout.splitlines()[-1]) == (0, "18 passed")
