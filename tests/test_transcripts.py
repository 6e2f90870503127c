"""Every ```console block in the README and the manual shows what its commands really print."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.cli.running import run
from tests.support import FIXTURES, ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("**/*.md"))]
BLOCK = re.compile(r"^```console\n(.*?)^```", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)


def commands_on(page):
    text = page.read_text(encoding="utf-8")
    for block in BLOCK.finditer(text):
        assert block[1].startswith("$ "), f"a console block in {page.name} does not begin with a command"
        for found in COMMAND.finditer(block[1]):
            yield text.count("\n", 0, block.start(1) + found.start()) + 1, found[1], found[2]


def output_of(command):
    """Only a command that needs a shell gets a process."""
    command = command.replace("\\\n", " ")
    words = shlex.split(command)
    unquoted = re.sub(r"'[^']*'|\"[^\"]*\"", "", command)
    if words[0] == "moabsim" and not re.search(r"[|<>;&*$`]", unquoted):
        return run(*words[1:]).output
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return subprocess.run(
        command,
        shell=True,
        env={**os.environ, "PATH": path, "PYTHONUNBUFFERED": "1"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        check=False,
    ).stdout


def matches(shown, actual):
    """A line of `...` stands for any number of lines."""
    lines = (line.rstrip() for line in shown.rstrip().splitlines())
    pattern = "".join(r"(?:.*\n)*?" if line.strip() == "..." else f"{re.escape(line)}\n" for line in lines)
    return re.fullmatch(pattern, "".join(f"{line.rstrip()}\n" for line in actual.rstrip().splitlines()))


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```console" in page.read_text(encoding="utf-8")], ids=lambda p: p.name
)
def test_page_shows_real_output(page, tmp_path, monkeypatch):
    shutil.copytree(FIXTURES, tmp_path / "fixtures")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("moabsim.cli.progress.QUIET_SECONDS", float("inf"))
    stale = [
        f"{page.name}:{line}: $ {command}\n--- the page shows\n{shown}--- it prints\n{actual}"
        for line, command, shown in commands_on(page)
        if not matches(shown, actual := output_of(command))
    ]
    if stale:
        pytest.fail("\n".join(stale), pytrace=False)


@pytest.mark.parametrize(
    ("shown", "fits"),
    [
        ("a\nb\nc", True),
        ("a\n...", True),
        ("...\nb\n...", True),
        ("a\nc", False),
        ("...\nb", False),
        ("", False),
    ],
)
def test_only_dots_stand_for_missing_lines(shown, fits):
    assert bool(matches(shown, "a\nb\nc\n")) == fits
