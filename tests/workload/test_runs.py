"""Reruns, numbers used again, and jobs that had not ended."""

from datetime import UTC, datetime

import pytest

from tests.workload.site import left_out, read, text_of

SACCT = "JobID|User|NCPUS|Submit|Start|End|Timelimit|State\n"


def event(kind, time, name="5", start=None, created=100, more=""):
    pairs = f"user=ada ctime={created} start={start or time} exec_host=n1/0-7 {more}"
    pairs += " Resource_List.walltime=36000"
    message = {"S": pairs, "E": f"{pairs} end={time}"}.get(kind, "")
    return f"{datetime.fromtimestamp(time, UTC):%m/%d/%Y %H:%M:%S};{kind};{name};{message}\n"


def runs(workload):
    return {job.id: (job.submit, job.recorded_start, job.runtime) for job in workload.jobs}


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        (
            [event("S", 200), event("R", 5_000), event("S", 5_060), event("E", 6_000, start=5_060)],
            {"5#1": (100, 200, 4_800), "5": (5_000, 5_060, 940)},
        ),
        ([event("S", 200), event("S", 250), event("E", 900, start=250)], {"5": (100, 250, 650)}),
        ([event("E", 6_000, start=5_060, more="start_count=2")], {"5": (5_060, 5_060, 940)}),
        (
            [event("E", 300, start=200), event("E", 9_100, start=9_000, created=8_000)],
            {"5#1": (100, 200, 100), "5": (8_000, 9_000, 100)},
        ),
        ([event("S", 200), event("Q", 7_200, "6")], {"5": (100, 200, 7_000)}),
        ([event("S", 200), event("Q", 90_000, "6")], {"5": (100, 200, 36_000)}),
        ([event("S", 200), event("A", 500), event("Q", 7_200, "6")], {"5": (100, 200, 300)}),
        ([event("E", 300, start=200), event("S", 200), event("E", 300, start=200)], {"5": (100, 200, 100)}),
    ],
    ids=["rerun", "failed launch", "unseen run", "number again", "running", "end lost", "aborted", "repeat"],
)
def test_the_runs_in_an_accounting_log(events, expected, saved):
    workload = read(saved("".join(events)), strict=True)
    assert (runs(workload), workload.records) == (expected, len(events))


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (
            "7|ada|8|10|20|140|1:00:00|NODE_FAIL\n7|ada|8|10|200|900|1:00:00|COMPLETED",
            {"7#1": (10, 20, 120), "7": (140, 200, 700)},
        ),
        (
            "1|ada|8|10|20|Unknown|1:00:00|RUNNING\n2|bob|8|10|20|900|1:00:00|COMPLETED",
            {"1": (10, 20, 880), "2": (10, 20, 880)},
        ),
        ("1|ada|8|10|20|Unknown|1:00:00|RUNNING\n1|ada|8|10|20|50|1:00:00|COMPLETED", {"1": (10, 20, 30)}),
    ],
)
def test_the_runs_in_sacct(rows, expected, saved):
    assert runs(read(saved(f"{SACCT}{rows}\n"), strict=True)) == expected


@pytest.mark.parametrize(("column", "cell"), [("Elapsed", "00:01:00"), ("Suspended", "00:09:00")])
def test_time_suspended_is_no_runtime(column, cell, saved):
    assert read(saved(f"JobID|NCPUS|Submit|Start|End|{column}\n1|8|5|10|610|{cell}\n")).jobs[0].runtime == 60


def test_an_array_counts_by_its_tasks_alone(saved):
    text = text_of("qstat.txt").replace("Id: 1033", "Id: 40[]").replace("Id: 1034", "Id: 40[1]")
    workload = read(saved(text))
    assert [job.id[:5] for job in workload.jobs if "[" in job.id] == ["40[1]"]
    assert left_out(workload)["an array, whose tasks are listed too"] == 1
