"""`moabsim rule NAME`."""

import pytest
from click.testing import CliRunner

from moabsim.cli.main import main


def rule(*arguments):
    return CliRunner().invoke(main, ["rule", *arguments], catch_exceptions=False)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["fsdepth", "--dialect", "maui"], "In moabsim: simulated\n    Evidence: observed on Maui"),
        (["LOGLEVEL"], "In moabsim: has no bearing on when jobs start"),
        (["FSTREECAP", "--dialect", "moab"], "In moabsim: not simulated"),
        (["REMAPCLASS", "--dialect", "maui"], "In moabsim: ignored by the scheduler"),
        (["CLASSCFG[a] MAXPROC=3"], "MAXPROC on CLASSCFG: Most processors in running jobs."),
        (["MAXJOB"], "MAXJOB on NODECFG"),
        (["FSDEPTH", "--format", "markdown"], "**FSDEPTH**, in dialect maui"),
    ],
)
def test_a_name_is_described(arguments, said):
    assert said in rule(*arguments).stdout


@pytest.mark.parametrize(
    ("asked", "meant"),
    [("cpuweight", "PROCWEIGHT"), ("USERCFG MAXJOBS", "MAXJOB"), ("zero-limt", "zero-limit")],
)
def test_an_unknown_name_gets_a_hint(asked, meant):
    result = rule(*asked.split())
    assert result.exit_code == 2
    assert f"did you mean {meant}" in result.stderr
