"""The examples that every rule carries, and the manual page made from them."""

import re

import pytest

from moabsim.lint.registry import all_rules
from moabsim.report.lint.rule_pages import rules_markdown
from moabsim.workload.clusters import read_cluster
from tests.lint.support import fixed, lint
from tests.support import ROOT

RULES = list(all_rules().values())


def examples(kind):
    return [
        pytest.param(rule, example, dialect, id=f"{rule.id}-{number}-{dialect}")
        for rule in RULES
        for number, example in enumerate(getattr(rule, kind))
        for dialect in rule.severities
        if example.dialect in ("", dialect)
    ]


def cluster(example, folder):
    if "\n" not in example.nodes:
        return read_cluster(example.nodes) if example.nodes else None
    (folder / "nodes.csv").write_text(example.nodes)
    return read_cluster(str(folder / "nodes.csv"))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("nodes")


@pytest.mark.parametrize(("rule", "example", "dialect"), examples("bad"))
def test_a_bad_example_draws_its_rule_until_it_is_fixed(rule, example, dialect, folder):
    options = {"files": example.files, "nodes": cluster(example, folder), "select": [rule.id]}
    options["queues"] = example.queues
    if rule.id == "unused-suppression":
        del options["select"]
    findings = [finding for finding in lint(example.text, dialect, **options) if finding.rule == rule.id]
    assert findings
    if all(finding.fix for finding in findings):
        assert lint(fixed(example.text, dialect, **options), dialect, **options) == []


@pytest.mark.parametrize(("rule", "example", "dialect"), examples("good"))
def test_a_good_example_does_not(rule, example, dialect, folder):
    findings = lint(
        example.text, dialect, example.files, nodes=cluster(example, folder), queues=example.queues
    )
    assert [finding for finding in findings if finding.rule == rule.id] == []


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.id)
def test_every_rule_is_documented_and_tested_both_ways_in_each_dialect(rule):
    assert re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)+", rule.id)
    assert rule.summary.endswith(".")
    assert "Fix:" in rule.explanation
    for dialect in rule.severities:
        for kind in (rule.bad, rule.good):
            assert any(example.dialect in ("", dialect) for example in kind)


def test_the_rule_pages_are_current():
    page = (ROOT / "docs" / "rules.md").read_text("utf-8")
    assert page == rules_markdown(RULES) + "\n", "run: moabsim rule --format markdown > docs/rules.md"
