"""The one way into the linter, for the command, the Python API, a scenario's checks and an editor."""

from typing import NamedTuple

import attrs

from moabsim.diagnostics import Finding, Severity
from moabsim.lint.runner import lint_document
from moabsim.lint.settings import LintSettings
from moabsim.policy.dialect import Behaviour
from moabsim.policy.read.loading import dialect_for, with_lines
from moabsim.syntax.files import read_text
from moabsim.syntax.parser import Reader, parse
from moabsim.syntax.statements import Document
from moabsim.workload.model import Cluster

_ALL_RULES = LintSettings()


@attrs.frozen
class Config:
    """The text to check, which need not be saved. Includes are found from `name`."""

    name: str
    text: str
    dialect: str | None = None  # None: as the lint settings say, or else by the name
    extra_lines: tuple[str, ...] = ()  # from --set; they are read after all else


class Checked(NamedTuple):
    document: Document  # with the text of each file that was read
    findings: list[Finding]


def check(
    config: Config,
    settings: LintSettings = _ALL_RULES,
    *,
    nodes: Cluster | None = None,
    read: Reader = read_text,
) -> Checked:
    """It touches no file but through `read`, which gives the text of each include."""
    dialect = dialect_for(config.name, config.dialect or settings.dialect)
    document = parse(config.text, config.name, read=read, maui=dialect.has(Behaviour.MAUI_VOCABULARY))
    document = with_lines(document, dialect, config.extra_lines)
    findings = lint_document(document, dialect, nodes=nodes, select=settings.select, ignore=settings.ignore)
    return Checked(document, findings)


def at_least(severity: Severity, threshold: Severity) -> bool:
    gravest_first = list(Severity)
    return gravest_first.index(severity) <= gravest_first.index(threshold)


def is_scenario(path: str) -> bool:
    return path.lower().endswith(".toml")


def read_config(path: str, dialect: str | None = None) -> Config:
    """A config file, or the policy of a scenario. `dialect` overrides the scenario's."""
    if not is_scenario(path):
        return Config(path, read_text(path), dialect)
    from moabsim.scenario.contents import policy_text  # slow to load, and seldom needed
    from moabsim.scenario.reading import read_scenario

    file = read_scenario(path)
    return Config(*policy_text(file), dialect or file.scenario.dialect)
