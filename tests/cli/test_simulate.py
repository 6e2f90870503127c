import csv

import pytest

from tests.cli.running import document, prose, run
from tests.support import FIXTURES, SHARED, needs_shared

GALLERY = FIXTURES / "gallery"
BEGIN = 1_704_700_800


@pytest.fixture
def untidy(tmp_path):
    """A case folder with something of everything that has to be told."""
    (tmp_path / "moab.cfg").write_text("RMPOLLINTERVAL 60\nPARCFG[root] MAXJOB=1\nUSERCFG[ann] PRIORITY=5\n")
    (tmp_path / "nodes.csv").write_text("name,procs\nn1,2\n")
    rows = "=cmd(),0,2,60,ann\nb,0,2,60,\x1b[2J\nhuge,0,9,60,ann\nbad,0,-1,60,ann\n"
    (tmp_path / "jobs.csv").write_text(f"id,submit,procs,runtime,user\n{rows}")
    return tmp_path


def test_csv_has_a_row_for_every_job(untidy):
    rows = list(csv.DictReader(run("simulate", untidy, "--lenient", "--format", "csv").stdout.splitlines()))
    assert [(row["id"], row["start"], row["end"], row["reason"]) for row in rows] == [
        ("'=cmd()", "0", "60", ""),
        ("b", "60", "120", ""),
        ("huge", "", "", "never-fits"),
    ]


def test_json_follows_the_contract(untidy):
    result = document("simulate", untidy, "--lenient")
    assert {"jobs": 3, "started": 2, "mean_wait": 30}.items() <= result["summary"].items()
    assert {"id": "huge", "submit": 0, "start": None, "end": None}.items() <= result["jobs"][2].items()
    (left_out,) = result["not_simulated"]
    assert (left_out["file"], left_out["line"], left_out["setting"]) == (
        str(untidy / "moab.cfg"),
        2,
        "PARCFG",
    )
    assert result["never_started"][0]["reason"]["code"] == "never-fits"
    assert result["skipped"][0]["examples"][0]["line"] == 5


@pytest.mark.parametrize("output_format", ["text", "csv", "json"])
def test_what_is_left_out_is_told_in_every_format(untidy, output_format):
    output = run("simulate", untidy, "--lenient", "--format", output_format).output
    told = " ".join(output.split())
    for words in ("Not simulated:", "PARCFG", "Assumed:", "procs is negative", "the whole cluster has 2"):
        assert words in told
    assert "\x1b" not in output


def test_strict_refuses_a_bad_record(untidy):
    result = run("simulate", untidy, "--strict")
    assert result.exit_code == 2
    assert "jobs.csv:5: error" in result.stderr


def test_options_override_the_source():
    def start_of_a(*options):
        jobs = document("simulate", FIXTURES / "soft-violation.toml", *options)["jobs"]
        return next(job["start"] for job in jobs if job["id"] == "A") - BEGIN

    assert start_of_a() == 3600
    assert start_of_a("--mode", "priority-only") == 0
    assert start_of_a("--set", "QOSCFG[special] MAXPROC=2") == 0
    assert start_of_a("--nodes", "3x1") == 0
    assert start_of_a("--tz", "Europe/Brussels") == 0  # an hour late, in a scenario that begins an hour early


def test_preemptions_and_lost_work_are_told():
    told = prose("simulate", GALLERY / "17-low-priority-work-yields.toml")
    assert "1 preemption (1 by requeue); 2.0 processor-hours of work lost" in told
    assert "regular preempts scavenger, which had run for 00:30:00" in told


def test_jobs_that_never_queued_are_not_passed_off_as_accuracy(untidy):
    rows = [f"{n},{n * 600},1,60,{n * 600 + (5000 if n == 9 else 0)}\n" for n in range(10)]
    (untidy / "jobs.csv").write_text("id,submit,procs,runtime,recorded_start\n" + "".join(rows))
    told = prose("simulate", untidy)
    assert "really queued 1 00:00:00 01:23:20 00:00:00 01:23:20 0 (0%)" in told
    assert "9 of the 10 jobs never queued" in told
    assert "no measure of accuracy" in told
    assert "outages" in told
    assert document("simulate", untidy)["recorded"]["all"]["within_tolerance"] == 9


@needs_shared
def test_a_conformance_folder_is_a_source():
    case = SHARED / "conformance" / "cases" / "soft-01"
    rows = csv.DictReader(run("simulate", case, "--dialect", "maui", "--format", "csv").stdout.splitlines())
    expected = csv.DictReader((case / "expected.csv").read_text().splitlines())
    assert {row["id"]: row["start"] for row in rows} == {row["id"]: row["start"] for row in expected}


def test_hosts_are_told_on_request():
    case = GALLERY / "15-idle-procs-lack-feature.toml"
    never, placed = document("simulate", case, "--hosts")["jobs"]
    assert (never["hosts"], sum(placed["hosts"].values())) == ({}, 12)
    rows = list(csv.DictReader(run("simulate", case, "--hosts", "--format", "csv").stdout.splitlines()))
    assert rows[1]["hosts"] == " ".join(f"{node}={procs}" for node, procs in placed["hosts"].items())


def test_a_maintenance_window_is_tried_in_one_line():
    window = "reservation name=stop start=30m duration=2h"
    jobs = document("simulate", GALLERY / "15-idle-procs-lack-feature.toml", "--events", window)["jobs"]
    assert jobs[1]["start"] == BEGIN + 9000


@needs_shared
def test_g0rg0n_matches_its_log_once_its_outages_are_known():
    torque = SHARED / "workloads/torque"
    result = document(
        *("simulate", SHARED / "configs/sites/maui-g0rg0n.cfg", "--nodes", torque / "nodes/g0rg0n"),
        *("--jobs", torque / "accounting/g0rg0n", "--queues", torque / "qmgr/g0rg0n-queues"),
        *("--events", SHARED / "workloads/more/g0rg0n-server-log-nodes.txt"),
    )
    assert {"jobs": 60, "within_tolerance": 60}.items() <= result["recorded"]["queued"].items()
