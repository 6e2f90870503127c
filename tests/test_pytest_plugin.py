import os
import subprocess
import sys

from tests.support import FIXTURES

FOUNDING = (FIXTURES / "soft-violation.toml").read_text()


def pytest_output(folder, *options):
    command = [sys.executable, "-m", "pytest", "-q", "-p", "moabsim.pytest_plugin", *options]
    environment = {**os.environ, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True).stdout


def test_pytest_runs_scenarios_and_no_other_toml(tmp_path):
    (tmp_path / "good.toml").write_text(FOUNDING)
    (tmp_path / "wrong.toml").write_text(FOUNDING.replace('["A", "B"]', '["B", "A"]'))
    (tmp_path / "misspelt.toml").write_text(FOUNDING.replace("waited", "wated"))
    (tmp_path / "test_settings.toml").write_text('moabsim = "^0.1"\nnot even TOML')
    output = pytest_output(tmp_path, "--continue-on-collection-errors")
    assert "1 failed, 3 passed, 1 error" in output
    assert "expected  B before A" in output
    assert "misspelt.toml:15: error: unknown key 'wated'" in output


def test_the_plug_in_does_not_load_the_engine():
    script = "import sys, moabsim.pytest_plugin; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert not set(loaded.split()) & {"lark", "click", "cattrs", "moabsim.sim"}


def test_an_unread_include_fails_and_a_skipped_line_is_only_named(tmp_path):
    for name, line in (("lost", "#INCLUDE limits.cfg"), ("skipped", "USERCFG[ann] MAXPORC=4")):
        (tmp_path / f"{name}.toml").write_text(
            f'moabsim_scenario = 2\npolicy = "{line}"\nnodes = "1x1"\njobs = [{{ id = "a" }}]\n'
            "[[expect]]\nstart = { a = 0 }\n"
        )
    output = pytest_output(tmp_path, "-W", "error")
    assert "1 failed, 1 passed, 1 warning" in output
    assert "limits.cfg is not read" in output
    assert "MAXPORC" in output
