"""A table's job that gives no size takes one from Torque's queues."""

import pytest

from moabsim.source.loading import load_source
from moabsim.source.request import SourceRequest
from tests.policy.test_queues import queue, queues_of

ROUTE = ("queue_type = Route", "route_destinations = short", "route_destinations += long")
SHORT = queue("short", "resources_max.walltime = 600", "resources_default.ncpus = 2")
LONG = queue("long", "resources_min.ncpus = 3", "resources_default.ncpus = 3")


def loaded(folder, queues):
    (folder / "moab.cfg").write_text("RMPOLLINTERVAL 60\n")
    (folder / "qmgr.txt").write_text(queues)
    (folder / "jobs.csv").write_text("submit,walltime,class,procs,pmem\n0,1h,q,,100mb\n0,1h,q,1,\n")
    return load_source(SourceRequest(str(folder), nodes=("4x8",), queues=str(folder / "qmgr.txt")))


@pytest.mark.parametrize(
    ("queues", "size"),
    [
        (queue("q"), (1, 0, 0)),
        (queue("q", "resources_default.nodes = 2:ppn=8"), (16, 0, 8)),
        (queue("q", "resources_default.nodes = 2"), (2, 2, 0)),
        (queue("q", "resources_default.nodes = 1", "resources_default.ncpus = 4"), (4, 1, 0)),
        (queue("q", "resources_default.nodes = 1", "resources_max.procct = 16"), (1, 1, 0)),
        (queue("q", "resources_max.ncpus = 6") + "set server resources_default.ncpus = 4\n", (4, 0, 0)),
        (queue("q", "resources_max.ncpus = 6") + "set server resources_max.ncpus = 8\n", (6, 0, 0)),
        (queue("q", *ROUTE) + SHORT + LONG, (3, 0, 0)),
        (queue("q", *ROUTE, "resources_default.ncpus = 5") + SHORT + LONG, (5, 0, 0)),
    ],
)
def test_the_first_default_or_maximum_that_is_set_gives_the_size(tmp_path, queues, size):
    unsized, sized = loaded(tmp_path, queues).workload.jobs
    assert (unsized.procs, unsized.nodes, unsized.ppn) == size
    assert (unsized.mem, sized.procs) == (100 * unsized.procs, 1)


def test_other_queues_give_their_own_size_and_the_result_says_so(tmp_path):
    source = loaded(tmp_path, queue("q", "resources_default.ncpus = 4"))
    (tmp_path / "other.txt").write_text(queue("q", "resources_default.ncpus = 2"))
    other = source.with_queues(str(tmp_path / "other.txt"))
    assert other.workload.jobs[0].procs == 2
    (notice,) = (each for each in other.notices if each.code == "no-procs")
    assert "1 job: each takes its queue's default" in notice.message


@pytest.mark.parametrize(
    ("default", "words"),
    [
        ("nodes = 2:ppn=8", "nodes=2:ppn=8"),
        ("nodes = 2", "2 processors on 2 nodes"),
        ("ncpus = 1", "1 processor"),
    ],
)
def test_a_default_size_has_words_and_a_line(default, words):
    size = queues_of(queue("q", f"resources_default.{default}")).by_name["q"].default_size
    assert (str(size.value), size.span.line) == (words, 4)
