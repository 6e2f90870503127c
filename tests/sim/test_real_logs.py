"""Whole public logs against schedules made by other implementations."""

import csv
import gzip
from functools import partial
from statistics import mean

import pytest

from moabsim.policy.dialect import MOAB
from moabsim.policy.read.loading import read_policy
from moabsim.sim.nodes.placement import Placement
from moabsim.sim.options import Options
from moabsim.sim.rules.plain import Shortcuts
from moabsim.sim.simulation import Simulation
from moabsim.workload.jobs import read_workload
from tests.support import SHARED, needs_shared

pytestmark = needs_shared
KTH_EPOCH = 843480031


@pytest.fixture
def kth():
    workload = read_workload([str(SHARED / "workloads/swf/KTH-SP2-1996-2.1-cln.swf.gz")])
    policy = read_policy("QUEUETIMEWEIGHT 1\nBACKFILLPOLICY FIRSTFIT\nJOBMAXOVERRUN 0", "moab.cfg", MOAB)
    return Simulation(policy, workload.cluster, workload, Options(poll=0))


def test_kth_has_the_mean_wait_of_a_separate_implementation(kth):
    waits = [outcome.start - outcome.job.submit for outcome in kth.run().outcomes]
    assert (len(waits), round(mean(waits), 2)) == (28467, 6596.86)


def test_kth_is_textbook_easy_once_reservations_take_busy_nodes_first(kth):
    def busy_first(shape, at, free, nodes):
        return [~kth.state.timeline.free.idle, kth.state.timeline.free.idle]

    shortcuts = kth.rules.shortcuts
    shortcuts.reserver.placement = Placement([busy_first], ignores_running_jobs=False)
    shortcuts.reservation = partial(Shortcuts.reservation, shortcuts)  # it looks at now, so none can be kept
    with gzip.open(SHARED / "workloads/easy-reference/KTH-SP2-starts.csv.gz", "rt") as reference:
        expected = {row["id"]: int(row["start"]) + KTH_EPOCH for row in csv.DictReader(reference)}
    assert {outcome.job.id: outcome.start for outcome in kth.run().outcomes} == expected
