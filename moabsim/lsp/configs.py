"""Lint the files that an editor has open, each as a part of the config that includes it."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from moabsim.diagnostics import Finding, InputError, Severity, Span
from moabsim.lint.check import Config, check, dialect_of
from moabsim.lint.settings import settings_for
from moabsim.policy.dialect import Dialect
from moabsim.syntax.files import read_text

_MAIN_FILES = ("moab.cfg", "maui.cfg")


class Linted(NamedTuple):
    dialect: Dialect
    findings: list[Finding]
    texts: Mapping[str, str]  # of each file that was read, by its real path


def lint_open_files(texts: Mapping[str, str], dialect: str | None) -> dict[str, Linted]:
    """For each path, its findings. One that an open or nearby config includes is linted in that config."""
    unsaved = {os.path.realpath(path): text for path, text in texts.items()}
    nearby = (
        str(folder / name) for path in texts for folder in Path(path).parents[:2] for name in _MAIN_FILES
    )
    candidates = dict.fromkeys([*texts, *filter(os.path.isfile, nearby)])
    widest_first = sorted((_lint(path, unsaved, dialect) for path in candidates), key=lambda c: -len(c.texts))
    linted = {}
    for path in texts:
        real = os.path.realpath(path)
        whole = next(config for config in widest_first if real in config.texts)
        own = {file for file in {f.span.file for f in whole.findings} if os.path.realpath(file) == real}
        linted[path] = whole._replace(findings=[f for f in whole.findings if f.span.file in own])
    return linted


def _lint(path: str, unsaved: Mapping[str, str], dialect: str | None) -> Linted:
    def read(file: str) -> str:
        real = file if "\0" in file else os.path.realpath(file)
        return unsaved[real] if real in unsaved else read_text(file)

    try:
        config, settings = Config(path, read(path), dialect), settings_for(path)
        document, findings = check(config, settings, read=read)
    except InputError as error:
        finding = Finding(Span(path), "unusable", Severity.ERROR, str(error), error.help)
        return Linted(dialect_of(Config(path, "", dialect)), [finding], {os.path.realpath(path): ""})
    texts = {os.path.realpath(file): text for file, text in document.texts.items()}
    return Linted(dialect_of(config, settings), findings, texts)
