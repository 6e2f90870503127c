import re

import pytest

from moabsim.catalog import names
from moabsim.policy import coverage
from moabsim.policy.dialect import MOAB
from moabsim.policy.read.builder import build_policy
from moabsim.slurm.export.conversion import convert
from moabsim.syntax.parser import parse
from moabsim.workload.model import Cluster, Node
from tests.slurm.exporting import QUEUES, Exported, filled_cells, lines_in, nodes_named_in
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
    first_screen = export.report.partition("\n## Queues")[0]
    assert len(first_screen.splitlines()) <= 30
    assert len(first_screen.split()) <= 400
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
    assert "only the hard half holds: MAXJOB and MAXPROC (lines 2-3)." in export.summary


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
    assert "| bob | 1 |  | 1 | +10 min |\n| ann | 2 | 1 |  | -5 min |" in affected
    assert "leaves out" not in export.summary


def test_a_policy_that_carries_over_moves_no_job(tmp_path):
    affected = with_jobs(tmp_path, "USERCFG[DEFAULT] MAXPROC=8\n").section("Who would be affected")
    assert "| Mean wait | 3 min 20 s | 3 min 20 s |" in affected
    assert "Users whose jobs move" not in affected


def test_what_the_second_run_lacks_is_said_beside_the_result(tmp_path):
    export = with_jobs(tmp_path, "SRCFG[r] HOSTLIST=n1 USERLIST=ann\n")
    assert "leaves out the exported reservations" in export.summary
    assert "leaves out the exported reservations" in export.section("Who would be affected")


@pytest.mark.parametrize(
    ("policy", "heading", "name"),
    [
        ("NODESETPOLICY ONEOF\nNODESETATTRIBUTE FEATURE", "other nodes", "NODESETPOLICY"),
        ("CLASSCFG[c] DEFAULT.NODESET=ONEOF:FEATURE:a", "other nodes", "DEFAULT.NODESET"),
        ("JOBCFG[a] TASKS=2\nJOBMATCHCFG[m] JMIN=a JSET=a", "templates", "JOBMATCHCFG[m]"),
        ("ATTRATTRWEIGHT 5\nJOBPRIOF ATTR[PREEMPTEE]=3", "order", "ATTRATTRWEIGHT"),
        ("USAGEPERCENTWEIGHT 5", "order", "USAGEPERCENTWEIGHT"),
        ("USERCFG[ann] MAXARRAYJOB=3", "no longer hold", "MAXARRAYJOB"),
        ("BFCHUNKSIZE 4\nBFCHUNKDURATION 60", "Backfill", "BFCHUNKSIZE"),
        ("SRCFG[r] HOSTLIST=n1 USERLIST=ann ROLLBACKOFFSET=60", "Reservations", "SRCFG[r]"),
        ("SRCFG[r] HOSTLIST=n1 USERLIST=ann OWNER=USER:ann", "Reservations", "SRCFG[r]"),
        ("SRCFG[r] HOSTLIST=n1 USERLIST=ann&", "get in", "SRCFG[r]"),
        ("NODECFG[n1] MAXJOBPERGROUP=1", "no longer hold", "MAXJOBPERGROUP"),
        ("CLASSCFG[c] DEFAULT.GRES=a:1", "defaults", "DEFAULT.GRES"),
        ("CLASSCFG[c] EXCLUDEUSERLIST=ann", "get in", "EXCLUDEUSERLIST"),
        ("QOSCFG[q] JOBFLAGS=IGNPOLICIES", "no longer hold", "JOBFLAGS"),
    ],
)
def test_what_is_lost_is_named_in_the_opening(tmp_path, policy, heading, name):
    (line,) = (line for line in Exported(tmp_path, policy).opening().splitlines() if f"`{name}`" in line)
    assert heading in line


def test_a_setting_that_the_export_knows_nothing_of_is_lost(tmp_path, monkeypatch):
    """So a feature that the policy gains needs no word in the export to be named."""
    for step in ("export_bounds", "export_queues"):
        monkeypatch.setattr(f"moabsim.slurm.export.conversion.{step}", lambda draft: None)
    export = Exported(tmp_path, "CLASSCFG[short] MAX.NODE=2\n", queues=QUEUES)
    grades = export.grades()
    assert grades["CLASSCFG[short] MAX.NODE=2"] == grades["queue long max_user_queuable = 2"] == "lost"
    assert "`MAX.NODE`" in export.opening()
    assert "`max_user_queuable`" in export.opening()


def test_whatever_is_simulated_is_carried_over_or_has_a_reason_of_its_own(monkeypatch):
    """The lines are those with which the catalogue's names are tried, so a new feature is among them."""
    lines, outcome = {}, coverage._outcome

    def recording(known, line, dialect):
        lines[line] = outcome(known, line, dialect)
        return lines[line]

    monkeypatch.setattr(coverage, "_outcome", recording)
    for known in names.parameters().values():
        is_like_another = known.replacement("moab") or known.name in ("GROUPCFG", "ACCOUNTCFG", "SYSCFG")
        if known.affects_scheduling and not is_like_another:
            coverage.coverage(known, MOAB)
    simulated = [line for line, (status, _) in lines.items() if status is coverage.Support.SIMULATED]
    unexplained = []
    for line in simulated:
        beside = [text for start, text in coverage._BESIDE.items() if line.startswith(start)]
        document = parse("\n".join([*beside, "SRCFG[x] HOSTLIST=x", line]), "moab.cfg")
        export = convert(document, build_policy(document, MOAB), Cluster((Node("x", 4, 1000, ("2",)),)))
        last = export.items[-1]
        if last.span.line != document.statements[-1].span.line or "Nothing is written for it" in str(
            last.notes
        ):
            unexplained.append(line)
    assert (len(simulated) > 300, unexplained) == (True, [])


@pytest.mark.parametrize("idle", ["DISABLE=TRUE HOSTLIST=n1", "PERIOD=DAY"])
def test_a_reservation_that_reserves_nothing_is_no_loss(tmp_path, idle):
    export = Exported(tmp_path, f"SRCFG[r] {idle}\nSRCFG[r] QOSLIST=q\n")
    assert {row[2] for row in export.rows("Every setting")} == {"exact"}


def test_names_stay_text_in_the_opening(tmp_path):
    export = Exported(tmp_path, "SRCFG[<b>\x1b] HOSTLIST=n1 QOSLIST=q\nCLASSCFG[<i>] HOLD=TRUE\n")
    assert "&lt;b&gt;" in export.opening()
    assert not re.search("<[bi]>|\x1b", export.report)
    assert "\x1b" not in export.summary


def test_the_lines_of_an_identity_file_are_accounted_for(tmp_path):
    (ids := tmp_path / "ids.txt").write_text("user:ann MAXJOB=2 MAXWC=60\n")
    export = Exported(tmp_path, f"IDCFG[i] SERVER=file://{ids}\n")
    assert [row[0::2] for row in export.rows("Every setting")][1:] == [
        ["ids.txt:1", "approximate"],
        ["ids.txt:1", "lost"],
    ]
    assert "add user Name=ann Account=general MaxJobs=2" in export.script


def test_many_settings_with_one_fate_share_a_row(tmp_path):
    export = Exported(tmp_path, "".join(f"NODECFG[n{n}] FEATURES=f{n}\n" for n in range(1, 9)), nodes="8x4")
    ((lines, setting, _, _),) = export.rows("Every setting")
    assert (lines_in(lines), setting) == (set(range(1, 9)), "`NODECFG[n1] FEATURES=f1` and 7 more")


@pytest.mark.parametrize(
    "owner",
    [
        "CLASSCFG[c{0}] MAXPROC=32\nQOSCFG[q{0}] MAXPROC=32\nACCOUNTCFG[a{0}] QLIST=q{0} QDEF=q{0}\n",
        "CLASSCFG[c{0}] MAXPROC=32\nQOSCFG[q{0}] MAXPROC=32\nACCOUNTCFG[a{0}] MAXPROC={0}\n",
        "CLASSCFG[c{0}] REQUIREDACCOUNTLIST=a{0} QLIST=q{0}\nACCOUNTCFG[a{0}] QLIST=r{0}\n",
    ],
)
def test_the_files_grow_with_the_number_of_owners_and_not_with_its_square(tmp_path, owner):
    def sizes(count):
        export = Exported(tmp_path, "".join(map(owner.format, range(100, 100 + count))), "--force")
        return [len(text) for text in (export.report, export.conf, export.script, export.assoc)]

    assert all(large < 4.1 * small for small, large in zip(sizes(20), sizes(80), strict=True))


def test_the_cases_of_many_owners_are_counted(tmp_path):
    owner = "CLASSCFG[c{0}] MAXPROC=32\nQOSCFG[q{0}] MAXPROC=32\nACCOUNTCFG[a{0}] QLIST=q{0} QDEF=q{0}\n"
    ((lines, _, text),) = Exported(tmp_path, "".join(map(owner.format, range(20)))).rows(HIDDEN)
    assert lines_in(lines) == set(range(2, 60, 3))
    assert text.endswith("Likewise in 18 more cases.")
