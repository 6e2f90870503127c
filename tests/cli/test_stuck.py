"""Every command that replays a queue listing leaves its stuck jobs waiting."""

import shutil

import pytest

from moabsim import api
from tests.cli.running import document, prose
from tests.support import FIXTURES

SITE = FIXTURES / "site"
LISTING = "--nodes", SITE / "pbsnodes.txt", "--jobs", SITE / "qstat.txt"
HIGHER_LIMIT = "USERCFG[ada] MAXPROC=48"


@pytest.fixture
def config(tmp_path):
    """A policy that would have started one of the jobs long ago."""
    path = shutil.copy(SITE / "moab.cfg", tmp_path / "moab.cfg")
    path.write_text(f"{path.read_text()}{HIGHER_LIMIT}\n")
    return path


def stuck_in(rows):
    return [row["id"] for row in rows if row["reason"] == "stuck" and row["start"] is None]


def test_simulate_leaves_out_the_jobs_that_explain_calls_stuck(config):
    explained = document("explain", config, *LISTING)["jobs"]
    stuck = [job["id"] for job in explained if (job.get("reason") or {}).get("code") == "stuck"]
    simulated = document("simulate", config, *LISTING)
    assert stuck_in(simulated["jobs"]) == stuck != []
    assert {job["id"]: job["start"] for job in simulated["jobs"]} == {e["id"]: e["start"] for e in explained}
    source = api.load(config, nodes=LISTING[1], jobs=LISTING[3])
    assert api.simulate(source).document["jobs"] == simulated["jobs"]


def test_a_job_that_only_the_change_would_start_is_not_stuck():
    rows = document("simulate", SITE / "moab.cfg", *LISTING, "--set", HIGHER_LIMIT)["jobs"]
    assert stuck_in(rows) == []


def test_compare_tune_and_verify_leave_out_the_same_jobs(config):
    simulated = document("simulate", config, *LISTING, "--set", "RESERVATIONDEPTH 3")
    compared = document("compare", config, *LISTING, "--set-other", "RESERVATIONDEPTH 3")
    (trial,) = document("tune", config, *LISTING, "--vary", "RESERVATIONDEPTH=3", "--workers", "1")["trials"]
    assert compared["runs"][1]["summary"] == trial["summary"] == simulated["summary"]
    verified = document("verify", config, *LISTING, "--max-wait", "100d")
    assert verified["unchecked"]["stuck"] == stuck_in(simulated["jobs"])
    assert "stuck, for reasons outside the policy" in prose("compare", config, *LISTING)
