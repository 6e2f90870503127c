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
