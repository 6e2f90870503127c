"""Moab's own figure for a job's queue time, from `showq --xml` to the priority."""

import pytest

from moabsim.source.as_scenario import scenario_of, scenario_text
from moabsim.source.loading import load_source
from moabsim.source.request import SourceRequest
from tests.cli.running import document, run
from tests.workload.site import text_of


@pytest.fixture
def site(tmp_path):
    """Job 1033 has waited 90 minutes, of which 10 count; 1034 has waited 60, and Moab's count lags a poll."""
    showq = text_of("showq.xml").replace('JobID="1033"', 'EEDuration="600" JobID="1033"')
    (tmp_path / "showq.xml").write_text(showq.replace('JobID="1034"', 'EEDuration="3570" JobID="1034"'))
    (tmp_path / "moab.cfg").write_text("QUEUETIMEWEIGHT 1\n")
    return tmp_path


def priorities(*arguments):
    jobs = document("explain", *arguments)["jobs"]
    return [job["priority"] for id in ("1033", "1034") for job in jobs if job["id"] == id]


def test_only_the_eligible_part_of_a_wait_is_queue_time(site):
    assert priorities(site / "moab.cfg", "--jobs", site / "showq.xml") == [10, 60]


def test_all_of_it_is_where_every_wait_counts(site):
    always = ("--set", "JOBPRIOACCRUALPOLICY ALWAYS")
    assert priorities(site / "moab.cfg", "--jobs", site / "showq.xml", *always) == [90, 60]


def test_it_is_kept_in_a_scenario(site):
    source = load_source(SourceRequest(str(site / "moab.cfg"), jobs=(str(site / "showq.xml"),)))
    (site / "saved.toml").write_text(scenario_text(scenario_of(source, "QUEUETIMEWEIGHT 1", [])))
    jobs = load_source(SourceRequest(str(site / "saved.toml"))).workload.jobs
    assert {job.id: job.uncounted for job in jobs if job.uncounted} == {"1033": 80 * 60}


def test_it_is_kept_in_a_table(site):
    (site / "jobs.csv").write_text(run("convert", "jobs", site / "showq.xml").stdout)
    assert priorities(site / "moab.cfg", "--jobs", site / "jobs.csv", "--nodes", "4x16") == [10, 60]
