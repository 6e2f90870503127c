"""Checks either kind of test: a scenario file or a case folder."""

from collections.abc import Iterator
from pathlib import Path

from moabsim.expectations.cases import check_case
from moabsim.expectations.scenarios import check_run, runs_of
from moabsim.expectations.verdicts import Verdict
from moabsim.scenario.reading import read_scenario
from moabsim.source.request import Request


def verdicts_of(request: Request) -> Iterator[Verdict]:
    if Path(request.path).is_dir():
        yield check_case(request)
        return
    file = read_scenario(request.path)
    for index in range(len(runs_of(file))):
        yield check_run(file, index, request)
