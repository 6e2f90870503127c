"""Three of the random sites of tests/real_slurm, as Slurm 24.11.5 listed them."""

import json
import random

import attrs
import pytest

from moabsim.sim.options import Options
from moabsim.sim.simulation import Simulation
from moabsim.slurm.reader import read_slurm_folder
from moabsim.workload.jobs import read_workload
from moabsim.workload.model import Workload
from tests.cli.running import run
from tests.support import FIXTURES

SITES = pytest.mark.parametrize(
    "site", sorted((FIXTURES / "slurm-queues").iterdir()), ids=lambda path: path.name
)


def listed_jobs(site):
    return read_workload([str(site / "queue.txt")], timezone="UTC").jobs


@SITES
def test_every_waiting_job_gets_slurms_reason(site):
    told = run("explain", site, "--jobs", site / "queue.txt", "--tz", "UTC", "--format", "json").stdout
    ours = {
        job["id"]: job["reason"]["slurm"] for job in json.loads(told)["jobs"] if job["state"] == "waiting"
    }
    assert ours == {job.id: job.recorded_reason for job in listed_jobs(site) if not job.running}


@SITES
@pytest.mark.parametrize("seed", range(4))
def test_the_shortcuts_change_no_schedule(site, seed):
    rng, (policy, cluster) = random.Random(seed), read_slurm_folder(str(site))
    unlisted = {"running": False, "hosts": (), "recorded_start": None, "recorded_priority": None}
    jobs = [
        attrs.evolve(
            job, **unlisted, submit=job.submit + rng.randrange(20000), runtime=rng.randint(60, job.walltime)
        )
        for job in listed_jobs(site)
    ]
    quick, plain = (
        Simulation(policy, cluster, Workload(jobs), Options(poll=600 * (seed == 0), shortcuts=on)).run()
        for on in (True, False)
    )
    assert quick.outcomes == plain.outcomes
    assert sum(each.start is not None and each.start > each.job.submit for each in quick.outcomes) > 5


def reasons_from_text(folder, nodes, *rows):
    """Of the waiting jobs, on two nodes of four CPUs. `nodes` are their CPUs in use."""
    conf = "SelectTypeParameters=CR_CPU_Memory\nNodeName=n[1-2] CPUs=4 RealMemory=8000 Gres=gpu:2\n"
    (folder / "slurm.conf").write_text(f"{conf}PartitionName=p Nodes=ALL\nPartitionName=first Nodes=n1\n")
    node = "NodeName=n{} CPUAlloc={} CPUTot=4\n   RealMemory=8000 Gres=gpu:2 State=MIXED\n"
    (folder / "nodes.txt").write_text("\n".join(node.format(*each) for each in enumerate(nodes, 1)))
    head = "JOBID|USER|TIME_LIMIT|SUBMIT_TIME|START_TIME|PARTITION|STATE|CPUS|NODES|NODELIST|MIN_MEMORY"
    same = "ann|1:00:00|2026-01-01T00:00:00|2026-01-01T00:00:00"
    lines = [f"{head}|TRES_ALLOC|TRES_PER_NODE", *(f"{n}|{same}|{row}" for n, row in enumerate(rows, 1))]
    (folder / "queue.txt").write_text("\n".join(lines) + "\n")
    files = "--jobs", folder / "queue.txt", "--nodes", folder / "nodes.txt"
    told = json.loads(run("explain", folder, *files, "--format", "json").stdout)
    return [job["reason"]["slurm"] for job in told["jobs"] if job["state"] == "waiting"]


@pytest.mark.parametrize(("in_use", "name"), [((4, 2), "Resources"), ((2, 4), "None"), ((4, 4), "None")])
def test_the_node_listing_settles_a_running_jobs_cpus_on_each_node_if_it_adds_up(tmp_path, in_use, name):
    rows = (
        "p|RUNNING|6|2|n[1-2]|100M|cpu=6,mem=200M,node=2|",
        "first|PENDING|1|1||100M|cpu=1,mem=100M,node=1|",
    )
    assert reasons_from_text(tmp_path, in_use, *rows) == [name]


@pytest.mark.parametrize("gres", ["", "gres/gpu:1"])
def test_the_nodes_that_slurm_estimates_for_a_job_are_no_demand(tmp_path, gres):
    assert reasons_from_text(tmp_path, (0, 0), f"p|PENDING|6|3||1G|cpu=6,mem=1G,node=1|{gres}") == ["None"]
