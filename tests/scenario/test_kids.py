"""The KIDS scenarios, moved to other weeks. The plug-in runs them as they are written."""

import attrs
import pytest

from moabsim.expectations.scenarios import check_run
from moabsim.scenario.reading import read_scenario
from moabsim.source.request import SourceRequest
from tests.support import FIXTURES

ORDINARY_WEEKS = sorted(path for path in (FIXTURES / "kids").glob("*.toml") if path.stem != "clocks-change")
MONDAYS = [
    "2024-03-04",
    "2024-03-11",
    "2024-10-28",
    "2024-11-04",
]  # before and after each change of the clocks


@pytest.mark.parametrize("monday", MONDAYS)
@pytest.mark.parametrize("path", ORDINARY_WEEKS, ids=lambda path: path.stem)
def test_the_starts_keep_to_local_time(path, monday):
    file = read_scenario(str(path))
    moved = attrs.evolve(file, scenario=attrs.evolve(file.scenario, begin=monday))
    for index in range(len(file.scenario.expect)):
        assert check_run(moved, index, SourceRequest(file.path)).mismatches == ()
