import pytest

from tests.workload.site import left_out, read

TIMES = "1710752400|1710752410|1710752470"


def test_steps_and_waiting_jobs_are_counted():
    workload = read("other/sacct.txt")
    assert left_out(workload) == {
        "a step of a job": 1,
        "the job was still waiting": 3,
    }
    assert [job.conditions.deleted is None for job in workload.jobs] == [True, True, True, False]
    assert [job.mem for job in workload.jobs[:3]] == [32 * 1_024, 8 * 1_024, 2 * 10 * 1_024]


def test_raw_limits_are_minutes_and_arrays_are_expanded(saved):
    text = f"JobID|Submit|Start|End|NCPUS|TimelimitRaw|AllocTRES\n3_[1,4-5]|{TIMES}|2K|90|cpu=2,gres/gpu=4\n"
    assert [(job.id, job.procs, job.walltime, job.gres) for job in read(saved(text)).jobs] == [
        (f"3_{task}", 2_048, 5_400, (("gpu", 4),)) for task in (1, 4, 5)
    ]


def test_a_bar_that_could_belong_to_either_field_is_not_guessed(saved):
    header = "JobID|Submit|Start|End|NCPUS|JobName|User|WorkDir\n"
    workload = read(saved(f"{header}1|{TIMES}|1|a|b|c|d\n2|{TIMES}|1|a|ada|/tmp\n{header}"))
    assert [job.user for job in workload.jobs] == ["ada"]
    assert left_out(workload) == {"the row does not match the header": 1}


@pytest.mark.parametrize(
    ("old", "new"),
    [("|", ";"), ("|", ","), ("|", "\t"), ("|", " | "), ("JobID|", "Job ID|"), ("Mem", " Mem")],
)
def test_a_dump_saved_by_a_spreadsheet_is_still_sacct(old, new, saved):
    dump = "JobID|User|Submit|Start|End|Timelimit|NCPUS|ReqMem\n7|ada|100|160|460|10:00|4|1G\n"
    (job,) = read(saved(dump.replace(old, new))).jobs
    assert (job.id, job.recorded_start, job.runtime, job.walltime, job.mem) == ("7", 160, 300, 600, 1_024)
