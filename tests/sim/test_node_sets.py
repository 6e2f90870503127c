"""Node sets."""

import pytest

from moabsim.workload.model import Needs, Node, Part
from tests.sim.small import hosts, job, simulation, starts

SWITCHES = [Node(f"{switch}{n}", 1, features=(switch,)) for switch in "ab" for n in (1, 2)]
SETS = "NODESETATTRIBUTE FEATURE\nNODESETLIST a b\nNODESETPOLICY "
DEMAND = "\nNODESETISOPTIONAL FALSE"


def on(host, asks):
    return job(host, asks=asks, needs=Needs(hosts=(host,)))


@pytest.mark.parametrize(("rule", "start"), [("", 1), (DEMAND, 60), ("\nNODESETDELAY 00:20:00", 21)])
def test_a_wish_a_demand_and_a_delay(rule, start):
    assert starts(SETS + "ONEOF" + rule, SWITCHES, on("a1", 60), on("b1", 120), job("two", 1, 2))[2] == start


def test_a_demand_binds_the_reservation():
    jobs = [on("a1", 60), on("b1", 120), job("two", 1, 2), job("long", 2, asks=500), job("late", 3, asks=500)]
    assert starts(SETS + "ONEOF" + DEMAND, SWITCHES, *jobs)[2:] == [60, 2, 120]


def test_a_job_too_large_for_any_set():
    assert starts(SETS + "ONEOF" + DEMAND, SWITCHES, job("a", procs=3)) == [None]
    assert starts(SETS + "ONEOF\nNODESETDELAY 00:20:00", SWITCHES, job("a", procs=3)) == [20]
    assert starts(SETS + "ANYOF" + DEMAND, [*SWITCHES, Node("c", 1)], job("a", procs=4), job("b")) == [0, 60]


def test_firstof_waits_for_the_first_set():
    assert starts(SETS + "FIRSTOF" + DEMAND, SWITCHES, job("a", procs=2), job("b")) == [0, 60]


@pytest.mark.parametrize(("order", "host"), [("BESTFIT", "b2"), ("WORSTFIT", "a2")])
def test_the_choice_among_sets_with_room(order, host):
    assert hosts(f"{SETS}ONEOF\nNODESETPRIORITYTYPE {order}", SWITCHES, on("b1", 60), job("one"))[1] == host


def test_a_job_s_own_set_comes_before_its_class_s():
    jobs = [job("class"), job("own", needs=Needs(node_set="ONEOF:FEATURE:b"))]
    assert hosts("CLASSCFG[batch] DEFAULT.NODESET=ONEOF:FEATURE:a", SWITCHES, *jobs) == ["a2", "b2"]


def test_parts_keep_to_one_set():
    request = job("a", procs=2, needs=Needs((Part(1, host="a1"), Part(1))))
    assert hosts(SETS + "ONEOF", SWITCHES, request) == ["a1 a2"]


def test_a_set_that_no_node_is_in_is_told_and_holds_nothing_back():
    schedule = simulation(SETS + "ONEOF" + DEMAND, [Node("n1", 1)], job("a")).run()
    assert schedule.outcomes[0].start is not None
    assert [notice.code for notice in schedule.notices] == ["empty-node-set"]
