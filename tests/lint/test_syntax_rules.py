"""Grades, places and fixes of the rules on syntax and spelling. Their plain examples live with the rules."""

import pytest

from moabsim.lint.registry import all_rules
from tests.lint.support import drawn, fixed, lint

TOPICS = ("syntax", "names", "values")
SYNTAX_RULES = [r.id for r in all_rules().values() if r.check.__module__.split(".")[-2] in TOPICS]


@pytest.mark.parametrize(
    ("text", "moab", "maui"),
    [
        ("QUEUETIMEWIEGHT 10", "1 warning unknown-parameter", "1 error unknown-parameter"),
        ("BRANDNEWFEATURE TRUE", "1 note unknown-parameter", "1 error unknown-parameter"),
        ("USERCFG[a] BRANDNEW=1", "1 note unknown-attribute", "1 error unknown-attribute"),
        ("USERCFG[a] QFLAGS=NOBF", "1 note unknown-attribute", "1 error unknown-attribute"),
        ("QOSCFG[a] QFLAGS=BRANDNEW", "1 note unknown-keyword", "1 error unknown-keyword"),
        ("BACKFILLPOLICY ON", "1 note unknown-keyword", None),
        ("FSPOLICY NONE", None, "1 note unknown-keyword"),
        ("USERCFG[a] MAXMEM=4gb", "1 warning not-an-integer", "1 error not-an-integer"),
        ("FSDEPTH 7.0", "1 note not-an-integer", "1 note not-an-integer"),
        ("FSDEPTH 7\nFSDEPTH 7", "2 note overridden-setting", "2 note overridden-setting"),
        ("usercfg[a] MAXJOB=4", None, "1 error lower-case-name"),
        ("JOBCFG[a] SELECT=TRUE", None, "1 error moab-only-setting"),
    ],
)
def test_grades_follow_the_evidence(text, moab, maui):
    for dialect, expected in (("moab", moab), ("maui", maui)):
        assert drawn(text, dialect, select=SYNTAX_RULES) == ([expected] if expected else [])


@pytest.mark.parametrize("dialect", ["moab", "maui"])
@pytest.mark.parametrize(
    ("text", "rule"),
    [
        ("USERCFG[ann] MAXJOB=4, 8", "space-in-value"),
        ("USERCFG[ann] MAXJOB= 4", "space-in-pair"),
        ("USERCFG[ann] MAXJOB=4,MAXPROC=64", "comma-between-attributes"),
        ("USERCFG[ann] MAXJOB=4, MAXPROC=64", "comma-between-attributes"),
        ("USERCFG [ann] MAXJOB=4", "malformed-index"),
        ("RESERVATIONDEPTH [1] 4", "malformed-index"),
        ("USERCFG[ann] MAXPROC=1,000", "not-an-integer"),
        ("USERCFG[ann] MAXJOB=4 \\\nUSERCFG[bob] MAXJOB=8", "dangling-continuation"),
        ("FSPOLICY PSDEDICATED\nFSUSERWEIGHT 100\nUSERCFG[DEFAULT] FSTARGET=10", "unknown-keyword"),
        ("FSPOLCY DEDICATEDPS\nFSUSERWEIGHT 100\nUSERCFG[DEFAULT] FSTARGET=10", "unknown-parameter"),
    ],
)
def test_a_cause_is_reported_once(text, rule, dialect):
    assert [f.rule for f in lint(text, dialect) if f.severity != "note"] == [rule]


def test_a_repeat_cites_both_lines_across_files():
    (finding,) = lint("#INCLUDE a.cfg\nRESERVATIONDEPTH 4", "maui", {"a.cfg": "\n\nRESERVATIONDEPTH 1"})
    assert (finding.rule, str(finding.span)) == ("include-overrides-later-line", "policy.cfg:2")
    assert [str(related.span) for related in finding.related] == ["a.cfg:3", "policy.cfg:1"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("  usercfg [ann]  maxjob = 4,  8\t# caf\udce9\r\n", "  USERCFG[ann]  MAXJOB=4,8\t# caf\udce9\r\n"),
        ("\ufeff\t fsdepth\xa0010", "\ufeffFSDEPTH 10"),
        ("USERCFG[default] MAXJOB=4,MAXPROC=8,MAXPE=9", "USERCFG[DEFAULT] MAXJOB=4 MAXPROC=8 MAXPE=9"),
        ("QUEUETIMEWIEGHT 10\nDEFERTIME 30:00", "QUEUETIMEWIEGHT 10\nDEFERTIME 30:00"),
        ("fsdepth 7  # moabsim: ignore=lower-case-name", "fsdepth 7  # moabsim: ignore=lower-case-name"),
    ],
)
def test_unsafe_fixes_change_only_what_is_certain_and_only_on_request(text, expected):
    assert fixed(text, "maui") == expected
    assert fixed(text, "maui", unsafe=False) == text


def test_safe_fixes_keep_what_the_scheduler_reads():
    text = "FSDEPTH 07\nQUEUETIMEWEIGHT 2.0\nPROCWEIGHT 010\nUSERCFG[a] MAXJOB=4 \\\n"
    assert (
        fixed(text, "maui", unsafe=False)
        == "FSDEPTH 7\nQUEUETIMEWEIGHT 2\nPROCWEIGHT 010\nUSERCFG[a] MAXJOB=4 \n"
    )


@pytest.mark.parametrize(
    ("line", "meant"),
    [
        ("CPUWEIGHT 1000", "PROCWEIGHT"),
        ("ALLOCATIONPOLICY CPULOAD", "NODEALLOCATIONPOLICY"),
        ("FAIRSHAREWEIGHT 100", "FSWEIGHT"),
        ("WAITTIMEWEIGHT 1", "QUEUETIMEWEIGHT"),
        ("QTIMEWEIGHT 1", "QUEUETIMEWEIGHT"),
        ("NODESHARINGPOLICY SHARED", "NODEACCESSPOLICY"),
        ("FAIRSHAREHALFLIFE 7", "FSDECAY"),
        ("USERCFG[ann] MAXIDLEJOBS=8", "MAXIJOB"),
        ("USERCFG[ann] FAIRSHARE=8", "FSTARGET"),
        ("XFACTOR 10", "XFACTORWEIGHT"),
        ("PREEMPTIONPOLICY CANCEL", "PREEMPTPOLICY"),
        ("QUEUECFG[long] PRIORITY=1", "CLASSCFG"),
        ("USERCFG[ann] MAXCPUS=8", "MAXPROC"),
    ],
)
@pytest.mark.parametrize("dialect", ["moab", "maui"])
def test_a_name_in_other_words_gets_the_right_hint(line, meant, dialect):
    (finding,) = lint(line, dialect, select=["unknown-parameter", "unknown-attribute"])
    assert finding.help == f"did you mean {meant}?"


def test_two_fields_on_a_setting_that_maui_lacks_say_nothing_of_maui():
    (finding,) = lint("RMCFG[prov] TYPE=NATIVE PROVDURATION=10:00")
    assert (finding.severity, finding.message) == (
        "note",
        "10:00 in PROVDURATION is 00:10:00 by Moab's manual, not 10:00:00",
    )
