"""A reservation's owner preempts only its guests."""

from tests.sim.small import job, nodes, starts


def test_an_owner_s_jobs_do_not_preempt_each_other():
    policy = "SRCFG[p] HOSTLIST=n1 PERIOD=INFINITY USERLIST=ann OWNER=USER:ann FLAGS=OWNERPREEMPT\n"
    assert starts(policy + "USERCFG[ann] JOBFLAGS=PREEMPTEE", nodes(1), job("a"), job("b", 1)) == [0, 60]
