import subprocess
import sys

import pytest

from moabsim.cli import progress
from moabsim.cli.main import COMMANDS
from tests.cli.running import run
from tests.support import FIXTURES

FOUNDING = FIXTURES / "soft-violation.toml"
POLICY = FIXTURES / "floating" / "floating.cfg"


def modules_after(*arguments):
    script = "import sys; from moabsim.cli.main import main; main(standalone_mode=False); print(*sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", script, *map(str, arguments)], capture_output=True, check=True
    )
    return set(done.stdout.decode().split())


@pytest.fixture
def many_jobs(tmp_path):
    path = tmp_path / "jobs.csv"
    path.write_text("id,submit,procs,runtime\n" + "".join(f"{n},{n * 60},1,60\n" for n in range(8000)))
    return path


def test_help_lists_every_command_without_importing_any():
    assert not modules_after("--help") & {"moabsim.cli.simulate", "moabsim.cli.lint", "lark", "rich"}
    assert all(f"\n  {name} " in run("--help").stdout for name in COMMANDS)


def test_csv_imports_nothing_heavy(many_jobs):
    loaded = modules_after("simulate", POLICY, "--nodes", "2x1", "--jobs", many_jobs, "--format", "csv")
    assert not loaded & {"cattrs", "rich", "tomllib", "moabsim.metrics", "moabsim.lint", "moabsim.slurm"}


@pytest.mark.parametrize("name", ["simulate", "explain", "test"])
def test_help_shows_an_example(name):
    assert f"  moabsim {name} " in run(name, "--help").stdout


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["nowhere.cfg"], "nowhere.cfg: error: cannot read this file"),
        ([POLICY], "help: give --jobs a log"),
        ([FIXTURES], "holds no moab.cfg"),
        ([FOUNDING, "--tz", "Mars/Olympus"], "moabsim: error: unknown time zone"),
        ([FOUNDING, "--poll", "-5"], "is not a duration"),
        ([FOUNDING, "--poll", "9d"], "above the limit"),
        ([FOUNDING, "--since", "2024-01-01"], "not from a scenario"),
        (["\x1b[2J\udcff.cfg"], r"\x1b[2J\udcff.cfg: error"),
    ],
)
def test_unusable_input_is_a_message_and_exit_2(arguments, words):
    result = run("simulate", *arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert words in result.stderr


def test_a_cluster_is_asked_for_when_the_jobs_do_not_tell_it(many_jobs):
    assert "--nodes 256x16" in run("simulate", POLICY, "--jobs", many_jobs).stderr


def test_ctrl_c_ends_quietly(monkeypatch):
    def interrupt(request):
        raise KeyboardInterrupt

    monkeypatch.setattr("moabsim.cli.simulate.load_source", interrupt)
    result = run("simulate", FOUNDING)
    assert (result.exit_code, result.output) == (130, "")


def test_a_closed_pipe_ends_quietly(many_jobs):
    arguments = ["simulate", POLICY, "--nodes", "2x1", "--jobs", many_jobs, "--format", "csv"]
    with subprocess.Popen(
        [sys.executable, "-m", "moabsim", *arguments], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        process.stdout.readline()
        process.stdout.close()
        errors = process.stderr.read()
    assert process.returncode == 141
    assert b"Error" not in errors


@pytest.mark.parametrize(("quiet", "shown"), [(0, "Working: 3 of 10\n"), (60, "")])
def test_only_a_long_run_shows_progress(monkeypatch, capsys, quiet, shown):
    monkeypatch.setattr(progress, "QUIET_SECONDS", quiet)
    with progress.progress("Working", 10) as report:
        report(3)
        report(4)
    assert capsys.readouterr() == ("", shown)
