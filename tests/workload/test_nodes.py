import pytest

from moabsim.diagnostics import InputError
from moabsim.source.loading import load_source
from moabsim.source.request import SourceRequest
from moabsim.workload.clusters import read_cluster
from moabsim.workload.host_ranges import host_names
from moabsim.workload.model import Node
from moabsim.workload.states import is_down
from moabsim.workload.tally import BadRecord
from tests.workload.site import SITE, notices


def test_host_ranges():
    assert host_names("n[01-100]")[::99] == ["n01", "n100"]
    assert host_names("r[1-2]n[8-10:2]-ib,x") == ["r1n8-ib", "r1n10-ib", "r2n8-ib", "r2n10-ib", "x"]


@pytest.mark.parametrize("text", ["n[1-", "n[]", "n[3-1]", "n[a-c]", "n]1["])
def test_malformed_host_ranges(text):
    with pytest.raises(BadRecord):
        host_names(text)


def test_states():
    down = ["inval", "unk", "Stale", "unresolvable", "idle*", "offline,job-exclusive", "MIXED+DRAIN"]
    up = ["IDLE+POWERING_DOWN", "idle~", "job-exclusive,busy", "IDLE+NEW_FLAG", ""]
    assert [state for state in (*down, *up) if is_down(state)] == down


@pytest.mark.parametrize(
    ("text", "nodes", "procs"),
    [
        ("type,nodes,cores,memory\nskylake,100,32,192GB\nrome,20,128,512GB\n", 120, 5_760),
        ("Quantity;Cores per node\n4;8\n2;16\n", 6, 64),
        ("nodes,cores\nn[1-4],8\n", 4, 32),
        ("nodes,cores\n1,8\n2,8\n", 2, 16),
        ("name,procs\nn01-n16,8\ncompute-0-1,8\n#old,8\n", 17, 136),
    ],
)
def test_rows_of_several_nodes(text, nodes, procs, saved):
    cluster = read_cluster(saved(text), strict=True)
    assert (len(cluster.nodes), sum(node.procs for node in cluster.nodes)) == (nodes, procs)


def test_a_nodes_file_with_no_sizes_is_named(saved):
    with pytest.raises(InputError, match="no np="):
        read_cluster(saved("n01 ib\nn02 ib\n"))


def test_listings_are_joined(saved):
    first = saved("name,procs,features\na.example.org,8,ib\n", "first")
    second = saved("name,procs,Memory (GB),partition\na,8,2,p\nb,4,,\n", "second")
    assert read_cluster(first, second, "1x2", strict=True).nodes == (
        Node("a.example.org", 8, 2_048, ("ib",), partition="p"),
        Node("b", 4),
        Node("added1", 2),
    )


@pytest.mark.parametrize(
    ("jobs", "down", "notice"),
    [
        ("submit,runtime,procs,start,hosts\n0,60,8,0,n2=8\n", ["n3"], "nodes-up-in-log"),
        ("submit,runtime,procs,start\n0,60,8,0\n0,60,8,0\n", [], "nodes-up-in-log"),
        ("submit,runtime,procs\n0,60,8\n0,60,8\n", ["n2", "n3"], "nodes-down"),
        ("submit,runtime,procs,start,hosts,state,as_of\n0,60,8,0,n2=8,running,9\n", ["n2", "n3"], "snapshot"),
    ],
)
def test_a_node_is_up_if_the_log_shows_it_working(jobs, down, notice, saved):
    nodes = saved("name,procs,state\nn1,8,\nn[2-3],8,down\n", "nodes")
    source = load_source(SourceRequest(str(SITE / "moab.cfg"), nodes=nodes, jobs=(saved(jobs),)))
    assert [node.name for node in source.cluster.nodes if node.down] == down
    assert notice in notices(source)
