"""On real Slurm's live queues, moabsim gives the reasons and the fairshare factors that Slurm does."""

import csv
import json
import os
import re
import time
from collections import Counter

import pytest

from moabsim.workload.readers import squeue
from tests.cli.running import run
from tests.real_slurm.sites import USERS, random_site
from tests.real_slurm.throwaway import HOME, real_slurm
from tests.slurm.running import job, statuses
from tests.support import ROOT

SETTLED = 12  # seconds in which both of Slurm's schedulers go round several times
SUBMIT = "sbatch --chdir=/ --output=/dev/null --wrap='sleep 9000'"
TREE = """\
add account science fairshare=60
add account arts fairshare=30
add account idle1,idle2 fairshare=5
add account physics parent=science fairshare=3
add account chemistry parent=science
add account music,film parent=arts
add user ann account=physics fairshare=2
add user bob account=physics
add user cat account=chemistry
add user dan account=chemistry fairshare=parent
add user eve account=music fairshare=4
add user ann account=music
add user bob,cat account=film
add user dan,eve account=idle1
add user eve account=idle2
"""


def save_as_the_manual_says(slurm, folder):
    commands = re.search(r"(?s)```sh\n(.*?)```", (ROOT / "docs/slurm.md").read_text())[1]
    script = f"mkdir {HOME}/saved; cd {HOME}/saved\n{commands}{squeue.COMMAND} > queue.txt\nls"
    folder.mkdir()
    for name in slurm.run("sh", "-e", stdin=script.replace("/etc/slurm", HOME)).split():
        (folder / name).write_text(slurm.run("cat", f"{HOME}/saved/{name}"))


def listed_reasons(folder):
    """By listing, and then by the id of each waiting job or array, as Slurm gave them."""
    text = csv.DictReader((folder / "queue.txt").read_text().splitlines(), delimiter="|")
    records = json.loads((folder / "queue.json").read_text())["jobs"]
    return {
        "queue.txt": {_stem(row["JOBID"]): row["REASON"] for row in text if row["STATE"] == "PENDING"},
        "queue.json": {
            _id_of(each): each["state_description"] or each["state_reason"]
            for each in records
            if "PENDING" in each["job_state"]
        },
    }


def _stem(job_id):
    return job_id.partition("_[")[0]


def _id_of(record):
    array, task = record["array_job_id"]["number"], record["array_task_id"]
    return f"{array}_{task['number']}" if task["set"] else str(array or record["job_id"])


def pairs_of_reasons(folder, listing, theirs):
    """Slurm's and ours, for each waiting job."""
    arguments = (
        "--jobs",
        folder / listing,
        "--nodes",
        folder / "nodes.txt",
        "--tz",
        "UTC",
        "--format",
        "json",
    )
    met = set()
    for ours in json.loads(run("explain", folder, *arguments).stdout)["jobs"]:
        name = ours["id"] if ours["id"] in theirs else ours["id"].partition("_")[0]
        if name in theirs and ours["state"] != "running":
            met.add(name)
            yield theirs[name], ours["reason"]["slurm"] if ours["state"] == "waiting" else ours["state"]
    yield from ((theirs[name], "missing") for name in theirs.keys() - met)


def test_waiting_jobs_get_slurms_reasons(tmp_path):
    first, _, last = os.environ.get("SLURM_SEEDS", "1000-1029").partition("-")
    pairs = {"queue.json": Counter(), "queue.txt": Counter()}
    for seed in range(int(first), int(last or first) + 1):
        site, folder = random_site(seed), tmp_path / str(seed)
        with real_slurm(site.conf, site.script, users=list(USERS), run_jobs=True) as slurm:
            slurm.run("sh", "-e", stdin=site.later)
            slurm.attempt("sh", stdin="".join(f"{SUBMIT} {options}\n" for options in site.submissions))
            time.sleep(SETTLED)
            save_as_the_manual_says(slurm, folder)
            release = slurm.release()
        for listing, theirs in listed_reasons(folder).items():
            pairs[listing].update(pairs_of_reasons(folder, listing, theirs))
    rates = {}
    for listing, counts in pairs.items():
        missed = Counter({pair: count for pair, count in counts.items() if pair[0] != pair[1]})
        rates[listing] = 1 - missed.total() / counts.total()
        print(f"Slurm {release}, {listing}: {rates[listing]:.1%} of {counts.total()}; missed {missed}")
    assert rates["queue.json"] >= 0.95


def test_fair_tree_gives_the_factors_of_sshare(tmp_path):
    conf = (
        "SelectTypeParameters=CR_CPU\nPriorityWeightFairshare=1000000\nPriorityCalcPeriod=1\n"
        "AccountingStorageEnforce=associations\nNodeName=n1 CPUs=64\nPartitionName=p Nodes=n1 Default=YES\n"
    )
    script = "".join(f"sacctmgr -i {line}\n" for line in TREE.splitlines())
    with real_slurm(conf, script, users=list(USERS), run_jobs=True) as slurm:
        for user, account, procs in zip(
            ["ann", "bob", "cat", "dan", "eve", "ann"],
            ["physics", "physics", "chemistry", "chemistry", "music", "music"],
            [17, 3, 5, 7, 11, 1],
            strict=True,
        ):
            slurm.run("sh", stdin=f"{SUBMIT} --uid={user} -A {account} -n {procs}")
        assert slurm.comes_true('test "$(sshare -n -P -A root -o RawUsage | head -1)" -gt 500')
        save_as_the_manual_says(slurm, tmp_path / "site")
    assoc, usage = ((tmp_path / "site" / name).read_text() for name in ("assoc.txt", "sshare.txt"))
    rows = [row for row in csv.DictReader(usage.splitlines(), delimiter="|") if row["User"]]
    jobs = [job(user=row["User"], account=row["Account"].strip()) for row in rows]
    factors = [status.priority.terms[0].value for status in statuses(conf, jobs, None, assoc, usage)]
    assert factors == pytest.approx([float(row["FairShare"]) for row in rows], abs=1e-6)
    assert len(set(factors)) > 6
