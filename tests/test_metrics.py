import pytest

from moabsim.metrics import extent_of, fidelity_of, percentile, summarise, summary_of
from moabsim.policy.model import Credentials
from moabsim.sim.results import Outcome, Schedule
from moabsim.workload.model import FOREVER, Job, Node


def outcome(submit, start, runtime, procs=1, **more):
    job = Job(f"{submit}-{start}", submit, procs, runtime, runtime, **more)
    end = None if start is None or runtime == FOREVER else start + runtime
    return Outcome(job, Credentials(), runtime, start, end)


def schedule(*outcomes):
    return Schedule(outcomes, (Node("n1", 4),), 60, (), (), {})


def test_figures_of_a_small_schedule():
    summary = summary_of(schedule(outcome(0, 0, 100, 4), outcome(0, 100, 100, 2), outcome(0, None, 50)))
    assert (summary.jobs, summary.started) == (3, 2)
    assert (summary.mean_wait, summary.median_wait, summary.p95_wait, summary.max_wait) == (50, 50, 100, 100)
    assert summary.mean_slowdown == 1.5
    assert (summary.delivered, summary.share, summary.utilisation) == (600, 1, 0.75)


def test_a_subset_is_measured_against_the_whole_run():
    whole = schedule(outcome(0, 0, 100, 4), outcome(0, 100, 100, 2))
    part = summarise(whole.outcomes[1:], extent_of(whole))
    assert (part.mean_wait, part.share, part.utilisation) == (100, pytest.approx(1 / 3), 0.25)


def test_a_job_that_was_running_already_counts_as_work_but_not_as_a_wait():
    endless = outcome(0, 500, FOREVER, 3, running=True, recorded_start=500)
    summary = summary_of(schedule(endless, outcome(1000, 1000, 100)), begin=1000)
    assert (summary.started, summary.mean_wait, summary.utilisation) == (2, 0, 1)


def test_slowdown_is_bounded_for_very_short_jobs():
    assert summary_of(schedule(outcome(0, 99, 1))).mean_slowdown == 10


def test_there_is_no_wait_where_nothing_starts():
    summary = summary_of(schedule(outcome(0, None, 10)))
    assert (summary.mean_wait, summary.p95_wait, summary.utilisation) == (None, None, 0)


@pytest.mark.parametrize(("count", "expected"), [(1, 1), (20, 19), (21, 20), (100, 95)])
def test_the_percentile_is_a_value_that_occurs(count, expected):
    assert percentile(range(1, count + 1), 95) == expected


def test_jobs_that_really_queued_are_judged_apart():
    recorded = [(0, 5), (60, 120), (1000, 1120), (0, 5000), (None, 900)]
    fidelity = fidelity_of(schedule(*(outcome(0, ours, 10, recorded_start=real) for ours, real in recorded)))
    assert (fidelity.all.jobs, fidelity.all.within_tolerance) == (5, 3)
    assert (fidelity.queued.jobs, fidelity.queued.within_tolerance) == (3, 1)
    assert (fidelity.queued.recorded_median, fidelity.queued.simulated_median) == (1120, 500)
    assert fidelity_of(schedule(outcome(0, 0, 10))) is None


def test_a_slow_launch_is_no_wait_that_a_replay_could_be_credited_with():
    recorded = [(10, 130), (10, 125), (10, 18_000)]
    fidelity = fidelity_of(schedule(*(outcome(0, ours, 10, recorded_start=real) for ours, real in recorded)))
    assert (fidelity.queued.jobs, fidelity.queued.within_tolerance, fidelity.poor) == (1, 0, True)


@pytest.mark.parametrize(
    ("waits", "poor"),
    [
        ([(5000, 5010), (0, 20)], False),
        ([(0, 10), (0, 20)], False),
        ([(0, 5000), (4500, 10)], True),  # the mean is right, but the wrong job waits
        ([(5000, 10), (0, 20)], True),
        ([(None, 10), (0, 20)], True),
    ],
)
def test_a_replay_is_poor_if_its_waits_are_unlike_the_record(waits, poor):
    fidelity = fidelity_of(schedule(*(outcome(0, ours, 10, recorded_start=real) for ours, real in waits)))
    assert fidelity.poor == poor


def test_utilisation_is_taken_over_the_time_that_the_log_covers():
    summary = summary_of(schedule(outcome(0, 0, 1000), outcome(900, 900, 400, 3)), covers=(900, 1000))
    assert (summary.utilisation, summary.delivered) == (1, 2200)
