import inspect
import json
import re

import attrs
import pytest

from moabsim import api
from tests.cli.running import run
from tests.support import FIXTURES, ROOT

FOUNDING = FIXTURES / "soft-violation.toml"
SITE = FIXTURES / "site"

# What has been released. Add to it, but never take away or reorder.
RELEASED = {
    "load": "source nodes jobs mode settings dialect tz poll since until strict",
    "simulate": "source",
    "compare": "source other settings",
    "changes": "old new dialect",
    "Change": "setting before after affects message file line simulated untested",
    "explain": "source at job",
    "lint": "config dialect nodes",
    "check": "path dialect",
    "Finding": "file line column rule severity message help",
    "Summary": "jobs started mean_wait median_wait p95_wait max_wait mean_slowdown utilisation",
    "Unsimulated": "file line setting message",
    "JobRow": "id submit start end procs user reason",
    "Replay": "summary jobs not_simulated document",
    "Run": "label summary not_simulated",
    "Move": "id starts",
    "Comparison": "finding runs moved document",
    "Reason": "code message file line slurm",
    "JobStatus": "id state priority terms reason start",
    "Explanation": "time jobs not_simulated document",
    "audit": "source",
    "Agreement": "queued agreed",
    "AuditFinding": "kind message",
    "Audit": "as_given with_findings findings document",
    "Check": "label passed report",
}


def test_load_takes_events_and_a_load_and_simulate_tells_hosts():
    pipeline = FIXTURES / "pipeline.toml"
    first = api.simulate(api.load(pipeline, events="down nodes=n2"), hosts=True).jobs[0]
    assert first.hosts == {"n1": 2}
    assert api.simulate(api.load(pipeline, load=2)).summary.jobs == 10
    (merge,) = api.compare(api.load(pipeline), events="down start=9h end=11h").moved
    assert merge.starts[1] - merge.starts[0] == 3600


def test_changes_need_no_jobs(tmp_path):
    (tmp_path / "old.cfg").write_text("USERCFG[DEFAULT] MAXJOB=300")
    (tmp_path / "new.cfg").write_text("USERCFG[DEFAULT] MAXJOB=150")
    (change,) = api.changes(tmp_path / "old.cfg", tmp_path / "new.cfg")
    assert (change.setting, change.before, change.after, change.affects) == ("MAXJOB", 300, 150, "every user")


def test_the_released_names_remain():
    assert set(api.__all__) == {*RELEASED, "InputError", "Source"}
    for name, parameters in RELEASED.items():
        assert " ".join(inspect.signature(getattr(api, name)).parameters).startswith(parameters)


def test_the_manual_s_example_prints_what_it_shows(capsys, monkeypatch):
    monkeypatch.chdir(ROOT)
    code, shown = re.findall(r"```\w+\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
    exec(code, {})
    assert capsys.readouterr().out == shown


@pytest.mark.parametrize("command", ["simulate", "compare", "explain", "audit"])
def test_a_function_gives_what_its_command_prints(command):
    source = api.load(SITE / "moab.cfg", nodes=SITE / "nodes", jobs=SITE / "accounting", poll=60)
    options = ["--nodes", SITE / "nodes", "--jobs", SITE / "accounting", "--poll", "60", "--format", "json"]
    assert getattr(api, command)(source).document == json.loads(
        run(command, SITE / "moab.cfg", *options).stdout
    )


def test_the_mode_and_further_settings_take_effect():
    def first(**options):
        jobs = api.simulate(api.load(FOUNDING, **options)).jobs
        return min((job for job in jobs if job.id != "holder"), key=lambda job: job.start).id

    assert first() == "B"
    assert first(mode="priority-only") == "A"
    assert first(settings="QOSCFG[special] MAXPROC=2") == "A"


def test_settings_for_both_runs_also_reach_another_policy_file(tmp_path):
    source = api.load(SITE / "moab.cfg", jobs=SITE / "accounting", settings="USERCFG[DEFAULT] MAXJOB=1")
    assert api.compare(source, SITE / "moab.cfg").moved == ()
    assert api.compare(source, settings="USERCFG[DEFAULT] MAXJOB=50").moved


def test_lint_follows_the_settings_file(tmp_path):
    config = tmp_path / "moab.cfg"
    config.write_text("USERCFG[DEFAULT] MAXPROC=24,0\n")
    assert [attrs.astuple(finding)[1:4] for finding in api.lint(config)] == [(1, 18, "zero-hard-limit")]
    (tmp_path / ".moabsim.toml").write_text('version = 1\n[lint]\nignore = ["zero-hard-limit"]\n')
    assert api.lint(config) == []


def test_check_tells_what_failed(tmp_path):
    assert all(check.passed and not check.report for check in api.check(FOUNDING))
    changed = tmp_path / "changed.toml"
    changed.write_text(FOUNDING.read_text().replace("MAXPROC=1,-1", "MAXPROC=2,-1"))
    assert "expected" in next(check.report for check in api.check(changed) if not check.passed)


@pytest.mark.parametrize("options", [{"mode": "fast"}, {"dialect": "pbs"}, {"tz": "Mars"}, {"poll": -1}])
def test_bad_arguments_are_input_errors(options):
    with pytest.raises(api.InputError):
        api.load(FOUNDING, **options)
