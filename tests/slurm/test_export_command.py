import errno
import subprocess
from pathlib import Path

import pytest

from tests.cli.running import document, run
from tests.slurm.exporting import AWKWARD, Exported
from tests.support import FIXTURES

FLOATING = FIXTURES / "floating/floating.cfg"


def export(out, *options, policy=FLOATING):
    return run("export", "slurm", policy, "--out", out, *options)


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


@pytest.mark.parametrize("with_log", [False, True])
def test_the_floating_partition_read_back_holds_the_same_jobs(tmp_path, with_log):
    sizes = [
        ("scc-cpu", 4),
        ("scc-cpu", 5),
        ("medium96s", 20),
        ("scc-cpu", 2),
        ("scc-cpu", 1),
        ("scc-cpu", 1),
    ]
    (jobs := tmp_path / "jobs.csv").write_text(
        "id,submit,class,nodes,procs,walltime,runtime,user\n"
        + "".join(
            f"{n},0,{name},{nodes},{96 * nodes},3600,3600,u{n}\n" for n, (name, nodes) in enumerate(sizes)
        )
    )
    folder = Exported(tmp_path, FLOATING, *(["--jobs", jobs] if with_log else []), nodes="40x96").folder
    for source in ([FLOATING, "--nodes", "40x96"], [folder]):
        queue = document("explain", *source, "--jobs", jobs, "--at", "120")["jobs"]
        waiting = {
            job["id"]: (job["reason"]["slurm"], job["start"]) for job in queue if job["state"] != "running"
        }
        assert waiting == {"3": ("QOSGrpNodeLimit", 3600), "5": ("QOSGrpNodeLimit", 3600)}


def test_names_stay_text_in_the_script(tmp_path):
    """The scripts are run with a sacctmgr and an scontrol that only print their arguments."""
    exported = Exported(tmp_path, AWKWARD)
    stand_in = 'sacctmgr() { printf "%s\\n" "$@"; }\nscontrol() { sacctmgr "$@"; }\n'
    before = set(tmp_path.iterdir())
    done = subprocess.run(
        ["sh", "-c", stand_in + exported.script + exported.reservations],
        cwd=tmp_path,
        capture_output=True,
        check=True,
    )
    names = [word[5:] for word in done.stdout.decode().split() if word.startswith("Name=")]
    assert " ".join(names) == (
        "high_x _script_ q q-2 qos12 part-_lan_ o_neil__made_ root-2 general ___made_ _rf a_b where"
    )
    assert {"ReservationName=a_b", "Users=a_b"} <= set(done.stdout.decode().split())
    assert (set(tmp_path.iterdir()), done.stderr) == (before, b"")
    assert "| user | `$(>made)` | `___made_` |" in exported.section("Names that had to change")
    assert "<script>" not in exported.report


def test_no_secret_is_written(tmp_path):
    exported = Exported(
        tmp_path,
        "SCHEDCFG[x] SERVER=me:hunter2@head:1 MODE=NORMAL\nCLIENTCFG[RM:a] KEY=hunter2\nDBPASSWORD hunter2\n"
        "IDCFG[i] SERVER=exec:///ids?password=hunter2\nUSERCFG[ann] MAXJOB=2 PASSWORD=hunter2\n"
        'QOSCFG[q] TRIGGER=Action="notify -p hunter2"\nQOSCFG[q PASSWORD=hunter2\n',
    )
    assert exported.lines_accounted_for() == set(range(1, 8))
    assert "hunter2" not in exported.summary + "".join(contents(exported.folder).values())


def test_an_earlier_export_is_replaced_only_with_force_and_keeps_its_mode(tmp_path):
    export(tmp_path, "--nodes", "40x96")
    (tmp_path / "assoc.txt").chmod(0o600)
    earlier = contents(tmp_path)
    result = export(tmp_path, "--nodes", "20x96")
    assert (result.exit_code, contents(tmp_path)) == (2, earlier)
    assert "--force" in result.stderr
    assert export(tmp_path, "--nodes", "20x96", "--force").exit_code == 0
    assert contents(tmp_path) != earlier
    assert (tmp_path / "assoc.txt").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("force", [(), ("--force",)])
@pytest.mark.parametrize(
    "name", ["slurm.conf", "sacctmgr.sh", "reservations.sh", "qos.txt", "assoc.txt", "report.md"]
)
def test_a_sites_own_file_is_never_replaced(tmp_path, name, force):
    (tmp_path / name).write_text("the site's own")
    result = export(tmp_path, "--nodes", "40x96", *force)
    assert (result.exit_code, contents(tmp_path)) == (2, {name: "the site's own"})
    assert "--force" not in result.stderr


def test_an_export_for_slurm_22_05_is_replaced_but_not_a_sites_table_that_begins_alike(tmp_path):
    earlier = (
        "Name|Priority|Preempt|Flags|GrpTRES|GrpTRESRunMins|GrpJobs|GrpJobsAccrue|GrpSubmit|MaxTRES|"
        "MaxTRESPerNode|MaxTRESMins|MaxWall|MaxTRESPU|MaxJobsPU|MaxJobsAccruePU|MaxSubmitPU|MaxTRESPA|"
        "MaxJobsPA|MaxJobsAccruePA|MaxSubmitPA|MinTRES\n"
    )
    for text, code in (("Name|Priority|Preempt|Flags\n", 2), (earlier, 0)):
        (tmp_path / "qos.txt").write_text(text)
        assert export(tmp_path, "--nodes", "40x96", "--force").exit_code == code


def test_an_export_that_has_become_the_sites_slurm_conf_is_not_replaced(tmp_path):
    export(tmp_path, "--nodes", "40x96")
    with (tmp_path / "slurm.conf").open("a") as file:
        file.write("SlurmctldHost=ctl\n")
    assert export(tmp_path, "--nodes", "40x96", "--force").exit_code == 2
    assert "SlurmctldHost" in contents(tmp_path)["slurm.conf"]


def test_a_link_to_a_sites_file_is_left_alone(tmp_path):
    (live := tmp_path / "live.conf").write_text("in use")
    (tmp_path / "slurm.conf").symlink_to(live)
    assert export(tmp_path, "--nodes", "40x96", "--force").exit_code == 2
    assert (tmp_path / "slurm.conf").read_text() == "in use"


def test_a_full_disk_leaves_the_earlier_export_whole(tmp_path, monkeypatch):
    export(tmp_path, "--nodes", "40x96")
    earlier, real_open = contents(tmp_path), Path.open

    def fail_on_the_last(path, *arguments, **options):
        if path.name == "report.md" and arguments == ("wb",):
            raise OSError(errno.ENOSPC, "No space left on device")
        return real_open(path, *arguments, **options)

    monkeypatch.setattr(Path, "open", fail_on_the_last)
    result = export(tmp_path, "--nodes", "20x96", "--force")
    assert (result.exit_code, contents(tmp_path)) == (2, earlier)
    assert "No space left" in result.stderr


@pytest.mark.parametrize(
    ("policy", "options", "message"),
    [
        (FLOATING, [], "--nodes"),
        (FIXTURES / "absent.cfg", ["--nodes", "4x4"], "absent.cfg"),
        (FIXTURES / "slurm/01-floating-partition", [], "a Slurm policy already"),
        (FLOATING, ["--nodes", "4x4", "--jobs", "absent.csv"], "absent.csv"),
    ],
)
def test_unusable_input_writes_nothing(tmp_path, policy, options, message):
    result = export(tmp_path / "out", *options, policy=policy)
    assert (result.exit_code, list(tmp_path.iterdir())) == (2, [])
    assert message in result.stderr


@pytest.mark.parametrize(
    ("file", "line", "code", "told"),
    [
        ("slurm.conf", "PartitionName=b MaxTime=1:00:00:00", 2, "error: MaxTime must be a time"),
        ("slurm.conf", "PartitionName b", 2, "error: this line is not of the form Key=value"),
        ("slurm.conf", "TopologyPlugin=topology/tree", 0, "TopologyPlugin is not simulated"),
        ("qos.txt", "short|1", 2, "error: this row has 2 cells"),
        ("assoc.txt", "lab|ann", 2, "error: this row has 2 cells"),
    ],
)
def test_a_slurm_line_that_is_malformed_or_unsupported_is_told_with_its_number(
    tmp_path, file, line, code, told
):
    path = Exported(tmp_path, FLOATING, nodes="40x96").folder / file
    path.write_text(text := f"{path.read_text()}{line}\n")
    result = run("simulate", path.parent, "--jobs", FIXTURES / "slurm/01-floating-partition/jobs.csv")
    assert result.exit_code == code
    assert f"{file}:{len(text.splitlines())}: {told}" in " ".join(result.output.split())
