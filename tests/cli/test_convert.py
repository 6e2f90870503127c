import pytest
from click.testing import CliRunner

from moabsim.cli.main import main
from moabsim.workload.clusters import read_cluster
from tests.workload.site import SITE, read


def convert(*arguments):
    return CliRunner().invoke(main, ["convert", *map(str, arguments)])


@pytest.mark.parametrize(
    "names",
    [["accounting"], ["qstat.txt", "showq.xml", "accounting"], ["other/sacct.txt"], ["other/squeue.txt"]],
)
def test_jobs_read_back_the_same(names, tmp_path):
    table = tmp_path / "jobs.csv"
    table.write_text(convert("jobs", *(SITE / name for name in names)).stdout)
    again, first = read(table, strict=True), read(*names)
    assert (again.jobs, again.history, again.begin) == (first.jobs, first.history, first.begin)
    assert again.snapshot == first.snapshot


@pytest.mark.parametrize("name", ["pbsnodes.txt", "other/checknode.xml", "nodes"])
def test_nodes_read_back_the_same(name, tmp_path):
    table = tmp_path / "nodes.csv"
    table.write_text(convert("nodes", SITE / name).stdout)
    assert read_cluster(str(table), strict=True).nodes == read_cluster(str(SITE / name)).nodes


def test_a_name_like_a_formula_stays_text_and_survives(tmp_path):
    table = tmp_path / "jobs.csv"
    table.write_text("id,submit,procs,runtime,user\n@1,0,1,60,=cmd()\n")
    table.write_text(convert("jobs", table).stdout)
    assert "\n'@1,0,1,,,60,'=cmd()," in table.read_text()
    assert [(job.id, job.user) for job in read(table).jobs] == [("@1", "=cmd()")]


def test_the_rest_are_counted_on_standard_error():
    result = convert("jobs", SITE / "accounting")
    assert (result.exit_code, result.stdout.count("\n")) == (0, 1 + 24)
    assert result.stderr.startswith("Read 72 records: 24 jobs, 48 left out.")


def test_unusable_input_exits_with_2():
    result = convert("nodes", SITE / "moab.cfg")
    assert (result.exit_code, result.stdout) == (2, "")
    assert "pbsnodes -a" in result.stderr
