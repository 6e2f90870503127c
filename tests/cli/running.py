"""Run the command line in this process."""

import json

from click.testing import CliRunner

from moabsim.cli.main import main


def run(*arguments):
    return CliRunner().invoke(
        main, [str(each) for each in arguments], "", catch_exceptions=False, prog_name="moabsim"
    )


def prose(*arguments):
    """The output of a command that succeeds, without its line breaks."""
    result = run(*arguments)
    assert result.exit_code == 0, result.output
    return " ".join(result.stdout.split())


def document(*arguments):
    result = run(*arguments, "--format", "json")
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)
