"""Selection, suppression, templates, and what must hold for any text."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from moabsim.lint.registry import all_rules
from moabsim.report.lint.text import findings_text
from moabsim.syntax.source import SourceLines
from tests.lint.support import FILE, drawn, fixed, lint

TWO = "FSDEPTH 010\nDEFERTIME 5:00"
BOTH = ["1 note leading-zero", "2 warning ambiguous-duration"]


def test_select_and_ignore():
    assert drawn(TWO, select=["leading-zero", "ambiguous-duration"]) == BOTH
    assert drawn(TWO, select=["leading-zero", "ambiguous-duration"], ignore=["leading-zero"]) == BOTH[1:]


@pytest.mark.parametrize(
    "text",
    [
        "DEFERTIME 5:00 # five minutes # moabsim: ignore=ambiguous-duration",
        "# moabsim: ignore=ambiguous-duration\n# moabsim: ignore=leading-zero\n"
        "USERCFG[a] OVERRUN=5:00 MAXJOB=010",
        "# moabsim: ignore=ambiguous-duration, leading-zero\nUSERCFG[a] MAXJOB=010 \\\n  OVERRUN=5:00",
        "DEFERTIME 5:00\n\n# moabsim: ignore-file=ambiguous-duration",
        "#INCLUDE gone.cfg # moabsim: ignore=include-not-read",
        "#include old.cfg # moabsim: ignore=include-not-read",
    ],
)
def test_comments_silence_rules(text):
    assert drawn(text) == []


def test_a_suppression_reaches_no_further_than_its_line_or_file():
    text = "# moabsim: ignore=ambiguous-duration\nLOGLEVEL 1\nDEFERTIME 5:00"
    assert drawn(text) == ["1 warning unused-suppression", "3 warning ambiguous-duration"]
    text = "# moabsim: ignore-file=ambiguous-duration\n#INCLUDE a.cfg"
    assert drawn(text, files={"a.cfg": "DEFERTIME 5:00"}) == [
        "1 warning unused-suppression",
        "1 warning ambiguous-duration",
    ]


def test_a_suppression_is_not_called_unused_if_its_rule_did_not_run():
    assert drawn("LOGLEVEL 1 # moabsim: ignore=leading-zero", ignore=["leading-zero"]) == []
    assert drawn("LOGLEVEL 1 # moabsim: ignore=lower-case-name") == []
    assert drawn("LOGLEVEL 1 # moabsim: disable leading-zero") == ["1 warning unused-suppression"]


def test_a_template_is_judged_on_what_it_spells_out():
    text = "<% if a -%>\nUSERCFG[<%= u %>] MAXJOBS=4 MAXPROC={{ n }},{{ m }} <%= more %>\n<% end -%>"
    assert drawn(text, "maui") == ["2 error unknown-attribute"]


FRAGMENTS = [
    *["USERCFG", "SRCFG", "NODECFG", "CLIENTCFG", "FSTREE", "FSDEPTH", "fspolicy", "DEFERTIME", "#INCLUDE"],
    *["MAXJOB", "KEY", "QLIST", "HOSTLIST"],
    *["[a]", "a.cfg", "010", "4", "5:00", "9" * 5000, "<%", "%>", "{{", "}}", "\\\n", "# moabsim: ignore="],
    *" \t\n\r=+-,;:[]<>\"'\\#.\xa0\ufeff\udce9\x1b\ue000\ue001",
]
EXAMPLES = [example.text for rule in all_rules().values() for example in rule.bad if len(example.text) < 200]
TEXTS = st.lists(
    st.one_of(st.sampled_from(FRAGMENTS), st.sampled_from(EXAMPLES), st.text(max_size=3)), max_size=12
).map("".join)


@settings(max_examples=150)
@given(TEXTS, st.sampled_from(["moab", "maui"]))
def test_any_text_is_linted_shown_safely_and_fixed_for_good(text, dialect):
    findings = lint(text, dialect)
    lines = text.split("\n")
    for span in (finding.span for finding in findings if finding.span.line):
        assert 1 <= span.column <= span.end_column <= len(lines[span.line - 1]) + 1
    shown = findings_text(findings, SourceLines({FILE: text}))
    assert re.sub(r"\x1b\[\d+m|\n", "", shown).isprintable()
    once = fixed(text, dialect)
    assert fixed(once, dialect) == once
    assert once.count("\n") == text.count("\n")
