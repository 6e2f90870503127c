"""The site's jobs and nodes stand in every format, and each must give the same."""

import gzip

import attrs
import pytest

from moabsim.diagnostics import InputError
from moabsim.workload.clusters import read_cluster
from moabsim.workload.model import Node
from tests.workload.site import NINE_O_CLOCK, SITE, SNAPSHOT_TIME, left_out, read, text_of

LOGS = ["jobs.csv", "jobs.swf", "pbspro.log", "sacct.txt", "workload.trace"]
LISTINGS = [
    "pbsnodes.txt",
    *(f"other/{name}" for name in ("pbsnodes.xml", "checknode.txt", "checknode.xml", "nodes.csv")),
    *(f"other/{name}" for name in ("resource.trace", "scontrol.txt", "sinfo.txt")),
]


def as_saved_on_windows(text):
    return b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode()


SAVINGS = [str.encode, as_saved_on_windows, lambda text: gzip.compress(f"\n{text}\n\n".encode())]


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("name", LOGS)
def test_every_log_gives_the_same_jobs(name, saving, saved):
    workload = read(saved(saving(text_of(f"other/{name}"))), strict=True)
    assert [
        (
            job.id,
            job.submit - NINE_O_CLOCK,
            job.recorded_start - NINE_O_CLOCK,
            job.procs,
            job.walltime,
            job.runtime,
        )
        for job in workload.jobs
        if job.conditions.deleted is None
    ] == [
        ("1", 0, 30, 32, 7_200, 5_400),
        ("2", 600, 630, 4, 3_600, 1_200),
        ("3", 900, 5_460, 32, 14_400, 3_000),
    ]


@pytest.mark.parametrize("name", ["pbspro.log", "sacct.txt", "workload.trace"])
def test_logs_name_credentials_and_hosts(name):
    job = read(f"other/{name}").jobs[2]
    assert (job.user, job.group, job.job_class) == ("cho", "biology", "batch")
    assert job.hosts == (("c01", 16), ("c02", 16))


@pytest.mark.parametrize("name", ["qstat.txt", "other/qstat.xml", "showq.xml"])
def test_every_snapshot_gives_the_same_queue(name):
    workload = read(name, strict=True)
    assert (workload.snapshot, workload.begin) == (True, SNAPSHOT_TIME)
    assert sorted(
        (
            job.id[:4],
            job.user,
            (SNAPSHOT_TIME - job.submit) // 60,
            job.procs,
            job.runtime,
            job.running,
            job.held,
        )
        for job in workload.jobs
    ) == [
        ("1031", "ada", 180, 32, 28_800, True, False),
        ("1032", "ben", 120, 16, 14_400, True, False),
        ("1033", "ada", 90, 8, 7_200, False, False),
        ("1034", "eli", 60, 32, 21_600, False, False),
        ("1035", "cho", 30, 4, 28_800, True, False),
        ("1036", "dev", 20, 4, 3_600, False, True),
    ]


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("name", LISTINGS)
def test_every_listing_gives_the_same_nodes(name, saving, saved):
    nodes = read_cluster(saved(saving(text_of(name))), strict=True).nodes
    assert [attrs.evolve(node, gres=(), partition="") for node in nodes] == [
        *(Node(f"c0{number}", 16, 65_536, ("ib",), down=number == 4) for number in range(1, 5)),
        Node("g01", 16, 131_072, ("ib", "gpu")),
    ]
    gpus = [amount for node in nodes for kind, amount in node.gres if ":" not in kind]
    assert gpus == ([] if name.endswith("trace") else [2])


def test_torques_nodes_file():
    nodes = read_cluster(str(SITE / "nodes")).nodes
    assert (len(nodes), nodes[-1]) == (5, Node("g01", 16, 0, ("ib", "gpu"), (("gpus", 2),)))


def test_global_is_no_node_but_holds_licences():
    cluster = read_cluster(str(SITE / "other/checknode.xml"))
    assert (cluster.gres, cluster.nodes[0].partition) == ((("solver", 4),), "main")
    assert sum(left_out(cluster).values()) == 1


def test_an_swf_header_gives_the_machine_and_the_zone():
    workload = read("other/jobs.swf")
    assert [node.procs for node in workload.cluster.nodes] == [1] * 80
    assert (workload.timezone, left_out(workload)) == ("Europe/Lisbon", {"no run time": 1})
    assert read("other/jobs.swf", timezone="UTC").timezone == "UTC"


def test_a_size_is_a_cluster():
    assert [(node.name, node.procs) for node in read_cluster("10x4").nodes[::9]] == [("n01", 4), ("n10", 4)]


@pytest.mark.parametrize(
    ("text", "message", "help"),
    [
        ("hello\n", "not a job file", "qstat -f"),
        ("JobID|JobName|AllocCPUS|State\n1|a|1|FAILED\n", "Submit or Eligible; Start; End", "sacct -a -X"),
        ("JobID  JobName  AllocCPUS  State\n", "no | between", "--parsable2"),
        ("JOBID PARTITION NAME USER ST TIME\n", "no sizes or dates", "squeue -a --json"),
        ("\nactive jobs------------\n", "showq's text", "showq --xml"),
        ("Job ID   Name   User  Time Use S Queue\n", "qstat's table", "qstat -f"),
        ("id,user,procs\n1,ada,4\n", "missing: submit; runtime or walltime", "convert jobs"),
        ("name,procs,mem\nn1,4,1\n", "lists nodes", "accounting"),
        ("id,submit,runtime\n".encode("utf-16-le"), "UTF-16", "UTF-8"),
    ],
)
def test_a_refusal_says_what_is_missing_and_how_to_get_it(text, message, help, saved):
    with pytest.raises(InputError) as refusal:
        read(saved(text))
    assert message in refusal.value.message
    assert help in refusal.value.help


@pytest.mark.parametrize("name", ["qstat.txt", "other/jobs.csv", "other/squeue.txt"])
def test_jobs_are_not_taken_for_nodes(name):
    with pytest.raises(InputError, match="lists jobs"):
        read_cluster(str(SITE / name))
