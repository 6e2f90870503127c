"""The linter's one entry."""

from moabsim.lint.check import Config, check, read_config
from moabsim.lint.settings import LintSettings


def places(checked):
    return [(finding.span.file, finding.span.line, finding.rule) for finding in checked.findings]


def test_the_dialect_comes_from_the_config_then_the_settings_then_the_name():
    def is_maui(name, own, chosen):
        return (name, 1, "lower-case-name") in places(check(Config(name, "fsdepth 2", own), chosen))

    assert is_maui("maui.cfg", None, LintSettings())
    assert not is_maui("maui.cfg", None, LintSettings(dialect="moab"))
    assert is_maui("moab.cfg", "maui", LintSettings(dialect="moab"))


def test_extra_lines_are_read_after_the_includes_that_maui_reads_last():
    config = Config("maui.cfg", "#INCLUDE site.cfg", extra_lines=("RESERVATIONDEPTH 4",))
    checked = check(config, read={"site.cfg": "RESERVATIONDEPTH 1"}.__getitem__)
    assert places(checked) == [("--set", 1, "overridden-setting")]


def test_a_scenario_gives_its_policy_with_its_lines_and_dialect(tmp_path):
    path = tmp_path / "case.toml"
    path.write_text("moabsim_scenario = 2\ndialect = 'maui'\npolicy = '''\nreservationdepth 2\n'''\n")
    assert places(check(read_config(str(path)))) == [(str(path), 4, "lower-case-name")]
    assert read_config(str(path), "moab").dialect == "moab"
