import pytest

from tests.workload.site import left_out, notices, read

TIMES = "ctime=100 qtime=110 etime=120 start=200 end=500"


def record(pairs, name="1.head", times=TIMES):
    return f"01/01/1970 00:08:20;E;{name};user=ada {times} {pairs.replace('RL.', 'Resource_List.')}\n"


def test_every_record_is_used_or_counted():
    workload = read("accounting", strict=True)
    assert (len(workload.jobs), sorted(left_out(workload).values()), workload.records) == (24, [48], 72)
    assert "log-cannot-show" in notices(workload)


@pytest.mark.parametrize(
    ("pairs", "expected"),
    [
        ("exec_host=a/0+a/1+b/0+b/1 RL.nodes=2:ppn=2", {"procs": 4, "ppn": 2, "hosts": (("a", 2), ("b", 2))}),
        ("exec_host=a/0-3,8,10-11 RL.nodes=7", {"procs": 7, "ppn": 0}),
        ("exec_host=a/0-7 RL.nodes=2:ppn=4", {"procs": 8, "ppn": 0}),
        ("exec_host=a/0 RL.nodes=1:fast:ppn=1 RL.feature=big", {"features": ("fast", "big")}),
        ("exec_host=a/0+b/0 RL.nodes=2:gpus=2:exclusive_process", {"features": (), "gres": (("gpus", 4),)}),
        ("exec_host=a/0-3 RL.mem=1gb RL.pmem=500mb", {"mem": 2_000}),
        ("exec_host=a/0*0 RL.ncpus=48 RL.ngpus=4", {"hosts": (("a", 48),), "gres": (("gpus", 4),)}),
        ("exec_host=a/0 account=x,User=y RL.qos=hihg", {"account": "x,User=y", "qos": "hihg"}),
        ("exec_host=a/0 RL.advres=night.0.0", {"reservation": "night.0.0", "submit": 120, "runtime": 300}),
    ],
)
def test_requests(pairs, expected, saved):
    (job,) = read(saved(record(pairs)), strict=True).jobs
    assert {field: getattr(job, field) for field in expected} == expected


def test_with_no_etime_a_job_is_submitted_when_queued(saved):
    assert read(saved(record("exec_host=a/0", times=TIMES.replace("120", "0")))).jobs[0].submit == 110


def test_jobs_that_did_not_run(saved):
    lines = [
        record("exec_host=a/0 RL.opsys=aix"),
        record("exec_host=a/0"),
        record("exec_host=a/0", "2", TIMES.replace("200", "0")),
        record("", "3"),
        record("exec_host=a/0", "4", TIMES.replace("500", "150")),
        "01/01/1970 00:08:20;S;5;user=ada\n",
    ]
    workload = read(saved("".join(lines)))
    assert [(entry.examples[0].line, entry.broken) for entry in workload.skipped] == [
        (2, False), (3, False), (4, False), (5, True), (6, False),
    ]  # fmt: skip
    assert {"no-walltime", "requests-not-simulated"} < set(notices(workload))
