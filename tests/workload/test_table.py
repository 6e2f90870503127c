import pytest

from moabsim.diagnostics import InputError
from moabsim.workload.clusters import read_cluster
from moabsim.workload.model import FOREVER, Job
from tests.workload.site import notices, read, text_of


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
    workload = read(saved("submit,walltime,nodes,ppn,colour\n0,60,2,4,\n5,forever,,,\n"))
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


@pytest.mark.parametrize(
    "header", ["id,procs,submit,start,runtime", "JobID,NCPUS,Submit,Start,ElapsedRaw,ExitCode"]
)
@pytest.mark.parametrize(
    "days",
    [
        ("3/4/2024", "3/14/2024"),
        ("04/03/24", "14/03/24"),
        ("4.3.2024", "14.3.2024"),
        ("24-03-04", "24-03-14"),
        ("20240304", "20240314"),
    ],
)
def test_one_date_format_serves_a_whole_table(header, days, saved):
    rows = "".join(f"{number},4.0,{day},{day},60\n" for number, day in enumerate(days))
    workload = read(saved(f"Jobs of March\n{header}\n{rows}"), strict=True)
    assert [(job.submit, job.procs) for job in workload.jobs] == [(1_709_510_400, 4), (1_710_374_400, 4)]


@pytest.mark.parametrize("days", [("3/4/2024", "3/5/2024"), ("13/3/2024", "3/14/2024"), ("24-03-18",)])
def test_dates_that_nothing_settles_are_refused(days, saved):
    with pytest.raises(InputError, match=r":2: .* ambiguous"):
        read(saved("submit,runtime\n" + "".join(f"{day} 9:00,60\n" for day in days)))


def test_headings_in_other_words_and_with_units(saved):
    text = "Submit,Cores requested,Walltime (min),runtime_h,State\n0,8,90,0.5,H\n"
    assert read(saved(text), strict=True).jobs == [Job("1", 0, 8, 5_400, 1_800, held=True)]


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("other/sacct.txt", "sacct -P -o X,JobID,User,Partition,Submit,Start,End"),
        ("showq.xml", "showq --xml"),
    ],
)
def test_a_pasted_prompt_is_no_record(name, command, saved):
    pasted = f"[root@head ~]# {command}\n{text_of(name)}[root@head ~]# \n"
    assert read(saved(pasted), strict=True).jobs == read(name).jobs
