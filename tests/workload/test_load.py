import random
from itertools import pairwise

import pytest

from moabsim.diagnostics import InputError
from moabsim.workload.load import with_load
from moabsim.workload.model import Job, Workload
from tests.workload.site import notices

chance = random.Random(1)
JOBS = [
    Job(
        str(n),
        n * 600,
        chance.choice((1, 1, 4, 64)),
        90_000,
        chance.randrange(1, 90_000),
        recorded_start=n * 600,
    )
    for n in range(500)
]


def work(jobs):
    return sum(job.procs * job.runtime for job in jobs)


@pytest.mark.parametrize("factor", [0.3, 0.9, 1.2, 2, 2.5])
def test_the_work_is_scaled_and_the_days_and_the_mix_stay(factor):
    scaled = with_load(Workload(JOBS), factor)
    assert work(scaled.jobs) == pytest.approx(factor * work(JOBS), abs=64)
    assert len({job.id for job in scaled.jobs}) == len(scaled.jobs) == pytest.approx(factor * 500, rel=0.05)
    assert all(0 <= job.submit <= JOBS[-1].submit and job.recorded_start is None for job in scaled.jobs)
    assert f"{factor} times" in notices(scaled)["load-scaled"]
    assert JOBS[0].recorded_start == 0


def test_a_higher_load_holds_the_jobs_of_a_lower_one():
    loads = [
        {(job.id, job.submit) for job in with_load(Workload(JOBS), f).jobs} for f in (0.5, 1, 1.1, 1.3, 2.2)
    ]
    assert all(lower < higher for lower, higher in pairwise(loads))


def test_running_jobs_are_neither_copied_nor_dropped():
    running = Job("r", 0, 4, 100, 100, recorded_start=0, running=True)
    workload = Workload([running, Job("w", 0, 4, 100, 100)], 10)
    assert [(job.id, job.runtime) for job in with_load(workload, 1.5).jobs] == [
        ("r", 100),
        ("w", 100),
        ("w~1", 50),
    ]
    assert with_load(workload, 0.5).jobs[0] == running


@pytest.mark.parametrize("factor", [0, -1, float("nan"), 1e9])
def test_an_absurd_load_is_refused(factor):
    with pytest.raises(InputError, match="outside the limits"):
        with_load(Workload(JOBS), factor)
