"""No answer from half a policy, and no pass on input that was lost."""

import json
from pathlib import Path

import pytest

from tests.cli.running import document, prose, run

PLAIN = "QUEUETIMEWEIGHT 1\n"
JOBS = "id,submit,procs,walltime,runtime,user\n1,0,8,3600,3600,ann\n2,0,8,3600,3600,ann\n"
RECORD = (
    "03/18/2024 10:00:00;E;1.head;user=ann queue=batch ctime=1710752400 qtime=1710752400 start=1710752400 "
    "exec_host=n1/0-7 Resource_List.nodes=1:ppn=8 Resource_List.walltime=04:00:00 end=1710756000\n"
)
SCENARIO = """moabsim_scenario = 2
policy_file = "moab.cfg"
nodes = "2x1"
jobs = [{ id = "a" }]
[[expect]]
start = { a = 0 }
"""
ON_JOBS = ("--nodes", "2x8", "--jobs", "jobs.csv")
LOST = "Input was lost"
ANSWERS = [
    ("show", "moab.cfg"),
    ("simulate", "moab.cfg", *ON_JOBS),
    ("explain", "moab.cfg", *ON_JOBS),
    ("compare", "plain.cfg", "moab.cfg", *ON_JOBS),
    ("export", "slurm", "moab.cfg", "--nodes", "2x8", "--out", "out"),
]
VERDICTS = [
    ("verify", "moab.cfg", *ON_JOBS, "--max-wait", "1d"),
    ("compare", "moab.cfg", *ON_JOBS, "--fail-if", "max_wait>1d"),
    ("tune", "moab.cfg", *ON_JOBS, "--vary", "XFACTORWEIGHT=1,2", "--workers", "1"),
]


@pytest.fixture(autouse=True)
def site(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write({"moab.cfg": PLAIN, "plain.cfg": PLAIN, "jobs.csv": JOBS, "check.toml": SCENARIO})


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def starts(*source):
    return [job["start"] for job in document("simulate", *source)["jobs"]]


@pytest.mark.parametrize("copy", ["limits.cfg", "conf.d/limits.cfg"])
def test_an_include_by_full_path_is_found_beside_the_config(copy):
    write({"moab.cfg": "#INCLUDE /no/such/conf.d/limits.cfg\n", copy: "USERCFG[ann] MAXJOB=1\n"})
    assert starts("moab.cfg", *ON_JOBS) == [0, 3600]
    assert f"{copy} is read in place of /no/such/conf.d/limits.cfg" in prose("show", "moab.cfg")


def test_the_file_at_the_full_path_comes_before_a_copy(tmp_path):
    write(
        {"moab.cfg": f"#INCLUDE {tmp_path}/etc/a.cfg\n", "etc/a.cfg": PLAIN, "a.cfg": "USERCFG[ann] MAXJOB=1"}
    )
    assert starts("moab.cfg", *ON_JOBS) == [0, 0]


@pytest.mark.parametrize("second", ["/no/b/limits.cfg", "/no/such/moab.cfg", "{{ name }}"])
def test_no_file_stands_for_two_includes_or_an_unnamed_one(second):
    write({"moab.cfg": f"#INCLUDE /no/a/limits.cfg\n#INCLUDE {second}\n", "limits.cfg": PLAIN})
    assert run("show", "moab.cfg").stderr.startswith("moab.cfg:2: error:")


def test_slurm_conf_finds_its_include_or_stops():
    conf = "Include /no/such/nodes.conf\nNodeName=a CPUs=8\nPartitionName=p Nodes=ALL Default=YES\n"
    write({"slurm/slurm.conf": conf, "slurm/jobs.csv": JOBS})
    assert "slurm.conf:1: error: /no/such/nodes.conf is not read" in run("simulate", "slurm").stderr
    write({"slurm/nodes.conf": "NodeName=b CPUs=8\n"})
    assert starts("slurm") == [0, 0]


def test_an_empty_slurm_conf_is_named_as_the_cause():
    write({"slurm/slurm.conf": "", "slurm/jobs.csv": JOBS})
    assert "holds no settings" in run("simulate", "slurm").stderr


@pytest.mark.parametrize("command", ANSWERS, ids=lambda command: command[0])
def test_an_unread_include_stops_an_answer_or_is_said_first(command):
    write({"moab.cfg": f"{PLAIN}#INCLUDE limits.cfg\n"})
    refused = run(*command)
    assert (refused.exit_code, refused.stdout) == (2, "")
    assert "moab.cfg:2: error: limits.cfg is not read" in refused.stderr
    told = prose(*command, "--lenient")
    assert told.startswith(LOST)
    assert told.count("limits.cfg is not read") == 1


def test_machine_formats_and_written_reports_say_it_first_too():
    pytest.importorskip("matplotlib")
    write({"moab.cfg": f"{PLAIN}#INCLUDE limits.cfg\n"})
    for output in ("csv", "json"):
        result = run("simulate", "moab.cfg", *ON_JOBS, "--lenient", "--format", output, "--html", "a.html")
        assert result.stderr.startswith(LOST)
    assert [each["line"] for each in json.loads(result.stdout)["lost"]] == [2]
    assert LOST in Path("a.html").read_text().partition("<h1>")[0]
    run(*ANSWERS[-1], "--lenient")
    assert LOST in Path("out/report.md").read_text().splitlines()[2]


@pytest.mark.parametrize("command", [*VERDICTS, ("test", "check.toml")], ids=lambda command: command[0])
def test_no_verdict_passes_on_lost_input_or_a_misspelt_change(command):
    assert run(*command).exit_code == 0
    assert run(*command, "--set", "USERCFG[ann] MAXPORC=4").exit_code == 2
    write({"moab.cfg": f"{PLAIN}#INCLUDE limits.cfg\n"})
    for options in ((), ("--lenient",)):
        result = run(*command, *options)
        assert (result.exit_code, "limits.cfg is not read" in result.stderr) == (2, True)
        assert not any(word in result.stdout for word in ("holds", "Passed", "Best of", "ok "))


@pytest.mark.parametrize("command", VERDICTS, ids=lambda command: command[0])
def test_a_torn_line_stops_no_replay_but_every_pass(command):
    write({"jobs.csv": RECORD + RECORD[:60] + "\n" + RECORD.replace("1.head", "2.head")})
    assert prose("simulate", "moab.cfg", *ON_JOBS).startswith(LOST)
    assert run(*command).exit_code == 2


def test_a_promise_is_not_said_to_hold_on_the_rows_that_could_be_read():
    write({"jobs.csv": JOBS + "3,0,many,3600,3600,bob\n"})
    assert run(*VERDICTS[0]).exit_code == 2
    assert json.loads(run(*VERDICTS[0], "--lenient", "--format", "json").stdout)["holds"] is None


@pytest.mark.parametrize("text", [RECORD, RECORD * 5, JOBS, "<Data><job JobID='1'/></Data>\n", "n1 np=8\n"])
def test_a_log_or_a_listing_is_no_policy(text):
    write({"20240319": text})
    result = run("compare", "moab.cfg", *ON_JOBS, "20240319")
    assert (result.exit_code, result.stdout) == (2, "")
    assert "20240319: error: this file holds no setting that we know" in result.stderr


@pytest.mark.parametrize(
    ("old", "new", "options", "status"),
    [
        ("", "USERCFG[ann] MAXPORC=4", (), 1),
        ("", "USERCFG[ann] MAXPORC=4", ("--fail-if", "unsimulated>1"), 0),
        ("NODESETPOLICY ONEOF", "NODESETPOLICY FIRSTOF", (), 1),
        ("USERCFG[ann] MAXPORC=4", "USERCFG[ann] MAXPORC=4", (), 0),
        ("USERCFG[ann] MAXPORC=40", "USERCFG[ann] MAXPROC=40", (), 0),
    ],
)
def test_a_guard_passes_only_a_change_that_is_understood(old, new, options, status):
    for name, line in (("old", old), ("new", new)):
        write({f"{name}/moab.cfg": "#INCLUDE part.cfg\n", f"{name}/part.cfg": PLAIN + line})
    assert run("compare", "old", "new", *ON_JOBS, "--fail-if", "only_first>0", *options).exit_code == status


def test_a_line_that_the_scheduler_skips_is_named_and_fails_no_scenario():
    write({"moab.cfg": f"{PLAIN}USERCFG[ann] MAXPORC=4\n"})
    assert "note: moab.cfg:2: USERCFG[ann] MAXPORC" in prose("test", "check.toml")


def test_jobs_killed_at_their_walltime_are_counted():
    write({"jobs.csv": JOBS + "3,0,8,60,3600,bob\n"})
    told = prose("simulate", "moab.cfg", *ON_JOBS)
    assert "1 job runs past its walltime and is killed: 3" in told
    assert "in minutes" not in told


def test_the_unit_is_doubted_first_when_most_are_killed():
    write({"jobs.csv": JOBS.replace("8,3600,", "8,60,")})
    assert prose("simulate", "moab.cfg", *ON_JOBS).startswith(
        "Check the input: 2 of the 2 jobs that start are killed at their walltime, as they need about 60.0"
    )


def test_a_latin_1_name_is_the_same_name():
    Path("moab.cfg").write_bytes("USERCFG[müller] MAXJOB=1\n".encode("latin-1"))
    Path("jobs.csv").write_bytes(JOBS.replace("ann", "müller").encode())
    assert starts("moab.cfg", *ON_JOBS) == [0, 3600]


def test_utf_16_is_named_as_the_cause():
    Path("moab.cfg").write_text(PLAIN, "utf-16")
    assert "saved as UTF-16" in run("show", "moab.cfg").stderr


def test_a_slurm_conf_under_another_name_is_told_what_it_needs(tmp_path):
    (tmp_path / "site.conf").write_text("ClusterName=a\nNodeName=n1 CPUs=4\nPartitionName=p Nodes=n1\n")
    result = run("explain", tmp_path / "site.conf", "--try", "procs=1")
    assert result.exit_code == 2
    assert "name it slurm.conf" in result.stderr


_RESERVATION = "ReservationName=r StartTime={} EndTime=2024-03-08T12:00:00\n   Nodes=n1{}"


@pytest.mark.parametrize(
    ("kind", "text", "words"),
    [
        ("events", _RESERVATION.format("2024-03-08T10:00:00", ""), "breaks off here"),
        ("nodes", "NodeName=a CPUTot=16 State=IDLE\nNodeName=b CPUTot=1", "breaks off here"),
        (
            "nodes",
            "a\n  state = free\n  np = 16\n  ntype = cluster\nb\n  state = free\n  np = 1",
            "breaks off",
        ),
        ("events", _RESERVATION.format("soon", " State=ACTIVE\n"), "1 record could not be read"),
    ],
)
def test_a_listing_that_breaks_off_or_has_no_sound_entry_stops(tmp_path, kind, text, words):
    (listing := tmp_path / "listing").write_text(text)
    result = run("convert", kind, listing)
    assert (result.exit_code, words in result.stderr) == (2, True)
