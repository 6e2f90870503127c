import json

from tests.cli.running import run
from tests.support import FIXTURES

FOUNDING = FIXTURES / "soft-violation.toml"
PROMISE = ("--no-later-than", "special=normal")
POLICY = FOUNDING.read_text().split("'''")[1]


def scenario(folder, policy, jobs, nodes="1x1", dialect="moab"):
    path = folder / "case.toml"
    listed = ",\n".join(f"{{ {job} }}" for job in jobs)
    head = f"moabsim_scenario = 2\ndialect = '{dialect}'\nnodes = '{nodes}'"
    path.write_text(f"{head}\npolicy = '''\n{policy}\n'''\njobs = [\n{listed}\n]\n")
    return path


def verdict(*arguments):
    result = run("verify", *arguments, "--format", "json")
    document = json.loads(result.stdout)
    assert result.exit_code == (0 if document["holds"] else 1)
    return document


def refusal(*arguments):
    result = run("verify", *arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    return result.stderr
