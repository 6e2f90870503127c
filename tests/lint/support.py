"""Lint and fix text that is not on disk."""

from moabsim.diagnostics import InputError
from moabsim.lint.check import Config, check
from moabsim.lint.fixes import fix_all
from moabsim.lint.settings import LintSettings
from moabsim.policy.torque.reading import parse_queues
from moabsim.syntax.parser import parse

FILE = "policy.cfg"


def reader_of(files):
    def read(path):
        if path not in (files or {}):
            raise InputError("there is no such file")
        return files[path]

    return read


def parsed(text, dialect="moab", files=None):
    return parse(text, FILE, read=reader_of(files), maui=dialect == "maui")


def checked(text, dialect="moab", files=None, nodes=None, queues=None, **settings):
    queues = parse_queues({"qmgr.txt": queues}, "qmgr.txt") if queues else None
    return check(
        Config(FILE, text, dialect),
        LintSettings(**settings),
        nodes=nodes,
        queues=queues,
        read=reader_of(files),
    )


def lint(text, dialect="moab", files=None, **options):
    return checked(text, dialect, files, **options).findings


def drawn(text, dialect="moab", files=None, **options):
    """Each finding as `line severity rule`."""
    return [f"{f.span.line} {f.severity} {f.rule}" for f in lint(text, dialect, files, **options)]


def fixed(text, dialect="moab", files=None, unsafe=True, **options):
    def linter(changed):
        return checked(changed.get(FILE, text), dialect, {**(files or {}), **changed}, **options)

    return fix_all(linter, unsafe=unsafe)[0].get(FILE, text)
