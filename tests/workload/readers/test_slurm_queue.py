"""fixtures/squeue is what Slurm 24.11.5 printed for one small cluster, as text and as JSON."""

import gzip

import pytest

from moabsim.diagnostics import InputError, stop_on_loss
from moabsim.workload.clusters import read_cluster
from moabsim.workload.events import read_events
from moabsim.workload.model import After, Conditions, Dependency, Node
from moabsim.workload.readers import sacct, squeue
from moabsim.workload.readers.slurm_resources import generic_resources
from tests.support import FIXTURES
from tests.workload.site import after_convert, notices, read, told

FILES = FIXTURES / "squeue"
HEADER = "JOBID|PARTITION|USER|STATE|REASON|NODES|CPUS|TIME_LIMIT|SUBMIT_TIME|START_TIME"


@pytest.fixture(scope="module", params=["squeue.txt", "squeue.json.gz"])
def queue(request):
    return read(FILES / request.param, strict=True, timezone="UTC")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("4", {"running": True, "hosts": (("t1", 8), ("t2", 8)), "mem": 8_192}),
        ("6", {"gres": (("gpu", 2), ("gpu:a100", 2)), "licences": (("matlab", 2),), "mem": 2_048}),
        ("7", {"held": True, "running": False}),
        ("8_5", {"array": "8", "throttle": 2, "held": False}),
        ("8_2", {"array": "8", "throttle": 2, "running": True}),
        ("10", {"gres_per_node": (("gpu", 2), ("gpu:v100", 2))}),
        ("11", {"gres": (("gpu", 2),), "gres_per_node": ()}),
        ("12", {"mem": 8_192, "mem_per_node": 0}),
        ("14", {"all_mem": True, "mem": 0, "only_hosts": ("c1",)}),
        ("15", {"choices": (("intel", "amd"),), "nodes": 0, "mem_per_proc": 500}),
        ("16", {"features": ("intel", "ib"), "nodes": 3}),
        ("17", {"access": "SINGLEJOB"}),
        ("18", {"access": "SINGLEUSER"}),
        ("19", {"depend": ((After.SUCCESS, "4", 0, False), (After.END, "5", 0, False)), "held": False}),
        ("20", {"any_one": True}),
        ("21", {"depend": (Dependency(After.END, "4"),)}),
        ("22", {"depend": (Dependency(After.SUCCESS, "2", failed=True),)}),
        ("23", {"depend": (Dependency(After.START, "9", 600),)}),
        ("25", {"earliest": 1_798_728_320, "held": False, "recorded_reason": "BeginTime"}),
        ("26", {"job_class": "main", "classes": ("main", "other")}),
        ("27", {"qos": "normal", "qoses": ("normal", "high")}),
        ("28", {"not_hosts": ("c1", "c2")}),
        ("29", {"held": True, "recorded_priority": 0}),
        ("30", {"task_procs": 4, "features": (), "mem": 48_000}),
        ("40", {"reservation": "course"}),
        ("41+1", {"together": "41"}),
    ],
)
def test_the_text_and_the_json_give_each_request(queue, name, expected):
    (job,) = (job for job in queue.jobs if job.id == name)
    assert told(job, expected) == expected


def test_the_whole_queue_survives_convert(queue, tmp_path):
    assert (len(queue.jobs), queue.snapshot, queue.from_scheduler) == (55, True, True)
    assert {each.job for job in queue.jobs if job.id == "24" for each in job.conditions.depend} == {
        f"8_{task}" for task in range(1, 7)
    }
    assert [job.id for job in queue.jobs[:6]] == ["4", "5", "6", "7", "8_1", "8_2"]
    assert after_convert(queue, tmp_path).jobs == queue.jobs


def test_sacct_gives_the_same_jobs_as_text_and_as_json():
    text, json = (read(FILES / name, strict=True).jobs for name in ("sacct.txt", "sacct.json.gz"))
    assert text == json
    assert [job.id for job in text if job.failed] == ["2"]
    assert text[2].needs.licences == (("matlab", 1),)


def test_nodes_and_reservations_in_json():
    cluster = read_cluster(str(FILES / "nodes.json.gz"), strict=True)
    assert cluster.nodes[5] == Node("g2", 8, 64_000, ("amd",), (("gpu", 4), ("gpu:v100", 4)), down=True)
    text, json = (
        read_events([str(FILES / name)], cluster, strict=True).events
        for name in ("reservations.txt", "reservations.json.gz")
    )
    assert text == json
    assert [(event.name, len(event.nodes), event.procs) for event in text[:3]] == [
        ("maint", 8, 0), ("course", 2, 0), ("cores", 1, 4),
    ]  # fmt: skip


def test_json_that_breaks_off_stops_the_run(saved):
    text = gzip.decompress((FILES / "squeue.json.gz").read_bytes())
    with pytest.raises(InputError, match=r"input:\d+: .*the JSON is malformed or breaks off"):
        stop_on_loss(read(saved(text[: len(text) // 2])).notices, lenient=False)


def test_json_of_before_23_02_has_plain_numbers(saved):
    job = '"job_id": 7, "job_state": "PENDING", "cpus": 4, "time_limit": 60, "submit_time": 100'
    (read_job,) = read(
        saved(f'{{"meta": {{}}, "jobs": [{{{job}, "array_task_id": null}}]}}'), strict=True
    ).jobs
    assert (read_job.id, read_job.procs, read_job.walltime, read_job.conditions) == (
        "7",
        4,
        3_600,
        Conditions(),
    )


def test_a_listing_of_few_columns_holds_what_it_cannot_follow(saved):
    rows = ["1|p|ann|PENDING|Dependency|1|1|10:00|100|N/A", "2|p|ann|PENDING|BeginTime|1|1|10:00|100|900"]
    workload = read(saved("\n".join([HEADER, *rows, ""])))
    assert [(job.held, job.conditions.earliest) for job in workload.jobs] == [(True, None), (False, 900)]
    assert "memory, GPUs" in notices(workload)["squeue-lacks-requests"]


@pytest.mark.parametrize("text", ["gpu:a100:2(S:0-1)", "gres:gpu:a100:2", "cpu=4,gres/gpu:a100=2"])
def test_each_spelling_of_a_typed_gpu(text):
    assert generic_resources(text) == (("gpu", 2), ("gpu:a100", 2))


def test_the_manual_gives_the_commands_that_errors_recommend():
    manual = (FIXTURES.parent / "docs" / "inputs.md").read_text()
    assert f"{sacct.COMMAND}\n{squeue.COMMAND}\n" in manual
