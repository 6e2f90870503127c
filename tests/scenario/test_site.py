"""Scenarios that hold events, queues and jobs that wait for something."""

import pytest

from moabsim.diagnostics import InputError
from moabsim.source.as_scenario import scenario_of, scenario_text
from moabsim.source.loading import load_source
from moabsim.source.request import SourceRequest

SITE = """\
moabsim_scenario = 2
policy = "QUEUETIMEWEIGHT 1"
queues = '''
create queue batch
set queue batch queue_type = Execution
set queue batch resources_max.walltime = 04:00:00
set queue batch enabled = True
set queue batch started = True
set server default_queue = batch
'''
nodes = [{ name = "n[1-2]", procs = 4 }, { name = "big", procs = 4, features = ["mem"] }]
events = [
  { kind = "reservation", name = "stop", start = "3h", end = "5h", announced = "1m", users = ["root"] },
  { kind = "down", nodes = "big", end = "30m" },
]
jobs = [
  { id = "part", count = 2, walltime = "1h", throttle = 1, features = ["!mem"], node_access = "SINGLEJOB" },
  { id = "merge", depend = "afterok:part", walltime = "2h" },
  { id = "mixed", walltime = "1h", parts = "1:ppn=2:mem+1:ppn=4" },
  { id = "night", earliest = "Mon 20:00", only_hosts = "n1", failed = true, licences = { cfd = 1 } },
  { id = "long", walltime = "5h" },
  { id = "gone", depend = "afterok:night", deleted = "10m" },
]
"""
HOURS = {"part1": 0, "part2": 1, "merge": 5, "mixed": 0.5, "night": 12, "long": None, "gone": None}


@pytest.fixture
def loaded(tmp_path):
    def load(text=SITE, **options):
        (path := tmp_path / "site.toml").write_text(text)
        return load_source(SourceRequest(str(path), **options))

    return load


def hours(source):
    outcomes = source.simulation().run().outcomes
    return {each.job.id: each.start and (each.start - source.begin) / 3600 for each in outcomes}


def test_it_runs_and_is_written_back_whole(loaded):
    source = loaded()
    assert hours(source) == HOURS
    again = loaded(scenario_text(scenario_of(source, source.origin.text, [])))
    assert (again.workload, again.cluster) == (source.workload, source.cluster)
    assert hours(again) == HOURS


@pytest.mark.parametrize(
    ("old", "new", "line", "message"),
    [
        ('nodes = "big"', 'nodes = "bog"', 14, "there is no node bog"),
        ('end = "5h"', 'end = "2h"', 13, "does not end after its start"),
        ('kind = "down"', 'kind = "down", users = ["ann"]', 14, "an outage has only"),
        ("afterok:part", "afterok:prat", 18, "there is no job prat"),
        ("afterok:part", "before:part", 18, "not understood"),
        ("set queue batch started", "sit queue batch started", 8, ""),
    ],
)
def test_a_mistake_is_told_with_its_line(loaded, old, new, line, message):
    with pytest.raises(InputError, match=f"site.toml:{line}: .*{message}"):
        loaded(SITE.replace(old, new))


def test_a_second_run_may_have_further_events_other_nodes_or_another_load(loaded):
    source = loaded()
    assert hours(source.with_events(["down start=11h end=14h nodes=n1"]))["night"] == 14
    other = source.with_nodes(["9x4"])
    assert hours(other)["merge"] == 5
    assert "events-off-the-cluster" in [notice.code for notice in other.notices]
    doubled = source.with_load(2)
    assert len(doubled.workload.jobs) > len(source.workload.jobs)
    assert doubled.with_load(1).workload == source.workload


def test_a_node_listed_as_down_returns_when_its_outage_ends(loaded):
    assert (
        hours(loaded(SITE.replace('features = ["mem"]', 'features = ["mem"], down = true')))["mixed"] == 0.5
    )
