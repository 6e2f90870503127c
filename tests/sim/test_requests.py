"""Requests as users write them."""

import pytest

from moabsim.policy.dialect import MAUI, MOAB
from moabsim.workload.model import Needs, Node, Part
from tests.sim.small import hosts, job, nodes, starts

MIXED = [
    Node("n1", 8, 8000, ("ib",)),
    Node("n2", 8, 8000, ("ib", "knl")),
    Node("n3", 8, 64000, ("ib", "bigmem"), (("gpus", 4),)),
]


def asking(name, procs=1, at=0, asks=60, **needs):
    return job(name, at, procs, asks, needs=Needs(**needs))


def in_parts(name, *parts, at=0, **more):
    return job(name, at, sum(part.procs for part in parts), needs=Needs(parts), **more)


@pytest.mark.parametrize(
    ("needs", "expected"),
    [
        ({"hosts": ("n1",)}, "n1"),
        ({"not_hosts": ("n1", "n2")}, "n3"),
        ({"choices": (("knl", "none"),)}, "n2"),
        ({"not_features": ("knl", "bigmem")}, "n1"),
        ({"hosts": ("elsewhere",)}, ""),
    ],
)
def test_a_job_picks_its_nodes(needs, expected):
    assert hosts("", MIXED, asking("a", **needs)) == [expected]


def test_a_job_waits_for_the_host_that_it_names():
    assert starts("", MIXED, asking("a", 8, hosts=("n1",)), asking("b", hosts=("n1",))) == [0, 60]


def test_a_job_takes_its_hosts_and_others_besides():
    assert hosts("", nodes(4, 4, 4, 4), asking("a", 12, with_hosts=("n1", "n2"))) == ["n1 n2 n4"]


def test_whole_nodes_are_neither_found_nor_left_shared():
    alone = asking("alone", at=1, access="SINGLEJOB")
    assert starts("", nodes(4), job("a"), alone, job("c", 2)) == [0, 60, 120]


def test_a_job_cannot_share_where_the_policy_forbids():
    assert starts("NODEACCESSPOLICY SINGLEJOB", nodes(4), job("a"), asking("b", access="SHARED")) == [0, 60]


def test_a_task_is_not_split():
    assert starts("", nodes(3, 3), asking("a", 4, task_procs=2), asking("b", 2, task_procs=2)) == [0, 60]


@pytest.mark.parametrize("dialect", [MOAB, MAUI], ids=["moab", "maui"])
def test_each_part_has_its_own_demands(dialect):
    request = in_parts("a", Part(16, 8), Part(2, 2, ("bigmem",)))
    assert hosts("", MIXED, request, dialect=dialect) == ["n1 n2 n3"]


def test_parts_start_together_and_are_reserved_for():
    request = in_parts("parts", Part(2, 2, ("bigmem",)), Part(8, 8, ("knl",)), at=1)
    late = asking("long", 8, 2, 500, hosts=("n3",))
    assert starts("", MIXED, asking("a", hosts=("n2",)), request, late) == [0, 60, 120]


def test_a_part_takes_its_own_resources():
    request = in_parts("a", Part(2, 2, gres=(("gpus", 4),)), Part(8, 8), gres=(("gpus", 4),))
    assert starts("", MIXED, request, job("b", gres=(("gpus", 1),))) == [0, 60]


def test_parts_share_a_node_only_if_they_must():
    request = in_parts("a", Part(2, 2), Part(4, 4))
    assert hosts("", nodes(8, 8), request) == ["n1 n2"]
    assert hosts("", nodes(8), request) == ["n1"]


def test_a_class_keeps_to_the_nodes_known_to_serve_it():
    cluster = [Node("n1", 4, classes=("gpu",)), Node("n2", 4, classes=("batch",))]
    assert hosts("", cluster, job("a", job_class="gpu"), job("b", job_class="new")) == ["n1", "n2"]
    assert hosts("CLASSCFG[gpu] HOSTLIST=n2", cluster, job("a", job_class="gpu")) == ["n2"]


def test_licences_count_against_the_cluster():
    jobs = [asking(name, licences=(("matlab", 2),)) for name in "ab"]
    assert starts("NODECFG[GLOBAL] GRES=matlab:3", nodes(8), *jobs) == [0, 60]


def test_a_scattered_job_takes_one_chunk_of_each_node():
    assert hosts("", nodes(8, 8), job("a", procs=4, ppn=2, needs=Needs(scatter=True))) == ["n1 n2"]
