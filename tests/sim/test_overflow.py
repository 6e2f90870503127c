"""What depends on the moment or on the cluster, and so is settled by the engine."""

from tests.policy.test_queues import ROUTED, outcomes
from tests.sim.small import job, minutes, nodes, simulation


def test_a_routed_job_tries_the_next_destination_while_the_first_is_full():
    jobs = [job(name, at, job_class="in") for name, at in (("a", 0), ("b", 0), ("c", 70))]
    found = [(each.credentials.job_class, minutes(each.start)) for each in outcomes(ROUTED, *jobs)]
    assert found == [("short", 0), ("long", 0), ("short", 70)]


def test_a_host_name_that_takes_longer_names_is_said_only_where_there_are_some():
    def said(count):
        run = simulation("SRCFG[lab] HOSTLIST=n1 USERLIST=ann", nodes(*[1] * count), job("a")).run()
        return [each.message for each in run.notices if each.code == "host-is-pattern"]

    assert said(9) == []
    assert "also takes n10;" in said(10)[0]
