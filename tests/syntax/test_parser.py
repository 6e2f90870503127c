import os

import pytest

from moabsim.diagnostics import InputError, Span
from moabsim.syntax.files import MAX_BYTES, read_text
from moabsim.syntax.parser import MAX_INCLUDES, parse
from tests.lint.support import FILE, parsed


def shape(statement):
    """`NAME[index]`, then the words, then each pair as a tuple."""

    def titled(item):
        return item.name.text + (f"[{item.index.text}]" if item.index else "")

    pairs = [(titled(pair), pair.operator, pair.value.text) for pair in statement.pairs]
    return [titled(statement), *(word.text for word in statement.words), *pairs]


def shapes(text, dialect="moab", files=None):
    return [shape(statement) for statement in parsed(text, dialect, files).statements]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("FSDEPTH\t 7  #days=7", ["FSDEPTH", "7"]),
        ("FSDEPTH=7", ["FSDEPTH", "7"]),
        ("FSDEPTH = 7", ["FSDEPTH", "7"]),
        ("\ufeffFSDEPTH\xa07\r\n", ["FSDEPTH", "7"]),
        ("FSPOLICY [NONE]", ["FSPOLICY", "[NONE]"]),
        ("SRDAYS[0] MON TUE", ["SRDAYS[0]", "MON", "TUE"]),
        ("EVENTLOGWSURL http://h/p?a=b", ["EVENTLOGWSURL", "http://h/p?a=b"]),
        ("SYSCFG PLIST= PDEF=a", ["SYSCFG", ("PLIST", "=", ""), ("PDEF", "=", "a")]),
        ("USERCFG[a] MAXPROC= 64", ["USERCFG[a]", "64", ("MAXPROC", "=", "")]),
        ("NODECFG[n[01-16]] FEATURES+=a,b", ["NODECFG[n[01-16]]", ("FEATURES", "+=", "a,b")]),
        ("CLASSCFG[a] MAXPROC[USER:ann]=4,8", ["CLASSCFG[a]", ("MAXPROC[USER:ann]", "=", "4,8")]),
        ("SRCFG[a] PROCLIMIT<=8", ["SRCFG[a]", ("PROCLIMIT", "<=", "8")]),
        ("SRCFG[a] DAYS=[ALL]", ["SRCFG[a]", ("DAYS", "=", "[ALL]")]),
        ("NODECFG[a] PRIORITYF='SPEED - LOAD'", ["NODECFG[a]", ("PRIORITYF", "=", "SPEED - LOAD")]),
        ('QOSCFG[a] TRIGGER=A=b,Action="x y",T=z>5', ["QOSCFG[a]", ("TRIGGER", "=", "A=b,Action=x y,T=z>5")]),
    ],
)
def test_surface_forms(line, expected):
    assert shapes(line) == [expected]


def test_spans_follow_continuation_lines():
    (statement,) = parsed("# head\nUSERCFG[ann] MAXJOB=4 \\\n   MAXPROC=64").statements
    assert statement.index.span == Span(FILE, 2, 9, 12)
    assert [pair.span for pair in statement.pairs] == [Span(FILE, 2, 14, 22), Span(FILE, 3, 4, 14)]


def test_only_maui_continues_across_blank_lines_and_splits_at_any_backslash():
    text = "ADMIN1 a\\b \\\n\n# note\nFSDEPTH 7"
    assert shapes(text) == [["ADMIN1", "a\\b"], ["FSDEPTH", "7"]]
    assert shapes(text, "maui") == [["ADMIN1", "a", "b", "FSDEPTH", "7"]]


def test_a_bad_line_hides_nothing_after_it():
    document = parsed("???\nUSERCFG[a MAXJOB=1\nNODECFG[a] PRIORITYF='x\nFSDEPTH 7")
    assert [(p.code, p.span.line) for p in document.problems] == [("syntax-error", 1), ("malformed-index", 2)]
    assert shape(document.statements[-1]) == ["FSDEPTH", "7"]


def test_an_endless_statement_is_refused():
    document = parsed("ADMIN1 " + "root \\\n" * 14_000 + "ann\nFSDEPTH 7")
    assert "limit of 65536 characters" in document.problems[0].message
    assert [shape(statement) for statement in document.statements] == [["FSDEPTH", "7"]]


@pytest.mark.parametrize("end", ["</tnode>\n</fstree>\n", ""])
def test_the_xml_of_a_share_tree_is_kept_and_hides_no_later_line(end):
    document = parsed(f'FSTREE[t]\n<fstree>\n  <tnode name="a"\n    share="5">\n{end}FSDEPTH 7')
    assert [shape(statement) for statement in document.statements] == [["FSTREE[t]"], ["FSDEPTH", "7"]]
    nodes = [(node.attributes, node.span.line) for top in document.share_trees for node in top.children]
    assert nodes == ([({"name": "a", "share": "5"}, 3)] if end else [])
    assert [problem.code for problem in document.problems] == ([] if end else ["tree-not-read"])


@pytest.mark.parametrize("tag", ["<%= @a['x y'] # z %>", "{{ groups['a'][0] }}", "[% a.b %]", "&Host_Name;"])
def test_a_placeholder_is_one_templated_word(tag):
    (statement,) = parsed(f"USERCFG[{tag}] MAXJOB={tag} MAXPROC=8").statements
    assert shape(statement) == [f"USERCFG[{tag}]", ("MAXJOB", "=", tag), ("MAXPROC", "=", "8")]
    assert [statement.index.templated, *(pair.value.templated for pair in statement.pairs)] == [
        True,
        True,
        False,
    ]


def test_control_tags_leave_no_statements_and_separate_branches():
    document = parsed(
        "<% if a\n  b -%>\nFSDEPTH 1\n{% else %}\nFSDEPTH 2\nFSDECAY {% if a %}1{% else %}0{% endif %}"
    )
    first, second, third = document.statements
    assert first.branch != second.branch
    assert (second.templated, third.templated, document.problems) == (False, True, ())


@pytest.mark.parametrize(
    ("text", "templated"),
    [
        ("# limits {{{\nFSDEPTH 7\n# }}}", False),
        ("# {{ ansible_managed }} R&amp;D\nFSDEPTH 7", False),
        ("# {{{\nFSDEPTH 7\n#INCLUDE {{ limits }}", True),
        ("# {% if a %}\nFSDEPTH 7\n# {% endif %}", True),
    ],
)
def test_tags_in_comments_hide_no_setting(text, templated):
    assert (shapes(text), parsed(text).templated) == ([["FSDEPTH", "7"]], templated)


def test_moab_includes_in_place_and_maui_at_the_end():
    files = {"etc/a.cfg": "#INCLUDE b.cfg\nA 1", "etc/b.cfg": "B 1"}
    text = "#INCLUDE etc/a.cfg  # limits\nMAIN 1"
    assert [name for name, _ in shapes(text, "moab", files)] == ["B", "A", "MAIN"]
    assert [name for name, _ in shapes(text, "maui", files)] == ["MAIN", "A", "B"]


def test_a_bare_include_is_moabs_alone():
    assert shapes("include a.cfg", "moab", {"a.cfg": "A 1"}) == [["A", "1"]]
    assert shapes("include a.cfg", "maui", {"a.cfg": "A 1"}) == [["include", "a.cfg"]]


def test_a_cycle_through_a_link_is_found(tmp_path):
    (tmp_path / "moab.cfg").write_text("#INCLUDE link.cfg\nFSDEPTH 7")
    (tmp_path / "link.cfg").symlink_to("moab.cfg")
    document = parse(read_text(str(tmp_path / "moab.cfg")), str(tmp_path / "moab.cfg"))
    assert ([p.code for p in document.problems], len(document.statements)) == (["include-cycle"], 1)


def test_includes_that_multiply_stop_at_the_limit():
    files = {f"{n}.cfg": f"#INCLUDE {n + 1}.cfg\n" * 2 for n in range(30)} | {"30.cfg": ""}
    document = parsed("#INCLUDE 0.cfg", files=files)
    assert len(document.includes) == MAX_INCLUDES
    assert {problem.code for problem in document.problems} == {"include-not-read"}


def oversize(path):
    with path.open("wb") as stream:
        stream.truncate(MAX_BYTES + 1)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: None, "No such file"),
        (lambda path: path.mkdir(), "a folder"),
        (os.mkfifo, "pipe"),
        (lambda path: path.write_bytes(b"\x7fELF\0\0"), "binary"),
        (lambda path: path.write_text("FSDEPTH 7", "utf-16"), "UTF-16"),
        (lambda path: path.write_bytes(b"# policy\rFSDEPTH 7\rFSDECAY 0.8\r\n"), "carriage return alone"),
        (oversize, "limit of 16 MiB"),
    ],
)
def test_an_unusable_file_is_refused_whether_named_or_included(tmp_path, make, cause):
    make(tmp_path / "x.cfg")
    with pytest.raises(InputError, match=cause):
        read_text(str(tmp_path / "x.cfg"))
    (problem,) = parse("#INCLUDE x.cfg", str(tmp_path / "moab.cfg")).problems
    assert cause in problem.message


def test_a_stray_carriage_return_is_reported_and_hides_no_other_line(tmp_path):
    (tmp_path / "x.cfg").write_bytes(b"# policy\rFSDECAY 0.8\nFSDEPTH 7\r\r\n")
    text = read_text(str(tmp_path / "x.cfg"))
    assert [(problem.code, problem.span.line) for problem in parsed(text).problems] == [("syntax-error", 1)]
    assert shapes(text) == [["FSDEPTH", "7"]]
