"""Lint and fix text that is not on disk."""

from moabsim.diagnostics import InputError
from moabsim.lint.fixes import fix_all
from moabsim.lint.runner import lint_document
from moabsim.policy.dialect import MAUI, MOAB
from moabsim.syntax.parser import parse

DIALECTS = {"moab": MOAB, "maui": MAUI}
FILE = "policy.cfg"


def parsed(text, dialect="moab", files=None):
    def read(path):
        if path not in (files or {}):
            raise InputError("there is no such file")
        return files[path]

    return parse(text, FILE, read=read, maui=dialect == "maui")


def lint(text, dialect="moab", files=None, **options):
    return lint_document(parsed(text, dialect, files), DIALECTS[dialect], **options)


def drawn(text, dialect="moab", files=None, **options):
    """Each finding as `line severity rule`."""
    return [f"{f.span.line} {f.severity} {f.rule}" for f in lint(text, dialect, files, **options)]


def fixed(text, dialect="moab", files=None, unsafe=True, **options):
    def linter(changed):
        document = parsed(changed.get(FILE, text), dialect, {**(files or {}), **changed})
        return document, lint_document(document, DIALECTS[dialect], **options)

    return fix_all(linter, unsafe=unsafe)[0].get(FILE, text)
