"""Real sites' policies, node listings and logs, unedited, through the command line."""

import random
import re

from tests.cli.running import document, prose
from tests.support import SHARED, needs_shared

pytestmark = needs_shared
SITES, TORQUE = SHARED / "configs" / "sites", SHARED / "workloads" / "torque"
MONDAY = 1_704_700_800


def test_g0rg0n_replays_and_its_easy_jobs_are_not_called_accuracy():
    source = [SITES / "maui-g0rg0n.cfg", "--nodes", TORQUE / "nodes/g0rg0n"]
    told = prose("simulate", *source, "--jobs", TORQUE / "accounting/g0rg0n")
    assert "980 of 980 jobs start on 12 nodes" in told
    assert "920 of the 980 jobs never queued" in told
    assert "no measure of accuracy" in told


def test_the_leuven_month_replays_on_an_inferred_cluster():
    result = document("simulate", SITES / "maui-g0rg0n.cfg", "--jobs", TORQUE / "accounting/leuven")
    ran, deleted = 9_198 + 171, 1_104  # on the replay's own times, a deleted job may start first
    assert ran <= result["summary"]["started"] <= result["summary"]["jobs"] == ran + deleted
    assert any("359 nodes" in notice["message"] for notice in result["notices"])


def test_every_waiting_job_of_the_genius_snapshot_is_explained(tmp_path):
    (tmp_path / "moab.cfg").write_text("QUEUETIMEWEIGHT 1\n")
    source = [tmp_path / "moab.cfg", "--nodes", TORQUE / "pbsnodes/leuven-genius.txt.gz"]
    jobs = document("explain", *source, "--jobs", TORQUE / "qstat/leuven-genius-f.txt.gz")["jobs"]
    waiting = [job for job in jobs if job["state"] == "waiting"]
    assert (len(jobs), len(waiting)) == (498, 319)
    assert all(job["reason"] for job in waiting)
    # Wherever Moab has left a remark on a job that fits no node, it says the same.
    remarks = [job["recorded_reason"] for job in waiting if job["reason"]["code"] == "never-fits"]
    remarks = list(filter(None, remarks))
    assert len(remarks) >= 7
    assert all("not available at any time" in remark for remark in remarks)


def test_dccn_simulates_with_little_left_out(tmp_path):
    config = SITES / "moab-dccn.cfg"
    names = set(re.findall(r"^NODECFG\[(.+?)\]", config.read_text(), re.MULTILINE)) - {"DEFAULT"}
    (tmp_path / "nodes.csv").write_text(
        "name,procs,mem\n" + "".join(f"{n},16,131072\n" for n in sorted(names))
    )
    pick = random.Random(1).choice
    classes = ["interactive", "batch", "short", "veryshort", "matlab", "tgtest", "lcmgui"]
    rows = [
        f"{MONDAY + 20 * n},{pick([1, 4, 8, 16])},{pick([1_200, 14_400])},u{n % 9},{pick(classes)},4096\n"
        for n in range(300)
    ]
    (tmp_path / "jobs.csv").write_text("submit,procs,walltime,user,class,mem\n" + "".join(rows))
    result = document("simulate", config, "--nodes", tmp_path / "nodes.csv", "--jobs", tmp_path / "jobs.csv")
    assert (result["summary"]["started"], result["warnings"]) == (300, [])
    assert {entry["setting"].split()[-1] for entry in result["not_simulated"]} == {
        "FLAGS",
        "TRIGGER",
        "REQUESTGEOMETRY",
    }
