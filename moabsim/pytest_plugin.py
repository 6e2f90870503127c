"""Lets pytest collect scenario files. Every pytest run imports this, so the engine is loaded only on use."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from moabsim.scenario.marker import is_scenario


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    return ScenarioCollector.from_parent(parent, path=file_path) if is_scenario(file_path) else None


class ScenarioCollector(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        from moabsim.diagnostics import InputError
        from moabsim.expectations.scenarios import runs_of
        from moabsim.scenario.reading import read_scenario

        try:
            self.file = read_scenario(str(self.path))
            labels = runs_of(self.file)
        except InputError as error:
            raise self.CollectError(error.describe()) from None
        for index, label in enumerate(labels):
            name = label if labels.count(label) == 1 else f"{label} #{index + 1}"
            yield ScenarioRun.from_parent(self, name=name, index=index)


class ScenarioRun(pytest.Item):
    """One `[[expect]]`."""

    parent: ScenarioCollector

    def __init__(self, *, index: int, **node: Any) -> None:
        super().__init__(**node)
        self.index = index

    def runtest(self) -> None:
        from moabsim.diagnostics import InputError, printable
        from moabsim.expectations.scenarios import check_run
        from moabsim.report.format.text import lines_to_text
        from moabsim.report.verdicts import mismatch_lines, notes_on
        from moabsim.source.request import SourceRequest

        file = self.parent.file
        try:
            verdict = check_run(file, self.index, SourceRequest(file.path))
        except InputError as error:
            raise pytest.fail.Exception(error.describe(), pytrace=False) from None
        if verdict.mismatches:
            pytest.fail(lines_to_text(mismatch_lines(verdict)), pytrace=False)
        for notice in notes_on(verdict):
            with (
                warnings.catch_warnings()
            ):  # a line that the scheduler skips fails nothing, even with -W error
                warnings.simplefilter("always")
                self.warn(pytest.PytestWarning(printable(str(notice))))

    def reportinfo(self) -> tuple[Path, int, str]:
        line = self.parent.file.span(["expect", self.index]).line
        return self.path, line - 1, f"{self.path.name} ({self.name})"
