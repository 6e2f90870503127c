"""Queues, events, trees and imported credentials together, through the command line."""

import json
import tomllib
from pathlib import Path

import pytest
from click.testing import CliRunner

from moabsim.cli.main import main
from moabsim.source.as_scenario import scenario_of
from moabsim.source.loading import load_source
from moabsim.source.request import SourceRequest
from tests.policy.test_queues import queue

TREE = """FSTREE[site]
<fstree><!-- made-up-1 -->
<tnode name="root" type="acct" share="100" key="made-up-2">
<tnode name="chem" type="acct" share="20" limits="MAXJOB=1"><tnode name="ann" type="user" share="1"/></tnode>
</tnode></fstree>
"""
LOG = "03/18/2024 09:00:00;E;1.h;user=a qtime=1710748800 start=1710748800 end=1710752400 exec_host=n/0\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*words, **files):
    for name, text in files.items():
        Path(name.replace("_", ".")).write_text(text)
    return CliRunner().invoke(main, words, catch_exceptions=False)


def saved(*options, **files):
    """The text of a counterexample, which must hold away from the files that it came from."""
    run("verify", "moab.cfg", "--max-wait", "1m", "--search", "--save", "found.toml", *options, **files)
    for name in files:
        Path(name.replace("_", ".")).unlink()
    assert run("test", "found.toml").exit_code == 0
    return Path("found.toml").read_text()


def test_a_saved_scenario_keeps_a_share_tree_and_none_of_its_secrets():
    text = saved(moab_cfg=TREE)
    assert 'limits="MAXJOB=1"' in tomllib.loads(text)["policy"]
    assert "made-up-" not in text


def test_a_saved_scenario_keeps_the_queues_and_none_of_their_secrets():
    queues = queue("q", "max_running = 1", "comment = made-up-1") + "# made-up-2\n"
    queues += 'set server default_queue = q\nset server job_start_command = "run -p made-up-3"\n'
    text = saved("--queues", "qmgr", moab_cfg="BACKFILLPOLICY NONE\n", qmgr=queues)
    assert {"set queue q max_running = 1", "set server default_queue = q"} < set(text.splitlines())
    assert "made-up-" not in text


def test_a_saved_scenario_keeps_what_is_imported_and_who_is_blocked():
    config = "FSPOLICY DEDICATEDPS\nIDCFG[x] SERVER=file://ids BLOCKCREDLIST=user\nUSERCFG[bob] PRIORITY=1\n"
    assert "USERCFG[ann] maxjob=1" in saved(moab_cfg=config, ids="user:ann maxjob=1\n")
    for name, text in {"moab.cfg": config, "ids": "user:ann\n", "log": LOG}.items():
        Path(name).write_text(text)
    source = load_source(SourceRequest("moab.cfg", jobs=("log",)))
    assert scenario_of(source, "", ()).set == ("USERCFG[a] HOLD=TRUE",)


def test_events_that_were_given_are_not_asked_for():
    command = "simulate", "moab.cfg", "--nodes", "1x1", "--jobs", "log"
    assert "--events" in run(*command, moab_cfg="BACKFILLPOLICY NONE\n", log=LOG).output
    assert "--events" not in run(*command, "--events", "down start=+2h").output


def test_lint_finds_every_unreadable_line_of_a_slurm_conf_and_none_that_follows_from_one():
    lines = [
        "NodeName=a CPUs=\\\nmany",
        "NodeName=b CPUs=8",
        "PartitionName=p Nodes=a",
        "PartitionName=q Nodes=b MaxTime=soon",
        "PriorityWeightAge 1000",
    ]
    found = json.loads(run("lint", "slurm.conf", "--format", "json", slurm_conf="\n".join(lines)).stdout)
    assert [(each["line"], each["rule"]) for each in found["findings"]] == [
        (line, "slurm-invalid") for line in (1, 5, 6)
    ]


def test_events_that_lie_in_a_case_folder_are_named():
    files = {"moab_cfg": TREE, "nodes_csv": "name,procs\nn,1\n", "jobs_csv": "submit,walltime\n0,9\n"}
    said = run("simulate", ".", **files, events_csv="kind,start,end,nodes\ndown,,,n\n").output
    assert "events.csv: This file is not read" in said


def test_a_second_file_of_queues_does_not_replace_the_first():
    refused = run(
        "show", "moab.cfg", "--queues", "a", "--queues", "b", moab_cfg=TREE, a=queue("a"), b=queue("b")
    )
    assert (refused.exit_code, "give it once" in refused.output) == (2, True)
