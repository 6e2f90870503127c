import pytest

from moabsim.diagnostics import InputError
from moabsim.workload.jobs import read_workload
from tests.workload.site import NINE_O_CLOCK, SITE, left_out, notices, read, text_of


def test_jobs_are_finished_running_or_waiting_at_the_start():
    workload = read("other/jobs.csv", since=NINE_O_CLOCK + 2_000)
    assert workload.begin == NINE_O_CLOCK + 2_000
    assert [(job.id, job.running) for job in workload.jobs] == [("1", True), ("3", False)]
    assert [job.id for job in workload.history] == ["2"]


def test_until_is_not_part_of_the_period():
    workload = read("other/jobs.csv", until=NINE_O_CLOCK + 600)
    assert (len(workload.jobs), left_out(workload)) == (1, {"submitted at or after --until": 2})


def test_with_no_recorded_starts_the_assumption_is_told(saved):
    workload = read(saved("id,submit,procs,runtime\n1,0,1,50\n2,0,1,500\n"), since=100)
    assert ([job.id for job in workload.jobs], workload.history[0].recorded_start) == (["2"], 0)
    assert "starts-unknown" in notices(workload)


def test_typed_dates_are_on_the_logs_own_clock(saved):
    path = saved(text_of("other/jobs.swf").replace("Lisbon", "Athens"))
    workload = read_workload([path], timezone=None, since="2024-03-18 11:00", until=None, strict=False)
    assert workload.begin == NINE_O_CLOCK


@pytest.mark.parametrize("period", [{"since": 10, "until": 10}, {"since": 2_000_000_000}, {"until": 5}])
def test_an_empty_period_is_refused(period):
    with pytest.raises(InputError):
        read("other/jobs.csv", **period)


def test_a_day_written_as_a_logs_name_is_not_taken_for_epoch_seconds():
    with pytest.raises(InputError) as refusal:
        read_workload([str(SITE / "accounting")], timezone=None, since="20240319", until=None, strict=False)
    assert refusal.value.help == "write 2024-03-19"
