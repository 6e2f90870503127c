"""The zone that a log shows, and its local times."""

import re
from datetime import datetime

import pytest
from click.testing import CliRunner

from moabsim.cli.main import main
from moabsim.diagnostics import Loss
from moabsim.times import zone_named
from tests.workload.site import notices, read, text_of

JULY, DAY = 1_720_645_800, 86_400


def log_in(zone, days):
    ends = [JULY + day * DAY for day in days]
    return "".join(
        f"{datetime.fromtimestamp(end, zone_named(zone)):%m/%d/%Y %H:%M:%S};E;{end}.head;"
        f"user=ada ctime={end - 60} start={end - 60} end={end} exec_host=n1/0\n"
        for end in ends
    )


@pytest.mark.parametrize(
    ("zone", "days", "found"),
    [
        ("America/New_York", [0], "Etc/GMT+4"),
        ("Asia/Kolkata", [0], "Asia/Kolkata"),
        ("America/Chicago", range(0, 200, 5), "America/Chicago"),
        ("Europe/Paris", range(100, 120), "Europe/Brussels"),
        ("America/St_Johns", range(0, 200, 20), "America/St_Johns"),
    ],
)
def test_the_logs_own_zone_is_used_and_survives_convert(zone, days, found, saved):
    path = saved(log_in(zone, days))
    table = CliRunner().invoke(main, ["convert", "jobs", path]).stdout
    assert read(path).timezone == read(saved(table, "jobs.csv")).timezone == found


@pytest.mark.parametrize(
    ("given", "stops"), [("EST", True), ("-04:00", True), ("UTC", True), ("America/Toronto", False)]
)
def test_a_zone_that_the_log_contradicts(given, stops, saved):
    workload = read(saved(log_in("America/New_York", range(0, 140, 5))), timezone=given)
    assert any(notice.lost is Loss.STOPS for notice in workload.notices) == stops


def test_a_record_written_an_hour_late_does_not_move_the_zone(saved):
    text = log_in("UTC", [0, 1]) + log_in("+01:00", [2]) + log_in("UTC", [3])
    assert (read(saved(text)).timezone, "time-zone-contradicted" in notices(read(saved(text)))) == (
        "UTC",
        False,
    )


def test_showq_shows_the_zone_of_qstat(saved):
    later = re.sub(
        r" (\d\d)(:\d\d:\d\d 2024)", lambda at: f" {int(at[1]) + 2:02}{at[2]}", text_of("qstat.txt")
    )
    workload = read(saved(later), "showq.xml")
    assert (workload.timezone, workload.jobs) == ("Etc/GMT-2", read("qstat.txt", "showq.xml").jobs)


@pytest.mark.parametrize(
    ("start", "end", "elapsed", "wait", "runtime", "doubt"),
    [
        ("01:50", "01:10", "", 6_600, 1_200, False),
        ("01:30", "03:00", "01:30:00", 9_000, 5_400, False),
        ("01:30", "03:00", "02:30:00", 5_400, 9_000, False),
        ("01:30", "03:00", "", 5_400, 9_000, True),
    ],
)
def test_the_repeated_hour(start, end, elapsed, wait, runtime, doubt, saved):
    times = "|".join(f"2024-11-03T{time}:00" for time in ("00:00", start, end))
    dump = f"JobID|NCPUS|Submit|Start|End|Elapsed\n1|8|{times}|{elapsed}\n"
    workload = read(saved(dump), timezone="America/Chicago")
    (job,) = workload.jobs
    assert (job.recorded_start - job.submit, job.runtime) == (wait, runtime)
    assert ("repeated-hour" in notices(workload)) == doubt
