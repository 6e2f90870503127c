import re

import pytest

from tests.slurm.exporting import Exported, filled_cells, nodes_named_in
from tests.support import FIXTURES, SHARED, needs_shared

POLICIES = [
    FIXTURES / "floating/floating.cfg",
    FIXTURES / "kids/kids.cfg",
    *(pytest.param(path, marks=needs_shared) for path in sorted(SHARED.glob("configs/sites/*.cfg"))),
]
HIDDEN = "Limits that Slurm does not check"


@pytest.mark.parametrize("policy", POLICIES, ids=lambda path: path.name)
def test_every_line_is_accounted_for(tmp_path, policy):
    export = Exported(tmp_path, policy, "--lenient", nodes=nodes_named_in(policy, tmp_path))
    lines = policy.read_text("latin-1").split("\n")
    written = {number for number, line in enumerate(lines, 1) if re.match(r"\s*[^#\s]|#INCLUDE", line)}
    assert export.lines_accounted_for() == written
    for _, _, grade, text in export.rows("Every setting"):
        assert grade in ("exact", "approximate") or (grade == "lost" and "Nearest: " in text)


def test_lines_that_are_not_carried_over_say_why(tmp_path):
    policy = (
        "LOGLEVEL 3\nUSERCFG[ann] MAXNODES=3\nQOSCFG[q MAXJOB=1\nQOSCFG[q] MAXJOB=1\nQOSCFG[q] MAXJOB=2\n"
    )
    export = Exported(tmp_path, policy)
    told = {int(line): f"{grade}: {text}" for line, _, grade, text in export.rows("Every setting")}
    assert re.match("lost: .* Nearest: `MAXNODE`, if that was meant", told[2])
    assert re.match("lost: .* is never closed", told[3])
    assert "A later line sets it again" in told[4]
    assert "could not be read, so whatever is set there is missing: see line 3." in export.summary
    assert "Not about scheduling, and not exported: line 1." in export.report


def test_each_soft_limit_is_named(tmp_path):
    export = Exported(tmp_path, "QOSCFG[q] MAXJOB=3,3\nUSERCFG[ann] MAXJOB=2,4\nCLASSCFG[c] MAXPROC=8,-1\n")
    assert [row[:2] for row in export.rows("Soft limits")] == [
        ["2", "`USERCFG[ann] MAXJOB=2,4`"],
        ["3", "`CLASSCFG[c] MAXPROC=8,-1`"],
    ]
    assert "Soft limits that are lost: see lines 2 and 3." in export.summary


@pytest.mark.parametrize(
    ("first", "second", "is_hidden"),
    [
        ("CLASSCFG[c] QLIST=q MAXJOB=9", "QOSCFG[q] MAXJOB=2", True),
        ("CLASSCFG[c] MAXPROC=9", "ACCOUNTCFG[lab] MAXPROC=2", True),
        ("QOSCFG[q] MAXJOB[USER]=9", "USERCFG[ann] QLIST=q MAXJOB=2", True),
        ("QOSCFG[q] MAXJOB[ACCOUNT]=9", "USERCFG[ann] QLIST=q MAXJOB=2", True),
        ("CLASSCFG[c] QLIST=q MAX.PROC=8", "QOSCFG[q] MAX.PROC=2", True),
        ("CLASSCFG[c] QLIST=q MAX.PROC=2", "QOSCFG[q] MAX.PROC=8", False),  # the tighter comes first
        ("CLASSCFG[c] QLIST=q MAXJOB=9", "QOSCFG[q] MAXPROC=2", False),  # of another kind
        ("QOSCFG[q] MAXJOB[USER]=9", "USERCFG[ann] QLIST=r MAXJOB=2", False),  # ann cannot use q
    ],
)
def test_each_hidden_limit_is_named_with_the_one_that_hides_it(tmp_path, first, second, is_hidden):
    rows = Exported(tmp_path, f"{first}\n{second}\n").rows(HIDDEN)
    assert {(line, "(line 1) comes first" in text) for line, _, text in rows} == (
        {("2", True)} if is_hidden else set()
    )


def with_jobs(tmp_path, policy):
    (jobs := tmp_path / "jobs.csv").write_text(
        "id,submit,procs,walltime,runtime,user,account\n"
        "1,0,8,600,600,ann,lab\n2,0,8,600,600,ann,lab\n3,0,8,600,600,bob,art\n"
    )
    return Exported(tmp_path, policy, "--jobs", jobs)


def test_a_log_supplies_the_users_and_shows_who_is_affected(tmp_path):
    export = with_jobs(tmp_path, "USERCFG[DEFAULT] MAXPROC=8,16\n")
    rows = filled_cells(export.assoc, "Account", "User")
    assert rows["lab/ann"]["GrpTRES"] == rows["art/bob"]["GrpTRES"] == "cpu=16"
    affected = export.section("Who would be affected")
    assert "| bob | 1 |  | 1 | +00:10:00 |\n| ann | 2 | 1 |  | -00:05:00 |" in affected
    assert "leaves out" not in export.summary


def test_a_policy_that_carries_over_moves_no_job(tmp_path):
    affected = with_jobs(tmp_path, "USERCFG[DEFAULT] MAXPROC=8\n").section("Who would be affected")
    assert "| Mean wait | 00:03:20 | 00:03:20 |" in affected
    assert "Users whose jobs move" not in affected


def test_what_the_second_run_lacks_is_said_beside_the_result(tmp_path):
    export = with_jobs(
        tmp_path, "FSPOLICY DEDICATEDPS\nFSWEIGHT 1\nFSUSERWEIGHT 1\nUSERCFG[ann] FSTARGET=5\n"
    )
    assert "leaves out the exported fairshare" in export.summary
    assert "leaves out the exported fairshare" in export.section("Who would be affected")
