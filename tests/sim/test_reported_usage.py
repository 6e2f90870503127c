"""Fairshare usage from `mdiag -f`."""

import pytest

from moabsim.diagnostics import Span
from moabsim.sim.options import Options
from moabsim.sim.simulation import Simulation
from moabsim.workload.model import Cluster, FairshareReport, Workload
from tests.policy.support import policy_of
from tests.sim.small import MONDAY, job, nodes

HOUR = 3600
NOW = MONDAY + 6 * HOUR
POLICY = "FSPOLICY DEDICATEDPS / FSDECAY 0.5 / FSUSERWEIGHT 1 / USERCFG[DEFAULT] FSTARGET=50 / "


def terms(policy, **used):
    """Of a waiting job of u1's. The totals are those of the manual's example, in hours."""
    seconds = {tuple(key.split("_")): tuple(HOUR * n for n in hours) for key, hours in used.items()}
    report = FairshareReport((100 * HOUR, 400 * HOUR), seconds, 12 * HOUR, Span("mdiag"))
    running = job("runs", asks=900, user="u1", running=True, recorded_start=MONDAY)
    workload = Workload([running, job("waits", user="u1", account="a")], NOW, snapshot=True, usage=report)
    run = Simulation(
        policy_of(POLICY + policy), Cluster(tuple(nodes(1))), workload, Options(watch=frozenset())
    )
    run.run_until(NOW)
    (status,) = (each for each in run.statuses() if each.job.id == "waits")
    return {term.name: term.value for term in status.priority.terms}


@pytest.mark.parametrize(
    ("policy", "percent"),
    [
        ("FSDEPTH 2", 30),
        ("FSDEPTH 2 / FSPOLICY DEDICATEDPES", 30),
        ("FSDEPTH 1", 10),
        ("FSDEPTH 2 / FSINTERVAL 6:00:00", 10),
        ("FSDEPTH 3 / FSINTERVAL 6:00:00 / FSDECAY 1", 30),
    ],
)
def test_the_report_replaces_the_usage_of_running_jobs_and_is_cut_to_the_policy_s_windows(policy, percent):
    assert terms(policy, user_u1=(10, 160))["fsuser"] == pytest.approx(50 - percent)


def test_reported_usage_is_added_up_a_share_tree():
    tree = "FSACCOUNTWEIGHT 1 / FSTREE[root] MEMBERLIST=a,b / FSTREE[a] MEMBERLIST=user:u1,user:u2"
    found = terms(tree, user_u1=(10,), account_a=(40,), account_b=(60,))
    assert (found["fsaccount[a]"], found["fsuser[a/u1]"]) == pytest.approx((50 - 40, 50 - 25))
