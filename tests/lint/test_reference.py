"""The linter against material from outside the project: listed pitfalls, real files and reported problems."""

import csv
import re
from functools import cache

import pytest

from moabsim.lint.check import check, read_config
from moabsim.lint.registry import all_rules
from moabsim.workload.clusters import read_cluster
from tests.lint.support import lint
from tests.support import SHARED, needs_shared

pytestmark = needs_shared

CONFIGS = SHARED / "configs"
LABELLED = ("sites", "templates")  # the folders that FAULTS.tsv covers
PITFALL = re.compile(
    r"### \d+\. (?P<id>\S+)\nmoab: (?P<moab>\S+); maui: (?P<maui>\S+)\n"
    r".*?```bad\n(?P<bad>.*?)```\n```good\n(?P<good>.*?)```",
    re.DOTALL,
)
INCLUDED = {"site.cfg": "RESERVATIONDEPTH 1"}
# The entry of the first says that its good example still draws the second.
STILL_DRAWN = {"penalty-without-soft-limit": ["penalty-cannot-reorder"]}


def pitfalls():
    path = SHARED / "reference" / "pitfalls.md"
    return list(PITFALL.finditer(path.read_text("utf-8"))) if path.exists() else []


CASES = [
    pytest.param(pitfall, dialect, id=f"{pitfall['id']}-{dialect}")
    for pitfall in pitfalls()
    for dialect in ("moab", "maui")
    if pitfall[dialect] != "-"
]


@cache
def findings(path, dialect=None, nodes=None):
    cluster = read_cluster(nodes) if nodes else None
    return check(read_config(str(path), dialect), nodes=cluster).findings


def rows(path, delimiter=","):
    with path.open(encoding="utf-8") as stream:
        return list(csv.DictReader(stream, delimiter=delimiter))


def test_every_pitfall_is_a_rule_with_its_severities():
    listed = {p["id"]: {d: p[d] for d in ("moab", "maui") if p[d] != "-"} for p in pitfalls()}
    assert len(listed) == 87
    assert {id: rule.severities for id, rule in all_rules().items() if id in listed} == listed


@pytest.mark.parametrize(("pitfall", "dialect"), CASES)
def test_a_pitfalls_bad_example_draws_it_at_its_severity(pitfall, dialect):
    drawn = {f.severity for f in lint(pitfall["bad"], dialect, INCLUDED) if f.rule == pitfall["id"]}
    assert drawn == {pitfall[dialect]}


@pytest.mark.parametrize(("pitfall", "dialect"), CASES)
def test_a_pitfalls_good_example_draws_neither_it_nor_any_warning(pitfall, dialect):
    found = lint(pitfall["good"], dialect, INCLUDED)
    drawn = [f.rule for f in found if f.severity != "note" or f.rule == pitfall["id"]]
    assert drawn == STILL_DRAWN.get(pitfall["id"], [])


def test_every_certain_fault_of_a_real_file_or_template_is_cited():
    certain = [fault for fault in rows(CONFIGS / "FAULTS.tsv", "\t") if fault["confidence"] == "certain"]
    missed = [
        (fault["file"], fault["line"], fault["kind"])
        for fault in certain
        if not any(
            int(fault["line"]) in (finding.span.line, *(related.span.line for related in finding.related))
            for finding in findings(CONFIGS / fault["file"])
        )
    ]
    assert certain
    assert missed == []


def test_a_line_that_is_not_listed_draws_no_error_and_only_true_warnings():
    listed = {(CONFIGS / fault["file"], int(fault["line"])) for fault in rows(CONFIGS / "FAULTS.tsv", "\t")}
    unlisted = {
        (path.name, f.span.line, f.severity, f.rule)
        for folder in LABELLED
        for path in (CONFIGS / folder).iterdir()
        for f in findings(path)
        if f.severity != "note" and (path, f.span.line) not in listed
    }
    # HOSTLIST=r2n1 also matches r2n10 to r2n15, which these files configure.
    assert unlisted == {
        (f"maui-corvix{revision}.cfg", 148, "warning", "host-pattern-unanchored")
        for revision in ("", "-rev3", "-rev4")
    }


def test_a_file_outside_the_labelled_ones_draws_only_its_true_faults():
    found = findings(CONFIGS / "more" / "maui-quattor-rendered.cfg")
    assert [(f.span.line, f.rule) for f in found if f.severity != "note"] == [
        (4, "unknown-parameter"),  # ADMIN_HOST, for ADMINHOST
        (8, "unknown-parameter"),  # ENFORCERESOURCELIMITS
        (27, "fairshare-window-out-of-range"),  # FSDEPTH 28
        (28, "fairshare-weight-without-target"),
    ]


def test_a_real_slurm_conf_draws_only_notes():
    paths = list((CONFIGS / "more").glob("slurm-*.conf"))
    assert paths
    for path in paths:
        assert [f.rule for f in findings(path) if f.severity != "note"] == [], path.name


def test_a_template_draws_no_warning_that_its_rendering_does_not():
    pairs = [
        (template, rendered)
        for template in (CONFIGS / "templates").iterdir()
        if (rendered := CONFIGS / "sites" / f"{template.name.partition('.')[0]}-rendered.cfg").exists()
    ]
    assert pairs
    for template, rendered in pairs:
        drawn = {finding.rule for finding in findings(template) if finding.severity != "note"}
        assert drawn <= {finding.rule for finding in findings(rendered)}, template.name


REPORTED = {
    "01": ("maui", "warning", "penalty-cannot-reorder"),
    "02": ("maui", "error", "zero-hard-limit"),
    "06": ("maui", "note", "negative-priority-floored"),
    "08": ("maui", "note", "fairshare-default-without-target"),
    "09": ("maui", "warning", "fairshare-target-without-weight"),
    "16": ("maui", "error", "host-range-is-regex"),
    "18": ("moab", "note", "preemption-unsupported"),
}


def test_every_reported_problem_is_found_at_its_line():
    cases = {path.parent.name[:2]: path for path in (SHARED / "reports").glob("*/lint.csv")}
    assert cases.keys() == REPORTED.keys()
    for case, (dialect, severity, rule) in REPORTED.items():
        found = findings(cases[case].with_name("moab.cfg"), dialect)
        wanted = [(int(row["line"]), severity) for row in rows(cases[case])]
        assert [(f.span.line, f.severity) for f in found if f.rule == rule] == wanted, case


@pytest.mark.parametrize(("name", "size"), [("kids.cfg", "120x12"), ("floating.cfg", "40x96")])
def test_a_sound_policy_draws_no_error_or_warning(name, size):
    for nodes in (None, size):
        assert [f for f in findings(SHARED / "reference" / name, nodes=nodes) if f.severity != "note"] == []
