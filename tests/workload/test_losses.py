"""What stops a run, what is only said, and what `--lenient` passes."""

import bz2
import gzip
import lzma

import pytest
from click.testing import CliRunner

from moabsim.cli.main import main
from moabsim.diagnostics import InputError, Loss
from moabsim.source.loading import load_source
from moabsim.source.request import SourceRequest
from moabsim.workload.clusters import read_cluster
from tests.workload.site import SITE, read, text_of

LOG = text_of("accounting/20240318")
TABLE = "id,submit,procs,runtime,user\n1,0,8,60,müller\n"
PACKERS = [gzip.compress, bz2.compress, lzma.compress]


def losses(result):
    return [notice.lost for notice in result.notices if notice.lost]


def load(jobs, **options):
    return load_source(SourceRequest(str(SITE / "moab.cfg"), nodes="2x16", jobs=(jobs,), **options))


@pytest.mark.parametrize("pack", [*PACKERS, bytes])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_any_packing_and_encoding_is_read_whatever_the_name(pack, encoding, saved):
    assert [job.user for job in read(saved(pack(TABLE.encode(encoding)), "jobs.gz")).jobs] == ["müller"]


def test_standard_input():
    result = CliRunner().invoke(main, ["convert", "jobs", "-"], input=lzma.compress(TABLE.encode()))
    assert "\n1,0,8,,,60,müller," in result.stdout


@pytest.mark.parametrize("pack", PACKERS)
def test_a_day_that_breaks_off_stops_a_run(pack, saved, tmp_path):
    saved(text_of("accounting/20240319"), "20240319")
    saved(pack(LOG.encode())[:-30], "20240318")
    with pytest.raises(InputError, match="breaks off") as refusal:
        load(str(tmp_path))
    assert "--lenient" in refusal.value.help
    assert load(str(tmp_path), lenient=True).workload.jobs


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"{TABLE}2,0,8 cores,60,bob\n", "procs is not a whole number"),
        (f'{TABLE}2,0,8,60,"bob\n3,0,8,60,cyd"\n', "2 records .* quote is not closed"),
        ("submit,runtime,state\n0,60,\n0,60,zombie\n", "state is unknown"),
        ("submit,runtime,width\n0,60,8\n", "processors.* not understood: 'width'"),
        ("submit,runtime\n45369,60\n45370,60\n", "day numbers"),
        (LOG + "torn\n" * 20, "20 records"),
    ],
)
def test_what_stops_a_run_unless_it_is_lenient(text, cause, saved):
    with pytest.raises(InputError, match=cause):
        load(saved(text))
    assert losses(load(saved(text), lenient=True)) == [Loss.STOPS]


def test_a_torn_line_in_a_log_is_said_first(saved):
    assert load(saved(f"{LOG}torn\n")).notices[0].lost is Loss.TOLERATED


def test_convert_prints_no_half_table(saved):
    result = CliRunner().invoke(main, ["convert", "jobs", saved(f"{TABLE}2,0,x,60,bob\n")])
    assert (result.exit_code, result.stdout) == (2, "")


@pytest.mark.parametrize(("name", "loss"), [("README", Loss.TOLERATED), ("20240320", Loss.STOPS)])
def test_a_stray_file_stops_a_run_if_it_is_named_like_a_day(name, loss, saved, tmp_path):
    saved(LOG, "20240318")
    saved("Some words.\n", name)
    assert losses(read(tmp_path)) == [loss]


def test_an_unknown_state_of_a_node_is_not_up(saved):
    cluster = read_cluster(saved("name,procs,state\nn1,8,\nn2,8,off\nn3,8,Retired\nn4,8,not up\n"))
    assert ([node.down for node in cluster.nodes], losses(cluster)) == ([False, True, True], [Loss.STOPS])


@pytest.mark.parametrize(
    ("enforce", "files", "expected"),
    [
        ("limits,qos", {}, [Loss.STOPS, None]),
        ("limits", {"qos.txt": "Name|Priority\nnormal|0\n"}, [None]),
        ("limits", {"qos.txt": "Name|Priority\nnormal|0\n", "assoc.csv": ""}, [Loss.STOPS]),
        ("limits", {"assoc.txt": "Account|User|QOS\nlab||normal\n"}, [None]),
        ("limits", {"assoc.txt": "Account|User|QOS\nlab||long\n"}, [Loss.STOPS]),
        ("none", {}, []),
    ],
)
def test_a_missing_table_of_limits(enforce, files, expected, saved, tmp_path):
    saved(f"NodeName=n1 CPUs=8\nPartitionName=p Nodes=n1\nAccountingStorageEnforce={enforce}\n", "slurm.conf")
    for name, text in files.items():
        saved(text, name)
    source = load_source(SourceRequest(str(tmp_path), lenient=True), needs_jobs=False)
    assert [each.lost for each in source.policy.warnings if each.code == "table-missing"] == expected
