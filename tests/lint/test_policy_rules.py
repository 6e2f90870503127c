"""Rules on priority, limits and access: what they say, where, and when they keep quiet."""

import pytest

from moabsim.syntax.secrets import mask_secrets
from moabsim.workload.model import Cluster, Node
from tests.lint.support import drawn, fixed, lint

FOUNDING = """QUEUETIMEWEIGHT 10
CREDWEIGHT 1
QOSCFG[normal]  PRIORITY=0
QOSCFG[special] PRIORITY=100000 MAXPROC=1,-1
SERVICEWEIGHT 1
SPVIOLATIONWEIGHT -100000
"""
TWO_PARTITIONS = "NODECFG[n1] PARTITION=main\nNODECFG[n2] PARTITION=test\n"


def only(rule, text, dialect="moab", **options):
    (finding,) = lint(text, dialect, select=[rule], **options)
    return finding


def lines(finding):
    return [finding.span.line, *(related.span.line for related in finding.related)]


def test_the_founding_fragment_is_told_that_no_weight_helps():
    finding = only("penalty-cannot-reorder", FOUNDING)
    assert "no SPVIOLATIONWEIGHT can change this order" in finding.message
    assert "QOSCFG[special] MAXPROC=1,-1" in finding.message
    assert lines(finding) == [6, 4]
    assert [each for each in drawn(FOUNDING) if "note" not in each] == ["6 warning penalty-cannot-reorder"]


def test_a_hard_limit_of_zero_is_the_one_cause_and_its_fix_is_unsafe():
    text = FOUNDING.replace("1,-1", "24,0")
    assert [each for each in drawn(text) if "note" not in each] == ["4 error zero-hard-limit"]
    assert fixed(text) == text.replace("24,0", "24,-1")
    assert fixed(text, unsafe=False) == text


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("USERCFG[a] MAXWC=1:00:00,2:00:00:00 # x", "USERCFG[a] MAXWC=3600,172800 # x"),
        ("USERCFG[a] MAXWC=72:00", "USERCFG[a] MAXWC=72:00"),
        ("CLASSCFG[c] MAXPROC[USER]=8,16", "CLASSCFG[c] MAXPROCPERUSER=8,16"),
        ("CLASSCFG[c] QLIST=q^  MAXJOB=2\tQDEF=q", "CLASSCFG[c] QDEF=q  MAXJOB=2\tQLIST=q^"),
    ],
)
def test_fixes_for_maui(before, after):
    assert fixed(before, "maui") == after


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("USERCFG[a] MAXPROC=1,000", ["1 error not-an-integer"]),
        ("QOSWIEGHT 1\nQOSCFG[a] PRIORITY=5\nSYSCFG QDEF=a", ["1 error unknown-parameter"]),
        ("CREDWEIGHT 10\nUSERCFG[a] PRIORITY=5", ["2 warning priority-without-weight"]),
        ("SERVICEWEIGHT 0\nQUEUETIMEWEIGHT 5", ["1 warning component-weight-zero"]),
        ("RESWEIGHT 10\nPROCWEIGHT -1", ["2 error weight-of-minus-one"]),
        ("USERCFG[a] MAXMEM=8,4", ["1 warning limit-not-enforced"]),
        ("USERCFG[a] MAXWC=0:30:00", ["1 error maxwc-read-as-seconds"]),
        ("QOSCFG[premium] MAXJOB=1\nUSERCFG[a] QLIST=premuim", ["2 warning undefined-qos"]),
        (TWO_PARTITIONS + "USERCFG[a] PLIST=test& PDEF=test", ["3 warning qdef-clears-list-mark"]),
    ],
)
def test_a_cause_is_reported_once(text, expected):
    assert drawn(text, "maui") == expected


def test_an_inherited_mistake_is_reported_once():
    text = "CLASSCFG[DEFAULT] MIN.NODE=8 MAX.NODE=4\nCLASSCFG[a] MAXJOB=1\nCLASSCFG[b] MAXJOB=1"
    assert drawn(text) == ["1 error minimum-above-maximum"]


def test_one_missing_weight_cites_every_priority():
    text = "USERCFG[a] PRIORITY=1\nUSERCFG[b] PRIORITY=0\nUSERCFG[c] PRIORITY=3"
    assert lines(only("priority-without-weight", text, "maui")) == [1, 3]


def test_a_value_that_a_later_line_replaces_is_not_judged():
    assert drawn("USERCFG[a] MAXJOB=8,4\nUSERCFG[a] MAXJOB=4,8", select=["soft-above-hard"]) == []


def test_an_unused_qos_is_reported_despite_a_typo_on_its_line():
    text = "QOSCFG[fast] PRIOTIRY=9\nQOSCFG[low] MAXJOB=1\nSYSCFG QDEF=low"
    assert drawn(text, "maui") == ["1 warning unreachable-qos", "1 error unknown-attribute"]


@pytest.mark.parametrize(
    ("defined", "named", "severity"),
    [("high", "hgih", "warning"), ("hi", "HI", "warning"), ("proj1", "proj2", "note"), ("lo", "lp", "note")],
)
def test_only_a_likely_typo_makes_an_undefined_qos_a_warning(defined, named, severity):
    text = f"QOSCFG[{defined}] MAXJOB=1\nSYSCFG QLIST={defined},{named}"
    assert only("undefined-qos", text).severity == severity


def test_an_overflow_is_blamed_on_its_largest_factor():
    finding = only("priority-overflow", "CREDWEIGHT 864000\nCLASSWEIGHT 1000\nCLASSCFG[c] PRIORITY=2")
    assert lines(finding) == [1, 2, 3]
    assert "1,728,000,000" in finding.message


def test_fairshare_that_can_go_negative_is_noted_at_its_weight():
    text = "FSPOLICY DEDICATEDPS\nFSWEIGHT 2\nFSUSERWEIGHT 100\nUSERCFG[DEFAULT] FSTARGET=10"
    finding = only("negative-priority-floored", text, "maui")
    assert (finding.span.line, finding.severity) == (3, "note")
    assert "-18,000" in finding.message


def test_an_include_is_part_of_the_policy_and_an_unread_one_lowers_the_grade():
    text = "USERCFG[a] PRIORITY=5\n#INCLUDE weights.cfg"
    assert drawn(text, "maui", {"weights.cfg": "USERWEIGHT 1"}) == []
    assert only("priority-without-weight", text, "maui").severity == "note"


@pytest.mark.parametrize(
    "text",
    [
        "USERWEIGHT <%= @w %>\nUSERCFG[a] PRIORITY=5",
        "RESWEIGHT 100\n{{ parts }}",
        "<% if @a %>\nRESWEIGHT 0\n<% else %>\nPROCWEIGHT 10\n<% end %>",
        "<% if @a %>\nCLASSCFG[c] MAXJOB=1\n<% else %>\nCLASSCFG[c] MAXJOB[USER]=5\n<% end %>",
        "CLASSCFG[DEFAULT] DEFAULT.WCLIMIT=2:00:00\nCLASSCFG[c] MAX.WCLIMIT=1:00:00\n<%= @more %>",
        "USERCFG[a] MAXPROC=24,{{ hard }}",
    ],
)
def test_nothing_is_argued_from_what_a_template_may_supply(text):
    assert drawn(text, "maui") == []


def test_a_template_is_judged_on_what_it_does_say():
    text = "LOGLEVEL <%= @n %>\nCLASSCFG[c] MIN.NODE=8 MAX.NODE=4\nUSERCFG[<%= @u %>] MAXJOB=4,0"
    assert drawn(text) == ["2 error minimum-above-maximum", "3 error zero-hard-limit"]


def test_a_class_is_held_against_its_own_hosts():
    nodes = Cluster(tuple(Node(f"n{number}", 8) for number in range(1, 9)))
    finding = only("limit-no-job-can-meet", "CLASSCFG[c] MIN.NODE=3\nCLASSCFG[c] HOSTLIST=n1,n2", nodes=nodes)
    assert "2 nodes" in finding.message
    assert lines(finding) == [1, 2]


def test_a_cluster_guessed_from_a_log_proves_nothing():
    nodes = Cluster((Node("n1", 8),), inferred=True)
    assert drawn("CLASSCFG[c] MIN.NODE=3 MAXPROC=64", nodes=nodes) == []


def test_a_finding_on_a_tnode_keeps_its_names_and_hides_what_is_unknown():
    tree = '<tnode name="root"><tnode name="chem" type="acct" share="0" token="hunter2"/></tnode>'
    text = f"FSTREE[site]\n<fstree>\n{tree}\n</fstree>"
    (finding,) = lint(text, select=["share-of-zero"])
    assert finding.message.startswith("account chem has no share")
    assert "hunter2" not in mask_secrets(text)
