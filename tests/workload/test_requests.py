"""What jobs ask for and wait for, as Torque, PBS Pro, SWF and jobs.csv give it."""

import pytest

from moabsim.diagnostics import InputError
from moabsim.workload.features import Features, read_features
from moabsim.workload.model import FOREVER, After, Dependency, Job, Part, Workload
from moabsim.workload.typed_job import typed_job
from tests.workload.site import after_convert, left_out, notices, read, told

START, END, SUCCESS, FAILURE = After


def listed(name="1.head", state="Q", **attributes):
    lines = {"job_state": state, "queue": "batch", "qtime": 100, "mtime": 200, "Resource_List.walltime": 60}
    lines |= {
        key.replace("l_", "Resource_List.", key.startswith("l_")): text for key, text in attributes.items()
    }
    if state == "R":
        lines |= {"start_time": 150, "exec_host": "n1/0"}
    return f"Job Id: {name}\n" + "".join(f"    {key} = {text}\n" for key, text in lines.items())


@pytest.mark.parametrize(
    ("asked", "expected"),
    [
        (
            {"l_nodes": "1:ppn=2:bigmem:ib+4:ppn=8:gpus=1:ib"},
            {"procs": 34, "ppn": 0, "features": ("ib",), "gres": (("gpus", 4),)}
            | {"parts": (Part(2, 2, ("bigmem",)), Part(32, 8, gres=(("gpus", 4),)))},
        ),
        ({"l_nodes": "1:ppn=4+2:ppn=4"}, {"procs": 12, "ppn": 4, "parts": ()}),
        ({"l_nodes": "n1:ppn=4"}, {"procs": 4, "only_hosts": ("n1",)}),
        ({"l_nodes": "n1+n2:ppn=2"}, {"parts": (Part(1, host="n1"), Part(2, 2, host="n2"))}),
        ({"l_nodes": "2#ib#excl"}, {"procs": 2, "features": ("ib",), "access": "SINGLEJOB"}),
        ({"l_procs": "8", "l_tpn": "2"}, {"procs": 8, "ppn": 2}),
        ({"l_feature": "a|b:c:!d"}, {"features": ("c",), "choices": (("a", "b"),), "not_features": ("d",)}),
        ({"node_exclusive": "True"}, {"access": "SINGLEJOB"}),
        ({"l_naccesspolicy": "singleuser"}, {"access": "SINGLEUSER"}),
        ({"l_hostlist": "n1+n2"}, {"only_hosts": ("n1", "n2"), "with_hosts": ("n1", "n2")}),
        ({"l_hostlist": "n[1-2]^"}, {"only_hosts": ("n1", "n2"), "with_hosts": ()}),
        ({"l_partition": "a:b"}, {"partition": "", "partitions": ("a", "b")}),
        ({"l_partition": "gpu:nodes=1:K40c"}, {"partition": "gpu"}),
        ({"l_software": "matlab+2", "l_template": "big"}, {"gres": (("matlab", 2),), "template": "big"}),
        (
            {"x": "excludenodes:a:b;SID:Moab;NODESET:ONEOF:FEATURE:x:y;FLAGS:ADVRES:course.1"},
            {"not_hosts": ("a", "b"), "node_set": "ONEOF:FEATURE:x:y", "reservation": "course.1"},
        ),
        (
            {"L_Request": "-L tasks=2:lprocs=4:gpus=1:memory=1gb:feature=ib:place=node"},
            {
                "procs": 8,
                "ppn": 4,
                "gres": (("gpus", 2),),
                "mem": 2_048,
                "features": ("ib",),
                "access": "SINGLEJOB",
            },
        ),
        (
            {"l_select": "1:ncpus=2:mem=8gb+2:ncpus=4:mpiprocs=4:host=n1", "l_place": "scatter:excl"},
            {"parts": (Part(2, 2, mem=8_192), Part(8, 4, host="n1")), "scatter": True, "access": "SINGLEJOB"},
        ),
        ({"l_select": "4:ncpus=2", "l_place": "pack"}, {"procs": 8, "ppn": 8}),
    ],
)
def test_a_request_is_followed_and_survives_convert(asked, expected, saved, tmp_path):
    workload = read(saved(listed(**asked)), strict=True)
    assert told(workload.jobs[0], expected) == expected
    assert "requests-not-simulated" not in notices(workload)
    assert after_convert(workload, tmp_path).jobs == workload.jobs


def test_whatever_is_not_understood_is_counted(saved):
    asked = {"l_nodes": "1:mics=1", "l_opsys": "aix", "l_made_up": "3", "l_unused": "0", "l_flags": "NOQUEUE"}
    message = notices(read(saved(listed(**asked, Priority=5, l_place="group=rack"))))[
        "requests-not-simulated"
    ]
    for what in ("mics", "opsys", "made_up", "the flag NOQUEUE", "a user's own priority", "place=group"):
        assert f"{what} (1 job)" in message
    assert "unused" not in message


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[a][b]", Features(("a", "b"))),
        ("(a|b)&c", Features(("c",), (("a", "b"),))),
        ("a&b|c", Features((), (("a", "c"), ("b", "c")))),
        ("[a | b]", Features((), (("a", "b"),))),
    ],
)
def test_features(text, expected):
    assert read_features(text) == expected


def test_torque_lifts_only_its_own_holds(saved, tmp_path):
    jobs = [
        listed("1.head", "R", depend="beforeany:2.head@head"),
        listed("2.head", "H", Hold_Types="s", depend="afterany:1.head@head,after:9.head"),
        listed("3.head", "H", Hold_Types="us", depend="afterok:1"),
        listed("4.head", "W", Execution_Time=900),
        listed("5[1].head", "R", job_array_request="1-2%1"),
        listed("5[2].head", "H", Hold_Types="l"),
        listed("6.head", "H", Hold_Types="a", depend="afterokarray:5[].head"),
        listed("7.head", "H", Hold_Types="s", depend="syncwith:1.head"),
        listed("8.head", "C", exit_status=1),
        listed("10.head", "H", Hold_Types="s", depend="afterok:8.head"),
    ]
    workload = read(saved("".join(jobs)), strict=True)
    by_id = {job.id.removesuffix(".head"): job.conditions for job in workload.jobs}
    assert [job.id for job in workload.jobs if job.held] == ["3.head", "7.head"]
    assert by_id["2"].depend == (Dependency(END, "1.head"), Dependency(START, "9.head"))
    assert by_id["6"].depend == (Dependency(SUCCESS, "5[1].head"), Dependency(SUCCESS, "5[2].head"))
    assert by_id["10"].depend == (Dependency(SUCCESS, "8.head", failed=True),)
    assert (by_id["4"].earliest, by_id["5[2]"].array, by_id["5[2]"].throttle) == (900, "5", 1)
    assert "(9.head)" in notices(workload)["dependencies-missing"]
    assert after_convert(workload, tmp_path).jobs == workload.jobs


def test_a_job_deleted_while_it_waited_is_kept_if_its_size_is_known(saved, tmp_path):
    sized = "user=ann etime=100 Resource_List.nodes=2:ppn=4 Resource_List.walltime=600"
    lines = [
        f"01/01/1970 00:05:00;E;1;{sized} start=0 end=300",
        "01/01/1970 00:05:00;E;2;user=ann etime=100 start=0 end=300",
        f"01/01/1970 00:01:40;Q;3;{sized}",
        "01/01/1970 00:20:00;D;3;requestor=ann",
        f"01/01/1970 00:01:40;Q;4;{sized}",
    ]
    workload = read(path := saved("\n".join([*lines, ""])), strict=True)
    assert [(job.id, job.procs, job.conditions.deleted, job.runtime) for job in workload.jobs] == [
        ("1", 8, 300, 1), ("3", 8, 1_200, 1),
    ]  # fmt: skip
    assert workload.records == 5
    assert after_convert(workload, tmp_path).jobs == workload.jobs
    later = read(path, since=500)
    assert ([job.id for job in later.jobs], later.history) == (["3"], [])
    assert left_out(later)["deleted before --since, without having started"] == 1


def test_swf_gives_chains_failures_and_cancellations(saved):
    rows = ["1 0 0 50 1 -1 -1 1 60 -1 0 1 1 1 1 1 -1 -1", "2 70 0 50 1 -1 -1 1 60 -1 1 1 1 1 1 1 1 20"]
    first, second, third = read(
        saved("\n".join([*rows, "3 80 30 -1 -1 -1 -1 2 60 -1 5 1 1 1 1 1 -1 -1\n"]))
    ).jobs
    assert (first.failed, second.conditions.depend) == (True, (Dependency(END, "1", 20),))
    assert (third.procs, third.recorded_start, third.conditions.deleted) == (2, None, 110)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("user=bob procs=8 walltime=48h walltime=6600", {"id": "try", "submit": 1_000, "runtime": 6_600}),
        ("user=bob", {"procs": 1, "walltime": 0, "runtime": FOREVER}),
        ("nodes=2:ppn=8:ib,walltime=1:00:00,pmem=1gb", {"procs": 16, "features": ("ib",), "mem": 16_384}),
        (
            "gres='gpus=2 matlab=1' hosts=n[1-2]",
            {"gres": (("gpus", 2), ("matlab", 1)), "only_hosts": ("n1", "n2")},
        ),
        ("depend=afternotok:7 earliest=+1h", {"depend": (Dependency(FAILURE, "7.head"),), "earliest": 4_600}),
        ("queue=a,b earliest=1970-01-02 00:00", {"classes": ("a", "b"), "earliest": 86_400}),
    ],
)
def test_a_typed_job(text, expected):
    job = typed_job(text, submit=1_000, workload=Workload([Job("7.head", 0, 1, 1, 1)]))
    assert told(job, expected) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("prcs=8", "'prcs' is not a name"),
        ("bob", "'bob' has no value"),
        ("procs=eight", "procs is not a whole number"),
        ("depend=afterlunch:7", "dependency is not understood"),
        ("depend=afterok:8", "neither in the queue nor in the log"),
        ("features=a|", "features are not understood"),
        ("features=a|!b", "features are not understood"),
        ("procs=3 nodes=2:ppn=8", "procs differs"),
        ("nodes=2:cores=8", "request for nodes is not understood"),
        ("throttle=2", "in no array"),
        ("deleted=5", "deleted before it is submitted"),
        ("node_access=mine", "node access is unknown"),
    ],
)
def test_a_mistake_in_a_job_is_named(text, message):
    with pytest.raises(InputError, match=f"^in '.*', .*{message}"):
        typed_job(text, submit=1_000, workload=Workload([]))


@pytest.mark.parametrize(
    ("asked", "after"),
    [
        ({"l_depend": "afterok:prep"}, SUCCESS),
        ({"x": "depend:after:prep"}, START),
        ({"l_depend": "prep"}, END),
    ],
)
def test_a_dependency_may_name_the_users_earlier_jobs(asked, after, saved):
    jobs = [
        listed("1[1].head", "R", Job_Name="prep", euser="ann"),
        listed("1[2].head", Job_Name="prep", euser="ann"),
        listed("2.head", Job_Name="prep", euser="bob"),
        listed("3.head", Job_Name="prep", euser="ann", **asked),
        listed("4.head", Job_Name="prep", euser="ann"),
    ]
    job = read(saved("".join(jobs)), strict=True).jobs[3]
    assert job.conditions.depend == (Dependency(after, "1[1].head"), Dependency(after, "1[2].head"))
    assert not job.held


def test_a_listed_job_waits_on_as_many_befores_as_it_counts(saved):
    jobs = [
        listed("1.head", "R", depend="beforeok:2.head@head:3.head@head:4.head@head"),
        listed("2.head", "H", Hold_Types="s", depend="on:1"),
        listed("3.head", "H", Hold_Types="s", depend="on:2"),
        listed("4.head"),
    ]
    _, met, short, free = read(saved("".join(jobs)), strict=True).jobs
    assert (met.held, met.conditions.depend) == (False, (Dependency(SUCCESS, "1.head"),))
    assert short.held
    assert not free.conditions.depend


def test_in_a_table_a_before_is_the_other_jobs_after(saved):
    table = 'id,submit,walltime,depend\na,0,9,"beforeok:b,before:c"\nb,0,9,on:1\nc,0,9,afterany:b\n'
    assert [job.conditions.depend for job in read(saved(table), strict=True).jobs] == [
        (),
        (Dependency(SUCCESS, "a"),),
        (Dependency(END, "b"), Dependency(START, "a")),
    ]


def test_array_members_that_tie_go_by_index(saved):
    table = "id,submit,walltime\n5[10],0,9\nx,0,9\n5[2],0,9\n5[1],7,9\n"
    assert [job.id for job in read(saved(table)).jobs] == ["5[2]", "x", "5[10]", "5[1]"]


def test_processors_asked_for_beside_nodes_are_counted(saved):
    workload = read(saved(listed(l_nodes="2:ppn=4", l_procs=8)))
    assert "procs beside nodes (1 job)" in notices(workload)["requests-not-simulated"]


def test_arrays_that_multiply_into_too_many_dependencies_are_refused(saved):
    rows = "".join(f"1[{n}],0,9,\n2[{n}],0,9,afterok:1[]\n" for n in range(2_300))
    with pytest.raises(InputError, match="limit of 5,000,000 dependencies"):
        read(saved(f"id,submit,walltime,depend\n{rows}"))


def test_a_job_that_slurm_holds_for_one_that_is_not_listed_stays_held(saved):
    waits = "afterok:4(unfulfilled)", "afterok:5(unfulfilled)", "afterok:4(unfulfilled)?after:5(unfulfilled)"
    rows = "".join(
        f"{number}|p|ann|PENDING|Dependency|2024-03-18T08:00:00|N/A|1:00:00|1|1|{text}\n"
        for number, text in enumerate(waits, 5)
    )
    header = "JOBID|PARTITION|USER|STATE|REASON|SUBMIT_TIME|START_TIME|TIME_LIMIT|CPUS|NODES|DEPENDENCY\n"
    workload = read(saved(header + rows))
    assert [job.held for job in workload.jobs] == [True, False, False]
    assert "dependencies-missing" not in notices(workload)
