"""Rules that count or compare: a config that is just fine, and one that is just not."""

import pytest

from moabsim.workload.model import Cluster, Node
from tests.lint.support import drawn, lint

NODES = Cluster(tuple(Node(f"n{number}", 8, 16000) for number in range(16)))
GROUPS = "FSPOLICY DEDICATEDPS\nFSGROUPWEIGHT 100\n"
PENALTY = "SPVIOLATIONWEIGHT -10\nUSERCFG[DEFAULT] MAXJOB=4,8\n"
WINDOW = "SRCFG[r] TASKCOUNT=1 CLASSLIST=c STARTTIME=08:00:00 "
TWO_TARGETS = GROUPS + "GROUPCFG[a] FSTARGET=60\nGROUPCFG[b] FSTARGET="
TWO_PARTITIONS = "NODECFG[n1] PARTITION=main\nNODECFG[n2] PARTITION=test\n"
REMAP = "REMAPCLASS batch\nREMAPCLASSLIST a,b\n"
RIVALS = "SRCFG[a] HOSTLIST=^n1$ GROUPLIST=chem\nSRCFG[b] HOSTLIST=^n1$,^n2$ GROUPLIST=bio "
FULL_LIST = "SRCFG[r] TASKCOUNT=1 USERLIST=" + ",".join(f"u{number}" for number in range(32))

EDGES = [
    ("per-user-above-total", "CLASSCFG[c] MAXJOB=10 MAXJOB[USER]={}", "10", "11"),
    ("per-user-above-total", "CLASSCFG[c] MAXJOB=10 MAXJOB[USER]={},20", "9", "10"),
    ("default-above-maximum", "CLASSCFG[c] MAX.MEM=4000 DEFAULT.MEM={}", "4000", "4001"),
    ("default-above-maximum", "CLASSCFG[c] MAX.PROC=8 DEFAULT.PROC={}", "8", "9"),
    ("penalty-rewards-violators", PENALTY + "SERVICEWEIGHT {}", "2", "-2"),
    ("penalty-cannot-reorder", PENALTY + "SERVICEWEIGHT {}", "0", "1"),
    ("window-ends-before-start", WINDOW + "ENDTIME={}", "08:00:01", "08:00:00"),
    ("fairshare-targets-over-100", TWO_TARGETS + "{}+", "40", "41"),
    ("fairshare-targets-over-100", TWO_TARGETS + "50{}", "%", ""),
    ("limit-above-cluster", "USERCFG[a] MAXNODE={}", "16", "17"),
    ("fairshare-targets-over-100", GROUPS + "GROUPCFG[DEFAULT] FSTARGET={}", "100", "101"),
    ("fairshare-cap-in-seconds", GROUPS + "GROUPCFG[a] FSTARGET={}^", "101", "100"),
    ("fairshare-window-out-of-range", "FSDEPTH 1\nFSDECAY {}", "1", "0.9"),
    ("limit-no-job-can-meet", "CLASSCFG[c] DEFAULT.MEM={}", "16000", "16001"),
    ("limit-no-job-can-meet", "CLASSCFG[c] MIN.TPN={}", "8", "9"),
    ("limit-no-job-can-meet", "CLASSCFG[c] MAX.NODE=2 MIN.PROC={}", "16", "17"),
    ("admitted-job-never-starts", "CLASSCFG[c] MAXPROC=8 MAXPROC[USER:a]=4 MAX.PROC={}", "8", "9"),
    ("soft-above-hard", "USERCFG[a] MAXJOB=4,{}", "0", "1"),
    ("zero-hard-limit", "USERCFG[a] MAXJOB={},0", "0", "1"),
    ("soft-idle-limit", "USERCFG[a] MAXIJOB={},8", "0", "1"),
    ("soft-idle-limit", "USERCFG[a] MAXIJOB=4,{}", "0", "-1"),
    ("qos-limit-does-not-override", "USERCFG[a] MAXJOB=4 QDEF=q\nQOSCFG[q] MAXJOB={}", "4", "5"),
    ("penalty-rewards-violators", PENALTY + "SERVICEWEIGHT {}", "0", "-1"),
    ("priority-overflow", "QOSWEIGHT 1000\nQOSCFG[q] PRIORITY={}", "999999", "1000000"),
    ("resdepth-confusion", "RESDEPTH {}", "8", "0"),
    ("remap-target-unreachable", REMAP + "CLASSCFG[a] MAX.PROC=8\nCLASSCFG[b] MAX.PROC={}", "9", "8"),
    ("remap-target-unreachable", REMAP + "CLASSCFG[a] MIN.PROC=8\nCLASSCFG[b] MIN.PROC={}", "7", "8"),
    ("reservations-exclude-each-other", RIVALS + "TASKCOUNT={}", "1", "2"),
    ("plist-restricts-nothing", TWO_PARTITIONS + "USERCFG[a] PLIST={}", "main,test", "test"),
]
MAUI_EDGES = [
    ("soft-above-hard", "MAXJOBPERUSERCOUNT 4\nSMAXJOBPERUSERCOUNT {}", "4", "5"),
    ("soft-above-hard", "MAXJOBPERUSERCOUNT {}\nSMAXJOBPERUSERCOUNT 4", "0", "1"),
    ("value-cut-off", "USERCFG[a] QLIST={}", "q" * 63, "q" * 64),
    ("value-cut-off", "ADMIN3 {}", "u" * 1023, "u" * 1024),
    ("table-overflow", FULL_LIST + "{}", "", "\nSRCFG[r] GROUPLIST=g"),
]


@pytest.mark.parametrize(
    ("rule", "text", "fine", "faulty", "dialect"),
    [(*edge, "moab") for edge in EDGES] + [(*edge, "maui") for edge in MAUI_EDGES],
    ids=lambda value: value[:30],
)
def test_the_edge_of_a_rule(rule, text, fine, faulty, dialect):
    assert drawn(text.format(fine), dialect, select=[rule], nodes=NODES) == []
    assert len(drawn(text.format(faulty), dialect, select=[rule], nodes=NODES)) == 1


def test_maui_counts_a_shared_node_for_each_job_so_its_maxnode_may_pass_the_cluster():
    assert drawn("USERCFG[a] MAXNODE=17", "maui", select=["limit-above-cluster"], nodes=NODES) == []


@pytest.mark.parametrize(
    ("more", "severity"),
    [
        ("", "warning"),
        ("#INCLUDE gone.cfg", "note"),
        ("#INCLUDE gone.cfg\nBACKFILLPOLICY FIRSTFIT", "warning"),
    ],
)
def test_an_unread_include_lowers_only_the_findings_that_rest_on_a_default(more, severity):
    text = f"BACKFILLMETRIC SECONDS\n{more}"
    assert drawn(text, select=["backfill-option-inert"]) == [f"1 {severity} backfill-option-inert"]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("leading-zero", "leading-zero finds nothing here to be silenced"),
        ("leading-zeros", "there is no rule named leading-zeros"),
    ],
)
def test_an_idle_suppression_is_told_from_a_misspelt_one(name, message):
    assert [finding.message for finding in lint(f"LOGLEVEL 1  # moabsim: ignore={name}")] == [message]
