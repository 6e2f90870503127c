"""A file that is replaced keeps its mode, owner and links; one that moabsim did not write is not replaced."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from moabsim.syntax.rewrite import rewrite
from tests.cli.running import run
from tests.support import FIXTURES

SAVE = ("verify", "moab.cfg", "--max-wait", "1m", "--search", "--save", "out.toml")
HTML = ("simulate", FIXTURES / "soft-violation.toml", "--html", "out.html")


@pytest.fixture(autouse=True)
def site(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("moab.cfg").write_text("USERCFG[DEFAULT] MAXPROC=2,4\n")


@pytest.fixture(params=[SAVE, HTML], ids=["save", "html"])
def command(request):
    if request.param is HTML:
        pytest.importorskip("matplotlib")
    return request.param


@pytest.mark.parametrize("text", ["moabsim_scenario = 2\n", "<!DOCTYPE html>\n<h1>Our cluster</h1>\n"])
def test_anothers_file_is_left_as_it_is(command, text):
    Path(command[-1]).write_text(text)
    assert (run(*command).exit_code, Path(command[-1]).read_text()) == (2, text)


def test_our_own_file_is_replaced_and_stays_private(command):
    first, file = run(*command).exit_code, Path(command[-1])
    file.chmod(0o600)
    os.utime(file, (0, 0))
    assert run(*command).exit_code == first != 2
    assert (file.stat().st_mode & 0o777, file.stat().st_mtime > 0) == (0o600, True)


def test_a_saved_scenario_that_has_been_annotated_is_kept():
    run(*SAVE)
    Path("out.toml").write_text("# Ask Ann about this one.\n" + Path("out.toml").read_text())
    assert run(*SAVE).exit_code == 2


@pytest.mark.parametrize("text", ["x", "x" * 100])
def test_links_are_kept(text):
    os.link("moab.cfg", "hard")
    Path("soft").symlink_to("moab.cfg")
    rewrite("soft", text)
    assert (Path("hard").read_text(), Path("soft").is_symlink()) == (text, True)
    assert sorted(path.name for path in Path().iterdir()) == ["hard", "moab.cfg", "soft"]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_the_owner_is_kept():
    os.chown("moab.cfg", 1234, 5678)
    rewrite("moab.cfg", "x")
    assert (Path("moab.cfg").stat().st_uid, Path("moab.cfg").stat().st_gid) == (1234, 5678)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("arguments", [["--help"], ["show", "moab.cfg"]])
def test_a_full_disk_gets_one_line(arguments):
    with Path("/dev/full").open("w") as full:
        command = [sys.executable, "-m", "moabsim", *arguments]
        result = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True, check=False)
    assert (result.returncode, result.stderr) == (2, "moabsim: error: No space left on device\n")
