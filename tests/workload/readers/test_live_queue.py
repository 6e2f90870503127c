import pytest

from moabsim.diagnostics import InputError, stop_on_loss
from moabsim.workload.model import FOREVER
from tests.workload.site import SNAPSHOT_TIME, left_out, notices, read, text_of


def test_running_jobs_keep_their_nodes_through_wrapped_lines():
    job = read("qstat.txt").jobs[0]
    assert job.hosts == (("c01.example.org", 16), ("c02.example.org", 16))
    assert job.recorded_start == SNAPSHOT_TIME - 179 * 60


def test_blanks_added_in_pasting_change_nothing(saved):
    pasted = text_of("qstat.txt").replace("\n", "  \n").replace("ctime = ", "ctime\u00a0=\u00a0")
    assert read(saved(pasted)).jobs == read("qstat.txt").jobs


def test_an_unknown_state_is_not_guessed(saved):
    workload = read(saved(text_of("other/squeue.txt").replace("RUNNING", "DOZING")))
    assert left_out(workload) == {"the state is unknown (first: 'DOZING')": 1}


def test_text_times_are_local():
    assert read("qstat.txt", timezone="Europe/Brussels").begin == SNAPSHOT_TIME - 3_600


def test_logs_supply_usage_and_without_them_it_is_unknown():
    assert {"usage-unknown", "snapshot-cannot-show"} < set(notices(read("qstat.txt")))
    workload = read("accounting", "qstat.txt")
    assert (len(workload.jobs), len(workload.history), workload.records) == (6, 23, 78)
    assert "usage-unknown" not in notices(workload)


def test_showq_adds_moabs_priorities_and_holds_to_qstat(saved):
    showq = saved(
        text_of("showq.xml").replace('StartPriority="60" StartTime="0" State="Idle"', 'State="BatchHold"')
    )
    jobs = read(showq, "qstat.txt").jobs
    assert [job.recorded_priority for job in jobs] == [1, 1, 90, None, 1, 100]
    assert [job.id for job in jobs if job.held] == ["1034.head.example.org", "1036.head.example.org"]


def test_a_completed_job_is_no_part_of_the_queue(saved):
    text = text_of("qstat.txt").replace("job_state = R", "job_state = C\n    resources_used.walltime = 60", 1)
    assert left_out(read(saved(text))) == {"the job is over": 1}
    alone = read(saved(text[: text.index("Job Id: 1032")]))
    assert (alone.snapshot, alone.jobs[0].runtime) == (False, 60)


def test_a_job_past_its_walltime_is_still_running(saved):
    job = read(saved(text_of("qstat.txt").replace("walltime = 04:00:00", "walltime = 00:10:00"))).jobs[1]
    assert job.recorded_start + job.runtime == SNAPSHOT_TIME + 1


def test_squeue():
    workload = read("other/squeue.txt", strict=True)
    assert workload.begin == SNAPSHOT_TIME
    assert [(job.id, job.runtime, job.held, job.recorded_start, job.hosts) for job in workload.jobs] == [
        ("6", 86_400, False, SNAPSHOT_TIME - 7_200, (("c01", 16), ("c02", 16))),
        ("7_1", 1_800, False, None, ()),
        ("7_2", 1_800, False, None, ()),
        ("8", FOREVER, True, None, ()),
    ]


def test_qstat_read_in_another_zone_than_showqs_is_refused():
    workload = read("qstat.txt", "showq.xml", timezone="Europe/Brussels")
    with pytest.raises(InputError, match=r"UTC\+00:00 .* Europe/Brussels is then at UTC\+01:00") as refusal:
        stop_on_loss(workload.notices, lenient=False)
    assert "--tz" in refusal.value.help


def test_the_schedulers_own_remark_is_kept(saved):
    text = text_of("qstat.txt").replace("job_state = Q", "job_state = Q\n    comment = out of cre\n\tdits", 1)
    assert [job.id[:4] for job in read(saved(text)).jobs if job.recorded_reason == "out of credits"] == [
        "1033"
    ]
