"""A scenario of version 1 keeps the fixed grid, and the queue time that restarts."""

import pytest

from moabsim.source.as_scenario import scenario_of, scenario_text
from moabsim.source.loading import load_source
from moabsim.source.request import SourceRequest

# `blocked` waits 40 minutes, is blocked for 30 by `second`, and then meets `rival`, which has waited 20.
SCENARIO = """\
moabsim_scenario = {version}
nodes = [{{ name = "a", procs = 1, features = ["x"] }}, {{ name = "b", procs = 1, features = ["y"] }}]
policy = '''
RMPOLLINTERVAL 60
USERCFG[ann] MAXJOB=1
'''
jobs = [
  {{ id = "first", submit = 10, walltime = 4190, features = ["x"], user = "bob" }},
  {{ id = "blocked", submit = 60, walltime = 600, features = ["x"], user = "ann" }},
  {{ id = "second", submit = 2400, walltime = 1740, features = ["y"], user = "ann" }},
  {{ id = "rival", submit = 3000, walltime = 600, features = ["x"], user = "cy" }},
]
"""
STARTS = {
    1: {"first": 60, "blocked": 4860, "second": 2400, "rival": 4260},
    2: {"first": 10, "blocked": 4200, "second": 2400, "rival": 4800},
}


def starts(path):
    source = load_source(SourceRequest(str(path)))
    return source, {each.job.id: each.start - source.begin for each in source.simulation().run().outcomes}


@pytest.mark.parametrize("version", STARTS)
def test_each_version_gives_its_own_starts_and_so_does_a_saved_copy(version, tmp_path):
    path = tmp_path / "old.toml"
    path.write_text(SCENARIO.format(version=version))
    source, found = starts(path)
    assert found == STARTS[version]
    path.write_text(scenario_text(scenario_of(source, source.origin.text, [])))
    assert "moabsim_scenario = 2" in path.read_text()
    assert starts(path)[1] == STARTS[version]
