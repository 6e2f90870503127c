"""The one way into the linter, for the command, the Python API, a scenario's checks and an editor."""

from typing import NamedTuple

import attrs

from moabsim.diagnostics import Finding, Severity
from moabsim.lint.runner import lint_document
from moabsim.lint.settings import LintSettings
from moabsim.lint.slurm_conf import slurm_document
from moabsim.policy.dialect import SLURM, Behaviour, Dialect
from moabsim.policy.model.queues import Queues
from moabsim.policy.read.loading import dialect_for, with_lines
from moabsim.syntax.files import read_text
from moabsim.syntax.parser import Reader, parse
from moabsim.syntax.recognition import is_slurm_conf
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
    queues: Queues | None = None,
    read: Reader = read_text,
) -> Checked:
    """`read` gives the text of each file that a moab.cfg includes, and of the tables beside a slurm.conf."""
    dialect = dialect_of(config, settings)
    if dialect is SLURM:
        document = slurm_document(config.name, config.text, read)
    else:
        document = parse(config.text, config.name, read=read, maui=dialect.has(Behaviour.MAUI_VOCABULARY))
        document = with_lines(document, dialect, config.extra_lines)
    findings = lint_document(
        document, dialect, nodes=nodes, queues=queues, select=settings.select, ignore=settings.ignore
    )
    return Checked(document, findings)


def dialect_of(config: Config, settings: LintSettings = _ALL_RULES) -> Dialect:
    if config.dialect == SLURM.name or is_slurm_conf(config.name, config.text):
        return SLURM
    return dialect_for(config.name, config.dialect or settings.dialect)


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
