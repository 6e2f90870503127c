"""Input that is empty, locked or out of sight is named, and no answer claims more than is known."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.cli.running import document, prose, run

JOBS = "id,submit,procs,runtime\n{},0,1,60\n"
SCENARIO = (
    'moabsim_scenario = 2\npolicy = ""\nnodes = "1x1"\njobs = [{id = "a"}]\n[[expect]]\nstart = {a = 0}\n'
)
QSTAT = """Job Id: {id}.head
    Job_Owner = ann@login
    job_state = {state}
    queue = batch
    qtime = Wed Mar 20 09:00:00 2024
    Resource_List.nodes = 1
    Resource_List.walltime = 01:00:00
    {more}
"""
ON_JOBS = ("--nodes", "1x1", "--jobs", "jobs.csv")


@pytest.fixture(autouse=True)
def site(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write({"moab.cfg": "QUEUETIMEWEIGHT 1\n", "jobs.csv": JOBS.format("a")})


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def lock(monkeypatch, name):
    """Modes do not stop root, who may be running the tests."""

    def guarding(real):
        def guarded(path, *arguments, **options):
            if path == Path(name):
                raise PermissionError(13, "Permission denied", name)
            return real(path, *arguments, **options)

        return guarded

    for method in ("open", "iterdir"):
        monkeypatch.setattr(Path, method, guarding(getattr(Path, method)))


@pytest.mark.parametrize("text", ["", "# FSDEPTH 7\n", "name,procs\na,1\nb,1\n"])
@pytest.mark.parametrize(
    "command",
    [
        ("show", "new.cfg"),
        ("simulate", "new.cfg", *ON_JOBS),
        ("explain", "new.cfg", *ON_JOBS),
        ("compare", "moab.cfg", "new.cfg", *ON_JOBS),
        ("export", "slurm", "new.cfg", "--nodes", "1x1", "--out", "out"),
    ],
    ids=lambda command: command[0],
)
def test_a_policy_with_no_settings_stops_every_command(command, text):
    write({"new.cfg": text})
    refused = run(*command)
    assert (refused.exit_code, refused.stdout) == (2, "")
    assert refused.stderr.startswith("new.cfg: error: this file holds no setting")
    assert "wrong: new.cfg: this file holds no setting" in prose(*command, "--lenient")[:100]


def test_a_scenarios_policy_may_be_empty():
    write({"a.toml": SCENARIO})
    assert document("simulate", "a.toml")["warnings"] == []


@pytest.mark.parametrize("locked", ["logs/b", "logs/old"])
def test_a_locked_part_of_a_log_folder_is_an_error(locked, monkeypatch):
    write({f"logs/{name}": JOBS.format(name) for name in ("a", "b", "old/c")})
    lock(monkeypatch, locked)
    result = run("convert", "jobs", "logs")
    assert result.exit_code == 2
    assert result.stderr.startswith(f"{locked}: error: cannot read this")


def test_links_in_a_log_folder_are_followed_once_and_a_broken_one_is_an_error():
    write({"logs/a": JOBS.format("a"), "archive/b": JOBS.format("b")})
    Path("logs/old").symlink_to("../archive")
    Path("logs/loop").symlink_to(".")
    assert "Read 2 records: 2 jobs" in run("convert", "jobs", "logs").stderr
    Path("logs/gone").symlink_to("nowhere")
    assert run("convert", "jobs", "logs").stderr.startswith("logs/gone: error: cannot read")


@pytest.mark.parametrize("locked", ["t/a.toml", "t/b"])
def test_a_locked_test_does_not_stop_the_others(locked, monkeypatch):
    write(dict.fromkeys(("t/a.toml", "t/b/b.toml", "t/c.toml"), SCENARIO))
    lock(monkeypatch, locked)
    result = run("test", "t")
    assert (result.exit_code, result.stdout.splitlines()[-1]) == (2, "2 passed, 1 unusable")


@pytest.mark.parametrize(("closing", "code"), [(">&-", 2), ("2>&-", 0)])
def test_a_closed_stream_gives_no_traceback(closing, code):
    line = f'"$0" -m moabsim simulate moab.cfg {" ".join(ON_JOBS)} --format json {closing}'
    result = subprocess.run(["sh", "-c", line, sys.executable], capture_output=True, text=True, check=False)
    assert result.returncode == code
    assert "Traceback" not in result.stderr


@pytest.mark.parametrize(
    ("state", "more", "remark"),
    [
        ("S", "", "job_state = S"),
        ("H", "depend = beforeok:7.head", None),
    ],
)
def test_a_held_job_is_not_said_never_to_start(state, more, remark):
    write({"qstat.txt": QSTAT.format(id=1, state=state, more=more)})
    text = prose("explain", "moab.cfg", "--nodes", "1x1", "--jobs", "qstat.txt")
    assert "When it starts is unknown." in text
    assert "never" not in text
    assert "for ever" not in text
    assert f'The listing says: "{remark}"' in text if remark else "listing says" not in text


def test_a_job_that_is_not_simulated_is_not_just_denied():
    write({"qstat.txt": QSTAT.format(id=1, state="Q", more="") + QSTAT.format(id=2, state="C", more="")})
    result = run("explain", "moab.cfg", "--nodes", "1x1", "--jobs", "qstat.txt", "--job", "2")
    assert "a record that was left out: the job is over" in result.stderr
    write({"jobs.csv": JOBS.format("a") + "b,9000,1,60\n"})
    result = run("explain", "moab.cfg", *ON_JOBS, "--since", "5000", "--job", "a")
    assert "job a had finished before the simulation begins" in result.stderr


def test_a_node_that_is_down_is_named_if_it_has_what_a_job_lacks():
    write(
        {
            "nodes.csv": "name,procs,features,state\nn1,4,,\nn2,4,,down\ng1,4,gpu,down\n",
            "jobs.csv": "id,submit,runtime,features\na,0,60,gpu\n",
        }
    )
    text = prose("explain", "moab.cfg", "--nodes", "nodes.csv", "--jobs", "jobs.csv")
    assert "2 nodes that are down, and are taken to stay so. Of those, g1 has gpu." in text


def test_each_line_is_cited_under_the_option_that_gave_it():
    for other in ((), ("moab.cfg",)):
        found = document("compare", "moab.cfg", *other, *ON_JOBS, "--set", "ONE 1", "--set-other", "TWO 2")
        cited = {each["setting"]: (each["file"], each["line"]) for each in found["not_simulated"]}
        assert cited == {"ONE": ("--set", 1), "TWO": ("--set-other", 1)}


def test_a_change_to_a_groups_limit_is_shown_by_group():
    rows = (f"{n},0,600,u{n % 4},{'bio' if n % 2 else 'chem'}\n" for n in range(16))
    write({"jobs.csv": "id,submit,runtime,user,group\n" + "".join(rows)})
    options = ("--nodes", "4x1", "--jobs", "jobs.csv", "--set-other", "GROUPCFG[bio] MAXJOB=1")
    assert "Mean wait by group: GROUP JOBS" in prose("compare", "moab.cfg", *options)
