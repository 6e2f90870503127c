import pytest

from moabsim.diagnostics import InputError
from moabsim.workload.clusters import read_cluster
from moabsim.workload.model import FOREVER, Job
from tests.workload.site import notices, read


@pytest.mark.parametrize(
    "text",
    [
        "id,submit,procs,runtime,user\n1,1710752400,16,3600,ada\n",
        "Jobs, March\n\nJob ID;Submit Time;CPUs;Runtime;User;;\n;;;;;;\n"
        "1;18.03.2024 09:00;16,0;1:00:00; ada ;;\n",
        "sep=\t\nUSER\tID\tSUBMIT\tPROCS\tRUNTIME\nada\t1\t2024-03-18T09:00Z\t1.6E+01\t1h",
        '"id","submit","procs","runtime","user"\n"1","1,710,752,400","16.0","3,600","ada"\nTotal,,16,3600,\n',
        'id,submit,procs,runtime,remark,user\n# a comment\n1,1710752400,16,3600,"two\nlines",ada\n',
    ],
)
def test_a_table_as_people_save_it(text, saved):
    assert read(saved(text), strict=True).jobs == [Job("1", 1_710_752_400, 16, 0, 3_600, "ada")]


def test_what_is_filled_in_is_told(saved):
    workload = read(saved("submit,walltime,nodes,ppn,proc\n0,60,2,4,\n5,forever,,,\n"))
    assert workload.jobs == [Job("1", 0, 8, 60, 60, ppn=4, nodes=2), Job("2", 5, 1, FOREVER, FOREVER)]
    assert set(notices(workload)) == {"no-procs", "no-runtime", "unknown-columns"}


def test_two_columns_for_one_thing_are_refused(saved):
    with pytest.raises(InputError, match="procs and cores each give procs"):
        read(saved("id,submit,procs,cores,runtime\n1,0,1,2,60\n"))


def test_host_ranges_keep_their_order_and_repeats_are_counted(saved):
    cluster = read_cluster(saved('name,procs,mem\n"z[09-10],a1",4,2gb\nz10,8,\n'))
    assert [(node.name, node.mem) for node in cluster.nodes] == [
        ("z09", 2_048),
        ("z10", 2_048),
        ("a1", 2_048),
    ]
    assert [entry.count for entry in cluster.skipped] == [1]


def test_an_exponent_is_read_unless_digits_were_lost(saved):
    assert read(saved("submit,runtime\n1.704700860E+09,1e+05\n")).jobs[0].submit == 1_704_700_860
    with pytest.raises(InputError, match="lost its last digits"):
        read(saved("submit,runtime\n1.70E+09,60\n"))
