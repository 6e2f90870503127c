from tests.cli.running import prose
from tests.explain.support import DAY, HOUR, NOW, jobs_of, ran, running, site, waiting

QUEUE = running("a", "n1=4", walltime=100 * HOUR), waiting("w", 4, waited=60)


def short_runs(ending=NOW - HOUR):
    """Ann asks for 100 hours, and uses two or three."""
    starts = range(ending - 40 * 4 * HOUR, ending, 4 * HOUR)
    return [
        ran(f"h{n}", start, start, (2 + n % 2) * HOUR, "n1=4", walltime=100 * HOUR)
        for n, start in enumerate(starts)
    ]


def test_the_range_follows_what_the_running_job_s_user_has_used(tmp_path):
    site(tmp_path, *short_runs(), *QUEUE, nodes="n1,4,")
    job = jobs_of(tmp_path, "--job", "w")["w"]
    likely = job["likely"]
    assert job["start"] == NOW + 99 * HOUR
    assert (
        NOW + HOUR / 2 < likely["low"] <= NOW + HOUR <= likely["median"] <= NOW + 2 * HOUR <= likely["high"]
    )
    assert likely["high"] < NOW + 3 * HOUR
    assert jobs_of(tmp_path, "--forecast")["w"]["likely"] == likely
    assert "It is likely to start between" in prose("explain", tmp_path, "--job", "w")


def test_jobs_that_keep_arriving_with_a_higher_priority_put_the_start_off(tmp_path):
    def median(ending):
        busy = [
            ran(f"b{n}", ending - n * HOUR, ending - n * HOUR, HOUR, "n1=4")
            for n in range(1, 73)
            if n % 24 > 6
        ]
        queue = running("a", "n1=4", walltime=8 * HOUR, user="cy"), waiting("w", 4, waited=60)
        site(tmp_path, *busy, *queue, nodes="n1,4,", policy="USERCFG[ann] PRIORITY=99999")
        return jobs_of(tmp_path, "--job", "w")["w"]["likely"]["median"]

    assert median(NOW) > NOW + 16 * HOUR  # by walltimes, in 7 hours
    assert median(NOW - 50 * DAY) > NOW + 16 * HOUR  # the days since an old log ended were not empty


def test_there_is_none_without_a_log_or_for_a_stuck_job(tmp_path):
    assert jobs_of(site(tmp_path, *QUEUE, nodes="n1,4,"), "--job", "w")["w"]["likely"] is None
    site(tmp_path, *short_runs(), waiting("w", 4, waited=9 * DAY))
    assert jobs_of(tmp_path, "--job", "w")["w"]["likely"] is None
