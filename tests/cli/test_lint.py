import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import jsonschema
import pytest
from click.testing import CliRunner

from moabsim.cli.main import main
from tests.support import ROOT, SHARED, needs_shared

TYPO = "LOGLEVEL 1\nGROUPCFG[chem]\tMAXJOBS=40\n"
SPACED = b"\xef\xbb\xbf# caf\xe9\r\nUSERCFG[ann]\tMAXJOB = 4   # \xff\r\nLOGLEVEL 1"
MENDED = SPACED.replace(b" = ", b"=")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*arguments, text=None, **options):
    if text is not None:
        Path("moab.cfg").write_bytes(text if isinstance(text, bytes) else text.encode())
    return CliRunner().invoke(main, ["lint", *arguments], catch_exceptions=False, **options)


def rules(*arguments, **options):
    return [f["rule"] for f in json.loads(run(*arguments, "--format", "json", **options).stdout)["findings"]]


def test_text_underlines_the_place():
    result = run("moab.cfg", text=TYPO)
    assert result.exit_code == 1
    assert result.stdout.splitlines()[1:] == [
        "  2 | GROUPCFG[chem]  MAXJOBS=40",
        "    |                 ^^^^^^^",
        "  help: did you mean MAXJOB?",
        "",
        "1 warning.",
    ]
    assert result.stdout.startswith("moab.cfg:2:16: warning: MAXJOBS ")


@pytest.mark.parametrize(("text", "code"), [("", 0), ("ADMIN1 root", 0), ("???", 1), (b"\0", 2)])
def test_exit_codes(text, code):
    assert run("moab.cfg", text=text).exit_code == code


def test_json():
    (finding,) = json.loads(run("moab.cfg", "--format", "json", text=TYPO).stdout)["findings"]
    expected = {
        "file": "moab.cfg",
        "line": 2,
        "column": 16,
        "rule": "unknown-attribute",
        "severity": "warning",
    }
    assert expected.items() <= finding.items()


def test_github_annotations_escape_what_would_end_them():
    Path("a,b.cfg").write_text("ADMIN1 root\nUSERCFG[a] QLIST=b 100%\x1b\n")
    first, second = run("a,b.cfg", "--format", "github").stdout.splitlines()
    assert first.startswith("::notice file=a%2Cb.cfg,line=1,col=1,endColumn=7,title=deprecated-parameter::")
    assert " 100%25\\x1b is lost" in second


@needs_shared
def test_sarif_is_valid():
    Path("my site.cfg").write_text(f"{TYPO}LOGLEVEL 2\nADMIN1 root\n")
    log = json.loads(run("my site.cfg", "gone.cfg", "--format", "sarif").stdout)
    jsonschema.validate(log, json.loads((SHARED / "sarif-schema-2.1.0.json").read_text()))
    results = log["runs"][0]["results"]
    assert [result["level"] for result in results] == ["warning", "warning", "note"]
    assert results[1]["relatedLocations"][0]["physicalLocation"]["artifactLocation"]["uri"] == "my%20site.cfg"


@pytest.mark.parametrize("dialect", ["moab", "maui"])
@pytest.mark.parametrize(
    "option", ["--format=text", "--format=json", "--format=sarif", "--format=github", "--diff"]
)
def test_no_format_shows_a_secret(option, dialect):
    text = """\
CLIENTCFG[a] KEY=hunter1
CLIENTCFG[a] KEY=hunter2 hunter3
CLIENTCFG[b] CSKEY = hunter4
CLIENTCFG[c] KYE=hunter5 KEY=\\
   hunter6
MONGOPASSWORD hunter7
MONGOPASSWORD hunter8
AMCFG[m] SERVER=https://bob:hunter9@h/x
AMCFG[m] SERVER=https://bob:hunter10@h/y
RMCFG[a] TYPE=PBS,PASSWORD="hunter11 hunter12"
RMCFG[b] password hunter13
"""
    result = run("moab.cfg", option, "--unsafe-fixes", "--dialect", dialect, text=text)
    assert "***" in result.stdout
    assert "hunter" not in result.output


def test_an_unreadable_file_does_not_hide_the_others():
    result = run("gone.cfg", "moab.cfg", text=TYPO)
    assert result.exit_code == 2
    assert result.stderr.startswith("gone.cfg: error: cannot read")
    assert "MAXJOBS" in result.stdout


def test_standard_input_takes_its_dialect_from_the_name_given():
    assert rules("-", input="loglevel 1") == []
    assert rules("-", "--stdin-filename", "etc/maui.cfg", input="loglevel 1") == ["lower-case-name"]
    assert run("-", "--fix", input="loglevel 1").exit_code == 2


def test_a_scenario_is_linted_in_its_own_dialect_and_at_its_own_lines():
    Path("case.toml").write_text("moabsim_scenario = 2\ndialect = 'maui'\npolicy = '''\nloglevel 1\n'''\n")
    assert run("case.toml").stdout.startswith("case.toml:4:1: error: Maui skips loglevel")
    assert run("case.toml", "--fix").exit_code == 2


def test_settings_come_from_a_folder_above_and_options_win():
    Path(".moabsim.toml").write_text('version = 1\n[lint]\ndialect = "maui"\nignore = ["unknown-attribute"]')
    Path("etc").mkdir()
    Path("etc/site.cfg").write_text(f"{TYPO}logfile x")
    assert rules("etc/site.cfg") == ["lower-case-name"]
    assert rules("etc/site.cfg", "--dialect", "moab") == []
    assert rules("etc/site.cfg", "--ignore", "lower-case-name,leading-zero") == []
    assert rules("etc/site.cfg", "--select", "unknown-attribute") == ["unknown-attribute"]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ("version = ", "not valid TOML"),
        ("version = 2", "version = 1"),
        ("version = 1\nlint = 3", "must be a table"),
        ("version = 1\n[lint]\nignored = []", "no key named ignored"),
        ('version = 1\n[lint]\nignore = "leading-zero"', "must be a list"),
        ('version = 1\n[lint]\nignore = ["leading-zeros"]', "did you mean leading-zero?"),
    ],
)
def test_bad_settings_are_refused(settings, cause):
    Path("site.toml").write_text(settings)
    result = run("moab.cfg", "--settings-file", "site.toml", text="")
    assert result.exit_code == 2
    assert cause in result.stderr


def test_fix_keeps_bytes_mode_owner_and_link_and_a_second_run_changes_nothing():
    real = Path("real.cfg")
    real.write_bytes(SPACED)
    real.chmod(0o640)
    if os.geteuid() == 0:
        os.chown(real, 1234, 5678)
    Path("moab.cfg").symlink_to(real)
    before = real.stat()
    assert (run("moab.cfg", "--fix").exit_code, real.read_bytes()) == (1, SPACED)
    assert (run("moab.cfg", "--fix", "--unsafe-fixes").exit_code, real.read_bytes()) == (0, MENDED)
    after = real.stat()
    assert (after.st_mode, after.st_uid, after.st_gid) == (before.st_mode, before.st_uid, before.st_gid)
    assert Path("moab.cfg").is_symlink()
    run("moab.cfg", "--fix", "--unsafe-fixes")
    assert (real.stat().st_ino, real.stat().st_mtime_ns) == (after.st_ino, after.st_mtime_ns)


def test_fix_reaches_included_files():
    Path("limits.cfg").write_bytes(SPACED)
    run("moab.cfg", "--fix", "--unsafe-fixes", text="#INCLUDE limits.cfg")
    assert Path("limits.cfg").read_bytes() == MENDED


def test_a_failed_write_leaves_the_file_and_no_litter(monkeypatch):
    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)
    result = run("moab.cfg", "--fix", "--unsafe-fixes", text=SPACED)
    assert (result.exit_code, Path("moab.cfg").read_bytes()) == (2, SPACED)
    assert [path.name for path in Path().iterdir()] == ["moab.cfg"]


@pytest.mark.skipif(not shutil.which("patch"), reason="needs patch")
def test_a_diff_changes_nothing_and_can_be_applied():
    assert "patch cannot apply" in run("moab.cfg", "--diff", "--unsafe-fixes", text=SPACED).stdout
    spaced = SPACED.replace(b"# \xff", b"")
    result = run("moab.cfg", "--diff", "--unsafe-fixes", text=spaced)
    assert (result.exit_code, Path("moab.cfg").read_bytes()) == (1, spaced)
    subprocess.run(["patch", "--binary", "-s", "-p0"], input=result.stdout_bytes, check=True)
    assert Path("moab.cfg").read_bytes() == spaced.replace(b" = ", b"=")
    assert run("moab.cfg", "--diff", "--unsafe-fixes").exit_code == 0


def test_the_hook_takes_configs_and_templates_only():
    pattern = re.search(r"files: '(.*)'", (ROOT / ".pre-commit-hooks.yaml").read_text())[1]
    names = ["moab.cfg", "etc/maui.cfg.erb", "moab-private.cfg.j2", "moab/setup.cfg", "moab.cfg.bak"]
    assert [name for name in names if re.search(pattern, name)] == names[:3]


def test_rule_describes_one_rule_or_lists_all():
    def rule(*arguments):
        return CliRunner().invoke(main, ["rule", *arguments])

    assert "Reported:\n    USERCFG[ann] MAXJOB = 4" in rule("space-in-pair").stdout
    assert re.search(r"^lower-case-name +- +error ", rule().stdout, re.MULTILINE)
    assert "did you mean space-in-pair?" in rule("space-in-pairs").stderr


def test_no_format_lets_an_unreadable_file_pass_for_a_clean_one():
    def output(format):
        return run("gone.cfg", "moab.cfg", "--format", format, text="LOGLEVEL 1").stdout

    assert output("text") == "No findings. 1 file could not be checked.\n"
    (error,) = json.loads(output("json"))["unusable"]
    assert (error["file"], error["line"]) == ("gone.cfg", None)
    assert error["message"].startswith("cannot read")
    assert output("github").startswith("::error file=gone.cfg,title=unusable::cannot read")
    (invocation,) = json.loads(output("sarif"))["runs"][0]["invocations"]
    assert invocation["executionSuccessful"] is False
    assert "gone.cfg" in json.dumps(invocation["toolExecutionNotifications"])
    clean = json.loads(run("moab.cfg", "--format", "sarif").stdout)
    assert clean["runs"][0]["invocations"][0]["executionSuccessful"] is True


@pytest.mark.parametrize(("text", "code"), [("", 0), ("# FSDEPTH 7\n\n", 0), ("name,procs\na,1\nb,1\n", 1)])
def test_a_file_with_no_settings_is_not_called_clean(text, code):
    assert run("moab.cfg", text=text).exit_code == code
    assert "no-settings" in rules("moab.cfg")
    for format in ("text", "sarif", "github"):
        assert "holds no setting" in run("moab.cfg", "--format", format).stdout


def test_a_keyword_in_plain_english_is_traced_to_moabs():
    assert "did you mean PREEMPTEE?" in run("moab.cfg", text="QOSCFG[low] QFLAGS=PREEMPTIBLE").stdout


@pytest.mark.parametrize(
    ("level", "codes"),
    [("error", [0, 0, 1]), ("warning", [0, 1, 1]), ("note", [1, 1, 1]), ("never", [0, 0, 0])],
)
def test_fail_on_sets_the_severity_that_fails(level, codes):
    texts = ("LOGLEVEL 1\nNOSUCHTHING 1", TYPO, "LOGLEVEL 1\n???")
    assert [run("moab.cfg", "--fail-on", level, text=text).exit_code for text in texts] == codes


def test_a_baseline_leaves_out_and_counts_what_it_has_too():
    Path("old.cfg").write_text(TYPO)
    result = run("moab.cfg", "--baseline", "old.cfg", text="\n" + TYPO)
    assert (result.exit_code, result.output) == (
        0,
        "No new findings. Left out: 1 finding that the baseline has too.\n",
    )
    assert rules("moab.cfg", "--baseline", "-", text=TYPO + "???", input=TYPO) == ["syntax-error"]
    assert run("moab.cfg", "--baseline", "absent.cfg").exit_code == 2


@pytest.mark.parametrize(("old", "new"), [("old.cfg", "maui.cfg"), ("maui.cfg", "proposed.cfg")])
def test_a_baseline_and_its_file_share_a_dialect(old, new):
    Path(old).write_text("LOGLEVEL 1\nlogfilemaxsize 2\n")
    Path(new).write_text("LOGLEVEL 1\nlogfilemaxsize 2\nreservationdepth 2\n")
    (finding,) = json.loads(run(new, "--baseline", old, "--format", "json").output)["findings"]
    assert (finding["line"], finding["rule"], finding["severity"]) == (3, "lower-case-name", "error")


def test_a_piped_baseline_does_not_borrow_the_new_includes():
    Path("groups.cfg").write_text(TYPO)
    result = run("moab.cfg", "--baseline", "-", text="#INCLUDE groups.cfg", input="#INCLUDE groups.cfg")
    assert result.exit_code == 1
    assert "count as new" in result.stderr


def test_with_a_baseline_only_new_findings_are_fixed():
    Path("old.cfg").write_text("USERCFG[a] MAXJOB = 4\n")
    run(
        "moab.cfg",
        "--baseline",
        "old.cfg",
        "--fix",
        "--unsafe-fixes",
        text="USERCFG[a] MAXJOB = 4\nUSERCFG[b] MAXJOB = 4\n",
    )
    assert Path("moab.cfg").read_text() == "USERCFG[a] MAXJOB = 4\nUSERCFG[b] MAXJOB=4\n"


def test_a_guessed_dialect_is_said():
    Path("proposed.cfg").write_text("LOGLEVEL 1")
    assert "read in dialect moab" in run("proposed.cfg").stderr
    assert run("proposed.cfg", "--dialect", "moab").stderr == run("moab.cfg", text="LOGLEVEL 1").stderr == ""


SLURM_CONF = (
    "AccountingStoragePass=hunter2\nNodeName=n[1-2] CPUs=12\nPartitionName=test Nodes=n[1-2] Default=YES\n"
)


@pytest.mark.parametrize("name", ["slurm.conf", "copy.txt"])
def test_a_slurm_conf_is_read_as_slurms(name):
    Path(name).write_text(SLURM_CONF)
    assert run(name).output == "No findings.\n"
    Path(name).write_text(SLURM_CONF + "PartitionName=long Nodes=n1 MaxTime=soon\n")
    result = run(name)
    assert result.exit_code == 1
    assert result.output.startswith(f"{name}:4:1: error: MaxTime must be")
    assert "hunter2" not in result.output
    assert (
        json.loads(run(name, "--format", "sarif").stdout)["runs"][0]["results"][0]["ruleId"]
        == "slurm-invalid"
    )


def test_a_slurm_conf_takes_a_baseline():
    Path("old.conf").write_text(SLURM_CONF + "TopologyPlugin=topology/tree\n")
    Path("slurm.conf").write_text("SchedulerTyp=x\nTopologyPlugin=topology/tree\n" + SLURM_CONF)
    (finding,) = json.loads(run("slurm.conf", "--baseline", "old.conf", "--format", "json").stdout)[
        "findings"
    ]
    assert "SchedulerTyp" in finding["message"]


def test_queues_are_cited_by_file_and_line():
    Path("qmgr.txt").write_text("create queue batch\nset queue batch resources_max.walltime = 24:00:00\n")
    result = run("moab.cfg", "--queues", "qmgr.txt", text="CLASSCFG[batch] MAX.WCLIMIT=48:00:00")
    assert result.exit_code == 1
    assert "is never reached: queue batch has resources_max.walltime = 1:00:00:00" in result.output
    assert "  qmgr.txt:2: set here\n" in result.output
    assert run("moab.cfg", "--queues", "moab.cfg").exit_code == 2
